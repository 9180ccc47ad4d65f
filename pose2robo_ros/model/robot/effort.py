"""The motors' effort limits, as a constraint."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import InputError, listing
from .constraint import Constraint, Demand
from .dynamics import onto_joints
from .inertia import Flaw, Inertias
from .limits import Limits
from .model import Robot
from .newton_euler import NewtonEuler
from .payload import Payload, carrying

MARGIN = 0.02  # of each effort limit
NO_EFFORT_LIMIT = "torque of {}: no effort limit; give one in the URDF or in a limit file"


def with_torque(
    limits: Limits,
    robot: Robot,
    *,
    payload: Payload | None = None,
    margin: float = MARGIN,
    scale: float = 1.0,
) -> Limits:
    """Add the effort limits to `limits` as a constraint, taking each of them at its word.

    Args:
        limits: From `load_limits`.
        robot: Gives the masses and inertias.
        payload: A mass that the robot carries.
        margin: The fraction of each effort limit that is kept in reserve.
        scale: The fraction that may be used of the torque left after gravity and friction.

    Raises:
        InputError: If a fraction is out of range, or the payload has no link to go on.
    """
    others = [each for each in limits.constraints if not isinstance(each, EffortLimits)]
    effort = EffortLimits(robot, limits, payload=payload, margin=margin, scale=scale)
    return replace(limits, constraints=(*others, effort))


class EffortLimits(Constraint):
    """Bounds the torque of each joint that has an effort limit, unless it is `left_out`.

    A mimic joint's load is on its leader, and a linkage's on its motors. `with_torque` describes
    the other arguments.

    The torque is M(q) q'' + C(q, q') q' + g(q) + damping q'. Dry friction reverses with the
    velocity, even at a crawl, so it is taken off the limit in both directions. Joints that are not
    given stand still, by default at neutral. They are checked too, since they hold what the others
    shake.
    """

    kind = "torque"

    def __init__(
        self,
        robot: Robot,
        limits: Limits,
        *,
        payload: Payload | None,
        margin: float,
        scale: float,
        left_out: Collection[str] = (),
    ) -> None:
        if not 0 <= margin < 1:
            raise InputError(
                f"the torque margin is {margin:g}; give a part of the limit from 0 to below 1, "
                "such as 0.2 for 20%"
            )
        if not 0 < scale <= 1:
            raise InputError(f"the limit scale is {scale:g}; it must be above 0 and at most 1")
        self._robot = robot
        self._standing = robot.neutral()
        self._margin = margin
        self._scale = scale
        loaded = carrying(robot, payload)
        inertias = Inertias(robot)
        self._dynamics = NewtonEuler(loaded, inertias if payload is None else Inertias(loaded))

        efforts = dict(zip(limits.joint_names, limits.effort.tolist(), strict=True))
        effort = np.array([efforts.get(name, np.inf) for name in robot.joint_names])
        limited = np.flatnonzero(np.isfinite(effort) & ~np.isin(robot.joint_names, [*left_out]))
        self._effort = effort[limited]
        self.rows = tuple(robot.joint_names[column] for column in limited)
        self.units = tuple("N" if robot.axes[name].slides else "N m" for name in self.rows)
        self._columns = limited

        unlimited = [name for name in robot.joint_names if name not in (*self.rows, *left_out)]
        self.unchecked = _unchecked_joints(robot, inertias, unlimited)
        self._notes = [self._assumptions(payload), *_caveats(inertias, unlimited)]

    def demand(self, joint_names: Sequence[str], states: Array) -> Demand:
        axes, coupling = self._robot.axis_states(self._whole_states(joint_names, states))
        coupling = coupling[..., self._columns]
        rigid = self._dynamics.torques(axes)
        gravity = onto_joints(rigid.gravity, coupling)
        friction = self._dynamics.friction @ np.abs(coupling)
        available = np.maximum(self._effort * (1 - self._margin) - friction, 0.0)
        lower = np.broadcast_to(-available, gravity.shape)
        upper = np.broadcast_to(available, gravity.shape)
        if self._scale < 1:  # each bound comes nearer to gravity, but never passes it
            held = np.clip(gravity, lower, upper)
            lower = held + self._scale * (lower - held)
            upper = held + self._scale * (upper - held)
        damping = onto_joints(axes[1] * self._dynamics.damping, coupling)
        return Demand(gravity, damping, onto_joints(rigid.inertial, coupling), lower, upper)

    def notes(self, has_root: bool) -> list[str]:
        return list(self._notes)

    def standing_at(self, positions: Mapping[str, float]) -> EffortLimits:
        moved = copy(self)
        pose = zip(self._robot.joint_names, self._standing, strict=True)
        moved._standing = np.array([positions.get(name, before) for name, before in pose])
        return moved

    def for_braking(self) -> EffortLimits:
        whole = copy(self)
        whole._margin = 0.0
        whole._scale = 1.0
        return whole

    def _whole_states(self, joint_names: Sequence[str], states: Array) -> Array:
        """Expand the states of some joints to those of the robot's pose vector."""
        robot = self._robot
        if tuple(joint_names) == robot.joint_names:
            return states
        leaders = robot.leader_map(joint_names)
        columns = [robot.joint_names.index(name) for name in leaders.joint_names]
        whole = np.zeros((*states.shape[:2], len(robot.joint_names)))
        whole[0] = self._standing
        whole[0][:, columns] = leaders.positions(states[0])
        whole[1:, :, columns] = leaders.rates(states[1:])
        return whole

    def _assumptions(self, payload: Payload | None) -> str:
        load = "no payload" if payload is None else payload.description(self._robot)
        text = f"torque is kept {self._margin * 100:g}% under the effort limits, with {load}"
        text += " and the root held upright"
        if self._scale < 1:
            text += f"; of what gravity leaves, {self._scale * 100:g}% is used"
            text += ", and torques are given without gravity"
        return text


def _unchecked_joints(
    robot: Robot, inertias: Inertias, unlimited: Sequence[str]
) -> tuple[str, ...]:
    """List the joints with no limit, no load, or a load that is not to be trusted.

    A part with no inertia on a body that has one, such as a camera, is only worth a note.
    """
    doubtful = {*unlimited, *inertias.unloaded_joints}
    for link, flaw in inertias.flaws.items():
        joints = inertias.joints_moving(link)
        body_is_weighed = any(inertias.joints_moving(other) == joints for other in inertias.usable)
        if flaw is not Flaw.MISSING or not body_is_weighed:
            doubtful |= joints
    return tuple(name for name in robot.joint_names if name in doubtful)


def _caveats(inertias: Inertias, unlimited: Sequence[str]) -> list[str]:
    lines = inertias.caveats()
    if unloaded := inertias.unloaded_joints:
        lines.append(f"torque of {listing(unloaded)}: no link that they move has an <inertial>")
    if unlimited:
        lines.append(NO_EFFORT_LIMIT.format(listing(unlimited)))
    return [f"not checked: {line}" for line in lines]
