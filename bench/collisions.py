"""The default check of a G1 with its meshes against real time, and what collisions add to it."""

import time

import numpy as np
from harness import example_urdf, g1_urdf, report

from pose2robo_ros import Motion, load_urdf
from pose2robo_ros.control.drive.transition_planner import LIVE_CLEARANCE, TransitionPlanner
from pose2robo_ros.trajectory.preparation.options import SafetyOptions
from pose2robo_ros.trajectory.preparation.preparation import Preparation
from pose2robo_ros.trajectory.safety.moves import straight_move

SECONDS, FPS = 30, 30
G1_ARMS_OUT = {"left_shoulder_roll_joint": 0.8, "right_shoulder_roll_joint": -0.8}
G1_STANCE = G1_ARMS_OUT | {"left_hip_roll_joint": 0.35, "right_hip_roll_joint": -0.35}
G1_STANCE |= {"left_knee_joint": 0.5, "right_knee_joint": 0.5}
PANDA_READY = {"panda_joint2": -0.5, "panda_joint4": -2.0, "panda_joint6": 1.6}
PANDA_READY |= {"panda_finger_joint1": 0.02}


def waving(robot, middle, size, still=()):
    """Every revolute joint swings about a pose at its own rate, unless `still` is in its name."""
    sizes = {
        name: 0 if robot.axes[name].slides or any(word in name for word in still) else size
        for name in robot.joint_names
    }
    times = np.arange(SECONDS * FPS + 1) / FPS
    columns = [
        middle.get(name, 0.0) + sizes[name] * np.sin(rate * times)
        for rate, name in zip(
            np.linspace(1, 2, len(robot.joint_names)), robot.joint_names, strict=True
        )
    ]
    return Motion(robot.joint_names, times, np.transpose(columns))


def cpu_seconds(job):
    best = np.inf
    for _ in range(3):
        start = time.process_time()
        job()
        best = min(best, time.process_time() - start)
    return best


def check_from_cold(urdf, motion, skip=()):
    return Preparation(load_urdf(urdf), SafetyOptions(skip=skip)).check(motion)


def main():
    sound = waving(load_urdf(g1_urdf()), G1_ARMS_OUT, 0.25, still=("hip", "knee", "ankle", "waist"))
    first = check_from_cold(g1_urdf(), sound)
    assert first.ok, first.lines()
    seconds = cpu_seconds(lambda: check_from_cold(g1_urdf(), sound))
    report(
        "default check of a G1, loading included, times real time", SECONDS / seconds, at_least=20
    )
    wild = waving(load_urdf(g1_urdf()), G1_STANCE, 0.6)
    hits = sum(found.kind == "collision" for found in check_from_cold(g1_urdf(), wild).violations)
    seconds = cpu_seconds(lambda: check_from_cold(g1_urdf(), wild))
    report(f"the same with {hits} collisions", SECONDS / seconds)

    urdf = example_urdf("panda.urdf")
    motion = waving(load_urdf(urdf), PANDA_READY, 0.5)
    whole = cpu_seconds(lambda: check_from_cold(urdf, motion))
    without = cpu_seconds(lambda: check_from_cold(urdf, motion, ["collisions"]))
    detail = f"{whole:.2f} s and {without:.2f} s"
    report("a Panda's check over the same without collisions", whole / without, detail=detail)

    for name, path, clip in (("Panda", urdf, motion), ("G1", g1_urdf(), sound)):
        preparation = Preparation(load_urdf(path))
        planner = TransitionPlanner(preparation)
        limits = preparation.limits.select(clip.joint_names).kinematic
        step = straight_move(clip.positions[0], clip.positions[3], limits)
        seconds = cpu_seconds(lambda p=planner, s=step: p.collision(s, clearance=LIVE_CLEARANCE))
        report(f"one of live's queries for a {name}, ms", 1000 * seconds)


if __name__ == "__main__":
    main()
