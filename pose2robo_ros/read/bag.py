"""The joint states in a rosbag2 recording, with the root from TF, to a `Motion`."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError, Pose2RoboError, listing, needs, suggest, warn
from ..geometry.rotations import continuous_quats, unit
from ..geometry.transforms import interpolate_poses
from ..motion import Motion
from ..robot.model import Robot
from .table import LARGEST_NUMBER, MOST_CELLS, MOST_ROWS
from .text import reading

_JOINT_STATE = "sensor_msgs/msg/JointState"
_TF = "tf2_msgs/msg/TFMessage"
_SECOND = 10**9


@dataclass
class _Series:
    """The messages that carry one list of names: as a rule, one publisher's."""

    stamps: array[int] = field(default_factory=lambda: array("q"))
    arrivals: array[int] = field(default_factory=lambda: array("q"))
    values: array[float] = field(default_factory=lambda: array("d"))

    def add(self, header: Any, arrival: int, values: Any) -> None:
        self.stamps.append(header.stamp.sec * _SECOND + header.stamp.nanosec)
        self.arrivals.append(arrival)
        self.values.frombytes(np.asarray(values, dtype=float).tobytes())

    def samples(self, stamped: bool) -> tuple[Array, Array]:
        """Nanoseconds (messages,), and values (messages, names)."""
        times = np.asarray(self.stamps if stamped else self.arrivals)
        return times, np.asarray(self.values).reshape(len(times), -1)


def read_bag(
    path: str | PathLike[str],
    robot: Robot | None = None,
    *,
    topic: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Motion:
    """`path` is a bag's folder, or one .mcap or .db3 file. Raises InputError.

    The frames are those of the joint that was heard most often; the others are interpolated.
    """
    source = str(path)
    types = message_types()
    states: dict[tuple[str, ...], _Series] = {}
    roots: dict[str, _Series] = {}
    cells = 0
    with _opened(Path(path)) as readers:
        topic = _choose_topic(readers, topic, source)
        for kind, arrival, data in _messages(readers, topic, robot is not None, progress):
            if kind == _JOINT_STATE:
                state = types.deserialize_cdr(data, kind)
                if state.name and len(state.position) == len(state.name):
                    series = states.setdefault(tuple(state.name), _Series())
                    series.add(state.header, arrival, state.position)
                    cells += len(state.name)
                    _require_room(len(series.stamps), cells, source)
            elif robot is not None and robot.root.encode() in bytes(data):
                _add_roots(types.deserialize_cdr(data, kind), robot.root, arrival, roots)
    if not states:
        raise InputError(f"{source}: no message on {topic} has positions; record the run again")
    stamped = _stamps_serve(list(states.values()))
    if not stamped:
        warn(f"{source}: the stamps on {topic} are unset or disagree; using the times of arrival")
    tracks = _tracks(states, stamped, robot, source)
    clock = max((times for times, _ in tracks.values()), key=len)
    _require_room(len(clock), len(clock) * len(tracks), source)
    _notice_holes(tracks, clock, source)
    positions = [np.interp(clock - clock[0], at - clock[0], track) for at, track in tracks.values()]
    root = _root(roots, stamped, clock)
    times = (clock - clock[0]) / _SECOND
    return Motion(tuple(tracks), times, np.column_stack(positions), root, source=source)


@cache
def message_types() -> Any:
    """The messages that we read and write are the same in every ROS 2 release."""
    with needs("bag", "a rosbag"):
        from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


def _require_room(rows: int, cells: int, source: str) -> None:
    if rows > MOST_ROWS or cells > MOST_CELLS:
        raise InputError(
            f"{source}: over {MOST_ROWS:,} joint states or {MOST_CELLS:,} positions; split the bag"
        )


@contextmanager
def _opened(path: Path) -> Iterator[list[Any]]:
    from rosbags.rosbag2 import Reader

    with reading(path):
        path.stat()
        parts = [path]
        if path.is_dir() and not (path / "metadata.yaml").exists():  # the recorder was killed
            parts = [file for file in path.iterdir() if file.suffix in (".mcap", ".db3")]
            parts.sort(key=lambda file: [int(digits) for digits in re.findall(r"\d+", file.stem)])
    if not parts:
        raise InputError(f"{path}: a folder with no rosbag in it; name a bag or a motion file")
    try:
        with ExitStack() as stack:
            yield [stack.enter_context(Reader(part)) for part in parts]
    except Pose2RoboError:
        raise
    except Exception as error:  # a damaged file can fail in any of the decoders below rosbags
        problem = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path}: not a whole rosbag2 recording ({problem}); if it was cut off, "
            "repair it with `ros2 bag reindex` or `mcap recover`"
        ) from error


