"""Evenly sampled signals, with time along the first axis."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...model.arrays import Array
from ...model.signals import gaussian_filter

RATE = 50.0  # Hz, at which balance is sampled
_BLOCK_SAMPLES = 1024


def held(values: Array, count: int) -> Array:
    """Repeat the first and the last sample `count` times: the robot rests before and after."""
    return np.pad(values, [(count, count)] + [(0, 0)] * (values.ndim - 1), mode="edge")


def continued(values: Array, count: int) -> Array:
    """Add `count` samples before and after, which carry on at the speed of the nearest ones."""
    widths = [(count, count)] + [(0, 0)] * (values.ndim - 1)
    return np.pad(values, widths, mode="reflect", reflect_type="odd")


def smoothed(values: Array, seconds: float) -> Array:
    """Apply a Gaussian filter with this standard deviation."""
    return gaussian_filter(values, seconds * RATE)


def minimum_jerk(fraction: Array) -> Array:
    """Rise from 0 to 1 with minimum jerk as `fraction` does, and stay level beyond."""
    u = np.clip(fraction, 0.0, 1.0)
    return np.asarray(u**3 * (10 - 15 * u + 6 * u**2))


def in_blocks(
    function: Callable[[slice], tuple[Array, ...]], count: int, overlap: int = 0
) -> tuple[Array, ...]:
    """Evaluate a function of some samples block by block, so that memory does not grow.

    Each block is given `overlap` more samples on both sides, whose results are dropped.
    """
    parts = []
    for start in range(0, count, _BLOCK_SAMPLES):
        first = max(start - overlap, 0)
        results = function(slice(first, start + _BLOCK_SAMPLES + overlap))
        parts.append([result[start - first :][:_BLOCK_SAMPLES] for result in results])
    return tuple(np.concatenate(blocks) for blocks in zip(*parts, strict=True))
