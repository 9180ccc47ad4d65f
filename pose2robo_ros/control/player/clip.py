"""A motion made ready to play: its pose at any time and, for a robot, its checked curve."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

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

_MAX_SECONDS = 1e8  # a ROS duration overflows at 2e9
_MIN_TRAVEL = 1e-4  # rad or m, from which a joint counts as moving


@dataclass(frozen=True, eq=False)
class Pose:
    """Joint positions in rad or m, the root's pose if any, and the nearest frame number."""

    joint_names: tuple[str, ...]
    positions: Array
    root: Array | None
    frame: float


class Poses:
    """Gives a motion's pose at any time.

    It is linear between frames, so that a stepped key never overshoots. A wrap goes the short way.
    """

    def __init__(self, motion: Motion, limits: Limits | None = None) -> None:
        self.motion = motion
        self._frames = motion.frame_numbers
        self._wraps = wraps(motion.times, motion.positions, limits_of(motion, limits))
        self._root = None if motion.root is None else RootCurve(motion.times, motion.root)
        self._midpoints = (motion.times[1:] + motion.times[:-1]) / 2

    def at(self, time: float) -> Pose:
        """Return the pose at `time`, in seconds from the first frame."""
        when = float(self.motion.times[0]) + time
        positions = self.motion.positions_at(when, self._wraps)
        root = None if self._root is None else self._root.at(when)
        nearest = self._midpoints.searchsorted(when)
        return Pose(self.motion.joint_names, positions, root, float(self._frames[nearest]))


@dataclass(frozen=True, eq=False)
class Clip:
    """A motion and the curve that a robot follows through it.

    Attributes:
        poses: The motion as authored, with its root and the joints that are not sent.
        curve: The joints to send. It has passed the check.
        time_map: From the curve's time to that of `poses`, where fitting has changed it.
        standing: Where the check took the robot's other joints to be.
        root: The root's plan that the check had, on the curve's clock.
    """

    poses: Poses
    curve: Trajectory
    time_map: TimeMap | None = None
    standing: Mapping[str, float] = field(default_factory=dict)
    root: RootCurve | None = None

    @property
    def moving(self) -> list[str]:
        """The joints that the curve moves."""
        travel = np.ptp(self.curve.positions, axis=0)
        return [self.curve.joint_names[joint] for joint in np.flatnonzero(travel > _MIN_TRAVEL)]

    def authored_time(self, time: float) -> float:
        """Convert a time of the curve to one of `poses`."""
        if self.time_map is None:
            return time
        return max(float(self.time_map.clip_time(time)), 0.0)

    def root_at(self, times: Array) -> Array | None:
        """Return the root's planned poses at these times of the curve, or None with no plan."""
        return None if self.root is None else self.root.at(times)

    def pose(self, time: float) -> Pose:
        """Return the authored pose that goes with this time of the curve."""
        return self.poses.at(self.authored_time(time))


def at_speed(motion: Motion, speed: float) -> Motion:
    """Return the motion at this multiple of its speed, with times from 0. Raises InputError."""
    motion.require_rate()
    if not 0 < speed < np.inf:
        raise InputError(f"`speed=` is {speed:g}; it must be above 0")
    if motion.duration > speed * _MAX_SECONDS:
        raise InputError(f"{motion.source}: it would last for years; check `speed=` and its times")
    start = motion.times[0]
    markers = tuple(replace(each, time=(each.time - start) / speed) for each in motion.markers)
    return replace(motion, times=(motion.times - start) / speed, markers=markers)


def in_leaders(motion: Motion, robot: Robot) -> Motion:
    """Return the motion with each mimic joint replaced by its leader."""
    names = robot.leaders(motion.joint_names)
    columns = [robot.joint_names.index(name) for name in names]
    return replace(motion, joint_names=names, positions=robot.poses(motion)[:, columns])


def to_send(motion: Motion, robot: Robot, limits: Limits, ignore: Sequence[str] = ()) -> Motion:
    """Return the motion without the ignored joints.

    Raises:
        InputError: If no joint is left.
        SafetyError: If a joint with limits jumps a whole turn, whatever its velocity limit.
    """
    robot.check_joint_names(ignore, "`ignore=`")
    ignored = {robot.axes[name].column for name in ignore}
    names = [name for name in motion.joint_names if robot.axes[name].column not in ignored]
    if not names:
        raise InputError(
            f"{motion.source}: there is no joint to send; preview it, with no controller"
        )
    motion, limits = motion.select(names), limits.select(names)
    jumps = np.argwhere(wraps(motion.times, motion.positions, limits) * ~limits.continuous)
    if len(jumps):
        span, joint = jumps[0]
        raise SafetyError(
            f'{motion.source}: "{names[joint]}" jumps a whole turn at frame '
            f"{motion.frame_numbers[span + 1]:.10g}; play the dump instead of its CSV, or move the "
            "joint's threshold_deg"
        )
    return motion


def robot_clip(
    motion: Motion,
    curve: Trajectory,
    preparation: Preparation,
    standing: Mapping[str, float],
    time_map: TimeMap | None = None,
    root: RootCurve | None = None,
) -> Clip:
    """Make the clip of a motion whose `curve` has passed the check, with `standing` as it had."""
    robot = preparation.robot
    curve = leader_curve(curve, robot)
    others = {
        name: standing.get(name, neutral)
        for name, neutral in zip(robot.joint_names, robot.neutral().tolist(), strict=True)
        if name not in curve.joint_names
    }
    poses = Poses(in_leaders(motion, robot), preparation.limits)
    return Clip(poses, curve, time_map, others, root)


def without_joints(begin: float, end: float) -> Trajectory:
    """Make a trajectory that has nothing but these times, for a clip that is only shown."""
    times = np.unique([begin, end])
    return Trajectory.through((), times, np.zeros((3, len(times), 0)))


def leader_curve(curve: Trajectory, robot: Robot) -> Trajectory:
    """Return the curve with each mimic joint replaced by its leader. Raises InputError."""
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
    """Select the limits of the motion's joints. With no robot, each is a free hinge."""
    if limits is not None:
        return limits.select(motion.joint_names)
    free = np.full(len(motion.joint_names), np.inf)
    return Limits(motion.joint_names, -free, free, free, free, free, free, np.isfinite(free))
