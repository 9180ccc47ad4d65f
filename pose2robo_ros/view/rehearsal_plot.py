"""Plot a rehearsal over its frames: effort used, tracking error, the floor, and each fault."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np

from ..analysis.sim.rehearsal.report import FLOOR_TOLERANCE, Rehearsal
from ..model.arrays import Array
from ..trajectory.safety.summary import Problem, summarise
from .figure_file import figure_file, literal

_NAMED_JOINTS = 6
_RED = "#d1495b"


def plot_rehearsal(report: Rehearsal, path: str | PathLike[str]) -> None:
    problems = summarise(report.violations)
    heights = [2.6, 2.6]  # inches
    if report.clearance is not None:
        heights.append(1.6)
    if problems:
        heights.append(0.5 + 0.22 * len(problems))
    frames = _fractional_frames(report)
    with figure_file(path, 11, sum(heights) + 0.6) as figure:
        panels = figure.subplots(len(heights), sharex=True, gridspec_kw={"height_ratios": heights})
        torques = np.abs(report.torques)
        if np.isfinite(report.efforts).any():
            _draw_shares(panels[0], frames, torques / report.efforts, report.joint_names)
            panels[0].set_ylabel("torque needed,\n% of the effort limit")
        else:
            _draw_joints(panels[0], frames, torques, report.joint_names)
            panels[0].set_ylabel("torque needed")
        _draw_shares(panels[1], frames, report.errors / report.tolerances, report.joint_names)
        panels[1].set_ylabel("tracking error,\n% of the tolerance")
        if report.clearance is not None:
            _draw_clearance(panels[2], frames, report.clearance)
        if problems:
            _draw_problems(panels[-1], problems)
        for panel in panels:
            panel.grid(alpha=0.3)
        panels[-1].set_xlabel("frame")
        figure.suptitle(literal(report.verdict))


def _fractional_frames(report: Rehearsal) -> Array:
    """Place the samples that were filled in between their frames."""
    numbers, firsts, counts = np.unique(report.frames, return_index=True, return_counts=True)
    middles = (report.times[firsts] + report.times[firsts + counts - 1]) / 2
    middles[[0, -1]] = report.times[[0, -1]]
    return np.asarray(np.interp(report.times, middles, numbers))


def _draw_shares(panel: Any, frames: Array, shares: Array, names: Sequence[str]) -> None:
    _draw_joints(panel, frames, 100 * shares, names)
    panel.axhline(100, color=_RED, linestyle="--", linewidth=1)


def _draw_joints(panel: Any, frames: Array, values: Array, names: Sequence[str]) -> None:
    """Draw a line for each joint. The most strained are named, and the others are grey."""
    marker = "o" if len(frames) == 1 else ""
    worst_first = np.argsort(-values.max(axis=0), kind="stable")
    for joint in worst_first[:_NAMED_JOINTS]:
        panel.plot(frames, values[:, joint], marker=marker, label=literal(names[joint]), zorder=3)
    for joint in worst_first[_NAMED_JOINTS:]:
        panel.plot(frames, values[:, joint], marker=marker, color="0.75", linewidth=0.7)
    panel.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")


def _draw_clearance(panel: Any, frames: Array, clearance: Array) -> None:
    panel.plot(frames, 1000 * clearance, color="#12355b")
    panel.axhspan(-1000 * FLOOR_TOLERANCE, 1000 * FLOOR_TOLERANCE, color="0.9")
    panel.set_ylabel("lowest point,\nmm above the floor")


def _draw_problems(panel: Any, problems: Sequence[Problem]) -> None:
    """Draw a row for each fault, with a bar for each run of frames."""
    for row, problem in enumerate(problems):
        bars = [
            (fault.first_frame - 0.5, fault.last_frame - fault.first_frame + 1)
            for fault in problem.findings
        ]
        panel.broken_barh(bars, (row - 0.35, 0.7), color=_RED)
    labels = [literal(f"{problem.worst.kind}: {problem.worst.subject}") for problem in problems]
    panel.set_yticks(range(len(problems)), labels)
    panel.set_ylim(len(problems) - 0.4, -0.6)
