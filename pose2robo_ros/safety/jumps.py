"""Recognise wraps, flips and steps among frames."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..robot.limits import Limits

TURN = 2 * np.pi
_FASTEST = 20.0  # rad/s: where no velocity limit says that a jump cannot be meant


def wraps(times: Array, positions: Array, limits: Limits) -> Array:
    """(spans, joints): the whole turns by which an angle jumps, where it otherwise runs on."""
    span = np.diff(times)[:, None]
    step = np.diff(positions, axis=0)
    if not (np.abs(step) > np.pi).any():
        return np.zeros_like(step)
    speed = np.pad(step / span, ((1, 1), (0, 0)))
    calmer = np.where(np.abs(speed[:-2]) < np.abs(speed[2:]), speed[:-2], speed[2:])
    if len(span) > 1:
        calmer[0], calmer[-1] = speed[2], speed[-3]
    # An angle that hovers at the threshold wraps back and forth, frame after frame.
    surprise = step - np.where(calmer * span * np.sign(step) < 1 - TURN, 0.0, calmer * span)
    turns = np.round(surprise / TURN)
    too_fast = np.abs(step) > np.maximum(np.pi, span * np.minimum(limits.velocity, _FASTEST))
    return np.asarray(turns * (too_fast & (np.abs(surprise - turns * TURN) < 1) & ~limits.slides))


def abrupt(steps: Array, first: int, last: int) -> tuple[str, int]:
    """Whether one joint's spans `first` to `last` hold a "flip", a "step" or neither; and where."""
    peak = first + int(np.argmax(np.abs(steps[first : last + 1])))
    if len(steps) < 3:
        return "", peak
    near = np.pad(steps[max(peak - 2, 0) : peak + 3], (max(2 - peak, 0), 2))[:5]
    small = np.abs(near) < abs(near[2]) / 4
    for side in (-1, 1):
        if (
            abs(near[2] + near[2 + side]) < abs(near[2]) / 2
            and small[[2 - side, 2 + 2 * side]].all()
        ):
            return "flip", peak + max(side, 0)
    return "step" if small[1] and small[3] else "", peak + 1
