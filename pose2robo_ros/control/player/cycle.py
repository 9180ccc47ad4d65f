"""Loop a cyclic clip through its seam at speed, with the exact period.

Animators close a cycle in two ways. Either the last frame repeats the first, or it is left out, so
that the first frame would come next. A clip that misses both by a little is blended shut.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...model.geometry.turns import nearest_turn
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ...trajectory.curve.peaks import is_within
from ...trajectory.curve.time_map import TimeMap, retimed_points
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.preparation.preparation import Preparation
from ...trajectory.safety.splice import between, shifted
from .clip import Clip, leader_curve, limits_of, robot_clip

if TYPE_CHECKING:
    from ...trajectory.fit.result import Fit

_MIN_FRAMES = 4
_ROUNDING = 2e-5  # rad: what a six-decimal file and Blender's floats leave between equal poses
# Blending may move a joint by at most these rad, and this fraction of its own travel.
_MAX_BLEND = 0.1
_MAX_BLEND_PART = 0.2
_UNSEEN_BLEND = 0.005  # rad: a blend this small is allowed however little the joint travels
_BLEND_SECONDS = 0.5  # on each side of the seam
_CLEARLY_BETTER = 4  # times: how much better the seam must close with one frame more
_KINK = 2  # times the largest acceleration elsewhere, from which the seam is a corner
_RUN_UP_SECONDS = 3.0  # of the passes before and after, so that the curve's ends do not matter
_RUN_UP_FRAMES = 20
_SLOWINGS = (1.0, 1.002, 1.01, 1.05)  # for a fitted cycle that closing has put just over a limit


def closed_cycle(motion: Motion, limits: Limits | None) -> Motion | None:
    """Return one whole period, whose last frame repeats its first. None for no cycle."""
    if len(motion) < _MIN_FRAMES or not motion.joint_names:
        return None
    limits = limits_of(motion, limits)
    positions = np.where(limits.continuous, np.unwrap(motion.positions, axis=0), motion.positions)
    motion = replace(motion, positions=positions)
    if _lacks_last_frame(motion, limits):
        motion = _with_last_frame(motion, limits)
    change = _closing_change(motion, limits)
    travel = np.ptp(motion.positions, axis=0)
    allowed = np.clip(
        _MAX_BLEND_PART * travel,
        _UNSEEN_BLEND * limits.per_radian,
        _MAX_BLEND * limits.per_radian,
    )
    # Each side of the seam takes half of the blend.
    if (2 * np.abs(change).max(axis=0) > allowed).any():
        return None
    return replace(motion, positions=motion.positions + change)


def cyclic_clip(
    cycle: Motion,
    sent_names: tuple[str, ...],
    preparation: Preparation,
    standing: Mapping[str, float],
    fit: Callable[[Motion], Fit] | None = None,
) -> Clip | None:
    """Make a clip whose curve ends in the state that it begins in. None if that fails the check.

    Args:
        cycle: From `closed_cycle`.
        sent_names: The joints that go to the robot.
        standing: The positions of other joints.
        fit: If given, it is used in place of the check.
    """
    surrounded, begin = _surrounded(cycle.select(sent_names))
    ends = np.array([begin, begin + cycle.duration])
    time_map = None
    if fit is None:
        report = preparation.check(surrounded, standing)
        if not report.ok:
            return None
        curve = report.trajectory
    else:
        try:
            fitted = fit(surrounded)
        except SafetyError:
            return None
        curve = fitted.trajectory
        time_map = fitted.time_map
        ends = time_map.new_time(ends)
    curve = leader_curve(curve, preparation.robot)
    own = preparation.limits_at(standing).select(curve.joint_names)
    first, last = curve.times[np.abs(curve.times[:, None] - ends).argmin(axis=0)]
    period = _periodic(shifted(between(curve, first, last), -first), own)
    for slowing in _SLOWINGS if fit else (1.0,):
        slowed = slowed_by(period, slowing)
        if is_within(slowed, own):
            period_map = _period_map(time_map, first, begin, slowing)
            return robot_clip(cycle, slowed, preparation, standing, period_map)
    return None


def repeated(period: Trajectory, passes: int) -> Trajectory:
    """Lay passes one after another. A joint that spins gains its whole turns in each."""
    times = [period.times[:1]]
    points = [period.points[:, :1]]
    for count in range(passes):
        later = period.points[:, 1:]
        later[0] += count * (period.positions[-1] - period.positions[0])
        times.append(period.times[1:] + count * period.duration)
        points.append(later)
    return Trajectory.through(period.joint_names, np.concatenate(times), np.concatenate(points, 1))


def _first_pose_again(positions: Array, limits: Limits) -> Array:
    return nearest_turn(positions[0], positions[-1], limits.continuous)


def _lacks_last_frame(motion: Motion, limits: Limits) -> bool:
    """Whether the first pose is where the motion would be one frame after its last."""
    positions = motion.positions
    again = _first_pose_again(positions, limits)
    one_frame_on = 3 * positions[-1] - 3 * positions[-2] + positions[-3]  # by a parabola
    miss_now = (np.abs(again - positions[-1]) / limits.per_radian).max()
    miss_then = (np.abs(again - one_frame_on) / limits.per_radian).max()
    return bool(miss_now > _ROUNDING and miss_now > _CLEARLY_BETTER * miss_then)


def _with_last_frame(motion: Motion, limits: Limits) -> Motion:
    def continued(values: Array) -> Array:
        return np.append(values, values[-1] + np.median(np.diff(values)))

    return replace(
        motion,
        times=continued(motion.times),
        positions=np.vstack([motion.positions, _first_pose_again(motion.positions, limits)]),
        root=None if motion.root is None else np.vstack([motion.root, motion.root[-1]]),
        frames=None if motion.frames is None else continued(motion.frames),
    )


def _closing_change(motion: Motion, limits: Limits) -> Array:
    """Compute what to add near both ends (frames, joints), so that the states meet."""
    times = motion.times - motion.times[0]
    positions = motion.positions
    gap = _first_pose_again(positions, limits) - positions[-1]
    spans = np.diff(times)[:, None]
    velocities = np.diff(positions, axis=0) / spans
    # Every frame of a smooth curve has a small corner, and only a larger one needs rounding.
    corner = velocities[0] - velocities[-1]
    usual = np.abs(np.diff(velocities, axis=0)).max(axis=0) + _ROUNDING / spans[0]
    corner = np.where(np.abs(corner) > _KINK * usual, corner, 0.0)

    window = min(_BLEND_SECONDS, times[-1] / 2)
    names = motion.joint_names
    still = np.zeros_like(gap)
    leaving = _fading(names, np.stack([-gap / 2, -corner / 2, still]), window)
    arriving = _fading(names, np.stack([gap / 2, -corner / 2, still]), window)
    return np.asarray(leaving.sample(times) + arriving.sample(times[-1] - times))


def _fading(joint_names: tuple[str, ...], state: Array, seconds: float) -> Trajectory:
    """Compute the quintic from this state (3, joints) to all zeros."""
    return Trajectory.through(joint_names, [0.0, seconds], np.stack([state, 0 * state], axis=1))


def _surrounded(cycle: Motion) -> tuple[Motion, float]:
    """Return the cycle with some passes before and after it, and the time at which it begins."""
    count = len(cycle) - 1
    extra = max(ceil(_RUN_UP_SECONDS * count / cycle.duration), _RUN_UP_FRAMES)
    passes, rows = np.divmod(np.arange(-extra, count + extra + 1), count)
    times = cycle.times[rows] + passes * cycle.duration
    positions = cycle.positions[rows] + passes[:, None] * (cycle.positions[-1] - cycle.positions[0])
    surrounded = Motion(cycle.joint_names, times - times[0], positions, source=cycle.source)
    return surrounded, float(surrounded.times[extra])


def _periodic(period: Trajectory, limits: Limits) -> Trajectory:
    """Make the two ends of one pass equal. Out of several passes, they differ only a little."""
    points = period.points
    wanted = points[:, 0].copy()
    wanted[0] = _first_pose_again(period.positions, limits)
    backwards = np.array([[1.0], [-1.0], [1.0]])  # reverses the velocity, for time that runs back
    fade = _fading(period.joint_names, (wanted - points[:, -1]) * backwards, period.duration)
    points += fade.states(period.duration - period.times) * backwards[..., None]
    points[:, -1] = wanted
    return Trajectory.through(period.joint_names, period.times, points)


def slowed_by(curve: Trajectory, factor: float) -> Trajectory:
    """Return the same path, taking `factor` times as long."""
    speed = np.full(len(curve.times), 1 / factor)
    points = retimed_points(curve.points, speed, np.zeros_like(speed))
    return Trajectory.through(curve.joint_names, curve.times * factor, points)


def _period_map(fit: TimeMap | None, first: float, begin: float, slowing: float) -> TimeMap | None:
    """Return the fit's time map, counted from where the one pass begins."""
    if fit is None:
        return None
    return TimeMap((fit.times - first) * slowing, fit.clip_times - begin, fit.speeds / slowing)
