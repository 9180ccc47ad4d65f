"""What joint_trajectory_controller's topic and action share: how a command becomes a message."""

from __future__ import annotations

import time
from array import array
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from ...control.drive.channel import Channel, Command
from ...control.drive.handover import RELATIVE_POINTS, Handover, Message
from ...control.drive.link import TransportProperties
from ..messages import time_message, trajectory_message
from ..session import Session
from .base import Assignment, Endpoint, Transport
from .controller_state import GOAL_TOLERANCE, PARAMETERS, ControllerState

_QUEUE_LEAD_TIME = 0.03  # s: a stamp must still be in the future at the controller's next cycle
_ENOUGH_OF_CYCLE = 0.8
_CYCLE_JITTER = 0.001  # s


class TrajectoryTransport(Transport):
    """Sends whole trajectories. A subclass says how large one may be, and how to `deliver` it."""

    parameters = ("joints", *PARAMETERS)
    max_bytes: ClassVar[int]
    lossy: ClassVar[bool]
    min_latency: ClassVar[float]  # s, until the controller can have a message
    channel: Channel

    def __init__(self, session: Session, endpoint: Endpoint) -> None:
        super().__init__(session, endpoint)
        self._state = ControllerState(session, endpoint, self.min_latency)

    def deliver(self, message: Any) -> None:
        """Send a JointTrajectory."""
        raise NotImplementedError

    def is_heard(self) -> bool:
        return self._state.is_heard()

    def joint_parameters(self, joints: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(GOAL_TOLERANCE.format, joints))

    def assign(self, assignment: Assignment) -> None:
        super().assign(assignment)
        self.channel = self._state.open_channel(assignment, self.settings)

    def caveat(self) -> str:
        if self.assignment.clock.offset is None:
            return (
                "the joint states are not stamped, so each trajectory starts when it arrives, and "
                "network jitter reaches the robot; have the robot's driver stamp them"
            )
        if self.channel.traits.queues:
            return (
                f"{self.endpoint.node} blends each new trajectory from its measured state, which "
                "jolts a robot that lags; set its allow_trajectory_replacement to false"
            )
        return ""

    def properties(self) -> TransportProperties:
        point_bytes = 3 * 8 * len(self.assignment.joints.joint_names) + 32
        queues = self.channel.traits.queues and self.assignment.clock.offset is not None
        lead_time = _QUEUE_LEAD_TIME if queues else 0.0
        return TransportProperties(self.max_bytes // point_bytes, self.lossy, lead_time)

    def pack(self, command: Command) -> Callable[[], Any] | None:
        if command.repeated and not self.lossy:
            return None
        composed = self.channel.compose(command, self.session.now())
        if composed is None:
            return None
        message = self._build(composed)

        def send() -> Any:
            if composed.handover is Handover.JOIN and self.channel.is_scaled:
                self._wait_for_whole_cycle()
            now = self.session.now()
            stamp_ns = self.channel.dispatch(composed, now, self._next_cycle(), command.repeated)
            message.header.stamp = time_message(stamp_ns)
            self.deliver(message)
            return message

        return send

    def lose_controller(self, reason: str) -> None:
        """End the motion, because the controller has said that it left our command."""
        self.fault = reason
        self.channel.is_taken_away = True

    def _build(self, composed: Message) -> Any:
        own = self.assignment.joints.trajectory(composed.trajectory)
        message = trajectory_message(
            own.joint_names, own.times, own.positions, own.velocities, own.accelerations
        )
        if composed.handover is Handover.RELATIVE:
            message.points[0].accelerations = array("d")
            for point in message.points[:RELATIVE_POINTS]:
                point.positions = array("d")
        return message

    def _next_cycle(self) -> float:
        """Return the node time at which the controller will take up a message that is sent now."""
        arrival = self.session.now() + self.min_latency
        offset = self.assignment.clock.offset or 0.0
        return self._state.cycles.first_after(arrival - offset) + offset

    def _wait_for_whole_cycle(self) -> None:
        """Sleep until just after a control cycle, when a message has the most time to arrive.

        Under speed scaling, a stamp is right only for the one cycle that it was made for.
        """
        spare = self._next_cycle() - self.session.now() - self.min_latency
        if spare < _ENOUGH_OF_CYCLE * self._state.cycles.period and not self.session.simulated:
            time.sleep(max(spare, 0.0) + _CYCLE_JITTER)
