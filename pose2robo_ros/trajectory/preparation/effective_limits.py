"""The limits that a motion must keep: those that are known, those assumed, and torque."""

from __future__ import annotations

from ...formats.description.limits import load_limits
from ...model.robot.effort import MARGIN, with_torque
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from .options import TORQUE, SafetyOptions


def effective_limits(robot: Robot, options: SafetyOptions) -> Limits:
    """Load the limits of all `robot.axes` under these options. Raises InputError."""
    limits = load_limits(robot, options.limits, scale=options.limit_scale)
    wants_torque = options.torque or options.payload or options.torque_margin != MARGIN
    if TORQUE in options.skip or not wants_torque:
        return limits
    return with_torque(
        limits,
        robot,
        payload=options.payload,
        margin=options.torque_margin,
        scale=options.limit_scale,
    )
