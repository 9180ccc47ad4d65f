"""Reference cases, and makers' robots from example-robot-data."""

import atexit
import csv
import os
import shutil
import tempfile
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

PROJECT = Path(__file__).resolve().parents[2]
CASES = PROJECT / "test" / "cases"
# Other people's captures and descriptions, which this repository may not hold.
REFERENCE = Path(os.environ.get("POSE2ROBO_REFERENCE", PROJECT.parent / "shared"))
ROBOTS = {
    "g1": "g1_29dof_rev_1_0.urdf",
    "go2": "go2.urdf",
    "panda": "panda.urdf",
    "so101": "so101.urdf",
    "ur5": "ur5_robot.urdf",
}


def reference_path(*parts):
    """A path such as ("cases", "truth"): the project's own if it has it. Skips if nobody has."""
    for folder in (CASES.parent, REFERENCE):
        if folder.joinpath(*parts).exists():
            return folder.joinpath(*parts)
    return pytest.skip(f"{'/'.join(parts)} is other people's data, and is absent")


@cache
def robot_path(name):
    """One of ROBOTS, in a folder that lacks its meshes."""
    original = example_urdf(ROBOTS[name])
    folder = tempfile.mkdtemp(prefix="pose2robo-robot-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(shutil.copy(original, Path(folder, f"{name}.urdf")))


@cache
def example_urdfs():
    """Every URDF of example-robot-data, beside its meshes; none if it is not installed."""
    try:
        files = metadata.files("example-robot-data")
    except metadata.PackageNotFoundError:
        return []
    return sorted(Path(file.locate()) for file in files if file.suffix == ".urdf")


def example_urdf(filename):
    for path in example_urdfs():
        if path.name == filename:
            return path
    return pytest.skip("example-robot-data is not installed")


def read_table(path):
    """A CSV's header and numbers, by the standard library. An empty cell is NaN."""
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return header, np.array([[cell or "nan" for cell in row] for row in rows], dtype=float)
