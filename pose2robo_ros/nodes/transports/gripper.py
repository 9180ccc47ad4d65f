"""Gripper actions. A goal is one position, which the controller writes at once.

The motion goes as a goal every 50 ms. A gripper that stalls holds something, which is no fault.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from ...model.arrays import Array
from ...model.errors import warn
from ..graph import Graph
from ..session import Session
from .base import Endpoint, Transport
from .goals import Goals, action_endpoint, control_action

_GOAL_SECONDS = 0.05
_ACTIONS = ("gripper_cmd", "gripper_action")  # ros2_control's, and Franka's


class GripperAction(Transport):
    kind = "gripper action"
    parameters = ("joint", "joint_names")
    monitored = False
    type_name: ClassVar[str] = "GripperCommand"

    def __init__(self, session: Session, endpoint: Endpoint) -> None:
        super().__init__(session, endpoint)
        self._type = control_action(self.type_name)
        self._goals = Goals(session, endpoint.name, self._type, self._rejected, self._aborted)
        self._position = np.nan
        self._sent_at = -np.inf
        self._has_warned = False

    @classmethod
    def find(cls, graph: Graph, controller: str) -> Endpoint | None:
        found = (action_endpoint(graph, f"{controller}/{name}", cls.type_name) for name in _ACTIONS)
        return next(filter(None, found), None)

    def is_matched(self) -> bool:
        return self._goals.is_ready()

    def joints(self) -> tuple[str, ...] | None:
        if joint := self.settings.get("joint"):
            return (joint,)
        return tuple(self.settings.get("joint_names", ()))[:1] or None

    def begin(self, position: Array) -> None:
        super().begin(position)
        self._position = float(position[0])  # so that a grip is kept until the motion opens it

    def stream(self, position: Array, is_final: bool) -> None:
        now = self.session.now()
        is_due = is_final or now - self._sent_at >= _GOAL_SECONDS
        if is_due and abs(position[0] - self._position) > 1e-9:
            self._position = float(position[0])
            self._sent_at = now
            self._goals.send(self._goal(self._position))

    def flush(self) -> None:
        self._goals.flush()

    def _goal(self, position: float) -> Any:
        goal = self._type.Goal()
        goal.command.position = position
        # A controller on an effort interface applies no more than this, even if it is 0.
        effort = float(self.assignment.limits.effort[0])
        goal.command.max_effort = effort if np.isfinite(effort) else 0.0
        return goal

    def _rejected(self) -> None:
        self.fault = f"{self.endpoint.node} rejected a goal; see that it is active"

    def _aborted(self, result: Any) -> None:
        if result.stalled and not self._has_warned:
            self._has_warned = True
            warn(f"{self.endpoint.node} stalled, so the gripper may be holding something")


class ParallelGripperAction(GripperAction):
    type_name = "ParallelGripperCommand"

    def _goal(self, position: float) -> Any:
        goal = self._type.Goal()
        goal.command.name = list(self.assignment.share.joint_names[:1])
        goal.command.position = [position]
        return goal
