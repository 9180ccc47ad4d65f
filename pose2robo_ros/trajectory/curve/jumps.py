"""Detect wraps, flips and steps in a motion's frames."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import TURN
from ...model.robot.limits import Limits

_MIN_JUMP = 0.05  # rad: anything smaller is jitter
_STANDS_OUT = 4.0  # a jump is this many times the steps before and after it
_FASTEST = 20.0  # rad/s: with no velocity limit, a faster step cannot be real motion
_NEARLY_A_TURN = 1.0  # rad from a whole turn


def wraps(times: Array, positions: Array, limits: Limits) -> Array:
    """Count the whole turns (spans, joints) by which an angle jumps in otherwise smooth motion."""
    span = np.diff(times)[:, None]
    step = np.diff(positions, axis=0)
    if not (np.abs(step) > np.pi).any():
        return np.zeros_like(step)
    expected = _slower_neighbour(step / span) * span
    # An angle that hovers at the threshold wraps back and forth, frame after frame. Then the
    # neighbours are wraps themselves, and predict nothing.
    neighbours_wrap_back = expected * np.sign(step) < _NEARLY_A_TURN - TURN
    unexpected = step - np.where(neighbours_wrap_back, 0.0, expected)
    turns = np.round(unexpected / TURN)
    is_whole = np.abs(unexpected - turns * TURN) < _NEARLY_A_TURN
    too_fast = np.abs(step) > np.maximum(np.pi, span * np.minimum(limits.velocity, _FASTEST))
    return np.asarray(turns * (too_fast & is_whole & ~limits.slides))


def _slower_neighbour(velocity: Array) -> Array:
    """Return for each span the slower velocity of the spans before and after it."""
    if len(velocity) == 1:
        return np.zeros_like(velocity)
    padded = np.pad(velocity, ((1, 1), (0, 0)), "reflect")
    before = padded[:-2]
    after = padded[2:]
    return np.where(np.abs(before) < np.abs(after), before, after)


def flips(positions: Array, limits: Limits) -> Array:
    """Mark (frames, joints) where a joint jumps and comes straight back."""
    step = np.pad(np.diff(positions, axis=0), ((2, 2), (0, 0)))
    size = np.abs(step)
    jump = size[1:-2]
    is_large = (jump > _MIN_JUMP * limits.per_radian) & (len(positions) > 3)
    comes_back = np.abs(step[1:-2] + step[2:-1]) < jump / 2
    stands_out = jump > _STANDS_OUT * np.maximum(size[:-3], size[3:])
    return np.asarray(is_large & comes_back & stands_out)


def steps(positions: Array, limits: Limits) -> Array:
    """Mark (spans, joints) where a joint moves far more than just before and after."""
    size = np.abs(np.diff(positions, axis=0))
    around = np.pad(size, ((1, 1), (0, 0)))
    is_large = (size > _MIN_JUMP * limits.per_radian) & (len(size) > 2)
    stands_out = size > _STANDS_OUT * np.maximum(around[:-2], around[2:])
    return np.asarray(is_large & stands_out)
