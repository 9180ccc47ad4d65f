"""Estimate whether a motion that stands survives softer servos and an error in the mass.

A robot on position servos is an inverted pendulum on a spring. Its softness is gravity's stiffness,
m g h, over the spring's. At a softness of 1 it cannot stand at all. Well before that, it sways so
slowly that a step lands before the sway has died down. The thresholds are from simulation.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.robot.dynamics import GRAVITY
from ...model.robot.kinematics import link_poses
from ...model.robot.limits import Limits
from ..curve.masks import runs
from .assess import Balance
from .body import LeggedBody
from .footsteps import find_stance
from .signals import in_blocks

_MAX_STANDING_SOFTNESS = 0.4
_MAX_WALKING_SOFTNESS = 0.1
_MIN_WALKING_STEPS = 2
_MASS_ERROR = 0.025  # of the centre of mass's height: 1% of the robot's, both ahead and aside


def count_steps(body: LeggedBody, balance: Balance) -> int:
    """Count how often a foot leaves its place."""

    def stance(rows: slice) -> tuple[Array]:
        return (find_stance(body, link_poses(body.robot, balance.poses[rows], balance.root[rows])),)

    (is_down,) = in_blocks(stance, len(balance.times))
    return sum(len(list(runs(~own))) for own in is_down.T if own.any())


def soft_step_notes(body: LeggedBody, limits: Limits, balance: Balance, sag: float) -> list[str]:
    """Say so if the robot walks on servos that give way more than the ZMP can account for."""
    if _softness(body, limits, sag) <= _MAX_WALKING_SOFTNESS or not _walks(body, balance):
        return []
    return [
        "balance is marginal: the robot walks on servos that give way under its weight, so it "
        "stays up only in a clip that makes up for their sag, as a balance fit does; "
        "`pose2robo rehearse` simulates that"
    ]


def robustness_note(body: LeggedBody, limits: Limits, balance: Balance, sag: float) -> str:
    """Say which stiffness a fit assumed, and which errors its result is expected to survive.

    Args:
        body: The robot.
        limits: Of all `robot.joint_names`. An effort is infinite where it is not known.
        balance: Of the fitted motion.
        sag: The position error, in rad, at which a servo gives its full effort.
    """
    softness = _softness(body, limits, sag)
    most = _MAX_WALKING_SOFTNESS if _walks(body, balance) else _MAX_STANDING_SOFTNESS
    shift = _MASS_ERROR * body.height
    bears_shift = softness <= most and balance.margin.min() >= shift
    mass = f"{_verb(bears_shift)} a centre of mass that is {shift * 100:.1f} cm off"
    if np.isinf(limits.select(body.leg_joints).effort).all():
        return f"balance: with no effort limits, the servos were taken as rigid; it {mass}"
    return (
        f"balance: a servo was assumed to give its full effort at an error of {sag:g} rad "
        f"(`servo_sag=`); the result {_verb(2 * softness <= most)} servos half as stiff, and {mass}"
    )


def _softness(body: LeggedBody, limits: Limits, sag: float) -> float:
    """Return the softness of the robot on its weakest leg joint. On round feet it cannot sway."""
    if all(leg.normal is None for leg in body.legs):
        return 0.0
    stiffness = limits.select(body.leg_joints).effort.min() / sag
    return float(body.mass * GRAVITY * body.height / stiffness)


def _walks(body: LeggedBody, balance: Balance) -> bool:
    return count_steps(body, balance) >= _MIN_WALKING_STEPS


def _verb(survives: bool) -> str:
    return "should survive" if survives else "may not survive"
