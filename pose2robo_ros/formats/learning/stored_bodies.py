"""Measure how far a reading of a learning file puts the links from the file's own bodies."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.motion import Motion
from ...model.robot.kinematics import link_poses
from ...model.robot.model import Robot
from ...model.robot.orders import base_link, body_order
from ..tables.root_pose import root_from_base

_AT_ORIGIN = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
_COMPARED_FRAMES = 20


def distance_in_world(
    reading: Motion, robot: Robot, bodies: Array, names: tuple[str, ...]
) -> float:
    """Return the mean distance in m from each link to its stored body, or else to the nearest one.

    `bodies` is (frames, bodies, 3) in the world, and `names` may be empty.
    """
    frames = _some_frames(reading)
    root = None if reading.root is None else reading.root[frames]
    links = link_poses(robot, robot.poses(reading)[frames], root).positions
    if not names:  # a simulator lists its bodies in the order of their joints
        children = [robot.axes[joint].joint.child for joint in reading.joint_names]
        in_order = (base_link(robot), *dict.fromkeys(children))
        names = in_order if len(in_order) == bodies.shape[1] else ()
    if len(names) == bodies.shape[1] and base_link(robot) in names:
        return _distance_by_name(links, robot, bodies[frames], names)
    if names:
        return 0.0  # without its base, there is nothing to compare the bodies with
    ours = links[:, [robot.link_index(name) for name in body_order(robot, "urdf")]]
    nearest = [
        np.linalg.norm(bodies[frames] - link[:, None], axis=2).min(axis=1)
        for link in ours.swapaxes(0, 1)
    ]
    return float(np.mean(nearest))


def distance_from_base(
    reading: Motion, robot: Robot, bodies: Array, names: tuple[str, ...]
) -> float:
    """Return the same for named bodies that are stored as seen from the base, as GMR's are."""
    frames = _some_frames(reading)
    root = root_from_base(np.tile(_AT_ORIGIN, (len(frames), 1)), robot)
    links = link_poses(robot, robot.poses(reading)[frames], root).positions
    return _distance_by_name(links, robot, bodies[frames], names)


def _some_frames(reading: Motion) -> Array:
    return np.linspace(0, len(reading) - 1, _COMPARED_FRAMES).astype(int)


def _distance_by_name(links: Array, robot: Robot, bodies: Array, names: tuple[str, ...]) -> float:
    shared = [name for name in names if name in robot.links]
    if not shared:
        return 0.0
    stored = bodies[:, [names.index(name) for name in shared]]
    ours = links[:, [robot.link_index(name) for name in shared]]
    return float(np.linalg.norm(ours - stored, axis=2).mean())
