"""Stand-ins for the drive and the planner, so that the same player runs a preview."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import ceil

import numpy as np

from ...model.arrays import Array
from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.safety.braking import Stop, stop_along
from ...trajectory.safety.splice import clear_of_points, spliced, standstill
from ..drive.drive import Phase
from ..drive.monitor import Fault
from ..drive.sender import MEMORY, Timing
from .clip import without_joints
from .cues import Cue
from .library import ClipLibrary
from .segments import Segment, Stretch

_SAME_TIME = 1e-6  # s
_MAX_PASSES = 1000  # of a loop that are planned at once, however short it is


class PreviewDrive:
    """A `Drive` whose robot is exactly where it is told to be. The methods are those of `Drive`.

    Args:
        limits: Those of the joints that it moves. With no joints it only keeps the time.
        position: Where those joints stand at first.
        clock: Gives the time in seconds.
    """

    speed = 1.0
    stalls = 0

    def __init__(self, limits: Limits, position: Array, clock: Callable[[], float]) -> None:
        self.limits = limits
        self.now = clock
        self.phase = Phase.IDLE
        self.fault: Fault | None = None
        self.arrived = False
        self.path = standstill(limits.joint_names, position, -MEMORY, 0.0)
        self._began = clock()
        self._stop: Stop | None = None

    @property
    def time(self) -> float:
        return self.now() - self._began

    @property
    def path_time(self) -> float:
        return self.path_time_at(self.now())

    def path_time_at(self, now: float) -> float:
        end = float(self.path.times[-1])
        time = end if self.phase is Phase.IDLE else min(now - self._began, end)
        if self._stop is None or time < self._stop.trajectory.times[0]:
            return time
        return float(self._stop.time_map.clip_time(time))

    def commanded(self, now: float) -> Array:
        if not self.limits.joint_names:
            return np.asarray(self.path.positions[0])
        return np.asarray(self.path.sample(float(now - self._began)))

    def await_start_pose(self) -> Array | None:
        return self.path.positions[-1] if self.phase is Phase.IDLE else None

    def start(self, trajectory: Trajectory) -> bool:
        self.path = trajectory
        self.phase = Phase.DRIVING
        self.arrived = False
        self._began = self.now()
        self._stop = None
        return True

    def earliest_change(self) -> float:
        return clear_of_points(self.path, self.time + Timing.planning)

    def change(self, trajectory: Trajectory, can_wait: bool = False) -> bool:
        if self.phase is not Phase.DRIVING or trajectory.times[0] < self.time:
            return False
        self.path = spliced(self.path, trajectory, self.time - MEMORY)
        return True

    def brake(self) -> None:
        if self.phase is not Phase.DRIVING:
            return
        if self.limits.joint_names:
            self._stop = stop_along(self.path, clear_of_points(self.path, self.time), self.limits)
            self.path = spliced(self.path, self._stop.trajectory, self.time - MEMORY)
        else:
            self.path = without_joints(0.0, self.path_time)
        self.phase = Phase.BRAKING

    def fail(self, problem: str) -> None:
        self.fault = self.fault or Fault(problem)
        self.brake()

    def step(self) -> None:
        if self.phase is not Phase.IDLE and self.time >= self.path.times[-1] - _SAME_TIME:
            self.arrived = self.phase is Phase.DRIVING
            self.phase = Phase.IDLE


class UncheckedPlanner:
    """A `Planner` for the preview of a single clip, which is shown exactly as it was authored.

    Its paths have no joints, so no limit applies: there is no lead-in, and a loop jumps back.
    """

    def __init__(self, library: ClipLibrary) -> None:
        self.library = library

    def from_rest(
        self, position: Array, cues: Sequence[Cue], clip_time: float, until: float
    ) -> Stretch:
        """Plan the clip from `clip_time` on, and a loop about as far as `until`."""
        return self._passes(cues[0] if cues else None, 0.0, clip_time, until)

    def onwards(self, path: Trajectory, time: float, cues: Sequence[Cue], until: float) -> Stretch:
        """Plan further passes of a loop, from `time` to about `until`."""
        return self._passes(None, time, 0.0, until)

    def _passes(self, cue: Cue | None, begin: float, clip_time: float, until: float) -> Stretch:
        prepared = self.library.clip_for(cue)
        origin = begin - clip_time
        count = 1
        if cue is None:
            count = min(ceil((until - origin) / prepared.duration), _MAX_PASSES)
        segments = []
        for first_frame in (origin + prepared.duration * np.arange(count)).tolist():
            start = max(first_frame, begin)
            end = first_frame + prepared.duration
            segments.append(Segment(cue, prepared, start, start, end, first_frame))
        return Stretch(without_joints(begin, segments[-1].end), tuple(segments))
