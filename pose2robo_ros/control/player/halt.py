"""Bring a legged robot to rest for a pause or a stop, in a pose that stands."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor, Future, wait
from math import inf

from ...model.errors import warn
from ...trajectory.safety.braking import Stop
from ...trajectory.safety.splice import clear_of_points
from ..drive.drive import Drive
from .planner import Planner
from .preview import PreviewDrive
from .segments import Segment
from .stance import MAX_GOING_ON

_FIRST_LEAD_TIME = 0.1  # s that planning may take; twice what it took, after a late plan
_MAX_PLANNING = 1.5  # s, after which a stop uses the drive's brake
_HANDOVER = 0.05  # s before the stop's end, at which the drive takes over to wait for stillness
_NOTICEABLE = 1.0  # s of the path: a longer way to rest is announced


class StandingHalt:
    """One stop of a legged robot, which must stay on its feet. Call `step` while it is driven.

    The stop is planned on `worker`, and given to the drive as a change of path. The drive goes on
    watching meanwhile, so a fault still brakes at once.

    Args:
        segments: What is planned.
        patience: As for `Schedule`.
    """

    def __init__(
        self,
        planner: Planner,
        drive: Drive | PreviewDrive,
        segments: Sequence[Segment],
        worker: Executor,
        patience: float | None,
    ) -> None:
        self._planner = planner
        self._drive = drive
        self._segments = tuple(segments)
        self._worker = worker
        self._patience = patience
        self._stop: Stop | None = None  # once the drive has it
        self._planning: Future[Stop | None] | None = None
        self._began = 0.0  # when that was asked for, on the node's clock
        self._lead_time = _FIRST_LEAD_TIME
        self._next_look = -inf  # on the path's clock, for a pause that has found no pose yet

    def planned_time(self, path_time: float) -> float:
        """Convert a time of the drive's path to the clock of the segments, which the stop slows."""
        if self._stop is None or path_time < self._stop.trajectory.times[0]:
            return path_time
        return float(self._stop.time_map.clip_time(path_time))

    def step(self, is_pause: bool) -> None:
        """Do one tick's work. A pause waits for a pose that stands, however far off that is."""
        drive = self._drive
        if self._stop is not None:
            if drive.time >= self._stop.trajectory.times[-1] - _HANDOVER:
                drive.brake()
            return
        if self._planning is None:
            if is_pause and drive.time < self._next_look:
                return
            time = clear_of_points(drive.path, drive.earliest_change() + self._lead_time)
            if time >= drive.path.times[-1]:
                drive.brake()  # the path ends before anything could be changed
                if self._segments[-1].prepared.is_cycle:
                    warn("this loop has no pose that stands, so the robot may topple as it stops")
                return
            self._began = drive.now()
            self._planning = self._worker.submit(
                self._planner.standing_stop, drive.path, self._segments, time, is_pause
            )
        if wait([self._planning], self._patience).done:
            stop = self._planning.result()
            self._planning = None
            self._send(stop, is_pause)
        elif drive.now() - self._began > _MAX_PLANNING and not is_pause:
            self._brake_anyway("this machine is too busy to plan a gentle stop")

    def _send(self, stop: Stop | None, is_pause: bool) -> None:
        drive = self._drive
        if stop is None and is_pause:
            if self._next_look == -inf:
                warn("the robot cannot stand still here, so it goes on to a pose in which it can")
            self._next_look = drive.time + MAX_GOING_ON / 2
        elif stop is None:
            self._brake_anyway("no pose that stands is near")
        elif drive.change(stop.trajectory, can_wait=True):
            self._stop = stop
            ahead = float(stop.time_map.clip_times[-1]) - drive.time
            if ahead > _NOTICEABLE:
                warn(f"the robot goes on for {ahead:.1f} s of the clip, to a pose that stands")
        elif self._lead_time > _MAX_PLANNING and not is_pause:
            self._brake_anyway("this machine is too busy to plan a gentle stop")
        else:
            self._lead_time = 2 * max(drive.now() - self._began, self._lead_time)

    def _brake_anyway(self, reason: str) -> None:
        self._drive.brake()
        warn(f"{reason}, so the robot is braked at once and may topple")
