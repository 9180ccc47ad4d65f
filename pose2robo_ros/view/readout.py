"""Write the joints' values as HTML. Each array has a value for each joint, or NaN."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ..model.arrays import Array
from ..model.errors import listing
from ..model.robot.limits import Limits
from .markup import DIM, ONE_LINE, RED, TEAL, TEXT, WHITE, block, coloured, mark, sentences, track

_MIN_RANGE = 1e-9  # of a joint whose two limits are the same
_RESOLUTION = 1e-4  # rad or m: no sensor tells less


def distance(size: float, unit: str) -> str:
    """Write a difference with three digits at most, and with no exponent."""
    if size < _RESOLUTION:
        return f"under {_RESOLUTION:.4f} {unit}"
    digits = np.format_float_positional(round(size, 4), 3, fractional=False, trim="-")
    return f"{digits} {unit}"


def joint_table(limits: Limits, pose: Array, measured: Array, wrong: Collection[str]) -> str:
    """List each joint's value and its place between its limits, with a tick for the measured."""
    places = _places(limits, pose)
    measured_places = _places(limits, measured)
    cells = []
    for row, name in enumerate(limits.joint_names):
        marks = mark(places[row], places[row], RED if name in wrong else TEAL, min_pixels=8)
        if np.isfinite(measured[row]):
            marks += mark(measured_places[row], measured_places[row], WHITE)
        colour = RED if name in wrong else TEXT
        value = coloured(_with_unit(pose[row], limits.slides[row]), colour)
        cells += [
            f"<div>{coloured(name, colour)}</div>",
            track(marks),
            f'<div style="text-align:right;{ONE_LINE}">{value}</div>',
        ]
    grid = "display:grid;grid-template-columns:3fr 2fr 5.6em;gap:1px 8px;align-items:center"
    return block("".join(cells), grid)


def present_difference(limits: Limits, measured: Array, differences: Array) -> str:
    """Name the joint that is furthest from its command now, and those that are not measured."""
    known = np.isfinite(measured)
    if not known.any():
        return sentences(["Now: not measured"])
    sizes = np.abs(differences)
    now = "Now: no command to compare with"
    if np.isfinite(sizes).any():
        row = int(np.nanargmax(sizes / limits.per_radian))
        now = f"Now: {_with_unit(sizes[row], limits.slides[row])} off, at {limits.joint_names[row]}"
    html = block(coloured(now, DIM), ONE_LINE)
    if not known.all():
        unknown = listing(limits.joint_names[row] for row in np.flatnonzero(~known))
        html += sentences([f"Not measured, so not drawn: {unknown}"])
    return html


def _places(limits: Limits, values: Array) -> Array:
    """Scale positions from 0 at the lower limit to 1 at the upper, or else over one turn."""
    bounded = np.isfinite(limits.lower) & np.isfinite(limits.upper)
    lower = np.where(bounded, limits.lower, -np.pi)
    upper = np.where(bounded, limits.upper, np.pi)
    places = (values - lower) / np.maximum(upper - lower, _MIN_RANGE)
    return np.asarray(np.where(limits.continuous, places - np.floor(places), places))


def _with_unit(value: float, slides: bool) -> str:
    rounded = round(value, 3) + 0.0  # adding zero turns -0.0 into 0.0
    return f"{rounded:.3f} {'m' if slides else 'rad'}"
