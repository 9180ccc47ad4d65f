"""FollowJointTrajectory. Goals are reliable, and the controller says when it gives one up.

A brake is a new goal, since cancelling steps the set-point to the measured position.
"""

from __future__ import annotations

from typing import Any

from ...model.arrays import Array
from ..graph import Graph
from ..session import Session
from .base import Endpoint
from .goals import Goals, action_endpoint, control_action
from .trajectory import TrajectoryTransport

_TYPE = "FollowJointTrajectory"
_CAUSES = {
    -4: "a joint broke the controller's path tolerance; look for an obstacle, or slow the motion",
    -5: "a joint broke the controller's goal tolerance; look for an obstacle, or raise it",
}
_TAKEN_AWAY = "another sender took it over, or it was deactivated"


class TrajectoryAction(TrajectoryTransport):
    """Sends trajectories as goals of `NAME/follow_joint_trajectory`."""

    kind = "action"
    max_bytes = 400_000  # a larger goal arrives too, but only after parts of it are sent again
    lossy = False
    min_latency = 0.0015

    def __init__(self, session: Session, endpoint: Endpoint) -> None:
        self._type = control_action(_TYPE)
        self._goals = Goals(session, endpoint.name, self._type, self._rejected, self._aborted)
        self._sent = 0  # goals in this motion
        super().__init__(session, endpoint)

    @classmethod
    def find(cls, graph: Graph, controller: str) -> Endpoint | None:
        return action_endpoint(graph, f"{controller}/follow_joint_trajectory", _TYPE)

    def is_matched(self) -> bool:
        return self._goals.is_ready()

    def begin(self, position: Array) -> None:
        super().begin(position)
        self._sent = 0

    def deliver(self, message: Any) -> None:
        self._sent += 1
        self._goals.send(self._type.Goal(trajectory=message))

    def flush(self) -> None:
        self._goals.flush()

    def _rejected(self) -> None:
        if self._sent > 1:
            # Some controllers take no goal while one runs. There, cancelling is the only brake.
            self._goals.cancel()
        self.lose_controller(
            f"{self.endpoint.node} rejected the trajectory: it is inactive, or owns other joints; "
            "see its log"
        )

    def _aborted(self, result: Any) -> None:
        said = f' ("{result.error_string}")' if result.error_string else ""
        cause = _CAUSES.get(result.error_code, _TAKEN_AWAY)
        self.lose_controller(f"{self.endpoint.node} aborted the trajectory{said}: {cause}")
