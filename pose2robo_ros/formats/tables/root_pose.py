"""A root pose as other tools store it: check its quaternions, and move it to the root link."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import continuous_quats, to_xyzw
from ...model.geometry.transforms import invert, matrix_to_pose, pose_to_matrix
from ...model.robot.model import Robot

_LENGTH_TOLERANCE = 0.02
_UPRIGHT = 0.85  # the cosine of a tilt of about 30 degrees
_CLEARLY_MORE_UPRIGHT = 0.2


def unit_quats(quats: Array, place: Callable[[int], str], cure: str) -> Array:
    """(rows, 4), normalised. Raises InputError at the `place` of a row that is far from that."""
    lengths = np.linalg.norm(quats, axis=1)
    wrong = np.flatnonzero(np.abs(lengths - 1) > _LENGTH_TOLERANCE)
    if len(wrong):
        row = int(wrong[0])
        raise InputError(f"{place(row)} has length {lengths[row]:.3g}, not 1; {cure}")
    return np.asarray(quats / lengths[:, None])


def uprightness(quats_xyzw: Array) -> float:
    """The mean height of the body's z axis: 1 if it stands upright, -1 if on its head."""
    return float(np.mean(1 - 2 * (quats_xyzw[:, :2] ** 2).sum(axis=1)))


def seems_w_first(quats: Array) -> bool:
    """Whether the body is upright if these are w, x, y, z, and clearly less so if x, y, z, w."""
    with_w_first = uprightness(to_xyzw(quats))
    return with_w_first > max(_UPRIGHT, uprightness(quats) + _CLEARLY_MORE_UPRIGHT)


def root_from_base(base_poses: Array, robot: Robot | None) -> Array:
    """Simulators store the base's pose. A URDF may hang that below its root by a floating joint."""
    poses = base_poses.copy()
    if robot is not None and robot.floating_base is not None:
        base_from_root = invert(robot.root_from_joint(robot.floating_base))
        poses = matrix_to_pose(pose_to_matrix(poses) @ base_from_root)
    poses[:, 3:] = continuous_quats(poses[:, 3:])
    return poses
