"""`fit` beside toppra: the time that it adds, the time that it takes, and how both scale."""

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import toppra
from harness import best_times, report

from pose2robo_ros.model.motion import Motion
from pose2robo_ros.model.robot.limits import Limits
from pose2robo_ros.trajectory.fit.fit import fit_motion

FPS = 30


def limits_of(joints, velocity, acceleration):
    sizes = (-3, 3, velocity, acceleration, np.inf, np.inf)
    names = tuple(f"joint{k}" for k in range(joints))
    return Limits(names, *(np.full(joints, float(size)) for size in sizes), np.zeros(joints, bool))


def dance(frames, limits, burst=False):
    """Too fast nearly everywhere; or, with `burst`, gentle except for one violent second."""
    random, joints = np.random.default_rng(0), len(limits.joint_names)
    times = np.arange(frames)[:, None] / FPS

    def waves(low, high):
        return np.sin(random.uniform(low, high, joints) * times + random.uniform(0, 7, joints))

    if burst:
        window = np.cos(np.pi * np.clip(times - 8, -0.5, 0.5)) ** 2
        positions = 0.5 * waves(0.5, 1.5) + 0.35 * window * waves(6, 11)
    else:
        positions = 0.3 * (waves(1, 6) + waves(1, 6) + waves(1, 6))
    part = np.minimum(np.minimum(times, times[-1] - times) / 2, 1)
    positions *= part**3 * (10 - 15 * part + 6 * part**2)
    return Motion(limits.joint_names, times[:, 0], positions.round(6))


def with_toppra(motion, limits, points_per_frame):
    """An extra joint that is the clock keeps it from running faster than authored."""
    path = toppra.SplineInterpolator(motion.times, np.c_[motion.positions, motion.times])
    bounds = [
        toppra.constraint.JointVelocityConstraint(np.r_[limits.velocity, 1.0]),
        toppra.constraint.JointAccelerationConstraint(np.r_[limits.acceleration, 1e6]),
    ]
    grid = np.linspace(0, motion.duration, (len(motion) - 1) * points_per_frame + 1)
    solver = toppra.algorithm.TOPPRA(
        bounds, path, gridpoints=grid, parametrizer="ParametrizeConstAccel"
    )
    return solver.compute_trajectory(1.0, 1.0)  # the path itself begins and ends at rest


def worst_load(positions_at, duration, limits):
    """The largest part of a limit that is used, by differences at 1 kHz."""
    positions = positions_at(np.arange(0, duration, 1e-3))[:, : len(limits.joint_names)]
    rates = (np.abs(np.diff(positions, k, axis=0)) * 1e3**k / limits.rate(k) for k in (1, 2, 3))
    return max(rate.max() for rate in rates)


def peak_memory(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def added_time():
    limits = limits_of(7, 2.2, 8)
    motion = dance(601, limits, burst=True)
    theirs = with_toppra(motion, limits, 16).duration - motion.duration
    for jerk, target in ((np.inf, 1.1), (100, None)):
        fit = fit_motion(motion, replace(limits, jerk=np.full(7, jerk)))
        ours = fit.trajectory.duration - motion.duration
        what = f"time added to a burst, jerk limit {jerk}, over toppra's without one"
        report(what, ours / theirs, at_most=target, detail=f"{ours:.3f} s and {theirs:.3f} s")


def speed(limits, burst):
    motion, kind = dance(3000, limits, burst), "one burst" if burst else "too fast throughout"
    for points in (1, 2, 3, 4, 6, 8, 12, 16):
        result = with_toppra(motion, limits, points)
        if (load := worst_load(result, result.duration, limits)) <= 1.01:
            break
    rows = np.arange(0, result.duration, 0.01)  # both deliver rows at 100 Hz
    ours, theirs = best_times(
        lambda: fit_motion(motion, limits),
        lambda: with_toppra(motion, limits, points)(rows),
        rounds=7,
    )
    detail = f"{ours:.3f} s and {theirs:.3f} s (grid: {points} a frame, {load:.1%} of a limit)"
    what = f"3,000 frames of 29 joints, {kind}, time over toppra's"
    report(what, ours / theirs, at_most=1, detail=detail)
    fitted = fit_motion(motion, limits).trajectory
    report(
        "  largest part of a limit used",
        worst_load(fitted.sample, fitted.duration, limits),
        at_most=1,
    )


def scaling(limits):
    motion, longer = dance(3000, limits), dance(30000, limits)
    jerky = replace(limits, jerk=np.full(29, 100.0))
    jobs = [
        partial(fit_motion, *case) for case in ((motion, limits), (longer, limits), (motion, jerky))
    ]
    short, long, with_jerk = best_times(*jobs, rounds=3)
    report("ten times the frames, time", long / short, at_most=13)
    small, large = map(peak_memory, jobs[:2])
    detail = f"{small >> 20} and {large >> 20} MiB"
    report("ten times the frames, memory", large / small, at_most=13, detail=detail)
    report("with a jerk limit, time over without", with_jerk / short)


def main():
    added_time()
    limits = limits_of(29, 3, 12)
    speed(limits, burst=True)
    speed(limits, burst=False)
    scaling(limits)


if __name__ == "__main__":
    main()
