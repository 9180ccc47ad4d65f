"""`play --controller` as a process, against the stand-in and against someone else's robot."""

import signal
from dataclasses import replace

import numpy as np
import pytest
from reference import read_table
from ros_harness import seconds, table, wait_for
from ros_rig import BOUNDED_URDF, JOINTS, URDF, VELOCITY, distance_from_path, wave, write_rig

from pose2robo_ros import load_motion
from pose2robo_ros.formats.tables.joint_csv_writer import write_csv
from pose2robo_ros.model.motion import Motion
from pose2robo_ros.model.resources import demo_urdf

pytest.importorskip("rclpy")
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from ros_foreign_robot import ForeignRobot
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

pytest_plugins = ["ros_harness"]
BUSY_MACHINE = ("--stale-after", 3, "--timeout", 30)


def play(ros, *words, controller="arm"):
    words = ("clip.csv", "--urdf", "rig.urdf", "--controller", controller, *BUSY_MACHINE, *words)
    return ros.start("play", *words)


def rig_and_standin(ros, motion, *words, urdf=URDF):
    write_rig(ros.folder, motion, urdf)
    standin = ros.standin("rig.urdf", *words)
    standin.sent = ros.listen(JointTrajectory, "pose2robo/sent_trajectory")
    return standin


def latest(standin, field="position"):
    return table(standin.states[-1:], JOINTS, field)[1][0]


def wait_until_fast(player, standin):
    player.says("playing")
    player.wait_for(lambda: abs(latest(standin, "velocity")[0]) > 0.6, "a fast shoulder")


def assert_braked(standin):
    """The last trajectory was a short one, and the stand-in is at rest at its end."""
    wait_for(lambda: len(standin.sent) > 1 and not latest(standin, "velocity").any(), "rest")
    end = standin.sent[-1].points[-1]
    assert seconds(end.time_from_start) < 1.5 and not any(end.velocities)
    np.testing.assert_allclose(latest(standin), end.positions)
    assert "rejected" not in standin.err


def test_it_leads_in_plays_arrives_and_logs(ros):
    motion = wave(2.0)
    (ros.folder / "start.yaml").write_text("{shoulder: -0.3, wrist: 12.5}")
    standin = rig_and_standin(ros, motion, "--controller", "arm", "--start", "start.yaml")
    commanded = ros.listen(JointState, "pose2robo/joint_states")
    reports = ros.listen(DiagnosticArray, "diagnostics")
    player = play(ros, "--log", "log.csv", "--rate", 50)
    assert player.wait() == 0, player.err
    path = motion.positions + np.array([0, 0, 4 * np.pi, 0])  # the wrist stays on its turn
    np.testing.assert_allclose(latest(standin), path[-1], atol=1e-5)
    assert "assumed: acceleration limits" in player.out and "0.75 rad/s" in player.out

    sent = standin.sent[-1]
    assert all(len(point.velocities) == 4 for point in sent.points)
    assert not any([*sent.points[0].velocities, *sent.points[-1].velocities])
    states = list(standin.states)
    positions, speeds = table(states, JOINTS)[1], np.abs(table(states, JOINTS, "velocity")[1])
    lead_in = positions[:, 0] < 0.19
    assert speeds[lead_in].max() <= 0.75 and (speeds <= VELOCITY).all()
    assert distance_from_path(positions[positions[:, 0] > 0.2], path).max() < 1e-3

    stamps, shown = table(commanded, [*JOINTS, "thumb"])
    assert (np.diff(stamps) > 0).all()
    np.testing.assert_allclose(shown[-1], [*path[-1], -path[-1, 3]], atol=1e-5)
    states = [report.status[0].message for report in reports]
    assert [*dict.fromkeys(states)][-3:] == ["lead-in", "playing", "done"]
    header, rows = read_table(ros.folder / "log.csv")
    assert header == ["time", *JOINTS, *(f"{joint} measured" for joint in JOINTS), "clip time"]
    np.testing.assert_allclose(rows[[0, -1], 5:-1], [[-0.3, 0, 12.5, 0], path[-1]], atol=1e-5)


def test_arm_and_gripper_share_a_looped_clip_on_a_slowed_robot(ros):
    motion = wave(0.6, ("finger", "elbow"))
    (ros.folder / "start.yaml").write_text("shoulder: 0.7")
    words = ["--controller", "arm", "--controller", "hand=finger,thumb", "--start", "start.yaml"]
    words += ["--speed-scaling", 0.6, "--interpolate-from-desired-state", "--allow-integration"]
    standin = rig_and_standin(ros, motion, *words, urdf=BOUNDED_URDF)
    player = play(ros, "--controller", "hand", "--loop")
    player.wait_for(lambda: player.out.count("playing") > 1, "the second pass")
    assert ros.call("pose2robo/stop").success
    assert player.wait() == 0, player.err
    assert "rejected" not in standin.err
    assert {tuple(each.joint_names) for each in standin.sent} == {("finger", "thumb"), JOINTS[:3]}
    finger, thumb, elbow = table(standin.states, ["finger", "thumb", "elbow"])[1].T
    np.testing.assert_allclose(thumb, -finger)
    np.testing.assert_allclose([finger.max(), elbow.max()], motion.positions.max(axis=0), 0.01)
    assert np.ptp(table(standin.states, ["shoulder"])[1]) < 1e-9


