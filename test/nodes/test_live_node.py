"""`pose2robo live` as a process, with a real subscriber and the stand-in."""

import re
import signal
import sys
from itertools import pairwise

import numpy as np
import pytest
from live_curves import assert_within, limits_of, run_by_controller
from live_process import animating, start
from live_sender import Sender, frame, header
from physics_robots import joint, link, urdf_of
from reference import PROJECT, read_table
from ros_harness import seconds, table, wait_for

from pose2robo_ros.api.load import ReadOptions, load_motion, open_bones
from pose2robo_ros.authoring.retarget.live import LiveRetargeter
from pose2robo_ros.formats.bones.dump import open_dump
from pose2robo_ros.formats.bones.dump_writer import frame_lines, header_line
from pose2robo_ros.formats.description.urdf import load_urdf
from pose2robo_ros.model.resources import demo_clip, demo_urdf, share_folder
from pose2robo_ros.model.rig import BoneFrames
from pose2robo_ros.trajectory.curve.trajectory import Trajectory

pytest_plugins = ["ros_harness"]
pytest.importorskip("ruckig")
JointState = pytest.importorskip("sensor_msgs.msg").JointState
JointTrajectory = pytest.importorskip("trajectory_msgs.msg").JointTrajectory
DiagnosticArray = pytest.importorskip("diagnostic_msgs.msg").DiagnosticArray
GetParameters = pytest.importorskip("rcl_interfaces.srv").GetParameters
ListParameters = pytest.importorskip("rcl_interfaces.srv").ListParameters
PoseStamped = pytest.importorskip("geometry_msgs.msg").PoseStamped

URDF = """<robot name="arm"><link name="a"/><link name="b"/><link name="c"/>
<joint name="elbow" type="revolute"><parent link="a"/><child link="b"/><axis xyz="0 0 1"/>
<limit lower="-2" upper="2" effort="9" velocity="1" acceleration="5" jerk="50"/></joint>
<joint name="shadow" type="continuous"><parent link="b"/><child link="c"/>
<mimic joint="elbow" multiplier="-2" offset="0.1"/></joint></robot>"""
LIMITS = limits_of(1.0, 5.0, 50.0)
HUMAN_CLIP = share_folder() / "config" / "demo_human.bvh"
PATIENT = ("--silence", 30, "--stale-after", 30, "--tracking-tolerance", 9)


@pytest.fixture
def urdf(tmp_path):
    (tmp_path / "arm.urdf").write_text(URDF)
    return tmp_path / "arm.urdf"


def start_preview(ros, *words, **options):
    """The node, and a list that fills with its joint states."""
    states = ros.listen(JointState, "joint_states")
    node = start(ros, *words, **options)
    wait_for(lambda: ros.node.count_publishers("joint_states"), "the publisher")
    return node, states


