"""Turn a trajectory into the closely spaced pose vectors that a collision check tests."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ...model.arrays import Array
from ...model.robot.model import Robot
from ..curve.trajectory import Trajectory

_STRIDE = 0.01  # rad: the most that a joint moves between two poses: 1 cm at 1 m
_METRES_PER_RADIAN = 0.25
_MAX_STEPS = 2000  # in one span; only a jump of several turns has more


def pose_vectors(
    robot: Robot,
    joint_names: Sequence[str],
    positions: Array,
    others: Mapping[str, float] | None = None,
) -> Array:
    """Complete positions (n, joint_names) to the robot's pose vectors.

    Args:
        others: Where further joints stand. Those that it lacks are at `robot.neutral()`.
    """
    standing = robot.neutral()
    for column, name in enumerate(robot.joint_names):
        if others and np.isfinite(others.get(name, np.nan)):
            standing[column] = others[name]
    leaders = robot.leader_map(joint_names)
    columns = [robot.joint_names.index(name) for name in leaders.joint_names]
    poses = np.tile(standing, (len(positions), 1))
    poses[:, columns] = leaders.positions(positions)
    return poses


def along_lines(robot: Robot, poses: Array) -> tuple[Array, Array]:
    """Fill in the straight lines between pose vectors.

    Returns the place of each new pose, as a fractional row of `poses`, and the new poses.
    """
    places = _places(np.abs(np.diff(poses, axis=0)) / per_radian(robot, robot.joint_names))
    before = places.astype(int)
    after = np.minimum(before + 1, len(poses) - 1)
    return places, poses[before] + (places - before)[:, None] * (poses[after] - poses[before])


def along_curve(robot: Robot, trajectory: Trajectory) -> Array:
    """Choose times that include a trajectory's points, and between which little moves."""
    spans = np.diff(trajectory.times)[:, None]
    # A quintic's speed stays within the control points of its derivative as a Bezier curve.
    start = spans * trajectory.velocities[:-1]
    end = spans * trajectory.velocities[1:]
    second = start + spans**2 * trajectory.accelerations[:-1] / 4
    fourth = end - spans**2 * trajectory.accelerations[1:] / 4
    third = 5 * np.diff(trajectory.positions, axis=0) - start - second - fourth - end
    # The middle one has a weight of at most 3/8 anywhere.
    outer = np.abs([start, second, fourth, end]).max(axis=0)
    fastest = np.maximum(outer, (5 * outer + 3 * np.abs(third)) / 8)
    places = _places(fastest / per_radian(robot, trajectory.joint_names))
    return np.asarray(np.interp(places, np.arange(len(trajectory.times)), trajectory.times))


def per_radian(robot: Robot, axis_names: Iterable[str]) -> Array:
    """Give what counts as one radian of each axis, in its own unit."""
    return np.where([robot.axes[name].slides for name in axis_names], _METRES_PER_RADIAN, 1.0)


def _places(radians: Array) -> Array:
    """Divide each span into steps, from how far each joint moves in it (spans, joints)."""
    steps = np.ceil(radians.max(axis=1, initial=0.0) / _STRIDE).clip(1, _MAX_STEPS)
    ends = np.r_[0.0, np.cumsum(steps)]
    return np.asarray(np.interp(np.arange(ends[-1] + 1), ends, np.arange(len(ends))))
