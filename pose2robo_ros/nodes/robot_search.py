"""Wait for a robot: its controllers, which joints each owns, and fresh states of those joints."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from ..control.drive.ownership import Layout, check_owners, layouts
from ..control.drive.settings import AUTO, Controller, NodeSettings
from ..model.errors import InputError, SafetyError, listing
from ..model.robot.model import Robot
from .controller_manager import ControllerManagers
from .graph import LATE_MATCH_SECONDS, Graph
from .port import ControllerPort, controllers_seen, transports_for
from .session import Session

_POLL_SECONDS = 0.04


class RobotSearch:
    """Finds a robot's controllers. After `poll` has returned True, `ports` are those to drive.

    `layouts` are the ways that they may share the joints, likeliest first.
    `heard` returns the joints that have a fresh state.
    """

    def __init__(
        self,
        session: Session,
        robot: Robot,
        settings: NodeSettings,
        heard: Callable[[], list[str]],
        streaming: bool,
    ) -> None:
        self._session = session
        self._robot = robot
        self._heard = heard
        self._choices = transports_for(settings.transport, streaming)
        self._is_auto = settings.controllers == (Controller(AUTO),)
        named = () if self._is_auto else settings.controllers
        check_owners(robot, named)
        self._all_ports = {
            each.name: ControllerPort(session, each, self._choices, alone=len(named) == 1)
            for each in named
        }
        self.managers = ControllerManagers(session.node)
        self.ports: list[ControllerPort] = []
        self.layouts: list[Layout] = []
        self._last_poll = 0.0
        self._last_found = 0.0

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The leaders of all the joints that the controllers own."""
        owned = [joint for joints in self.layouts[0].values() for joint in joints]
        return self._robot.leaders(owned)

    def poll(self, wanted: Sequence[str]) -> bool:
        """Look again, and return whether the robot is ready.

        Raises InputError or SafetyError if it is there, but must not be driven.
        """
        if time.monotonic() - self._last_poll < _POLL_SECONDS:
            return False
        self._last_poll = time.monotonic()
        graph = Graph(self._session.node)
        if self._is_auto:
            self._add_candidates(graph)
        polled = [port.poll(graph) for port in self._all_ports.values()]
        if not self.managers.poll(graph) or not all(polled):
            return False
        self.ports = self._choose(wanted) if self._is_auto else list(self._all_ports.values())
        if not self.ports or any(map(self._inactivity, self.ports)):
            return False
        for port in self.ports:
            if rejection_reason := self._rejection_reason(port):
                raise InputError(f'controller "{port.controller.name}": {rejection_reason}')
        heard = self._heard()
        self.layouts = layouts(self._robot, [port.controller for port in self.ports], wanted, heard)
        return self.are_ours() and set(self.joint_names) <= set(heard)

    def what_is_missing(self) -> list[str]:
        """List what is wrong with the controllers, for a time-out's message."""
        ports = self._all_ports.values()
        problems = list(filter(None, map(self._inactivity, ports)))
        graph = Graph(self._session.node)
        seen = f"controllers seen: {listing(controllers_seen(graph, self._choices))}"
        if self._is_auto and not self.ports:
            namespace = self._session.node.get_namespace()
            problems.append(f"no active controller in {namespace} owns these joints ({seen})")
        elif absent := [port.controller.name for port in ports if port.transport is None]:
            only_actions = all(choice.kind != "topic" for choice in self._choices)
            ending = "follow_joint_trajectory" if only_actions else "joint_trajectory"
            names = listing(graph.resolve(f"{name}/{ending}") for name in absent)
            problems.append(
                f"no controller listens on {names} or the like, and actions need control_msgs "
                f"({seen})"
            )
        return problems

    def inactivity(self) -> list[str]:
        return list(filter(None, map(self._inactivity, self.ports)))

    def _add_candidates(self, graph: Graph) -> None:
        """Add the controllers in our own namespace. Those in another may be another robot's."""
        namespace = self._session.node.get_namespace().rstrip("/")
        for full_name in controllers_seen(graph, self._choices):
            parent, _, name = full_name.rpartition("/")
            if parent == namespace and name not in self._all_ports:
                port = ControllerPort(self._session, Controller(name), self._choices, alone=False)
                self._all_ports[name] = port
                self._last_found = time.monotonic()

    def _choose(self, wanted: Sequence[str]) -> list[ControllerPort]:
        """Choose the active controllers that own wanted joints. Empty while more may be found."""
        chosen = []
        covered: set[str] = set()
        for _, port in sorted(self._all_ports.items()):
            known = [name for name in port.controller.joints or () if name in self._robot.axes]
            owned = set(self._robot.leaders(known)).intersection(wanted)
            if owned and not self._inactivity(port) and not self._rejection_reason(port):
                chosen.append(port)
                covered |= owned
        if len(covered) < len(wanted) and time.monotonic() - self._last_found < LATE_MATCH_SECONDS:
            return []
        return chosen

    def _inactivity(self, port: ControllerPort) -> str:
        return self.managers.inactivity(port.transport.endpoint.node) if port.transport else ""

    def _rejection_reason(self, port: ControllerPort) -> str:
        assert port.transport is not None
        claimed = self.managers.claimed_interfaces(port.transport.endpoint.node)
        return port.transport.rejection_reason(claimed)

    def release(self) -> None:
        """Let another pose2robo have the controllers."""
        for port in self.ports:
            if port.claim:
                port.claim.release()

    def hold(self) -> None:
        """Keep any other pose2robo off the controllers. Call it once `are_ours` is True."""
        for port in self.ports:
            if port.claim:
                port.claim.hold()

    def are_ours(self) -> bool:
        """Ask for the controllers. False while that is not settled.

        Raises:
            SafetyError: If another pose2robo has one of them.
        """
        claims = {port.controller.name: port.claim for port in self.ports if port.claim}
        settled = [claim.ask() for claim in claims.values()]
        for name, claim in claims.items():
            if claim.rival:
                raise SafetyError(
                    f'another pose2robo ({claim.rival}) is driving "{name}", so nothing was sent; '
                    "stop it first, or use `pose2robo show` to cue several clips"
                )
        return all(settled)
