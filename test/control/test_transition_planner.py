"""A move that we add never takes the robot through itself, or beyond its motors."""

from dataclasses import replace

import numpy as np
import pytest
from collision_judge import GOAL, START, PandaJudge
from physics_robots import joint, link, robot_of, two_link_arm
from torque_judge import TorqueJudge, controller_states, real_arm, shaking

from pose2robo_ros import Pose2RoboWarning, SafetyError, fit_motion, load_limits
from pose2robo_ros.control.drive.transition_planner import TransitionPlanner
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.model.robot.effort import with_torque
from pose2robo_ros.model.robot.payload import Payload
from pose2robo_ros.trajectory.curve.trajectory import State, Trajectory
from pose2robo_ros.trajectory.preparation.options import SafetyOptions
from pose2robo_ros.trajectory.preparation.preparation import Preparation
from pose2robo_ros.trajectory.safety.constrained import within_constraints
from pose2robo_ros.trajectory.safety.gate import approve
from pose2robo_ros.trajectory.safety.moves import brake

pytest.importorskip("mujoco")

BALL = '<sphere radius="0.1"/>'
OPEN_HAND = {"panda_finger_joint1": 0.02}
# The hand hits the forearm on this line. These two touch at the URDF's zero as well.
WRIST_START = np.array([-1.3, 1.1, 2.8, -3.0, 2.5, 0.1, -2.3])
WRIST_GOAL = np.array([-0.9, -0.9, 1.3, -2.6, -0.7, 0.5, 0.3])


def turnstile(*more):
    """A ball that swings about Z at 0.5 m, and a post in its way at 1 rad."""
    return robot_of(
        link("base"),
        link("hub", shape='<sphere radius="0.01"/>'),
        link("ball", shape=BALL, at="0.5 0 0"),
        link("post", shape=BALL, at=f"{0.5 * np.cos(1)} {0.5 * np.sin(1)} 0"),
        joint("pan", "base", "hub", "0 0 1"),
        joint("tilt", "hub", "ball"),
        joint("slide", "base", "post", "0 0 1", kind="prismatic"),
        *more,
    )


def planner(robot, **options):
    return TransitionPlanner(Preparation(robot, SafetyOptions(**options)))


def pan(robot, start, goal, own=None, **others):
    limits = load_limits(robot).select(["pan"])
    return (own or planner(robot)).between(np.array([start]), np.array([goal]), limits, others)


@pytest.mark.parametrize(("start", "goal"), [(START, GOAL), (WRIST_START, WRIST_GOAL)])
def test_a_panda_goes_round_where_the_straight_line_collides(start, goal):
    robot, limits = real_arm("panda.urdf")
    judge = PandaJudge()
    assert judge.depth([start, goal]) == 0
    assert judge.depth(np.linspace(start, goal, 100)) > 0.04
    with pytest.warns(Pose2RoboWarning, match='"panda_.*" would hit "panda_.*goes round'):
        way = planner(robot).between(start, goal, limits, OPEN_HAND)
    approve(way, limits)
    assert way.positions[[0, -1]] == pytest.approx(np.array([start, goal]))
    assert judge.depth(controller_states(way, 100)[0]) == 0


def test_a_pair_that_touches_at_zero_is_excused_only_at_an_end_near_zero():
    robot, limits = real_arm("panda.urdf")
    own = planner(robot)

    def wrist(bend, turn):
        return np.array([0, 0, 0, -1.5, 1, bend, turn])

    assert len(own.between(wrist(1.5, 0), wrist(0, 0), limits).times) == 2
    with pytest.raises(SafetyError, match=r'"panda_link5" would hit .* in the pose to be reached'):
        own.between(wrist(1.5, 0), wrist(0, -0.8), limits, OPEN_HAND)
    corners = [wrist(1.5, 0), wrist(0.2, 0), wrist(1.5, 0)]
    assert PandaJudge().depth(corners[1]) > 0.005
    dip = Trajectory(limits.joint_names, [0, 1, 2], corners, np.zeros((3, 7)), np.zeros((3, 7)))
    assert own.collision(dip, OPEN_HAND) == ("panda_link5", "panda_hand")


