"""The balance check and the balance fit of a G1, against the clip's own length, in CPU time."""

import time
from pathlib import Path

import numpy as np
from harness import g1_urdf, report

from pose2robo_ros import Motion, load_motion, prepare
from pose2robo_ros.trajectory.balance.check import BalanceCheck
from pose2robo_ros.trajectory.curve.through_frames import trajectory_of

WALK = Path(__file__).parents[1] / "test" / "cases" / "balance" / "g1_slowwalk.csv"


def to_and_fro(motion, passes):
    """The walk forwards, then backwards, and so on. It begins and ends at rest."""
    forwards = np.arange(len(motion) - 1)
    rows = np.concatenate([(forwards, forwards[::-1] + 1)[each % 2] for each in range(passes)])
    times = np.arange(len(rows)) * motion.duration / len(forwards)
    return Motion(motion.joint_names, times, motion.positions[rows], motion.root[rows])


def cpu_time(job, motion, rounds=2):
    times = []
    for _ in range(rounds):
        start = time.process_time()
        job(motion)
        times.append(time.process_time() - start)
    return min(times)


def main():
    preparation = prepare(g1_urdf())
    balance = preparation.find_check(BalanceCheck)
    walk = load_motion(WALK, preparation.robot)
    short, long = to_and_fro(walk, 2), to_and_fro(walk, 20)
    jobs = [
        ("balance check", lambda motion: balance.check(motion, trajectory_of(motion), {}), 10),
        ("fit with balance", lambda motion: preparation.fit(motion, balance=True), 1),
    ]
    for what, job, target in jobs:
        short_time, long_time = cpu_time(job, short), cpu_time(job, long)
        detail = f"{short_time:.2f} s for {short.duration:.0f} s"
        speed = short.duration / short_time
        report(f"{what}, speed over real time", speed, at_least=target, detail=detail)
        report("  ten times the frames, time", long_time / short_time, at_most=13)


if __name__ == "__main__":
    main()
