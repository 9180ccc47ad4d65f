"""The show as a process: as a preview, on the stand-in, and on ros2_control if it is there."""

import json
import os
import pty
import signal
import sys
import time

import numpy as np
import pytest
from reference import read_table
from ros_harness import finish, table, wait_for
from ros_rig import JOINTS, URDF
from ros_robots import Setup, accelerations
from show_bench import PERIOD, seam_times, some_clips, write_show

pytest_plugins = ["ros_harness", "ros_robots"]
ACCELERATION = 6.0
ON_ROBOT = ["--urdf", "rig.urdf", "--limits", "limits.yaml", "--controller", "arm"]


@pytest.fixture
def events(ros):
    """A function that gives the events so far. It also writes the show's files."""
    from std_msgs.msg import String

    write_show(ros.folder, {"sweep": "wait"})
    (ros.folder / "rig.urdf").write_text(URDF)
    entry = {"has_acceleration_limits": True, "max_acceleration": ACCELERATION}
    (ros.folder / "limits.yaml").write_text(
        json.dumps({"joint_limits": dict.fromkeys(JOINTS, entry)})
    )
    messages = ros.listen(String, "pose2robo/events")
    return lambda: [json.loads(message.data) for message in list(messages)]


def told(events, clip, kind):
    return [each for each in events() if (each["clip"], each["event"]) == (clip, kind)]


def test_a_preview_takes_cues_by_service_topic_and_key_and_logs_the_whole_show(ros, events):
    from std_msgs.msg import String

    ours, theirs = pty.openpty()
    in_front = (
        "import os, sys; os.setsid(); os.dup2(os.open(sys.argv[1], os.O_RDWR), 0); "
        "os.execv(sys.executable, [sys.executable, '-m', 'pose2robo_ros', *sys.argv[2:]])"
    )
    words = ["show", "show.yaml", "--urdf", "rig.urdf", "--log", "log.csv"]
    inside = ["--ros-args", "-r", f"__ns:={ros.namespace}"]
    show = ros.run(sys.executable, "-c", in_front, os.ttyname(theirs), *words, *inside)
    show.says("[3] shake")
    assert ros.call("pose2robo/cue/bow").success
    cue = ros.publisher(String, "pose2robo/cue")
    cue.publish(String(data="bwo"))
    cue.publish(String(data="sweep"))
    show.says("the clips are: bow, sweep, shake")
    show.wait_for(lambda: told(events, "sweep", "end"))
    os.write(ours, b"\x1b[A")
    show.wait_for(lambda: events()[-1]["clip"] == "idle")
    os.write(ours, b"3")
    show.wait_for(lambda: told(events, "shake", "end"))
    show.signal(signal.SIGINT)
    assert show.wait() == 0
    assert [each["name"] for each in events() if each["event"] == "marker"] == ["low", "top"]
    header, rows = read_table(ros.folder / "log.csv")
    assert rows[:, header.index("shoulder")].max() == pytest.approx(0.7, abs=0.01)
    assert rows[:, header.index("shoulder")].min() == pytest.approx(-0.5, abs=0.01)


def test_a_looping_preview_announces_each_pass(ros, events):
    from sensor_msgs.msg import JointState

    states = ros.listen(JointState, "joint_states")
    player = ros.start("play", "bow.csv", "--urdf", "rig.urdf", "--loop", "--speed", "2")
    player.wait_for(lambda: len(told(events, "bow", "marker")) > 2)
    stamps, shoulder = table(states, ["shoulder"])
    marker = told(events, "bow", "marker")[1]
    assert (marker["name"], marker["frame"]) == ("low", 31)
    assert np.interp(marker["stamp"], stamps, shoulder[:, 0]) > 0.6
    assert [each["event"] for each in events()][-6:].count("end") == 2


def test_play_announces_a_clip_on_a_robot(ros, events, start_robot):
    start_robot(Setup("rig.urdf", {"arm": list(JOINTS)}))
    assert ros.start("play", "bow.csv", *ON_ROBOT).wait() == 0
    assert [each["event"] for each in events()] == ["start", "marker", "end"]
    assert not events()[-1]["interrupted"]


@pytest.mark.parametrize("command", [["show", "show.yaml"], ["play", "idle.csv", "--loop"]])
def test_the_idle_has_its_period_on_a_controller(ros, events, start_robot, command):
    passes = 8 if command[0] == "show" else 3
    robot = start_robot(Setup("rig.urdf", {"arm": list(JOINTS)}))
    player = ros.start(*command, *ON_ROBOT)
    player.wait_for(lambda: told(events, "idle", "end"))
    first = robot.count("arm")
    time.sleep((passes + 1.2) * PERIOD)
    stamps, reference = robot.reference("arm", first)
    player.signal(signal.SIGINT)
    assert player.wait() == 130, player.err
    seams = seam_times(stamps - stamps[0], reference[:, 0])
    period = (seams[passes] - seams[0]) / passes
    print(f"period {period:.6f} s")
    assert period == pytest.approx(PERIOD, rel=0.002)


