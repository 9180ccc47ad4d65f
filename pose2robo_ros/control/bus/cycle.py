"""The control cycle of a servo bus: read the servos, update the controller, send the goals."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...model.arrays import Array, frozen
from ...model.errors import InputError, SafetyError
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ...model.robot.parts import JointLimits
from ...trajectory.preparation.assumed_limits import with_assumed_limits
from ..standin import MockHardware, Standin
from .controller import ServoController
from .servos import ServoBus

DEFAULT_RATE = 100.0  # Hz
STALE_AFTER = 0.2  # s without a reply, after which a servo has failed
_MIN_RATE = 20.0  # Hz: slower goals are felt as steps
_BUS_SHARE = 0.8  # of a cycle that packets may take; the rest is for USB's jitter
_MIN_UNANSWERED = 6
_MAX_STRAIN = 2.0  # s near full power, as in a Feetech servo's own protection
_MAX_STALL = 0.5  # s without a cycle, after which a trajectory is too far ahead to rejoin
_CATCH_UP_SPEED = 1.25  # of the speed limit
_CATCH_UP_CYCLES = 3  # the longest step of a goal, in cycles at that speed
_RELEASED = "the torque is off; call ~/hold, or start without `release=True`"


class _MeasuredBody(MockHardware):
    """A body for the stand-in whose state is set from the servos' replies."""

    def advance(self, seconds: float, target: Array, speeds: Array) -> None:
        """Do nothing, since only a reply changes it."""


class BusCycle:
    """Joins a servo bus to the stand-in's controller manager. It holds no clock and no lock.

    In each cycle, call `read`, then `standin.advance`, then `write`. The replies to a `write` are
    taken in by the next `read`, so neither a slow adapter nor a silent servo delays a goal.

    Args:
        bus: The servos, whose torque is not switched here until `hold`.
        robot: The robot.
        limits: Its known limits. Cautious ones are assumed for the others.
        name: The controller's.
        rate: Cycles a second. By default 100, or as many as the baud rate allows.
        stale_after: The seconds without a reply after which a servo has failed.

    Attributes:
        faults: What has failed. From the first on, the robot brakes and takes no trajectory.
        servo_limits: By joint, the range and the speed that its servo can perform.
        measured_at: When the servos were asked for the state that `read` took in.

    Raises:
        InputError: If the baud rate does not allow the rate.
    """

    def __init__(
        self,
        bus: ServoBus,
        robot: Robot,
        limits: Limits,
        name: str,
        rate: float | None = None,
        stale_after: float = STALE_AFTER,
    ) -> None:
        self.bus = bus
        self.name = name
        self.rate = _possible_rate(bus, rate)
        self.faults: list[str] = []
        self.measured_at = math.nan
        self._max_unanswered = max(round(stale_after * self.rate), _MIN_UNANSWERED)
        self._columns = [robot.joint_names.index(joint) for joint in bus.joint_names]
        self._unheard = set(bus.servos)  # since the last whole state
        self._sent = bus.positions

        start = robot.neutral()
        start[self._columns] = bus.positions
        self._body = _MeasuredBody(start)
        self.standin = Standin(robot, {}, start, rate=self.rate, body=self._body)
        own = with_assumed_limits(limits, robot).select(bus.joint_names).kinematic
        lower = np.maximum(own.lower, bus.lower)
        upper = np.minimum(own.upper, bus.upper)
        speeds = np.minimum(limits.select(bus.joint_names).velocity, bus.max_speeds)
        allowed = map(JointLimits, lower.tolist(), upper.tolist(), speeds.tolist())
        self.servo_limits = dict(zip(bus.joint_names, allowed, strict=True))
        own = replace(own, lower=frozen(lower), upper=frozen(upper))
        self.controller = ServoController(own, bus.positions, 1 / self.rate)
        self.standin.add_trajectory_controller(name, self.controller)
        self.stop(_RELEASED)

    def hold(self) -> None:
        """Switch the torque on at the present pose, and take trajectories. Raises SafetyError."""
        if self.controller.refusal not in ("", _RELEASED):
            raise SafetyError(self.controller.refusal)
        if not self.bus.is_holding:
            self._sent = self.bus.hold()
            self.controller.refusal = ""
            self.controller.hold_at(self._sent)

    def release(self) -> None:
        """Switch the torque off. Raises SafetyError while the robot moves."""
        if self.controller.is_busy():
            raise SafetyError("the robot is moving; stop it first")
        self.stop(_RELEASED)
        self.bus.release()

    def stop(self, reason: str) -> None:
        """Brake, and reject every trajectory with this reason, or with an earlier fault."""
        if self.controller.refusal in ("", _RELEASED):
            self.controller.refusal = reason
        self.controller.deactivate()

    def read(self) -> bool:
        """Take in the replies, and brake if a servo has failed.

        Returns:
            Whether there is a new state: each servo that works has replied since the last one.
        """
        self.bus.receive()
        for fault in self.bus.new_faults(self._max_unanswered, round(_MAX_STRAIN * self.rate)):
            self._fail(fault)
        self._body.positions[self._columns] = self.bus.positions
        self._body.velocities[self._columns] = self.bus.velocities
        self._unheard = {each for each in self._unheard if each.unanswered and not each.failed}
        if self._unheard:
            return False
        self._unheard = set(self.bus.servos)
        return True

    def write(self, now: float) -> None:
        """Send the controller's set-point as the goals, and ask for the next state."""
        elapsed = now - self.measured_at
        wanted = self.controller.command(self.standin.time)
        step = self.controller.limits.velocity * _CATCH_UP_SPEED / self.rate
        is_behind = (np.abs(wanted - self._sent) > step).any()
        if elapsed > _MAX_STALL and is_behind and self.bus.is_holding:
            self.controller.hold_at(self._sent)
            self._fail(f"this computer sent no goal for {elapsed:.1f} s; give it less to do")
        else:
            step *= min(elapsed * self.rate, _CATCH_UP_CYCLES) if elapsed > 0 else 1
            self._sent = np.clip(wanted, self._sent - step, self._sent + step)
        self.bus.send(self._sent)
        self.measured_at = now

    def silent_joints(self) -> set[str]:
        """Return the joints whose position is no longer known."""
        lost = (each for each in self.bus.servos if each.unanswered >= self._max_unanswered)
        return {servo.calibration.joint for servo in lost}

    def _fail(self, fault: str) -> None:
        self.faults.append(fault)
        self.stop(fault)


def _possible_rate(bus: ServoBus, asked: float | None) -> float:
    highest = math.floor(_BUS_SHARE / bus.cycle_seconds)
    rate = asked or max(min(DEFAULT_RATE, highest), _MIN_RATE)
    if rate > highest:
        raise InputError(
            f"at {bus.protocol.port.baud} baud, {len(bus.servos)} servos allow {highest} cycles a "
            f"second, and not {rate:g}; raise their baud rate and set their return delay to 0 with "
            "the maker's tool, or lower `rate=`"
        )
    return rate
