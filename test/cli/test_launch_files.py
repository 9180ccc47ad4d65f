"""The launch files under the real `ros2 launch`, where it is installed, and the RViz files."""

import signal
import time

import numpy as np
import pytest
import yaml
from reference import PROJECT, read_table
from ros_harness import table, wait_for
from ros_rig import JOINTS, wave, write_rig
from ros_robots import Setup, installed_program

pytest_plugins = ["ros_harness", "ros_robots"]
ON_THE_ARM = ["motion:=clip.csv", "urdf:=rig.urdf", "controller:=arm", "stale_after:=3"]


@pytest.fixture
def launch(ros):
    pytest.importorskip("ros2launch")

    def run(name, *words):
        file = PROJECT / "launch" / f"{name}.launch.py"
        words = [file, f"namespace:={ros.namespace}", "rviz:=false", *words]
        return ros.run("ros2", "launch", *words, env={"PYTHONUNBUFFERED": "1"})

    return run


@pytest.fixture
def recorder():
    pytest.importorskip("rosbag2_py")
    installed_program("robot_state_publisher", "robot_state_publisher")


def moving_arm(ros, launch, start_real_robot, *words):
    write_rig(ros.folder, wave(60.0))
    robot = start_real_robot(Setup("rig.urdf", {"arm": JOINTS}))
    process = launch("play", *ON_THE_ARM, *words)
    process.says("] playing")
    return robot, process


def stays_still(robot, seconds=0.5):
    since = robot.count("arm")
    time.sleep(seconds)
    return not np.ptp(robot.reference("arm", since)[1], axis=0).any()


def message_counts(ros):
    bag = yaml.safe_load((ros.folder / "run" / "metadata.yaml").read_text())
    return {
        each["topic_metadata"]["name"].removeprefix(ros.namespace): each["message_count"]
        for each in bag["rosbag2_bagfile_information"]["topics_with_message_count"]
    }


def children_of(process):
    import psutil  # launch needs it too

    return psutil.Process(process.popen.pid).children()


def test_play_with_no_arguments_plays_the_demo_on_the_standin(ros, launch):
    process = launch("play", "log:=log.csv")
    assert process.wait(90) == 0 and "] done" in process.out, process.out
    assert "ERROR" not in process.out + process.err
    header, rows = read_table(ros.folder / "log.csv")
    assert np.ptp(rows[:, header.index("elbow measured")]) > 1


def test_ctrl_c_brakes_and_is_no_error(launch):
    process = launch("play")
    process.says("] playing")
    process.signal(signal.SIGINT)
    assert process.wait() == 0, process.out
    assert "] stopped" in process.out and "ERROR" not in process.out + process.err


def test_sigterm_ends_the_launch_only_once_the_robot_has_stopped(ros, launch, start_real_robot):
    robot, process = moving_arm(ros, launch, start_real_robot)
    (player,) = children_of(process)
    process.signal(signal.SIGTERM)
    assert process.popen.wait(30) != 0
    assert not player.is_running()
    assert stays_still(robot)


def test_the_robot_brakes_when_the_launch_is_killed(ros, launch, start_real_robot, recorder):
    robot, process = moving_arm(ros, launch, start_real_robot, "record:=true", "bag:=run")
    children = children_of(process)
    process.signal(signal.SIGKILL)
    try:
        wait_for(lambda: stays_still(robot), "the robot to stop", seconds=5)
        wait_for(lambda: not any(map(is_alive, children)), "every child to end", seconds=15)
    finally:
        for child in filter(is_alive, children):
            child.terminate()
    assert (ros.folder / "run" / "metadata.yaml").is_file()


def is_alive(child):
    import psutil

    try:
        return child.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_failed_run_fails_the_launch(ros, launch):
    write_rig(ros.folder, wave(1.0))
    process = launch("play", *ON_THE_ARM, "timeout:=0.5")
    assert process.wait() == 1
    assert "play failed with exit status 1" in process.out + process.err


def test_the_demo_is_never_sent_to_a_named_controller(launch):
    process = launch("play", "controller:=arm")
    assert process.wait() == 1
    assert "required: motion" in process.out + process.err


