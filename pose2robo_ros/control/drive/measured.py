"""The newest state of each joint, merged from JointState messages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import wrapped

_DIFFERENCE_SECONDS = 0.03  # over a shorter time, a difference of positions is mostly noise
_MAX_OTHER_NAMES = 100


@dataclass(frozen=True, eq=False)
class Measured:
    """The newest joint states, as arrays (joints,). A missing joint has NaN, and time -inf.

    Attributes:
        velocities: The driver's, or else from differences of positions.
        times: When each value was true, on this node's clock.
    """

    joint_names: tuple[str, ...]
    positions: Array
    velocities: Array
    times: Array

    def select(self, joint_names: Sequence[str]) -> Measured:
        """Return the states of these joints, in this order."""
        if tuple(joint_names) == self.joint_names:
            return self
        rows = [self.joint_names.index(name) for name in joint_names]
        return Measured(
            tuple(joint_names), self.positions[rows], self.velocities[rows], self.times[rows]
        )

    def older_than(self, seconds: float, now: float) -> list[str]:
        """Name the joints whose state is stale or missing."""
        return [self.joint_names[row] for row in np.flatnonzero(now - self.times > seconds)]


class JointStateMerger:
    """Merges messages that name any joints in any order, with or without velocities.

    `latest` is replaced, never changed, so another thread may read it.
    `reported_velocities` are the driver's own, and 0 where it has none.
    """

    def __init__(self, joint_names: Sequence[str]) -> None:
        count = len(joint_names)
        self.latest = Measured(
            tuple(joint_names), np.full(count, np.nan), np.zeros(count), np.full(count, -np.inf)
        )
        self.reported_velocities = np.zeros(count)
        self.other_names: frozenset[str] = frozenset()
        self._rows = {name: row for row, name in enumerate(joint_names)}
        self._match(())
        self._stamps = np.zeros(count)
        self._earlier_positions = np.zeros(count)
        self._earlier_times = np.full(count, -np.inf)
        self._slopes = np.zeros(count)

    def add(
        self,
        when: float,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float] = (),
        stamp: float = 0.0,
    ) -> Array:
        """Take a message that was true at `when`. Returns a mask of the joints that it updates."""
        position = self._in_our_order(names, positions)
        reported = self._in_our_order(names, velocities)
        reported[~np.isfinite(reported)] = 0.0
        # A driver that has lost its robot may go on repeating its last message.
        fresh = np.isfinite(position) & ((self._stamps != stamp) | (stamp == 0))
        self._stamps[fresh] = stamp
        self._update_slopes(when, position, fresh)
        # Drivers that measure no velocity send none, NaN or zero.
        velocity = np.where(reported != 0, reported, self._slopes)

        last = self.latest
        self.reported_velocities = np.where(fresh, reported, self.reported_velocities)
        self.latest = Measured(
            last.joint_names,
            np.where(fresh, position, last.positions),
            np.where(fresh, velocity, last.velocities),
            np.where(fresh, when, last.times),
        )
        return np.asarray(fresh)

    def _in_our_order(self, names: Sequence[str], values: Sequence[float]) -> Array:
        """Sort a message's values into our order of joints, with NaN for those that it lacks."""
        ordered = np.full(len(self._rows), np.nan)
        if len(values) != len(names):
            return ordered
        if names != self._last_names:
            self._match(names)
        ordered[self._own_rows] = np.asarray(values)[self._places]
        return ordered

    def _match(self, names: Sequence[str]) -> None:
        """Find our joints among a message's. Most messages have the names of the one before."""
        places = [place for place, name in enumerate(names) if name in self._rows]
        if len(places) < len(names) and len(self.other_names) < _MAX_OTHER_NAMES:
            self.other_names |= set(names) - self._rows.keys()
        self._last_names = names[:]
        self._places = np.array(places, dtype=int)
        self._own_rows = np.array([self._rows[names[place]] for place in places], dtype=int)

    def _update_slopes(self, when: float, position: Array, fresh: Array) -> None:
        due = fresh & (when - self._earlier_times >= _DIFFERENCE_SECONDS)
        if not due.any():
            return
        moved = wrapped(position[due] - self._earlier_positions[due])  # some drivers wrap
        self._slopes[due] = moved / (when - self._earlier_times[due])
        self._earlier_positions[due] = position[due]
        self._earlier_times[due] = when
