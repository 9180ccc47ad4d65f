"""Find where along a path a standing robot can slow to rest, or start from it, and stay up.

A ramp keeps the path and changes its pace p, the part of full speed. With c the centre of mass, h
its height, v its velocity at full speed and z the ZMP at full speed, an inverted pendulum has

    zmp = c + p^2 (z - c) - (h / g) v dp/dt

That is cheap enough to try every ramp at every sample. It leaves out the momentum of swinging
limbs, so the ramp that is chosen must still be assessed in full.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.robot.dynamics import GRAVITY
from ..safety.ease import ramp_profile
from .assess import Balance
from .signals import RATE

RAMP_LENGTHS = (0.14, 0.2, 0.3, 0.46, 0.7, 1.0)  # s of the path; a ramp takes twice as long

_PHASES = np.linspace(0.0, 1.0, 21)  # parts of a ramp's time at which it is looked at
_ANGLES = np.linspace(0.0, 2 * np.pi, 48, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def ramp_margins(balance: Balance, height: float, is_start: bool) -> Array:
    """Estimate how far the ZMP stays inside the support in each ramp, in m.

    Args:
        balance: Of the path at full speed.
        height: Of the centre of mass, in m.
        is_start: Whether the ramps begin at rest, or else end there.

    Returns:
        (lengths, samples): for each of `RAMP_LENGTHS`, with the robot at rest at that sample. It
        is minus infinity where the ramp would reach beyond the samples.
    """
    count = len(balance.times)
    margins = np.full((len(RAMP_LENGTHS), count), -np.inf)
    if count < 2:
        return margins
    centre = balance.centre_of_mass[:, :2]
    # Each of these is (samples, directions).
    room = ((balance.support - centre[:, None]) @ _DIRECTIONS).max(axis=1)
    shift = (balance.zmp - centre) @ _DIRECTIONS
    lean = np.gradient(centre, axis=0) @ _DIRECTIONS * RATE * height / GRAVITY

    sign = 1 if is_start else -1
    for row, length in enumerate(RAMP_LENGTHS):
        covered, pace, change = ramp_profile(_PHASES, length)
        samples = np.arange(count)[:, None] + sign * np.rint(covered * RATE).astype(int)
        fits = ((samples >= 0) & (samples < count)).all(axis=1)
        at = samples[fits]
        left = room[at] - pace[:, None] ** 2 * shift[at] + sign * change[:, None] * lean[at]
        margins[row, fits] = left.min(axis=(1, 2))
    return margins
