"""What a trajectory controller says of itself: its `controller_state`, and its parameters."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from ...control.drive.channel import Channel, ControllerTraits, Report
from ...control.drive.cycles import Cycles
from ...control.drive.handover import PERIOD_TOLERANCE
from ...formats.description.urdf import parse_urdf
from ...model.errors import InputError, listing
from ..messages import nanoseconds_of, seconds_of
from ..session import Session
from .base import Assignment, Endpoint

try:
    from control_msgs.msg import JointTrajectoryControllerState
except ImportError:  # the ROS wheels lack it
    JointTrajectoryControllerState = None

_QUEUES = "allow_trajectory_replacement"
_RATE = "update_rate"
_HAS_SCALING = "speed_scaling.initial_scaling_factor"
_FOR_RELATIVE = ("interpolate_from_desired_state", "allow_integration_in_goal_trajectories")
PARAMETERS = (_QUEUES, _RATE, _HAS_SCALING, *_FOR_RELATIVE)
GOAL_TOLERANCE = "constraints.{}.goal"  # of a joint
_REPORT_LASTS = 0.25  # s
_MIN_TIMED_CYCLES = 8


class ControllerState:
    """Listens to one trajectory controller, and gives the drive a `Channel` for it.

    Args:
        latency: The seconds that a small message takes at least to reach it.

    Attributes:
        cycles: When its control cycles fall, on the robot's clock.
    """

    _assignment: Assignment

    def __init__(self, session: Session, endpoint: Endpoint, latency: float) -> None:
        self.cycles = Cycles()
        self._session = session
        self._name = endpoint.node
        self._latency = latency
        self._settings: Mapping[str, Any] = {}
        self._newest: tuple[float, Any] | None = None  # with when it arrived
        self._converted: tuple[Any, Report | None] = (None, None)
        self._reports_scaling = False
        self._reports_time = False
        self._reports = 0
        self._keeps_its_rate = False
        self._topic = ""
        self._description = ""
        self._continuous: tuple[str, list[str]] | None = None  # with the text that it was read from
        if JointTrajectoryControllerState is None:
            return
        controller = endpoint.name.rpartition("/")[0]
        qos = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._topic = f"{controller}/controller_state"
        session.listen(JointTrajectoryControllerState, self._topic, self._take_state, qos)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        topic = f"{controller.rpartition('/')[0]}/robot_description"
        session.node.create_subscription(String, topic, self._take_description, latched)

    def is_heard(self) -> bool:
        """Whether a state has come, or none is to be expected."""
        if self._newest is not None or not self._topic:
            return True
        return not self._session.node.count_publishers(self._topic)

    def open_channel(self, assignment: Assignment, settings: Mapping[str, Any]) -> Channel:
        """Return a channel for these joints. `settings` are the controller's `PARAMETERS`."""
        self._assignment = assignment
        self._settings = settings
        self._converted = (None, None)
        self._reports_scaling |= _HAS_SCALING in settings
        rate = settings.get(_RATE)
        names = assignment.joints.joint_names
        tolerances = np.zeros(len(assignment.driven))
        tolerances[assignment.joints.columns] = [
            settings.get(GOAL_TOLERANCE.format(name), 0.0) for name in names
        ]
        traits = ControllerTraits(
            self._name,
            queues=bool(settings.get(_QUEUES)),
            period=1 / rate if rate else 0.0,
            relative_obstacle=self._relative_obstacle,
            latency=self._latency,
            goal_tolerances=tolerances,
        )
        return Channel(traits, assignment.driven, assignment.clock, self._report)

    def _relative_obstacle(self) -> str:
        """Say why the controller must not get a relative handover; empty if it may.

        With a continuous joint, or a longer period than we think, it would read out of bounds.
        """
        unset = [name for name in _FOR_RELATIVE if not self._settings.get(name)]
        if unset:
            return f"set its {listing(unset)} to true"
        if continuous := self._continuous_joints():
            return f"give {listing(continuous)} position limits in the robot's own URDF"
        if not self._keeps_its_rate:
            return f"set its {_RATE} to the rate at which it runs"
        return ""

    def _continuous_joints(self) -> list[str]:
        """Find the joints that are continuous in our URDF, or in the controller's."""
        text = self._description
        if self._continuous is None or self._continuous[0] is not text:
            limits = self._assignment.limits
            found = {limits.joint_names[row] for row in np.flatnonzero(limits.continuous)}
            with suppress(InputError):
                joints = parse_urdf(text).joints.values() if text else ()
                found |= {joint.name for joint in joints if joint.kind == "continuous"}
            self._continuous = (text, [name for name in limits.joint_names if name in found])
        return self._continuous[1]

    def _report(self) -> Report | None:
        newest = self._newest
        if newest is None:
            return None
        if self._converted[0] is not newest:
            self._converted = (newest, self._convert(*newest))
        report = self._converted[1]
        is_fresh = report is not None and abs(self._session.now() - report.at) <= _REPORT_LASTS
        return report if is_fresh else None

    def _convert(self, arrived: float, state: Any) -> Report | None:
        assignment = self._assignment
        names = list(state.joint_names)
        owned = assignment.joints.joint_names
        reference = state.reference
        if len(reference.positions) != len(names) or not set(owned) <= set(names):
            return None
        rows = [names.index(name) for name in owned]

        def of_drive(values: Any, order: int = 0) -> Any:
            own = np.array(values)[rows] if len(values) == len(names) else np.zeros(len(rows))
            return assignment.joints.leader_values(own, len(assignment.driven), order)

        has_output = len(state.output.positions) == len(names)  # not on a velocity interface
        offset = assignment.clock.offset
        began_ns = nanoseconds_of(state.header.stamp)
        began_ns -= nanoseconds_of(state.feedback.time_from_start)
        return Report(
            at=arrived if offset is None else seconds_of(state.header.stamp) + offset,
            positions=of_drive(reference.positions),
            velocities=of_drive(reference.velocities, order=1),
            output=of_drive((state.output if has_output else reference).positions),
            scaling=getattr(state, "speed_scaling_factor", None) if self._reports_scaling else None,
            stamp_ns=began_ns if self._reports_time else None,
            elapsed=seconds_of(reference.time_from_start),
        )

    def _take_state(self, state: Any) -> None:
        self.cycles.add(seconds_of(state.header.stamp))
        self._reports += 1
        # An older controller lacks these fields, or leaves them 0.
        if not self._reports_scaling:
            self._reports_scaling = getattr(state, "speed_scaling_factor", 0.0) > 0
        if not self._reports_time:
            self._reports_time = nanoseconds_of(state.feedback.time_from_start) != 0
        rate = self._settings.get(_RATE)
        if rate and not self._keeps_its_rate and self._reports > _MIN_TIMED_CYCLES:
            self._keeps_its_rate = 0 < self.cycles.period * rate <= PERIOD_TOLERANCE
        self._newest = (self._session.now(), state)

    def _take_description(self, message: Any) -> None:
        self._description = message.data
