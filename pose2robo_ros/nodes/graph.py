"""Query the ROS graph, and the services and parameters of other nodes."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters
from rclpy.qos import DurabilityPolicy

# A node with Fast DDS's default profile may match a publisher a second after that has counted it.
LATE_MATCH_SECONDS = 1.3
_ONLOOKERS = ("rosbag2_recorder", "_ros2cli", "rqt", "foxglove", "plotjuggler", "_NODE_NAME_UNK")
_ASK_AGAIN_SECONDS = 0.2


def node_name(endpoint: Any) -> str:
    """Return the full name of the node that has this publisher or subscription."""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


class Graph:
    """The topics and services at one moment, each with its types."""

    def __init__(self, node: Any) -> None:
        self.node = node
        self.topics: dict[str, list[str]] = dict(node.get_topic_names_and_types())
        self.services: dict[str, list[str]] = dict(node.get_service_names_and_types())

    def resolve(self, name: str) -> str:
        """Return the full name, after the namespace and any remapping."""
        return str(self.node.resolve_topic_name(name))

    def listeners(self, topic: str, type_name: str) -> list[str]:
        """List the nodes that would act on a message, without recorders and plots."""
        if type_name not in self.topics.get(topic, ()):
            return []
        return sorted(
            node_name(each)
            for each in self.node.get_subscriptions_info_by_topic(topic)
            if each.topic_type == type_name
            and each.qos_profile.durability != DurabilityPolicy.TRANSIENT_LOCAL
            and not each.node_name.startswith(_ONLOOKERS)
        )

    def has_action(self, action: str, type_name: str) -> bool:
        """Return whether the action has a server.

        A client's services are in the graph too, but only a server publishes the status.
        """
        types = self.services.get(f"{action}/_action/send_goal", ())
        if f"{type_name}_SendGoal" not in types:
            return False
        return bool(self.node.count_publishers(f"{action}/_action/status"))


def other_publishers(node: Any, topic: str) -> list[str]:
    names = [node_name(each) for each in node.get_publishers_info_by_topic(topic)]
    if (own := node.get_fully_qualified_name()) in names:
        names.remove(own)
    return sorted(names)


class Question:
    """One request to a service. `poll` sends it, and again while the answer seems lost."""

    def __init__(self, client: Any, request: Any) -> None:
        self._client = client
        self._request = request
        self._asked_at = 0.0
        self._futures: list[Any] = []

    def poll(self) -> Any:
        """Return the response, or None if there is none yet."""
        for future in self._futures:
            if future.done():
                return future.result()
        now = time.monotonic()
        if now - self._asked_at > _ASK_AGAIN_SECONDS and self._client.service_is_ready():
            self._asked_at = now
            self._futures.append(self._client.call_async(self._request))
        return None


class RemoteParameters:
    """Asks another node for some of its parameters.

    An answer also shows that the node knows of every publisher that we made before asking, since
    DDS announces a participant's publishers in order.
    """

    def __init__(self, node: Any, remote: str, names: tuple[str, ...]) -> None:
        self._client = node.create_client(GetParameters, f"{remote}/get_parameters")
        # One at a time: asked for any name that it lacks, a node answers with no value at all.
        self._questions: dict[tuple[str, ...], Question] = {}
        for name in names:
            self.add((name,))

    def add(self, names: tuple[str, ...]) -> None:
        """Also ask for these, of which the node has either all or none."""
        if names and names not in self._questions:
            request = GetParameters.Request(names=list(names))
            self._questions[names] = Question(self._client, request)

    def poll(self) -> dict[str, Any] | None:
        """Return the parameters that the node has, or None until it has answered."""
        answers = {names: question.poll() for names, question in self._questions.items()}
        if any(answer is None for answer in answers.values()):
            return None
        return {
            name: _VALUES[value.type](value)
            for names, answer in answers.items()
            for name, value in zip(names, answer.values, strict=False)
            if value.type in _VALUES
        }


_VALUES: dict[int, Callable[[Any], Any]] = {
    ParameterType.PARAMETER_BOOL: lambda value: value.bool_value,
    ParameterType.PARAMETER_INTEGER: lambda value: value.integer_value,
    ParameterType.PARAMETER_DOUBLE: lambda value: value.double_value,
    ParameterType.PARAMETER_STRING: lambda value: value.string_value,
    ParameterType.PARAMETER_STRING_ARRAY: lambda value: tuple(value.string_array_value),
}
