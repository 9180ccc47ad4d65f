"""The parts of the launch files that need no ROS."""

import os
import signal
import subprocess
import sys

import pytest

from pose2robo_ros.cli.launching import tether
from pose2robo_ros.cli.launching.values import on_standin, recorded_topics

CHILD = """
import time
try:
    print("running", flush=True)
    time.sleep(30)
except KeyboardInterrupt:
    print("interrupted")
"""
PARENT = """
import os, subprocess, sys
subprocess.run([sys.executable, sys.argv[1], str(os.getpid()), sys.executable, "-c", sys.argv[2]])
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the tether is Linux's")


@on_linux
def test_a_tethered_program_is_interrupted_when_its_parent_is_killed():
    words = [sys.executable, "-c", PARENT, tether.__file__, CHILD]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "running\n"
        parent.send_signal(signal.SIGKILL)
        assert parent.stdout.read() == "interrupted\n"


@on_linux
def test_a_program_is_not_started_once_its_launch_has_gone():
    words = [sys.executable, tether.__file__, str(os.getpid() + 1), "echo", "started"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "")


@pytest.mark.parametrize(
    ("controller", "commands"),
    [
        ("arm hand=finger", {"/bot/arm/joint_trajectory", "/bot/hand/joint_trajectory"}),
        ("joint_states", {"/bot/joint_states"}),
        ("/bot/joint_states=a,b", {"/bot/joint_states"}),
    ],
)
def test_no_recorded_topic_takes_commands(controller, commands):
    topics = set(recorded_topics({"namespace": "bot", "controller": controller}))
    assert not topics & commands
    assert {"/tf", "/bot/pose2robo/sent_trajectory", "/bot/pose2robo/joint_states"} < topics


def test_the_standin_has_a_controller_name_of_its_own_each_time():
    values = {"urdf": "arm.urdf", "xacro": "a:=1", "namespace": "", "controller": ""}
    robot, driving = on_standin(values)
    assert robot["controller"] == driving["controller"] != on_standin(values)[1]["controller"]
    assert (robot["namespace"], robot["xacro"]) == ("standin", "a:=1")