def test_a_log_has_the_files_own_time_after_a_fit_a_pause_and_ctrl_c(ros):
    motion = wave(20.0)
    standin = rig_and_standin(ros, motion)
    player = play(ros, "--speed", 4, "--fit", "--log", "log.csv")
    wait_until_fast(player, standin)
    assert ros.call("pose2robo/pause").success
    player.says("paused")
    assert ros.call("pose2robo/play").success
    player.wait_for(lambda: player.out.count("playing") > 1, "the resume")
    player.wait_for(lambda: abs(latest(standin, "velocity")[0]) > 0.6, "a fast shoulder")
    player.signal(signal.SIGINT)
    assert player.wait() == 130, player.err

    rows = read_table(ros.folder / "log.csv")[1]
    assert np.isnan(rows[0, -1])  # the lead-in
    in_clip = rows[np.isfinite(rows[:, -1])]
    assert in_clip[-1, -1] > 0.5
    np.testing.assert_allclose(in_clip[:, 1:5], motion.positions_at(in_clip[:, -1]), atol=0.005)
    assert load_motion(ros.folder / "log.csv").joint_names == JOINTS


def test_pause_brakes_and_play_resumes(ros):
    motion = wave(3.5)
    standin = rig_and_standin(ros, motion)
    player = play(ros, "--paused")
    player.says("paused")
    assert not standin.sent and ros.call("pose2robo/play").success
    wait_until_fast(player, standin)
    assert ros.call("pose2robo/pause").success
    player.wait_for(lambda: player.out.count("paused") == 2, "the pause")
    assert_braked(standin)
    assert ros.call("pose2robo/play").success
    assert player.wait() == 0, player.err
    assert standin.sent[2].points[0].positions == standin.sent[1].points[-1].positions
    np.testing.assert_allclose(latest(standin), motion.positions[-1], atol=1e-5)


@pytest.mark.parametrize(
    ("way", "status", "length"),
    [
        (signal.SIGINT, 130, 600),
        (signal.SIGTERM, 143, 20),
        (signal.SIGHUP, 129, 20),
        ("stop", 0, 20),
    ],
)
def test_every_way_out_brakes_first(ros, way, status, length):
    standin = rig_and_standin(ros, wave(length))
    player = play(ros)
    wait_until_fast(player, standin)
    if way == "stop":
        assert ros.call("pose2robo/stop").success
    else:
        # An impatient person: the signal comes again and again.
        wait_for(lambda: player.signal(way) or not player.running)
    assert player.wait() == status, player.err
    assert_braked(standin)
    assert player.out.split()[-2:] == ["braking", "stopped"]


@pytest.mark.parametrize(("fault", "words"), [("frozen", "tracking error at"), ("silent", "stale")])
def test_a_fault_brakes_and_exits_1(ros, fault, words):
    write_rig(ros.folder, wave(20.0))
    robot = ForeignRobot(ros, {"arm": JOINTS})
    reports = ros.listen(DiagnosticArray, "diagnostics")
    player = play(ros, "--stale-after", 1.0 if fault == "silent" else 3)
    player.wait_for(lambda: robot.positions["shoulder"] > 0.5, "motion")
    setattr(robot, fault, True)
    assert player.wait() == 1
    assert words in player.err
    end = robot.accepted[-1].points[-1]
    assert seconds(end.time_from_start) < 1.5 and not robot.rejected
    status = reports[-1].status[0]
    assert status.level == DiagnosticStatus.ERROR and words in status.message


def test_a_controller_that_lists_no_joints_and_owns_more_than_the_clip_has(ros):
    motion = write_rig(ros.folder, wave(0.5, ("elbow",)))
    robot = ForeignRobot(ros, {"arm": JOINTS}, {"shoulder": 0.9, "elbow": -0.2})
    player = play(ros)
    assert player.wait() == 0, player.err
    assert robot.positions["elbow"] == pytest.approx(motion.positions[-1, 0], abs=1e-4)
    assert robot.positions["shoulder"] == pytest.approx(0.9)


