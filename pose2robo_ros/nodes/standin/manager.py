"""The services of the stand-in's controller manager, which need controller_manager_msgs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers, SwitchController

from ...control.standin.kinds import ControllerSpec, Kind
from .shared import SharedStandin

_FORWARD = "forward_command_controller/ForwardCommandController"
_TYPES = {
    Kind.TRAJECTORY: "joint_trajectory_controller/JointTrajectoryController",
    Kind.FORWARD: _FORWARD,
    Kind.EFFORT: _FORWARD,
    Kind.GRIPPER: "position_controllers/GripperActionController",
    Kind.PARALLEL_GRIPPER: "parallel_gripper_action_controller/GripperActionController",
}


class ControllerManager:
    """Serves `list_controllers` and `switch_controller`. JointState commands are not listed."""

    def __init__(self, shared: SharedStandin, node: Any, specs: Sequence[ControllerSpec]) -> None:
        self._shared = shared
        self._specs = [spec for spec in specs if spec.kind in _TYPES]
        node.create_service(ListControllers, "~/list_controllers", self._list)
        node.create_service(SwitchController, "~/switch_controller", self._switch)

    def _list(self, _: Any, response: Any) -> Any:
        broadcaster = ControllerState(
            name="joint_state_broadcaster",
            state="active",
            type="joint_state_broadcaster/JointStateBroadcaster",
        )
        response.controller = [broadcaster, *map(self._state, self._specs)]
        return response

    def _state(self, spec: ControllerSpec) -> Any:
        takes_torques = spec.kind is Kind.EFFORT
        active = takes_torques or self._shared.standin.controller(spec.name).active
        interface = "effort" if takes_torques else "position"
        required = [f"{joint}/{interface}" for joint in spec.joints]
        return ControllerState(
            name=spec.name,
            state="active" if active else "inactive",
            type=_TYPES[spec.kind],
            claimed_interfaces=required if active else [],
            required_command_interfaces=required,
        )

    def _switch(self, request: Any, response: Any) -> Any:
        known = {spec.name for spec in self._specs if spec.kind is not Kind.EFFORT}
        response.ok = {*request.activate_controllers, *request.deactivate_controllers} <= known
        if response.ok:
            with self._shared.at_present():
                for name in request.deactivate_controllers:
                    self._shared.standin.switch(name, active=False)
                for name in request.activate_controllers:
                    self._shared.standin.switch(name, active=True)
        return response
