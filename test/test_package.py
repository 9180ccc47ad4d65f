"""The package as users get it: each way to install it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reference import PROJECT, read_table

import pose2robo_ros

pytest_plugins = ["ros_harness"]
ARM = [PROJECT / "config" / "demo_arm.jsonl.gz", "--urdf", PROJECT / "urdf" / "demo_arm.urdf"]
OPTIONAL = "bpy collada matplotlib mujoco rclpy rosbags ruckig simdjson trimesh viser xacro"


@pytest.fixture
def without_extras(tmp_path_factory, tmp_path):
    """Run `pose2robo` where importing an optional package fails, in its child processes too."""
    blockers = tmp_path_factory.mktemp("blockers")
    for name in OPTIONAL.split():
        (blockers / f"{name}.py").write_text(f"raise ModuleNotFoundError('absent', name='{name}')")

    def run(*words):
        command = [sys.executable, "-m", "pose2robo_ros", *map(str, words)]
        # In a colcon workspace, the package itself is found through PYTHONPATH.
        search_path = filter(None, [str(blockers), os.environ.get("PYTHONPATH")])
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(search_path)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60
        )

    return run


def test_files_are_solved_checked_and_fitted_with_no_extra(without_extras):
    for words in (
        ["solve", *ARM, "-o", "solved.csv"],
        ["fit", "solved.csv", *ARM[1:], "--limit-scale", "0.3", "-o", "fitted.csv"],
        ["check", "fitted.csv", *ARM[1:], "--limit-scale", "0.3"],
        ["export", "fitted.csv", *ARM[1:], "--format", "mjlab", "-o", "clip.npz"],
        ["blender-extension"],
    ):
        done = without_extras(*words)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("words", "extra"),
    [
        (["demo"], "standalone"),
        (["play", *ARM], "standalone"),
        (["live", *ARM[1:]], "standalone"),
        (["standin", *ARM[1:], "--controller", "arm"], "standalone"),
        (["rehearse", *ARM], "physics"),
        (["view", *ARM], "view"),
        (["check", *ARM, "--plot", "check.png"], "plot"),
        (["export", *ARM, "--format", "bag", "-o", "bag"], "bag"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else value,
)
def test_a_command_that_lacks_a_package_says_what_to_install(
    without_extras, tmp_path, words, extra
):
    done = without_extras(*words)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert f'pip install ".[{extra}]"' in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.fixture
def source(tmp_path):
    """A copy, since a build litters its source folder."""
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "log")
    return shutil.copytree(PROJECT, tmp_path / "src" / "pose2robo_ros", ignore=litter)


def installed_at(prefix):
    (package,) = prefix.glob("**/*-packages/pose2robo_ros")
    environment = {**os.environ, "PYTHONPATH": str(package.parent)}
    ask = "from pose2robo_ros.model.resources import share_folder; print(share_folder())"
    share = subprocess.check_output([sys.executable, "-c", ask], env=environment, cwd=prefix)
    assert Path(share.decode().strip()) == prefix / "share" / "pose2robo_ros"
    return environment


def test_the_demo_runs_from_a_wheel_in_another_folder(ros, source, tmp_path):
    pytest.importorskip("wheel")
    pip, prefix = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "prefix"
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *offline, "--wheel-dir", tmp_path, source], check=True)
    shutil.rmtree(source)
    elsewhere = ["--ignore-installed", "--prefix", prefix]
    subprocess.run([*pip, "install", *offline, *elsewhere, *tmp_path.glob("*.whl")], check=True)
    demo = ros.run(prefix / "bin" / "pose2robo", "demo", env=installed_at(prefix))
    assert demo.wait(90) == 0, demo.err
    header, rows = read_table(tmp_path / "pose2robo_demo.csv")
    assert np.ptp(rows[:, header.index("elbow measured")]) > 1


def test_colcon_builds_it_and_ros2_run_finds_a_command(source, tmp_path):
    pytest.importorskip("colcon_ros")
    build = subprocess.run(
        [sys.executable, "-m", "colcon", "build"], cwd=tmp_path, capture_output=True, text=True
    )
    assert build.returncode == 0, build.stdout + build.stderr
    prefix = tmp_path / "install" / "pose2robo_ros"
    assert (prefix / "share/ament_index/resource_index/packages/pose2robo_ros").is_file()
    assert (prefix / "share/pose2robo_ros/launch/play.launch.py").is_file()
    command = prefix / "lib" / "pose2robo_ros" / "pose2robo"
    assert os.access(command, os.X_OK)
    solve = [sys.executable, command, "solve", *ARM, "-o", tmp_path / "out.csv"]
    subprocess.run(solve, env=installed_at(prefix), cwd=tmp_path, check=True)
    assert len(read_table(tmp_path / "out.csv")[1]) == 289


def test_a_type_checker_sees_each_public_name_with_its_own_type(tmp_path):
    pytest.importorskip("mypy")
    lines = [f"reveal_type(pose2robo_ros.{name})" for name in pose2robo_ros.__all__]
    (tmp_path / "user.py").write_text("\n".join(["import pose2robo_ros", *lines]))
    # From the project's folder, so that the lint's settings and its cache serve.
    command = [sys.executable, "-m", "mypy", tmp_path / "user.py"]
    checked = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    types = re.findall(r'Revealed type is "(.*)"', checked.stdout)
    assert checked.returncode == 0, checked.stdout
    assert [each.startswith("def (") for each in types] == [True] * len(lines)
