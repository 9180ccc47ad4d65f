"""What a key can be about: one joint, a joint with several axes, or a link."""

from __future__ import annotations

from dataclasses import dataclass
from math import pi
from typing import NamedTuple

import numpy as np

from ...formats.base.fields import Field
from ...model.arrays import Array
from ...model.errors import InputError, SafetyError, listing, suggest
from ...model.geometry.rotations import matrix_to_quat_xyzw, quat_xyzw_to_matrix
from ...model.robot.ball import Ball, ball_of, find_balls, swing_and_twist
from ...model.robot.model import Robot
from .curves import numbers_at, rotations_at
from .values import ORIENTATION_KEYS, Values, direction, sized

_HALF_TURN = 1e-6  # the dot product of two quaternions that are half a turn apart
_ROUNDING = 1e-6  # rad
_UNREACHED = 1e-5  # the largest difference between two rotation matrices that are the same


class Value(NamedTuple):
    """The value of one key.

    Attributes:
        numbers: Those interpolated one by one.
        quat: An orientation as x, y, z, w.
    """

    numbers: Array | None
    quat: Array | None = None


class Key(NamedTuple):
    """A value at a time. `interpolation` is that of the span from this key to the next."""

    time: float
    interpolation: str
    value: Value
    place: str


def sample(keys: list[Key], at: Array) -> Value:
    """Interpolate each part of a value from the keys that have it: numbers and quaternions."""
    with_numbers = [key for key in keys if key.value.numbers is not None]
    with_quats = [key for key in keys if key.value.quat is not None]
    return Value(
        _sample_numbers(with_numbers, at) if with_numbers else None,
        _sample_quats(with_quats, at) if with_quats else None,
    )


def _sample_numbers(keys: list[Key], at: Array) -> Array:
    times = np.array([key.time for key in keys])
    interpolations = [key.interpolation for key in keys]
    table = np.array([key.value.numbers for key in keys])
    return np.column_stack([numbers_at(times, column, interpolations, at) for column in table.T])


def _sample_quats(keys: list[Key], at: Array) -> Array:
    times = np.array([key.time for key in keys])
    interpolations = [key.interpolation for key in keys]
    quats = np.array([key.value.quat for key in keys])
    for span in np.flatnonzero(np.abs((quats[1:] * quats[:-1]).sum(axis=1)) < _HALF_TURN):
        if interpolations[span] != "step":
            raise InputError(
                f"{keys[span + 1].place}: this is half a turn from the key before, so neither "
                "way round is the short one; add a key between them"
            )
    return rotations_at(times, quats, interpolations, at)


def spatial_value(field: Field, values: Values) -> Value:
    """Read a position as a list, or a mapping with `xyz`, an orientation or both."""
    if isinstance(field.value, list):
        return Value(values.position(field))
    keys = field.entries(("xyz", *ORIENTATION_KEYS))
    if not keys:
        raise field.error(f"{field.key} is empty; give `xyz`, an orientation or both")
    return Value(values.position(keys["xyz"]) if "xyz" in keys else None, values.orientation(field))


@dataclass(frozen=True, eq=False)
class Subject:
    """A joint or a ball that a file can key.

    Attributes:
        kind: "single", "planar", "spherical" or "floating". A ball's joints are the last three
            names.
    """

    kind: str
    joint_names: tuple[str, ...]
    ball: Ball | None = None

    def value_of(self, positions: Array) -> Value:
        """Convert the positions of its joints to a key's value."""
        if self.ball is None:
            return Value(positions)
        quat = matrix_to_quat_xyzw(self.ball.rotations(positions[-3:]))
        return Value(positions[:3] if self.kind == "floating" else None, quat)

    def positions(self, keys: list[Key], at: Array) -> Array:
        """Interpolate keys to the positions of its joints (samples, joint_names)."""
        if self.kind == "planar":
            table = np.array([key.value.numbers for key in keys])
            table[:, 2] = np.unwrap(table[:, 2])
            keys = [key._replace(value=Value(row)) for key, row in zip(keys, table, strict=True)]
        numbers, quats = sample(keys, at)
        positions = np.zeros((len(at), len(self.joint_names)))
        if numbers is not None:
            positions[:, : numbers.shape[1]] = numbers
        if self.ball is not None and quats is not None:
            rotations = quat_xyzw_to_matrix(quats)
            positions[:, -3:] = self.ball.angles(rotations)
            gaps = np.abs(self.ball.rotations(positions[:, -3:]) - rotations).max(axis=(1, 2))
            if gaps.max() > _UNREACHED:
                row = np.argmax(gaps > _UNREACHED)
                raise SafetyError(
                    f"{keys[0].place}: these three hinges cannot make the orientation at "
                    f"{at[row]:.3f} s; turn them less far"
                )
        return positions


