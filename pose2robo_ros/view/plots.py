"""Plot joints against their limits: a row per joint, a column per kind of limit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..model.arrays import Array
from ..model.errors import InputError
from ..model.motion import Motion
from ..model.robot.limits import ORDERS, Limits
from ..trajectory.curve.trajectory import Trajectory
from ..trajectory.safety.check import check_motion
from ..trajectory.safety.finding import Finding
from ..trajectory.safety.report import Report
from .figure_file import figure_file, literal

if TYPE_CHECKING:
    from ..trajectory.fit.result import Fit

_MAX_JOINTS = 64
_BINS = 1000  # a long curve is reduced to its lowest and highest value in each
_MAX_MULTIPLES = 4  # of a limit that a plot shows, so that one spike does not flatten the rest
_BLUE = "#1f6fb4"
_GREY = "#9a9a9a"
_RED = "#d62728"
_AMBER = "#f2b134"
_PER_TIME = ("", "/s", "/s²", "/s³")


@dataclass(frozen=True)
class _Curve:
    label: str
    colour: str
    trajectory: Trajectory


@dataclass(frozen=True)
class _Chart:
    """A motion to plot, with its report. slowed: the ends, in seconds, of stretches to shade."""

    motion: Motion
    report: Report
    limits: Limits
    curves: Sequence[_Curve]
    slowed: Sequence[Array] = ()
    by_frame: bool = False

    def save(self, path: str | PathLike[str]) -> None:
        if not self.motion.joint_names:
            raise InputError(f"{self.motion.source}: there are no joints to plot; leave out --plot")
        joints = self._joints_to_show()
        orders = [0, 1]
        orders += [order for order in (2, 3) if np.isfinite(self.limits.rate(order)).any()]
        width = 1.2 + 4.6 * len(orders)  # inches, as are the margins below
        height = 1.5 + 1.35 * len(joints)
        with figure_file(path, width, height, automatic_layout=False) as figure:
            figure.subplots_adjust(
                left=1.1 / width,
                right=1 - 0.2 / width,
                bottom=0.55 / height,
                top=1 - 0.95 / height,
                hspace=0.28,
                wspace=0.16,
            )
            grid = figure.subplots(len(joints), len(orders), squeeze=False)
            for column, order in zip(grid.T, orders, strict=True):
                self._draw_column(column, joints, order)
            figure.suptitle(self._title(len(joints)), y=1 - 0.12 / height)
            if len(self.curves) > 1:
                figure.legend(handles=grid[0, 0].lines[: len(self.curves)], loc="upper right")

    def _joints_to_show(self) -> list[int]:
        """Choose the joints to plot, in the motion's order. Those with violations have priority."""
        names = self.motion.joint_names
        violating = {violation.joint for violation in self.report.violations}
        by_interest = sorted(range(len(names)), key=lambda joint: names[joint] not in violating)
        return sorted(by_interest[:_MAX_JOINTS])

    def _title(self, joints_shown: int) -> str:
        title = literal(Path(self.motion.source).name)
        if joints_shown < len(self.motion.joint_names):
            title += f" ({joints_shown} of {len(self.motion.joint_names)} joints)"
        title += "\ndashed: limits; red: violations"
        if self.slowed:
            title += "; amber: slowed"
        return title

    def _draw_column(self, column: Sequence[Any], joints: list[int], order: int) -> None:
        seconds = self.motion.times - self.motion.times[0]
        for curve in self.curves:
            across, values = _outline(curve.trajectory, order)
            if self.by_frame:
                across = np.interp(across, seconds, self.motion.frame_numbers)
            marker = "." if len(across) == 1 else ""
            style = {"color": curve.colour, "label": curve.label, "linewidth": 1, "marker": marker}
            for axes, joint in zip(column, joints, strict=True):
                axes.plot(across, values[:, joint], **style)
        for axes, joint in zip(column, joints, strict=True):
            name = self.motion.joint_names[joint]
            _draw_limits(axes, self.limits, joint, order)
            _shade(axes, self.slowed, _AMBER)
            self._draw_violations(axes, self._violations_of(name, order))
            unit = ("m" if self.limits.slides[joint] else "rad") + _PER_TIME[order]
            axes.set_ylabel(unit if order else f"{literal(name)}\n{unit}", fontsize=7)
            axes.tick_params(labelsize=7)
            axes.locator_params(nbins=5)
        column[0].set_title(ORDERS[order], fontsize=10)
        column[-1].set_xlabel("frame" if self.by_frame else "time (s)")

    def _violations_of(self, joint: str, order: int) -> list[Finding]:
        """List one plot's findings. A kind with no column, such as torque, goes on position."""
        found = [each for each in self.report.violations if each.joint == joint]
        if order == 0:
            return [each for each in found if each.kind not in ORDERS[1:]]
        return [each for each in found if each.kind == ORDERS[order]]

    def _draw_violations(self, axes: Any, violations: Sequence[Finding]) -> None:
        """Shade each run of frames, and put an arrowhead over its worst."""
        frames = [(each.first_frame, each.last_frame, each.frame) for each in violations]
        places = np.array(frames, dtype=float).reshape(-1, 3)
        if not self.by_frame:
            seconds = self.motion.times - self.motion.times[0]
            places = np.interp(places, self.motion.frame_numbers, seconds)
        _shade(axes, list(places), _RED)
        near_the_top = np.full(len(places), 0.96)
        style = {"color": _RED, "markersize": 4, "transform": axes.get_xaxis_transform()}
        axes.plot(places[:, 2], near_the_top, "v", **style)


