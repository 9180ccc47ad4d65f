"""G1 clips for the benchmarks, posed by the tests' rig maker."""

import sys
from pathlib import Path

import numpy as np
from harness import g1_urdf

from pose2robo_ros import load_urdf
from pose2robo_ros.formats.bones.dump_writer import frame_lines, header_line

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test" / "support"))
from rigs import Rigger, ball_links, moving_links, random_root, smooth_poses

PERIOD = 600


def g1_clip(ball_joints=False):
    """The robot, a rig, and frames that go there and back, so that they can repeat."""
    robot, random = load_urdf(g1_urdf()), np.random.default_rng(0)
    poses = smooth_poses(robot, random, PERIOD // 2, centred=True)
    root = random_root(random, PERIOD // 2)
    rigger = Rigger(robot, random, ball_links(robot) if ball_joints else moving_links(robot))
    there_and_back = (np.concatenate([part, part[::-1]]) for part in (poses, root))
    return robot, *rigger.pose(*there_and_back)


def write_repeated(path, rig, frames, count):
    tails = [line.partition(b",")[2] for line in frame_lines(frames).splitlines(keepends=True)]
    with open(path, "wb") as file:
        file.write(header_line(rig))
        file.writelines(b'{"frame":%d,%s' % (n + 1, tails[n % len(tails)]) for n in range(count))
