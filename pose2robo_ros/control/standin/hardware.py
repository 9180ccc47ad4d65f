"""The stand-in's body when it is not simulated in MuJoCo."""

from __future__ import annotations

from enum import Enum

import numpy as np

from ...model.arrays import Array


class Velocities(Enum):
    """What the hardware reports as velocities."""

    MEASURED = "measured"
    ZERO = "zero"  # as ros2_control's plain mock hardware does, even while it moves
    NONE = "none"


class MockHardware:
    """Joints that follow their commands, `lag` seconds behind. Arrays are pose vectors.

    Set an entry of `blocked` to hold that joint where it is.
    """

    efforts = None

    def __init__(self, start: Array, lag: float = 0.0) -> None:
        self.positions = np.array(start, dtype=float)
        self.velocities = np.zeros(len(start))
        self.blocked = np.zeros(len(start), dtype=bool)
        self._lag = lag

    def advance(self, seconds: float, target: Array, speeds: Array) -> None:
        # A first-order filter by implicit Euler, which trails a steady motion by exactly the lag.
        left = self._lag / (self._lag + seconds)
        moved = target + left * (self.positions - target)
        moved = np.where(self.blocked, self.positions, moved)
        self.velocities = (moved - self.positions) / seconds
        self.positions = moved
