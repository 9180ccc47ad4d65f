"""Find and check the moves that a player adds to its clips, through the one preparation."""

from __future__ import annotations

from collections.abc import Mapping

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.preparation.preparation import Preparation
from ..drive.own_moves import TransitionPlanner


class Moves:
    """Lead-ins and transitions for one robot. `standing` is where the other joints are."""

    def __init__(self, preparation: Preparation) -> None:
        self.preparation = preparation
        self._routes = TransitionPlanner(preparation)

    def between(
        self, start: Array, goal: Array, limits: Limits, standing: Mapping[str, float]
    ) -> Trajectory:
        """Find a way from rest to rest, for the joints of `limits`.

        Raises:
            SafetyError: If no way passes the checks.
        """
        move = self._routes.between(start, goal, limits, standing)
        if problem := self.problem(move, standing):
            raise SafetyError(f"the move to the clip was not sent: {problem}")
        return move

    def problem(self, move: Trajectory, standing: Mapping[str, float]) -> str:
        """Say why this move must not be sent. Empty if it passes every check."""
        for finding in self.preparation.check_move(move, standing).violations:
            # A lead-in may begin just outside a joint's range, and the gate says by how much.
            if finding.kind != "position" or finding.cause:
                return f"{finding.title} after {finding.time:.2f} s"
        return ""
