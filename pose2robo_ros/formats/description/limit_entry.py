"""Read one joint's entry in a limit file, with the keys of MoveIt and ros2_control."""

from __future__ import annotations

from math import inf, isfinite

from ...model.errors import warn
from ...model.robot.parts import JointLimits
from ..base.fields import Field

_SIZES = ("velocity", "acceleration", "deceleration", "jerk", "effort")
_KEYS = (
    *(f"has_{kind}_limits" for kind in ("position", "soft", *_SIZES)),
    *(f"{end}_{kind}" for kind in ("position", *_SIZES) for end in ("max", "min")),
    *("soft_lower_limit", "soft_upper_limit", "k_position", "k_velocity", "angle_wraparound"),
    "has_jerk",  # KUKA's files have this for `has_jerk_limits`
)


class LimitEntry:
    """The limits that a file gives one joint.

    A value counts unless its `has_..._limits` flag is false. ros2_control would ignore a value
    that has no flag, but whoever wrote it meant a limit. A false flag keeps the URDF's limit, so
    no file makes a limit unknown.
    """

    def __init__(self, joint: str, entry: Field) -> None:
        self._joint = joint
        self._entry = entry
        self._keys = entry.entries(_KEYS)

    def over(self, before: JointLimits) -> JointLimits:
        """Return `before` with this entry's limits laid over it. Raises InputError."""
        lower, upper = self._range(before)
        acceleration = self._size("acceleration", before.acceleration)
        return JointLimits(
            lower,
            upper,
            self._size("velocity", before.velocity),
            min(acceleration, self._size("deceleration", inf)),
            self._size("jerk", before.jerk),
            self._size("effort", before.effort),
        )

    def _values(self, kind: str, keys: tuple[str, ...]) -> dict[str, float]:
        """Return the values of those `keys` that are given, unless their flag is false."""
        flag = self._keys.get(f"has_{kind}_limits")
        if flag is not None and not flag.flag():
            return {}
        return {key: self._keys[key].number() for key in keys if key in self._keys}

    def _size(self, kind: str, before: float) -> float:
        """Return one limit for both directions: the smaller size of `max_KIND` and `min_KIND`."""
        max_key = f"max_{kind}"
        min_key = f"min_{kind}"
        values = self._values(kind, (max_key, min_key))
        flag = self._keys.get(f"has_{kind}_limits")
        if not values and flag and flag.flag() and not isfinite(before):
            raise flag.error(f'joint "{self._joint}": {flag.key} is true; add {max_key}')
        largest = values.get(max_key, before)
        # MoveIt's Pilz planner demands a negative deceleration, and ros2_control a positive one.
        if largest < 0 and kind != "deceleration":
            raise self._keys[max_key].error(
                f'joint "{self._joint}": {max_key} is negative; give its size'
            )
        if largest == 0:
            warn(
                f'{self._keys[max_key].place}: {max_key} of "{self._joint}" is 0, which is taken '
                "for unknown; give the real limit"
            )
            largest = before
        backwards = abs(values.get(min_key, 0.0)) or inf
        return min(abs(largest), backwards)

    def _range(self, before: JointLimits) -> tuple[float, float]:
        hard = self._values("position", ("min_position", "max_position"))
        soft = self._values("soft", ("soft_lower_limit", "soft_upper_limit"))
        lower = hard.get("min_position", before.lower)
        upper = hard.get("max_position", before.upper)
        if any(soft.values()):  # 0 and 0 stand for "none"
            lower = max(lower, soft.get("soft_lower_limit", -inf))
            upper = min(upper, soft.get("soft_upper_limit", inf))
        if lower > upper:
            raise self._entry.error(
                f'joint "{self._joint}": its lowest position, {lower:g}, is above its highest, '
                f"{upper:g}; correct them"
            )
        return lower, upper
