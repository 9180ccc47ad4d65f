"""`fit` within the effort limits: beside toppra on a UR5, and against real time on a G1."""

from xml.etree import ElementTree

import mujoco
import numpy as np
import toppra
from collisions import G1_STANCE, cpu_seconds
from harness import best_times, example_urdf, g1_urdf, report

from pose2robo_ros import Motion, load_limits, load_urdf, prepare

ONLY_TORQUE = ("collisions", "balance", "assumed-limits")

RATE = 200  # Hz, at which both results are judged


def inverse_dynamics(urdf):
    """MuJoCo's bare recursive Newton-Euler: the quickest that toppra can be given from Python."""
    top = ElementTree.parse(urdf).getroot()
    for parent in top.iter():
        parent[:] = [tag for tag in parent if tag.tag not in ("visual", "collision")]
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(top, "unicode"))
    data = mujoco.MjData(model)
    qpos, qvel, qacc = data.qpos, data.qvel, data.qacc

    def torque(position, velocity, acceleration):
        """The last joint, which has no torque, is toppra's clock."""
        qpos[:] = position[:6]
        qvel[:] = velocity[:6]
        qacc[:] = acceleration[:6]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        result = np.zeros(7)
        mujoco.mj_rne(model, data, 1, result[:6])
        return result

    return torque


def shaking(names, seconds, fps, throughout):
    """Within the speed limits, with a shake beyond the motors: for two seconds, or throughout."""
    random = np.random.default_rng(0)
    times = np.arange(seconds * fps + 1)[:, None] / fps

    def waves(low, high):
        return np.sin(random.uniform(low, high, 6) * times + random.uniform(0, 7, 6))

    window = 1 if throughout else np.cos(np.pi * np.clip(times / 2 - 2, -0.5, 0.5)) ** 2
    positions = 0.4 * waves(0.5, 1.2) + 0.11 * window * waves(18, 24)
    part = np.minimum(np.minimum(times, times[-1] - times) / 2, 1)
    positions *= part**3 * (10 - 15 * part + 6 * part**2)
    return Motion(names, times[:, 0], (positions + np.array([0, -0.5, 0.4, 0, 0, 0])).round(6))


def with_toppra(motion, limits, torque, points_per_frame):
    """An extra joint that is the clock keeps it from running faster than authored."""
    path = toppra.SplineInterpolator(motion.times, np.c_[motion.positions, motion.times])
    effort = np.r_[limits.effort, 1.0]
    bounds = [
        toppra.constraint.JointVelocityConstraint(np.r_[limits.velocity, 1.0]),
        toppra.constraint.JointTorqueConstraint(
            torque, np.c_[-effort, effort], np.zeros(7), discretization_scheme=1
        ),
    ]
    grid = np.linspace(0, motion.duration, (len(motion) - 1) * points_per_frame + 1)
    solver = toppra.algorithm.TOPPRA(
        bounds, path, gridpoints=grid, parametrizer="ParametrizeConstAccel"
    )
    return solver.compute_trajectory(1.0, 1.0)  # the path itself begins and ends at rest


def worst_load(curve, duration, limits, torque):
    times = np.arange(0, duration, 1 / RATE)
    states = zip(*(curve(times, order) for order in range(3)), strict=True)
    return max((np.abs(torque(*state)[:6]) / limits.effort).max() for state in states)


def compare(what, motion, robot, torque):
    """toppra gets the coarsest grid on which it overloads no joint by more than 1%."""
    limits = load_limits(robot)
    preparation = prepare(robot, skip=ONLY_TORQUE)
    for points in (1, 2, 3, 4, 6, 8, 12, 16):
        theirs = with_toppra(motion, limits, torque, points)
        if (their_load := worst_load(theirs, theirs.duration, limits, torque)) <= 1.01:
            break
    rows = np.arange(0, theirs.duration, 0.01)  # both deliver rows at 100 Hz
    our_time, their_time = best_times(
        lambda: preparation.fit(motion),
        lambda: with_toppra(motion, limits, torque, points)(rows),
    )
    grid = f"grid: {points} a frame, {their_load:.1%} of a limit"
    detail = f"{our_time:.3f} s and {their_time:.3f} s ({grid})"
    report(f"UR5, {what}, time over toppra's", our_time / their_time, at_most=1, detail=detail)

    ours = preparation.fit(motion).trajectory
    optimum = with_toppra(motion, limits, torque, max(points, 8)).duration - motion.duration
    added = ours.duration - motion.duration
    detail = f"{added:.3f} s and {optimum:.3f} s"
    report("  time added, over toppra's with no margin", added / optimum, detail=detail)
    load = worst_load(ours.sample, ours.duration, limits, torque)
    report("  largest part of an effort limit used", load, at_most=1)


def g1_against_real_time():
    robot = load_urdf(g1_urdf())
    preparation = prepare(robot, skip=ONLY_TORQUE)
    times = np.arange(901)[:, None] / 30
    stance = np.array([G1_STANCE.get(name, 0.0) for name in robot.joint_names])
    part = np.minimum(np.minimum(times, times[-1] - times) / 2, 1)
    ease = part**3 * (10 - 15 * part + 6 * part**2)
    burst = np.cos(np.pi * np.clip(times / 2 - 5, -0.5, 0.5)) ** 2
    for what, window in (("no shake", 0), ("one shake", burst), ("all shake", 1)):
        random = np.random.default_rng(0)
        slow, fast = (
            np.sin(random.uniform(*rates, len(stance)) * times + random.uniform(0, 7, len(stance)))
            for rates in ((0.5, 2), (18, 28))
        )
        positions = stance + 0.12 * ease * (slow + window * fast)
        motion = Motion(robot.joint_names, times[:, 0], positions.round(6))
        seconds = cpu_seconds(lambda motion=motion: preparation.fit(motion))
        report(f"G1, 30 s, {what}, times real time", motion.duration / seconds)


def main():
    g1_against_real_time()
    urdf = example_urdf("ur5_robot.urdf")
    robot = load_urdf(urdf)
    torque = inverse_dynamics(urdf)
    compare("10 s at 100 Hz, one shake", shaking(robot.joint_names, 10, 100, False), robot, torque)
    compare("60 s at 30 Hz, all shake", shaking(robot.joint_names, 60, 30, True), robot, torque)


if __name__ == "__main__":
    main()
