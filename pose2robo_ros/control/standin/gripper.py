"""The gripper action controllers, whose two types differ only in their messages."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from .controller import StandinController
from .outcome import GoalOutcome, GoalState

# The real controllers' defaults, in the joint's unit and seconds.
_GOAL_TOLERANCE = 0.01
_STALL_SPEED = 0.001
_STALL_SECONDS = 1.0


class GripperController(StandinController):
    """Writes a goal's position at once, and aborts the goal if the joint stalls on the way."""

    def __init__(self, joint_name: str, positions: Array) -> None:
        super().__init__([joint_name], positions)
        self._outcome: GoalOutcome | None = None
        self._still_for = 0.0

    def take_goal(self, position: float) -> GoalOutcome:
        """Replace the goal, which counts as cancelled."""
        self._end(GoalState.CANCELED)
        self._outcome = GoalOutcome()
        self._still_for = 0.0
        self.positions = np.array([position])
        return self._outcome

    def cancel(self, outcome: GoalOutcome) -> None:
        if outcome is self._outcome:
            self.positions = self.measured
            self._end(GoalState.CANCELED)

    def update(self, now: float, period: float, measured: Array, speeds: Array) -> None:
        self.measured = measured
        if abs(self.positions[0] - measured[0]) < _GOAL_TOLERANCE:
            self._end(GoalState.SUCCEEDED)
        elif abs(speeds[0]) > _STALL_SPEED:
            self._still_for = 0.0
        else:
            self._still_for += period
            if self._still_for > _STALL_SECONDS:
                self._end(GoalState.ABORTED)  # and it goes on pushing

    def _end(self, status: GoalState) -> None:
        if self._outcome is not None:
            self._outcome.end(status)
        self._outcome = None
