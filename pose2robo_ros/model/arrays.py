"""The array type that every module speaks."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"


def frozen(values: ArrayLike) -> Array:
    """A read-only float array that does not change when the caller's does."""
    if isinstance(values, np.ndarray) and values.dtype == float and not values.flags.writeable:
        return values
    copy = np.array(values, dtype=float)
    copy.flags.writeable = False
    return copy
