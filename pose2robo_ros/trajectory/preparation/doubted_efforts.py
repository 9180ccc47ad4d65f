"""Find the effort limits in a description that would refuse a good motion.

Each joint is tried in a gentle motion, through the neutral pose and through random ones. A motor
that fails there may really be too weak, and must then be protected. So its limit is doubted only
on a further sign that the numbers were never meant.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.robot.effort import EffortLimits
from ...model.robot.inertia import Flaw, Inertias
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ...model.robot.plausible import PLACEHOLDER_EFFORT

_TRIALS = 72
_NEUTRAL_TRIALS = 8  # the first of those, which differ only in their directions
_GENTLE_RATES = (0.5, 1.0)  # rad/s and rad/s^2: a motion that any working joint can make
_MIN_JOINTS = 3  # with fewer, their limits show no pattern
_UNLIMITED_EFFORT = 1000.0  # N m or N: what is written on every joint to mean "enough"
_ROUND_EFFORTS = (0.1, 10.0, 100.0)  # other numbers that are written on every joint
_ABSURD_OVERLOAD = 20.0  # times the limit, as when masses are in grams


def doubted_efforts(limits: Limits, robot: Robot) -> list[str]:
    """List the joints whose effort limit cannot be believed. A limit file's always can."""
    effort = EffortLimits(robot, limits, payload=None, margin=0.0, scale=1.0)
    own = limits.select([name for name in robot.joint_names if name in limits.joint_names])
    sizes = np.array([robot.axes[name].limits.effort for name in effort.rows])
    demand = effort.demand(own.joint_names, _gentle_states(own, robot))
    fails = demand.usage > 1
    fails_at_neutral = fails[:_NEUTRAL_TRIALS].any(axis=0)

    is_one_of_many = len(sizes) >= _MIN_JOINTS
    all_alike = is_one_of_many and np.ptp(sizes) == 0
    is_like_placeholder = (sizes == PLACEHOLDER_EFFORT) | (all_alike and sizes[0] in _ROUND_EFFORTS)
    is_absurd = np.median(np.abs(demand.load), axis=0) > _ABSURD_OVERLOAD * sizes
    masses_are_wrong = np.count_nonzero(is_absurd & ~is_like_placeholder) > 1
    signs = [
        np.full(len(sizes), all_alike and sizes[0] in (PLACEHOLDER_EFFORT, _UNLIMITED_EFFORT)),
        is_like_placeholder & fails.any(axis=0),
        all_alike & fails_at_neutral,
        np.isin(effort.rows, _with_absurd_inertias(robot)) & fails_at_neutral,
        is_one_of_many & fails.all(axis=0),
        is_absurd | masses_are_wrong,
        # Damping and friction that alone stall the motor were tuned for a simulator.
        (np.abs(demand.linear) >= demand.upper).all(axis=0),
    ]
    is_from_description = sizes == own.select(effort.rows).effort
    return [effort.rows[row] for row in np.flatnonzero(np.any(signs, axis=0) & is_from_description)]


def _with_absurd_inertias(robot: Robot) -> list[str]:
    """List the joints that move a link whose moments of inertia are absurd."""
    inertias = Inertias(robot)
    links = [link for link, flaw in inertias.flaws.items() if flaw is Flaw.WIDE]
    return [joint for link in links for joint in inertias.joints_moving(link)]


def _gentle_states(limits: Limits, robot: Robot) -> Array:
    """Draw trial states (3, trials, joints): poses, passed at a gentle speed and acceleration."""
    random = np.random.default_rng(0)
    shape = (_TRIALS, len(limits.joint_names))
    middle = np.clip(0.0, limits.lower, limits.upper)
    reach = np.pi * limits.per_radian
    if robot.linkages:  # far from its rest pose, a loop may not close
        reach = reach / 20
    lower = np.maximum(limits.lower, middle - reach)
    upper = np.minimum(limits.upper, middle + reach)
    poses = lower + random.random(shape) * (upper - lower)
    poses[:_NEUTRAL_TRIALS] = middle
    rates = [rate * limits.per_radian * random.choice([-1, 1], shape) for rate in _GENTLE_RATES]
    return np.stack([poses, *rates])