def test_a_storm_of_cues_breaks_no_limit_and_a_killed_show_comes_to_rest(ros, events, start_robot):
    from std_msgs.msg import String

    robot = start_robot(Setup("rig.urdf", {"arm": list(JOINTS)}))
    show = ros.start("show", "show.yaml", *ON_ROBOT)
    show.wait_for(lambda: told(events, "idle", "start"))
    cue, random = ros.publisher(String, "pose2robo/cue"), np.random.default_rng(1)
    for _ in range(30):
        cue.publish(String(data=str(random.choice(list(some_clips())))))
        time.sleep(random.choice([0.02, 0.2, 0.5, 1.8]))
    assert "error" not in show.err
    show.signal(signal.SIGKILL)
    time.sleep(6)  # the most that a message covers, and a brake
    stamps, reference = robot.reference("arm")
    assert np.ptp(reference[-50:], axis=0).max() == 0
    assert (np.abs(reference[:, :2]).max(axis=0) <= [2, 1]).all() and np.ptp(reference[:, 0]) > 0.5
    used = np.abs(accelerations(stamps, reference)).max(axis=1) / ACCELERATION
    print(f"acceleration over its limit: worst {used.max():.3f}")
    # The fitted clip runs at its limit, and a controller's stamps are not its cycle's exact times.
    assert np.percentile(used, 99) < 1.05 and used.max() < 2


def test_a_behaviour_tree_can_list_play_and_cancel_by_action(ros, events):
    pytest.importorskip("play_motion2_msgs")
    from action_msgs.msg import GoalStatus
    from play_motion2_msgs.action import PlayMotion2
    from play_motion2_msgs.srv import IsMotionReady, ListMotions

    def ask(name):
        return ros.send_goal(PlayMotion2, "play_motion2", PlayMotion2.Goal(motion_name=name))

    def is_ready(name):
        request = IsMotionReady.Request(motion_key=name)
        return ros.request(IsMotionReady, "play_motion2/is_motion_ready", request).is_ready

    ros.standin("rig.urdf")
    show = ros.start("show", "show.yaml", *ON_ROBOT, "--stale-after", 3)
    listed = ros.request(ListMotions, "play_motion2/list_motions", ListMotions.Request())
    assert listed.motion_keys == ["bow", "sweep", "shake"]
    assert is_ready("bow") and not is_ready("bwo") and not ask("bwo").accepted

    replaced, played = ask("bow"), ask("shake")
    assert finish(replaced).status == GoalStatus.STATUS_ABORTED
    end = finish(played)
    assert (end.status, end.result.success) == (GoalStatus.STATUS_SUCCEEDED, True)
    assert not show.wait_for(lambda: told(events, "shake", "end"))[0]["interrupted"]
    show.says("back to the idle")

    cancelled = ask("bow")
    show.wait_for(lambda: told(events, "bow", "start"))
    cancelled.cancel_goal_async()
    end = finish(cancelled)
    assert (end.status, end.result.success) == (GoalStatus.STATUS_CANCELED, False)
    assert show.wait_for(lambda: told(events, "bow", "end"))[0]["interrupted"]

    unfinished = ask("sweep").get_result_async()
    assert ros.call("pose2robo/stop").success and show.wait() == 0
    wait_for(unfinished.done, "the result of the last goal", seconds=5)
    assert "interrupted" in unfinished.result().result.error


def test_a_paused_show_lets_others_move_the_robot_and_leads_in_from_there(ros, events):
    pytest.importorskip("control_msgs")
    from control_msgs.action import FollowJointTrajectory
    from trajectory_msgs.msg import JointTrajectory

    from pose2robo_ros.nodes.messages import trajectory_message

    def shoulder():
        return table(standin.states[-1:], ["shoulder"])[1][0, 0]

    standin = ros.standin("rig.urdf")
    sent = ros.listen(JointTrajectory, "pose2robo/sent_trajectory")
    show = ros.start("show", "show.yaml", *ON_ROBOT, "--stale-after", 3)
    show.wait_for(lambda: told(events, "idle", "start"))
    assert ros.call("pose2robo/pause").success
    show.says("paused")

    renamed = ["--ros-args", "-r", "__node:=other"]
    other = ros.start("play", "bow.csv", *ON_ROBOT, "--paused", "--stale-after", 3, *renamed)
    other.says("paused")
    assert ros.call("pose2robo/play").success
    show.says("another pose2robo")
    assert ros.call("other/stop").success and other.wait() == 0

    away = trajectory_message(JOINTS, np.array([1.0]), np.array([[-0.6, 0.3, 0, 0]]))
    goal = FollowJointTrajectory.Goal(trajectory=away)  # as MoveIt sends it
    finish(ros.send_goal(FollowJointTrajectory, "arm/follow_joint_trajectory", goal))
    assert shoulder() == pytest.approx(-0.6, abs=0.01)
    count = len(sent)
    assert ros.call("pose2robo/play").success
    show.wait_for(lambda: shoulder() > -0.2, "the lead-in")
    assert sent[count].points[0].positions == pytest.approx(away.points[0].positions, abs=1e-6)
    assert show.err.count("error") == 1


def test_the_demo_runs_its_show_to_the_end(ros):
    demo = ros.run(sys.executable, "-m", "pose2robo_ros", "demo", "--show")
    assert demo.wait(90) == 0, demo.err
    header, rows = read_table(ros.folder / "pose2robo_demo.csv")
    assert rows[:, header.index("elbow measured")].min() == pytest.approx(-np.pi / 3, abs=0.01)
