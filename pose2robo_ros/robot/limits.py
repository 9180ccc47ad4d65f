"""The limits of several joints, as arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from ..arrays import Array, frozen
from ..errors import InputError, suggest
from .model import Robot
from .parts import JointLimits

_KINDS = tuple(field.name for field in fields(JointLimits))


@dataclass(frozen=True, eq=False)
class Limits:
    """Each array is (joints,). Infinite means unbounded (positions) or unknown (the others)."""

    joint_names: tuple[str, ...]
    lower: Array
    upper: Array
    velocity: Array
    acceleration: Array
    jerk: Array
    effort: Array
    slides: Array

    @property
    def continuous(self) -> Array:
        """True where a joint turns without end, so that a whole turn changes nothing."""
        return np.asarray(np.isinf(self.lower) & np.isinf(self.upper) & ~self.slides)

    def select(self, joint_names: Sequence[str], source: str = "motion") -> Limits:
        for name in joint_names:
            if name not in self.joint_names:
                hint = suggest(name, self.joint_names)
                raise InputError(f'{source}: the robot has no movable joint "{name}"; {hint}')
        rows = [self.joint_names.index(name) for name in joint_names]
        arrays = {kind: frozen(getattr(self, kind)[rows]) for kind in _KINDS}
        return Limits(tuple(joint_names), slides=self.slides[rows], **arrays)


def robot_limits(robot: Robot, overrides: Mapping[str, JointLimits] | None = None) -> Limits:
    """Limits for every one of `robot.axes`, with each mimic joint's binding its leader."""
    names = tuple(robot.axes)
    own = [(overrides or {}).get(name, axis.limits) for name, axis in robot.axes.items()]
    table = {kind: np.array([getattr(limit, kind) for limit in own], float) for kind in _KINDS}
    for axis, limit in zip(robot.axes.values(), own, strict=True):
        if not axis.joint.mimic or axis.multiplier == 0:
            continue
        row = names.index(robot.joint_names[axis.column])
        low, high = sorted(
            (end - axis.offset) / axis.multiplier for end in (limit.lower, limit.upper)
        )
        table["lower"][row] = max(table["lower"][row], low)
        table["upper"][row] = min(table["upper"][row], high)
        for kind in ("velocity", "acceleration", "jerk"):
            table[kind][row] = min(table[kind][row], getattr(limit, kind) / abs(axis.multiplier))
    slides = np.array([axis.slides for axis in robot.axes.values()], dtype=bool)
    return Limits(names, slides=slides, **{kind: frozen(table[kind]) for kind in _KINDS})
