"""Where the limit files of MoveIt, ros2_control, Franka and Kinova keep each joint's limits.

Every layout is read into MoveIt's keys, such as `has_velocity_limits` and `max_velocity`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...model.errors import warn
from ..base.fields import Field
from .end_stops import END_STOP_KEY

_TABLE_KEY = "joint_limits"
_SCALING = ("default_velocity_scaling_factor", "default_acceleration_scaling_factor")
_FRANKA_KEYS = {
    "lower": "min_position",
    "upper": "max_position",
    "velocity": "max_velocity",
    "acceleration": "max_acceleration",
    "jerk": "max_jerk",
    "effort": "max_effort",
}
_KINOVA_KEYS = {"maximum_velocities": "max_velocity", "maximum_accelerations": "max_acceleration"}
# A launch file would put the robot's prefix here: `$(arg ...)` in ROS 1, `$(var ...)` in ROS 2.
_LAUNCH_PREFIX = re.compile(r"^\$\((arg|var) \w+\)")


@dataclass
class LimitTable:
    """One table of joint limits from a limit file.

    Attributes:
        joints: For each joint's name, a mapping of MoveIt's keys.
        lacks_prefix: The maker's xacro puts a prefix such as `fr3_` before these names.
        end_stops: Franka's whole entry, for each joint that must slow down near its end stops.
    """

    joints: dict[str, Field] = field(default_factory=dict)
    lacks_prefix: bool = False
    end_stops: dict[str, Field] = field(default_factory=dict)


def limit_tables(top: Field) -> list[LimitTable]:
    """Read a limit file's tables, in its order. Raises InputError."""
    tables = _ros_tables(top) or _franka_tables(top) or _kinova_tables(top)
    if not tables:
        raise top.error(
            f'there is no "{_TABLE_KEY}" key; '
            "give a MoveIt or ros2_control limit file, or Franka's or Kinova's own"
        )
    return tables


def _ros_tables(top: Field) -> list[LimitTable]:
    """Find every `joint_limits`, at any depth. To ROS, `a.b: 1` is the same as `a: {b: 1}`."""
    tables: dict[tuple[str, ...], LimitTable] = {}
    for path, value in _leaves(top):
        if _TABLE_KEY not in path:
            _notice_scaling(path[-1], value)
            continue
        above = path[: path.index(_TABLE_KEY)]
        below = path[len(above) + 1 :]
        table = tables.setdefault(above, LimitTable())
        if below and _LAUNCH_PREFIX.match(below[0]):
            below = (_LAUNCH_PREFIX.sub("", below[0]), *below[1:])
            table.lacks_prefix = True
        if len(below) < 2 or value.value == {}:
            value.entries()  # an empty table or joint is fine, and a bare number is refused
            if below:
                table.joints.setdefault(".".join(below), Field({}, value.place))
            continue
        joint = ".".join(below[:-1])  # a joint's name may have dots of its own
        key = below[-1]
        entry = table.joints.setdefault(joint, Field({}, value.place, joint))
        if key in entry.value:
            first = entry.value[key].place
            raise value.error(f'{key} of "{joint}" is also given at {first}; keep one')
        entry.value[key] = replace(value, key=key)
    return list(tables.values())


def _leaves(parent: Field, above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Field]]:
    for key, child in parent.entries().items():
        path = (*above, *key.split("."))
        if isinstance(child.value, dict) and child.value:
            yield from _leaves(child, path)
        else:
            yield path, child


def _notice_scaling(key: str, value: Field) -> None:
    if key in _SCALING and value.number() < 1:
        warn(
            f"{value.place}: {key} is a planner's default and no limit, so it is not applied; "
            f"for that, give `limit_scale={value.number():g}`"
        )


def _franka_tables(top: Field) -> list[LimitTable]:
    """Read Franka's layout: `joint1: {limit: {lower: -2.7, upper: 2.7, velocity: 2.6}}`."""
    table = LimitTable(lacks_prefix=True)
    for joint, entry in top.entries().items():
        if isinstance(entry.value, dict) and "limit" in entry.value:
            limits = entry.value["limit"].entries(_FRANKA_KEYS)
            values = {_FRANKA_KEYS[key]: value for key, value in limits.items()}
            table.joints[joint] = _flagged(entry, values)
            if END_STOP_KEY in entry.value:
                table.end_stops[joint] = entry
    return [table] if table.joints else []


def _kinova_tables(top: Field) -> list[LimitTable]:
    """Read Kinova's layout: a list of `joint_names`, and a list for each kind of limit."""
    entries = top.entries()
    columns = {ours: entries[theirs] for theirs, ours in _KINOVA_KEYS.items() if theirs in entries}
    if "joint_names" not in entries or not columns:
        return []
    names = entries["joint_names"].items()
    for column in columns.values():
        column.numbers(len(names))  # refuses a list of another length
    table = LimitTable(lacks_prefix=True)
    for row, name in enumerate(names):
        values = {key: column.items()[row] for key, column in columns.items()}
        table.joints[_LAUNCH_PREFIX.sub("", name.text())] = _flagged(name, values)
    return [table]


def _flagged(joint: Field, values: dict[str, Field]) -> Field:
    """Convert values to MoveIt's entry for one joint, with each `has_..._limits` flag set."""
    flags = {f"has_{key.partition('_')[2]}_limits": Field("true", joint.place) for key in values}
    return Field(values | flags, joint.place, joint.key)