class Cell:
    """The stand-in, a live node that drives it, and all that passes between them."""

    def __init__(self, ros, urdf, *words):
        self.sent = ros.listen(JointTrajectory, "arm/joint_trajectory")
        self.reports = ros.listen(DiagnosticArray, "diagnostics")
        self.robot = ros.standin(urdf)
        self.node = start(ros, "--urdf", urdf, "--controller", "arm", *PATIENT, *words)
        self.node.wait_for(lambda: self.reports, "diagnostics")

    @property
    def position(self):
        return self.robot.states[-1].position[0]

    @property
    def report(self):
        return self.reports[-1].status[0]

    def away(self):
        """An angle that is over 1.5 s from here."""
        return -1.9 if self.position > 0 else 1.9

    def wait_for_motion(self):
        """By distance, since on a busy machine the robot hesitates and may never be fast."""
        origin = self.position
        try:
            self.node.wait_for(lambda: abs(self.position - origin) > 0.15, "motion")
        except AssertionError as error:
            pytest.fail(f"{error}\n{self.node.out}\n{self.node.err}\n{self.robot.err}")

    def wait_for_rest(self):
        def resting():
            end = self.sent[-1]
            ended = seconds(end.header.stamp) + point_time(end.points[-1])
            states = self.robot.states[-20:]
            is_still = len({state.position[0] for state in states}) == 1
            return seconds(states[-1].header.stamp) > ended + 0.3 and is_still

        wait_for(resting, "the robot to rest")
        return self.position

    def assert_no_limit_was_broken(self):
        assert not re.search("rejected a trajectory: (?!it ends in the past)", self.robot.err)
        _, positions = table(self.robot.states, ["elbow"])
        assert np.abs(positions).max() <= 2 + 1e-9
        # A motion's first message only holds the pose, and has no stamp.
        stamped = [message for message in self.sent if message.header.stamp.sec]
        streams = [as_stream(message, stamped[0].header.stamp.sec) for message in stamped]
        for stream in streams:
            assert_within(run_by_controller([stream])[1], LIMITS)
        # Not every one: on a busy machine this test misses messages, and the clock is corrected.
        steps = [
            abs(new.states(at) - old.states(at)).max() for (_, old), (at, new) in pairwise(streams)
        ]
        assert np.quantile(steps, 0.8) < 1e-3, "a trajectory continues the one before"


def point_time(point):
    return seconds(point.time_from_start)


def as_stream(message, origin):
    """When it begins, and the trajectory on a clock that is 0 at `origin`."""
    start = message.header.stamp.sec - origin + message.header.stamp.nanosec * 1e-9
    points = [[p.positions, p.velocities, p.accelerations] for p in message.points]
    times = [start + point_time(point) for point in message.points]
    fields = np.transpose(points, (1, 0, 2))[..., :1]
    return start, Trajectory.through(("elbow",), times, fields)


def test_preview_publishes_every_frame_of_a_piped_dump_unchanged(ros, tmp_path):
    urdf, clip = demo_urdf("humanoid"), demo_clip("humanoid")
    roots = ros.listen(PoseStamped, "pose2robo/root_pose")
    node, states = start_preview(ros, "--urdf", urdf, "--log", "log.csv")
    with open_dump(clip) as (rig, chunks):
        frames = BoneFrames.join(list(chunks))
    with Sender(node.port, header_line(rig)) as sender:
        greeting = frame_lines(frames[:1])
        node.wait_for(lambda: sender.send(greeting) or (states and roots), "a first pose")
        sender.send(frame_lines(frames[1:91]))
    node.says("disconnected")
    assert ros.call("pose2robo/stop").success
    assert node.wait() == 0
    motion = load_motion(clip, load_urdf(urdf))
    expected = motion.positions[1:91]
    assert np.ptp(expected, axis=0).max() > 0.3
    wait_for(lambda: np.allclose(table(states[-1:], motion.joint_names)[1], expected[-1], 0, 1e-6))
    stamps, positions = table(states[-90:], motion.joint_names)
    assert positions == pytest.approx(expected, abs=1e-6)
    assert (np.diff(stamps) > 0).all()
    names, rows = read_table(tmp_path / "log.csv")
    assert names[8:] == list(motion.joint_names)
    assert rows[-90:, 8:] == pytest.approx(expected, abs=1e-5)
    assert rows[-90:, 1:4] == pytest.approx(motion.root[1:91, :3], abs=1e-5)


def test_a_person_is_retargeted_as_a_whole_clip_would_be(ros):
    urdf = demo_urdf("humanoid")
    roots = ros.listen(PoseStamped, "pose2robo/root_pose")
    node, states = start_preview(ros, "--urdf", urdf, "--retarget")
    with Sender(node.port, header(replies=True), frame(1)) as arm:
        assert "human" in arm.reply(level="error")["message"]
    with open_bones(HUMAN_CLIP, ReadOptions()) as (rig, chunks):
        frames = BoneFrames.join(list(chunks))[:60]
    with Sender(node.port, header_line(rig)) as sender:
        greeting = frame_lines(frames[:1])
        node.wait_for(lambda: sender.send(greeting) or (states and roots), "a first pose")
        sender.send(frame_lines(frames[1:]))
        node.wait_for(lambda: len({tuple(state.position) for state in states}) == 60, "each pose")
    whole = load_motion(HUMAN_CLIP, load_urdf(urdf))
    expected = whole.positions[1:60]
    assert np.ptp(expected, axis=0).max() > 0.3
    errors = np.abs(table(states[-59:], whole.joint_names)[1] - expected)
    assert errors.mean() < 0.03
    assert roots[-1].pose.position.z == pytest.approx(whole.root[59, 2], abs=0.03)


