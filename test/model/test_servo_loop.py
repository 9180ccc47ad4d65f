"""The servo node's logic, in lockstep with the physics stand-in and with no ROS."""

from dataclasses import replace

import numpy as np
import pytest
from physics_robots import joint, link, robot_of

from pose2robo_ros import InputError, SafetyError, load_urdf
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.robot.limits import robot_limits
from pose2robo_ros.model.servo.group_loop import APPROACH_SPEED, GroupLoop
from pose2robo_ros.model.servo.groups import choose_group, find_groups
from pose2robo_ros.model.servo.orientation import OrientationServo

ROBOT = load_urdf(demo_urdf("humanoid"))
LIMITS = robot_limits(ROBOT)
GROUP = choose_group(ROBOT, ["left_shoulder"])
COLUMNS, OWN = list(GROUP.columns), LIMITS.select(GROUP.joint_names)
STILL, TICK = np.zeros(len(ROBOT.joint_names)), 0.004


def loop_with(kp=5.0, kv=0.6, limits=LIMITS, **options):
    return GroupLoop(ROBOT, limits, GROUP, OrientationServo(kp, kv), **options)


def test_groups_are_found_and_chosen():
    names = [group.name for group in find_groups(ROBOT)]
    assert names == ["left_hip", "right_hip", "left_shoulder", "right_shoulder", "neck"]
    shuffled = choose_group(ROBOT, ["neck_roll", "neck_yaw", "neck_pitch"])
    assert [ROBOT.joint_names[column] for column in shuffled.columns] == [*shuffled.joint_names]
    assert shuffled.link == choose_group(ROBOT, ["neck"]).link
    for words, message in (
        (["left_sholder"], 'did you mean "left_shoulder"'),
        ([], "name a three-axis group"),
        (["neck_yaw", "neck_pitch", "left_knee"], "follow one another"),
        (["neck_yaw", "neck_pitch", "neck_pitch"], "follow one another"),
    ):
        with pytest.raises(InputError, match=message):
            choose_group(ROBOT, words)


def test_it_takes_the_limb_gently_to_a_far_pose_and_holds_it_when_the_pose_stops():
    pytest.importorskip("mujoco", "3.15")
    from pose2robo_ros.analysis.sim.physics import PhysicsRobot

    body, loop = PhysicsRobot(ROBOT, LIMITS, STILL), loop_with(gravity=True)
    goal, speeds = np.array([-1.2, 0.8, 0.6]), []
    for tick in range(1100):
        told = goal if tick < 900 else None
        command = loop.step(tick * TICK, body.positions, body.velocities, told)
        body.set_efforts(GROUP.joint_names, command.torques)
        body.advance(TICK, STILL, STILL)
        speeds.append(np.abs(body.velocities[COLUMNS]).max())
    assert command.state == "holding"
    assert body.positions[COLUMNS] == pytest.approx(goal, abs=0.02)
    assert max(speeds) < 1.5 * APPROACH_SPEED


def test_whatever_comes_in_torques_and_targets_keep_their_limits():
    random = np.random.default_rng(0)
    raised = replace(LIMITS, effort=LIMITS.effort * 10)
    loop, peak, reach = loop_with(500, 20, raised, gravity=True), 0, 0
    before = None
    for tick in range(600):
        if tick % 200 == 0:
            goal = random.normal(size=3) * 100
        positions, velocities = random.normal(size=(2, len(STILL)))
        command = loop.step(tick * 0.03, positions * 3, velocities, goal)
        assert (np.abs(command.torques) <= OWN.effort).all()
        assert ((OWN.lower <= command.target) & (command.target <= OWN.upper)).all()
        assert before is None or np.abs(command.target - before).max() <= 0.03 * OWN.velocity[0]
        before, peak = command.target, max(peak, np.abs(command.torques).max())
        reach += np.isclose(command.target, OWN.upper).any()
    assert peak == pytest.approx(OWN.effort[0])
    assert reach


def test_stale_or_broken_states_give_zero_and_it_restarts_from_where_the_limb_is():
    loop, moved = loop_with(), STILL + 0.2
    loop.step(0.0, STILL, STILL, None)
    assert loop.step(0.1, moved, STILL, None).torques.any()
    for positions, velocities in ((None, STILL), (moved * np.nan, STILL), (moved, STILL + np.inf)):
        command = loop.step(0.2, positions, velocities, np.ones(3))
        assert (command.state, command.torques.any()) == ("limp", False)
    assert loop.step(9.0, moved, STILL, np.ones(3)).target == pytest.approx([0.2] * 3, abs=0.02)


def test_it_never_pushes_further_into_an_end_stop():
    loop, beyond = loop_with(kv=5), STILL.copy()
    beyond[COLUMNS[0]] = OWN.upper[0] + 0.001
    assert loop.step(0.0, beyond, STILL - 1, None).torques[0] == 0


def test_a_runaway_and_an_unknown_effort_limit_are_refused():
    with pytest.raises(SafetyError, match="ran away"):
        loop_with().step(0.0, STILL, STILL + 11, None)
    robot = robot_of(link("a"), link("b", 1), joint("ball", "a", "b", kind="spherical", effort=0))
    with pytest.raises(InputError, match="no effort limit"):
        GroupLoop(robot, robot_limits(robot), choose_group(robot, []), OrientationServo())


def test_servo_plot_shows_the_short_way_against_the_long(cli, tmp_path):
    pytest.importorskip("mujoco", "3.15")
    pytest.importorskip("matplotlib")
    outcome = cli("servo-plot", "-o", tmp_path / "servo.png")
    per_axis, rotvec, quat = (int(line.split()[-6]) for line in outcome.out.splitlines()[:3])
    assert rotvec == quat == 158
    assert per_axis > 2 * rotvec
    assert (tmp_path / "servo.png").read_bytes().startswith(b"\x89PNG")
    assert cli("servo-plot", "--start", "nan", 0, 0).status == 2
