"""Ask ros2_control's managers about their controllers, if controller_manager_msgs exists."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .graph import Graph, Question

try:
    from controller_manager_msgs.srv import ListControllers
except ImportError:  # the ROS wheels lack it
    ListControllers = None

_TYPE = "controller_manager_msgs/srv/ListControllers"
_ASK_AGAIN_SECONDS = 0.3
_ANSWER_SECONDS = 2.0  # a manager of another distro cannot read the request, and never answers


@dataclass(frozen=True)
class Listed:
    """A controller as its manager lists it. `claimed_interfaces` are as in "elbow/position"."""

    state: str
    claimed_interfaces: tuple[str, ...]


def interface_kinds(claimed_interfaces: tuple[str, ...], parameters: Mapping[str, Any]) -> set[str]:
    """Find what a forward controller takes, such as "position" or "effort"; empty if unknown.

    Its topic is the same for all kinds, so only its manager or its own parameters can tell.
    """
    kinds = {interface.rpartition("/")[2] for interface in claimed_interfaces}
    if named := parameters.get("interface_name"):
        kinds.add(named)
    return kinds


class ControllerManagers:
    """The controllers of all managers, by their nodes' full names. `poll` keeps them current."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self.controllers: dict[str, Listed] = {}
        self._clients: dict[str, Any] = {}
        self._questions: dict[str, Question] = {}
        self._asked_at: dict[str, float] = {}
        self._known_at: dict[str, float] = {}

    def poll(self, graph: Graph, since: float = 0.0) -> bool:
        """Ask each manager. Returns whether all have answered after `since`, or never will."""
        services = [name for name, types in graph.services.items() if _TYPE in types]
        polled = [self._poll(service, since) for service in services if ListControllers]
        return all(polled)

    def claimed_interfaces(self, controller: str) -> tuple[str, ...]:
        listed = self.controllers.get(controller)
        return listed.claimed_interfaces if listed else ()

    def inactivity(self, controller: str) -> str:
        """Return a message if this controller is known and not active."""
        listed = self.controllers.get(controller)
        if listed is None or listed.state == "active":
            return ""
        return (
            f"{controller} is {listed.state}; activate it with: "
            f"ros2 control set_controller_state {controller.rpartition('/')[2]} active"
        )

    def _poll(self, service: str, since: float) -> bool:
        now = time.monotonic()
        if service not in self._clients:
            self._clients[service] = self._node.create_client(ListControllers, service)
        if service in self._questions:
            self._take_answer(service)
        known_at = self._known_at.get(service, -math.inf)
        is_due = known_at < since or now - known_at > _ASK_AGAIN_SECONDS
        if is_due and service not in self._questions:
            self._questions[service] = Question(self._clients[service], ListControllers.Request())
            self._asked_at[service] = now
        # An old question whose answer was lost must not use up the patience for a new one.
        waited = now - max(self._asked_at[service], since)
        return known_at >= since or waited > _ANSWER_SECONDS

    def _take_answer(self, service: str) -> None:
        answer = self._questions[service].poll()
        if answer is None:
            return
        del self._questions[service]
        # An answer may have lain unread for long, so it is only as new as its question.
        self._known_at[service] = self._asked_at[service]
        namespace = service.rsplit("/", 2)[0]
        for each in answer.controller:
            listed = Listed(each.state, tuple(each.claimed_interfaces))
            self.controllers[f"{namespace}/{each.name}"] = listed
