"""A limit file, laid over the URDF's limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from os import PathLike

from ...model.arrays import frozen
from ...model.errors import InputError, listing, suggest, warn
from ...model.robot.axes import Axis
from ...model.robot.limits import Limits, mimic_conflicts, robot_limits
from ...model.robot.model import Robot
from ...model.robot.parts import JointLimits
from ..base.fields import Field
from ..base.yaml_file import read_yaml
from .limit_entry import LimitEntry
from .limit_layouts import LimitTable, limit_tables

_ROUNDING = 1e-3  # by which a file that repeats the URDF's numbers may differ from them
_MISSPELT = 0.8  # difflib's similarity, from which a name is a slip and not another robot's joint
_LONGEST_NAME = 200
_LIKE_DEGREES = 10  # a limit that grows by this factor was hardly meant in radians


def load_limits(
    robot: Robot, path: str | PathLike[str] | None = None, *, scale: float = 1.0
) -> Limits:
    """The limits of all `robot.axes`: the URDF's, then the file's. Raises InputError.

    `scale`, at most 1, multiplies the velocity, acceleration and jerk limits.
    """
    if not 0 < scale <= 1:
        raise InputError(f"the limit scale is {scale:g}; it must be above 0 and at most 1")
    overrides = {} if path is None else _overrides(robot, read_yaml(path))
    for conflict in mimic_conflicts(robot, overrides):
        warn(f"{robot.source}: {conflict}")
    limits = robot_limits(robot, overrides)
    return replace(
        limits,
        velocity=frozen(limits.velocity * scale),
        acceleration=frozen(limits.acceleration * scale),
        jerk=frozen(limits.jerk * scale),
    )


def _overrides(robot: Robot, top: Field) -> dict[str, JointLimits]:
    found: dict[str, JointLimits] = {}
    places: dict[str, str] = {}
    unknown: dict[str, Field] = {}
    for table in limit_tables(top):
        prefixes = _prefixes(robot, table)
        for name, entry in table.joints.items():
            axes = [axis for prefix in prefixes for axis in _axes_named(robot, prefix + name)]
            if not axes and name not in robot.joints:
                unknown[name] = entry
            for axis in axes:
                before = found.get(axis.name, axis.limits)
                found[axis.name] = LimitEntry(name, entry, table.needs_flags).over(before)
                places[axis.name] = entry.place
    _report_unknown_joints(robot, unknown, found)
    _report_wider_ranges(robot, found, places)
    _report_larger_sizes(robot, found, places)
    return found


def _axes_named(robot: Robot, name: str) -> tuple[Axis, ...]:
    """One axis by its own name, or all those of a joint that has several."""
    if name in robot.axes:
        return (robot.axes[name],)
    return robot.axes_of.get(name, ())


def _prefixes(robot: Robot, table: LimitTable) -> list[str]:
    """What the URDF puts before the table's names: one prefix for each arm that has them all."""
    names = list(table.joints)
    if not names or any(_axes_named(robot, name) for name in names):
        return [""]
    candidates = [axis.removesuffix(names[0]) for axis in robot.axes if axis.endswith(names[0])]
    prefixes = [
        prefix for prefix in candidates if all(prefix + name in robot.axes for name in names)
    ]
    if prefixes and not table.lacks_prefix:
        place = table.joints[names[0]].place
        warn(f"{place}: these joints are taken to have the prefix {listing(prefixes)} in the URDF")
    return prefixes or [""]


def _report_unknown_joints(
    robot: Robot, unknown: Mapping[str, Field], found: Mapping[str, JointLimits]
) -> None:
    """A file may cover a gripper that this robot lacks, but a misspelt joint loses its limits."""
    unlisted = [name for name in robot.axes if name not in found]
    folded = [name.lower() for name in unlisted]
    for name, entry in unknown.items():
        misspelt = get_close_matches(name.lower()[:_LONGEST_NAME], folded, cutoff=_MISSPELT)
        if misspelt or not found:
            hint = suggest(name, unlisted)
            raise entry.error(f'{robot.source} has no movable joint "{name}"; {hint}')
    if unknown:
        place = next(iter(unknown.values())).place
        warn(f"{place}: {robot.source} lacks {listing(unknown)}; their limits are not used")


def _report_wider_ranges(
    robot: Robot, found: Mapping[str, JointLimits], places: Mapping[str, str]
) -> None:
    for name, limits in found.items():
        urdf = robot.axes[name].limits
        wider = limits.lower < urdf.lower - _ROUNDING or limits.upper > urdf.upper + _ROUNDING
        if wider and urdf.lower < urdf.upper:  # a range of zero width is one that nobody gave
            warn(
                f'{places[name]}: "{name}" may now go from {limits.lower:g} to {limits.upper:g}, '
                f"beyond the URDF's {urdf.lower:g} to {urdf.upper:g}; are these radians?"
            )


def _report_larger_sizes(
    robot: Robot, found: Mapping[str, JointLimits], places: Mapping[str, str]
) -> None:
    """One warning for each kind of limit, led by the joint that gains most."""
    for kind in ("velocity", "acceleration", "jerk", "effort"):
        given = {name: getattr(limits, kind) for name, limits in found.items()}
        urdf = {name: getattr(robot.axes[name].limits, kind) for name in found}
        looser = [name for name in found if given[name] > urdf[name] * (1 + _ROUNDING)]
        if not looser:
            continue
        worst, *others = sorted(looser, key=lambda name: urdf[name] / given[name])
        cure = "the file's counts, so make sure that the robot can do it"
        if kind != "effort" and given[worst] > _LIKE_DEGREES * urdf[worst]:
            cure = "is it in degrees? A limit file is in radians and metres"
        also = f" (so too for {listing(others)})" if others else ""
        warn(
            f'{places[worst]}: the {kind} limit of "{worst}" is {given[worst]:g}, above the '
            f"URDF's {urdf[worst]:g}{also}; {cure}"
        )
