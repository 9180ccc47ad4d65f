"""Sample a retimed path as the rows of a CSV, and check those rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ..curve.loads import peak_loads, span_loads
from ..curve.masks import runs, widened
from ..curve.peaks import RATE_SLACK
from ..curve.root import root_at
from ..curve.rounding import MAX_CHANGE, ROUNDING, plainly_within
from ..curve.through_frames import mimic_positions, tidied, trajectory_of
from ..curve.time_map import Retimed
from ..curve.trajectory import Trajectory
from ..safety.check import check_motion
from ..safety.report import Report

_MAX_VALUES = 200_000_000  # rows times columns
_OTHER_COLUMNS = 8  # the time and the root
_PER_UNIT = 1e6  # a CSV has six decimals
_DIFFERENCE_RATE = 100.0  # Hz: differences of rows this far apart keep the limits too
_MAX_ROOM = 0.1  # of a limit
# A cubic spline through samples accelerates at most three times as hard as the sampled curve.
_LIGHT_LOAD = 0.3  # of a constraint
_ROW_SPACINGS = (0.005, 0.021)  # s: closer rows add the noise of rounding; wider ones cut corners
_STRETCH_COST = 300  # rows that take as long to check as beginning a further stretch
_MARGIN_ROWS = 12  # a row's effect on the spline falls to a quarter with each further row


def with_room_for_rounding(limits: Limits, rate: float) -> Limits:
    """Lower the rate limits by what rounding the rows can add to their finite differences."""
    gain = 2 * min(rate, _DIFFERENCE_RATE)

    def reduced(order: int) -> Array:
        limit = limits.rate(order)
        return np.asarray(np.maximum(limit - ROUNDING / 2 * gain**order, (1 - _MAX_ROOM) * limit))

    return replace(limits, velocity=reduced(1), acceleration=reduced(2), jerk=reduced(3))


def rows_of(
    motion: Motion, retimed: Retimed, limits: Limits, rate: float, soften: bool = False
) -> Motion:
    """Sample a retimed path as the CSV will hold it. `motion`'s root and markers keep in step."""
    trajectory = retimed.trajectory
    count = np.ceil((trajectory.duration - ROUNDING) * rate) + 1
    if count * (len(motion.joint_names) + _OTHER_COLUMNS) > _MAX_VALUES:
        raise InputError(
            f"{motion.source}: fitted, it lasts {trajectory.duration:.4g} s, too many rows "
            f"at {rate:g} Hz; check the limits and the units, or lower `rate=`"
        )
    times = np.arange(count) / rate
    if trajectory.velocities[-1].any():  # a moving end cannot be held until the next row is due
        times[-1] = trajectory.duration
    root = None
    if motion.root is not None:
        root = root_at(motion, retimed.time_map.clip_time(times))
    markers = tuple(
        replace(marker, time=float(retimed.time_map.new_time(marker.time)))
        for marker in motion.markers
    )
    positions = trajectory.sample(times)
    if soften:
        positions = _free_of_ringing(positions, limits)
    positions = _rounded_inside(positions, limits)
    return Motion(
        motion.joint_names, times.round(6), positions, root, source=motion.source, markers=markers
    )


def _free_of_ringing(samples: Array, limits: Limits) -> Array:
    """Adjust rows so that their cubic spline accelerates no harder than the sampled curve.

    The spline through plain samples overshoots, by several percent, wherever the acceleration
    meets a limit. The B-spline with the samples as its controls cannot: its acceleration is an
    average of the true one. And it is the spline through the rows (q[i-1] + 4 q[i] + q[i+1]) / 6.
    No row moves by more than MAX_CHANGE, and the first and last stay.
    """
    if len(samples) < 3:
        return samples
    change = np.diff(samples, 2, axis=0) / 6
    most = MAX_CHANGE * limits.per_radian
    samples[1:-1] += change * most / np.maximum(np.abs(change).max(axis=0), most)
    return mimic_positions(samples, limits)


def _rounded_inside(positions: Array, limits: Limits) -> Array:
    """Round to six decimals, in place, and never across a position limit."""
    float_error = 1e-3  # of the last decimal
    lowest = np.ceil(limits.lower * _PER_UNIT - float_error)
    highest = np.floor(limits.upper * _PER_UNIT + float_error)
    positions *= _PER_UNIT
    np.clip(np.rint(positions, out=positions), lowest, highest, out=positions)
    positions /= _PER_UNIT
    positions.flags.writeable = False  # so that a Motion takes them without a copy
    return positions


def failed_check(rows: Motion, sampled: Trajectory, limits: Limits) -> Report | None:
    """Return the report of `check` on the rows if they fail it, and else None.

    Only what could fail is checked: the joints whose differences come near a limit, and the
    stretches in which a constraint is loaded heavily.

    Args:
        rows: They keep the position limits.
        sampled: The curve that they were sampled from, with its times from 0.
        limits: Those of the rows' joints.
    """
    loaded = _loaded_stretches(rows, sampled, limits)
    is_mostly_loaded = sum(each.stop - each.start + _STRETCH_COST for each in loaded) > len(rows)
    if is_mostly_loaded or not all(_keeps_constraints(rows, each, limits) for each in loaded):
        report = check_motion(rows, limits)
        return None if report.ok else report
    tidy = tidied(rows, limits)
    doubtful = np.flatnonzero(~plainly_within(tidy.times, tidy.positions, limits))
    if not len(doubtful):
        return None
    report = check_motion(tidy.select([rows.joint_names[i] for i in doubtful]), limits.kinematic)
    return None if report.ok else report


def _loaded_stretches(rows: Motion, sampled: Trajectory, limits: Limits) -> list[slice]:
    """Find the runs of rows whose spline could break a constraint that `sampled` keeps."""
    if not limits.constraints:
        return []
    spacing = np.diff(rows.times)
    if len(rows) < 2 or not _ROW_SPACINGS[0] <= np.median(spacing) <= _ROW_SPACINGS[1]:
        return [slice(0, len(rows))]
    usage = np.hstack([peak_loads(sampled, each).usage for each in limits.constraints])
    heavy = np.flatnonzero(usage.max(axis=1, initial=0.0) > _LIGHT_LOAD)
    edges = np.zeros(len(rows) + 1, dtype=int)
    np.add.at(edges, rows.times.searchsorted(sampled.times[heavy]).clip(max=len(rows) - 1), 1)
    np.add.at(
        edges, rows.times.searchsorted(sampled.times[heavy + 1]).clip(max=len(rows) - 1) + 1, -1
    )
    is_loaded = np.cumsum(edges)[:-1] > 0
    return runs(widened(is_loaded, _MARGIN_ROWS))


def _keeps_constraints(rows: Motion, stretch: slice, limits: Limits) -> bool:
    """Test the spline through a range of rows, padded so that it matches the whole spline."""
    first = max(stretch.start - _MARGIN_ROWS, 0)
    around = slice(first, stretch.stop + _MARGIN_ROWS)
    curve = trajectory_of(
        Motion(rows.joint_names, rows.times[around], rows.positions[around]), limits
    )
    ends = rows.times[[stretch.start, stretch.stop - 1]] - rows.times[first]
    spans = np.flatnonzero((curve.times[1:] > ends[0]) & (curve.times[:-1] < ends[1]))
    peaks = (span_loads(curve, each, spans).usage.max(initial=0.0) for each in limits.constraints)
    return bool(max(peaks) <= 1 + RATE_SLACK)
