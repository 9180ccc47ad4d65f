"""The limits of several joints, as arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from ..arrays import Array, frozen
from ..errors import InputError, suggest
from .constraint import Constraint
from .model import Robot
from .parts import JointLimits, Mimic

_KINDS = tuple(kind.name for kind in fields(JointLimits))
ORDERS = ("position", "velocity", "acceleration", "jerk")  # the index is the derivative
_LEVER = 0.25  # m: a typical link, whose tip moves this far for one radian
_ROUNDING = 1e-9
# A mimic joint whose limits leave its leader less than this fraction of its range is probably a
# mistake.
_MIN_RANGE_LEFT = 0.9


@dataclass(frozen=True, eq=False)
class Limits:
    """The limits of some joints. Each array is (joints,), and has m for rad at a prismatic joint.

    An infinite position limit is no bound, and any other infinite limit is unknown.

    Attributes:
        joint_names: The joints, in the order of the arrays.
        lower, upper: In rad.
        velocity, acceleration, jerk: In rad/s, rad/s^2 and rad/s^3.
        effort: In N m, or N.
        slides: True for a prismatic joint.
        mimics: By name, the joints that follow a leader.
        constraints: Limits that depend on the pose or tie joints together, such as torque.
        robot: The robot that they belong to, if known.
        scale: The fraction of each rate limit that the arrays hold.
        assumed: Which limits nobody gave and were assumed, as sentences.
        not_checked: Which limits cannot be checked and why, as sentences.
    """

    joint_names: tuple[str, ...]
    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    jerk: Array
    effort: Array
    slides: Array
    mimics: Mapping[str, Mimic] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    robot: Robot | None = None
    scale: float = 1.0
    assumed: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()

    def scaled(self, factor: float) -> Limits:
        """Multiply the velocity, acceleration and jerk limits by a factor."""
        rates: dict[str, Any] = {kind: frozen(getattr(self, kind) * factor) for kind in ORDERS[1:]}
        return replace(self, scale=self.scale * factor, **rates)

    def completed_by(self, whole: Limits) -> Limits:
        """Extend a selection of limits to all the joints of `whole`, which gives the others'."""
        if self.joint_names == whole.joint_names:
            return self
        whole = whole.scaled(self.scale / whole.scale)
        columns = [whole.joint_names.index(name) for name in self.joint_names]
        arrays: dict[str, Any] = {}
        for kind in _KINDS:
            values = np.array(getattr(whole, kind))
            values[columns] = getattr(self, kind)
            arrays[kind] = frozen(values)
        return replace(whole, constraints=self.constraints, **arrays)

    @property
    def kinematic(self) -> Limits:
        """These limits without their constraints: each joint's own position and rate limits."""
        return replace(self, constraints=()) if self.constraints else self

    @property
    def per_radian(self) -> Array:
        """The factor (joints,) from a tolerance in rad to each joint's unit: 1 rad is 0.25 m."""
        return np.where(self.slides, _LEVER, 1.0)

    def rate(self, order: int) -> Array:
        """Return the limits (joints,) of velocity (1), acceleration (2) or jerk (3)."""
        return (self.velocity, self.acceleration, self.jerk)[order - 1]

    @property
    def continuous(self) -> Array:
        """True where a joint has no position limits, so that a whole turn changes nothing."""
        return np.asarray(np.isinf(self.lower) & np.isinf(self.upper) & ~self.slides)

    def select(self, joint_names: Sequence[str], source: str = "motion") -> Limits:
        """Return the limits of these joints only, in this order.

        Raises InputError for an unknown joint. The message begins with `source`.
        """
        if tuple(joint_names) == self.joint_names:
            return self
        for name in joint_names:
            if name not in self.joint_names:
                hint = suggest(name, self.joint_names)
                raise InputError(f'{source}: the robot has no movable joint "{name}"; {hint}')
        rows = [self.joint_names.index(name) for name in joint_names]
        arrays: dict[str, Any] = {kind: frozen(getattr(self, kind)[rows]) for kind in _KINDS}
        return replace(self, joint_names=tuple(joint_names), slides=self.slides[rows], **arrays)


def robot_limits(robot: Robot, overrides: Mapping[str, JointLimits] | None = None) -> Limits:
    """Build the limits of all `robot.axes`. A mimic joint and its leader limit each other."""
    limits = _own_limits(robot, overrides or {})
    mimics = _mimics(robot)
    moving = {name: mimic for name, mimic in mimics.items() if mimic.multiplier}
    for name, mimic in moving.items():
        limits[mimic.leader] = tighter(limits[mimic.leader], _for_leader(limits[name], mimic))
    for name, mimic in moving.items():
        leader = limits[mimic.leader]
        if leader.lower <= leader.upper:
            limits[name] = tighter(limits[name], _scaled(leader, mimic.multiplier, mimic.offset))
    slides = np.array([axis.slides for axis in robot.axes.values()], dtype=bool)
    arrays: dict[str, Any] = {
        kind: frozen([getattr(each, kind) for each in limits.values()]) for kind in _KINDS
    }
    return Limits(tuple(limits), slides=slides, mimics=mimics, robot=robot, **arrays)


def mimic_conflicts(robot: Robot, overrides: Mapping[str, JointLimits]) -> Iterator[str]:
    """Yield a sentence for each mimic joint whose own limits narrow its leader's range."""
    limits = _own_limits(robot, overrides)
    for name, mimic in _mimics(robot).items():
        if not mimic.multiplier:
            continue
        own = limits[mimic.leader]
        left = tighter(own, _for_leader(limits[name], mimic))
        if left.lower > left.upper + _ROUNDING:
            yield (
                f'no position of "{name}" keeps "{mimic.leader}" within its limits, so '
                "every motion of them fails; correct the <mimic> or the limits"
            )
        elif left.upper - left.lower < _MIN_RANGE_LEFT * (own.upper - own.lower) < np.inf:
            yield (
                f'the limits of the mimic joint "{name}" hold its leader "{mimic.leader}" to '
                f"{left.lower:g} to {left.upper:g}, of its own {own.lower:g} to "
                f"{own.upper:g}; if that is not meant, correct its <limit> or its <mimic>"
            )


def _own_limits(robot: Robot, overrides: Mapping[str, JointLimits]) -> dict[str, JointLimits]:
    return {name: overrides.get(name, axis.limits) for name, axis in robot.axes.items()}


def _mimics(robot: Robot) -> dict[str, Mimic]:
    return {
        name: Mimic(robot.leader_of(name), axis.multiplier, axis.offset)
        for name, axis in robot.axes.items()
        if axis.joint.mimic
    }


def _for_leader(limits: JointLimits, mimic: Mimic) -> JointLimits:
    """Convert a mimic joint's limits to the limits that they put on its leader."""
    return _scaled(limits, 1 / mimic.multiplier, -mimic.offset / mimic.multiplier)


def _scaled(limits: JointLimits, factor: float, offset: float) -> JointLimits:
    """Return the limits of `factor * joint + offset`, with an unknown effort."""
    lower, upper = sorted([limits.lower * factor + offset, limits.upper * factor + offset])
    rates = {kind: getattr(limits, kind) * abs(factor) for kind in ORDERS[1:]}
    return JointLimits(lower, upper, **rates)


def tighter(one: JointLimits, other: JointLimits) -> JointLimits:
    """Return the limits that both allow."""
    largest = {kind: min(getattr(one, kind), getattr(other, kind)) for kind in _KINDS}
    return JointLimits(**(largest | {"lower": max(one.lower, other.lower)}))
