"""What a command says does not end up in what it writes."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from pose2robo_ros import load_motion
from pose2robo_ros.model.resources import demo_clip, demo_urdf

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="needs /dev/stdout")


def piped(*words):
    command = [sys.executable, "-m", "pose2robo_ros", *words, "--urdf", demo_urdf()]
    return subprocess.run([*command, "-o", "/dev/stdout"], capture_output=True, check=True)


def test_a_fitted_motion_can_be_piped_on(tmp_path):
    done = piped("fit", demo_clip())
    (tmp_path / "piped.csv").write_bytes(done.stdout)
    assert load_motion(tmp_path / "piped.csv").duration >= 9.6
    assert b"9.600 s" in done.stderr


def test_an_expanded_robot_can_be_piped_on():
    done = piped("urdf")
    assert ElementTree.fromstring(done.stdout).tag == "robot"
    assert b"movable joints" in done.stderr
