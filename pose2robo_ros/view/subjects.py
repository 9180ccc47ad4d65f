"""The two things that a page can show: a clip under review, and a run as it happens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..model.arrays import Array
from ..model.geometry.turns import nearest_turn
from ..model.robot.limits import Limits
from ..model.robot.model import Robot
from ..trajectory.curve.jumps import wraps
from ..trajectory.curve.root import RootCurve
from ..trajectory.safety.finding import Finding
from .messages import CommandedPose, MeasuredPose, RunStatus
from .playhead import Playhead
from .readout import distance
from .recording import DEFAULT_TOLERANCE
from .review import Review

_LIMIT_SLACK = 1e-5  # rad or m: a joint at its stop is not past it
_LARGEST_POSITION = 1e9  # rad or m; beyond it, and for NaN, a value is taken as not given


@dataclass(frozen=True)
class Flag:
    """Something to mark on the robot. joint: None if it concerns only links."""

    kind: str
    title: str
    joint: str | None
    links: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Moment:
    """All that is drawn. Each array but `root` has a value for each of the robot's joints.

    Attributes:
        measured: None if there is no robot at all, and NaN for a joint that is not measured now.
        differences: Measured minus commanded, both of one instant; NaN where that is unknown.
        flags: What is wrong now, worst first.
        pointer: What the person has jumped to, which is named on the robot even if it is not wrong.
        time: The seconds of the clip, if there is one.
    """

    commanded: Array
    root: Array | None
    measured: Array | None
    differences: Array
    flags: Sequence[Flag]
    pointer: Flag | None = None
    time: float = 0.0


class ClipSubject:
    """A clip at its playhead. flagged_links: those that are wrong anywhere in it."""

    def __init__(self, robot: Robot, limits: Limits, review: Review) -> None:
        self._robot = robot
        self.review = review
        motion = review.motion
        self.playhead = Playhead(motion, review.findings)
        self._wraps = wraps(motion.times, motion.positions, limits.select(motion.joint_names))
        self._root = None if motion.root is None else RootCurve(motion.times, motion.root)
        self.flagged_links = {link for each in review.findings for link in self._flag(each).links}

    def moment(self) -> Moment:
        """Return what is to be drawn at the playhead."""
        robot = self._robot
        motion = self.review.motion
        recording = self.review.recording
        elapsed = self.playhead.time
        time = motion.times[0] + elapsed
        given = _pose_vector(robot, motion.joint_names, motion.positions_at(time, self._wraps))
        commanded = _updated(robot.neutral(), given)
        root = None if self._root is None else self._root.at([time])[0]
        differences = _unknown(robot)
        measured = None
        if recording is not None:
            measured = _unknown(robot)
            if recording.covers(elapsed):
                names = recording.measured.joint_names
                measured = _pose_vector(robot, names, recording.positions_at(elapsed))
                names = recording.differences.joint_names
                differences = _differences(robot, names, recording.differences_at(elapsed))
        flags = [self._flag(each) for each in self.playhead.active()]
        chosen = self.playhead.chosen
        pointer = None if chosen is None else self._flag(chosen)
        return Moment(commanded, root, measured, differences, flags, pointer, elapsed)

    def _flag(self, finding: Finding) -> Flag:
        """Find what to mark. A finding names links, obstacles or, in a linkage, joints."""
        robot = self._robot
        links = _moved_by(robot, finding.joint) if not finding.links else ()
        for name in finding.links:
            is_joint = name in robot.axes and name not in robot.links
            links += _moved_by(robot, name) if is_joint else (name,)
        return Flag(finding.kind, finding.title, finding.joint, links)


class RunSubject:
    """The latest poses of a run. Joints that an update leaves out keep their values.

    While a fault stands, the joint that got furthest off stays flagged, although the command may
    have gone back to it.
    """

    def __init__(self, robot: Robot, limits: Limits) -> None:
        self._robot = robot
        self._limits = limits.select(robot.joint_names)
        self._commanded = robot.neutral()
        self._root: Array | None = None
        self._measured: Array | None = None
        self._expected: Array | None = None
        self._is_monitored = np.zeros(len(robot.joint_names), bool)
        self._peaks: Array | None = None  # each joint's largest difference since the fault

    def take_commanded(self, pose: CommandedPose) -> None:
        """Take a new command."""
        given = _pose_vector(self._robot, pose.joint_names, pose.positions)
        self._commanded = _updated(self._commanded, given)
        if pose.root is None or _is_pose(pose.root):
            self._root = pose.root

    def take_measured(self, pose: MeasuredPose) -> None:
        """Take a new measurement."""
        given = _pose_vector(self._robot, pose.joint_names, pose.positions)
        self._measured = given if self._measured is None else _updated(self._measured, given)
        self._expected = None
        if pose.expected is not None:
            self._expected = _pose_vector(self._robot, pose.joint_names, pose.expected)
            self._is_monitored |= np.isfinite(self._expected)
        self._raise_peaks()

    def take_status(self, status: RunStatus) -> None:
        """Note that a fault has come or gone."""
        if not status.fault:
            self._peaks = None
        elif self._peaks is None:
            self._peaks = np.zeros(len(self._commanded))
            self._raise_peaks()

    def peak(self) -> str:
        """Say how far off the worst joint got since the fault. Empty if none got far."""
        row = self._peak_row()
        if row is None or self._peaks is None:
            return ""
        size = distance(self._peaks[row], "m" if self._limits.slides[row] else "rad")
        return f"{self._robot.joint_names[row]} was up to {size} off"

    def moment(self) -> Moment:
        """Return what is to be drawn now."""
        limits = self._limits
        differences = self._differences()
        inside = np.clip(self._commanded, limits.lower, limits.upper)
        outside = np.abs(self._commanded - inside) > _LIMIT_SLACK
        sizes = np.nan_to_num(np.abs(differences) / limits.per_radian)
        differing = [row for row in np.argsort(-sizes) if sizes[row] > DEFAULT_TOLERANCE]
        flags = [self._flag("position", row) for row in np.flatnonzero(outside)]
        flags += [self._flag("difference", row) for row in differing]
        if (row := self._peak_row()) is not None:
            flags.insert(0, replace(self._flag("difference", row), title=self.peak()))
        return Moment(self._commanded, self._root, self._measured, differences, flags)

    def _differences(self) -> Array:
        if self._measured is None:
            return _unknown(self._robot)
        expected = self._commanded if self._expected is None else self._expected
        if np.isnan(expected).all():  # the drive is at rest, so the latest command is the one
            expected = np.where(self._is_monitored, self._commanded, np.nan)
        measured = nearest_turn(self._measured, expected, self._limits.continuous)
        return np.asarray(measured - expected)

    def _raise_peaks(self) -> None:
        if self._peaks is not None:
            self._peaks = np.fmax(self._peaks, np.abs(self._differences()))

    def _peak_row(self) -> int | None:
        if self._peaks is None:
            return None
        sizes = self._peaks / self._limits.per_radian
        return int(sizes.argmax()) if sizes.max() > DEFAULT_TOLERANCE else None

    def _flag(self, kind: str, row: int) -> Flag:
        joint = self._robot.joint_names[row]
        return Flag(kind, f"{joint}: {kind}", joint, _moved_by(self._robot, joint))


def _moved_by(robot: Robot, joint: str | None) -> tuple[str, ...]:
    return () if joint is None else (robot.axes[joint].joint.child,)


def _is_pose(root: Array) -> bool:
    return bool(root.shape == (7,) and np.isfinite(root).all() and root[3:].any())


def _unknown(robot: Robot) -> Array:
    return np.full(len(robot.joint_names), np.nan)


def _updated(pose: Array, given: Array) -> Array:
    return np.asarray(np.where(np.isnan(given), pose, given))


def _pose_vector(robot: Robot, names: Sequence[str], positions: Array) -> Array:
    """Return a value for each of the robot's joints, and NaN for those that are not given."""
    given = {
        name: value
        for name, value in zip(names, positions.tolist(), strict=False)
        if name in robot.axes and abs(value) < _LARGEST_POSITION
    }
    leaders = robot.leader_map(tuple(given))
    pose = _unknown(robot)
    columns = [robot.axes[name].column for name in leaders.joint_names]
    pose[columns] = leaders.positions(np.array(list(given.values())))
    return pose


def _differences(robot: Robot, names: Sequence[str], values: Array) -> Array:
    """Return a difference for each of the robot's joints, as `_pose_vector` does positions.

    A mimic joint's offset does not apply to a difference.
    """
    return _pose_vector(robot, names, values) - _pose_vector(robot, names, np.zeros(len(names)))
