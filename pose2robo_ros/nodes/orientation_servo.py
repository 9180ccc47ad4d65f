"""The orientation servo, from joint states to a forward effort controller."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray

from ..control.drive.settings import Controller
from ..model.arrays import Array
from ..model.errors import InputError, SafetyError, listing
from ..model.robot.model import Robot
from ..model.servo.group_loop import SAFE_COMMAND, GroupLoop
from .controller_manager import ControllerManagers, interface_kinds
from .graph import Graph, RemoteParameters
from .joint_states import JointStateListener
from .messages import doubles
from .session import Session, say
from .status import Status

_COMMAND_STALE_SECONDS = 0.5
_ANSWER_SECONDS = 2.0  # for a controller whose joints were listed, and which may have no parameters
# Half a second of zeros outlasts a burst of losses.
_ZERO_REPEATS = 50
_ZERO_INTERVAL_SECONDS = 0.01


@dataclass(frozen=True)
class ServoSettings:
    """The orientation servo node's settings.

    Attributes:
        pose_topic: The topic of the commanded pose, as JointState.
        rate: In Hz.
        stale_after, timeout: In seconds.
    """

    controller: Controller
    pose_topic: str
    rate: float
    stale_after: float
    timeout: float


class OrientationServoNode:
    """Runs an orientation servo on a forward effort controller.

    `loop_for` builds the loop, once the controller has said in which order it takes torques.
    """

    def __init__(
        self,
        session: Session,
        robot: Robot,
        settings: ServoSettings,
        loop_for: Callable[[tuple[str, ...]], GroupLoop],
    ) -> None:
        self._session = session
        self._robot = robot
        self._settings = settings
        self._loop_for = loop_for
        # Only the newest torque matters, and a queue of old ones would be delay in the loop.
        topic = f"{settings.controller.name}/commands"
        self._publisher = session.node.create_publisher(Float64MultiArray, topic, 1)
        self._controller_node: str = self._publisher.topic_name.rpartition("/")[0]
        self._states = JointStateListener(session, robot.joint_names)
        self._poses = JointStateListener(session, robot.joint_names, settings.pose_topic)
        self._status = Status(session, robot.name)
        if self._poses.topic == self._states.topic:
            raise InputError(
                f"{self._poses.topic} is the robot's own state; give the commanded pose another "
                "topic with --pose-topic"
            )

    def run(self) -> None:
        """Run until the session is interrupted. However it ends, the safe command is sent last."""
        with self._status.reporting_errors():
            loop = self._connect()
            if loop is None:
                return
            try:
                self._servo(loop)
            finally:
                self._leave_at_zero()

    def _leave_at_zero(self) -> None:
        """Send zero torque several times.

        The controller holds its last torque for ever, and may lose any message unnoticed.

        Its subscription is best-effort on Fast DDS, so no acknowledgement says that one arrived.
        """
        for _ in range(_ZERO_REPEATS):
            self._send(SAFE_COMMAND.torques)
            time.sleep(_ZERO_INTERVAL_SECONDS)
        self._session.flush(self._publisher, seconds=3.0)
        say("left the torques at zero")

    def _connect(self) -> GroupLoop | None:
        session = self._session
        timeout = self._settings.timeout
        session.wait_for_clock(timeout)
        self._wait(
            self._publisher.get_subscription_count,
            f"no controller listens on {self._publisher.topic_name}",
        )
        parameters = self._ask_controller()
        self._require_torque_interface(parameters)
        joints = self._joints_of_controller(parameters)
        if session.interrupted:
            return None
        loop = self._loop_for(joints)
        self._wait(
            lambda: not self._states.latest.select(joints).older_than(timeout, session.now()),
            f"{self._states.topic} has no position of {listing(joints)}",
        )
        say(f"driving {', '.join(joints)} with kp {loop.servo.kp:.4g} and kv {loop.servo.kv:.4g}")
        return None if session.interrupted else loop

    def _wait(self, condition: Callable[[], object], problem: str) -> None:
        timeout = self._settings.timeout
        if not self._session.wait_until(condition, timeout) and not self._session.interrupted:
            raise SafetyError(
                f"{problem} after {timeout:g} s; check the names and ROS_DOMAIN_ID, "
                "or raise --timeout"
            )

    def _ask_controller(self) -> dict[str, Any]:
        """Return the controller's parameters; empty if it does not answer."""
        names = ("joints", "interface_name")
        question = RemoteParameters(self._session.node, self._controller_node, names)
        patience = _ANSWER_SECONDS if self._settings.controller.joints else self._settings.timeout
        self._session.wait_until(lambda: question.poll() is not None, patience)
        return question.poll() or {}

    def _require_torque_interface(self, parameters: dict[str, Any]) -> None:
        """Raise InputError if the controller is known not to take torques.

        A position controller would take each torque for an angle, and jump there.
        """
        node = self._session.node
        managers = ControllerManagers(node)
        asked = time.monotonic()
        self._session.wait_until(lambda: managers.poll(Graph(node), asked), self._settings.timeout)
        kinds = interface_kinds(managers.claimed_interfaces(self._controller_node), parameters)
        if kinds and kinds != {"effort"}:
            raise InputError(
                f"{self._controller_node} takes {listing(sorted(kinds))}, not torques, so nothing "
                "was sent; name a forward effort controller"
            )

    def _joints_of_controller(self, parameters: dict[str, Any]) -> tuple[str, ...]:
        """Return the controller's joints in its order. Raises InputError if that is in doubt.

        The message carries no names, so the order is never guessed.
        """
        name = self._controller_node
        listed = self._settings.controller.joints
        reported: tuple[str, ...] = parameters.get("joints", ())
        if listed and reported and listed != reported:
            raise InputError(
                f"{name} takes torques for {listing(reported)}, not {listing(listed)}; "
                "leave the list out of --controller, or correct it"
            )
        if not (listed or reported or self._session.interrupted):
            raise InputError(
                f"{name} does not say which joints it takes; list them in its order, as "
                "--controller NAME=JOINT,JOINT,JOINT"
            )
        return listed or reported

    def _servo(self, loop: GroupLoop) -> None:
        session = self._session
        settings = self._settings
        neutral = self._robot.neutral()
        columns = list(loop.group.columns)
        for _ in session.ticks(settings.rate):
            if session.interrupted:
                return
            state = self._states.latest
            pose = self._poses.latest
            now = session.now()
            seen = (now - state.times[columns] <= settings.stale_after).all()
            reported = (now - pose.times[columns] <= _COMMAND_STALE_SECONDS).all()
            positions = np.where(np.isfinite(state.positions), state.positions, neutral)
            command = loop.step(
                now,
                positions if seen else None,
                state.velocities,
                pose.positions[columns] if reported else None,
            )
            self._send(command.torques)
            fault = "" if seen else f"{self._states.topic} is stale, so the torques are zero"
            warning = (
                "" if reported else f"no pose on {self._poses.topic}, so it holds the last one"
            )
            self._status.report(command.state, fault=fault, warning=warning, error=command.error)

    def _send(self, torques: Array) -> None:
        self._publisher.publish(Float64MultiArray(data=doubles(torques)))
