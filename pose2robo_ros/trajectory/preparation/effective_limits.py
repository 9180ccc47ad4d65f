"""The limits that a motion must keep: those that are known, those assumed, and torque."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.errors import InputError, listing
from ...model.robot.effort import EffortLimits
from ...model.robot.inertia import Inertias
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ...model.robot.plausible import refuse_ranges_in_degrees
from .assumed_limits import with_assumed_limits
from .doubted_efforts import doubted_efforts
from .options import ASSUMED_LIMITS, TORQUE, SafetyOptions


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
    # With the `torque` option, the user vouches for every effort limit.
    doubted = doubted_efforts(limits, robot) if loaded and not options.torque else []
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
    # A user who gives a payload expects torque to be checked, as one who gives `torque` does.
    if not can_check and (options.torque or options.payload):
        raise InputError(f"{robot.source}: torque cannot be checked: {problem}")
    if problem is not None:
        limits = replace(limits, not_checked=(*limits.not_checked, f"torque: {problem}"))
    if not can_check:
        return limits
    effort = EffortLimits(
        robot,
        limits,
        payload=options.payload,
        margin=options.torque_margin,
        scale=limits.scale,
        left_out=doubted,
    )
    return replace(limits, constraints=(*limits.constraints, effort))
