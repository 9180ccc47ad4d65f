"""Make a robot's fingers follow the person's.

Robot hands have anything from one motor to twenty, so angles cannot be copied. Each finger closes
by the same share as the person's, from its open position to its closed one. A gripper follows the
mean of the person's four fingers.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.motion import Motion
from ...model.robot.kinematics import link_poses
from ...model.signals import gaussian_filter
from .guarantee import within_limits
from .humanoid import Humanoid
from .signals import envelope

_SMOOTHING_TIME = 0.03  # s
_YIELDING_TIME = 0.1  # s: how early a finger begins to open for what is in its way
_YIELDS = (0.5, 1.0, 1.0)  # the share of the way back that each round asks for
_GRAZE = 0.002  # m


def with_fingers(humanoid: Humanoid, motion: Motion, closures: Array) -> Motion:
    """Return the motion with its fingers moved by the person's `Human.closures`.

    The fit has kept the hands clear with the fingers at rest. So where a finger would go into the
    floor or into another link, it goes back towards its rest.
    """
    names, wanted = humanoid.fingers.positions(closures)
    if not names:
        return motion
    columns = [motion.joint_names.index(name) for name in names]
    limits = humanoid.all_limits.select(names)
    at_rest = motion.positions[:, columns]
    period = motion.duration / max(len(motion) - 1, 1) or 1.0
    wanted = gaussian_filter(wanted, _SMOOTHING_TIME / period)
    positions = np.array(motion.positions)
    for share in (*_YIELDS, None):
        positions[:, columns] = within_limits(motion.times, wanted, limits)
        motion = replace(motion, positions=positions)
        if share is None or not (blocked := _blocked(humanoid, motion, names)).any():
            break
        wanted += share * envelope(blocked, _YIELDING_TIME / period) * (at_rest - wanted)
    return motion


def _blocked(humanoid: Humanoid, motion: Motion, names: list[str]) -> Array:
    """Flag with 1 the finger joints (frames, names) that carry a link into something."""
    robot = humanoid.robot
    poses = robot.poses(motion)
    blocked = np.zeros((len(motion), len(names)))

    def carrying(link: str) -> list[int]:
        axes = [axis for joint in robot.chain(link) for axis in robot.axes_of[joint.name]]
        drivers = {robot.joint_names[axis.column] for axis in axes}
        return [column for column, name in enumerate(names) if name in drivers]

    for contact in humanoid.checker.contacts(poses):
        frames = slice(int(contact.first), int(np.ceil(contact.last)) + 1)
        for link in contact.pair:
            blocked[frames, carrying(link)] = 1.0
    if motion.root is None:
        return blocked
    links = link_poses(robot, poses, motion.root)
    for solid in humanoid.checker.solids:
        if own := carrying(solid.link):
            points, padding = solid.outline
            upward = (links.matrices(robot.link_index(solid.link)) @ solid.shape.link_from_shape)[
                :, 2
            ]
            lowest = (upward[:, :3] @ points.T).min(axis=1) + upward[:, 3] - padding
            blocked[np.ix_(lowest < -_GRAZE, own)] = 1.0
    return blocked
