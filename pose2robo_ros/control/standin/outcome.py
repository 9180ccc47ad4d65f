"""How an action's goal has ended, if it has."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto


class GoalState(Enum):
    EXECUTING = auto()
    SUCCEEDED = auto()
    ABORTED = auto()
    CANCELED = auto()


@dataclass(eq=False)
class GoalOutcome:
    """A goal's result, which the controller fills in. `code` is FollowJointTrajectory's."""

    status: GoalState = GoalState.EXECUTING
    code: int = 0
    text: str = ""

    def end(self, status: GoalState, code: int = 0, text: str = "") -> None:
        self.status = status
        self.code = code
        self.text = text
