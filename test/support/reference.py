"""Reference robots and cases. Tests that need them skip where they are absent."""

import csv
import os
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

PROJECT = Path(__file__).resolve().parents[2]
REFERENCE = Path(os.environ.get("POSE2ROBO_REFERENCE", PROJECT.parent / "shared"))
ROBOTS = ("g1", "go2", "panda", "so101", "ur5")


def reference_path(*parts):
    path = REFERENCE.joinpath(*parts)
    if not path.exists():
        pytest.skip("the reference data is absent")
    return path


def robot_path(name):
    """One of ROBOTS, without its meshes."""
    return reference_path("robots", f"{name}.urdf")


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