def test_a_loop_too_finds_the_joints_of_a_controller_that_lists_none(ros):
    times = np.arange(31) / 30
    write_rig(ros.folder, Motion(("elbow",), times, 0.1 * np.sin(2 * np.pi * times)[:, None]))
    robot = ForeignRobot(ros, {"arm": JOINTS}, {"shoulder": 0.9})
    player = play(ros, "--loop")
    player.wait_for(lambda: robot.positions["elbow"] < -0.08, "the clip's second half")
    assert ros.call("pose2robo/stop").success
    assert player.wait() == 0, player.err
    assert robot.rejected and robot.positions["shoulder"] == pytest.approx(0.9)


def test_controllers_that_list_no_joints_are_told_theirs(ros):
    motion = write_rig(ros.folder, wave(0.5))
    robot = ForeignRobot(ros, {"arm": JOINTS[:3], "hand": JOINTS[3:]})
    player = play(ros, "--controller", "hand")
    assert player.wait() == 2 and "--controller arm=JOINT" in player.err
    player = play(ros, "--controller", "hand=finger")
    assert player.wait() == 0, player.err
    assert not robot.rejected
    assert [robot.positions[j] for j in JOINTS] == pytest.approx(motion.positions[-1], abs=1e-3)


def test_refusals_send_nothing_and_keep_the_old_log(ros):
    standin = rig_and_standin(ros, wave(), "--controller", "arm=shoulder,elbow,wrist")
    (ros.folder / "log.csv").write_text(old := "time,elbow\n0.000000,0.100000\n")
    for words, controller, status, expected in (
        (["--speed", 3], "arm", 1, ["above the limit", "frame 1", "--fit"]),
        ([], "arm", 2, ['no controller owns "finger"', "--ignore"]),
        (["--timeout", 3], "leg", 1, ["/leg/joint_trajectory", f'seen: "{ros.namespace}/arm"']),
        (
            ["--ignore", "finger", "--log", "no/log.csv"],
            "arm",
            2,
            ["no/log.csv: cannot be written"],
        ),
    ):
        player = play(ros, "--log", "log.csv", *words, controller=controller)
        assert player.wait() == status, player.err
        assert all(text in player.err for text in expected), player.err
    rolling = wave(joints=JOINTS[:3])
    root = np.outer(rolling.times, [1, 0, 0, 0, 0, 0, 0]) + np.eye(7)[6]
    write_rig(ros.folder, replace(rolling, root=root))
    player = play(ros, "--loop", "--fit")
    assert player.wait() == 1 and "--ignore-root" in player.err, player.err
    assert not standin.sent and (ros.folder / "log.csv").read_text() == old
    assert not list(ros.folder.glob(".*log.csv"))


def test_missing_joint_states_are_named_beside_those_seen(ros):
    write_rig(ros.folder, wave())
    robot = ForeignRobot(ros, {"arm": JOINTS[1:]})
    player = play(ros, "--timeout", 4)
    assert player.wait() == 1 and not robot.accepted + robot.rejected
    assert (
        'no position of "shoulder" (joints seen: "elbow", "wrist", "finger", "caster")'
        in player.err
    )


def test_it_waits_for_a_robot_that_starts_later_and_fits_a_clip_to_it(ros):
    motion = wave(3.0)
    write_rig(ros.folder, replace(motion, positions=motion.positions * [1, 2.1, 1, 1]))
    player = play(ros, "--speed", 3, "--fit", "--clamp", "--smooth")
    player.says("waiting")
    standin = ros.standin("rig.urdf")
    assert player.wait() == 0, player.err
    speeds = np.abs(table(standin.states, JOINTS, "velocity")[1])
    assert (speeds <= VELOCITY * 1.0001).all() and speeds.max() > 1.8
    assert -1.0 - 1e-6 <= table(standin.states, ["elbow"])[1].min() < -0.95


def test_rehearsal_refuses_what_the_motors_cannot_do_and_physics_follows_the_rest(ros):
    pytest.importorskip("mujoco")
    urdf = demo_urdf().read_text()
    (ros.folder / "rig.urdf").write_text(urdf)
    (ros.folder / "weak.urdf").write_text(urdf.replace('effort="80"', 'effort="1"'))
    times = np.arange(31) / 30
    lift = 0.15 * (1 - np.cos(np.pi * times))[:, None]
    write_csv(Motion(("shoulder_lift",), times, lift), ros.folder / "clip.csv")
    standin = ros.standin("rig.urdf", "--controller", "arm", "--physics")
    sent = ros.listen(JointTrajectory, "pose2robo/sent_trajectory")
    player = play(ros, "--rehearse", "--urdf", "weak.urdf")
    assert player.wait() == 1 and "fails in rehearsal" in player.err and not sent
    player = play(ros, "--rehearse")
    assert player.wait() == 0, player.err
    assert table(standin.states[-1:], ["shoulder_lift"])[1] == pytest.approx(0.3, abs=0.02)
