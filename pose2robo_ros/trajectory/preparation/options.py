"""The options of a preparation. The defaults check all that can be known."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from math import inf
from os import PathLike

from ...model.errors import InputError, suggest
from ...model.robot.effort import MARGIN
from ...model.robot.payload import Payload

TORQUE = "torque"
COLLISIONS = "collisions"
BALANCE = "balance"
ASSUMED_LIMITS = "assumed-limits"
SKIPPABLE = (TORQUE, COLLISIONS, BALANCE, ASSUMED_LIMITS)


@dataclass(frozen=True)
class SafetyOptions:
    """What a motion is checked against, beyond the robot's description.

    Attributes:
        limits: A MoveIt, ros2_control or maker's limit file.
        limit_scale: The fraction, above 0 and at most 1, of each rate limit that may be used.
        trust_limits: Let the limit file hold even where it is looser than the URDF.
        skip: The checks to leave out, from `SKIPPABLE`.
        torque: Insist on the torque check: it is an error if no torque can be checked.
        torque_margin: The fraction of each effort limit that is kept in reserve.
        payload: A mass that the robot carries.
        srdf: An SRDF file, whose disabled pairs of links may touch.
        obstacles: A URDF of fixed shapes around the robot, in its root link's frame.
        servo_sag: The position error, in rad, at which a servo gives its full effort.
        ignore_root: Play the joints although nothing performs the root's motion.

    Raises:
        InputError: If a name in `skip` is unknown, or two options contradict each other.
    """

    limits: str | PathLike[str] | None = None
    limit_scale: float = 1.0
    trust_limits: bool = False
    skip: Collection[str] = ()
    torque: bool = False
    torque_margin: float = MARGIN
    payload: Payload | None = None
    srdf: str | PathLike[str] | None = None
    obstacles: str | PathLike[str] | None = None
    servo_sag: float = 0.02
    ignore_root: bool = False

    def __post_init__(self) -> None:
        names = self.skip.split(",") if isinstance(self.skip, str) else self.skip
        for name in names:
            if name not in SKIPPABLE:
                raise InputError(f'"{name}" is no check to skip; {suggest(name, SKIPPABLE)}')
        object.__setattr__(self, "skip", tuple(name for name in SKIPPABLE if name in names))
        if self.torque and TORQUE in self.skip:
            raise InputError("torque is both insisted on and skipped; choose one")
        if self.obstacles and COLLISIONS in self.skip:
            raise InputError("obstacles are given, but collisions are skipped; choose one")
        if not 0 < self.servo_sag < inf:
            raise InputError(f"the servo sag is {self.servo_sag:g} rad; it must be above 0")
