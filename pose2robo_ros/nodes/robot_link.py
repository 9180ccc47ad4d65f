"""The drive's link to a robot over ROS: commands out through the transports, joint states in."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from ..control.drive.channel import Channel, Command
from ..control.drive.feedback import Feedback, Reading
from ..control.drive.link import TransportProperties
from ..control.drive.measured import Measured
from ..control.drive.ownership import JointAssignment
from ..control.drive.robot_clock import RobotClock
from ..control.drive.settings import NodeSettings
from ..model.arrays import Array
from ..model.errors import InputError, SafetyError, listing, warn
from ..model.robot.limits import Limits
from ..model.robot.model import Robot
from ..trajectory.curve.trajectory import Trajectory
from .graph import Graph, other_publishers
from .messages import seconds_of
from .robot_search import RobotSearch
from .session import Session
from .transports.base import Assignment, Transport

_MANAGER_SECONDS = 4.0  # a lost request is repeated after 3 s
_CLOCK_TOPIC_LAG = 0.5  # s that /clock may be behind a simulator's joint states


class RobotLink:
    """Implements `DriveLink` over ROS, once `connect` has returned True.

    Its joints are all that the controllers own, so a sender holds those that it has no use for.
    A `streaming` sender changes its command at every tick.
    """

    properties: TransportProperties
    monitored: Array

    def __init__(
        self,
        session: Session,
        robot: Robot,
        limits: Limits,
        settings: NodeSettings,
        streaming: bool = False,
    ) -> None:
        robot.check_joint_names(settings.ignore, "`ignore=`")
        self._session = session
        self._robot = robot
        self._all_limits = limits
        self._settings = settings
        self._search = RobotSearch(session, robot, settings, self._heard, streaming)
        self._feedback = Feedback(limits, settings)
        self._transports: list[Transport] = []
        self.channels: list[Channel] = []
        self.limits = limits.select(())
        # For a recording: replaying a controller's own topic would drive the robot.
        self._copies = session.node.create_publisher(JointTrajectory, "~/sent_trajectory", 10)
        self._states_topic: str = session.node.resolve_topic_name("joint_states")
        self._assumed: Array | None = None  # the pose of a robot that sends no joint states
        if settings.start_pose is None:
            qos = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)
            session.listen(JointState, "joint_states", self._take, qos)
        else:
            stated = settings.start_pose
            self._assumed = np.array([stated.get(name, np.nan) for name in limits.joint_names])

    @property
    def clock(self) -> RobotClock:
        return self._feedback.clock

    @property
    def measured(self) -> Measured | None:
        """The newest state of every joint of the robot. None if it sends no joint states."""
        return self._feedback.reading.measured if self._assumed is None else None

    def connect(
        self,
        wanted: Sequence[str],
        moving: Sequence[str] | None = None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> bool:
        """Wait for the controllers and for fresh joint states. False at a signal, or if cancelled.

        `wanted` are the joints to drive. One that no controller owns is an InputError if it is
        among `moving` (by default all), and else a warning. Raises SafetyError on a time-out.
        """
        ignored = self._robot.leaders(self._settings.ignore)
        wanted = [name for name in self._robot.leaders(wanted) if name not in ignored]
        timeout = self._settings.timeout
        self._session.wait_for_clock(timeout)
        ready = self._session.wait_until(lambda: cancelled() or self._poll(wanted), timeout)
        if self._session.interrupted or cancelled():
            return False
        if not ready:
            raise SafetyError(f"no robot after {timeout:g} s: {self._what_is_missing(wanted)}")
        if problem := self._unused_sim_time():
            raise InputError(problem)
        self._assign()
        self._require_owners(wanted, wanted if moving is None else moving)
        self._search.hold()
        for caveat in dict.fromkeys(filter(None, (each.caveat() for each in self._transports))):
            warn(caveat)
        return True

    def let_go(self) -> None:
        """Let another pose2robo drive the robot. Call it only at rest."""
        self._search.release()

    def take_back(self) -> bool:
        """Whether the controllers are ours again. Raises SafetyError if another has them."""
        is_settled = self._search.are_ours()
        if is_settled:
            self._search.hold()
        return is_settled

    def standing(self) -> dict[str, float]:
        """Return the positions of the joints that we do not drive, as far as the robot says."""
        measured = self.measured
        if measured is None:
            return {}
        positions = zip(measured.joint_names, measured.positions.tolist(), strict=True)
        return {name: value for name, value in positions if name not in self.limits.joint_names}

    def describe(self) -> str:
        """Say which controller gets which joints, and by which transport."""
        return "; ".join(
            f'"{port.controller.name}" gets {listing(each.assignment.joints.joint_names)} '
            f"by {each.kind}"
            for port, each in zip(self._search.ports, self._transports, strict=True)
        )

    def try_next_layout(self, unmoved: Array) -> bool:
        """Guess again, if a controller that lists no joints has moved none of those we sent it."""
        guessed = [
            transport.assignment.joints
            for port, transport in zip(self._search.ports, self._transports, strict=True)
            if port.controller.joints is None
        ]
        if len(self._search.layouts) < 2 or not all(unmoved[s.columns].all() for s in guessed):
            return False
        del self._search.layouts[0]
        self._assign()
        return True

    def advice(self) -> str:
        """Return what to add to a fault if a controller's joints were guessed; else empty."""
        for port in self._search.ports:
            if port.controller.joints is None:
                return f', and list its joints: `controller="{port.controller.name}=JOINT,JOINT"`'
        return ""

    def flush(self) -> None:
        """Wait until the last command has arrived. Ending the node would lose it."""
        for transport in self._transports:
            transport.flush()
        self._session.flush(self._copies)

    def now(self) -> float:
        return self._session.now()

    def reading(self) -> Reading:
        self._assume()
        return self._feedback.reading.select(self.limits.joint_names)

    def send(self, command: Command) -> bool:
        packed = [each.pack(command) for each in self._transports if not each.fault]
        if self.now() > command.deadline:
            return False
        messages = [send() for send in packed if send is not None]
        if not command.repeated and self._copies.get_subscription_count():
            for message in messages:
                self._copies.publish(message)
        return True

    def stream(self, command: Trajectory, time: float, path: Trajectory | None) -> None:
        sampled = [each for each in self._transports if each.properties().sampled]
        if not sampled and self._assumed is None:
            return
        position = command.sample([time])[0]
        for transport in sampled:
            if not transport.fault:
                own = transport.assignment.joints.positions(position)
                transport.stream(own, is_final=time >= command.times[-1])
                if path is not None:
                    transport.look_ahead(path, time)
        if self._assumed is not None:
            rows = [self._all_limits.joint_names.index(name) for name in self.limits.joint_names]
            self._assumed[rows] = position

    def fault(self) -> str:
        return next((each.fault for each in self._transports if each.fault), "")

    def reset(self, position: Array) -> None:
        for transport in self._transports:
            transport.begin(transport.assignment.joints.positions(position))

    def explain(self) -> str:
        node = self._session.node
        graph = Graph(node)
        asked = time.monotonic()
        self._session.wait_until(lambda: self._search.managers.poll(graph, asked), _MANAGER_SECONDS)
        found = self._search.inactivity()
        if problem := self._unused_sim_time():
            found.append(problem)
        sources = other_publishers(node, self._states_topic)
        if len(sources) > 1:
            found.append(
                f"{self._states_topic} has several publishers ({listing(sources)}): "
                "stop any that is not the robot's"
            )
        for transport in self._transports:
            if senders := other_publishers(node, transport.endpoint.name):
                found.append(f"{listing(senders)} can send on {transport.endpoint.name} too")
        return "; ".join(found)

    def _unused_sim_time(self) -> str:
        """Say so if the robot runs on simulated time and this node does not; else empty."""
        is_other_clock = self.clock.offset is not None and not self.clock.agrees
        if self._session.simulated or not is_other_clock:
            return ""
        node = self._session.node
        if not node.count_publishers(node.resolve_topic_name("/clock")):
            return ""
        return (
            "the robot runs on simulated time (/clock is published, and its joint states are not "
            "stamped with the wall clock); add `use_sim_time=True`"
        )

    def _take(self, message: Any) -> None:
        now = self._session.now()
        ros_time = self._session.ros_seconds()
        stamp = seconds_of(message.header.stamp)
        own_offset = self._session.ros_offset()
        if self._session.simulated and 0 < stamp - ros_time < _CLOCK_TOPIC_LAG:
            now = stamp + own_offset
        self._feedback.add(now, message.name, message.position, message.velocity, stamp, own_offset)

    def _assume(self) -> None:
        """Without joint states, take the commanded pose for the measured one."""
        if self._assumed is not None:
            self._feedback.add(self.now(), self._all_limits.joint_names, self._assumed.tolist())

    def _heard(self) -> list[str]:
        self._assume()
        measured = self._feedback.reading.measured
        stale = measured.older_than(self._settings.stale_after, self.now())
        return [name for name in measured.joint_names if name not in stale]

    def _poll(self, wanted: Sequence[str]) -> bool:
        if not self._search.poll(wanted):
            return False
        # Only the stamps of the robot that we drive tell its controller's clock.
        ports = [port for port in self._search.ports if port.transport and port.transport.monitored]
        ports = ports or self._search.ports
        first = self._robot.leader_of(self._search.layouts[0][ports[0].controller.name][0])
        return self._feedback.take_clock_from(first)

    def _assign(self) -> None:
        names = self._search.joint_names
        self.limits = self._all_limits.select(names)
        self.monitored = np.ones(len(names), dtype=bool)
        self._transports = []
        for port in self._search.ports:
            transport = port.transport
            assert transport is not None
            if transport.endpoint.name == self._states_topic and self._assumed is None:
                raise InputError(
                    f"{self._states_topic} is where the robot reports, so it cannot take commands "
                    "too; name the command topic, or give `start_pose=`"
                )
            share = JointAssignment(
                self._robot, self._search.layouts[0][port.controller.name], names
            )
            own_limits = self._all_limits.select(share.joint_names)
            driven = np.isin(np.arange(len(names)), share.columns)
            transport.assign(Assignment(share, own_limits, driven, self.clock))
            self.monitored[share.columns] = transport.monitored
            self._transports.append(transport)
        self.channels = [each.channel for each in self._transports if each.channel is not None]
        properties = [transport.properties() for transport in self._transports]
        self.properties = TransportProperties(
            max_points=min(each.max_points for each in properties),
            lossy=any(each.lossy for each in properties),
            min_lead_time=max(each.min_lead_time for each in properties),
            sampled=all(each.sampled for each in properties),
        )

    def _require_owners(self, wanted: Sequence[str], moving: Sequence[str]) -> None:
        lacking = [name for name in wanted if name not in self.limits.joint_names]
        needed = lacking if lacking == wanted else [name for name in lacking if name in moving]
        if needed:
            raise InputError(
                f"no controller owns {listing(needed)} ({self.describe()}); add their controller "
                "with another `controller=`, or leave each out with `ignore=`"
            )
        if lacking:
            warn(f"no controller owns {listing(lacking)}, so they stay where they are")

    def _what_is_missing(self, wanted: Sequence[str]) -> str:
        if problem := self._unused_sim_time():
            return problem
        problems = self._search.what_is_missing()
        heard = self._heard()
        needed = self._search.joint_names if self._search.layouts else wanted
        missing = [name for name in needed if name not in heard]
        if missing and self._assumed is not None:
            problems.append(f"the start pose has no position of {listing(missing)}")
        elif missing:
            seen = listing([*heard, *sorted(self._feedback.merger.other_names)], most=12)
            problems.append(
                f"{self._states_topic} has no position of {listing(missing)} (joints seen: {seen})"
            )
        problems.append("check the names and ROS_DOMAIN_ID, or raise `timeout=`")
        return "; ".join(problems)