@dataclass(frozen=True, eq=False)
class BallLimit:
    """The limits that a file sets on a ball's swing and twist."""

    name: str
    ball: Ball
    axis: Array
    cone: float
    twist: tuple[float, float]
    place: str

    def require(self, angles: Array, times: Array) -> None:
        """Raise an error where the ball's angles (frames, 3) break these limits."""
        swing, twist = swing_and_twist(self.ball.rotations(angles), self.axis)
        for what, found, (low, high) in (
            ("cone", swing, (0, self.cone)),
            ("twist", twist, self.twist),
        ):
            beyond = np.maximum(found - high, low - found)
            if beyond.max() > _ROUNDING:
                row = beyond.argmax()
                raise SafetyError(
                    f'{self.place}: "{self.name}" is {np.degrees(beyond[row]):.3g} degrees beyond '
                    f"its {what} limit at {times[row]:.3f} s; move the keys near that time inwards"
                )


class Subjects:
    """The names that a file may key, and how their values read."""

    def __init__(self, robot: Robot | None, values: Values, declared: Field) -> None:
        self._robot = robot
        self._values = values
        self.wholes: dict[str, Subject] = {}  # what is keyed as one, and has several axes
        self.limits: list[BallLimit] = []
        if robot is None:
            if declared.entries():
                raise declared.error("ball joints need the robot; pass `robot=`")
            return
        balls = {
            ball.name: ball
            for ball in find_balls(robot)
            if len(robot.axes_of.get(ball.name, ball.joint_names)) > 1  # no hinge loses its name
        }
        for name, ball in balls.items():
            self.wholes[name] = Subject("spherical", ball.joint_names, ball)
        for name, axes in robot.axes_of.items():
            if len(axes) > 1:
                names = tuple(axis.name for axis in axes)
                self.wholes[name] = Subject(robot.joints[name].kind, names, balls.get(name))
        for name, field in declared.entries().items():
            self._declare(robot, name, field)

    def _declare(self, robot: Robot, name: str, field: Field) -> None:
        keys = field.entries(("joints", "axis", "cone", "twist"))
        if "joints" in keys:
            if name in robot.joints:
                raise field.error(f'"{name}" is a joint of the robot; give the ball another name')
            names = [item.text() for item in keys["joints"].items()]
            robot.check_joint_names(names, keys["joints"].place)
            try:
                hinges = ball_of(robot, names)
            except InputError as error:
                raise keys["joints"].error(str(error)) from None
            if hinges.has_parallel_neighbours:
                raise keys["joints"].error(
                    f"two neighbours among {listing(names)} are parallel; key them one by one"
                )
            self.wholes[name] = Subject("spherical", hinges.joint_names, hinges)
        balls = {other: whole.ball for other, whole in self.wholes.items() if whole.ball}
        if name not in balls:
            hint = f", or {suggest(name, balls)}" if balls else ""
            raise field.error(f'no ball joint "{name}"; list its three `joints`{hint}')
        cone = self._values.angle(keys["cone"]) if "cone" in keys else pi
        low = -pi
        high = pi
        if "twist" in keys:
            low, high = map(self._values.angle, sized(keys["twist"], 2))
        if cone < 0 or low > high:
            raise field.error("cone must be 0 or more, and twist [lowest, highest]; correct them")
        axis = direction(keys["axis"]) if "axis" in keys else balls[name].limb
        self.limits.append(BallLimit(name, balls[name], axis, cone, (low, high), field.place))

    def named(self, name: str, field: Field) -> Subject:
        """Look up a subject. Raises InputError, at `field`, if the name cannot be keyed."""
        robot = self._robot
        if name in self.wholes:
            return self.wholes[name]
        if robot is not None and name not in robot.tree.joint_names:
            if name in robot.axes:
                leader = robot.tree.leader_of(name)
                raise field.error(f'joint "{name}" mimics "{leader}"; key that joint')
            hint = suggest(name, [*robot.joint_names, *self.wholes])
            if name in robot.links:
                hint = "a link's keys go under `links`"
            raise field.error(f'{robot.source} has no movable joint "{name}"; {hint}')
        return Subject("single", (name,))

    def value(self, name: str, field: Field) -> Value:
        """Read a subject's value from a field. Raises InputError."""
        kind = self.named(name, field).kind
        values = self._values
        if kind == "single":
            return Value(np.array([self._single(name, field)]))
        if kind == "floating":
            return spatial_value(field, values)
        if kind == "planar":
            if isinstance(field.value, list):
                x, y, theta = sized(field, 3)
            else:
                parts = ("x", "y", "theta")
                keys = field.entries(parts, required=parts)
                x, y, theta = (keys[part] for part in parts)
            return Value(np.array([values.length(x), values.length(y), values.angle(theta)]))
        if not isinstance(field.value, dict) or not field.entries(ORIENTATION_KEYS):
            raise field.error(f'"{name}" takes an orientation; write it as in {{rpy: [0, 0, 0]}}')
        return Value(None, values.orientation(field))

    def _single(self, name: str, field: Field) -> float:
        if self._robot is None:
            if isinstance(field.value, dict | list):
                raise field.error(
                    f'"{name}" has several axes, which needs the robot; pass `robot=`'
                )
            return self._values.angle_or_length(field)
        axis = self._robot.axes[name]
        if not axis.slides:
            return self._values.angle(field, axis.limits.lower, axis.limits.upper)
        return self._values.length(field)
