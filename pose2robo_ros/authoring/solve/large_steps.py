"""Give steps of more than half a turn in one frame the direction that they were keyed in."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import settle, unwrapped


class LargeSteps:
    """Corrects angles that were followed the short way round, by whole turns.

    A joint's hint is the sum of its large keyed steps so far. So the angle less the hint has only
    small steps, and can be unwrapped the short way. The limits then choose the turn as usual.
    """

    def __init__(self, lower: Array, upper: Array) -> None:
        self._lower = lower
        self._upper = upper
        self._last_hints: Array | None = None

    def reset(self) -> None:
        """Forget the frames so far."""
        self._last_hints = None

    def correct(self, angles: Array, hints: Array | None, before: Array, first: bool) -> None:
        """Correct `angles` (joints, frames) in place. `before` is as for `turns.follow_turns`."""
        last_hints = self._last_hints
        if hints is None and last_hints is None:
            return
        if hints is None:
            hints = np.zeros(angles.shape)
        if first:
            last_hints = hints[:, 0]
        elif last_hints is None:
            last_hints = np.zeros(len(angles))
        self._last_hints = hints[:, -1]
        for joint in np.flatnonzero((hints != last_hints[:, None]).any(axis=1)):
            row = slice(joint, joint + 1)
            track = unwrapped(angles[row] - hints[row], before[row] - last_hints[row]) + hints[row]
            limits = self._lower[row], self._upper[row]
            # The hint has decided the first step, so only the limits may change its turn.
            start = before[row] if first else track[:, 0]
            angles[row] = settle(track[None], *limits, start, True)
