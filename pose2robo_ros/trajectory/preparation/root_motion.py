"""Find a motion of the robot's base that no joint controller will perform."""

from __future__ import annotations

import numpy as np

from ...model.motion import Motion
from ...model.robot.model import Robot
from ..balance.body import find_feet

_MAX_TRAVEL = 0.01  # m
_MAX_ROTATION = 0.02  # rad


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
    """Return whether the robot has legs, and the motion moves one."""
    is_moving = np.ptp(robot.poses(motion), axis=0) > 0
    joints = [joint for foot in find_feet(robot) for joint in robot.chain(foot)]
    axes = [axis for joint in joints for axis in robot.axes_of[joint.name]]
    return any(is_moving[axis.column] for axis in axes)
