"""A root pose as other tools store it: check its quaternions, and move it to the root link."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing
from ...model.geometry.rotations import continuous_quats, to_xyzw
from ...model.geometry.transforms import invert, matrix_to_pose, pose_to_matrix
from ...model.robot.model import Robot
from ..base.options import QUATERNION_ORDERS

_LENGTH_TOLERANCE = 0.02
_UPRIGHT = 0.85  # the cosine of a tilt of about 30 degrees
_CLEARLY_MORE_UPRIGHT = 0.2


def unit_quats(quats: Array, place: Callable[[int], str], cure: str) -> Array:
    """Normalise (rows, 4). Raises InputError at the `place` of a row far from unit length."""
    lengths = np.linalg.norm(quats, axis=1)
    wrong = np.flatnonzero(np.abs(lengths - 1) > _LENGTH_TOLERANCE)
    if len(wrong):
        row = int(wrong[0])
        raise InputError(f"{place(row)} has length {lengths[row]:.3g}, not 1; {cure}")
    return np.asarray(quats / lengths[:, None])


def uprightness(quats_xyzw: Array) -> float:
    """Return the mean height of the body's z axis: 1 if it stands upright, -1 if on its head."""
    return float(np.mean(1 - 2 * (quats_xyzw[:, :2] ** 2).sum(axis=1)))


def in_xyzw_order(quats: Array, order: str | None, source: str) -> Array:
    """Return a root's quaternions (rows, 4) with w last.

    `order` is theirs, if it is certain. Otherwise their format has w last, and InputError is raised
    if they contradict that: the robot is upright with w first, and clearly less so with w last.
    """
    if order not in (None, *QUATERNION_ORDERS):
        raise InputError(f"`input_quaternion_order=` must be one of {listing(QUATERNION_ORDERS)}")
    if order == "wxyz":
        return to_xyzw(quats)
    doubtful_above = max(_UPRIGHT, uprightness(quats) + _CLEARLY_MORE_UPRIGHT)
    if order is None and uprightness(to_xyzw(quats)) > doubtful_above:
        raise InputError(
            f"{source}: the root's quaternion seems to have w first: the robot then stands "
            'upright, but as x, y, z, w it does not; if so, pass `input_quaternion_order="wxyz"`, '
            'and if not, `input_quaternion_order="xyzw"`'
        )
    return quats


def root_from_base(base_poses: Array, robot: Robot | None) -> Array:
    """Return the root link's poses (rows, 7) from the base's, which simulators store.

    The two differ where a URDF hangs the base below its root by a floating joint.
    """
    poses = base_poses.copy()
    if robot is not None and robot.floating_base is not None:
        base_from_root = invert(robot.root_from_joint(robot.floating_base))
        poses = matrix_to_pose(pose_to_matrix(poses) @ base_from_root)
    poses[:, 3:] = continuous_quats(poses[:, 3:])
    return poses
