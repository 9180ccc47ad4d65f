"""Recognise what recording does to frames: repeated rows, bursts of messages, and jitter."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.motion import Motion
from .masks import runs

_BURST = 0.005  # s: the longest span between messages that arrive together
_BURST_SHARE = 0.2  # of the spans on either side
_REPEAT = 1e-4  # rad or m: a row in a burst that differs by less says nothing new
_JITTER_SHARE = 0.4  # of the frames; white noise reverses the acceleration at three in four
_JITTER = 1e-5  # rad or m: less is the rounding of six decimals
_FEWEST_FRAMES = 12  # fewer cannot show jitter


def bursts(times: Array) -> Array:
    """Mark each span, or run of spans, that is far shorter than those around it."""
    span = np.diff(times)
    found = np.zeros(len(span), dtype=bool)
    if len(span) < 2 or span.min() > _BURST_SHARE * span.max():
        return found
    # The usual spacing is that in which most of the time is spent, but never that of a gap.
    ordered = np.sort(np.minimum(span, _BURST / _BURST_SHARE))
    elapsed = np.cumsum(ordered)
    usual = ordered[np.searchsorted(elapsed, elapsed[-1] / 2)]
    around = np.pad(span, 1, constant_values=np.inf)
    for run in runs(span <= _BURST_SHARE * usual):
        beside = min(around[run.start], around[run.stop + 1])
        found[run] = span[run].sum() <= min(_BURST_SHARE * beside, _BURST)
    return found


def repeated_rows(motion: Motion) -> Array:
    """Mark each row that only repeats its neighbour in a burst.

    If kept, such a row would stop every joint for an instant. The first and last rows stay.
    """
    repeated = np.zeros(len(motion), dtype=bool)
    in_burst = bursts(motion.times)
    if not in_burst.any():
        return repeated
    table = motion.positions
    if motion.root is not None:
        table = np.hstack([table, motion.root])
    for run in runs(in_burst):
        kept = run.start
        for row in range(run.start + 1, run.stop + 1):
            if (np.abs(table[row] - table[kept]) > _REPEAT).any():
                kept = row
            elif row < len(motion) - 1:
                repeated[row] = True
            elif kept > 0:
                repeated[kept] = True
    return repeated


def is_noisy(times: Array, positions: Array) -> bool:
    """Test whether some joint's frames, or their time stamps, jitter as a sensor's do."""
    if len(times) < _FEWEST_FRAMES:
        return False
    span = np.diff(times)[:, None]
    velocity_change = np.diff(np.diff(positions, axis=0) / span, axis=0)
    felt = np.abs(velocity_change) * np.minimum(span[1:], span[:-1]) > _JITTER
    reverses = (velocity_change[1:] * velocity_change[:-1] < 0) & felt[1:] & felt[:-1]
    return bool((reverses.mean(axis=0) > _JITTER_SHARE).any())
