"""`connect`: from this process and from users' scripts, on the stand-in and on ros2_control."""

import signal
import sys
import textwrap
from dataclasses import replace

import numpy as np
import pytest
from reference import read_table
from ros_harness import table, wait_for
from ros_rig import JOINTS, wave, write_rig
from ros_robots import Setup
from show_bench import write_show

import pose2robo_ros
from pose2robo_ros import InputError, Motion, SafetyError

pytest.importorskip("rclpy")
from rcl_interfaces.msg import Log
from ros_foreign_robot import ForeignRobot
from sensor_msgs.msg import JointState

pytest_plugins = ["ros_harness", "ros_robots"]
SIGNALS = (signal.SIGINT, signal.SIGTERM)


@pytest.fixture
def connect(ros, monkeypatch):
    monkeypatch.chdir(ros.folder)
    monkeypatch.setenv("ROS_LOG_DIR", str(ros.folder))
    write_rig(ros.folder, wave(1.0))

    def connected(controller="auto", **options):
        options = {"namespace": ros.namespace, "stale_after": 3, "timeout": 30, **options}
        return pose2robo_ros.connect(controller, "rig.urdf", **options)

    return connected


def latest(standin, field="position"):
    return table(standin.states[-1:], JOINTS, field)[1][0]


def is_still(standin):
    return np.abs(latest(standin, "velocity")).max() < 1e-9


def test_one_connection_plays_pauses_and_runs_a_show(ros, connect):
    standin = ros.standin("rig.urdf")
    logged = ros.listen(Log, "/rosout")
    handlers = [signal.getsignal(number) for number in SIGNALS]
    motion = wave(2.0)
    with connect() as robot:
        with pytest.raises(SafetyError, match="above the limit"):
            robot.play(motion, speed=3)
        with pytest.raises(InputError, match='did you mean "speed"'):
            robot.play("clip.csv", sped=2)

        run = robot.play(motion, log="log.csv")
        with pytest.raises(InputError, match="still playing"):
            robot.play(motion)
        with pytest.raises(TimeoutError):
            run.wait(0.01)
        wait_for(lambda: run.state == "playing")
        run.pause()
        assert run.state == "paused" and 0 < run.progress < 1
        assert is_still(standin)
        run.resume()
        assert run.wait() == "done"
        np.testing.assert_allclose(latest(standin), motion.positions[-1], atol=1e-5)
        assert read_table(ros.folder / "log.csv")[1][-1, -1] == pytest.approx(2.0)

        with robot.show(write_show(ros.folder, {"sweep": "wait"})) as show:
            assert show.clips == ("bow", "sweep", "shake")
            with pytest.raises(InputError, match="the clips are"):
                show.cue("bwo")
            cues = [show.cue(name) for name in ("bow", "sweep", "shake")]
            cues[1].cancel()
            assert [cue.wait() for cue in cues] == ["interrupted", "cancelled", "done"]
            last = show.cue("bow")
        assert (show.state, last.wait()) == ("stopped", "interrupted")
        assert is_still(standin)
        assert [signal.getsignal(number) for number in SIGNALS] == handlers
    with pytest.raises(InputError, match="closed"):
        robot.play(motion)
    ours = [each.msg for each in logged if each.name == f"{ros.namespace[1:]}.pose2robo"]
    assert {"playing", "paused", "done", 'playing "shake"'} <= set(ours)


SCRIPT = """
import sys, time
import pose2robo_ros
{before}
with pose2robo_ros.connect("auto", "rig.urdf", namespace=sys.argv[1], stale_after=3) as robot:
    run = robot.play("clip.csv")
    while run.progress < 0.02:
        time.sleep(0.05)
    print("under way", flush=True)
{during}
"""
OWN_NODE = "import rclpy; rclpy.init(); node = rclpy.create_node('mine')"


@pytest.mark.parametrize(
    ("before", "during", "sent", "error"),
    [
        ("", "1 / 0", None, "ZeroDivisionError"),
        (OWN_NODE, "rclpy.spin(node)", signal.SIGINT, "Traceback"),
        ("", "while True: pass", signal.SIGKILL, None),
    ],
    ids=["an exception", "Ctrl-C beside its own node", "killed"],
)
def test_the_robot_is_braked_however_a_script_ends(ros, before, during, sent, error):
    write_rig(ros.folder, wave(40.0))
    standin = ros.standin("rig.urdf")
    commanded = ros.listen(JointState, "pose2robo/joint_states")
    code = SCRIPT.format(before=before, during=textwrap.indent(during, "    "))
    script = ros.run(sys.executable, "-c", code, ros.namespace)
    script.says("under way")
    if sent:
        script.signal(sent)
    script.popen.wait(30)
    if error:
        assert error in script.err and "stopped" in script.err
    wait_for(lambda: "stopped" in script.err, "the end of the brake")
    assert is_still(standin) and "braking" in script.err
    np.testing.assert_allclose(latest(standin), table(commanded[-1:], JOINTS)[1][0], atol=1e-6)


def test_an_exception_in_the_block_leaves_a_controller_at_rest(connect, start_robot):
    controller = start_robot(Setup("rig.urdf", {"arm": JOINTS}))
    with pytest.raises(ZeroDivisionError), connect() as robot:
        run = robot.play(wave(40.0))
        wait_for(lambda: run.state == "playing" and controller.positions()["shoulder"] > 0.6)
        raise ZeroDivisionError
    assert run.state == "stopped"
    since = controller.count("arm")
    wait_for(lambda: controller.count("arm") > since + 30)
    assert np.ptp(controller.reference("arm", since)[1], axis=0).max() < 1e-9


def test_a_fault_is_raised_by_wait_or_else_when_the_block_ends(ros, connect):
    robot = ForeignRobot(ros, {"arm": JOINTS})
    with pytest.raises(SafetyError, match="tracking error"), connect("arm") as connection:
        for waits in (True, False):
            run = connection.play(wave(20.0))
            wait_for(lambda run=run: run.state == "playing")
            robot.frozen = True
            if waits:
                with pytest.raises(SafetyError, match=r"tracking error at frame \d+ of"):
                    run.wait()
                robot.frozen = False
        wait_for(lambda: run.state == "failed")


def test_a_robot_without_joint_states_goes_on_from_where_the_last_run_left_it(ros, connect):
    commands = ros.listen(JointState, "commands")
    nudge = Motion(JOINTS, [0.0], [[0.1, 0, 0, 0]])
    with connect("commands", start_pose=dict.fromkeys(JOINTS, 0.0)) as robot:
        robot.play(nudge).wait()
        robot.play(replace(nudge, positions=2 * nudge.positions)).wait()
    shoulder = table(commands, ["shoulder"])[1][:, 0]
    assert shoulder[-1] == pytest.approx(0.2) and np.diff(shoulder).min() > -1e-9


@pytest.mark.parametrize(
    ("options", "problem"),
    [({"tracking_tolerance": np.nan}, "above 0"), ({"limit_scal": 0.5}, 'mean "limit_scale"')],
)
def test_a_wrong_argument_is_named(connect, options, problem):
    with pytest.raises(InputError, match=problem):
        connect(**options)
