"""Read PlotJuggler's CSV export: a column for each field of each topic, and a row for each instant.

A row is empty in the columns of all topics that had no message at its instant.
"""

from __future__ import annotations

import re
from os import PathLike

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing
from ...model.motion import Motion
from ...model.robot.model import Robot
from ..tables.table import Table
from ..tables.table_file import read_table
from .recording import Recording, choose_topic
from .stamps import SECOND

_POSITION = re.compile(r"(.+)/([^/]+)/position", re.IGNORECASE)
_NUMBERED_POSITION = re.compile(r".*/position(\[\d+\]|\.\d+)", re.IGNORECASE)
_LATEST_SECOND = 2**32


def read_plotjuggler(
    path: str | PathLike[str], robot: Robot | None = None, *, topic: str | None = None
) -> Motion:
    """Read the joint states of one topic. Raises InputError."""
    table = read_table(path)
    topics = _joint_columns(table, robot)
    topic = choose_topic(topics, topic, table.source)
    names = np.array(list(topics[topic]))
    positions = table.numbers(list(topics[topic].values()), gaps=True)
    heard = ~np.isnan(positions)
    rows = np.flatnonzero(heard.any(axis=1))
    clock = "__time" if "__time" in map(str.lower, table.names or ()) else "time"  # renamed in 3.17
    arrivals = table.named([clock])[:, 0]
    stamps = _stamps(table, topic)
    if stamps is None or np.isnan(stamps[rows]).any():
        stamps = arrivals
    for seconds in (stamps, arrivals):
        if (np.abs(seconds[rows]) > _LATEST_SECOND).any():
            raise InputError(f"{path}: its times are not in seconds; export it again")
    recording = Recording(table.source)
    for row in rows:
        recording.add(
            names[heard[row]].tolist(),
            positions[row, heard[row]],
            stamp=_nanoseconds(stamps[row]),
            arrival=_nanoseconds(arrivals[row]),
        )
    return recording.motion(robot)


def _nanoseconds(seconds: float) -> int:
    """Round to the microsecond, which is all that a float holds of a time since 1970."""
    return round(seconds * 1e6) * (SECOND // 10**6)


def _joint_columns(table: Table, robot: Robot | None) -> dict[str, dict[str, int]]:
    """Return for each topic the column of each joint's position."""
    topics: dict[str, dict[str, int]] = {}
    nested = [name for name in robot.axes if "/" in name] if robot else []
    for column, header in enumerate(table.names or ()):
        if not (match := _POSITION.fullmatch(header)):
            continue
        topic, joint = match.groups()
        for name in nested:
            ending = f"/{name}/position"
            if header.lower().endswith(ending.lower()):
                topic = header[: -len(ending)]
                joint = header[len(topic) + 1 : -len("/position")]
        joint = _robots_spelling(joint, robot)
        columns = topics.setdefault(topic, {})
        if joint in columns:
            raise table.duplicate(joint, columns[joint], column)
        columns[joint] = column
    if topics:
        return topics
    numbered = [name for name in table.names or () if _NUMBERED_POSITION.fullmatch(name)]
    if numbered:
        raise InputError(
            f"{table.source}: the positions are numbered, not named ({listing(numbered, 2)}); "
            "read the bag itself, or name the first column time and each of these after its joint"
        )
    raise InputError(
        f"{table.source}: PlotJuggler's export has no column such as /joint_states/elbow/position; "
        "export a topic of joint states"
    )


def _robots_spelling(joint: str, robot: Robot | None) -> str:
    """Return a joint's name in the robot's letter case, if it can mean only one joint."""
    if robot is None:
        return joint
    alike = [name for name in robot.axes if name.casefold() == joint.casefold()]
    return alike[0] if len(alike) == 1 else joint


def _stamps(table: Table, topic: str) -> Array | None:
    """Return the header's stamps in seconds, which PlotJuggler's versions name differently."""
    for header in (f"{topic}/header/stamp", f"{topic}/header/header/stamp"):
        whole, seconds, nanoseconds = (table.find(header + end) for end in ("", "/sec", "/nanosec"))
        if whole is not None:
            return table.numbers([whole], gaps=True)[:, 0]
        if seconds is not None and nanoseconds is not None:
            return np.asarray(table.numbers([seconds, nanoseconds], gaps=True) @ [1, 1 / SECOND])
    return None
