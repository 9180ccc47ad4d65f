"""A forward position controller, or a board that takes JointState commands."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...model.arrays import Array
from .controller import StandinController


class ForwardController(StandinController):
    """Passes each position to the hardware as it is, however far off, and holds it for ever."""

    def take(self, positions: Sequence[float] | Array) -> str:
        """Take a Float64MultiArray, or return why it is rejected."""
        if len(positions) != len(self.joint_names):
            return f"it has {len(positions)} values, not {len(self.joint_names)}"
        return self.take_named(self.joint_names, positions)

    def take_named(self, joint_names: Sequence[str], positions: Sequence[float] | Array) -> str:
        """Take a JointState, or return why it is rejected. It may leave joints out, or add some."""
        if len(positions) != len(joint_names):
            return f"it has {len(positions)} positions for {len(joint_names)} names"
        if self.active:
            commanded = dict(zip(self.joint_names, self.positions, strict=True))
            commanded.update(zip(joint_names, positions, strict=True))
            self.positions = np.array([commanded[name] for name in self.joint_names])
        return ""

    def update(self, now: float, period: float, measured: Array, speeds: Array) -> None:
        self.measured = measured