def test_a_humanoid_robot_takes_a_persons_pose_only_if_balance_is_skipped(ros):
    urdf = demo_urdf("humanoid")
    robot = ros.standin(urdf)
    words = ("--urdf", urdf, "--retarget", "--controller", "arm", "--armed", "--rate", 10)
    refused = ros.start("live", "--port", 0, *words, *PATIENT)
    assert refused.wait() == 1 and "--skip balance" in refused.err, refused.err
    assert "listening" not in refused.out
    node = start(ros, *words, "--skip", "balance", *PATIENT)
    with open_bones(HUMAN_CLIP, ReadOptions()) as (rig, chunks):
        pose = BoneFrames.join(list(chunks))[40:41]
    retargeter = LiveRetargeter(rig, pose, load_urdf(urdf))
    expected = retargeter.solve(pose)[0]
    assert np.abs(expected).max() > 0.3

    def has_arrived():
        measured = table(robot.states[-1:], retargeter.joint_names)[1]
        return np.allclose(measured, expected, atol=1e-3)

    with Sender(node.port, header_line(rig), frame_lines(pose)):
        node.wait_for(has_arrived, "the pose")


def test_a_xacro_robot_is_shown_at_rest_until_the_first_frame(ros, tmp_path):
    (tmp_path / "arm.xacro").write_text(
        URDF.replace('"elbow"', '"$(arg joint)"').replace(
            'name="arm"', 'name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro"'
        )
    )
    robot = ("--urdf", "arm.xacro", "--xacro", "joint:=knee")
    node, states = start_preview(ros, *robot, "--show-rest")
    node.wait_for(lambda: states, "the rest pose")
    assert table(states[-1:], ["knee"])[1][0] == pytest.approx([0.0])
    with animating(node, lambda _: 1.0, joint="knee"):
        node.wait_for(lambda: states[-1].position[0] > 0.9, "a pose")
        first = len(states)
        node.wait_for(lambda: len(states) > first + 10, "more poses")
    assert table(states[first:], ["knee"])[1].min() > 0.9


def test_a_take_and_its_log_are_whole_after_a_kill_and_hold_no_token(ros, tmp_path):
    words = ("--take", "take.jsonl", "--log", "log.csv")
    node, states = start_preview(ros, *words, env={"POSE2ROBO_TOKEN": "sesame"})
    names = ros.request(ListParameters, "pose2robo/list_parameters", ListParameters.Request())
    question = GetParameters.Request(names=names.result.names)
    visible = str(ros.request(GetParameters, "pose2robo/get_parameters", question))
    assert "take.jsonl" in visible
    assert "sesame" not in visible
    with Sender(node.port, header(token="barley"), frame(1, 1.0)) as stranger:
        assert "token" in stranger.reply(state="refused")["message"]
    with animating(node, lambda number: number % 7 / 10, token="sesame"):
        node.wait_for(lambda: len(states) > 10, "poses")
        assert ros.call("pose2robo/pause").success
        node.says("paused")
        assert ros.call("pose2robo/play").success
        for name in ("take.jsonl", "log.csv"):
            wait_for(lambda: (tmp_path / name).read_text().count("\n") > 12)  # noqa: B023
        node.signal(signal.SIGKILL)
        node.wait()
    take = load_motion(tmp_path / "take.jsonl")
    assert take.positions[:, 0] == pytest.approx(np.arange(len(take)) % 7 / 10, abs=1e-6)
    assert take.duration > 0.2
    assert read_table(tmp_path / "log.csv")[1][:, 1].max() == pytest.approx(0.6)
    written = "".join(p.read_text() for p in tmp_path.rglob("*") if p.is_file())
    assert not re.search("sesame|barley", written)


