"""Simulate the robot's servos, and measure their tracking errors."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from scipy.interpolate import make_interp_spline

from ....model.arrays import Array
from ....model.robot.limits import Limits
from ....model.robot.model import Robot
from ....model.servo.groups import Group
from ....model.servo.law import seen_from, servo_law
from ....model.servo.link_pair import LinkPair
from ..model import mujoco, quietly
from ..servos import TIMESTEP, ServoedRobot
from .samples import Samples, nearest
from .torques import Torques

_BLOCK = 1000
_SHORTEST = 0.5  # s: a single pose is held for this long
_MAX_DAMPING = 0.6  # of what would stop a rotor in one step
_LOST = 1e3  # rad or m: the error given to a simulation that has blown up


def tracking_errors(
    robot: Robot,
    limits: Limits,
    samples: Samples,
    torques: Torques,
    groups: Sequence[Group] = (),
    progress: Callable[[float], None] | None = None,
) -> Array:
    """Compute the largest error (samples, joints) near each sample, starting with none.

    The servos are fed the needed torque forward, so only a lack of effort leaves an error.
    The joints of a group, which the orientation servo drives, share its angle from the target.
    """
    loads = np.abs(torques.needed).max(axis=0)
    sim = ServoedRobot(robot, limits, loads, [group.columns for group in groups])
    drive = _GroupDrive(sim, groups) if groups else None
    times = samples.times
    rows = np.arange(len(times))
    if len(times) == 1:
        times = np.array([0.0, _SHORTEST])
        rows = np.zeros(2, dtype=int)
    path = samples.curve.sample
    feed_forward = _linear(torques.fine_times, torques.fine)
    from_root = _linear(samples.times, torques.from_root)
    errors = np.zeros_like(samples.poses)
    total = int(times[-1] / TIMESTEP) + 1
    sim.place(samples.poses[0], samples.velocities[0])
    for start in range(0, total, _BLOCK):
        at = TIMESTEP * np.arange(start, min(start + _BLOCK, total))
        wanted = path(at)
        # A step moves by the velocity that it ends with, so that belongs half a step later.
        midway = path(np.append(at - TIMESTEP / 2, at[-1] + TIMESTEP / 2), 1)
        behind = midway[:-1]
        ahead = midway[1:]
        spin_up = (ahead - behind) / TIMESTEP
        outside = np.zeros((len(at), sim.model.nv))
        outside[:, sim.dofs] = sim.rotors * spin_up - from_root(at)
        # Moving a servo's target by torque / kp adds that torque, within the effort limit.
        controls = sim.controls(wanted + feed_forward(at) / sim.kp, ahead)
        with quietly():
            if drive:
                drive.aim(wanted, behind)
            reached = _run(sim, controls, outside, drive)
            off = np.abs(reached - wanted)
            if drive:
                off[:, drive.columns] = drive.angles_off(reached)[..., None]
        near, first_steps = np.unique(rows[nearest(times, at)], return_index=True)
        worst = np.maximum.reduceat(np.fmin(off, _LOST), first_steps)
        errors[near] = np.maximum(errors[near], worst)
        if progress:
            progress((start + len(at)) / total)
    return errors


def _linear(times: Array, values: Array) -> Callable[[Array], Array]:
    if len(times) == 1:
        return lambda at: np.tile(values, (len(at), 1))
    line: Callable[[Array], Array] = make_interp_spline(times, values, k=1)
    return line


def _run(sim: ServoedRobot, controls: Array, outside: Array, drive: _GroupDrive | None) -> Array:
    """Simulate, and return the pose before each step.

    MuJoCo's arrays are looked up once, as that is slow.
    """
    model = sim.model
    data = sim.data
    qpos = data.qpos
    ctrl = data.ctrl
    applied = data.qfrc_applied
    reached = np.empty((len(controls), model.nq))
    for step in range(len(controls)):
        reached[step] = qpos
        ctrl[:] = controls[step]
        applied[:] = outside[step]
        if drive:
            mujoco.mj_step1(model, data)
            ctrl[drive.columns] = drive.torques(step)
            mujoco.mj_step2(model, data)
        else:
            mujoco.mj_step(model, data)
    return reached[:, sim.dofs]


class _GroupDrive:
    """One batch of orientation servos, in place of the position servos of these groups."""

    def __init__(self, sim: ServoedRobot, groups: Sequence[Group]) -> None:
        self._data = sim.data
        self.columns = np.array([group.columns for group in groups])
        self._pairs = [LinkPair(sim.robot, group.link, group.reference) for group in groups]
        self._links = np.array([sim.built.body_ids[group.link] for group in groups])
        self._references = np.array([sim.built.body_ids[group.reference] for group in groups])
        self._dofs = sim.dofs[self.columns]
        # This damping acts a step late, which bounds it by what the rotors alone can take.
        most = _MAX_DAMPING * sim.rotors[self.columns] / TIMESTEP
        self._kv = np.minimum(sim.kv[self.columns], most).max(axis=1)
        self._kp = sim.kp[self.columns[:, 0]]
        sim.release(self.columns.ravel().tolist())

    def aim(self, poses: Array, velocities: Array) -> None:
        measured = [pair.measure(poses) for pair in self._pairs]
        self._targets = np.stack([quat for quat, _ in measured], axis=1)
        spins = [jacobian @ velocities[..., None] for _, jacobian in measured]
        self._spins = np.stack(spins, axis=1)[..., 0]

    def torques(self, step: int) -> Array:
        data = self._data
        orientations = seen_from(
            data.xquat.take(self._references, 0), data.xquat.take(self._links, 0)
        )
        axes = data.xaxis.take(self._dofs, 0) @ data.xmat.take(self._links, 0).reshape(-1, 3, 3)
        spin = (data.qvel[self._dofs][:, None] @ axes)[:, 0] - self._spins[step]
        torque = servo_law(self._kp, self._kv, orientations, self._targets[step], spin)
        return np.asarray(axes @ torque[..., None])[..., 0]

    def angles_off(self, poses: Array) -> Array:
        reached = np.stack([pair.measure(poses)[0] for pair in self._pairs], axis=1)
        return np.asarray(2 * np.arccos(np.abs((reached * self._targets).sum(axis=-1)).clip(0, 1)))
