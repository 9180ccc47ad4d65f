"""The servo bus, through each maker's SDK, against emulated servos behind a pseudo-terminal."""

import math
from dataclasses import replace

import numpy as np
import pytest
from servo_bench import JOINTS, SO101

from pose2robo_ros.control.bus_standin import dynamixel, feetech
from pose2robo_ros.control.bus_standin.servo import OVERLOAD
from pose2robo_ros.control.standin import Goal, Point
from pose2robo_ros.model.errors import InputError, SafetyError

pytest_plugins = ["servo_bench"]
TICK = math.tau / 4095
TABLES = {"feetech": feetech, "dynamixel": dynamixel}


def test_angles_are_lerobots_degrees_and_its_grippers_per_cent(arm):
    ticks = dict(zip(JOINTS, (800, 3000, 1997, 1234, 4000, 2320), strict=True))
    for joint, position in ticks.items():
        arm.put(joint, position)
    pose = arm.start(release=True).pose()
    # What LeRobot 0.4.4 read from these servos, with use_degrees.
    degrees = [-107.6923, 85.5385, 0.0, -72.3516, 171.6484]
    assert np.degrees([pose[joint] for joint in JOINTS[:5]]) == pytest.approx(degrees, abs=1e-4)
    assert pose["gripper"] == pytest.approx(-0.174533 + 0.20 * (1.74533 + 0.174533))


def test_switching_on_never_jumps_and_writes_no_permanent_memory(arm):
    arm.put("elbow_flex", 1100)
    before = {joint: servo.position for joint, servo in arm.servos.items()}
    for servo in arm.servos.values():
        servo.table = WatchedTable(servo)
    arm.start().run(0.05)
    assert sorted(arm.stiff) == sorted(JOINTS)
    for joint, servo in arm.servos.items():
        assert set(arm.goals(joint)) == {before[joint]} == {servo.position}
        assert servo.table.goals_before_torque > 0
        assert servo.permanent_writes == []


class WatchedTable(bytearray):
    """A control table that notes how many goals had come when the torque was first switched on."""

    goals_before_torque = None

    def __init__(self, servo):
        super().__init__(servo.table)
        self.servo = servo

    def __setitem__(self, place, data):
        if place.start == self.servo.torque_address and self.goals_before_torque is None:
            self.goals_before_torque = len(self.servo.goals)
        super().__setitem__(place, data)


@pytest.mark.parametrize(("corruption", "latency"), [(0, 0), (0.2, 0), (0, 0.012)])
def test_a_trajectory_is_followed_and_no_corrupt_packet_is_believed(arm, corruption, latency):
    arm.start()
    arm.wire.corruption, arm.wire.latency = corruption, latency
    start = arm.pose()
    assert arm.move(0.5, shoulder_pan=-1.0, gripper=1.0) == ""
    arm.run(0.8)
    assert arm.cycle.faults == []
    assert arm.pose() == pytest.approx({**start, "shoulder_pan": -1, "gripper": 1}, abs=TICK)
    assert len(arm.states) > 20
    assert (np.diff([state["shoulder_pan"] for state in arm.states]) <= 0).all()
    assert {state["elbow_flex"] for state in arm.states} == {start["elbow_flex"]}
    assert np.abs(np.diff(arm.goals("shoulder_pan"))).max() * TICK < 1.875 / 50 + 2 * TICK


def test_a_dangerous_trajectory_is_rejected_by_name(arm):
    arm.start()
    here = [arm.pose()[joint] for joint in JOINTS]
    far = [1.5, *here[1:]]
    creeping = [Point(n * 1e-3, [n * 0.03, *here[1:]]) for n in range(1, 40)]
    assert '"elbow_flex" would go to 1.900, outside' in arm.move(2, elbow_flex=1.9)
    assert "not finite" in arm.move(2, elbow_flex=math.nan)
    assert '"shoulder_pan" would jump' in arm.offer(Goal(JOINTS, [Point(0.0, far)]))
    assert '"shoulder_pan" would jump' in arm.offer(Goal(JOINTS, creeping))
    joined = Goal(JOINTS, [Point(0.0, far), Point(5.0, far)], start=arm.time - 1)
    assert '"shoulder_pan" would jump' in arm.offer(joined)
    checked_slowly = arm.cycle.controller.rejection_reason(Goal(JOINTS, [Point(2.0, far)]), -1.0)
    assert checked_slowly == ""
    assert "twice" in arm.offer(Goal(JOINTS[:5] + JOINTS[:1], [Point(2.0, here)]))
    assert "without velocities" in arm.offer(Goal(JOINTS, [Point(2.0, here, (), [0.0] * 6)]))
    arm.run(0.1)
    assert [len(set(arm.goals(joint))) for joint in JOINTS] == [1] * 6


