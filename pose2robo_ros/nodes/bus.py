"""Serial servos as a ROS node: a trajectory controller with joint states."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

from ..control.bus.cycle import BusCycle
from ..control.drive.log import CsvLog
from ..control.standin.kinds import ControllerSpec, Kind
from ..formats.description.urdf_writer import viewable_description, with_limits
from ..model.errors import SafetyError
from .joint_states import JointStatePublisher
from .log import say, worded
from .session import Session
from .standin import StandinNode, StandinSettings
from .status import Status

# After the brake: the servos catch up with their goals, and a player sees the robot stand.
_SETTLE_SECONDS = 0.3
_HOLDS = "the robot holds its pose; support it before you run this with `release=True`"


class BusNode(StandinNode):
    """The stand-in's topics, actions and services, in front of real servos.

    It adds the services `~/release` and `~/hold`, and `diagnostics`.

    Args:
        session: The running node.
        cycle: The servos and their controller.
        log: Gets the measured positions.
    """

    def __init__(self, session: Session, cycle: BusCycle, log: CsvLog | None = None) -> None:
        joints = cycle.bus.joint_names
        spec = ControllerSpec(Kind.TRAJECTORY, cycle.name, joints)
        # A player that takes the robot's own description then checks against what the servos allow.
        urdf = with_limits(viewable_description(cycle.standin.robot), cycle.servo_limits)
        settings = StandinSettings([spec], states=False, description=urdf)
        super().__init__(session, cycle.standin, settings)
        self._cycle = cycle
        self._log = log
        self._logged_from: float | None = None
        self._measured_states = JointStatePublisher(session, "joint_states")
        self._status = Status(session, hardware=cycle.bus.protocol.port.device)
        session.serve("release", lambda: self._answer(cycle.release, "the torque is off"))
        session.serve("hold", lambda: self._answer(cycle.hold, "the torque is on"))

    def drive(self) -> None:
        """Run until a signal or a fault, and then brake. The torque stays as it is.

        Raises:
            SafetyError: After the brake, if a servo has failed; at once, if the port is gone.
        """
        cycle = self._cycle
        with self._status.reporting_errors():
            self._wait_for_cycle()
            busy_at = self._session.now()
            for now in self._session.ticks(cycle.rate):
                self._tick()
                is_ending = self._session.interrupted or cycle.faults
                if not is_ending or cycle.controller.is_busy():
                    busy_at = now
                elif now > busy_at + _SETTLE_SECONDS:
                    break
            if cycle.bus.is_holding:
                say(_HOLDS)
            if cycle.faults:
                raise SafetyError("\n".join(cycle.faults))

    def _wait_for_cycle(self) -> None:
        """Wait until the controller's next cycle is due, so that each tick runs exactly one."""
        with self._shared.at_present() as now:
            wait = self._standin.time + 1 / self._cycle.rate - now
        time.sleep(max(wait, 0.0))

    def _tick(self) -> None:
        cycle = self._cycle
        with self._shared.locked():
            measured_at = cycle.measured_at
            has_state = cycle.read()
            if self._session.interrupted:
                cycle.stop("the bus is ending")
            now = self._session.now()
            self._standin.advance(now)
            cycle.write(now)
            if has_state and np.isfinite(measured_at):
                self._publish(measured_at)
            for each in self._trajectory_actions:
                each.publish_state(self._shared.stamp())
        state = "holding" if cycle.bus.is_holding else "released"
        hottest = max(servo.state.temperature for servo in cycle.bus.servos)
        fault = "; ".join(cycle.faults)
        self._status.report("braking" if fault else state, fault=fault, temperature=hottest)

    def _publish(self, measured_at: float) -> None:
        """Publish the joints that a servo reports, and those that follow them."""
        bus = self._cycle.bus
        robot = self._standin.robot
        known = set(bus.joint_names) - self._cycle.silent_joints()
        rows = [row for row, name in enumerate(robot.axes) if robot.leader_of(name) in known]
        if rows:
            names = [self._names[row] for row in rows]
            positions = self._standin.positions[rows]
            velocities = self._standin.velocities[rows]
            self._measured_states.publish(measured_at, names, positions, velocities)
        if self._log is not None and len(known) == len(bus.joint_names):
            if self._logged_from is None:
                self._logged_from = measured_at
            row = np.concatenate([[measured_at - self._logged_from], bus.positions])
            self._log.add(("time", *bus.joint_names), row)

    def _answer(self, action: Callable[[], None], done: str) -> tuple[bool, str]:
        try:
            with self._shared.at_present():
                action()
        except SafetyError as error:
            return False, worded(str(error))
        return True, done
