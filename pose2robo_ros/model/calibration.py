"""How a servo's own counts map to its joint's position."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .robot.parts import JointLimits

TICKS_PER_TURN = 4096  # of the encoder in a Feetech STS or a Dynamixel X
# The calibrated and the described range must share this fraction of the shorter one. With less,
# their zeros differ.
_MIN_OVERLAP = 0.7


@dataclass(frozen=True)
class ServoIdentity:
    """The settings in a serial servo's EEPROM when it was calibrated. None means unknown.

    Attributes:
        model: The model number.
        homing_offset: In ticks. It shifts every position that the servo reports.
        drive_mode: On a Dynamixel, bit 0 reverses the direction.
        position_limits: The servo's own lowest and highest goal, in ticks.
    """

    model: int | None = None
    homing_offset: int | None = None
    drive_mode: int | None = None
    position_limits: tuple[int, int] | None = None


@dataclass(frozen=True)
class ServoCalibration:
    """One servo: the two ends of its range, in its own counts and as the joint's positions.

    Attributes:
        joint: The joint's name.
        id: The servo's ID on the bus or the board.
        counts: The lowest and the highest encoder tick, or pulse width.
        positions: The joint's position, in rad or m, at each of `counts`. They fall if the servo
            is mounted in reverse.
        identity: What tells a serial servo from another one with the same ID.
    """

    joint: str
    id: int
    counts: tuple[int, int]
    positions: tuple[float, float]
    identity: ServoIdentity = ServoIdentity()

    @property
    def label(self) -> str:
        """The servo's name in messages."""
        return f'"{self.joint}" (servo {self.id})'

    @property
    def per_count(self) -> float:
        """The joint's signed travel for one count, in rad or m."""
        return (self.positions[1] - self.positions[0]) / (self.counts[1] - self.counts[0])

    def position_at(self, count: float) -> float:
        """Convert a count to the joint's position, in rad or m."""
        return self.positions[0] + (count - self.counts[0]) * self.per_count

    def count_at(self, position: ArrayLike) -> Array:
        """Convert the joint's positions to counts, which are neither rounded nor clamped."""
        return np.asarray(
            self.counts[0] + np.subtract(position, self.positions[0]) / self.per_count
        )

    def fits(self, limits: JointLimits) -> bool:
        """Return whether the calibrated range roughly matches the joint's range in the URDF."""
        lower, upper = sorted(self.positions)
        common = min(upper, limits.upper) - max(lower, limits.lower)
        return common >= _MIN_OVERLAP * min(upper - lower, limits.upper - limits.lower)
