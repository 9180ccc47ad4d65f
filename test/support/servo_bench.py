"""An SO-101 of emulated servos, and a bus that is cycled on a made-up clock.

`pytest_plugins = ["servo_bench"]` brings the `arm` fixture, once for each maker.
PYTEST_DONT_REWRITE
"""

import gc
import json
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from reference import robot_path

from pose2robo_ros import load_limits, load_urdf
from pose2robo_ros.control.bus.cycle import BusCycle
from pose2robo_ros.control.bus.port import SerialPort
from pose2robo_ros.control.bus.servos import ServoBus
from pose2robo_ros.control.bus_standin import EmulatedBus
from pose2robo_ros.control.bus_standin.made_up import emulated_servos
from pose2robo_ros.control.bus_standin.servo import SYNC_READ
from pose2robo_ros.control.standin import Goal, Point
from pose2robo_ros.formats.description.calibration import read_calibration

# Made up, in the layout of LeRobot's file: homing offset, lowest and highest tick.
SO101 = {
    "shoulder_pan": (-1470, 758, 3292),
    "shoulder_lift": (157, 850, 3204),
    "elbow_flex": (1191, 893, 3101),
    "wrist_flex": (-930, 901, 3213),
    "wrist_roll": (1755, 0, 4095),
    "gripper": (1304, 2031, 3476),
}
JOINTS = tuple(SO101)


def lerobot_calibration():
    return {
        joint: {"id": n, "drive_mode": 0, "homing_offset": offset, "range_min": a, "range_max": b}
        for n, (joint, (offset, a, b)) in enumerate(SO101.items(), 1)
    }


class CountingBus(EmulatedBus):
    sync_reads = instructions = 0

    def _answers(self, instruction):
        yield from super()._answers(instruction)
        self.sync_reads += instruction.code == SYNC_READ
        self.instructions += 1


class Arm:
    """`servos` are the emulated ones, by joint. After `start`, `cycle` drives them."""

    def __init__(self, folder, maker, stack, baud=1_000_000):
        self.maker = maker
        self.urdf = robot_path("so101")
        self.robot = load_urdf(self.urdf)
        self.file = folder / "arm.json"
        self.file.write_text(json.dumps(lerobot_calibration(), indent=4))
        self.calibration = read_calibration(self.file, self.robot)
        servos = emulated_servos(self.calibration, maker)
        self.servos = dict(zip((each.joint for each in self.calibration), servos, strict=True))
        self.wire = stack.enter_context(closing(CountingBus(servos, baud)))
        self.time = 0.0
        self.states = []
        self._stack = stack

    def open(self):
        return self._stack.enter_context(closing(SerialPort(self.wire.device)))

    def start(self, release=False, **options):
        for servo in self.servos.values():  # the made-up clock runs ahead of theirs
            servo.lag, servo.max_speed = 1e-4, 1e7
        self.bus = ServoBus(self.open(), self.robot, self.calibration, release=release)
        self.cycle = BusCycle(self.bus, self.robot, load_limits(self.robot), "arm", **options)
        if not release:
            self.cycle.hold()
        self.run(0.03)
        return self

    def run(self, seconds):
        for _ in range(round(seconds * self.cycle.rate)):
            self.time += 1 / self.cycle.rate
            if self.cycle.read():
                self.states.append(self.pose())
            self.cycle.standin.advance(self.time)
            asked = self.wire.sync_reads
            self.cycle.write(self.time)
            deadline = time.monotonic() + 10
            while self.wire.sync_reads == asked:
                assert time.monotonic() < deadline
                time.sleep(0.0002)

    def pose(self):
        return dict(zip(self.bus.joint_names, self.bus.positions, strict=True))

    def move(self, seconds, **positions):
        """Offer a move from rest to rest. Returns why it is rejected, if it is."""
        goal = [positions.get(joint, self.pose()[joint]) for joint in JOINTS]
        still = np.zeros(len(JOINTS))
        return self.offer(Goal(JOINTS, [Point(seconds, goal, still, still)]))

    def offer(self, goal):
        return self.cycle.standin.offer("arm", goal, self.time)

    def goals(self, joint):
        return np.array([goal for _, goal in list(self.servos[joint].goals)])

    def put(self, joint, ticks):
        """Move a joint by hand, until its servo reports this position."""
        servo = self.servos[joint]
        servo.shaft += ticks - servo.position

    @property
    def stiff(self):
        return [joint for joint, servo in self.servos.items() if servo.has_torque]


@pytest.fixture
def arms(tmp_path):
    pytest.importorskip("dynamixel_sdk")
    pytest.importorskip("scservo_sdk")
    with ExitStack() as stack:
        gc.disable()  # it would hold the emulated servos up for as long as a silent one may be
        stack.callback(gc.enable)
        yield lambda maker, **options: Arm(tmp_path, maker, stack, **options)


@pytest.fixture(params=["feetech", "dynamixel"])
def arm(request, arms):
    return arms(request.param)
