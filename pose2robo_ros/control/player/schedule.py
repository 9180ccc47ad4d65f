"""Keep the robot's path in step with the cues: decide when to plan, and hand plans to the drive."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import NamedTuple

from ...model.arrays import Array
from ...trajectory.safety.splice import clear_of_points
from ..drive.drive import Drive, Phase
from .cues import Cue
from .halt import StandingHalt
from .planner import Planner
from .preview import PreviewDrive, UncheckedPlanner
from .segments import Segment, Stretch

Agenda = tuple[Cue, ...]

# When less than `_MIN_AHEAD` is left, the plan is extended to `_PLANNED_AHEAD`. Each message sets a
# controller's clock anew, so there should be few.
_MIN_AHEAD = 3.0  # s
_PLANNED_AHEAD = 8.0
# A plan takes longer than a brake, so it gets more lead time; and more again after a late one.
_MIN_EXTRA_LEAD_TIME = 0.02  # s
_MAX_EXTRA_LEAD_TIME = 1.0
_SAME_TIME = 1e-6  # s


class _Junction(NamedTuple):
    """The last segment that is to stay as it is, and the cues that are to follow it."""

    after: Segment | None
    cues: Agenda


@dataclass(frozen=True, eq=False)
class _Planning:
    """Work under way on the planning thread.

    Attributes:
        began: When it was asked for, on the node's clock.
        change: The time at which it leaves the path, or None for a start from rest.
        is_urgent: That time is the earliest that there was.
    """

    result: Future[Stretch | None]
    junction: _Junction
    began: float
    change: float | None = None
    is_urgent: bool = False


class Schedule:
    """The segments that the drive has been given, and the planning of further ones.

    Planning runs on a thread of its own, so that no brake waits for a collision check.

    Args:
        patience: How long a call waits for that thread, in seconds. None waits until it is done,
            which suits a clock that stands still meanwhile.

    Attributes:
        segments: What is planned. The player removes each one that the robot has passed.
    """

    def __init__(
        self,
        planner: Planner | UncheckedPlanner,
        drive: Drive | PreviewDrive,
        patience: float | None,
    ) -> None:
        self.segments: deque[Segment] = deque()
        self.patience = patience
        self._planner = planner
        self._drive = drive
        self._has_idle = planner.library.idle is not None
        self._worker = ThreadPoolExecutor(1, "planner")
        self._planning: _Planning | None = None
        self._dead_end: _Junction | None = None  # where the robot must stop to go on
        self._extra_lead_time = _MIN_EXTRA_LEAD_TIME
        self._last_change = 0.0
        self._halt: StandingHalt | None = None  # of the present motion, or else of the last

    @property
    def is_halted(self) -> bool:
        """Whether a legged robot is on its way to rest, or came to rest, before its time."""
        return self._halt is not None

    @property
    def is_planning(self) -> bool:
        """Whether a plan has been asked for and not yet collected."""
        return self._planning is not None

    def planned_time(self, path_time: float) -> float:
        """Convert a time of the drive's path to the clock of `segments`."""
        return path_time if self._halt is None else self._halt.planned_time(path_time)

    def halt(self, is_pause: bool = True) -> None:
        """Come to rest with no fault. Once begun, call it at each tick until the drive is idle."""
        planner = self._planner
        drive = self._drive
        is_moving = drive.phase is Phase.DRIVING
        if not (is_moving and isinstance(planner, Planner) and planner.drives_legs):
            drive.brake()
            return
        if self._halt is None:
            self._halt = StandingHalt(planner, drive, self.segments, self._worker, self.patience)
        self._halt.step(is_pause)

    def close(self) -> None:
        """End the planning thread."""
        self._worker.shutdown(cancel_futures=True)

    def drop_planning(self) -> None:
        """Forget the plan that is being made."""
        self._planning = None

    def plan_start(self, position: Array, agenda: Agenda, clip_time: float) -> None:
        """Begin to plan from rest at `position` to this time of the first cue's clip."""
        self._submit(
            lambda: self._planner.from_rest(position, agenda, clip_time, _PLANNED_AHEAD),
            _Junction(None, agenda),
        )

    def planned_start(self, agenda: Agenda) -> Stretch | None:
        """Return the result of `plan_start`, once it is there and if it still suits the agenda.

        Raises:
            SafetyError: If there is no safe way to the clip.
        """
        planning = self._finished_planning()
        if planning is None or planning.junction.cues[:1] != agenda[:1]:
            return None
        return planning.result.result()

    def start(self, stretch: Stretch) -> bool:
        """Give the drive a planned start. False if it has to be planned again."""
        if not self._drive.start(stretch.trajectory):
            return False
        self.segments = deque(stretch.segments)
        self._halt = None
        self._last_change = 0.0
        return True

    def keep_up(self, agenda: Agenda) -> None:
        """Change the path where it disagrees with the agenda. Call at each tick of a motion."""
        # Until a change has happened, its message may still have to be repeated.
        if self._planning is None and self._drive.time > self._last_change:
            self._plan_change(agenda)
        planning = self._finished_planning()
        if planning is None:
            return
        assert planning.change is not None
        stretch = planning.result.result()
        if stretch is None and planning.is_urgent:
            self.halt()  # from rest there is always a way, or a reason why not
        elif stretch is None:
            self._dead_end = planning.junction
        elif self._drive.change(stretch.trajectory, can_wait=True):
            kept = [segment.until(planning.change) for segment in self.segments]
            kept = [segment for segment in kept if segment.begin < segment.end]
            self.segments = deque([*kept, *stretch.segments])
            self._extra_lead_time = _MIN_EXTRA_LEAD_TIME
            if planning.is_urgent:
                self._last_change = planning.change
        else:
            took = self._drive.now() - planning.began
            self._extra_lead_time = min(max(took, 2 * self._extra_lead_time), _MAX_EXTRA_LEAD_TIME)

    def _plan_change(self, agenda: Agenda) -> None:
        """Keep the segments that agree with the cues, and plan anew from where those end."""
        junction = self._junction(agenda)
        after, cues = junction
        has_more = bool(cues) or self._has_idle
        is_end_of_plan = after is self.segments[-1]
        is_planned_ahead = self.segments[-1].end > self._drive.time + _MIN_AHEAD
        if is_end_of_plan and (is_planned_ahead or not has_more):
            return
        path = self._drive.path
        earliest = clear_of_points(path, self._drive.earliest_change() + self._extra_lead_time)
        change = earliest if after is None else max(after.end, earliest)
        is_urgent = change == earliest
        if not has_more:  # the rest of the plan was cancelled
            if is_urgent:
                self.halt()
            return
        # At a dead end the robot comes to rest: by itself if the plan ends there, else by a brake.
        if junction == self._dead_end and (is_end_of_plan or not is_urgent):
            return
        until = change + _PLANNED_AHEAD - _MIN_AHEAD
        self._submit(
            lambda: self._planner.onwards(path, change, cues, until), junction, change, is_urgent
        )

    def _junction(self, agenda: Agenda) -> _Junction:
        kept = None
        for segment in self.segments:
            if agenda and segment.cue is agenda[0]:
                agenda = agenda[1:]
                kept = segment
            elif not agenda and segment.cue is None:
                kept = segment
            elif segment.end > self._last_change + _SAME_TIME:
                break
            # Otherwise it is one that the robot has just left, at the last change.
        return _Junction(kept, agenda)

    def _submit(
        self,
        work: Callable[[], Stretch | None],
        junction: _Junction,
        change: float | None = None,
        is_urgent: bool = False,
    ) -> None:
        began = self._drive.now()
        self._planning = _Planning(self._worker.submit(work), junction, began, change, is_urgent)

    def _finished_planning(self) -> _Planning | None:
        planning = self._planning
        if planning is None or not wait([planning.result], self.patience).done:
            return None
        self._planning = None
        return planning
