"""Find a motion of the robot's base that no joint controller will perform."""

from __future__ import annotations

import numpy as np

from ...model.motion import Motion
from ...model.robot.kinematics import link_poses
from ...model.robot.model import Robot

_MAX_TRAVEL = 0.01  # m
_MAX_ROTATION = 0.02  # rad
_MIN_LEG_JOINTS = 2
_MIN_LEG_DROP = 0.3  # of a limb's length: how far below the root its end must be
_MAX_POSES = 50  # that are looked at, to find the legs


def unperformed_root_motion(robot: Robot, motion: Motion) -> str | None:
    """Describe the root's motion if the robot cannot perform it, and else return None.

    Only joints are sent to a robot. Legs carry the root along, so a legged robot performs its
    root's motion, as far as it keeps its balance. A cart or a bolted arm does not.
    """
    if motion.root is None:
        return None
    travel = np.linalg.norm(motion.root[:, :3] - motion.root[0, :3], axis=1)
    quaternions = motion.root[:, 3:] / np.linalg.norm(motion.root[:, 3:], axis=1, keepdims=True)
    rotation = 2 * np.arccos(np.minimum(np.abs(quaternions @ quaternions[0]), 1.0))
    moved = (travel > _MAX_TRAVEL) | (rotation > _MAX_ROTATION)
    if not moved.any() or _moves_legs(robot, motion):
        return None
    return (
        f"from frame {motion.frame_numbers[moved.argmax()]:.10g} the base moves, by up to "
        f"{travel.max():.2f} m and {np.degrees(rotation.max()):.0f} degrees, and nothing will "
        "perform that, since only joints are sent; hold the base still, or leave its motion out "
        "with `ignore_root=True`"
    )


def _moves_legs(robot: Robot, motion: Motion) -> bool:
    """Whether the motion moves a leg of a robot that has two or more.

    A leg is a chain of hinges with limits that reaches down from the root. A wheel has no limits.
    """
    poses = robot.poses(motion)
    positions = link_poses(robot, poses[:: 1 + len(poses) // _MAX_POSES]).positions
    lowest = positions[:, :, 2].min(axis=0)
    parents = {joint.parent for joint in robot.joints.values()}
    moving_columns = set(np.flatnonzero(np.ptp(poses, axis=0) > 0))
    legs: dict[str, bool] = {}
    for row, link in enumerate(robot.link_names):
        if link in parents:
            continue
        chain = robot.chain(link)
        axes = [axis for joint in chain for axis in robot.axes_of[joint.name]]
        hinges = [axis for axis in axes if axis.joint.kind in ("revolute", "spherical")]
        length = sum(np.linalg.norm(joint.parent_from_joint[:3, 3]) for joint in chain)
        if len(hinges) >= _MIN_LEG_JOINTS and -lowest[row] > _MIN_LEG_DROP * length:
            legs[hinges[-1].name] = any(axis.column in moving_columns for axis in hinges)
    return len(legs) > 1 and any(legs.values())
