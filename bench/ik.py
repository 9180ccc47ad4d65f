"""Inverse kinematics beside mink, on the same paths from the same first pose."""

import xml.etree.ElementTree as ET

import mink
import mujoco
import numpy as np
from harness import best_times, example_urdf, g1_urdf, report

from pose2robo_ros import Motion, SafetyError, load_urdf
from pose2robo_ros.authoring.ik.reach import solve_ik
from pose2robo_ros.model.geometry.rotations import matrix_to_rotvec, quat_xyzw_to_matrix
from pose2robo_ros.model.geometry.transforms import matrix_to_pose
from pose2robo_ros.model.robot.kinematics import link_path
from pose2robo_ros.model.robot.limits import robot_limits

TIMES = np.arange(300) / 30
PATHS = 4
CONVERGED = 1e-4
MINK_STEPS = 20
G1_ENDS = ("wrist_yaw_link", "ankle_roll_link")
ROBOTS = {
    "Panda": (example_urdf("panda.urdf"), ["panda_hand"]),
    "UR5": (example_urdf("ur5_robot.urdf"), ["wrist_3_link"]),
    "G1": (g1_urdf(), [f"{side}_{end}" for side in ("left", "right") for end in G1_ENDS]),
}


def smooth_path(robot, links, part, seed):
    """Each joint swings through this part of its range. Returns the first pose and the targets."""
    random, limits = np.random.default_rng(seed), robot_limits(robot).select(robot.joint_names)
    count, half = len(robot.joint_names), np.minimum((limits.upper - limits.lower) / 2, np.pi)
    middle = (limits.upper + limits.lower) / 2 + half * (1 - part) * random.uniform(
        -0.5, 0.5, count
    )
    rates = np.minimum(random.uniform(0.4, 1.6, count), 1.5 / (half * part))
    poses = middle + half * part * np.sin(rates * TIMES[:, None] + random.uniform(0, 7, count))
    motion = Motion(robot.joint_names, TIMES, poses)
    return poses[0], {link: matrix_to_pose(link_path(robot, motion, link)) for link in links}


def mujoco_model(path):
    top = ET.parse(path).getroot()
    for parent in list(top.iter()):
        for child in list(parent):
            if child.tag in ("visual", "collision", "mujoco", "mimic"):
                parent.remove(child)
    options = {"fusestatic": "false", "balanceinertia": "true"}
    ET.SubElement(ET.SubElement(top, "mujoco"), "compiler", options)
    return mujoco.MjModel.from_xml_string(ET.tostring(top, encoding="unicode"))


def with_mink(model, robot, first, targets):
    places = [model.joint(name).qposadr[0] for name in robot.joint_names]
    configuration, start = mink.Configuration(model), np.zeros(model.nq)
    start[places] = first
    configuration.update(start)
    tasks = [mink.FrameTask(link, "body", 1.0, 1.0, lm_damping=1.0) for link in targets]
    posture = mink.PostureTask(model, cost=1e-3)
    posture.set_target(start)
    limits, poses = [mink.ConfigurationLimit(model)], []
    paths = [path[:, [6, 3, 4, 5, 0, 1, 2]] for path in targets.values()]
    for row in range(len(TIMES)):
        for task, path in zip(tasks, paths, strict=True):
            task.set_target(mink.SE3(path[row]))
        for _ in range(MINK_STEPS):
            velocity = mink.solve_ik(configuration, [*tasks, posture], 1.0, "daqp", limits=limits)
            configuration.integrate_inplace(velocity, 1.0)
            errors = np.array([task.compute_error(configuration) for task in tasks])
            if np.linalg.norm(errors.reshape(-1, 3), axis=1).max() < CONVERGED:
                break
        poses.append(configuration.q[places])
    return Motion(robot.joint_names, TIMES, np.array(poses))


def with_ours(robot, first, targets):
    try:
        return solve_ik(
            robot, TIMES, targets, start=dict(zip(robot.joint_names, first, strict=True))
        )
    except SafetyError:
        return None


def converged(robot, motion, targets):
    """The frames in which every link is on its target."""
    good = np.full(len(TIMES), motion is not None)
    for link, target in targets.items() if motion else ():
        reached = link_path(robot, motion, link)
        turns = matrix_to_rotvec(
            reached[:, :3, :3].swapaxes(1, 2) @ quat_xyzw_to_matrix(target[:, 3:])
        )
        good &= np.linalg.norm(reached[:, :3, 3] - target[:, :3], axis=1) < CONVERGED
        good &= np.linalg.norm(turns, axis=1) < CONVERGED
    return int(good.sum())


def compare(name, robot, model, paths):
    results = {}

    def ours():
        results["ours"] = [with_ours(robot, *path) for path in paths]

    def theirs():
        results["mink"] = [with_mink(model, robot, *path) for path in paths]

    our_time, mink_time = best_times(ours, theirs, rounds=2)
    frames = len(paths) * len(TIMES)
    good = {
        who: sum(converged(robot, m, path[1]) for m, path in zip(motions, paths, strict=True))
        for who, motions in results.items()
    }
    counts = f"ours {good['ours']}, mink {good['mink']} of {frames}"
    report(
        f"ik, {name}: frames converged / mink's",
        good["ours"] / max(good["mink"], 1),
        at_least=1,
        detail=counts,
    )
    each = f"ours {our_time / frames * 1e3:.2f} ms, mink {mink_time / frames * 1e3:.2f} ms a frame"
    report(f"ik, {name}: time / mink's", our_time / mink_time, at_most=1, detail=each)


def main():
    for name, (urdf, links) in ROBOTS.items():
        robot, model = load_urdf(urdf), mujoco_model(urdf)
        for width, part in (("gentle", 0.25), ("wide", 0.7)):
            paths = [smooth_path(robot, links, part, seed) for seed in range(PATHS)]
            compare(f"{name}, {width}", robot, model, paths)


if __name__ == "__main__":
    main()
