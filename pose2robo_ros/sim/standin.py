"""A robot to try things on: controllers, and a body that is either ideal or simulated."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..robot.model import Robot
from .standin_controller import Goal, TrajectoryController

if TYPE_CHECKING:
    from .physics import PhysicsRobot

_MOST_STEP_SECONDS = 0.1  # physics that has fallen behind skips ahead, and does not pile up


class Standin:
    """Holds no clock. Without `body`, each joint is exactly where it is told to be.

    `positions`, `velocities` and `efforts` are in the order of `robot.axes`.
    `owned` lists each trajectory controller's joints; `speed` is the robot's speed scaling.
    """

    def __init__(
        self,
        robot: Robot,
        owned: Mapping[str, Sequence[str]],
        start: Array,
        *,
        speed: float = 1.0,
        body: PhysicsRobot | None = None,
    ) -> None:
        self.robot, self._body = robot, body
        self._target = np.array(start, dtype=float)
        self._multipliers = np.array([axis.multiplier for axis in robot.axes.values()])
        self._axis_columns = [axis.column for axis in robot.axes.values()]
        self._show(self._target, np.zeros(len(start)), None)
        names = list(robot.axes)
        self._rows = {name: [names.index(each) for each in owned[name]] for name in owned}
        self.controllers = {
            name: TrajectoryController(owned[name], self.positions[rows], speed)
            for name, rows in self._rows.items()
        }
        self._leaders = [names.index(name) for name in robot.joint_names]
        self._time: float | None = None

    def offer(self, controller: str, goal: Goal, now: float) -> str:
        """Start the goal, or return why the controller rejects it."""
        objection = self.controllers[controller].objection(goal, now)
        if not objection:
            self.advance(now)
            rows = self._rows[controller]
            self.controllers[controller].start(
                goal, now, self.positions[rows], self.velocities[rows]
            )
        return objection

    def push(self, joint_names: Sequence[str], torques: Sequence[float]) -> str:
        """Hold these torques until the next, or return why they are rejected."""
        if self._body is None:
            raise InputError("only a simulated body takes torques; add --physics")
        if len(torques) != len(joint_names) or not np.isfinite(torques).all():
            return f"it is not {len(joint_names)} finite numbers"
        self._body.set_efforts(joint_names, np.array(torques))
        return ""

    def is_busy(self, now: float) -> bool:
        return any(controller.is_busy(now) for controller in self.controllers.values())

    def advance(self, now: float) -> None:
        elapsed = 0.0 if self._time is None else now - self._time
        if elapsed < 0:
            return
        self._time = now
        positions = self.robot.axis_values(self._target)
        velocities = np.zeros(len(positions))
        for name, rows in self._rows.items():
            positions[rows], velocities[rows] = self.controllers[name].command(now)
        self._target, speeds = positions[self._leaders], velocities[self._leaders]
        if self._body is None:
            self._show(self._target, speeds, None)
        elif elapsed > 0 and np.isfinite(self._target).all() and np.isfinite(speeds).all():
            self._body.advance(min(elapsed, _MOST_STEP_SECONDS), self._target, speeds)
            self._show(self._body.positions, self._body.velocities, self._body.efforts)

    def _show(self, positions: Array, velocities: Array, efforts: Array | None) -> None:
        self.positions = self.robot.axis_values(positions)
        self.velocities = velocities[self._axis_columns] * self._multipliers
        self.efforts = None
        if efforts is not None:
            own = [not axis.joint.mimic for axis in self.robot.axes.values()]
            self.efforts = efforts[self._axis_columns] * own
