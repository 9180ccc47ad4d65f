"""Tell a jolt that only rocks the robot from one that tips it over.

While the ZMP is outside the support, the robot rotates about the support's edge like an inverted
pendulum. With h the height of the centre of mass, a the angle and m the ZMP's margin:

    a'' = g / (k h) * (a - m / h)

where k h^2 is the moment of inertia about the edge, for a unit mass. The angle cannot fall below
zero, where the sole is flat again.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.robot.dynamics import GRAVITY
from .signals import RATE

# Servos that give way magnify a jolt, so only a slight one is trusted to settle. In simulation,
# the first humanoid fell at 2.7 times this angle.
MAX_ROCK = np.radians(0.15)

_INERTIA = 1.2  # k in the module's equation: a little more than for a point mass
_FALLEN = 0.5  # rad


def rocking_angles(margin: Array, height: float) -> Array:
    """Return for each sample the largest angle, in rad, of the excursion that it belongs to.

    Args:
        margin: (samples,), at `RATE`: how far the ZMP is inside the support, in m.
        height: Of the centre of mass, in m.
    """
    peaks = np.zeros(len(margin))
    margins = margin.tolist()
    stop = 0
    for start in np.flatnonzero(margin < 0).tolist():
        if start >= stop:
            stop, peak = _excursion(margins, start, height)
            peaks[start:stop] = peak
    return peaks


def _excursion(margins: list[float], start: int, height: float) -> tuple[int, float]:
    """Follow the robot from where it leaves its soles. Returns the end, and the largest angle."""
    gain = GRAVITY / (_INERTIA * height)
    angle = speed = peak = 0.0
    sample = start
    while True:
        margin = margins[min(sample, len(margins) - 1)]  # the last pose is held
        speed += gain * (angle - margin / height) / RATE
        angle += speed / RATE
        peak = min(max(peak, angle), _FALLEN)
        sample += 1
        has_fallen = peak == _FALLEN and (margin >= 0 or sample >= len(margins))
        if angle <= 0 or has_fallen:
            return sample, peak
        angle = min(angle, _FALLEN)