def test_a_trajectory_that_begins_where_a_joint_sags_does_not_step_its_goal(arms):
    arm = arms("feetech").start()
    arm.servos["elbow_flex"].sag = 30
    arm.run(0.05)
    measured = [arm.pose()[joint] for joint in JOINTS]
    still = [Point(time, measured, [0.0] * 6) for time in (0.0, 3.0)]
    assert arm.offer(Goal(JOINTS, still, start=arm.time - 1)) == ""
    arm.run(0.8)
    goals = arm.goals("elbow_flex")
    assert (goals[0] - goals[-1], np.abs(np.diff(goals)).max()) == (30, 2)


def test_a_curve_that_overshoots_between_its_points_stays_in_the_range_and_the_speed(arm):
    arm.start()
    here = [arm.pose()[joint] for joint in JOINTS]
    wild = [Point(0.6, here, [-60.0] * 6), Point(1.2, here, [0.0] * 6)]
    assert arm.offer(Goal(JOINTS, wild)) == ""
    arm.run(1.3)
    for joint, (_, low, high) in SO101.items():
        assert low <= arm.goals(joint).min()
        assert high - 12 <= arm.goals(joint).max() <= high
    assert np.abs(np.diff(arm.goals("shoulder_pan"))).max() * TICK < 1.3 * 10 / 100
    if arm.maker == "feetech":  # whose goals must keep clear of the wrap
        assert arm.goals("wrist_roll").max() == 4083


def spoil(arm, how):
    servo = arm.servos["elbow_flex"]
    table = TABLES[arm.maker]
    if how == "missing":
        servo.silent = True
    elif how == "mode":
        servo.set(table.MODE, 1, 1)
    elif how == "offset":
        servo.set(table.HOMING_OFFSET, 2, 85)
    elif how == "limits":
        servo.set(table.MAX_POSITION, 2, 3000)
    elif how == "model":
        servo.set(table.MODEL, 2, 350)
    elif how == "outside":
        arm.put("elbow_flex", 700)
    elif how == "overload":
        servo.errors = OVERLOAD
    elif how == "heat":
        servo.temperature = 80


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ("missing", "did not answer"),
        ("mode", "is in (wheel|velocity) mode"),
        ("offset", "is not the calibrated servo: it has the homing offset 85"),
        ("limits", "is not the calibrated servo: it has the position limits"),
        ("model", "is model 350"),
        ("outside", "stands at tick 700, outside"),
        ("overload", "reports overload"),
        ("heat", "reports overheating, at 80 C"),
    ],
)
def test_a_wrong_servo_refuses_the_start_by_name(arm, how, words):
    spoil(arm, how)
    with pytest.raises(SafetyError, match=rf'^"elbow_flex" \(servo 3\) {words}[^\n]*$'):
        arm.start()
    assert arm.stiff == []
    assert not any(servo.goals for servo in arm.servos.values())


@pytest.mark.parametrize(
    ("how", "words"),
    [("missing", "stopped answering"), ("overload", "reports overload"), ("heat", "reports overh")],
)
def test_a_failing_servo_brakes_the_rest_and_gets_no_more_goals(arm, how, words):
    arm.put("shoulder_pan", 800)
    # A Feetech servo's overload error ends with each new goal, so it shows only on one at rest.
    arm.start().move(2.0, shoulder_pan=1.8, elbow_flex=0.0 if how == "overload" else 1.0)
    arm.run(0.6)
    spoil(arm, how)
    arm.run(0.25)
    (fault,) = arm.cycle.faults
    assert fault.startswith(f'"elbow_flex" (servo 3) {words}')
    arm.servos["elbow_flex"].silent = False
    sent = len(arm.goals("elbow_flex"))
    arm.run(0.4)
    assert len(arm.goals("elbow_flex")) == sent
    goals = arm.goals("shoulder_pan") * TICK
    assert not arm.cycle.controller.is_busy()
    assert arm.pose()["shoulder_pan"] < 0
    assert np.abs(np.diff(goals[::3], 2)).max() / 0.03**2 < 50 + 4  # assumed limit, and rounding
    assert arm.move(1.0, shoulder_pan=0.0) == fault
    with pytest.raises(SafetyError, match="elbow_flex"):
        arm.cycle.hold()
    assert set(arm.stiff) >= set(JOINTS) - {"elbow_flex"}


def test_a_feetech_servo_that_strains_under_changing_goals_counts_as_overloaded(arms):
    arm = arms("feetech").start()
    arm.servos["elbow_flex"].blocked = True
    arm.offer(Goal(JOINTS, [Point(t, [0, 0, q, 0, 0, 0]) for t, q in ((0.2, 0.4), (3.0, 1.5))]))
    arm.run(2.0)
    assert arm.cycle.faults == []
    arm.run(0.3)
    assert arm.cycle.faults[0].startswith('"elbow_flex" (servo 3) reports overload')


def test_a_pulled_cable_names_the_servos_behind_it_and_an_unplugged_adapter_itself(arm):
    arm.start()
    for joint in JOINTS[3:]:
        arm.servos[joint].silent = True
    arm.run(0.3)
    (fault,) = arm.cycle.faults
    assert {joint for joint in JOINTS if joint in fault} == set(JOINTS[3:])
    assert arm.cycle.silent_joints() == set(JOINTS[3:])
    arm.wire.close()
    with pytest.raises(SafetyError, match=r"is gone.*USB cable"):
        arm.run(0.01)