def _choose_topic(readers: list[Any], wanted: str | None, source: str) -> str:
    connections = [connection for reader in readers for connection in reader.connections]
    topics = sorted({each.topic for each in connections if each.msgtype == _JOINT_STATE})
    if not topics:
        raise InputError(f"{source}: no topic has joint states; record /joint_states")
    if wanted is not None:
        for topic in topics:
            if topic.lstrip("/") == wanted.lstrip("/"):
                return str(topic)
        raise InputError(f'{source}: no joint states on "{wanted}"; {suggest(wanted, topics)}')
    # Our own topic has the commanded pose, so the robot's is the one that is meant.
    robots = [topic for topic in topics if not topic.endswith("/pose2robo/joint_states")]
    for choices in ([topic for topic in topics if topic == "/joint_states"], robots, topics):
        if len(choices) == 1:
            return str(choices[0])
    raise InputError(f"{source}: joint states are on {listing(topics)}; choose one with --topic")


def _messages(
    readers: list[Any], topic: str, with_tf: bool, progress: Callable[[float], None] | None
) -> Iterator[tuple[str, int, bytes]]:
    wanted = {(topic, _JOINT_STATE), ("/tf", _TF)} if with_tf else {(topic, _JOINT_STATE)}
    for done, reader in enumerate(readers):
        chosen = [each for each in reader.connections if (each.topic, each.msgtype) in wanted]
        total = max(1, sum(each.msgcount for each in chosen))
        for count, (each, arrival, data) in enumerate(reader.messages(chosen) if chosen else ()):
            if progress and not count % 256:
                progress((done + count / total) / len(readers))
            yield each.msgtype, arrival, data


def _add_roots(message: Any, link: str, arrival: int, roots: dict[str, _Series]) -> None:
    for stamped in message.transforms:
        if stamped.child_frame_id.lstrip("/") == link:
            place, turn = stamped.transform.translation, stamped.transform.rotation
            pose = (place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w)
            roots.setdefault(stamped.header.frame_id, _Series()).add(stamped.header, arrival, pose)


def _stamps_serve(all_series: list[_Series]) -> bool:
    """Whether every publisher's stamps run forward, and on one clock."""
    spans = []
    for series in all_series:
        stamps = np.asarray(series.stamps)
        steps = np.diff(stamps)
        if len(steps) and (steps.min() < -_SECOND // 2 or not steps.any()):
            return False
        spans.append((stamps.min(), stamps.max()))
    longest = max(spans, key=lambda span: span[1] - span[0])
    return all(
        first < longest[1] + 60 * _SECOND and last > longest[0] - 60 * _SECOND
        for first, last in spans
    )


def _in_order(times: Array, values: Array) -> tuple[Array, Array]:
    """Sorted by time, and of samples with one time only the last."""
    rising, rows = np.unique(times[::-1], return_index=True)
    return rising, values[::-1][rows]


def _tracks(
    states: dict[tuple[str, ...], _Series], stamped: bool, robot: Robot | None, source: str
) -> dict[str, tuple[Array, Array]]:
    """Each joint's times and positions, without the values that its driver did not know."""
    pieces: dict[str, list[tuple[Array, Array]]] = {}
    for names, series in states.items():
        times, values = series.samples(stamped)
        for name, column in zip(names, values.T, strict=True):
            known = np.abs(column) < LARGEST_NUMBER
            pieces.setdefault(name, []).append((times[known], column[known]))
    tracks = {}
    for name in pieces if robot is None else [name for name in robot.axes if name in pieces]:
        times, values = _in_order(*map(np.concatenate, zip(*pieces[name], strict=True)))
        axis = None if robot is None else robot.axes[name]
        if axis and not axis.slides and axis.limits.upper - axis.limits.lower == np.inf:
            values = np.unwrap(values)  # drivers wrap a joint that turns without end
        if len(times):
            tracks[name] = (times, values)
    ignored = listing(name for name in pieces if name not in tracks)
    why = "have no positions" + ("" if robot is None else f" or are not in {robot.source}")
    if not tracks:
        raise InputError(f"{source}: its joints {why}: {ignored}; is it this robot's recording?")
    if len(tracks) < len(pieces):
        warn(f"{source}: ignoring the joints that {why}: {ignored}")
    return tracks


def _notice_holes(tracks: dict[str, tuple[Array, Array]], clock: Array, source: str) -> None:
    for name, (times, _) in tracks.items():
        edges = np.clip(np.concatenate([clock[:1], times, clock[-1:]]), clock[0], clock[-1])
        silences, usual = np.diff(edges), np.median(np.diff(times)) if len(times) > 1 else 0
        if silences.max() > max(_SECOND / 2, 10 * usual):
            start = (edges[silences.argmax()] - clock[0]) / _SECOND
            warn(
                f'{source}: "{name}" is not heard for {silences.max() / _SECOND:.2f} s from '
                f"{start:.2f} s; its positions there are a guess"
            )
            return


def _root(roots: dict[str, _Series], stamped: bool, clock: Array) -> Array | None:
    if not roots:
        return None
    times, poses = max(roots.values(), key=lambda series: len(series.stamps)).samples(stamped)
    sound = (np.abs(poses) < LARGEST_NUMBER).all(axis=1) & (np.abs(poses[:, 3:]) > 0.1).any(axis=1)
    times, poses = _in_order(times[sound], poses[sound])
    if not len(times) or times[0] > clock[-1] or times[-1] < clock[0]:
        return None
    poses[:, 3:] = continuous_quats(unit(poses[:, 3:]))
    return interpolate_poses(times - clock[0], poses, clock - clock[0])
