"""A motion made ready to play: its pose at any time and, for a robot, its checked curve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, SafetyError
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ...trajectory.curve.jumps import wraps
from ...trajectory.curve.root import RootCurve
from ...trajectory.curve.time_map import TimeMap
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.preparation.preparation import Preparation

if TYPE_CHECKING:
    from ...trajectory.fit.result import Fit

_LONGEST_SECONDS = 1e8  # a ROS duration overflows at 2e9


@dataclass(frozen=True, eq=False)
class Pose:
    """`frame` is the nearest of the motion's frame numbers."""

    joint_names: tuple[str, ...]
    positions: Array
    root: Array | None
    frame: float


class Poses:
    """Linear between frames, so that a stepped key never overshoots; a wrap goes the short way."""

    def __init__(self, motion: Motion, limits: Limits | None = None) -> None:
        self.motion = motion
        self._frames = motion.frame_numbers
        self._wraps = wraps(motion.times, motion.positions, limits_of(motion, limits))
        self._root = None if motion.root is None else RootCurve(motion.times, motion.root)
        self._midpoints = (motion.times[1:] + motion.times[:-1]) / 2

    def at(self, time: float) -> Pose:
        """`time` is in seconds from the first frame."""
        when = float(self.motion.times[0]) + time
        positions = self.motion.positions_at(when, self._wraps)
        root = None if self._root is None else self._root.at(when)
        nearest = self._midpoints.searchsorted(when)
        return Pose(self.motion.joint_names, positions, root, float(self._frames[nearest]))


@dataclass(frozen=True, eq=False)
class Clip:
    """`curve` keeps the limits, and has the joints to send. `poses` has the others, and the root.

    `time_map` leads from the curve's time to that of `poses`, where fitting has changed it.
    """

    poses: Poses
    curve: Trajectory
    time_map: TimeMap | None = None

    @property
    def moving(self) -> list[str]:
        travel = np.ptp(self.curve.positions, axis=0)
        return [
            name for name, far in zip(self.curve.joint_names, travel, strict=True) if far > 1e-4
        ]

    def authored_time(self, time: float) -> float:
        """The time of `poses` that is shown at this time of the curve."""
        if self.time_map is None:
            return time
        return max(float(self.time_map.clip_time(time)), 0.0)

    def pose(self, time: float) -> Pose:
        return self.poses.at(self.authored_time(time))


def at_speed(motion: Motion, speed: float) -> Motion:
    """With times from 0. Raises InputError."""
    if motion.duration > speed * _LONGEST_SECONDS:
        raise InputError(f"{motion.source}: it would last for years; check --speed and its times")
    start = motion.times[0]
    markers = tuple(replace(each, time=(each.time - start) / speed) for each in motion.markers)
    return replace(motion, times=(motion.times - start) / speed, markers=markers)


def in_leaders(motion: Motion, robot: Robot) -> Motion:
    """The same motion, with each mimic joint replaced by its leader."""
    names = robot.leaders(motion.joint_names)
    columns = [robot.joint_names.index(name) for name in names]
    return replace(motion, joint_names=names, positions=robot.poses(motion)[:, columns])


def to_send(motion: Motion, robot: Robot, limits: Limits, ignore: Sequence[str] = ()) -> Motion:
    """Without the ignored joints. Raises SafetyError at a wrap, whatever the velocity limit."""
    robot.check_joint_names(ignore, "--ignore")
    ignored = {robot.axes[name].column for name in ignore}
    names = [name for name in motion.joint_names if robot.axes[name].column not in ignored]
    if not names:
        raise InputError(
            f"{motion.source}: there is no joint to send; preview it, with no controller"
        )
    motion, limits = motion.select(names), limits.select(names)
    for span, joint in np.argwhere(
        wraps(motion.times, motion.positions, limits) * ~limits.continuous
    ):
        raise SafetyError(
            f'{motion.source}: "{names[joint]}" jumps a whole turn at frame '
            f"{motion.frame_numbers[span + 1]:.10g}; play the dump instead of its CSV, or move the "
            "joint's threshold_deg"
        )
    return motion


def checked_clip(
    motion: Motion, preparation: Preparation, ignore: Sequence[str] = ()
) -> tuple[Clip, list[str]]:
    """The clip, and what a person should know of it. Raises SafetyError, naming joint and frame."""
    robot = preparation.robot
    limits = preparation.limits
    report = preparation.check(to_send(motion, robot, limits, ignore))
    report.require()
    curve = leader_curve(report.trajectory, robot)
    return Clip(Poses(in_leaders(motion, robot), limits), curve), report.lines()


def fitted_clip(motion: Motion, robot: Robot, limits: Limits, fit: Fit) -> Clip:
    poses = Poses(in_leaders(motion, robot), limits)
    return Clip(poses, leader_curve(fit.trajectory, robot), fit.time_map)


def leader_curve(curve: Trajectory, robot: Robot) -> Trajectory:
    """As `in_leaders`, for a curve."""
    leaders = robot.leader_map(curve.joint_names)
    if not leaders.joint_names:
        raise InputError("the motion has no joint that moves the robot; check its columns")
    return Trajectory(
        leaders.joint_names,
        curve.times,
        leaders.positions(curve.positions),
        leaders.rates(curve.velocities),
        leaders.rates(curve.accelerations),
    )


def limits_of(motion: Motion, limits: Limits | None) -> Limits:
    """Those of the motion's joints. With no robot, each is a hinge without limits."""
    if limits is not None:
        return limits.select(motion.joint_names)
    free = np.full(len(motion.joint_names), np.inf)
    return Limits(motion.joint_names, -free, free, free, free, free, free, np.isfinite(free))