def test_a_mapped_mimic_joint_drives_its_leader_and_a_wrong_rig_is_told_why(ros, urdf):
    node, states = start_preview(ros, "--urdf", urdf)
    with Sender(node.port, header("elbo"), frame(1)) as wrong:
        assert 'did you mean "elbow"' in wrong.reply(level="error")["message"]
    with animating(node, lambda _: 0.5, joint="shadow"):
        node.wait_for(lambda: states, "a pose")
    assert table(states[-1:], ["elbow", "shadow"])[1][0] == pytest.approx([-0.2, 0.5])


def test_a_scrub_moves_the_robot_once_armed_and_within_its_limits(ros, urdf, tmp_path):
    cell = Cell(ros, urdf, "--log", "log.csv")
    scrub = np.random.default_rng(0).uniform(-1.9, 1.9, 99).repeat(3)
    held = [0.3]
    with animating(cell.node, lambda n: held[0] if held else scrub[n % len(scrub)]) as sender:
        assert sender.reply()["state"] == "disarmed"
        wait_for(lambda: (tmp_path / "log.csv").exists(), "a frame to arrive")
        assert not cell.sent
        assert ros.call("pose2robo/play").success
        assert sender.reply(state="following")
        wait_for(lambda: cell.position == pytest.approx(0.3), "the first pose")
        count = len(cell.sent)
        held.clear()
        wait_for(lambda: len(cell.sent) > count + 60, "the scrub")
        held.append(1.9)
        wait_for(lambda: cell.position == pytest.approx(1.9), "the pose")
        held[0] = 2.6
        wait_for(lambda: cell.position == pytest.approx(2.0), "the limit")
        assert "beyond the limits" in sender.reply(level="warning")["message"]
        held[0] = 0.0
        cell.wait_for_motion()
        cell.node.signal(signal.SIGTERM)
        assert cell.node.wait() == 0
    assert cell.wait_for_rest() > 0.1
    cell.assert_no_limit_was_broken()
    names, rows = read_table(tmp_path / "log.csv")
    assert len(names) == 3
    assert rows[:, 1:].max(axis=0) == pytest.approx([2, 2], abs=0.05)


def test_an_approach_through_a_link_is_refused_unless_an_srdf_lets_the_pair_touch(ros, tmp_path):
    ball = '<sphere radius="0.02"/>'
    (tmp_path / "post.urdf").write_text(
        urdf_of(
            link("post", shape=ball, at="0.49 0.1 0"),
            link("hub", shape=ball),
            link("ball", shape=ball, at="0.5 0 0"),
            joint("elbow", "post", "hub", "0 0 1"),
            joint("tilt", "hub", "ball"),
        )
    )
    srdf = tmp_path / "post.srdf"
    srdf.write_text('<robot><disable_collisions link1="ball" link2="post"/></robot>')
    cell = Cell(ros, tmp_path / "post.urdf", "--armed")
    with animating(cell.node, lambda _: 0.4):
        cell.node.wait_for(lambda: "would hit" in cell.node.err, "the refusal")
    cell.node.signal(signal.SIGINT)
    assert (cell.node.wait(), cell.sent) == (1, [])

    words = ("--urdf", "post.urdf", "--controller", "arm", "--armed", "--srdf", srdf)
    node = start(ros, *words, *PATIENT)
    with animating(node, lambda _: 0.4):
        node.wait_for(lambda: cell.position == pytest.approx(0.4, abs=1e-3), "the pose")


