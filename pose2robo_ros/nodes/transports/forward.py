"""A forward position controller: `NAME/commands` takes one number for each of its `joints`."""

from __future__ import annotations

from typing import Any

from std_msgs.msg import Float64MultiArray

from ...model.arrays import Array
from ...model.errors import listing
from ..controller_manager import interface_kinds
from ..graph import Graph
from ..messages import doubles
from .base import Endpoint, subscribed_endpoint
from .poses import PoseTransport


class ForwardPositions(PoseTransport):
    """Publishes poses as `Float64MultiArray`, once the controller is known to take positions."""

    kind = "forward commands"
    parameters = ("joints", "interface_name")
    message_type = Float64MultiArray

    @classmethod
    def find(cls, graph: Graph, controller: str) -> Endpoint | None:
        topic = f"{controller}/commands"
        return subscribed_endpoint(graph, topic, "std_msgs/msg/Float64MultiArray")

    def rejection_reason(self, claimed_interfaces: tuple[str, ...]) -> str:
        kinds = interface_kinds(claimed_interfaces, self.settings)
        if not kinds:
            return (
                "nothing says whether it takes positions or torques; give its node the parameters "
                '"joints" and "interface_name: position"'
            )
        if kinds != {"position"}:
            return f"it takes {listing(sorted(kinds))}, not positions; use a position controller"
        return ""

    def message(self, position: Array) -> Any:
        return Float64MultiArray(data=doubles(position))
