"""Calibration files, and the guided calibration with a made-up person at the emulated arm."""

import json
import math
import re
import time

import pytest
from reference import robot_path
from servo_bench import JOINTS, lerobot_calibration

from pose2robo_ros import load_urdf
from pose2robo_ros.control.bus_standin import dynamixel, feetech
from pose2robo_ros.formats.description.calibration import read_calibration
from pose2robo_ros.model.errors import InputError

pytest_plugins = ["servo_bench"]
PER_RAD = 4096 / math.tau


class Person:
    """Follows each request. `mounts` has each joint's servo, its shaft at zero, and direction."""

    def __init__(self, arm, mounts, consent="", slips=()):
        self.arm, self.mounts, self.consent = arm, mounts, consent
        self.slips = list(slips)
        self.requests = []
        self.sign = 1

    def turn(self, joint, angle):
        servo, zero, direction = self.mounts[joint]
        goal = zero + direction * angle * PER_RAD
        while abs(goal - servo.shaft) > 0:
            servo.shaft += max(-1000, min(goal - servo.shaft, 1000))
            reads = self.arm.wire.instructions
            while self.arm.wire.instructions < reads + 2 * len(JOINTS):  # until it has been seen
                time.sleep(0.002)

    def __call__(self, request):
        self.requests.append(request)
        if "permanent memory" in request:
            return self.consent
        if "go limp" in request:
            return ""
        assert self.arm.stiff == []
        if "zero pose" in request:
            for joint in self.mounts:
                self.turn(joint, 0.0)
            return ""
        joint = re.search(r'"(\w+)"', request)[1]
        if joint not in self.mounts:
            return "skip"
        limits = self.arm.robot.axes[joint].limits
        ends = [limits.lower, limits.upper]
        if self.slips and self.slips[0] == joint:
            ends.reverse()
            if "other end" in request:
                self.slips.pop()
        self.turn(joint, ends["other end" not in request])
        return ""


def calibrate(arm, cli, monkeypatch, mounts, **habits):
    table = feetech if arm.maker == "feetech" else dynamixel
    for servo in arm.servos.values():  # as from the factory, and holding
        servo.table[:] = type(servo)(servo.id).table
        servo.shaft = 2048
        servo.set(table.GOAL, 2, 2048)
        servo.set(table.TORQUE, 1, 1)
    mounts = {joint: (arm.servos[on], *rest) for joint, (on, *rest) in mounts.items()}
    person = Person(arm, mounts, **habits)
    monkeypatch.setattr("builtins.input", person)
    file = arm.file.with_suffix(".yaml")
    outcome = cli("calibrate", "--port", arm.wire.device, "--urdf", arm.urdf, "-o", file)
    assert outcome.status == 0, outcome.err
    arm.calibration = read_calibration(file, arm.robot)
    return person, outcome.out


def stand_at(arm, person, pose):
    for joint, angle in pose.items():
        servo, zero, direction = person.mounts[joint]
        servo.shaft = zero + direction * angle * PER_RAD
    return arm.start().pose()


@pytest.mark.long
def test_it_finds_each_joints_servo_zero_direction_and_range(arm, cli, monkeypatch):
    mounts = {"shoulder_pan": ("gripper", 1900, -1), "gripper": ("elbow_flex", 2500, 1)}
    person, said = calibrate(arm, cli, monkeypatch, mounts, slips=["gripper"])
    assert "with the IDs 1, 2, 3, 4, 5, 6" in said
    assert any(
        "counter-clockwise, as seen from the robot's bottom (-Z)" in r for r in person.requests
    )
    assert "Was the direction right?" in said
    assert {each.joint: each.id for each in arm.calibration} == {"shoulder_pan": 6, "gripper": 3}
    pose = {"shoulder_pan": 1.2, "gripper": 0.4}
    assert stand_at(arm, person, pose) == pytest.approx(pose, abs=0.002)
    assert sorted(arm.bus.upper) == pytest.approx([1.745, 1.920], abs=0.002)
    assert not any(servo.permanent_writes for servo in arm.servos.values())


@pytest.mark.long
@pytest.mark.parametrize(("consent", "reach"), [("", (4083 - 3500) / PER_RAD), ("yes", 1.69)])
def test_a_range_across_the_wrap_is_cut_unless_the_offset_may_be_written(
    arms, cli, monkeypatch, consent, reach
):
    arm = arms("feetech")
    mounts = {"elbow_flex": ("elbow_flex", 3500, 1)}
    person, _ = calibrate(arm, cli, monkeypatch, mounts, consent=consent)
    assert bool(arm.servos["elbow_flex"].permanent_writes) == bool(consent)
    assert stand_at(arm, person, {"elbow_flex": 0.5})["elbow_flex"] == pytest.approx(0.5, abs=0.002)
    assert [*arm.bus.lower, *arm.bus.upper] == pytest.approx([-1.69, reach], abs=0.002)


def changed(joint, **values):
    calibration = lerobot_calibration()
    calibration[joint] = {**calibration.get(joint, calibration["gripper"]), **values}
    return json.dumps(calibration, indent="\t")


OURS = "unit: degree\njoints:\n  elbow_flex: {id: 3, ticks: [1000, 3000], positions: [88, -88]}\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "has no servo"),
        ('{"motor_names": []}', "run lerobot-calibrate again"),
        (changed("elbow"), 'has no joint "elbow"; rename it here: did you mean "elbow_flex"'),
        (changed("gripper", id=5), r'arm.json:37: "gripper" has the ID of "wrist_roll"'),
        (changed("gripper", id=254), "id must be a whole number from 0 to 252"),
        (changed("gripper", range_max=2031), "has no range"),
        (changed("wrist_roll", range_max=5000), "more than one turn"),
        (OURS.replace("88, -88", "0, 176"), "their zeros differ"),
        (OURS.replace("3000", "1000"), "are the same"),
        (OURS.replace("unit: degree", "version: 1"), 'lacks the key "unit"'),
        (OURS + "version: 2", "only version 1"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cure(tmp_path, text, words):
    (tmp_path / "arm.json").write_text(text)
    with pytest.raises(InputError, match=words):
        read_calibration(tmp_path / "arm.json", load_urdf(robot_path("so101")))


def test_drive_mode_reverses_a_feetech_gripper_as_in_lerobot(arms):
    arm = arms("feetech")
    arm.file.write_text(changed("gripper", drive_mode=1))
    arm.calibration = read_calibration(arm.file, arm.robot)
    arm.put("gripper", 2031)
    assert arm.start().pose()["gripper"] == pytest.approx(1.74533)
