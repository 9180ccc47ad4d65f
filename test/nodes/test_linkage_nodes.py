"""A four-bar jaw over ROS: the controller gets the motors, and the display a closed loop."""

import numpy as np
import pytest
from linked_robots import JAW_URDF, jaw_rig, jaw_truth
from live_process import start
from live_sender import Sender, until

from pose2robo_ros.formats.bones.dump_writer import frame_lines, header_line

pytest_plugins = ["ros_harness"]
pytest.importorskip("ruckig")
JointState = pytest.importorskip("sensor_msgs.msg").JointState
JointTrajectory = pytest.importorskip("trajectory_msgs.msg").JointTrajectory

LIMITS = """joint_limits:
  neck: {has_acceleration_limits: true, max_acceleration: 10}
  jaw_motor: {has_acceleration_limits: true, max_acceleration: 10}
"""
PATIENT = ("--silence", 30, "--stale-after", 30, "--tracking-tolerance", 9)


def test_live_sends_only_the_motors_and_shows_the_loop_closed(ros, tmp_path):
    truth = jaw_truth()
    wanted = {name: truth[name][-1] for name in ("neck", "passive_jaw", "jaw_motor", "passive_rod")}
    rig, frames = jaw_rig(truth["passive_jaw"], truth["neck"])
    (tmp_path / "limits.yaml").write_text(LIMITS)
    sent = ros.listen(JointTrajectory, "arm/joint_trajectory")
    shown = ros.listen(JointState, "pose2robo/joint_states")
    robot = ros.standin(JAW_URDF)
    words = ("--urdf", JAW_URDF, "--limits", tmp_path / "limits.yaml", "--controller", "arm")
    node = start(ros, *words, "--armed", *PATIENT)

    def has_arrived(states):
        if not states:
            return False
        positions = dict(zip(states[-1].name, states[-1].position, strict=True))
        return np.allclose([positions[name] for name in wanted], list(wanted.values()), atol=1e-4)

    with Sender(node.port, header_line(rig)) as sender:
        until(
            lambda: has_arrived(robot.states) and has_arrived(shown),
            lambda: sender.send(frame_lines(frames[-1:])),
        )
    assert {tuple(message.joint_names) for message in sent} == {("neck", "jaw_motor")}
