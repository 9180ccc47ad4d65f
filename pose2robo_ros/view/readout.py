"""The panel's HTML. All of it is made here, and every name passes through `escape`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from html import escape

import numpy as np

from ..arrays import Array
from ..robot.limits import Limits
from .clip import Finding

RED, AMBER, BLUE = (250, 60, 60), (255, 176, 46), (84, 160, 255)
GREEN, TEAL, DIM = (105, 219, 124), (21, 170, 191), (150, 156, 168)
_TRACK = "position:relative;height:6px;border-radius:3px;background:#3a3e47"
_ONE_LINE = "overflow:hidden;text-overflow:ellipsis;white-space:nowrap"


def _block(inside: str, style: str = "") -> str:
    return (
        f'<div style="padding:0 .75rem .5rem;font-size:12px;line-height:1.45;'
        f'font-variant-numeric:tabular-nums;overflow-wrap:anywhere;{style}">{inside}</div>'
    )


def _mark(start: float, end: float, colour: tuple[int, int, int], least_px: int = 3) -> str:
    """A part of a track, from 0 to 1."""
    start, end = (100 * min(max(part, 0.0), 1.0) for part in (start, end))
    return (
        f'<i style="position:absolute;top:0;bottom:0;left:{start:.1f}%;width:{end - start:.1f}%;'
        f"min-width:{least_px}px;margin-left:-{least_px // 2}px;border-radius:3px;"
        f'background:rgb{colour}"></i>'
    )


def sentences(lines: Iterable[str], colour: tuple[int, int, int] = DIM) -> str:
    inside = "".join(f"<div>{escape(line)}</div>" for line in lines)
    return _block(inside, f"color:rgb{colour}") if inside else ""


def timeline(findings: Sequence[Finding], first: float, last: float, frame: float) -> str:
    """Where in the clip the findings are, with the playhead."""
    span = (last - first) or 1.0
    runs = {
        tuple(round((end - first) / span, 2) for end in (found.first_frame, found.last_frame))
        for found in findings
    }
    marks = "".join(_mark(start, end, RED) for start, end in sorted(runs))
    here = (frame - first) / span
    return _block(f'<div style="{_TRACK}">{marks}{_mark(here, here, (255, 255, 255))}</div>')


def at_playhead(findings: Sequence[Finding]) -> str:
    """Its height is fixed, so that the buttons below it hold still while the clip plays."""
    inside = f'<span style="color:rgb{DIM}">Nothing at this frame.</span>'
    if findings:
        more = f" (and {len(findings) - 1} more here)" if len(findings) > 1 else ""
        title, detail = escape(findings[0].title), escape(findings[0].detail)
        inside = f'<b style="color:rgb{RED}">{title}</b>{more}<br>{detail}'
    return _block(inside, "height:5em;overflow-y:auto")


def joint_table(limits: Limits, pose: Array, measured: Array | None, wrong: Collection[str]) -> str:
    """Each joint's value, and its place between its limits. A measured NaN is not drawn."""
    bounded = np.isfinite(limits.lower) & np.isfinite(limits.upper)
    lower = np.where(bounded, limits.lower, -np.pi)
    span = np.maximum(np.where(bounded, limits.upper, np.pi) - lower, 1e-9)

    def place(row: int, value: float) -> float:
        part = float((value - lower[row]) / span[row])
        return part % 1 if limits.continuous[row] else part

    cells = []
    for row, name in enumerate(limits.joint_names):
        here = place(row, pose[row])
        marks = _mark(here, here, RED if name in wrong else TEAL, 8)
        if measured is not None and np.isfinite(measured[row]):
            there = place(row, measured[row])
            marks += _mark(there, there, (255, 255, 255))
        colour = f";color:rgb{RED}" if name in wrong else ""
        value = f"{round(pose[row], 3) + 0.0:.3f} {'m' if limits.slides[row] else 'rad'}"
        cells.append(
            f'<span style="{_ONE_LINE}{colour}">{escape(name)}</span> '
            f'<div style="{_TRACK}">{marks}</div>'
            f'<span style="text-align:right;{_ONE_LINE}{colour}">{value}</span>'
        )
    grid = "display:grid;grid-template-columns:3fr 2fr 5.6em;gap:1px 8px;align-items:center"
    return _block("".join(cells), grid)


def tracking(limits: Limits, pose: Array, measured: Array) -> str:
    """The largest difference between the two robots."""
    error = measured - pose
    error = np.abs(np.where(limits.continuous, (error + np.pi) % (2 * np.pi) - np.pi, error))
    if not np.isfinite(error).any():
        return ""
    row = int(np.nanargmax(error))
    size = f"{error[row]:.3f} {'m' if limits.slides[row] else 'rad'}"
    line = f"Largest difference {size}, at {escape(limits.joint_names[row])}"
    return _block(line, f"color:rgb{DIM};{_ONE_LINE}")
