"""Notice degrees taken for radians, and the reverse, from a robot's limits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..errors import InputError, warn
from ..geometry.turns import TURN
from ..robot.model import Axis

_FAR = 1.0  # rad beyond a limit: more than a careless pose
_NEAR = 0.5  # rad beyond a limit: a clip in the right unit can still break it by this much


def check_angle_unit(
    axes: Sequence[Axis], times: Array, written: Array, degrees: bool, source: str
) -> None:
    """`written` is (frames, axes) as in the file, for turning joints.

    Raises InputError where the evidence is plain, and warns where it could be one wild joint.
    """
    if not len(axes):
        return
    lower = np.array([axis.limits.lower for axis in axes])
    upper = np.array([axis.limits.upper for axis in axes])
    low, high = written.min(axis=0), written.max(axis=0)
    peak = np.where(high > -low, high, low)
    beyond = np.maximum(lower - low, high - upper)
    beyond_if_degrees = np.maximum(lower - np.radians(low), np.radians(high) - upper)
    if degrees:
        if not 0 < np.abs(peak).max() <= TURN or beyond.max() > 1e-5:
            return
        message = (
            f"{source}: read as degrees, no angle is above {np.abs(peak).max():.3g}, and as "
            "radians all are inside the limits; if they are radians, leave out --degrees"
        )
        if beyond_if_degrees.max() > 1e-2:
            raise InputError(message)
        warn(message)
    elif beyond.max() > _FAR and beyond_if_degrees.max() < max(_NEAR, beyond.max() / 50):
        worst, far = int(np.argmax(beyond)), np.count_nonzero(beyond > _FAR)
        message = (
            f'{source}: the angles look like degrees, not radians: joint "{axes[worst].name}" '
            f"reaches {peak[worst]:.4g}, and its limits are {lower[worst]:.4g} to "
            f"{upper[worst]:.4g} rad; if they are degrees, pass --degrees"
        )
        bounded = np.count_nonzero(np.isfinite(beyond) & (peak != 0))
        if far >= max(2, bounded / 2) and abs(peak[worst]) > TURN:
            raise InputError(message)
        warn(message)
    elif len(times) > 1:
        _check_endless(axes, times, written, np.isinf(beyond) & (np.abs(peak) > TURN), source)


def _check_endless(
    axes: Sequence[Axis], times: Array, written: Array, suspects: Array, source: str
) -> None:
    """A joint with no position limits gives itself away by its usual speed."""
    for column in np.flatnonzero(suspects):
        speeds = np.abs(np.diff(written[:, column])) / np.diff(times)
        speed = np.median(speeds[speeds > 0]) if speeds.any() else 0.0
        if np.radians(speed) < axes[column].limits.velocity < speed / 3:
            warn(
                f'{source}: the angles look like degrees, not radians: joint "{axes[column].name}" '
                f"turns at {speed:.4g} a second, and its limit is "
                f"{axes[column].limits.velocity:.4g} rad/s; if they are degrees, pass --degrees"
            )
            return
