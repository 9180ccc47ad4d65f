"""The stand-in's topics and its loop."""

from __future__ import annotations

import math
import random
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory

from ...control.standin import Standin, Velocities
from ...control.standin.kinds import ControllerSpec, Kind
from ...formats.description.urdf_writer import viewable_description
from ...model.errors import InputError
from ..joint_states import JointStatePublisher
from ..parameters import declare
from ..session import Session, say
from .shared import SharedStandin

# What ros2_control's "system default" comes to on Fast DDS: nothing is sent again, and a
# message that has not been read yet is replaced by the next.
_COMMAND_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# After Ctrl-C: how long it stays once the robot has stopped, and how long it stays at most.
_LINGER_SECONDS = 1.0
_MAX_LINGER_SECONDS = 5.0


@dataclass(frozen=True)
class StandinSettings:
    """What the node offers.

    Attributes:
        loss: The share of topic commands that is lost.
        states: Whether joint states go out.
        description: The URDF to publish, in place of the robot's own.
    """

    controllers: Sequence[ControllerSpec]
    loss: float = 0.0
    states: bool = True
    actions: bool = True
    description: str = ""


class StandinNode:
    """The stand-in on ROS.

    As in ros2_control, each controller is a node of its own name, with its joints as a parameter.

    The actions and the controller manager are offered where their message packages are installed.
    """

    def __init__(
        self, session: Session, standin: Standin, settings: StandinSettings | None = None
    ) -> None:
        settings = settings or StandinSettings(
            [
                ControllerSpec(Kind.TRAJECTORY, name, controller.joint_names)
                for name, controller in standin.controllers.items()
            ]
        )
        self._session = session
        self._standin = standin
        self._settings = settings
        self._shared = SharedStandin(session, standin)
        self._busy_at = -math.inf
        self._uninterrupted_at = -math.inf
        self._chance = random.Random(0)
        self._trajectory_actions: list[Any] = []
        self._names = tuple(standin.robot.axes)
        self._states = JointStatePublisher(session, "joint_states") if settings.states else None
        offers = {
            Kind.TRAJECTORY: self._offer_trajectories,
            Kind.FORWARD: self._offer_positions,
            Kind.EFFORT: self._offer_torques,
            Kind.GRIPPER: self._offer_gripper,
            Kind.PARALLEL_GRIPPER: self._offer_gripper,
            Kind.JOINT_COMMANDS: self._offer_joint_commands,
        }
        for spec in settings.controllers:
            offers[spec.kind](spec)
        self._offer_manager()
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        description = session.node.create_publisher(String, "robot_description", latched)
        urdf = settings.description or viewable_description(standin.robot)
        description.publish(String(data=urdf))

    def run(self, state_rate: float) -> None:
        """Run until a signal."""
        published_at = -math.inf
        state_number = -1
        for _ in self._session.ticks(self._standin.rate):
            with self._shared.at_present():
                if self._should_end():
                    return
                if self._standin.time == published_at:
                    continue
                published_at = self._standin.time
                number = self._standin.cycles * state_rate // self._standin.rate
                if number != state_number:
                    state_number = int(number)
                    self._publish_joint_states()
                for each in self._trajectory_actions:
                    each.publish_state(self._shared.stamp())

    def _should_end(self) -> bool:
        """Return whether to end after a signal.

        Ctrl-C reaches a whole launch, so a player first gets time to brake and to see it done.
        """
        now = time.monotonic()
        if self._standin.is_busy():
            self._busy_at = now
        if not self._session.interrupted:
            self._uninterrupted_at = now
            return False
        return (
            self._session.interrupted != signal.SIGINT
            or now > self._busy_at + _LINGER_SECONDS
            or now > self._uninterrupted_at + _MAX_LINGER_SECONDS
        )

    def _publish_joint_states(self) -> None:
        standin = self._standin
        if self._states is not None:
            velocities = None if standin.reports is Velocities.NONE else standin.velocities
            self._states.publish(
                standin.time, self._names, standin.positions, velocities, standin.efforts
            )

    def _offer_trajectories(self, spec: ControllerSpec) -> None:
        def take(message: Any) -> str:
            goal = self._shared.goal_from(message)
            with self._shared.at_present() as now:
                return self._standin.offer(spec.name, goal, now)

        rules = self._standin.controllers[spec.name].rules
        node = self._add_node(
            spec.name,
            joints=spec.joints,
            command_interfaces=["position"],
            interpolate_from_desired_state=rules.interpolate_from_desired_state,
            allow_integration_in_goal_trajectories=rules.allow_integration_in_goal_trajectories,
            update_rate=round(self._standin.rate),
            **rules.distro.parameters,
            **{
                f"constraints.{joint}.goal": rules.tolerances.goal.get(joint, 0.0)
                for joint in spec.joints
            },
        )
        self._listen(node, spec, JointTrajectory, "~/joint_trajectory", "a trajectory", take)
        if self._settings.actions and find_spec("control_msgs"):
            from .actions import TrajectoryActionServer

            self._trajectory_actions.append(TrajectoryActionServer(self._shared, node, spec.name))

    def _offer_positions(self, spec: ControllerSpec) -> None:
        controller = self._standin.forwards[spec.name]

        def take(message: Any) -> str:
            with self._shared.at_present():
                return controller.take(message.data)

        node = self._add_node(spec.name, joints=spec.joints, interface_name="position")
        self._listen(node, spec, Float64MultiArray, "~/commands", "a command", take)

    def _offer_torques(self, spec: ControllerSpec) -> None:
        def take(message: Any) -> str:
            with self._shared.at_present():
                return self._standin.push(spec.joints, message.data)

        node = self._add_node(spec.name, joints=spec.joints, interface_name="effort")
        self._listen(node, spec, Float64MultiArray, "~/commands", "a command", take)

    def _offer_joint_commands(self, spec: ControllerSpec) -> None:
        controller = self._standin.forwards[spec.name]

        def take(message: Any) -> str:
            with self._shared.at_present():
                return controller.take_named(message.name, message.position)

        self._listen(self._session.node, spec, JointState, spec.name, "a command", take)

    def _offer_gripper(self, spec: ControllerSpec) -> None:
        if not find_spec("control_msgs"):
            raise InputError(f'gripper "{spec.name}" is an action, which needs control_msgs')
        from .actions import GripperActionServer, ParallelGripperActionServer

        controller = self._standin.grippers[spec.name]
        node = self._add_node(spec.name, joint=spec.joints[0])
        action = GripperActionServer if spec.kind is Kind.GRIPPER else ParallelGripperActionServer
        action(self._shared, node, controller)
        say(f"listening on {node.get_fully_qualified_name()}/gripper_cmd for {spec.joints[0]}")

    def _offer_manager(self) -> None:
        """Start the controller manager's node, if its messages are installed.

        It lies beside the controllers, so that a stand-in with private names hides no real one.
        """
        specs = [
            spec for spec in self._settings.controllers if spec.kind is not Kind.JOINT_COMMANDS
        ]
        if specs and find_spec("controller_manager_msgs"):
            from .manager import ControllerManager

            namespace, slash, _ = specs[0].name.rpartition("/")
            node = self._add_node(f"{namespace}{slash}controller_manager")
            ControllerManager(self._shared, node, specs)

    def _add_node(self, name: str, **parameters: Any) -> Any:
        node = self._session.add_node(self._session.node.resolve_topic_name(name))
        declare(node, parameters)
        return node

    def _listen(
        self,
        node: Any,
        spec: ControllerSpec,
        kind: Any,
        topic: str,
        noun: str,
        take: Callable[[Any], str],
    ) -> None:
        """Subscribe to a controller's commands. `take` returns why it rejects one, if it does."""

        def receive(message: Any) -> None:
            if self._chance.random() < self._settings.loss:
                return
            rejection_reason = take(message)
            if rejection_reason:
                say(f"{spec.name} rejected {noun}: {rejection_reason}", problem=True)

        if topic.startswith("~"):  # as this process's own remappings have it
            topic = self._session.node.resolve_topic_name(spec.name + topic[1:])
        subscription = node.create_subscription(kind, topic, receive, _COMMAND_QOS)
        say(f"listening on {subscription.topic_name} for {', '.join(spec.joints)}")
