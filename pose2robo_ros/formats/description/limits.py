"""Load a robot's limits from its URDF and a limit file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from difflib import get_close_matches
from math import isclose
from os import PathLike

from ...model.errors import InputError, listing, suggest, warn
from ...model.robot.axes import Axis
from ...model.robot.end_stops import with_end_stops
from ...model.robot.limits import Limits, mimic_conflicts, robot_limits, tighter
from ...model.robot.model import Robot
from ...model.robot.parts import JointLimits
from ...model.robot.plausible import PLACEHOLDER_EFFORT, refuse_file_in_degrees
from ..base.fields import Field
from ..base.yaml_file import read_yaml
from .end_stops import end_stops_in_file, end_stops_in_urdf
from .limit_entry import LimitEntry
from .limit_layouts import LimitTable, limit_tables

_ROUNDING = 1e-3  # by which a file that repeats the URDF's numbers may differ from them
# From this similarity (by difflib), a name is a misspelling and not another robot's joint.
_MISSPELT = 0.8
_LONGEST_NAME = 200


def load_limits(
    robot: Robot,
    path: str | PathLike[str] | None = None,
    *,
    scale: float = 1.0,
    trust_limits: bool = False,
) -> Limits:
    """Load the known limits of all `robot.axes`: the tighter of the URDF's and a limit file's.

    A limit that neither gives is infinite here. A check or a fit assumes a cautious one for it.

    Args:
        robot: The robot.
        path: A limit file of MoveIt, ros2_control, Franka or Kinova.
        scale: Multiplies the velocity, acceleration and jerk limits. Above 0, and at most 1.
        trust_limits: Take the file at its word, even where it is looser than the URDF.

    Raises:
        InputError: If the file is wrong or seems to be in degrees.
    """
    if not 0 < scale <= 1:
        raise InputError(f"the limit scale is {scale:g}; it must be above 0 and at most 1")
    top = None if path is None else read_yaml(path)
    tables = [] if top is None else limit_tables(top)
    overrides, places = _overrides(robot, tables)
    if not trust_limits:
        refuse_file_in_degrees(robot, overrides, places)
        overrides = _within_urdf(robot, overrides, places)
    for conflict in mimic_conflicts(robot, overrides):
        warn(f"{robot.source}: {conflict}")
    stops = end_stops_in_urdf(robot)
    for table in tables:
        for name, entry in table.end_stops.items():
            for prefix in _prefixes(robot, table):
                stops[prefix + name] = end_stops_in_file(entry)
    return with_end_stops(robot_limits(robot, overrides), stops).scaled(scale)


def _overrides(
    robot: Robot, tables: Sequence[LimitTable]
) -> tuple[dict[str, JointLimits], dict[str, str]]:
    """Lay the file's limits over the URDF's.

    Returns them by joint, and their places in the file.
    """
    found: dict[str, JointLimits] = {}
    places: dict[str, str] = {}
    unknown: dict[str, Field] = {}
    for table in tables:
        prefixes = _prefixes(robot, table)
        for name, entry in table.joints.items():
            axes = [axis for prefix in prefixes for axis in _axes_named(robot, prefix + name)]
            if not axes and name not in robot.joints:
                unknown[name] = entry
            for axis in axes:
                before = found.get(axis.name, axis.limits)
                found[axis.name] = LimitEntry(name, entry).over(before)
                places[axis.name] = entry.place
    _report_unknown_joints(robot, unknown, found)
    return found, places


def _axes_named(robot: Robot, name: str) -> tuple[Axis, ...]:
    """Find the axis of this name, or all the axes of a joint that has several."""
    if name in robot.axes:
        return (robot.axes[name],)
    return robot.axes_of.get(name, ())


def _prefixes(robot: Robot, table: LimitTable) -> list[str]:
    """Find the prefixes that the URDF adds to the table's names, one for each arm."""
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
    """Refuse a misspelt joint in a limit file, and warn of other joints that the robot lacks.

    A file may well cover a gripper that is not mounted, but a misspelt joint would lose its limits.
    """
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


def _within_urdf(
    robot: Robot, found: Mapping[str, JointLimits], places: Mapping[str, str]
) -> dict[str, JointLimits]:
    """Keep the tighter of each limit, and say which of the file's are not used."""
    kept = {}
    looser: dict[str, list[str]] = {}
    for name, given in found.items():
        kept[name] = tighter(given, _without_placeholders(robot.axes[name].limits, given))
        if kept[name].lower > kept[name].upper:
            raise InputError(
                f'{places[name]}: the range of "{name}" lies outside the URDF\'s; correct one of '
                "them, or use the file's with `trust_limits=True`"
            )
        for kind, value in asdict(given).items():
            if not isclose(value, getattr(kept[name], kind), rel_tol=_ROUNDING, abs_tol=_ROUNDING):
                looser.setdefault("position" if kind in ("lower", "upper") else kind, []).append(
                    name
                )
    for kind, names in looser.items():
        warn(
            f"{places[names[0]]}: the {kind} limit of {listing(dict.fromkeys(names))} is looser "
            "than the URDF's, so the URDF's holds; to use the file's, give `trust_limits=True`"
        )
    return kept


def _without_placeholders(urdf: JointLimits, given: JointLimits) -> JointLimits:
    """Replace the URDF's placeholder limits by the file's, even where those are looser."""
    if urdf.lower == urdf.upper:
        urdf = replace(urdf, lower=given.lower, upper=given.upper)
    if urdf.effort == PLACEHOLDER_EFFORT:
        urdf = replace(urdf, effort=given.effort)
    return urdf
