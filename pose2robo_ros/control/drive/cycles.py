"""When a controller's cycles fall, as the times of its reports show it."""

from __future__ import annotations

import math
from collections import deque
from itertools import pairwise
from statistics import median

_KEPT = 15  # reports: medians over these pass over a late cycle and a lost report
_FOR_PHASE = 5
_LONGEST_PERIOD = 0.05  # s: rarer reports are not one for each cycle


class Cycles:
    """One thread may `add` while another asks."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=_KEPT)

    def add(self, time: float) -> None:
        self._times.append(time)

    @property
    def period(self) -> float:
        """0 while it is unknown."""
        gaps = [later - earlier for earlier, later in pairwise(self._times.copy())]
        period = median(gaps) if gaps else 0.0
        return period if 0 < period < _LONGEST_PERIOD else 0.0

    def first_after(self, time: float) -> float:
        """The first cycle from this time on; the time itself while the cycles are unknown."""
        period = self.period
        if not period:
            return time
        *earlier, last = list(self._times.copy())[-_FOR_PHASE:]
        offsets = [math.remainder(each - last, period) for each in earlier]
        on_grid = last + median([0.0, *offsets])
        return on_grid + math.ceil((time - on_grid) / period) * period
