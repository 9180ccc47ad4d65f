"""The slides that one bone stands for, alone or on one side of its hinges.

The hinges' rotation is known first. What it does to the head, on its lever from their common point,
is taken off the head's shift. The rest is a sum of the slides' directions, found by least squares:
in the base's frame if the slides come before the hinges, and in the bone's if after.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.geometry.hinges import Hinges
from .groups import BoneGroup
from .skeleton import Skeleton


class Slider:
    """Solves the prismatic joints of one bone.

    `row` is the group's place in the solver. `head` is its bone's, in the robot's frame.
    """

    def __init__(
        self, skeleton: Skeleton, group: BoneGroup, row: int, hinges: Hinges, head: Array
    ) -> None:
        self.row = row
        self._after_hinges = bool(group.hinges) and group.axes[-1].slides
        basis = hinges.last_basis if self._after_hinges else hinges.first_basis
        self._directions = basis.T @ np.array([skeleton.direction[a.name] for a in group.slides]).T
        self._inverse = np.linalg.pinv(self._directions)
        lever = np.zeros(3)
        if group.hinges:
            lever = head - skeleton.origin[group.hinges[0].joint.child]
        self._lever_before = (lever @ hinges.first_basis)[:, None]
        self._lever_after = lever @ hinges.last_basis

    def split(self, canonical: Array, moved: Array) -> tuple[Array, Array]:
        """Split the head's move (3, frames) into travel (slides, frames) and what is left over."""
        shift = moved + self._lever_before
        if self._after_hinges:
            shift = (canonical * shift[:, None]).sum(axis=0) - self._lever_after[:, None]
        else:
            shift -= self._lever_after @ canonical
        travel = self._inverse @ shift
        return travel, shift - self._directions @ travel
