"""Check that a motion keeps a robot's linkages closed, regular and within their stops."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ...model.robot.linkage import MAX_GAP, MIN_CONDITION, Linkage
from ...model.robot.model import Robot
from ..curve.masks import runs
from ..curve.trajectory import Trajectory
from ..safety.finding import Finding, frame_number
from .motion_check import CheckResult, MotionCheck
from .options import SafetyOptions

MAX_OPEN = 1e-4  # m by which a motion's own passive columns may leave a loop open
_STRIDE = 0.02  # rad of a motor between samples, which cannot step over a singularity unseen
_MAX_SAMPLES_PER_SPAN = 400
_ROUNDS = 20


class LoopCheck(MotionCheck):
    """Checks the poses that the motors give, between the frames too."""

    name = "loops"

    def __init__(self, robot: Robot, limits: Limits) -> None:
        self._robot = robot
        self._limits = limits

    @classmethod
    def for_robot(cls, robot: Robot, limits: Limits, options: SafetyOptions) -> LoopCheck | None:
        return cls(robot, limits) if robot.linkages else None

    def check(
        self, motion: Motion, curve: Trajectory, standing: Mapping[str, float]
    ) -> CheckResult:
        robot = self._robot
        leaders = robot.leader_map(curve.joint_names)
        findings: list[Finding] = []
        for linkage in robot.linkages:
            own = [name for name in linkage.driven if name in leaders.joint_names]
            if not own:
                continue
            columns = [leaders.joint_names.index(name) for name in own]
            times = _sample_times(
                curve.times, leaders.positions(curve.positions)[:, columns], linkage
            )
            neutral = dict(zip(robot.joint_names, robot.neutral(), strict=True))
            still = [standing.get(name, neutral[name]) for name in linkage.driven]
            motors = np.tile(still, (len(times), 1))
            moving = [linkage.driven.index(name) for name in own]
            motors[:, moving] = leaders.positions(curve.sample(times))[:, columns]
            findings += self._findings(linkage, motors, _Places(motion, times - curve.times[0]))
        return CheckResult(tuple(findings))

    def _findings(self, linkage: Linkage, motors: Array, places: _Places) -> Iterator[Finding]:
        poses, gaps = linkage.complete(motors)
        is_closed = gaps.max(axis=1) <= MAX_GAP
        for run, row in places.runs(~is_closed, gaps.max(axis=1)):
            links = _links_of(linkage, int(gaps[row].argmax()))
            yield replace(run, value=gaps[row].max(), limit=MAX_GAP, cause="reach", links=links)
        condition = linkage.condition(poses)
        for run, row in places.runs(is_closed & (condition < MIN_CONDITION), -condition):
            values = {"value": gaps[row].max(), "limit": MAX_GAP}
            yield replace(run, **values, cause="singular", links=linkage.driven)
        own = self._limits.select(linkage.joints)
        lower, upper = linkage.passive_stops(own.lower, own.upper)
        beyond = np.maximum(poses - upper, lower - poses)
        for column, name in enumerate(linkage.joints):
            is_beyond = is_closed & (beyond[:, column] > linkage.stop_tolerances[column])
            for run, row in places.runs(is_beyond, beyond[:, column]):
                value = poses[row, column]
                limit = np.clip(value, lower[column], upper[column])
                unit = "m" if own.slides[column] else "rad"
                values = {"value": float(value), "limit": float(limit)}
                yield replace(
                    run, **values, joint=name, kind="position", unit=unit, cause="passive"
                )


def without_passive(robot: Robot, motion: Motion) -> tuple[Motion, CheckResult]:
    """Drop a motion's passive joints, which no controller takes, once they are checked.

    The result has a finding wherever they disagree with the motors, and so leave a loop open.
    """
    kept = [name for name in motion.joint_names if not robot.axes[name].passive]
    if len(kept) == len(motion.joint_names):
        return motion, CheckResult()
    tree = robot.tree
    poses = robot.tree_poses(robot.poses(motion))
    leaders = tree.leader_map(motion.joint_names)
    columns = [tree.joint_names.index(name) for name in leaders.joint_names]
    poses[:, columns] = leaders.positions(motion.positions)
    places = _Places(motion, motion.times - motion.times[0])
    findings = []
    for linkage in robot.linkages:
        is_given = np.isin(linkage.joints, leaders.joint_names)
        free = linkage.free_rows[~is_given[linkage.free_rows]]
        if len(free) == len(linkage.free_rows):
            continue
        _, errors = linkage.closure.solve(poses[:, linkage.columns], free, _ROUNDS)
        gaps = linkage.closure.gaps(errors)
        for run, row in places.runs(gaps.max(axis=1) > MAX_OPEN, gaps.max(axis=1)):
            links = _links_of(linkage, int(gaps[row].argmax()))
            findings.append(replace(run, value=gaps[row].max(), cause="open", links=links))
    if not kept:  # a motion needs a joint, and these motors stand still
        kept = list(dict.fromkeys(map(robot.leader_of, motion.joint_names)))
        motion = replace(motion, joint_names=robot.joint_names, positions=robot.poses(motion))
    return motion.select(kept), CheckResult(tuple(findings))


def _sample_times(times: Array, motors: Array, linkage: Linkage) -> Array:
    """Divide each span so that no motor moves by more than a stride, and at least in two."""
    if len(times) == 1:
        return times
    travel = np.abs(np.diff(motors, axis=0)).max(axis=1) / linkage.closure.units.min()
    counts = np.clip(np.ceil(travel / _STRIDE), 2, _MAX_SAMPLES_PER_SPAN)
    knots = np.concatenate([[0.0], np.cumsum(counts)])
    return np.asarray(np.interp(np.arange(knots[-1] + 1), knots, times))


def _links_of(linkage: Linkage, closure: int) -> tuple[str, ...]:
    """Name the two links of a loop, or the joint of a coupling."""
    if closure < len(linkage.loops):
        return linkage.loops[closure].link1, linkage.loops[closure].link2
    return (linkage.names[closure],)


class _Places:
    """Places samples among a motion's frames. `times` count from its first frame."""

    def __init__(self, motion: Motion, times: Array) -> None:
        self._times = times
        rows = np.interp(times, motion.times - motion.times[0], np.arange(len(motion)))
        self._frames = motion.frame_numbers[np.round(rows).astype(int)]

    def runs(self, is_wrong: Array, badness: Array) -> Iterator[tuple[Finding, int]]:
        """Yield a loop's finding, still without its values, and the worst row of each run."""
        for run in runs(is_wrong):
            row = run.start + int(badness[run].argmax())
            frame, first, last = map(frame_number, self._frames[[row, run.start, run.stop - 1]])
            time = float(self._times[row])
            yield Finding(None, "loop", frame, time, 0.0, MAX_OPEN, first, last, "m"), row
