"""The check with no option, on a gentle clip for every robot of example-robot-data.

Each clip sways every joint around the robot's home pose: the first of its SRDF's, or else neutral.
Balance is skipped, since the clips know nothing of a floor. So a refusal is a false alarm, unless
the home pose itself is at fault.
"""

import sys
import warnings
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from harness import report

from pose2robo_ros import InputError, Motion, Pose2RoboWarning, load_urdf, prepare

SWAY = 0.1  # rad
SECONDS = 4
HOME_NAMES = ("half_sitting", "standing", "default", "arm_up")


def home_pose(urdf, robot):
    pose = dict(zip(robot.joint_names, robot.neutral(), strict=True))
    for srdf in sorted(urdf.parent.parent.glob("srdf/*.srdf"), key=lambda s: s.stem != urdf.stem):
        for state in ElementTree.parse(srdf).iter("group_state"):
            values = {joint.get("name"): joint.get("value") for joint in state.iter("joint")}
            if state.get("name") in HOME_NAMES and values.keys() & pose.keys():
                return np.array([float(values.get(name, pose[name])) for name in pose])
    return robot.neutral()


def gentle_clip(urdf, robot, limits):
    """Each joint leaves home and comes back, towards the side on which it has more room."""
    limits = limits.select(robot.joint_names)
    home = np.clip(home_pose(urdf, robot), limits.lower, limits.upper)
    side = np.where(limits.upper - home >= home - limits.lower, 1, -1)
    size = np.minimum(SWAY * limits.per_radian, (limits.upper - limits.lower) / 4)
    size = np.minimum(size, limits.velocity / 2)
    times = np.arange(30 * SECONDS + 1) / 30
    swell = np.sin(np.pi * times / SECONDS)[:, None] ** 2
    return Motion(robot.joint_names, times, home + side * size * swell, source=urdf.name)


def main(wanted):
    warnings.simplefilter("ignore", Pose2RoboWarning)
    files = metadata.files("example-robot-data")
    urdfs = sorted(Path(file.locate()) for file in files if file.suffix == ".urdf")
    tried = passed = 0
    for urdf in urdfs:
        if wanted and not any(word in urdf.name for word in wanted):
            continue
        try:
            robot = load_urdf(urdf)
        except InputError:
            print(f"{urdf.name}: holds no robot")
            continue
        if not robot.joint_names:
            continue
        preparation = prepare(robot, skip=["balance"])
        result = preparation.check(gentle_clip(urdf, robot, preparation.limits))
        problems = [*(each.line() for each in result.violations), *result.robot_refusals]
        tried += 1
        passed += not problems
        if problems:
            print(f"{urdf.name}: {len(problems)} problems, such as {problems[0]}", flush=True)
    report(f"robots, of {tried}, whose gentle clip passes", passed)


if __name__ == "__main__":
    main(sys.argv[1:])
