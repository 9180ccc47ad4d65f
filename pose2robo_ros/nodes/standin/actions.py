"""The stand-in's actions and controller states, which need control_msgs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from control_msgs import action, msg
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import GoalEvent
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectoryPoint

from ...control.standin import Distro, GoalOutcome, GoalState, GripperController, Tolerances
from ...model.errors import InputError
from ..messages import doubles, nanoseconds_of, seconds_of
from ..session import say
from .shared import SharedStandin

_MONITOR_SECONDS = 0.05  # the real controllers send feedback and results at 20 Hz


@dataclass
class _Running:
    handle: Any
    outcome: GoalOutcome
    ended: Any = field(default_factory=Future)


class _GoalServer(ABC):
    """An action whose goals a controller runs. All of it happens on the callback thread."""

    def __init__(self, shared: SharedStandin, node: Any, kind: Any, name: str) -> None:
        self._shared = shared
        self._node = node
        self._running: list[_Running] = []
        self._timer = node.create_timer(_MONITOR_SECONDS, self._monitor)
        self._timer.cancel()
        self._server = ActionServer(
            node,
            kind,
            name,
            self._execute,
            goal_callback=self._answer,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
        )

    @abstractmethod
    def _rejection_reason(self, request: Any) -> str: ...

    @abstractmethod
    def _start(self, request: Any) -> GoalOutcome: ...

    @abstractmethod
    def _stop(self, outcome: GoalOutcome) -> None: ...

    @abstractmethod
    def _result(self, outcome: GoalOutcome) -> Any: ...

    def _feedback(self) -> Any:
        return None

    def _answer(self, request: Any) -> Any:
        rejection_reason = self._rejection_reason(request)
        if rejection_reason:
            say(f"{self._node.get_name()} rejected a goal: {rejection_reason}", problem=True)
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _accept(self, handle: Any) -> None:
        self._running.append(_Running(handle, self._start(handle.request)))
        handle.execute()
        self._end_finished()
        self._timer.reset()

    def _find(self, handle: Any) -> _Running:
        return next(each for each in self._running if each.handle is handle)

    def _cancel(self, handle: Any) -> Any:
        with self._shared.at_present():
            self._stop(self._find(handle).outcome)
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        running = self._find(handle)
        await running.ended
        if running.outcome.status is GoalState.SUCCEEDED:
            handle.succeed()
        elif running.outcome.status is GoalState.ABORTED:
            handle.abort()
        else:
            if not handle.is_cancel_requested:  # rclpy has no public way to cancel unasked
                handle._update_state(GoalEvent.CANCEL_GOAL)
            handle.canceled()
        self._running.remove(running)
        return self._result(running.outcome)

    def _end_finished(self) -> None:
        for each in self._running:
            if each.outcome.status is not GoalState.EXECUTING and not each.ended.done():
                each.ended.set_result(None)

    def _monitor(self) -> None:
        self._end_finished()
        if not self._running:
            self._timer.cancel()
        elif self._running[-1].outcome.status is GoalState.EXECUTING:
            feedback = self._feedback()
            if feedback is not None:
                self._running[-1].handle.publish_feedback(feedback)


class TrajectoryActionServer(_GoalServer):
    """A trajectory controller's action, its `controller_state` and its `speed_scaling_input`."""

    def __init__(self, shared: SharedStandin, node: Any, name: str) -> None:
        super().__init__(shared, node, FollowJointTrajectory, "~/follow_joint_trajectory")
        self._controller = shared.standin.controllers[name]
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._state = msg.JointTrajectoryControllerState(joint_names=self._controller.joint_names)
        self._states = node.create_publisher(type(self._state), "~/controller_state", latched)
        if hasattr(msg, "SpeedScalingFactor"):  # from Jazzy on
            latched.reliability = ReliabilityPolicy.BEST_EFFORT
            topic = "~/speed_scaling_input"
            node.create_subscription(msg.SpeedScalingFactor, topic, self._scale, latched)

    def publish_state(self, stamp: Any) -> None:
        """Publish `controller_state`. Call it with the stand-in locked."""
        if not self._controller.active or not self._states.get_subscription_count():
            return
        state = self._state
        state.header.stamp = stamp
        state.reference, state.feedback, state.error = self._points()
        state.output.positions = doubles(self._controller.positions)
        running = self._controller.running
        is_recent = self._controller.rules.distro is not Distro.HUMBLE
        if is_recent and running is not None:
            running.stamp_ns = running.stamp_ns or self._shared.session.stamp_ns(running.start)
            elapsed = Duration(nanoseconds=nanoseconds_of(stamp) - running.stamp_ns)
            state.feedback.time_from_start = elapsed.to_msg()
        if is_recent and hasattr(state, "speed_scaling_factor"):
            state.speed_scaling_factor = float(self._controller.speed)
        self._states.publish(state)

    def _points(self) -> tuple[Any, Any, Any]:
        """Return the reference, the measured state and their difference."""
        reference = self._controller.reference
        positions = np.asarray(reference.positions)
        desired = JointTrajectoryPoint(
            positions=doubles(positions),
            velocities=doubles(np.asarray(reference.velocities)),
            accelerations=doubles(np.asarray(reference.accelerations)),
            time_from_start=Duration(nanoseconds=round(reference.time * 1e9)).to_msg(),
        )
        actual = JointTrajectoryPoint(positions=doubles(self._controller.measured))
        error = JointTrajectoryPoint(positions=doubles(positions - self._controller.measured))
        return desired, actual, error

    def _scale(self, message: Any) -> None:
        if message.factor >= 0:
            with self._shared.at_present():
                self._controller.speed = message.factor

    def _rejection_reason(self, request: Any) -> str:
        self._goal = self._shared.goal_from(request.trajectory)
        return self._controller.rejection_reason(self._goal, self._shared.session.now())

    def _start(self, request: Any) -> GoalOutcome:
        tolerances = Tolerances(
            {each.name: each.position for each in request.path_tolerance},
            {each.name: each.position for each in request.goal_tolerance},
            seconds_of(request.goal_time_tolerance),
        )
        with self._shared.at_present():
            return self._controller.take_goal(self._goal, tolerances)

    def _stop(self, outcome: GoalOutcome) -> None:
        self._controller.cancel(outcome)

    def _result(self, outcome: GoalOutcome) -> Any:
        return FollowJointTrajectory.Result(error_code=outcome.code, error_string=outcome.text)

    def _feedback(self) -> Any:
        feedback = FollowJointTrajectory.Feedback(joint_names=self._controller.joint_names)
        with self._shared.at_present():
            feedback.header.stamp = self._shared.stamp()
            feedback.desired, feedback.actual, feedback.error = self._points()
        return feedback