def test_a_killed_sender_junk_and_a_pause_each_brake_and_the_node_lives_on(ros, urdf):
    cell = Cell(ros, urdf, "--armed")
    script = (
        "import sys, time; from live_sender import *; "
        "sender = Sender(int(sys.argv[1]), header(), frame(1, 1.9)); time.sleep(99)"
    )
    doomed = ros.run(sys.executable, "-c", script, cell.node.port, cwd=PROJECT / "test" / "support")
    cell.wait_for_motion()
    doomed.signal(signal.SIGKILL)
    wait_for(lambda: "disconnected" in cell.report.message, "the drop to be reported")
    assert cell.wait_for_rest() < 1.8
    for cause in ("not JSON", "disarmed"):
        goal, count = cell.away(), len(cell.sent)
        lines = header(replies=True) + frame(1, 0.0) + frame(2, goal)
        with Sender(cell.node.port) as sender:
            for at in range(0, len(lines), 37):
                sender.send(lines[at : at + 37])
            assert sender.reply()["state"] == "disarmed"
            assert len(cell.sent) == count
            assert ros.call("pose2robo/play").success
            cell.wait_for_motion()
            ros.call("pose2robo/pause") if cause == "disarmed" else sender.send(b"junk\n")
            wait_for(lambda: cause in cell.report.message, cause)  # noqa: B023
            assert abs(cell.wait_for_rest() - goal) > 0.05
    cell.assert_no_limit_was_broken()


def test_silence_disarms_and_a_killed_node_leaves_the_robot_at_rest(ros, urdf):
    cell = Cell(ros, urdf, "--armed", "--silence", 1.5)
    with animating(cell.node, lambda _: 0.0) as sender:
        assert sender.reply(state="following")
        sender.fall_silent()
        assert "silent" in sender.reply(state="disarmed", level="warning")["message"]
        with animating(cell.node, lambda _: 1.9):
            assert sender.reply(level="error")["state"] == "busy"
            assert ros.call("pose2robo/play").success
            cell.wait_for_motion()
            cell.node.signal(signal.SIGKILL)
            cell.node.wait()
    assert 0 < cell.wait_for_rest() < 1.8
    cell.assert_no_limit_was_broken()


def test_a_stuck_robot_and_stale_states_brake_with_stamp_zero_if_states_have_no_stamps(ros, urdf):
    sent = ros.listen(JointTrajectory, "arm/joint_trajectory")
    publisher = ros.node.create_publisher(JointState, "joint_states", 10)
    unstamped = JointState(name=["elbow"], position=[0.5])
    timer = ros.node.create_timer(0.02, lambda: publisher.publish(unstamped))
    words = ("--controller", "arm=elbow", "--armed", "--silence", 30, "--stale-after", 2)
    node = start(ros, "--urdf", urdf, *words)
    with animating(node, lambda _: 1.9) as sender:
        assert 'tracking error: "elbow" did not move' in sender.reply(level="warning")["message"]
    assert "not stamped" in node.err
    assert all(seconds(m.header.stamp) == 0 < point_time(m.points[0]) for m in sent)
    node.says("disconnected")
    wait_for(lambda: ros.call("pose2robo/play").success, "the brake to end")
    timer.cancel()
    node.says("went stale")
    assert not ros.call("pose2robo/play").success
    node.signal(signal.SIGINT)
    assert node.wait() == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--controller", "arm", "--timeout", "0.2"], "--urdf"),
        (["--retarget"], "needs a humanoid"),
        (["--retarget", "--urdf", demo_urdf("arm")], "humanoid"),
        (["--port", "70000"], "not a port"),
        (["--token-file", "absent"], "cannot be read"),
        (["--token-file", "empty"], "on one line"),
        (["--take", "same", "--log", "same"], "different files"),
        (["--take", "absent/take.jsonl"], "cannot be written"),
    ],
)
def test_bad_options_exit_2(cli, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").touch()
    outcome = cli("live", "--port", 0, *words)
    assert outcome.status == 2
    assert message in outcome.err
