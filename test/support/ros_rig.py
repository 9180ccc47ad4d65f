"""A small robot and clips for the player's tests."""

import numpy as np

from pose2robo_ros.formats.tables.joint_csv_writer import write_csv
from pose2robo_ros.model.motion import Motion

JOINTS = ("shoulder", "elbow", "wrist", "finger")
VELOCITY = np.array([2.0, 2.0, 3.0, 0.2])
_JOINT = (
    '<link name="{0}_link"/><joint name="{0}" type="{1}"><parent link="{2}"/>'
    '<child link="{0}_link"/><axis xyz="0 0 1"/><limit effort="10" {3}/>{4}</joint>'
)
_FINGER = 'lower="{}" upper="{}" velocity="0.2"'
URDF = "".join(
    [
        '<robot name="rig"><link name="base"/>',
        _JOINT.format("shoulder", "revolute", "base", 'lower="-2" upper="2" velocity="2"', ""),
        _JOINT.format(
            "elbow", "revolute", "shoulder_link", 'lower="-1" upper="1" velocity="2"', ""
        ),
        _JOINT.format("wrist", "continuous", "elbow_link", 'velocity="3"', ""),
        _JOINT.format("finger", "prismatic", "wrist_link", _FINGER.format(0, 0.04), ""),
        _JOINT.format(
            "thumb",
            "prismatic",
            "wrist_link",
            _FINGER.format(-0.04, 0),
            '<mimic joint="finger" multiplier="-1"/>',
        ),
        "</robot>",
    ]
)
# A controller that owns a continuous joint cannot be stopped smoothly under speed scaling.
BOUNDED_URDF = URDF.replace("continuous", "revolute").replace(
    'velocity="3"', 'lower="-3" upper="3" velocity="3"'
)


def wave(seconds=3.0, joints=JOINTS, fps=30):
    """It begins away from zero, and begins and ends in motion."""
    times = np.arange(round(seconds * fps) + 1) / fps
    columns = {
        "shoulder": 0.2 + 0.6 * np.sin(1.5 * times),
        "elbow": -0.1 + 0.4 * np.sin(2.0 * times + 0.5),
        "wrist": 0.3 * np.cos(times),
        "finger": 0.02 + 0.015 * np.sin(times),
    }
    positions = np.column_stack([columns[name] for name in joints])
    return Motion(joints, times, positions, frames=np.arange(1.0, len(times) + 1), source="wave")


def write_rig(folder, motion, urdf=URDF):
    """Write rig.urdf and clip.csv."""
    (folder / "rig.urdf").write_text(urdf)
    write_csv(motion, folder / "clip.csv")
    return motion


def distance_from_path(samples, path):
    """Each sample's distance from the straight pieces through the rows of `path`."""
    start, step = path[:-1], np.diff(path, axis=0)
    offset = samples[:, None] - start
    part = np.clip((offset * step).sum(-1) / ((step**2).sum(-1) + 1e-30), 0, 1)
    return np.linalg.norm(offset - part[..., None] * step, axis=-1).min(axis=1)
