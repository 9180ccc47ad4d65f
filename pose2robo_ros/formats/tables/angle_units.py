"""Detect degrees taken for radians, and the reverse, from a robot's limits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, warn
from ...model.geometry.turns import TURN
from ...model.robot.model import Axis

_FAR = 1.0  # rad beyond a limit: more than a careless pose
_NEAR = 0.5  # rad beyond a limit: a clip in the right unit can still break it by this much
_ROUNDING = 1e-5  # rad: what six decimals may put beyond a limit
_CLEARLY_BEYOND = 1e-2  # rad
_DEGREES_GAIN = 50  # reading degrees rightly shrinks an excess about 57 times
_TOO_FAST = 3  # times the velocity limit
_CURE = 'if they are degrees, pass `degrees=True`; if not, name that column like "elbow (rad)"'


def check_angle_unit(
    axes: Sequence[Axis],
    times: Array | None,
    written: Array,
    source: str,
    *,
    degrees: bool,
    strict: bool,
) -> None:
    """Raise InputError if the limits contradict the unit that these angles are read in.

    `written` is (frames, axes) as in the file, for rotating joints whose columns state no unit.
    `times` is in seconds, or None if the rate is unknown. `strict` says that no check of the
    joints' ranges follows, so that a doubt cannot be left to it.
    """
    if not len(axes):
        return
    extremes = np.array([written.min(axis=0), written.max(axis=0)])
    peak = np.where(extremes[1] > -extremes[0], extremes[1], extremes[0])
    as_radians = _excess(axes, extremes)
    as_degrees = _excess(axes, np.radians(extremes)).max()
    if degrees:
        fits_as_radians = 0 < np.abs(peak).max() <= TURN and as_radians.max() <= _ROUNDING
        if fits_as_radians and as_degrees > _CLEARLY_BEYOND:
            raise InputError(
                f"{source}: read as degrees the angles break a limit, and as radians they do not; "
                'leave out `degrees=True`, or name the columns like "elbow (deg)"'
            )
    elif as_radians.max() > _FAR and as_degrees < max(_NEAR, as_radians.max() / _DEGREES_GAIN):
        worst = int(np.argmax(as_radians))
        limits = axes[worst].limits
        message = (
            f'{source}: the angles look like degrees, not radians: joint "{axes[worst].name}" '
            f"reaches {peak[worst]:.4g}, and its limits are {limits.lower:.4g} to "
            f"{limits.upper:.4g} rad; {_CURE}"
        )
        if strict or abs(peak[worst]) > TURN:
            raise InputError(message)
        # Within one turn, this may just be a pose beyond a limit, which the limit check will
        # report.
        warn(message)
    elif times is not None and len(times) > 1:
        endless = np.isinf(as_radians) & (np.abs(peak) > TURN)
        _check_speeds(axes, times, written, np.flatnonzero(endless), source)


def _excess(axes: Sequence[Axis], extremes: Array) -> Array:
    """Return how far each joint goes beyond its limits: negative inside, -inf without any."""
    lower = np.array([axis.limits.lower for axis in axes])
    upper = np.array([axis.limits.upper for axis in axes])
    return np.asarray(np.maximum(lower - extremes[0], extremes[1] - upper))


def _check_speeds(
    axes: Sequence[Axis], times: Array, written: Array, columns: Array, source: str
) -> None:
    """Check the unit of joints that have no position limits, by their usual speed."""
    for column in columns:
        speeds = np.abs(np.diff(written[:, column])) / np.diff(times)
        speed = np.median(speeds[speeds > 0]) if speeds.any() else 0.0
        limit = axes[column].limits.velocity
        if np.radians(speed) < limit < speed / _TOO_FAST:
            raise InputError(
                f'{source}: the angles look like degrees, not radians: joint "{axes[column].name}" '
                f"turns at {speed:.4g} a second, and its limit is {limit:.4g} rad/s; {_CURE}"
            )
