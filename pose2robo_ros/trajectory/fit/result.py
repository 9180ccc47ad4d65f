"""A fitted motion, and what was done to get it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from os import PathLike
from typing import NamedTuple

import numpy as np

from ...formats.tables.joint_csv_writer import write_table
from ...model.arrays import Array
from ...model.motion import Motion
from ..curve.masks import runs
from ..curve.rounding import ROUNDING
from ..curve.time_map import TimeMap
from ..curve.trajectory import Trajectory
from ..safety.report import Report

_NOTICED = 1.002  # a frame that takes this much longer counts as slowed
_UNSEEN = 5e-4  # s: a change that three decimals do not show


class Slowed(NamedTuple):
    """A range of frames that was slowed.

    Attributes:
        authored, fitted: Its duration before and after, in seconds.
        slowest: The lowest speed in any of its frames, as a fraction of the authored speed.
    """

    first_frame: float
    last_frame: float
    authored: float
    fitted: float
    slowest: float


@dataclass(frozen=True, eq=False)
class Fit:
    """A motion that was slowed to fit the limits.

    Attributes:
        motion: The fitted motion, sampled at a constant rate.
        trajectory: The same path as a curve for a robot, from rest to rest.
        time_map: From the trajectory's times to those of `authored`, counted from its first frame.
        authored: The motion before it was slowed.
        frame_times: (frames,), the time in seconds at which `motion` shows each authored frame.
        changes: What was done besides slowing, as sentences.
        report: What was assumed or could not be checked.
    """

    motion: Motion
    trajectory: Trajectory
    time_map: TimeMap
    authored: Motion
    frame_times: Array
    changes: tuple[str, ...]
    report: Report

    @property
    def notes(self) -> tuple[str, ...]:
        """What was changed besides the timing, and what was assumed or not checked."""
        return (*self.changes, *self.report.closing_lines())

    def of_original(self, original: Motion, time_map: TimeMap | None) -> Fit:
        """Refer the frame times to the motion from which `authored` was made.

        `time_map` leads from the times of `authored` to the original's; None if they are the same.
        """
        if original is self.authored:
            return self
        times = original.times - original.times[0]
        whole_map = self.time_map
        if time_map is not None:
            times = time_map.new_time(times)
            whole_map = self.time_map.after(time_map)
        own_times = self.authored.times - self.authored.times[0]
        frame_times = np.interp(times, own_times, self.frame_times)
        return replace(self, authored=original, frame_times=frame_times, time_map=whole_map)

    @property
    def slowed(self) -> list[Slowed]:
        frames = self.authored.frame_numbers
        before = np.diff(self.authored.times)
        after = np.diff(self.frame_times)
        return [
            Slowed(
                float(frames[run.start]),
                float(frames[run.stop]),
                float(before[run].sum()),
                float(after[run].sum()),
                float((before[run] / after[run]).min()),
            )
            for run in runs(after > _NOTICED * before)
            if (after[run] - before[run]).sum() > ROUNDING
        ]

    def lines(self, most: int | None = 20) -> list[str]:
        """Describe the new duration, the frames that were slowed, and what else was changed.

        Args:
            most: How many ranges of slowed frames to list, or None for all.
        """
        before = self.authored.duration
        after = float(self.frame_times[-1])
        slowed = self.slowed
        verdict = f"{before:.3f} s became {after:.3f} s"
        if not slowed and after - before < _UNSEEN:
            verdict = f"within limits; its timing of {before:.3f} s is unchanged"
        shown = sorted(sorted(slowed, key=lambda run: run.authored - run.fitted)[:most])
        lines = [f"{self.authored.source}: {verdict}"] + [
            f"  frames {run.first_frame:.10g} to {run.last_frame:.10g} slowed from "
            f"{run.authored:.3f} s to {run.fitted:.3f} s, down to {run.slowest:.1%} speed"
            for run in shown
        ]
        if len(shown) < len(slowed):
            lines.append(f"  and {len(slowed) - len(shown)} more; the time map has every frame")
        return lines + list(self.notes)

    def write_time_map(self, path: str | PathLike[str]) -> None:
        """Write a CSV with a row for each authored frame: `frame`, `authored_time` and `time`.

        Args:
            path: The file to write.
        """
        authored = self.authored.times - self.authored.times[0]
        columns = [self.authored.frame_numbers, authored, self.frame_times]
        write_table(path, ("frame", "authored_time", "time"), columns)