@pytest.mark.parametrize("transport", ["action", "topic"])
def test_a_recording_has_the_trajectories_and_moves_no_robot(
    ros, launch, start_real_robot, recorder, transport
):
    write_rig(ros.folder, wave(2.0))
    robot = start_real_robot(Setup("rig.urdf", {"arm": JOINTS}))
    process = launch("play", *ON_THE_ARM, "record:=true", "bag:=run", f"transport:={transport}")
    assert process.wait() == 0, process.out
    counts = message_counts(ros)
    for topic in ("/tf", "/joint_states", "/pose2robo/joint_states", "/pose2robo/sent_trajectory"):
        assert counts.get(topic), counts
    assert not [topic for topic in counts if topic.startswith("/arm")]
    since = robot.count("arm")
    assert ros.run("ros2", "bag", "play", "run", "--rate", 2).wait() == 0
    assert not np.ptp(robot.reference("arm", since)[1], axis=0).any()


def test_live_shows_the_robot_before_the_first_frame(ros, launch, recorder):
    from tf2_msgs.msg import TFMessage

    transforms = ros.listen(TFMessage, "/tf")
    process = launch("live", "record:=true", "port:=0")

    def parents():
        return {each.header.frame_id for sent in list(transforms) for each in sent.transforms}

    process.wait_for(lambda: "world" in parents() and len(parents()) > 6, "every link's frame")


def test_the_displays_take_the_urdf_from_the_robot(ros, launch, start_real_robot, recorder):
    from tf2_msgs.msg import TFMessage

    write_rig(ros.folder, wave(60.0))
    start_real_robot(Setup("rig.urdf", {"arm": JOINTS}))
    transforms = ros.listen(TFMessage, "/tf")
    process = launch("play", "motion:=clip.csv", "controller:=auto", "record:=true")

    def parents():
        sent = [each for message in list(transforms) for each in message.transforms]
        return {each.child_frame_id: each.header.frame_id for each in sent}

    process.wait_for(lambda: {"commanded/base", "commanded/elbow_link"} <= set(parents()))
    assert parents()["commanded/base"] == "base"


def test_a_robot_that_never_describes_itself_fails_the_launch(launch, recorder):
    process = launch("play", "motion:=clip.csv", "controller:=auto", "record:=true", "timeout:=1")
    assert process.wait() == 1
    assert "robot_description in 1 s" in process.out + process.err


def test_the_demo_show_takes_a_cue_and_records_its_events(ros, launch, recorder):
    from std_msgs.msg import String

    events = ros.listen(String, "pose2robo/events")
    process = launch("show", "record:=true", "bag:=run")
    process.wait_for(events.copy, "the idle")
    assert ros.call("pose2robo/cue/nod").success
    process.wait_for(lambda: any("nod" in each.data for each in list(events)), "the nod")
    process.signal(signal.SIGINT)
    assert process.wait() == 0, process.out
    counts = message_counts(ros)
    assert counts["/pose2robo/events"] and "/pose2robo/cue" not in counts


def test_preview_passes_its_arguments_on(ros, launch):
    from sensor_msgs.msg import JointState

    motion = write_rig(ros.folder, wave(1.0))
    states = ros.listen(JointState, "joint_states")
    words = ["motion:=clip.csv", "rate:=20", "speed:=2", "loop:=false", "subscribers:=1"]
    assert launch("preview", *words).wait() == 0
    wait_for(lambda: len(states) == 11, "every tick")
    np.testing.assert_allclose(table(states, JOINTS)[1], motion.positions[::3], atol=2e-6)


@pytest.mark.parametrize(
    ("name", "robots"),
    [
        ("preview", {"robot_description": ""}),
        ("robot", {"robot_description": "", "pose2robo/robot_description": "commanded"}),
    ],
)
def test_rviz_shows_each_robot_from_a_latched_description(name, robots):
    config = yaml.safe_load((PROJECT / "config" / f"{name}.rviz").read_text())
    displays = config["Visualization Manager"]["Displays"]
    models = [each for each in displays if each["Class"] == "rviz_default_plugins/RobotModel"]
    assert {each["Description Topic"]["Value"]: each["TF Prefix"] for each in models} == robots
    assert {each["Description Topic"]["Durability Policy"] for each in models} == {
        "Transient Local"
    }
