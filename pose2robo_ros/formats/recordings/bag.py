"""Read the joint states of a rosbag2 recording, and its root pose from TF, as a `Motion`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...model.errors import InputError, Pose2RoboError, needs
from ...model.motion import Motion
from ...model.robot.model import Robot
from ..base.text import reading
from ..base.yaml_file import read_yaml
from .bag_unpacking import Unpacker
from .recording import Recording, Series, choose_topic
from .stamps import SECOND

MAX_MESSAGE_BYTES = 4 << 20
_JOINT_STATE = "sensor_msgs/msg/JointState"
_TF = "tf2_msgs/msg/TFMessage"
_MESSAGES_PER_REPORT = 256
_PACKED = ".zstd"
_METADATA = "rosbag2_bagfile_information"


def read_bag(
    path: str | PathLike[str],
    robot: Robot | None = None,
    *,
    topic: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Motion:
    """Read a bag's folder, or one .mcap or .db3 file. Raises InputError.

    `load_motion` describes the options. The root pose is read only for a `robot`.
    """
    types = message_types()
    recording = Recording(str(path))
    with _opened(Path(path)) as (readers, unpacker):
        wanted = {(_joint_state_topic(readers, topic, str(path)), _JOINT_STATE)}
        if robot is not None:
            wanted.add(("/tf", _TF))
        for kind, arrival, stored in _messages(readers, wanted, progress):
            data = unpacker.message(stored)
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
    """Return rosbags' message types. Those that we use are the same in every ROS 2 release."""
    with needs("bag", "a rosbag"):
        from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[list[Any], Unpacker]]:
    """Open a reader for each storage file. Any failure inside the block becomes an InputError."""
    from rosbags.rosbag2 import Reader

    with reading(path):
        parts = _storage_files(path)
        unpacker = Unpacker(str(path), sum(part.stat().st_size for part in parts))
    try:
        with ExitStack() as stack:
            readers = []
            for part in parts:
                if part.suffix == _PACKED:
                    part = unpacker.file(part, Path(stack.enter_context(TemporaryDirectory())))
                if part.suffix == ".mcap":
                    unpacker.measure_chunks(part)
                readers.append(stack.enter_context(Reader(part)))
            yield readers, unpacker
    except Pose2RoboError:
        raise
    except Exception as error:  # a damaged file can fail in any of the decoders below rosbags
        problem = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path}: not a whole rosbag2 recording ({problem}); if it was cut off, "
            "repair it with `ros2 bag reindex` or `mcap recover`"
        ) from error


def _storage_files(path: Path) -> list[Path]:
    """Return a bag's storage files in the order in which they were recorded."""
    if not path.is_dir():
        return [path]
    if (path / "metadata.yaml").exists():
        metadata = read_yaml(path / "metadata.yaml").entries(required=[_METADATA])[_METADATA]
        listed = metadata.entries(required=["relative_file_paths"])["relative_file_paths"]
        parts = [path / Path(name.text()).name for name in listed.items()]
    else:  # the recorder was killed
        parts = [file for file in path.iterdir() if file.suffix in (".mcap", ".db3")]
        parts.sort(key=lambda file: [int(digits) for digits in re.findall(r"\d+", file.stem)])
    if not parts:
        raise InputError(f"{path}: a folder with no rosbag in it; name a bag or a motion file")
    for part in parts:
        if not part.is_file():
            raise InputError(
                f"{path}: lacks its part {part.name}; copy the whole bag, or run `ros2 bag reindex`"
            )
    return parts


def _joint_state_topic(readers: list[Any], wanted: str | None, source: str) -> str:
    connections = [connection for reader in readers for connection in reader.connections]
    topics = sorted({each.topic for each in connections if each.msgtype == _JOINT_STATE})
    if not topics:
        raise InputError(f"{source}: no topic has joint states; record /joint_states")
    return choose_topic(topics, wanted, source)


def _messages(
    readers: list[Any], wanted: set[tuple[str, str]], progress: Callable[[float], None] | None
) -> Iterator[tuple[str, int, bytes]]:
    """Yield the type, time of arrival and bytes of each message with a wanted topic and type."""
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
