"""Find a controller on the network, choose the way to it, and ask it about itself."""

from __future__ import annotations

import time

from ..control.drive.settings import Controller
from .claim import Claim
from .graph import LATE_MATCH_SECONDS, Graph, RemoteParameters
from .session import Session
from .transports import TRANSPORTS
from .transports.base import Endpoint, Transport

_SETTLE_SECONDS = 0.25  # for a better transport, or another pose2robo, to show up too
_ANSWER_SECONDS = 3.0
_TRAJECTORY_KINDS = {"action", "topic"}


def transports_for(wanted: str, streaming: bool) -> list[type[Transport]]:
    """List the transports that `wanted` (action, topic or auto) allows, the best first.

    A `streaming` sender changes its command a hundred times a second, which is too many goals.
    """
    unwanted = _TRAJECTORY_KINDS - {wanted} if wanted in _TRAJECTORY_KINDS else set()
    allowed = [each for each in TRANSPORTS if each.kind not in unwanted]
    return sorted(allowed, key=lambda each: streaming and each.kind == "action")


def first_offered(
    graph: Graph, controller: str, choices: list[type[Transport]]
) -> tuple[type[Transport], Endpoint] | None:
    """Return the first of these transports that a controller offers, with its endpoint."""
    for choice in choices:
        if endpoint := choice.find(graph, controller):
            return choice, endpoint
    return None


def controllers_seen(graph: Graph, choices: list[type[Transport]]) -> list[str]:
    """List the full names of all controllers that offer one of these transports."""
    names = [*graph.topics, *(service.partition("/_action/")[0] for service in graph.services)]
    parents = {name.rpartition("/")[0] for name in names} - {""}
    return sorted(name for name in parents if first_offered(graph, name, choices))


class ControllerPort:
    """Connects to one controller, and reads its parameters. `poll` it until it is ready.

    `alone` if it is the only one. Else a node that serves several is not asked for their joints.
    """

    def __init__(
        self, session: Session, controller: Controller, choices: list[type[Transport]], alone: bool
    ) -> None:
        self._session = session
        self._choices = choices
        self._alone = alone
        self.controller = controller
        self.transport: Transport | None = None
        self.claim: Claim | None = None
        self._parameters: RemoteParameters | None = None
        self._found_at = 0.0
        self._answered = False

    def poll(self, graph: Graph) -> bool:
        """Whether a message would now reach it, and its parameters are known or timed out."""
        found = first_offered(graph, self.controller.name, self._choices)
        if found is None:
            return False
        choice, endpoint = found
        transport = self.transport
        if transport is None or (type(transport), transport.endpoint) != found:
            transport = self._open(choice, endpoint)
        if not transport.is_matched():
            return False
        waited = time.monotonic() - self._found_at
        if not self._answered:
            self._ask(transport)
        can_answer = f"{endpoint.node}/get_parameters" in self._servers(graph, endpoint.node)
        patience = _ANSWER_SECONDS if can_answer else LATE_MATCH_SECONDS
        is_known = self._answered and transport.is_heard()
        return waited > (_SETTLE_SECONDS if is_known else patience)

    def _open(self, choice: type[Transport], endpoint: Endpoint) -> Transport:
        node = self._session.node
        self.claim = self.claim or Claim(node, node.resolve_topic_name(self.controller.name))
        self.transport = choice(self._session, endpoint)
        self._parameters = RemoteParameters(node, endpoint.node, choice.parameters)
        self._found_at = time.monotonic()
        self._answered = False
        return self.transport

    def _ask(self, transport: Transport) -> None:
        assert self._parameters is not None
        if (first := self._parameters.poll()) is not None:
            self._parameters.add(transport.joint_parameters(first.get("joints", ())))
        settings = self._parameters.poll()
        if settings is None:
            return
        self._answered = True
        endpoint = transport.endpoint
        if self._alone or endpoint.node == endpoint.name.rpartition("/")[0]:
            transport.settings = settings
            joints = self.controller.joints or transport.joints()
            self.controller = Controller(self.controller.name, joints)

    @staticmethod
    def _servers(graph: Graph, node: str) -> list[str]:
        """List the node's own services. The graph also lists those that only have a client."""
        namespace, _, name = node.rpartition("/")
        if (name, namespace or "/") not in graph.node.get_node_names_and_namespaces():
            return []
        found = graph.node.get_service_names_and_types_by_node(name, namespace or "/")
        return [service for service, _ in found]
