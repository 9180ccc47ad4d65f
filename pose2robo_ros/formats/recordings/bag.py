"""The joint states in a rosbag2 recording, with the root from TF, to a `Motion`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from ...model.errors import InputError, Pose2RoboError, needs
from ...model.motion import Motion
from ...model.robot.model import Robot
from ..base.text import reading
from .bag_unpacking import bounded_unpacking
from .recording import Recording, Series, choose_topic
from .stamps import SECOND

MAX_MESSAGE_BYTES = 4 << 20
_JOINT_STATE = "sensor_msgs/msg/JointState"
_TF = "tf2_msgs/msg/TFMessage"
_MESSAGES_PER_REPORT = 256


def read_bag(
    path: str | PathLike[str],
    robot: Robot | None = None,
    *,
    topic: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Motion:
    """`path` is a bag's folder, or one .mcap or .db3 file. Raises InputError."""
    types = message_types()
    recording = Recording(str(path))
    with _opened(Path(path)) as readers:
        wanted = {(_joint_state_topic(readers, topic, str(path)), _JOINT_STATE)}
        if robot is not None:
            wanted.add(("/tf", _TF))
        for kind, arrival, data in _messages(readers, wanted, progress):
            if len(data) > MAX_MESSAGE_BYTES:
                raise InputError(
                    f"{path}: a {kind} is over {MAX_MESSAGE_BYTES >> 20} MiB; is it a robot's bag?"
                )
            if kind == _JOINT_STATE:
                state = types.deserialize_cdr(data, kind)
                if state.name and len(state.position) == len(state.name):
                    recording.add(state.name, state.position, _stamp(state), arrival)
            elif robot is not None and robot.root.encode() in bytes(data):
                _add_root(types.deserialize_cdr(data, kind), robot.root, arrival, recording)
    return recording.motion(robot)


@cache
def message_types() -> Any:
    """The messages that we read and write are the same in every ROS 2 release."""
    with needs("bag", "a rosbag"):
        from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


@contextmanager
def _opened(path: Path) -> Iterator[list[Any]]:
    from rosbags.rosbag2 import Reader

    with reading(path):
        files = [file for file in path.iterdir() if file.is_file()] if path.is_dir() else [path]
        size = sum(file.stat().st_size for file in files)
    parts = [path]
    if path.is_dir() and not (path / "metadata.yaml").exists():  # the recorder was killed
        parts = [file for file in files if file.suffix in (".mcap", ".db3")]
        parts.sort(key=lambda file: [int(digits) for digits in re.findall(r"\d+", file.stem)])
    if not parts:
        raise InputError(f"{path}: a folder with no rosbag in it; name a bag or a motion file")
    try:
        with bounded_unpacking(str(path), size), ExitStack() as stack:
            yield [stack.enter_context(Reader(part)) for part in parts]
    except Pose2RoboError:
        raise
    except Exception as error:  # a damaged file can fail in any of the decoders below rosbags
        problem = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path}: not a whole rosbag2 recording ({problem}); if it was cut off, "
            "repair it with `ros2 bag reindex` or `mcap recover`"
        ) from error


def _joint_state_topic(readers: list[Any], wanted: str | None, source: str) -> str:
    connections = [connection for reader in readers for connection in reader.connections]
    topics = sorted({each.topic for each in connections if each.msgtype == _JOINT_STATE})
    if not topics:
        raise InputError(f"{source}: no topic has joint states; record /joint_states")
    return choose_topic(topics, wanted, source)


def _messages(
    readers: list[Any], wanted: set[tuple[str, str]], progress: Callable[[float], None] | None
) -> Iterator[tuple[str, int, bytes]]:
    """The type, time of arrival and bytes of each message with a wanted topic and type."""
    for done, reader in enumerate(readers):
        chosen = [each for each in reader.connections if (each.topic, each.msgtype) in wanted]
        if not chosen:
            continue  # rosbags takes no connection to mean all
        total = max(1, sum(each.msgcount for each in chosen))
        for count, (connection, arrival, data) in enumerate(reader.messages(chosen)):
            if progress and count % _MESSAGES_PER_REPORT == 0:
                progress((done + count / total) / len(readers))
            yield connection.msgtype, arrival, data


def _stamp(message: Any) -> int:
    return int(message.header.stamp.sec * SECOND + message.header.stamp.nanosec)


def _add_root(message: Any, link: str, arrival: int, recording: Recording) -> None:
    for stamped in message.transforms:
        if stamped.child_frame_id.lstrip("/") == link:
            position = stamped.transform.translation
            quat = stamped.transform.rotation
            pose = (position.x, position.y, position.z, quat.x, quat.y, quat.z, quat.w)
            series = recording.roots.setdefault(stamped.header.frame_id, Series())
            series.add(_stamp(stamped), arrival, pose)
