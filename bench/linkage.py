"""Reachy Mini's six-motor neck: the time of a live frame, and the accuracy of its motors.

It needs the maker's description and kinematics, without their dependencies:

    pip install --no-deps reachy-mini reachy-mini-rust-kinematics
"""

import json
import sys
import time
from importlib import metadata

import mujoco
import numpy as np
from harness import report
from scipy.spatial.transform import Rotation

from pose2robo_ros import load_urdf
from pose2robo_ros.control.live.lines import LineReader
from pose2robo_ros.control.live.poses import match_sender
from pose2robo_ros.control.live.settings import LiveSettings
from pose2robo_ros.formats.bones.dump_writer import frame_lines, header_line
from pose2robo_ros.model.geometry.transforms import invert, transform
from pose2robo_ros.model.rig import BoneFrames, Rig
from pose2robo_ros.model.robot.kinematics import link_poses

FPS = 30
FRAMES = 300
MOTORS = [f"stewart_{leg}" for leg in range(1, 7)]
# The head's x, y and z in m, and its roll, pitch and yaw in rad.
AMPLITUDES = np.array([0.01, 0.01, 0.008, 0.2, 0.2, 0.4])
FREQUENCIES = np.array([0.5, 0.35, 0.45, 0.4, 0.3, 0.25])  # Hz


def makers_file(name):
    return next(file.locate() for file in metadata.files("reachy-mini") if file.name == name)


def head_poses(height):
    waves = AMPLITUDES * np.sin(2 * np.pi * np.outer(np.arange(FRAMES) / FPS, FREQUENCIES))
    rotations = Rotation.from_euler("xyz", waves[:, 3:]).as_matrix()
    return transform(rotations, waves[:, :3] + [0, 0, height])


def makers_motors(geometry, heads):
    from reachy_mini_rust_kinematics import ReachyMiniRustKinematics

    kinematics = ReachyMiniRustKinematics(geometry["motor_arm_length"], geometry["rod_length"])
    for motor in geometry["motors"]:
        side = 1 if motor["solution"] else -1
        kinematics.add_branch(motor["branch_position"], np.linalg.inv(motor["T_motor_world"]), side)
    return np.array([kinematics.inverse_kinematics(head.tolist(), 0.0) for head in heads])


def animators_rig(robot, heads):
    """Three bones, with none for a motor or a rod."""
    at_zero = link_poses(robot, np.zeros(len(robot.joint_names))).matrices()[0]
    links = [robot.root, robot.joints["yaw_body"].child, "head"]
    rests = at_zero[[robot.link_index(link) for link in links]]
    poses = np.tile(rests, (FRAMES, 1, 1, 1))
    poses[:, 2] = heads
    rig = Rig(("base", "body", "head"), (-1, 0, 1), rests[:, :3], fps=FPS)
    world = np.tile(np.eye(3, 4), (FRAMES, 1, 1))
    return rig, BoneFrames(np.arange(float(FRAMES)), world, poses[:, :, :3])


def live_take(robot, rig, frames):
    """Parse and solve each line, and close the loops for the display, as `live` does."""
    reader = LineReader("bench", None)
    list(reader.feed(header_line(rig)))
    source = match_sender(rig, frames[:1], robot, None, LiveSettings(), lambda _: None)
    seconds, values = [], []
    for row in range(FRAMES):
        line = frame_lines(frames[row : row + 1])
        start = time.process_time()
        (frame,) = reader.feed(line)
        values.append(robot.axis_values(source.solve(frame).positions[0]))
        seconds.append(time.process_time() - start)
    return np.array(seconds), dict(zip(robot.axes, np.transpose(values), strict=True))


def misses_in_mujoco(path, values, heads):
    """The widest gap of a loop, and the head's largest distance from its bone, in m."""
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    gap = miss = 0.0
    for row, head in enumerate(heads):
        for name in (model.joint(joint).name for joint in range(model.njnt)):
            if name in values:
                data.joint(name).qpos = values[name][row]
            else:
                angles = [values[f"{name}/{part}"][row] for part in ("yaw", "pitch", "roll")]
                data.joint(name).qpos = np.roll(Rotation.from_euler("ZYX", angles).as_quat(), 1)
        mujoco.mj_kinematics(model, data)
        apart = data.site_xpos[model.eq_obj1id] - data.site_xpos[model.eq_obj2id]
        gap = max(gap, np.linalg.norm(apart, axis=1).max())
        miss = max(miss, np.linalg.norm((invert(head) @ [*data.site("head").xpos, 1])[:3]))
    return gap, miss


def main():
    try:
        path = makers_file("reachy_mini.xml")
    except metadata.PackageNotFoundError:
        print(f"skipped. {__doc__}", file=sys.stderr)
        return
    robot = load_urdf(path)
    geometry = json.loads(makers_file("kinematics_data.json").read_text())
    heads = head_poses(geometry["head_z_offset"])
    seconds, values = live_take(robot, *animators_rig(robot, heads))
    median = np.median(seconds)
    detail = f"{1000 * median:.1f} ms; 99th percentile {1000 * np.percentile(seconds, 99):.1f} ms"
    report("a live frame's CPU time over its period", median * FPS, at_most=1 / 3, detail=detail)
    ours = np.transpose([values[name] for name in MOTORS])
    difference = np.abs(ours - makers_motors(geometry, heads)).max()
    report("largest difference from the maker's motor angles, rad", difference, at_most=1e-4)
    gap, miss = misses_in_mujoco(path, values, heads)
    report("widest gap of a loop in MuJoCo, mm", 1000 * gap, at_most=0.1)
    report("head's largest distance from its bone in MuJoCo, mm", 1000 * miss, at_most=0.1)


if __name__ == "__main__":
    main()
