"""The base class of the stand-in's controllers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from ...model.arrays import Array


class StandinController(ABC):
    """A controller of the stand-in.

    Each control cycle calls `update`, and writes `positions` and `velocities` to the hardware.

    All arrays are in the order of `joint_names`.
    """

    def __init__(self, joint_names: Sequence[str], positions: Array) -> None:
        self.joint_names = tuple(joint_names)
        self.active = True
        self.positions = np.array(positions, dtype=float)
        self.velocities = np.zeros(len(self.joint_names))
        self.measured = self.positions.copy()

    @abstractmethod
    def update(self, now: float, period: float, measured: Array, speeds: Array) -> None:
        """Run one cycle, `period` seconds after the last, from the measured state."""

    def deactivate(self) -> None:
        """Stop commanding. The hardware keeps the last position that it was given."""
        self.active = False
        self.velocities = np.zeros(len(self.joint_names))

    def activate(self, measured: Array) -> None:
        """Start commanding, by holding the measured position."""
        self.active = True
        self.measured = measured
        self.positions = measured

    def is_busy(self) -> bool:
        """Whether it has motion still to run."""
        return False