class GripperActionServer(_GoalServer):
    """Serves GripperCommand, as Humble and Jazzy do."""

    type_name = "GripperCommand"

    def __init__(self, shared: SharedStandin, node: Any, controller: GripperController) -> None:
        self._kind: Any = getattr(action, self.type_name, None)
        if self._kind is None:
            raise InputError(f"this control_msgs has no {self.type_name}; use the other gripper")
        super().__init__(shared, node, self._kind, "~/gripper_cmd")
        self._controller = controller

    def _positions(self, request: Any) -> list[float]:
        return [request.command.position]

    def _rejection_reason(self, request: Any) -> str:
        count = len(self._positions(request))
        return "" if count == 1 else f"it has {count} positions, not 1"

    def _start(self, request: Any) -> GoalOutcome:
        with self._shared.at_present():
            return self._controller.take_goal(self._positions(request)[0])

    def _stop(self, outcome: GoalOutcome) -> None:
        self._controller.cancel(outcome)

    def _result(self, outcome: GoalOutcome) -> Any:
        result = self._kind.Result(
            reached_goal=outcome.status is GoalState.SUCCEEDED,
            stalled=outcome.status is GoalState.ABORTED,
        )
        self._set_position(result, float(self._controller.measured[0]))
        return result

    def _set_position(self, result: Any, position: float) -> None:
        result.position = position


class ParallelGripperActionServer(GripperActionServer):
    """Serves ParallelGripperCommand, as Jazzy and later releases do."""

    type_name = "ParallelGripperCommand"

    def _positions(self, request: Any) -> list[float]:
        return list(request.command.position)

    def _set_position(self, result: Any, position: float) -> None:
        result.state.position = [position]
