"""The array type that all modules use, and read-only arrays."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"


def frozen(values: ArrayLike) -> Array:
    """Return a read-only float array. It is a copy, unless `values` is one already."""
    if isinstance(values, np.ndarray) and values.dtype == float and not values.flags.writeable:
        return values
    copy = np.array(values, dtype=float)
    copy.flags.writeable = False
    return copy