def test_a_clear_line_stays_straight_and_the_other_joints_count():
    assert len(pan(turnstile(), 0, 0.5).times) == 2
    assert len(pan(turnstile(), 0, 2, slide=0.3).times) == 2


def test_with_no_way_round_it_is_refused_and_the_links_are_named(tmp_path):
    with pytest.raises(SafetyError, match=r'"ball" would hit "post".*no way round.*SRDF'):
        pan(turnstile(), 0, 2)
    srdf = tmp_path / "robot.srdf"
    srdf.write_text('<robot><disable_collisions link1="ball" link2="post"/></robot>')
    assert len(pan(turnstile(), 0, 2, planner(turnstile(), srdf=srdf)).times) == 2


def test_a_robot_that_stands_in_contact_may_leave_but_not_go_deeper():
    assert len(pan(turnstile(), 0.7, 0).times) == 2
    with pytest.raises(SafetyError, match="would hit"):
        pan(turnstile(), 0.7, 2)


def test_a_move_that_bulges_into_a_link_is_found():
    own = planner(turnstile())
    for speed, found in ((0.5, None), (5.0, ("ball", "post"))):
        bulge = Trajectory(("pan",), [0, 1], [[0], [0]], [[speed], [0]], [[0], [0]])
        assert own.collision(bulge) == found


def test_a_lead_in_keeps_the_effort_limits_or_is_refused():
    def lead_in(effort, torque=True):
        urdf = two_link_arm(shoulder=effort).replace('izz="', 'ixy="0" ixz="0" iyz="0" izz="')
        robot = parse_urdf(urdf)
        limits = with_torque(load_limits(robot), robot) if torque else load_limits(robot)
        way = planner(robot).between(np.array([1.5, 0]), np.array([1.8, 0]), limits)
        return TorqueJudge(urdf, robot.joint_names).load(controller_states(way))

    assert lead_in(12.2, torque=False) > 1
    assert lead_in(12.2) < 0.98
    with pytest.raises(SafetyError, match=r'torque of "shoulder".*however slowly'):
        lead_in(11.5)


@pytest.mark.filterwarnings("ignore::pose2robo_ros.Pose2RoboWarning")
@pytest.mark.parametrize("acceleration", [np.inf, 60.0])
def test_a_brake_from_anywhere_in_a_fitted_clip_keeps_the_effort_limits(acceleration):
    robot, plain = real_arm("ur5_robot.urdf")
    plain = replace(plain, acceleration=np.full(6, acceleration), effort=plain.effort * 0.7)
    limits = with_torque(plain, robot, payload=Payload(4.0, "tool0"))
    judge = TorqueJudge(robot.xml, plain.joint_names, (4.0, "tool0", "0 0 0"))
    judge.effort *= 0.7
    clip = fit_motion(shaking(np.random.default_rng(1), plain), limits).trajectory
    unheeding = []
    for time in np.linspace(0, clip.duration, 30):
        state = clip.state(time)
        quickest = brake(plain.joint_names, state, plain)
        stop = within_constraints(quickest, limits)
        approve(stop, plain)
        assert stop.points[:, 0] == pytest.approx(state.rows)
        assert judge.load(controller_states(stop, 200)) <= 1.002
        unheeding.append(judge.load(controller_states(quickest, 200)))
    assert max(unheeding) > 1.1


def test_a_brake_is_given_even_where_the_motors_cannot_hold():
    robot = parse_urdf(two_link_arm(shoulder=5))
    plain = load_limits(robot)
    stop = brake(plain.joint_names, State([1.5, 0], [1, 0], [0, 0]), plain)
    approve(within_constraints(stop, with_torque(plain, robot)), plain)
