"""With effort limits, what the drive sends keeps them, in its brakes and windows too."""

from dataclasses import replace

import numpy as np
import pytest
from live_bench import LiveBench
from made_up_robot import CYCLE, MadeUpRobot
from torque_judge import TorqueJudge, controller_states, real_arm, shaking

from pose2robo_ros import SafetyError, fit_motion
from pose2robo_ros.control.drive.drive import Drive, Phase
from pose2robo_ros.control.drive.settings import NodeSettings
from pose2robo_ros.model.robot.effort import with_torque
from pose2robo_ros.model.robot.payload import Payload
from pose2robo_ros.trajectory.curve.peaks import is_within
from pose2robo_ros.trajectory.safety.braking import stop_along
from pose2robo_ros.trajectory.safety.gate import Gate

pytest.importorskip("mujoco")


@pytest.fixture(scope="module")
def loaded_arm():
    """Limits with effort, a clip that rides them, and an independent judge."""
    robot, plain = real_arm("ur5_robot.urdf")
    plain = replace(plain, acceleration=np.full(6, 60.0), effort=plain.effort * 0.7)
    limits = with_torque(plain, robot, payload=Payload(4.0, "tool0"))
    judge = TorqueJudge(robot.xml, plain.joint_names, (4.0, "tool0", "0 0 0"))
    judge.effort *= 0.7
    return limits, fit_motion(shaking(np.random.default_rng(1), plain), limits).trajectory, judge


def test_the_drives_brake_keeps_the_effort_limits(loaded_arm):
    limits, clip, judge = loaded_arm

    def worst_load(known):
        stops = (
            stop_along(clip, time, known) for time in np.linspace(0.1, clip.duration - 0.1, 25)
        )
        return max(judge.load(controller_states(stop.trajectory.after(0), 200)) for stop in stops)

    assert worst_load(limits) <= 1.002
    assert worst_load(limits.kinematic) > 1.1


def test_the_gate_refuses_too_much_effort_except_in_a_brake(loaded_arm):
    limits, clip, _ = loaded_arm
    robot, _ = real_arm("ur5_robot.urdf")
    weak = with_torque(
        replace(limits.kinematic, effort=limits.effort * 0.8), robot, payload=Payload(4.0, "tool0")
    )
    assert not is_within(clip, weak)
    gate = Gate(weak, clip.positions[0])
    gate.approve(clip, clip, same_until=0.0, brakes_from=0.0)
    with pytest.raises(SafetyError, match="torque"):
        gate.approve(clip, clip, same_until=0.0)


def test_a_clip_that_rides_the_effort_limits_arrives_in_windows(loaded_arm):
    limits, clip, _ = loaded_arm
    robot = MadeUpRobot(limits, clip.positions[0], max_points=20)
    drive = Drive(robot, NodeSettings())
    while not drive.start(clip):
        assert drive.fault is None
        robot.advance()
    while drive.phase is not Phase.IDLE:
        robot.advance()
        drive.step()
    assert drive.arrived and drive.fault is None and len(robot.sent) > 2


def test_live_keeps_the_effort_limits_and_still_gets_there(loaded_arm):
    pytest.importorskip("ruckig")
    limits, clip, judge = loaded_arm
    start = clip.positions[0]
    goal = start + np.array([1.0, -0.5, 0.5, 0, 0, 0])

    def worst_load(known):
        bench = LiveBench(start, limits=known)
        bench.run(0.2, start)
        path = np.vstack([bench.run(0.4, goal), bench.run(0.3, start), bench.run(1.8, goal)])
        assert bench.control.fault == "" and path[-1] == pytest.approx(goal)
        velocities = np.gradient(path, CYCLE, axis=0)
        accelerations = np.diff(path, 2, axis=0) / CYCLE**2
        return judge.load(np.stack([path[1:-1], velocities[1:-1], accelerations]))

    assert 0.6 < worst_load(limits) <= 1.0
    assert worst_load(limits.kinematic) > 1.1
