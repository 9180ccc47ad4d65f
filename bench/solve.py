"""Forward kinematics and the exact solver, in memory."""

import json
import re

import mujoco
import numpy as np
from clips import PERIOD, g1_clip
from harness import best_times, report

from pose2robo_ros.authoring.solve.clip import solve_clip
from pose2robo_ros.authoring.solve.solver import Solver
from pose2robo_ros.formats.bones.dump_writer import frame_lines
from pose2robo_ros.formats.bones.frame_parser import FrameParser
from pose2robo_ros.model.rig import BoneFrames
from pose2robo_ros.model.robot.kinematics import link_poses

FRAMES = 30_000


def parse_each(lines):
    for line in lines:
        json.loads(line)


def forward_kinematics():
    robot, _, _ = g1_clip()
    bare = re.sub(r"<(visual|collision|mujoco)\b.*?</\1>", "", robot.xml, flags=re.S)
    keep_links = '<mujoco><compiler fusestatic="false"/></mujoco></robot>'
    model = mujoco.MjModel.from_xml_string(bare.replace("</robot>", keep_links))
    data = mujoco.MjData(model)
    poses = np.random.default_rng(0).uniform(-1, 1, (FRAMES, model.nq))

    def loop():
        positions, rotations = (
            np.empty((FRAMES, model.nbody, 3)),
            np.empty((FRAMES, model.nbody, 9)),
        )
        qpos, xpos, xmat = data.qpos, data.xpos, data.xmat
        for frame, pose in enumerate(poses):
            qpos[:] = pose
            mujoco.mj_kinematics(model, data)
            positions[frame], rotations[frame] = xpos, xmat

    theirs, ours = best_times(loop, lambda: link_poses(robot, poses))
    detail = f"{FRAMES / ours:,.0f} frames/s"
    report("G1 forward kinematics, speed over MuJoCo", theirs / ours, at_least=1.3, detail=detail)


def batch():
    robot, rig, frames = g1_clip(ball_joints=True)
    long = frames[np.arange(FRAMES) % PERIOD]
    long = BoneFrames(np.arange(FRAMES, dtype=float), long.world, long.pose)
    lines = frame_lines(long).splitlines()
    theirs, ours = best_times(lambda: parse_each(lines), lambda: solve_clip(rig, [long], robot))
    detail = f"{FRAMES / ours:,.0f} frames/s, matching included"
    report("G1 ball-joint solve, speed over json.loads", theirs / ours, at_least=8, detail=detail)


def live():
    robot, rig, frames = g1_clip()
    lines, solver, parser = frame_lines(frames).splitlines(), Solver(rig, robot), FrameParser(rig)

    def step_each():
        for line in lines:
            solver.step(parser.parse([(1, line)]))

    theirs, ours = best_times(lambda: parse_each(lines), step_each)
    detail = f"{1e6 * ours / PERIOD:.0f} us, parsing included"
    report("one live G1 frame, time over json.loads", ours / theirs, at_most=3, detail=detail)


def main():
    forward_kinematics()
    batch()
    live()


if __name__ == "__main__":
    main()
