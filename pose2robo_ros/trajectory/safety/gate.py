"""Validate every trajectory before it goes to a robot. A controller checks none of this."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...model.robot.limits import ORDERS, Limits
from ..curve.peaks import is_within
from ..curve.trajectory import Trajectory
from .check import check_trajectory
from .splice import between

NEAR = 0.1  # rad: a joint that stands further outside a limit is not driven back
_AT_REST = 1e-7  # joint_trajectory_controller rejects a last point above 1.2e-7
_SAME_STATE = np.array([1e-7, 1e-5, 1e-3])  # rad, rad/s, rad/s^2: what rounding may leave
_SHORTEST_SPAN = 5e-10  # s: a message counts in nanoseconds


def approve(trajectory: Trajectory, limits: Limits) -> None:
    """Raise SafetyError unless a trajectory is well formed, keeps every limit and ends at rest."""
    _require_well_formed(trajectory, limits)
    _require_end_at_rest(trajectory)
    _require_within(trajectory, limits)


class Gate:
    """Validates each outgoing trajectory, and its continuity with the previous one.

    The robot began at rest at `start`. No command can widen a limit. A joint that began just
    outside one may stay there or come in.
    """

    def __init__(self, limits: Limits, start: Array) -> None:
        require_near_limits(start, limits)
        self._limits = limits
        self._allowed = allowing(limits, start)

    def approve(
        self,
        command: Trajectory,
        previous: Trajectory,
        same_until: float,
        brakes_from: float = np.inf,
    ) -> None:
        """Raise SafetyError unless `command` passes `approve` and continues `previous`.

        Both are on one clock. A controller may change over at any moment up to `same_until`, so
        they must be equal until then. From `brakes_from` on, the command is a brake. That is never
        refused for the effort that it takes, since not braking is worse.
        """
        _require_well_formed(command, self._limits)
        _require_same(command, previous, same_until)
        _require_end_at_rest(command)
        _require_within(command, self._allowed.kinematic)
        new_until = min(brakes_from, float(command.times[-1]))
        if self._allowed.constraints and same_until < new_until:
            _require_within(between(command, same_until, new_until), self._allowed)
        if self._allowed is not self._limits:
            still_outside = np.clip(command.positions[0], self._allowed.lower, self._allowed.upper)
            self._allowed = allowing(self._limits, still_outside)


def require_near_limits(position: Array, limits: Limits) -> None:
    """Raise SafetyError if the robot's measured position is far outside its position limits."""
    outside = np.maximum(limits.lower - position, position - limits.upper)
    is_near = outside <= NEAR * limits.per_radian
    if not is_near.all():
        joint = is_near.argmin()
        raise SafetyError(
            f'"{limits.joint_names[joint]}" stands at {position[joint]:.6g}, outside its limits of '
            f"{limits.lower[joint]:g} to {limits.upper[joint]:g}; bring it inside, or check "
            "the URDF and the robot's calibration"
        )


def allowing(limits: Limits, position: Array) -> Limits:
    """Widen the limits to `position`, so that a joint outside them can stay or come back in."""
    if (limits.lower <= position).all() and (position <= limits.upper).all():
        return limits
    lower = np.minimum(limits.lower, position)
    upper = np.maximum(limits.upper, position)
    return replace(limits, lower=lower, upper=upper)


def _refusal(problem: str) -> SafetyError:
    return SafetyError(f"a trajectory was not sent to the robot: {problem}")


def _require_within(trajectory: Trajectory, limits: Limits) -> None:
    limits = limits.select(trajectory.joint_names)
    if len(trajectory.times) > 1 and is_within(trajectory, limits):
        return
    report = check_trajectory(trajectory, limits)  # slower, but it names the place
    if not report.ok:
        raise _refusal(report.violations[0].line().replace("frame", "point"))


def _require_same(command: Trajectory, previous: Trajectory, until: float) -> None:
    if command.times[0] > until:
        raise _refusal("it begins after the moment at which it takes over")
    # A span is fixed by the states at its ends, so two curves that agree at all points are one.
    times = np.concatenate([command.times, previous.times, [until]])
    times = times[(times >= command.times[0]) & (times <= until)]
    steps = np.abs(command.states(times) - previous.states(times)).max(axis=1)
    is_same = steps <= _SAME_STATE[:, None]
    if not is_same.all():
        order, joint = np.argwhere(~is_same)[0]
        raise _refusal(
            f"it does not continue the command before it: the {ORDERS[order]} of "
            f'"{command.joint_names[joint]}" would step by {steps[order, joint]:.3g}'
        )


def _require_end_at_rest(trajectory: Trajectory) -> None:
    for order, rates in enumerate((trajectory.velocities, trajectory.accelerations), 1):
        is_moving = np.abs(rates[-1]) > _AT_REST
        if is_moving.any():
            joint = is_moving.argmax()
            raise _refusal(
                f'"{trajectory.joint_names[joint]}" does not end at rest: '
                f"its {ORDERS[order]} is {rates[-1, joint]:.3g}"
            )


def _require_well_formed(trajectory: Trajectory, limits: Limits) -> None:
    names = trajectory.joint_names
    times = trajectory.times
    if not names or times.ndim != 1 or not len(times):
        raise _refusal("it has no joints or no points")
    for name in names:
        if name not in limits.joint_names or names.count(name) > 1:
            raise _refusal(f'joint "{name}" is unknown or appears twice')
    if not np.isfinite(times).all() or (np.diff(times) < _SHORTEST_SPAN).any():
        raise _refusal("its times do not rise")
    for field in ("positions", "velocities", "accelerations"):
        values = getattr(trajectory, field)
        if np.shape(values) != (len(times), len(names)):
            raise _refusal(f"its {field} are not one for each point and joint")
        if not np.isfinite(values).all():
            point, joint = np.argwhere(~np.isfinite(values))[0]
            raise _refusal(f'point {point + 1} of the {field} of "{names[joint]}" is not finite')
