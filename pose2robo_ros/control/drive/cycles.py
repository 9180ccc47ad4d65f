"""Estimate when a controller's control cycles fall, from the stamps of its reports."""

from __future__ import annotations

import math
from collections import deque
from itertools import pairwise
from statistics import median

_KEPT = 15  # reports: medians over these pass over a late cycle and a lost report
_FOR_PHASE = 5
_LONGEST_PERIOD = 0.05  # s: rarer reports are not one for each cycle


class Cycles:
    """The period and phase of a control loop. One thread may `add` while another asks."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=_KEPT)

    def add(self, time: float) -> None:
        """Take the stamp of a report, in seconds."""
        self._times.append(time)

    @property
    def period(self) -> float:
        """The median time between cycles, in seconds; 0 while it is unknown."""
        gaps = [later - earlier for earlier, later in pairwise(self._times.copy())]
        period = median(gaps) if gaps else 0.0
        return period if 0 < period < _LONGEST_PERIOD else 0.0

    def first_after(self, time: float) -> float:
        """Return the first cycle from this time on, or the time itself if cycles are unknown."""
        period = self.period
        if not period:
            return time
        *earlier, last = list(self._times.copy())[-_FOR_PHASE:]
        offsets = [math.remainder(each - last, period) for each in earlier]
        on_grid = last + median([0.0, *offsets])
        return on_grid + math.ceil((time - on_grid) / period) * period
