"""Recover when each recorded message was measured, from stamps that may step or jitter.

All times are int64 nanoseconds, in the order in which the messages arrived.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array

SECOND = 10**9
_WINDOW = 25  # messages on each side that tell a step of the clock from a late message
_FEWEST_AFTER_STEP = 3
_MAX_STEPS = 1000  # with more suspected steps than this, the stamps are not one clock's
_GAP_PERIODS = 10  # a pause this long in the stamps may be a step forward
_MAX_LATENESS = SECOND // 2
_MAX_SECONDS_APART = 60  # publishers whose stamps are further apart than this have two clocks
_FEWEST_TO_RETIME = 50
_REGULAR_BLOCK = 101  # messages over which a control loop's period is taken as constant
_HARMLESS_JITTER = 0.05  # of a period
_LONG_INTERVAL = 1.1  # periods
_MOSTLY = 0.7
_CLEARLY_SMOOTHER = 0.3
# A later candidate may drop rows, so its roughness must be below this fraction of the best so far.
_FURTHER_GAIN = 0.9


def without_steps(stamps: Array, arrivals: Array | None) -> tuple[Array, list[float]]:
    """Return the stamps with the clock's steps taken out, and each step in seconds.

    A stamp below the one before is either a late message or a step back. After a late message the
    stamps return to their former line, and after a step they stay below it. A step forward shows
    only against the times of arrival, as a gap that these do not have.
    """
    intervals = np.diff(stamps)
    if len(stamps) < 2 * _FEWEST_AFTER_STEP or not (intervals > 0).any():
        return stamps, []
    period = float(np.median(intervals[intervals > 0]))
    suspect = intervals < 0
    if arrivals is not None:
        suspect |= intervals > _GAP_PERIODS * period
    suspects = np.flatnonzero(suspect)
    if not 0 < len(suspects) <= _MAX_STEPS:
        return stamps, []

    elapsed = (stamps - stamps[0]).astype(float)
    above_line = elapsed - period * np.arange(len(stamps))
    waited = np.zeros(len(stamps))
    if arrivals is not None:
        # A simulator's clock runs at another pace than the recorder's.
        pace = intervals[~suspect].sum() / max(1, np.diff(arrivals)[~suspect].sum())
        waited = (arrivals - arrivals[0]) * pace
    # Latency only ever adds to the delay, so the least delay in a window shows the clocks' offset.
    delays = waited - elapsed

    steps = np.zeros(len(stamps), np.int64)
    for last in suspects:
        before = slice(max(0, last + 1 - _WINDOW), last + 1)
        after = slice(last + 1, last + 1 + _WINDOW)
        pause = waited[last + 1] - waited[last]
        true_interval = pause if pause > _GAP_PERIODS * period else period
        step = intervals[last] - true_interval
        if intervals[last] < 0:
            lasting = above_line[after].min() - above_line[before].min()
            lasts = max(lasting, np.median(above_line[after]) - above_line[last]) < step / 2
        else:
            lasting = delays[before].min() - delays[after].min()
            lasts = min(lasting, step) > intervals[last] / 2
        if lasts and len(stamps) - last > _FEWEST_AFTER_STEP:
            steps[last + 1] = round(step)
    shifts = np.cumsum(steps)
    # The middle of the recording keeps its stamps, so that it still agrees with other publishers.
    return stamps - shifts + shifts[len(shifts) // 2], (steps[steps != 0] / SECOND).tolist()


def share_one_clock(stamp_lists: list[Array]) -> bool:
    """Return whether every publisher's stamps run forward, and on the same clock as the others'."""
    for stamps in stamp_lists:
        unset = len(stamps) > 1 and stamps.min() == stamps.max()
        if unset or (np.maximum.accumulate(stamps) - stamps).max() > _MAX_LATENESS:
            return False
    longest = max(stamp_lists, key=np.ptp)
    margin = _MAX_SECONDS_APART * SECOND
    return all(
        stamps.min() < longest.max() + margin and stamps.max() > longest.min() - margin
        for stamps in stamp_lists
    )


def sampling_times(stamps: Array, positions: Array) -> tuple[Array, Array] | None:
    """Estimate the true sampling times, if they make the positions clearly smoother.

    `stamps` must increase, and `positions` is (messages, joints).

    A control loop stamps a state when it wakes. But a simulator steps its joints by a fixed period
    however late it wakes, and mock hardware reports the command of the cycle before. Either way a
    late cycle and a short one then look like a burst of speed. So two more clocks are tried: an
    even one, and the stamps of the cycle before. One is taken only if it makes the speeds far
    smoother, which it cannot do to a burst that really happened.

    Returns the rows whose times are known, and those times.
    """
    if len(stamps) < _FEWEST_TO_RETIME:
        return None
    intervals = np.diff(stamps)
    period = int(np.median(intervals))
    if np.ptp(intervals) < _HARMLESS_JITTER * period:
        return None
    every_row = np.arange(len(stamps))
    cycle_before = np.concatenate([stamps[:1], stamps[:-1] + period])
    candidates = [(every_row, _even_clock(stamps)), (every_row, cycle_before)]
    # A long interval may hide a lost message, whose stamp the next one would need.
    sure = np.flatnonzero(np.append(period, intervals) < _LONG_INTERVAL * period)
    if len(sure) > _MOSTLY * len(stamps):  # leaving out more rows would smooth noise too
        candidates.append((sure, cycle_before[sure]))
    best = None
    least = _CLEARLY_SMOOTHER * _roughness(stamps, positions)
    for rows, times in candidates:
        if (np.diff(times) > 0).all() and (roughness := _roughness(times, positions[rows])) < least:
            best = rows, times
            least = _FURTHER_GAIN * roughness
    return best


def _even_clock(stamps: Array) -> Array:
    """Space the times evenly, keeping the stamps at the ends of each block."""
    rows = np.arange(len(stamps))
    knots = np.linspace(0, rows[-1], 2 + len(stamps) // _REGULAR_BLOCK).astype(int)
    return np.asarray(
        stamps[0] + np.interp(rows, knots, stamps[knots] - stamps[0]).astype(np.int64)
    )


def _roughness(times: Array, positions: Array) -> float:
    """Return the sum of all changes of speed from one interval to the next."""
    intervals = np.diff(times)
    return float(sum(np.abs(np.diff(np.diff(track) / intervals)).sum() for track in positions.T))