def test_after_a_long_stall_of_its_own_it_does_not_chase_the_trajectory(arms):
    arm = arms("feetech").start()
    arm.move(2.0, shoulder_pan=1.8)
    arm.run(0.5)
    reached = arm.goals("shoulder_pan")[-1]
    arm.time += 0.8
    arm.run(0.2)
    assert "sent no goal for 0.8 s" in arm.cycle.faults[0]
    assert arm.goals("shoulder_pan").max() == reached


def test_a_released_robot_is_measured_and_holds_again_where_the_hand_left_it(arm):
    arm.start().move(0.2, elbow_flex=0.3)
    arm.run(0.05)
    with pytest.raises(SafetyError, match="is moving"):
        arm.cycle.release()
    arm.run(0.25)
    arm.cycle.release()
    arm.put("elbow_flex", 1000)
    arm.servos["elbow_flex"].goals.clear()
    arm.run(0.05)
    assert arm.stiff == []
    assert arm.pose()["elbow_flex"] == pytest.approx((1000 - 1997) * TICK)
    assert "torque is off" in arm.move(1.0)
    arm.cycle.hold()
    arm.run(0.05)
    assert set(arm.goals("elbow_flex")) == {1000}
    assert arm.move(1.0) == ""


def test_a_robot_that_is_refused_can_still_be_released(arm):
    arm.start()
    arm.bus.protocol.port.close()
    spoil(arm, "offset")
    with pytest.raises(SafetyError, match="not the calibrated"):
        arm.start(release=True)
    assert arm.stiff == []


def test_a_dynamixel_that_woke_up_a_turn_away_does_not_turn_back(arms):
    arm = arms("dynamixel")
    arm.put("shoulder_pan", 3200 - 4096)
    arm.start().move(0.2, shoulder_pan=1.5)
    arm.run(0.3)
    assert arm.states[0]["shoulder_pan"] == pytest.approx((3200 - 2025) * TICK)
    assert arm.pose()["shoulder_pan"] == pytest.approx(1.5, abs=TICK)
    assert np.ptp(arm.goals("shoulder_pan")) < 200


def test_a_dynamixel_in_position_mode_is_never_sent_through_its_wrap(arms):
    arm = arms("dynamixel")
    for joint in ("shoulder_pan", "shoulder_lift"):
        arm.servos[joint].set(dynamixel.MODE, 1, 3)
    with pytest.raises(SafetyError, match=r'"shoulder_pan" \(servo 1\) ignores its homing offset'):
        arm.start()
    arm = arms("dynamixel")
    arm.servos["shoulder_lift"].set(dynamixel.MODE, 1, 3)
    arm.put("shoulder_lift", 2000 + 4096)
    with pytest.raises(SafetyError, match=r"shoulder_lift.* was turned past its encoder's wrap"):
        arm.start()


def test_a_dynamixel_whose_position_resets_with_the_torque_is_released_again(arms):
    arm = arms("dynamixel")
    arm.servos["wrist_flex"].set(dynamixel.MODE, 1, 3)
    arm.servos["wrist_flex"].blocked = True
    arm.put("wrist_flex", 3200)  # with its offset of -930, just past the shaft's wrap
    with pytest.raises(SafetyError, match=r"wrist_flex.* jumped as the torque came on"):
        arm.start()
    assert "wrist_flex" not in arm.stiff


def test_the_baud_rate_is_found_and_sets_the_rate(arms):
    arm = arms("dynamixel", baud=115_200).start()
    assert (arm.bus.protocol.port.baud, arm.cycle.rate) == (115_200, 37)
    with pytest.raises(InputError, match="at 115200 baud, 6 servos allow 37 cycles"):
        arms("dynamixel", baud=115_200).start(rate=100)


def test_a_port_serves_one_program_and_an_empty_bus_says_so(arms):
    from pose2robo_ros.control.bus.servos import ServoBus

    arm = arms("feetech")
    port = arm.open()
    with pytest.raises(InputError, match="another program is using it"):
        arm.open()
    with pytest.raises(SafetyError, match=r"none of .* answers; check the servos' power"):
        ServoBus(port, arm.robot, [replace(arm.calibration[0], id=9)], baud=1_000_000)


def test_the_emulator_answers_as_the_protocol_manual_shows():
    servo = dynamixel.EmulatedDynamixel(1)
    servo.set(dynamixel.MODEL, 2, 1030)
    servo.set(dynamixel.FIRMWARE, 1, 38)
    servo.shaft = 166
    read = bytearray.fromhex("00 ffff fd00 01 0700 02 8400 0400 1d15")
    assert servo.take_instruction(read) == (1, 2, bytes.fromhex("8400 0400"))
    assert servo.status_packet(servo.ping_data()).hex() == "fffffd000107005500060426655d"
    assert servo.status_packet(servo.read(132, 4)).hex() == "fffffd000108005500a60000008cc0"
