"""Retargeting onto the G1: its cost in MuJoCo steps, how that grows, and a live frame.

The clip is the demo's, or a BVH file named on the command line, played to and fro for a minute.
Times are CPU times on one core.
"""

import os
import subprocess
import sys
import tempfile
import time
import xml.etree.ElementTree as ET
from itertools import cycle, islice
from pathlib import Path

import mujoco
import numpy as np
from harness import g1_urdf, report

from pose2robo_ros import load_urdf
from pose2robo_ros.authoring.retarget.live import LiveRetargeter
from pose2robo_ros.formats.bones.bvh import open_bvh

DEMO_CLIP = Path(__file__).resolve().parents[1] / "config" / "demo_human.bvh"
MINUTE = 1800  # frames
STEPS = 20_000


def write_repeated(clip, frames, path):
    head, motion = clip.read_text().split("MOTION")
    _, frame_time, *rows = motion.strip().splitlines()
    rows = rows[:: max(1, round(1 / 30 / float(frame_time.split()[-1])))]
    rows = islice(cycle(rows + rows[-2:0:-1]), frames)
    lines = [head + "MOTION", f"Frames: {frames}", "Frame Time: 0.0333333", *rows]
    path.write_text("\n".join(lines) + "\n")
    return path


def bare_model():
    """The G1 with a free base, and without shapes, so without contacts."""
    robot = ET.parse(g1_urdf()).getroot()
    for parent in [robot, *robot.findall("link")]:
        for element in list(parent):
            if element.tag in ("visual", "collision", "mujoco"):
                parent.remove(element)
    ET.SubElement(ET.SubElement(robot, "mujoco"), "compiler", fusestatic="false")
    spec = mujoco.MjSpec.from_string(ET.tostring(robot, encoding="unicode"))
    spec.worldbody.first_body().add_freejoint()
    return spec.compile()


def step_seconds(model):
    data = mujoco.MjData(model)
    start = time.process_time()
    for _ in range(STEPS):
        mujoco.mj_step(model, data)
    return (time.process_time() - start) / STEPS


def whole_process(clip):
    """CPU seconds and peak megabytes of the command."""
    output = clip.with_suffix(".csv")
    words = ["retarget", clip, "--urdf", g1_urdf(), "-o", output]
    child = subprocess.Popen([sys.executable, "-m", "pose2robo_ros", *words])
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def live_seconds(clip):
    with open_bvh(clip) as (rig, chunks):
        frames = next(chunks)[:300]
    live = LiveRetargeter(rig, frames[:1], load_urdf(g1_urdf()))
    seconds = []
    for row in range(len(frames)):
        start = time.process_time()
        live.solve(frames[row : row + 1])
        seconds.append(time.process_time() - start)
    return np.array(seconds[1:])


def main(folder):
    source = Path(sys.argv[1]) if len(sys.argv) > 1 else DEMO_CLIP
    minute = write_repeated(source, MINUTE, folder / "minute.bvh")
    model = bare_model()
    rounds = [(step_seconds(model), *whole_process(minute)) for _ in range(2)]
    step, seconds, megabytes = np.min(rounds, axis=0)
    report(
        "a frame of a minute, whole process, in MuJoCo steps of the bare robot",
        seconds / MINUTE / step,
        at_most=400,
        detail=f"{seconds:.1f} s",
    )
    longer = whole_process(write_repeated(source, 10 * MINUTE, folder / "ten_minutes.bvh"))
    report("ten times the frames, time", longer[0] / seconds, at_most=12)
    detail = f"{megabytes:.0f} and {longer[1]:.0f} MB"
    report("ten times the frames, memory", longer[1] / megabytes, at_most=10, detail=detail)
    live = live_seconds(minute)
    detail = f"{1e3 * live.mean():.1f} ms; 99th percentile {1e3 * np.percentile(live, 99):.1f} ms"
    report("a live frame, of its period at 30 fps", 30 * live.mean(), at_most=0.33, detail=detail)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
