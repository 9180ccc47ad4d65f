"""The rows of a run's log: what was commanded, and what was measured at the same instant.

A joint state arrives after the moment that it tells of. So each row waits for the states on both
sides of its time, by the robot's own stamps, and takes the straight line between them.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np

from ...formats.tables.joint_columns import CLIP_TIME, MEASURED
from ...model.arrays import Array
from ...model.geometry.turns import wrapped
from ...model.mapping import ROOT_COLUMNS
from .log import CsvLog
from .measured import Measured

NO_ROOT = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])
_LONGEST_WAIT = 0.5  # s; after that a row takes the last state that there is
_MAX_GAP = 0.25  # s between two states: a line across more, as after a stall, would be made up
_NEAR_STATE = 0.02  # s: a row this near to one of them is filled all the same
_STILL = 1e-3  # rad or m, from one state to the next
_RESOLUTION = 2e-6  # s: rows any closer would be written with the same time


class LogRows:
    """Builds the log's rows.

    The first row fixes the columns. A joint that later goes missing keeps its value.
    """

    def __init__(self, log: CsvLog) -> None:
        self._log = log
        self._header: list[str] = []
        self._names: Sequence[str] = ()
        self._values = np.zeros(0)
        self._has_root = False
        self._has_clip_time = False
        self._measured_names: list[str] = []
        self._start = self._last = -np.inf
        self._waiting: deque[tuple[float, Array, list[float]]] = deque()
        self._states: deque[Measured] = deque()

    def add(
        self,
        at: float,
        names: Sequence[str],
        positions: Array,
        root: Array | None,
        measured: Measured | None,
        clip_time: float | None = None,
    ) -> None:
        """Add the row for the moment `at`, in seconds on this node's clock.

        `clip_time` is the place in the clip's file, in seconds from its first frame. It is NaN
        while the robot is outside the clip, and None for a run that has no single clip.
        """
        if at <= self._last + _RESOLUTION:
            return
        if not self._header:
            self._start = at
            self._values = positions
            self._has_clip_time = clip_time is not None
            self._choose_columns(names, root is not None, measured)
        if names != self._names:
            given = dict(zip(names, positions, strict=True))
            before = zip(self._names, self._values, strict=True)
            positions = np.array([given.get(name, value) for name, value in before])
        self._last = at
        self._values = positions
        roots = [NO_ROOT if root is None else root] if self._has_root else []
        row = np.concatenate([[at - self._start], *roots, positions])
        last_cells = []
        if self._has_clip_time:
            last_cells.append(np.nan if clip_time is None else clip_time)
        if measured is None or not self._measured_names:
            self._log.add(self._header, np.concatenate([row, last_cells]))
            return
        self._waiting.append((at, row, last_cells))
        self._states.append(measured.select(self._measured_names))
        self._write_until(max(float(self._states[-1].times.min()), at - _LONGEST_WAIT))

    def close(self) -> None:
        self._write_until(np.inf)

    def _choose_columns(
        self, names: Sequence[str], has_root: bool, measured: Measured | None
    ) -> None:
        self._names = names
        self._has_root = has_root
        if measured is not None:
            heard = dict(zip(measured.joint_names, measured.positions, strict=True))
            self._measured_names = [name for name in names if np.isfinite(heard.get(name, np.nan))]
        self._header = ["time", *(ROOT_COLUMNS if self._has_root else ()), *names]
        self._header += [name + MEASURED for name in self._measured_names]
        if self._has_clip_time:
            self._header.append(CLIP_TIME)

    def _write_until(self, time: float) -> None:
        while self._waiting and self._waiting[0][0] <= time:
            at, row, last_cells = self._waiting.popleft()
            self._log.add(self._header, np.concatenate([row, self._measured_at(at), last_cells]))

    def _measured_at(self, at: float) -> Array:
        states = self._states
        while len(states) > 1 and (states[1].times <= at).all():
            states.popleft()
        times = np.array([state.times for state in states])
        positions = np.array([state.positions for state in states])
        joints = np.arange(times.shape[1])
        later = np.minimum((times <= at).sum(axis=0), len(states) - 1)
        earlier = np.maximum(later - 1, 0)
        gap = times[later, joints] - times[earlier, joints]
        part = np.clip((at - times[earlier, joints]) / np.maximum(gap, 1e-9), 0.0, 1.0)
        step = wrapped(positions[later, joints] - positions[earlier, joints])  # some drivers wrap
        is_unknown = (gap > _MAX_GAP) & (np.minimum(part, 1 - part) * gap > _NEAR_STATE)
        is_unknown &= (np.abs(step) > _STILL).any()  # a robot at rest is where it was
        return np.where(is_unknown, np.nan, positions[later, joints] - (1 - part) * step)
