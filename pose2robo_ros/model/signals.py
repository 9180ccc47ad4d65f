"""Filters and blends for evenly sampled signals, with time along the first axis.

The filters do what `scipy.ndimage` does. Importing that takes as long as fitting a short clip, and
Blender does not ship it.
"""

from __future__ import annotations

from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Array

Fraction = TypeVar("Fraction", float, Array)


def windows(values: Array, reach: int) -> Array:
    """Return (samples, ..., 2 reach + 1): each sample's neighbours. The ends are repeated."""
    rows = np.clip(np.arange(-reach, len(values) + reach), 0, len(values) - 1)
    return sliding_window_view(values[rows], 2 * reach + 1, axis=0)


def gaussian_filter(values: Array, width: float, widths_kept: float = 3.0) -> Array:
    """Blur with a Gaussian whose deviation is `width` samples, cut off at `widths_kept` of them."""
    reach = int(widths_kept * width + 0.5)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    return np.asarray(windows(values, reach) @ (kernel / kernel.sum()))


def maximum_filter(values: Array, reach: int) -> Array:
    """Take the largest value within `reach` samples."""
    return np.asarray(windows(values, reach).max(axis=-1))


def smoothstep(fraction: Fraction) -> Fraction:
    """Rise from 0 to 1 as `fraction` does, by the cubic that has no slope at either end."""
    return fraction * fraction * (3 - 2 * fraction)
