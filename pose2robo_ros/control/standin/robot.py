"""The stand-in's controller manager: a fixed cycle that reads the body, updates and writes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.robot.model import Robot
from .controller import StandinController
from .forward import ForwardController
from .gripper import GripperController
from .hardware import MockHardware, Velocities
from .outcome import GoalOutcome
from .trajectory import Goal
from .trajectory_controller import Rules, Tolerances, TrajectoryController

if TYPE_CHECKING:
    from ...analysis.sim.physics import PhysicsRobot

Added = TypeVar("Added", bound=StandinController)

# Cycles that are overdue by more than this are skipped, so that slow physics does not pile up.
_MAX_CATCH_UP_SECONDS = 0.1
_ROUNDING_CYCLES = 1e-4  # a time that is on the grid but for rounding counts as on it


class Standin:
    """A simulated robot with its controllers.

    It holds no clock: `advance(now)` runs the control cycles that are due, `rate` in a second.

    `owned` lists each trajectory controller's joints; `speed` and `rules` apply to them all.
    `positions`, `velocities` and `efforts` are the joint state at `time`, in the order of
    `robot.axes`. Without `body`, each joint is exactly where it was told to be.
    """

    def __init__(
        self,
        robot: Robot,
        owned: Mapping[str, Sequence[str]],
        start: Array,
        *,
        rate: float = 100.0,
        speed: float = 1.0,
        rules: Rules | None = None,
        body: MockHardware | PhysicsRobot | None = None,
        reports: Velocities = Velocities.MEASURED,
    ) -> None:
        self.robot = robot
        self.rate = rate
        self.reports = reports
        self.body = body or MockHardware(start)
        self.time = 0.0
        self._first_time: float | None = None
        self.cycles = 0
        self._target = np.array(start, dtype=float)
        self._speeds = np.zeros(len(start))
        self._axis_names = list(robot.axes)
        self._axis_columns = [axis.column for axis in robot.axes.values()]
        self._multipliers = np.array([axis.multiplier for axis in robot.axes.values()])
        self._leader_rows = self._rows(robot.joint_names)
        self._read()
        self._managed: dict[str, tuple[StandinController, list[int]]] = {}
        self.forwards: dict[str, ForwardController] = {}
        self.grippers: dict[str, GripperController] = {}
        self.controllers = {
            name: self._add(
                name, TrajectoryController(joints, self._measured(joints), 1 / rate, speed, rules)
            )
            for name, joints in owned.items()
        }

    @property
    def positions(self) -> Array:
        """Every axis's position. Loops are closed only here, as that is too slow for each cycle."""
        return self.robot.axis_values(self._pose)

    def add_trajectory_controller(self, name: str, controller: TrajectoryController) -> None:
        self.controllers[name] = self._add(name, controller)

    def add_forward(self, name: str, joint_names: Sequence[str]) -> ForwardController:
        controller = ForwardController(joint_names, self._measured(joint_names))
        self.forwards[name] = self._add(name, controller)
        return controller

    def add_gripper(self, name: str, joint_name: str) -> GripperController:
        controller = GripperController(joint_name, self._measured([joint_name]))
        self.grippers[name] = self._add(name, controller)
        return controller

    def controller(self, name: str) -> StandinController:
        """Return a controller of any kind. `controllers` has only the trajectory controllers."""
        return self._managed[name][0]

    def offer(self, name: str, goal: Goal, now: float) -> str:
        """Deliver a message from a controller's topic. Returns why it is dropped, if it is."""
        self.advance(now)
        rejection_reason = self.controllers[name].rejection_reason(goal, now)
        if not rejection_reason:
            self.controllers[name].take_message(goal)
        return rejection_reason

    def send_goal(
        self, name: str, goal: Goal, now: float, tolerances: Tolerances | None = None
    ) -> GoalOutcome | None:
        """Deliver a goal to a controller's action. Returns None for a rejection."""
        self.advance(now)
        if self.controllers[name].rejection_reason(goal, now):
            return None
        return self.controllers[name].take_goal(goal, tolerances)

    def switch(self, name: str, active: bool) -> None:
        controller = self.controller(name)
        if active and not controller.active:
            controller.activate(self._measured(controller.joint_names))
        elif not active:
            controller.deactivate()

    def push(self, joint_names: Sequence[str], torques: Sequence[float]) -> str:
        """Hold these torques until the next, or return why they are rejected."""
        if isinstance(self.body, MockHardware):
            raise InputError("only a simulated body takes torques; add --physics")
        if len(torques) != len(joint_names) or not np.isfinite(torques).all():
            return f"it is not {len(joint_names)} finite numbers"
        self.body.set_efforts(joint_names, np.array(torques))
        return ""

    def is_busy(self) -> bool:
        return any(controller.is_busy() for controller in self.controllers.values())

    def advance(self, now: float) -> None:
        """Run the cycles that are due. They lie on a grid that begins at the first call."""
        if self._first_time is None:
            self._first_time = now
            self.time = now
            self._update(0.0)
        due = int((now - self._first_time) * self.rate + _ROUNDING_CYCLES)
        earliest = due - int(_MAX_CATCH_UP_SECONDS * self.rate)
        for cycle in range(max(self.cycles + 1, earliest), due + 1):
            period = (cycle - self.cycles) / self.rate
            self.cycles = cycle
            self.time = self._first_time + cycle / self.rate
            self._move_body(period)
            self._read()
            self._update(period)

    def _move_body(self, period: float) -> None:
        if isinstance(self.body, MockHardware):
            self.body.advance(period, self._target, self._speeds)
        elif np.isfinite(self._target).all() and np.isfinite(self._speeds).all():
            self.body.advance(min(period, _MAX_CATCH_UP_SECONDS), self._target, self._speeds)

    def _read(self) -> None:
        self._pose = np.array(self.body.positions)
        self._geared = self.robot.geared_values(self._pose)
        self.velocities = np.zeros(len(self._geared))
        if self.reports is Velocities.MEASURED:
            self.velocities = self.body.velocities[self._axis_columns] * self._multipliers
        self.efforts = None
        if self.body.efforts is not None:
            has_motor = [name in self.robot.joint_names for name in self.robot.axes]
            self.efforts = self.body.efforts[self._axis_columns] * has_motor

    def _update(self, period: float) -> None:
        positions = self.robot.geared_values(self._target)
        velocities = np.zeros(len(positions))
        for controller, rows in self._managed.values():
            if controller.active:
                controller.update(self.time, period, self._geared[rows], self.velocities[rows])
                positions[rows] = controller.positions
                velocities[rows] = controller.velocities
        self._target = positions[self._leader_rows]
        self._speeds = velocities[self._leader_rows]

    def _add(self, name: str, controller: Added) -> Added:
        self._managed[name] = (controller, self._rows(controller.joint_names))
        return controller

    def _rows(self, joint_names: Sequence[str]) -> list[int]:
        return [self._axis_names.index(name) for name in joint_names]

    def _measured(self, joint_names: Sequence[str]) -> Array:
        return self._geared[self._rows(joint_names)]
