"""MoveIt's and ros2_control's joint limit files, laid over the URDF's limits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from math import inf, isfinite
from os import PathLike

from ..arrays import frozen
from ..errors import InputError, listing, suggest, warn
from ..robot.limits import Limits, robot_limits
from ..robot.model import Robot
from ..robot.parts import JointLimits
from .fields import Field
from .yaml_file import read_yaml

_SIZES = ("velocity", "acceleration", "deceleration", "jerk", "effort")
_KEYS = (
    *(f"has_{kind}_limits" for kind in ("position", "soft", *_SIZES)),
    *(f"{end}_{kind}" for kind in ("position", *_SIZES) for end in ("max", "min")),
    *("soft_lower_limit", "soft_upper_limit", "k_position", "k_velocity", "angle_wraparound"),
)
_SCALING = ("default_velocity_scaling_factor", "default_acceleration_scaling_factor")


def load_limits(
    robot: Robot, path: str | PathLike[str] | None = None, *, scale: float = 1.0
) -> Limits:
    """The limits of all `robot.axes`: the URDF's, then the file's. Raises InputError.

    `scale`, at most 1, multiplies the velocity, acceleration and jerk limits.
    """
    if not 0 < scale <= 1:
        raise InputError(f"the limit scale is {scale:g}; it must be above 0 and at most 1")
    limits = robot_limits(robot, None if path is None else _overrides(robot, read_yaml(path)))
    return replace(
        limits,
        velocity=frozen(limits.velocity * scale),
        acceleration=frozen(limits.acceleration * scale),
        jerk=frozen(limits.jerk * scale),
    )


def _tables(field: Field, of_ros2_control: bool = False) -> Iterator[tuple[Field, bool]]:
    """Every `joint_limits`, however it is nested, and whether it follows ros2_control's rules."""
    for key, child in field.entries().items():
        if key == "joint_limits":
            yield child, of_ros2_control
        elif key in _SCALING and child.number() < 1:
            warn(
                f"{child.place}: {key} is a planner's default and no limit, so it is not applied; "
                f"for that, pass --limit-scale {child.number():g}"
            )
        elif isinstance(child.value, dict):
            inside = of_ros2_control or key == "ros__parameters"
            yield from _tables(child, inside and key != "robot_description_planning")


def _overrides(robot: Robot, top: Field) -> dict[str, JointLimits]:
    tables = list(_tables(top))
    if not tables:
        raise top.error('there is no "joint_limits" key; give a MoveIt or ros2_control limit file')
    found: dict[str, JointLimits] = {}
    strangers: dict[str, Field] = {}
    for table, of_ros2_control in tables:
        for name, entry in table.entries().items():
            axes = [robot.axes[name]] if name in robot.axes else robot.axes_of.get(name)
            if axes is None:
                strangers[name] = entry
            for axis in axes or ():
                before = found.get(axis.name, axis.limits)
                found[axis.name] = _Entry(name, entry, of_ros2_control).over(before)
    unlisted = [name for name in robot.axes if name not in found]
    for name, entry in strangers.items():
        misspelt = get_close_matches(name.lower()[:200], map(str.lower, unlisted), 1, 0.8)
        if misspelt or not found:
            hint = suggest(name, unlisted)
            raise entry.error(f'{robot.source} has no movable joint "{name}"; {hint}')
    if strangers:
        place = next(iter(strangers.values())).place
        warn(f"{place}: {robot.source} lacks {listing(strangers)}; their limits are not used")
    return found


class _Entry:
    """One joint's keys. A false flag keeps the URDF's limit: no file makes a limit unknown."""

    def __init__(self, joint: str, entry: Field, of_ros2_control: bool) -> None:
        self._joint, self._entry, self._of_ros2_control = joint, entry, of_ros2_control
        self._keys = entry.entries(_KEYS)

    def over(self, urdf: JointLimits) -> JointLimits:
        lower, upper = self._range(urdf)
        acceleration = self._size("acceleration", urdf.acceleration)
        return JointLimits(
            lower,
            upper,
            self._size("velocity", urdf.velocity),
            min(acceleration, self._size("deceleration", inf)),
            self._size("jerk", urdf.jerk),
            self._size("effort", urdf.effort),
        )

    def _values(self, kind: str, keys: tuple[str, ...], implied: bool) -> dict[str, float]:
        """Those of `keys` that count. MoveIt takes some without their flag: `implied`."""
        flag, given = f"has_{kind}_limits", [key for key in keys if key in self._keys]
        if flag in self._keys:
            given = given if self._keys[flag].flag() else []
        elif given and (self._of_ros2_control or not implied):
            place = self._keys[given[0]].place
            warn(f'{place}: {given[0]} of "{self._joint}" sets nothing; add "{flag}: true"')
            given = []
        return {key: self._keys[key].number() for key in given}

    def _size(self, kind: str, before: float) -> float:
        keys = (f"max_{kind}", f"min_{kind}")
        values = self._values(kind, keys, implied=isfinite(before))
        flag = self._keys.get(f"has_{kind}_limits")
        if not values and flag and flag.flag() and not isfinite(before):
            raise flag.error(f'joint "{self._joint}": {flag.key} is true; add {keys[0]}')
        if values.get(keys[0], 0.0) < 0 and kind != "deceleration":
            raise self._keys[keys[0]].error(
                f'joint "{self._joint}": {keys[0]} is negative; give its size'
            )
        if values.get(keys[0]) == 0:
            warn(
                f'{self._keys[keys[0]].place}: {keys[0]} of "{self._joint}" is 0, which is taken '
                "for unknown; give the real limit"
            )
        return min(values.get(keys[0]) or before, abs(values.get(keys[1], 0.0)) or inf)

    def _range(self, urdf: JointLimits) -> tuple[float, float]:
        hard = self._values("position", ("min_position", "max_position"), implied=True)
        soft = self._values("soft", ("soft_lower_limit", "soft_upper_limit"), implied=False)
        lower, upper = hard.get("min_position", urdf.lower), hard.get("max_position", urdf.upper)
        if lower < urdf.lower - 1e-3 or upper > urdf.upper + 1e-3:
            warn(
                f'{self._entry.place}: "{self._joint}" may now go from {lower:g} to {upper:g}, '
                f"beyond the URDF's {urdf.lower:g} to {urdf.upper:g}; are these radians?"
            )
        if any(soft.values()):
            lower = max(lower, soft.get("soft_lower_limit", -inf))
            upper = min(upper, soft.get("soft_upper_limit", inf))
        if lower > upper:
            raise self._entry.error(
                f'joint "{self._joint}": its lowest position, {lower:g}, is above its highest, '
                f"{upper:g}; correct them"
            )
        return lower, upper
