"""Make the limits and the floor hard. The fit treats them as stiff springs, which give a little."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ...model.signals import gaussian_filter
from ...trajectory.safety.check import check_motion
from .humanoid import Humanoid
from .mechanism import Postures
from .signals import envelope
from .support import depths_under_floor

_SHARE_OF_LIMITS = 0.99  # room for the rounding in a CSV
_FIRST_WIDTH = 0.02  # s
_WIDENING = 1.3
_MAX_ROUNDS = 40


def guaranteed(humanoid: Humanoid, postures: Postures, times: Array) -> Postures:
    """Return the same motion within the limits, its base raised smoothly where it would sink."""
    joints = within_limits(times, postures.joints, humanoid.limits)
    postures = Postures(np.array(postures.position), np.array(postures.rotation), joints)
    if humanoid.legs:
        postures.position[:, 2] += envelope(depths_under_floor(humanoid, postures), 1.0)
    return postures


def within_limits(times: Array, joints: Array, limits: Limits) -> Array:
    """Smooth joint positions (frames, joints) until they pass the check. Raises SafetyError.

    Where a limit is broken, that joint is smoothed around that place, ever more widely. An average
    of positions within a range stays within it, and in the end the joint would stand still.
    """
    strict = replace(
        limits,
        velocity=_SHARE_OF_LIMITS * limits.velocity,
        acceleration=_SHARE_OF_LIMITS * limits.acceleration,
        jerk=_SHARE_OF_LIMITS * limits.jerk,
    )
    joints = np.clip(joints, limits.lower, limits.upper)
    period = (times[-1] - times[0]) / max(len(times) - 1, 1) or 1.0
    width = max(_FIRST_WIDTH / period, 0.5)
    for _ in range(_MAX_ROUNDS):
        report = check_motion(Motion(limits.joint_names, times, joints), strict)
        if report.ok:
            break
        broken = np.zeros_like(joints)
        for found in report.violations:
            frames = slice(int(found.first_frame) - 1, int(found.last_frame))
            broken[frames, limits.joint_names.index(found.joint)] = 1.0
        share = envelope(broken, width)
        joints = joints + share * (gaussian_filter(joints, width) - joints)
        width = min(width * _WIDENING, len(times))
    else:
        report.require()
    return joints
