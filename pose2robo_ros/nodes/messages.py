"""Convert arrays to ROS messages."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import PoseStamped, TransformStamped
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from ..model.arrays import Array


def doubles(values: Array) -> array[float]:
    """Convert to an `array("d")`, which a message takes without checking each number."""
    return array("d", np.asarray(values, dtype=float).tobytes())


def seconds_of(time: Any) -> float:
    return float(time.sec + time.nanosec * 1e-9)


def nanoseconds_of(time: Any) -> int:
    return int(time.sec * 1_000_000_000 + time.nanosec)


def time_message(nanoseconds: int) -> Any:
    seconds, rest = divmod(nanoseconds, 1_000_000_000)
    return Time(sec=seconds, nanosec=rest)


def trajectory_message(
    joint_names: Sequence[str],
    times: Array,
    positions: Array,
    velocities: Array | None = None,
    accelerations: Array | None = None,
) -> Any:
    """Build a JointTrajectory with stamp 0, which means "start now"."""
    points = []
    for row, nanoseconds in enumerate(np.round(times * 1e9).astype(np.int64).tolist()):
        seconds, rest = divmod(nanoseconds, 1_000_000_000)
        point = JointTrajectoryPoint(time_from_start=Duration(sec=seconds, nanosec=rest))
        point.positions = doubles(positions[row])
        if velocities is not None:
            point.velocities = doubles(velocities[row])
        if accelerations is not None:
            point.accelerations = doubles(accelerations[row])
        points.append(point)
    return JointTrajectory(joint_names=list(joint_names), points=points)


def pose_message(stamp: Any, frame: str, pose: Array) -> Any:
    message = PoseStamped()
    message.header.stamp, message.header.frame_id = stamp, frame
    _fill(message.pose.position, message.pose.orientation, pose)
    return message


def transform_message(stamp: Any, parent: str, child: str, pose: Array) -> Any:
    message = TransformStamped(child_frame_id=child)
    message.header.stamp, message.header.frame_id = stamp, parent
    _fill(message.transform.translation, message.transform.rotation, pose)
    return message


def _fill(point: Any, quat: Any, pose: Array) -> None:
    point.x, point.y, point.z, quat.x, quat.y, quat.z, quat.w = pose.tolist()
