"""Detect two publishers that report the same joint differently.

A recording does not say who published a message. Publishers that list different joints, or the
same in another order, can be told apart by that. Others show only in the positions.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing, warn
from ...model.geometry.turns import wrapped
from .stamps import SECOND

_SAME = 1e-3  # rad or m: what interpolating one publisher's samples may miss
_LAGGING_COPY = 0.05  # rad or m: what a relay such as joint_state_publisher may be behind
_SPIKE = 0.05  # rad or m: more than an encoder's noise
_SPIKE_OVER_MOTION = 4
_FEWEST_SPIKES = 4
_LONGEST_SPIKE = SECOND // 4
_CURE = "record again with only the robot's driver publishing there, or choose another `topic=`"


@dataclass(frozen=True, eq=False)
class Track:
    """One joint's times in nanoseconds, and its positions."""

    times: Array
    positions: Array


def drop_second_publishers(publishers: list[dict[str, Track]], source: str) -> None:
    """Remove a disputed joint from the publisher that is not the robot's driver.

    That publisher either never moves the joint, or is a slower copy of the other. Raises InputError
    if neither publisher is like that.
    """
    by_count = sorted(publishers, key=lambda tracks: -max(len(t.times) for t in tracks.values()))
    for frequent, rare in combinations(by_count, 2):
        gaps = {name: _gap(frequent[name], rare[name]) for name in rare if name in frequent}
        if max(gaps.values(), default=0.0) <= _SAME:
            continue
        worst = max(gaps, key=gaps.__getitem__)
        still = [
            tracks
            for tracks in (frequent, rare)
            if not any(np.ptp(tracks[name].positions) for name in gaps)
        ]
        if len(still) == 1:
            loser, which = still[0], "whose positions never change"
        elif gaps[worst] <= _LAGGING_COPY:
            loser, which = rare, "that is heard less often"
        else:
            raise InputError(
                f'{source}: two publishers disagree on "{worst}" by up to {gaps[worst]:.3g}; '
                + _CURE
            )
        warn(
            f"{source}: two publishers disagree on {listing(gaps)} by up to {gaps[worst]:.3g}; "
            f"ignoring the one {which}"
        )
        for name in gaps:
            del loser[name]


def _gap(frequent: Track, rare: Track) -> float:
    """Return how far the rare samples are, at most, from the interpolated frequent ones."""
    after = np.searchsorted(frequent.times, rare.times)
    between = (after > 0) & (after < len(frequent.times))
    if not between.any():
        return 0.0
    after, times = after[between], rare.times[between]
    spans = frequent.times[after] - frequent.times[after - 1]
    rise = wrapped(frequent.positions[after] - frequent.positions[after - 1])
    expected = frequent.positions[after - 1] + rise * (times - frequent.times[after - 1]) / spans
    gaps = np.abs(wrapped(rare.positions[between] - expected))
    # One publisher may take over while the other is silent.
    return float(gaps[spans <= 3 * np.median(np.diff(frequent.times))].max(initial=0.0))


def refuse_interleaved(name: str, track: Track, source: str) -> None:
    """Raise InputError if single samples keep jumping out of the track to a second, smooth one.

    The peak of a real swing is no such spike, since the joint was already moving towards it. Noise
    makes spikes, but they do not lie on a smooth track of their own.
    """
    steps = wrapped(np.diff(track.positions))
    approach, out, back, departure = steps[:-3], steps[1:-2], steps[2:-1], steps[3:]
    height = np.minimum(np.abs(out), np.abs(back))
    swing = np.maximum(approach * np.sign(out), departure * np.sign(back))
    brief = track.times[3:-1] - track.times[1:-3] < _LONGEST_SPIKE
    spike = (out * back < 0) & (height > _SPIKE) & (height > _SPIKE_OVER_MOTION * swing) & brief
    for side in (out > 0, out < 0):
        rows = np.flatnonzero(spike & side)
        if len(rows) < _FEWEST_SPIKES:
            continue
        wander = np.median(np.abs(np.diff(track.positions[rows + 2])))
        if np.median(height[rows]) > _SPIKE_OVER_MOTION * wander:
            start = (track.times[rows[0] + 2] - track.times[0]) / SECOND
            raise InputError(
                f'{source}: "{name}" jumps by up to {height[rows].max():.3g} and straight back '
                f"{len(rows)} times from {start:.2f} s on, as when two publishers disagree, or "
                f"the recorder's clock stepped back; {_CURE}"
            )
