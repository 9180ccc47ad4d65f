"""However a file is damaged, its reader gives a sound result or an InputError that names it."""

import gzip
import json
import re
import warnings
from random import Random

import numpy as np
import pytest
from reference import PROJECT
from small_robots import URDF
from test_yaml_files import MAPPING

from pose2robo_ros import InputError, Pose2RoboWarning, load_motion, load_urdf
from pose2robo_ros.formats.bones.dump import open_dump
from pose2robo_ros.formats.bones.mapping import mapping_from_data, read_mapping
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.formats.tables.joint_csv import read_joint_csv
from pose2robo_ros.model.mapping import ROOT_COLUMNS
from pose2robo_ros.model.robot.kinematics import link_poses

ROBOT = parse_urdf(URDF)
ROWS = "".join(f"0.1,0,1,0,0,0.6,0.8,0.{n},-1.5,{n},0.01\n" for n in range(4))
CSV = f"time,{','.join(ROOT_COLUMNS)},shoulder,elbow,wheel,grip,elbow measured\n" + "".join(
    f"{n / 10},{row},-1.4\n" for n, row in enumerate(ROWS.splitlines())
)
MATRIX = [1, 0, 0, 0.5, 0, 0, -1, 0, 0, 1, 0, 0]
HEADER = {
    "format": "pose2robo-dump",
    "version": 1,
    "fps": 30.0,
    "meters_per_unit": 1.0,
    "mapping": {"joints": [{"name": "elbow", "bone": "b"}], "root": {"bone": "a"}},
    "bones": [
        {"name": "a", "parent": None, "rest": MATRIX},
        {"name": "b", "parent": "a", "rest": MATRIX},
    ],
}
FRAMES = [{"frame": n, "world": MATRIX, "pose": [MATRIX, MATRIX]} for n in range(3)]
DUMP = "".join(json.dumps(line) + "\n" for line in [HEADER, *FRAMES])
ODD = [
    *"\0\t\n\r \"',;|.-+#&*!?:<>[]{}\\\xa0\ufeff\u2028\x85",
    *("", "0", "-1", "1e308", "-1e308", "1e999", "1e-320", "9" * 5000, "nan", "NaN", "inf"),
    *("null", "true", "[]", "{}", '""', "[[1]]", "<<", "*first", "!degrees ", "---", "frame"),
    *("time", "(deg)", "<!--", "&#0;", "\\ud800", '"\\U99999999"', "floating", "planar", "骨"),
]


def damaged(text, random):
    pieces = re.findall(r"[\w.]+|.", text, re.DOTALL)
    for _ in range(random.choice([1, 1, 2, 4])):
        at, other = random.randrange(len(pieces)), random.randrange(len(pieces))
        span = random.choice([0, 1, 1, 1, 3, 30])
        pieces[at : at + span] = random.choice(
            [[random.choice(ODD)], [random.choice(ODD)], pieces[other : other + span] or [""]]
        )
    data = bytearray("".join(pieces).encode(random.choice(["utf-8"] * 9 + ["utf-16"])))
    if text is DUMP and random.random() < 0.2:
        data = bytearray(gzip.compress(data, mtime=0))
    if data and random.random() < 0.15:
        data[random.randrange(len(data))] = random.randrange(256)
    return data[: random.randrange(len(data) + 1)] if random.random() < 0.1 else data


def numbers_of_csv(path):
    return read_joint_csv(path, ROBOT).positions


def numbers_of_log(path):
    return read_joint_csv(path, measured=True).positions


def numbers_of_dump(path):
    with open_dump(path) as (rig, chunks):
        if rig.mapping is not None:
            mapping_from_data(rig.mapping, str(path))
        return np.concatenate([rig.rest[None], *(frames.pose for frames in chunks)])


def numbers_of_urdf(path):
    robot = load_urdf(path)
    return link_poses(robot, robot.neutral()).matrices()


def numbers_of_mapping(path):
    return [getattr(joint, "initial_angle_deg", 0.0) for joint in read_mapping(path).joints]


READERS = {
    "csv": (CSV, numbers_of_csv),
    "log": (CSV.replace(",", ";").replace(".", ","), numbers_of_log),
    "unitree": (ROWS, numbers_of_csv),
    "dump": (DUMP, numbers_of_dump),
    "urdf": (URDF, numbers_of_urdf),
    "mapping": (MAPPING, numbers_of_mapping),
}


def survives(kind, seed, path):
    """Whether the damaged file was still read."""
    text, read = READERS[kind]
    path.write_bytes(damaged(text, Random(seed)))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", Pose2RoboWarning)
        try:
            assert np.isfinite(read(path)).all(), seed
        except InputError as error:
            assert path.name in str(error), seed
            return False
    return True


@pytest.mark.parametrize("kind", READERS)
def test_damage_never_gives_a_traceback(kind, tmp_path):
    outcomes = {survives(kind, seed, tmp_path / "damaged") for seed in range(500)}
    assert outcomes == {True, False}


@pytest.mark.filterwarnings("ignore::pose2robo_ros.Pose2RoboWarning")
def test_damage_to_one_row_never_changes_or_drops_another(tmp_path):
    header, *rows = CSV.splitlines(keepends=True)
    path, read = tmp_path / "damaged", 0
    for seed in range(800):
        random = Random(seed)
        hit = random.randrange(len(rows))
        row = damaged(rows[hit].strip(), random) + b"\n"
        path.write_bytes(
            "".join([header, *rows[:hit]]).encode() + row + "".join(rows[hit + 1 :]).encode()
        )
        try:
            found = read_joint_csv(path, ROBOT).positions.tolist()
        except InputError:
            continue
        read += 1
        for n in set(range(len(rows))) - {hit}:
            assert [n / 10, -1.5, n, 0.01] in found, seed
    assert read > 50


@pytest.mark.parametrize("frames", [1, 3])
@pytest.mark.parametrize("scale", [0.0, 1e-200])
def test_a_root_squashed_flat_is_refused(scale, frames, tmp_path):
    with gzip.open(PROJECT / "config" / "demo_arm.jsonl.gz") as file:
        header, *lines = (json.loads(next(file)) for _ in range(1 + frames))
    lines[-1]["world"] = [1, 0, 0, 0, 0, scale, 0, 0, 0, 0, 1, 0]
    path = tmp_path / "flat.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in [header, *lines]))
    with pytest.raises(InputError, match=f"frame {lines[-1]['frame']}: the root has zero scale"):
        load_motion(path, load_urdf(PROJECT / "urdf" / "demo_arm.urdf"))
