"""The limits that a motion must keep: those that are known, those assumed, and torque."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array, frozen
from ...model.errors import InputError, listing
from ...model.robot.effort import EffortLimits, with_torque
from ...model.robot.inertia import Inertias
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ...model.robot.plausible import PLACEHOLDER_EFFORT, refuse_ranges_in_degrees
from .assumed_limits import with_assumed_limits
from .options import ASSUMED_LIMITS, TORQUE, SafetyOptions

_TRIAL_POSES = 64
_GENTLE_RATES = (0.5, 1.0)  # rad/s and rad/s^2: a motion that any working joint can make
_MAX_OVERLOADED = 0.75  # of the trial poses, for a joint whose numbers are believed
_MIN_ALIKE = 3  # joints with one effort limit, from which it may be a placeholder
_UNLIMITED_EFFORT = 1000.0  # N m or N: what is written on every joint to mean "enough"


def effective_limits(limits: Limits, robot: Robot, options: SafetyOptions) -> Limits:
    """Add the assumed limits and the torque limits to the known ones, unless they are skipped.

    Raises:
        InputError: If limits are in degrees, or torque is insisted on and cannot be checked.
    """
    if not options.trust_limits:
        refuse_ranges_in_degrees(limits, robot.source)
    if ASSUMED_LIMITS not in options.skip:
        limits = with_assumed_limits(limits, robot)
    has_torque = any(isinstance(each, EffortLimits) for each in limits.constraints)
    if TORQUE in options.skip or has_torque:
        return limits
    return _with_credible_torque(limits, robot, options)


def _with_credible_torque(limits: Limits, robot: Robot, options: SafetyOptions) -> Limits:
    """Add the effort limits that can be believed, and say why any others are left out."""
    efforts = dict(zip(limits.joint_names, limits.effort.tolist(), strict=True))
    unloaded = Inertias(robot).unloaded_joints
    limited = [name for name in robot.joint_names if np.isfinite(efforts.get(name, np.inf))]
    loaded = [name for name in limited if options.payload or name not in unloaded]
    # Whoever insists on torque vouches for the numbers.
    doubted = _doubted_joints(limits, robot) if loaded and not options.torque else []
    problem = None
    if not limited:
        problem = "no joint has an effort limit; give them with `limits=`"
    elif not loaded:
        problem = "the description gives no masses; give each link an <inertial>"
    elif doubted:
        problem = (
            f"the effort limits of {listing(doubted)} look like placeholders, or do not fit the "
            "masses; give the real ones with `limits=`, or vouch for them with `torque=True`"
        )
    can_check = bool(set(loaded) - set(doubted))
    # Whoever gives a payload also believes that the motors are protected.
    if not can_check and (options.torque or options.payload):
        raise InputError(f"{robot.source}: torque cannot be checked: {problem}")
    if problem is not None:
        limits = replace(limits, not_checked=(*limits.not_checked, f"torque: {problem}"))
    if not can_check:
        return limits
    believed = np.where([name in doubted for name in limits.joint_names], np.inf, limits.effort)
    return with_torque(
        replace(limits, effort=frozen(believed)),
        robot,
        payload=options.payload,
        margin=options.torque_margin,
        scale=limits.scale,
    )


def _doubted_joints(limits: Limits, robot: Robot) -> list[str]:
    """List the joints whose effort limit in the description would refuse a good motion.

    Each joint is tried in a gentle motion through random poses. A real one may fail in some of
    them, with the arm stretched out. One that fails in nearly all has a wrong effort limit, wrong
    masses, or a spring that the description leaves out. A likely placeholder may fail in none.
    """
    effort = EffortLimits(robot, limits, payload=None, margin=0.0, scale=1.0)
    own = limits.select([name for name in robot.joint_names if name in limits.joint_names])
    sizes = own.select(effort.rows).effort
    is_from_description = sizes == [robot.axes[name].limits.effort for name in effort.rows]
    all_alike = len(sizes) >= _MIN_ALIKE and np.ptp(sizes) == 0
    if all_alike and sizes[0] in (PLACEHOLDER_EFFORT, _UNLIMITED_EFFORT):
        is_doubted = np.ones(len(sizes), dtype=bool)
    else:
        overloaded = effort.demand(own.joint_names, _gentle_states(own, robot)).usage > 1
        is_like_placeholder = all_alike | (sizes == PLACEHOLDER_EFFORT)
        is_doubted = overloaded.mean(axis=0) > np.where(is_like_placeholder, 0.0, _MAX_OVERLOADED)
    return [effort.rows[row] for row in np.flatnonzero(is_doubted & is_from_description)]


def _gentle_states(limits: Limits, robot: Robot) -> Array:
    """(3, states, joints): random poses, each passed at a gentle speed and acceleration."""
    random = np.random.default_rng(0)
    shape = (_TRIAL_POSES, len(limits.joint_names))
    middle = np.clip(0.0, limits.lower, limits.upper)
    reach = np.pi * limits.per_radian
    if robot.linkages:  # far from its rest pose, a loop may not close
        reach = reach / 20
    lower = np.maximum(limits.lower, middle - reach)
    upper = np.minimum(limits.upper, middle + reach)
    poses = lower + random.random(shape) * (upper - lower)
    rates = [rate * limits.per_radian * random.choice([-1, 1], shape) for rate in _GENTLE_RATES]
    return np.stack([poses, *rates])
