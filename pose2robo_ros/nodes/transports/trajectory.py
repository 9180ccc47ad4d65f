"""What joint_trajectory_controller's topic and action share: the message, and its reports."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy

from ...control.drive.command import Command, Handover
from ...control.drive.cycles import Cycles
from ...control.drive.link import Reference, TransportProperties
from ..messages import seconds_of, time_message, trajectory_message
from ..session import Session
from .base import Endpoint, Transport

try:
    from control_msgs.msg import JointTrajectoryControllerState
except ImportError:  # the ROS wheels lack it
    JointTrajectoryControllerState = None

_QUEUE_NOTICE = 0.03  # s: a stamp must still be in the future at the controller's next cycle
_REPORT_LASTS = 0.25  # s
_ENOUGH_OF_CYCLE = 0.8
_CYCLE_JITTER = 0.001  # s


class TrajectoryTransport(Transport):
    """A subclass says how large a message may be, and how to `deliver` it."""

    parameters = ("joints", "allow_trajectory_replacement")
    max_bytes: ClassVar[int]
    lossy: ClassVar[bool]
    min_latency: ClassVar[float]  # s, until the controller can have a message

    def __init__(self, session: Session, endpoint: Endpoint) -> None:
        super().__init__(session, endpoint)
        self._report: tuple[float, Any] | None = None  # with when it arrived
        self._cycles = Cycles()  # on the robot's clock
        self._reports_speed = False
        if JointTrajectoryControllerState is not None:
            topic = f"{endpoint.name.rpartition('/')[0]}/controller_state"
            qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
            session.listen(JointTrajectoryControllerState, topic, self._take_report, qos)

    def deliver(self, message: Any) -> None:
        raise NotImplementedError

    @property
    def handover(self) -> Handover:
        if self.assignment.clock.offset is None:
            return Handover.ON_ARRIVAL
        return (
            Handover.QUEUE if self.settings.get("allow_trajectory_replacement") else Handover.JOIN
        )

    def caveat(self) -> str:
        if self.handover is Handover.ON_ARRIVAL:
            return (
                "the joint states are not stamped, so each trajectory starts when it arrives, and "
                "network jitter reaches the robot; have the robot's driver stamp them"
            )
        if self.handover is Handover.QUEUE:
            return (
                f"{self.endpoint.node} blends each new trajectory from its measured state, which "
                "jolts a robot that lags; set its allow_trajectory_replacement to false"
            )
        return ""

    def properties(self) -> TransportProperties:
        point_bytes = 3 * 8 * len(self.assignment.share.joint_names) + 32
        notice = _QUEUE_NOTICE if self.handover is Handover.QUEUE else 0.0
        return TransportProperties(self.max_bytes // point_bytes, self.lossy, notice)

    def pack(self, command: Command) -> Callable[[], Any] | None:
        handover = self.handover
        trajectory, origin = command.timed(handover, self.session.now())
        # A controller that starts from its own state is jolted by each message, even a repeat.
        jolts = handover is Handover.ON_ARRIVAL and trajectory.velocities[0].any()
        if command.repeated and (jolts or not self.lossy):
            return None
        own = self.assignment.share.trajectory(trajectory)
        message = trajectory_message(
            own.joint_names, own.times - origin, own.positions, own.velocities, own.accelerations
        )

        def send() -> Any:
            if handover is Handover.JOIN and command.clock.speed != 1:
                self._wait_for_whole_cycle()
            start = command.start(handover, origin, self._next_cycle())
            if start is not None:
                stamp = self.assignment.clock.stamp(start)
                # Simulated time may have only just begun, and a stamp cannot be negative.
                message.header.stamp = time_message(max(round(stamp * 1e9), 1))
            self.deliver(message)
            return message

        return send

    def reference(self) -> Reference | None:
        if self._report is None:
            return None
        arrived, report = self._report
        names = list(report.joint_names)
        point = report.reference
        owned = self.assignment.share.joint_names
        is_whole = len(point.positions) == len(names) and set(owned) <= set(names)
        offset = self.assignment.clock.offset
        at = arrived if offset is None else seconds_of(report.header.stamp) + offset
        if not is_whole or abs(self.session.now() - at) > _REPORT_LASTS:
            return None
        positions = np.array(point.positions)[[names.index(name) for name in owned]]
        speed = report.speed_scaling_factor if self._reports_speed else None
        return Reference(at, positions, any(point.velocities), speed)

    def _next_cycle(self) -> float:
        """When the controller will take up a message that is sent now."""
        arrival = self.session.now() + self.min_latency
        offset = self.assignment.clock.offset or 0.0
        return self._cycles.first_after(arrival - offset) + offset

    def _wait_for_whole_cycle(self) -> None:
        """Under speed scaling, a stamp is right only for the one cycle that it was made for.

        Each message sets the controller's clock to the wall's, so being taken up a cycle late makes
        the set-point skip ahead. A message that leaves just after a cycle has the most time.
        """
        spare = self._next_cycle() - self.session.now() - self.min_latency
        if spare < _ENOUGH_OF_CYCLE * self._cycles.period and not self.session.simulated:
            time.sleep(max(spare, 0.0) + _CYCLE_JITTER)

    def _take_report(self, report: Any) -> None:
        self._cycles.add(seconds_of(report.header.stamp))
        # A controller without speed scaling lacks the field, or leaves it 0.
        self._reports_speed |= getattr(report, "speed_scaling_factor", 0.0) > 0
        self._report = (self.session.now(), report)
