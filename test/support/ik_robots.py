"""Small robots and smooth paths for the tests of inverse kinematics and keys."""

import numpy as np

from pose2robo_ros import Motion, load_urdf
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.model.geometry.transforms import matrix_to_pose
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.robot.kinematics import link_path
from pose2robo_ros.model.robot.limits import robot_limits

X, Y, Z = np.eye(3)
O = np.zeros(3)  # noqa: E741
ARM = load_urdf(demo_urdf("arm"))
HUMANOID = load_urdf(demo_urdf("humanoid"))


def serial_urdf(joints, tip=(0.1, 0, 0)):
    """Joints as (offset, axis[, kind[, extra XML]]), named j1, j2...; the last link is `tip`."""

    def words(vector):
        return " ".join(repr(float(part)) for part in vector)

    xml = '<robot name="serial"><link name="l0"/><link name="tip"/>'
    for at, (offset, axis, *more) in enumerate(joints, 1):
        xml += (
            f'<link name="l{at}"/><joint name="j{at}" type="{more[0] if more else "continuous"}">'
            f'<parent link="l{at - 1}"/><child link="l{at}"/><origin xyz="{words(offset)}"/>'
            f'<axis xyz="{words(axis)}"/>{"".join(more[1:])}</joint>'
        )
    return (
        f'{xml}<joint name="mount" type="fixed"><parent link="l{len(joints)}"/><child link="tip"/>'
        f'<origin xyz="{words(tip)}" rpy="0.3 -0.2 0.5"/></joint></robot>'
    )


def serial(joints, tip=(0.1, 0, 0)):
    return parse_urdf(serial_urdf(joints, tip))


def between(lower, upper):
    return "revolute", f'<limit lower="{lower}" upper="{upper}" velocity="3" effort="1"/>'


def smooth_motion(robot, seed, part=0.5, frames=120):
    """Each joint swings through this part of its range, at no more than 0.05 a frame."""
    random, limits = np.random.default_rng(seed), robot_limits(robot).select(robot.joint_names)
    lower, upper = np.maximum(limits.lower, -7), np.minimum(limits.upper, 7)
    half, times = (upper - lower) / 2, np.arange(frames) / 30
    middle = lower + half + half * (1 - part) * random.uniform(-1, 1, len(half))
    rates = np.minimum(random.uniform(0.4, 1.6, len(half)), 1.5 / (half * part))
    phases = rates * times[:, None] + random.uniform(0, 7, len(half))
    return Motion(robot.joint_names, times, middle + half * part * np.sin(phases))


def path_of(robot, motion, link):
    return matrix_to_pose(link_path(robot, motion, link))


def largest_step(motion):
    return np.abs(np.diff(motion.positions, axis=0)).max()


def inside_limits(robot, motion, slack=0.0):
    limits = robot_limits(robot).select(motion.joint_names)
    low, high = motion.positions.min(axis=0), motion.positions.max(axis=0)
    return (low >= limits.lower - slack).all() and (high <= limits.upper + slack).all()
