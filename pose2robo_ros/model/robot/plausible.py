"""Recognise limits that cannot be meant: those in degrees, and exporters' placeholders."""

from __future__ import annotations

from collections.abc import Mapping
from math import isclose, isfinite, pi

import numpy as np

from ..errors import InputError, listing
from .limits import Limits
from .model import Robot
from .parts import JointLimits

PLACEHOLDER_EFFORT = 1.0  # N m or N: what CAD exporters write
MAX_VELOCITY = 60.0  # rad/s: the quickest legged robots' joints reach about 40
_DEGREE_BOUNDS = (15.0, 720.0)  # a range that ends beyond these stands for "no limit"
_ALSO_NO_LIMIT = 100.0  # a range from -100 to 100 also stands for "no limit"
_LIKE_DEGREES = 20.0  # a velocity limit this many times the URDF's is probably in degrees


def refuse_ranges_in_degrees(limits: Limits, source: str) -> None:
    """Raise InputError if the position limits of some hinges seem to be in degrees."""
    hinges = np.flatnonzero(~limits.slides)
    found = [joint for joint in hinges if _in_degrees(limits.lower[joint], limits.upper[joint])]
    if found:
        raise InputError(
            f"{source}: the position limits of {listing(limits.joint_names[i] for i in found)} "
            f"seem to be in degrees ({limits.lower[found[0]]:g} to {limits.upper[found[0]]:g}); "
            "write them in radians. If the joint does make that many turns, give "
            "`trust_limits=True`"
        )


def refuse_file_in_degrees(
    robot: Robot, given: Mapping[str, JointLimits], places: Mapping[str, str]
) -> None:
    """Raise InputError if a limit file seems to be in degrees.

    Taking the URDF's tighter limits would not do, since the file's accelerations would remain.
    """
    for name, limits in given.items():
        urdf = robot.axes[name].limits
        if robot.axes[name].slides:
            continue
        has_own_range = (limits.lower, limits.upper) != (urdf.lower, urdf.upper)
        most = _LIKE_DEGREES * urdf.velocity
        if isfinite(limits.upper):  # a wheel may be as fast as it likes
            most = min(most, MAX_VELOCITY)
        if has_own_range and _in_degrees(limits.lower, limits.upper):
            what = f"range of {limits.lower:g} to {limits.upper:g}"
        elif limits.velocity != urdf.velocity and limits.velocity > most:
            what = f"velocity limit of {limits.velocity:g}"
        else:
            continue
        raise InputError(
            f'{places[name]}: the {what} for "{name}" seems to be in degrees; write the file in '
            "radians. If it is in radians, give `trust_limits=True`"
        )


def _in_degrees(lower: float, upper: float) -> bool:
    furthest = max(abs(lower), abs(upper))
    if not _DEGREE_BOUNDS[0] <= furthest <= _DEGREE_BOUNDS[1]:
        return False
    if -lower == upper == _ALSO_NO_LIMIT:
        return False
    half_turns = furthest / pi
    is_multiple_of_pi = isclose(half_turns, round(half_turns), rel_tol=1e-3)
    return float(furthest).is_integer() or not is_multiple_of_pi