def plot_check(motion: Motion, report: Report, limits: Limits, path: str | PathLike[str]) -> None:
    """Plot a checked motion, by frame if it has frames. The file's ending chooses the format."""
    curves = [_Curve("motion", _BLUE, report.trajectory)]
    own_limits = limits.select(motion.joint_names)
    _Chart(motion, report, own_limits, curves, by_frame=motion.frames is not None).save(path)


def plot_fit(fit: Fit, limits: Limits, path: str | PathLike[str]) -> None:
    """Plot a motion before its fit, with its violations, and after, with the slowed stretches."""
    motion = fit.authored
    report = check_motion(motion, limits)
    curves = [_Curve("before", _GREY, report.trajectory), _Curve("after", _BLUE, fit.trajectory)]
    slowed = [np.interp(run[:2], motion.frame_numbers, fit.frame_times) for run in fit.slowed]
    _Chart(motion, report, limits.select(motion.joint_names), curves, slowed).save(path)


def _outline(trajectory: Trajectory, order: int) -> tuple[Array, Array]:
    """Return times and values (n, joints) that keep every peak, however long the clip."""
    knots = trajectory.times
    per_span = int(np.clip(2 * _BINS // len(knots), 4, 50))
    places = np.arange(per_span * (len(knots) - 1) + 1) / per_span
    times = np.interp(places, np.arange(len(knots)), knots)
    values = trajectory.sample(times, order)
    if len(times) <= 4 * _BINS:
        return times, values
    starts = np.linspace(0, len(times), _BINS, endpoint=False).astype(int)
    lowest = np.minimum.reduceat(values, starts)
    highest = np.maximum.reduceat(values, starts)
    return np.repeat(times[starts], 2), np.stack([lowest, highest], 1).reshape(2 * _BINS, -1)


def _draw_limits(axes: Any, limits: Limits, joint: int, order: int) -> None:
    if order == 0:
        ends = (limits.lower[joint], limits.upper[joint])
    else:
        ends = (-limits.rate(order)[joint], limits.rate(order)[joint])
    for end in ends:
        if np.isfinite(end):
            axes.axhline(end, color="black", linestyle="--", linewidth=0.7)
    if order and np.isfinite(ends[1]):
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, _MAX_MULTIPLES * ends[0]), min(high, _MAX_MULTIPLES * ends[1]))


def _shade(axes: Any, runs: Sequence[Array], colour: str) -> None:
    from matplotlib.collections import PolyCollection

    boxes = [[(run[0], 0), (run[0], 1), (run[1], 1), (run[1], 0)] for run in runs]
    shading = PolyCollection(boxes, color=colour, alpha=0.2, transform=axes.get_xaxis_transform())
    axes.add_collection(shading, autolim=False)
