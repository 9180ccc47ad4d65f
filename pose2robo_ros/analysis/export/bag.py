"""Write a rosbag2 MCAP that holds all that RViz or Foxglove needs to show a motion."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...formats.base.atomic import writing
from ...formats.base.output_kinds import ends_of, require_not_read_only
from ...formats.base.protected import require_no_input
from ...formats.description.urdf_writer import viewable_description
from ...formats.recordings.bag import message_types
from ...model.arrays import Array
from ...model.errors import InputError, needs
from ...model.geometry.transforms import invert, matrix_to_pose
from ...model.robot.kinematics import link_poses
from .sampled import Sampled

_START_NANOSECONDS = 10**9  # not 0, which TF takes for "the latest"
# A controller listens on CONTROLLER/joint_trajectory. This is our own node's topic, for display.
_TRAJECTORY_TOPIC = "/pose2robo/joint_trajectory"
_MARK = "exported_by_pose2robo"
_METADATA_VERSION = 8  # 9 writes QoS in words that releases before Jazzy cannot read
_BLOCK_FRAMES = 256
_Edge = tuple[str, str]


def write_bag(
    sampled: Sampled,
    joints: Sequence[str],
    driven: Sequence[str],
    path: str | os.PathLike[str],
    progress: Callable[[float], None],
) -> None:
    """Write a bag's folder, or one file if `path` ends in `.mcap`.

    `joints` go into the joint states, and `driven` into the trajectory.
    """
    with needs("bag", "writing a rosbag"):
        from rosbags.rosbag2 import StoragePlugin, Writer

    with _replacing_bag(Path(path)) as folder:
        writer = Writer(folder, version=_METADATA_VERSION, storage_plugin=StoragePlugin.MCAP)
        with writer:
            writer.set_custom_data(_MARK, "1")
            _write_topics(_Recorder(writer), sampled, joints, driven, progress)


def _write_topics(
    bag: _Recorder,
    sampled: Sampled,
    joints: Sequence[str],
    driven: Sequence[str],
    progress: Callable[[float], None],
) -> None:
    robot = sampled.robot
    offsets = np.round(sampled.times * 1e9).astype(np.int64).tolist()
    stamps = [_START_NANOSECONDS + offset for offset in offsets]
    fixed = [joint for joint in robot.joints.values() if joint.kind == "fixed"]
    still = [(joint.parent, joint.child) for joint in fixed]
    still_poses = [matrix_to_pose(joint.parent_from_joint) for joint in fixed]
    moving = [(joint.parent, joint.child) for joint in robot.joints.values() if joint not in fixed]
    parents = [robot.link_index(parent) for parent, _ in moving]
    children = [robot.link_index(child) for _, child in moving]
    world = next(name for name in ("world", "map", "pose2robo_world") if name not in robot.links)
    if sampled.root is not None:
        moving.append((world, robot.root))
    elif world == "world":
        still.append((world, robot.root))
        still_poses.append(matrix_to_pose(np.eye(4)))

    description = bag.types["std_msgs/msg/String"](viewable_description(robot))
    bag.write("/robot_description", stamps[0], description, latched=True)
    bag.write("/tf_static", stamps[0], bag.tf(stamps[0], still, still_poses), latched=True)
    trajectory = bag.trajectory(driven, offsets, *sampled.joints(driven))
    bag.write(_TRAJECTORY_TOPIC, stamps[0], trajectory, latched=True)

    positions, velocities = map(np.ascontiguousarray, sampled.joints(joints))
    for frames in sampled.blocks(_BLOCK_FRAMES):
        links = link_poses(robot, sampled.poses[frames]).matrices()
        poses = matrix_to_pose(invert(links[:, parents]) @ links[:, children])
        if sampled.root is not None:
            poses = np.concatenate([poses, sampled.root[frames, None]], axis=1)
        for row, edge_poses in enumerate(poses.tolist(), frames.start):
            stamp = stamps[row]
            state = bag.joint_state(stamp, joints, positions[row], velocities[row])
            bag.write("/joint_states", stamp, state)
            bag.write("/tf", stamp, bag.tf(stamp, moving, edge_poses))
        progress(frames.stop / len(stamps))


class _Recorder:
    """Builds messages, and opens each topic with its first one."""

    def __init__(self, writer: Any) -> None:
        self._writer = writer
        self._store = message_types()
        self._connections: dict[str, Any] = {}
        self.types = self._store.types

    def write(self, topic: str, stamp: int, message: Any, latched: bool = False) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._store, offered_qos_profiles=[_qos(latched)]
            )
        data = self._store.serialize_cdr(message, kind)
        self._writer.write(self._connections[topic], stamp, data)

    def _header(self, stamp: int, frame: str = "") -> Any:
        time = self.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
        return self.types["std_msgs/msg/Header"](time, frame)

    def joint_state(self, stamp: int, names: Sequence[str], position: Array, speed: Array) -> Any:
        state = self.types["sensor_msgs/msg/JointState"]
        return state(self._header(stamp), list(names), position, speed, np.empty(0))

    def tf(self, stamp: int, edges: Sequence[_Edge], poses: Sequence[Any]) -> Any:
        stamped, transform, vector, quaternion = (
            self.types[f"geometry_msgs/msg/{name}"]
            for name in ("TransformStamped", "Transform", "Vector3", "Quaternion")
        )
        transforms = [
            stamped(
                self._header(stamp, parent),
                child,
                transform(vector(*pose[:3]), quaternion(*pose[3:])),
            )
            for (parent, child), pose in zip(edges, poses, strict=True)
        ]
        return self.types["tf2_msgs/msg/TFMessage"](transforms)

    def trajectory(
        self, names: Sequence[str], offsets: Sequence[int], positions: Array, velocities: Array
    ) -> Any:
        point = self.types["trajectory_msgs/msg/JointTrajectoryPoint"]
        duration = self.types["builtin_interfaces/msg/Duration"]
        none = np.empty(0)
        points = [
            point(position.copy(), velocity.copy(), none, none, duration(*divmod(offset, 10**9)))
            for offset, position, velocity in zip(offsets, positions, velocities, strict=True)
        ]
        message = self.types["trajectory_msgs/msg/JointTrajectory"]
        # Stamp 0 would mean "now". This one is long past, so that a robot's controller rejects the
        # trajectory even if a replay is remapped to it.
        return message(self._header(_START_NANOSECONDS), list(names), points)


def _qos(latched: bool) -> Any:
    from rosbags import interfaces as ros

    unset = ros.QosTime(0, 0)
    return ros.Qos(
        history=ros.QosHistory.KEEP_LAST,
        depth=1 if latched else 100,
        reliability=ros.QosReliability.RELIABLE,
        durability=ros.QosDurability.TRANSIENT_LOCAL if latched else ros.QosDurability.VOLATILE,
        deadline=unset,
        lifespan=unset,
        liveliness=ros.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )


@contextmanager
def _replacing_bag(path: Path) -> Iterator[Path]:
    """Yield a folder to make, whose bag goes to `path` only if the block succeeds."""
    require_no_input(path)
    with writing(path):
        target = Path(os.path.realpath(path))
        one_file = path.suffix.lower() == ".mcap"
        if target.exists() and not (_is_our_file(target) if one_file else _is_our_folder(target)):
            raise InputError(
                f"{path}: exists, and is not a bag that was exported here before; "
                "remove it or choose another name"
            )
        if target.exists():
            for part in [target, *target.glob("*")]:
                require_not_read_only(part)
        with TemporaryDirectory(prefix=".pose2robo.", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            old = Path(scratch, f"{target.name}.old")
            yield draft
            if one_file:
                os.replace(next(draft.glob("*.mcap")), target)
                return
            try:
                if target.exists():
                    target.rename(old)
                draft.rename(target)
            finally:
                if old.exists() and not target.exists():
                    old.rename(target)


def _is_our_file(path: Path) -> bool:
    """Return whether a file is empty or an earlier export, and so nobody's recording."""
    if not path.is_file():
        return False
    ends = ends_of(path)
    return not ends or _MARK.encode() in ends


def _is_our_folder(folder: Path) -> bool:
    """Return whether a folder is empty or holds nothing but an earlier export."""
    if not folder.is_dir():
        return False
    names = sorted(file.suffix for file in folder.iterdir())
    metadata = folder / "metadata.yaml"
    return not names or (
        names == [".mcap", ".yaml"]
        and metadata.is_file()
        and _MARK.encode() in metadata.read_bytes()
    )
