"""A G1 rehearsal with its meshes, against real time and against a bare mj_step loop."""

import numpy as np
from harness import best_times, g1_urdf, report

from pose2robo_ros import Motion, load_urdf
from pose2robo_ros.analysis.sim.model import mujoco
from pose2robo_ros.analysis.sim.rehearsal.rehearse import rehearse
from pose2robo_ros.analysis.sim.servos import TIMESTEP, ServoedRobot
from pose2robo_ros.model.robot.kinematics import link_poses
from pose2robo_ros.model.robot.limits import robot_limits

SECONDS, FPS = 30, 30
SOLE = 0.035  # below the ankle


def dance(robot, arm_swing):
    """Squats on the floor while everything above the hips swings."""
    times = np.arange(SECONDS * FPS + 1) / FPS
    poses = np.zeros((len(times), len(robot.joint_names)))
    legs = {"hip_pitch": -1, "knee": 2, "ankle_pitch": -1}
    arms = {"left_shoulder_roll_joint": 1.2, "right_shoulder_roll_joint": -1.2}
    for column, name in enumerate(robot.joint_names):
        part = name.partition("_")[2].removesuffix("_joint")
        if part.startswith(("hip", "knee", "ankle")):
            poses[:, column] = legs.get(part, 0) * (0.3 - 0.2 * np.cos(2 * times))
        else:
            size = 0.15 if name.startswith("waist") else arm_swing
            poses[:, column] = arms.get(name, 0) + size * np.sin((1.5 + column / 30) * times)
    ankle = link_poses(robot, poses).positions[:, robot.link_index("left_ankle_roll_link")]
    root = np.zeros((len(times), 7))
    root[:, 0], root[:, 2], root[:, 6] = -ankle[:, 0], SOLE - ankle[:, 2], 1
    return Motion(robot.joint_names, times, poses, root)


def main():
    robot = load_urdf(g1_urdf())
    sound, wild = dance(robot, 0.3), dance(robot, 1.0)
    first = rehearse(sound, robot)
    assert first.ok, first.lines()
    hits = sum(fault.kind == "collision" for fault in rehearse(wild, robot).violations)
    bare = ServoedRobot(robot, robot_limits(robot))

    def step():
        for _ in range(round(SECONDS / TIMESTEP)):
            mujoco.mj_step(bare.model, bare.data)

    plain, colliding, grouped, loading, stepping = best_times(
        lambda: rehearse(sound, robot),
        lambda: rehearse(wild, robot),
        lambda: rehearse(sound, robot, orientation_servo=True),
        lambda: rehearse(Motion(robot.joint_names, [0], sound.positions[:1]), robot),
        step,
        rounds=2,
    )
    detail = f"{SECONDS} s in {plain:.2f} s, of which {loading:.2f} s loads meshes and builds"
    report("G1 rehearsal, times real time", SECONDS / plain, at_least=5, detail=detail)
    report(f"the same with {hits} collisions", SECONDS / colliding, at_least=5)
    report("the same with 7 groups on the orientation servo", SECONDS / grouped, at_least=5)
    report("G1 rehearsal over a bare mj_step loop with no shapes", plain / stepping)


if __name__ == "__main__":
    main()
