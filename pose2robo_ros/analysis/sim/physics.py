"""A MuJoCo robot that is stepped on demand, for the stand-in's controllers."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...model.arrays import Array
from ...model.errors import InputError, SafetyError, suggest
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from .model import mujoco, quietly
from .servos import TIMESTEP, ServoedRobot

_MAX_STABLE_SPEED = 1e6  # rad/s


class PhysicsRobot:
    """A robot under gravity with its root fixed, whose servos are no stronger than its limits.

    Arrays are in the order of `robot.joint_names`, in SI units. It begins at rest at `start`.
    Every method raises InputError for an array of the wrong length, or one that is not finite.
    """

    def __init__(self, robot: Robot, limits: Limits, start: ArrayLike) -> None:
        self._names = robot.joint_names
        self._sim = ServoedRobot(robot, limits)
        self._target = self._vector(start, "start")
        self._target_velocity = np.zeros(len(self._names))
        self._by_torque = np.zeros(len(self._names), dtype=bool)
        self._torques = np.zeros(len(self._names))
        self._sim.place(self._target, self._target_velocity)

    @property
    def positions(self) -> Array:
        return np.asarray(self._sim.data.qpos[self._sim.dofs])

    @property
    def velocities(self) -> Array:
        return np.asarray(self._sim.data.qvel[self._sim.dofs])

    @property
    def efforts(self) -> Array:
        return np.array(self._sim.data.actuator_force)

    def set_efforts(self, names: Sequence[str], torques: ArrayLike) -> None:
        """Drive these joints by torque, in place of their position servos, until further notice.

        They then feel their rotors' inertia, as a geared motor does.
        """
        for name in names:
            if name not in self._names:
                raise InputError(f'no driven joint "{name}"; {suggest(name, self._names)}')
        columns = [self._names.index(name) for name in names]
        self._torques[columns] = self._vector(torques, "torques", len(columns))
        self._by_torque[columns] = True
        self._sim.release(columns)

    def advance(self, dt: float, target_positions: ArrayLike, target_velocities: ArrayLike) -> None:
        """Simulate `dt` seconds, while the targets go in a line from the last ones to these.

        Raises SafetyError if the simulation becomes unstable.
        """
        position = self._vector(target_positions, "target positions")
        velocity = self._vector(target_velocities, "target velocities")
        if not dt > 1e-9:
            return
        sim, steps = self._sim, math.ceil(dt / TIMESTEP)
        sim.model.opt.timestep = dt / steps
        spin_up = sim.rotors * (velocity - self._target_velocity) / dt
        spin_up = np.clip(spin_up, -sim.limits.effort, sim.limits.effort)
        sim.data.qfrc_applied[sim.dofs] = np.where(self._by_torque, 0.0, spin_up)
        first = sim.controls(self._target, self._target_velocity)
        change = sim.controls(position, velocity) - first
        with quietly():
            for step in range(steps):
                servos = first + change * (step / steps)
                sim.data.ctrl[:] = np.where(self._by_torque, self._torques, servos)
                mujoco.mj_step(sim.model, sim.data)
        self._target, self._target_velocity = position, velocity
        if not (np.abs(sim.data.qvel) < _MAX_STABLE_SPEED).all():
            raise SafetyError(
                f"{sim.robot.source}: the simulation became unstable; check the URDF's inertias "
                "and the torques that were sent"
            )

    def _vector(self, values: ArrayLike, what: str, count: int | None = None) -> Array:
        vector = np.array(values, dtype=float)
        if count is None:
            count = len(self._names)
        if vector.shape != (count,) or not np.isfinite(vector).all():
            raise InputError(f"{what} must be {count} finite numbers")
        return vector
