"""Run a show: keep the robot's path in step with the cues. The drive does the sending."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import NamedTuple

from ...model.errors import SafetyError, warn
from ...trajectory.safety.splice import clear_of_points
from ..drive.controls import Controls, RequestedState
from ..drive.drive import Drive, Phase
from .clip import Pose
from .cues import Cue, Cues
from .events import Announcer
from .planner import Planner, Segment, Stretch
from .preview_drive import PreviewDrive
from .shown_pose import ShownPose
from .states import PlayerState

# More is planned when less than the first is left, up to the second. A controller's clock is set
# anew by each message, so they should be few; and a killed node's robot runs what it has.
_MIN_AHEAD = 3.0  # s
_PLANNED_AHEAD = 8.0
# A plan takes longer than a brake, so it gets more notice; and more again after one that was late.
_MIN_EXTRA_NOTICE = 0.02  # s
_MAX_EXTRA_NOTICE = 1.0


class _Junction(NamedTuple):
    """The last segment that is to stay as it is, and the cues that are to follow it."""

    after: Segment | None
    cues: tuple[Cue, ...]


@dataclass(frozen=True, eq=False)
class _Planning:
    """Work under way on the planning thread.

    change: the time at which it leaves the path, or None for a start from rest.
    is_urgent: that time is the earliest that there was.
    """

    result: Future[Stretch | None]
    junction: _Junction
    began: float
    change: float | None = None
    is_urgent: bool = False


class ShowPlayer:
    """Call `step` about 100 times a second, until `has_ended`; then `close`.

    With `resident`, a fault pauses the show until `~/play`; without, it ends it. Planning runs on
    a thread of its own, so that no brake waits for a collision check. `patience` is how long a
    step waits for it, and None waits for ever, as a made-up clock needs.
    """

    def __init__(
        self,
        planner: Planner,
        cues: Cues,
        drive: Drive | PreviewDrive,
        controls: Controls,
        announcer: Announcer,
        resident: bool = True,
        patience: float | None = 0.005,
    ) -> None:
        self.drive = drive
        self.state = PlayerState.WAITING
        self.progress = 0.0  # through the present clip, from 0 to 1
        self._planner = planner
        self._cues = cues
        self._controls = controls
        self._announcer = announcer
        self._resident = resident
        self._patience = patience
        self._worker = ThreadPoolExecutor(1, "planner")
        self._shown = ShownPose(planner)
        self._segments: deque[Segment] = deque()  # the first is where the robot is
        self._planning: _Planning | None = None
        self._paused_in: tuple[Cue | None, float] | None = None  # and the time of its clip
        self._dead_end: _Junction | None = None  # where the robot must stop to go on
        self._fault_place: str | None = None
        self._extra_notice = _MIN_EXTRA_NOTICE
        self._last_change = 0.0
        self._file_time = math.nan

    @property
    def has_ended(self) -> bool:
        if self.state is PlayerState.FAILED:
            return not self._resident or self._controls.wish is RequestedState.STOP
        return self.state is PlayerState.STOPPED

    @property
    def fault(self) -> str:
        fault = self.drive.fault
        return "" if fault is None else fault.message(self._fault_place or "")

    @property
    def clip(self) -> str:
        """The name of the clip that is playing, or that the robot is on its way to."""
        return self._segments[0].piece.name if self._segments else ""

    def file_time(self, now: float) -> float | None:
        """The robot's place in the clip's file, in seconds, for the log.

        It is NaN on the way to the clip, and None in a show that has more than its idle.
        """
        if self._planner.clips:
            return None
        if self._segments:
            segment = self._segments[0]
            place = self.drive.path_time_at(now)
            self._file_time = math.nan
            if place >= segment.start:
                authored = segment.piece.clip.authored_time(segment.clip_time(place))
                self._file_time = segment.piece.script.file_time(authored)
        return self._file_time

    def pose(self, now: float) -> Pose:
        segment = self._segments[0] if self._segments else None
        return self._shown.at(segment, self.drive.path_time, self.drive.commanded(now))

    def close(self) -> None:
        self._announcer.end(interrupted=True)
        self._worker.shutdown(cancel_futures=True)

    def step(self) -> None:
        if self._controls.wish is not RequestedState.PLAY:
            self.drive.brake()
        self.drive.step()
        if self._is_held():
            self._planning = None
            self._announcer.silence()
        if self._segments:
            self._follow()
        if self.drive.phase is Phase.IDLE:
            self._step_at_rest()
        elif self.drive.phase is Phase.DRIVING:
            self.state = PlayerState.LEAD_IN if self._is_leading_in() else PlayerState.PLAYING
            self._keep_up_with_cues()
        else:
            self.state = PlayerState.BRAKING

    def _is_held(self) -> bool:
        """Whether the robot is stopping, or has stopped, before its time."""
        is_braking = self.drive.phase in (Phase.BRAKING, Phase.EASING_OFF)
        return (
            is_braking
            or self._controls.wish is not RequestedState.PLAY
            or self.drive.fault is not None
        )

    def _is_leading_in(self) -> bool:
        first = self._segments[0] if self._segments else None
        return first is not None and first.begin == 0 and self.drive.path_time < first.start

    def _follow(self) -> None:
        """Announce what the robot has passed, and note where it has come to rest."""
        drive = self.drive
        has_arrived = drive.phase is Phase.IDLE and drive.arrived
        while self._segments and (has_arrived or drive.path_time >= self._segments[0].end):
            segment = self._segments.popleft()
            if segment.end > segment.start:
                self._announce(segment, segment.end)
            self._announcer.end(interrupted=segment.is_cut_short)
            self._cues.remove(segment.cue)
            self._paused_in = None
        if not self._segments:
            return
        segment = self._segments[0]
        self.progress = segment.clip_time(drive.path_time) / segment.piece.duration
        if drive.path_time >= segment.start:
            self._announce(segment, drive.path_time)
            self._paused_in = (segment.cue, segment.clip_time(drive.path_time))
        if drive.fault and self._fault_place is None:
            self._fault_place = self._place_in_words(drive.fault.time)
        if drive.phase is Phase.IDLE:
            self._segments.clear()
            self._planning = None

    def _announce(self, segment: Segment, time: float) -> None:
        piece = segment.piece
        authored = piece.clip.authored_time(segment.clip_time(time))
        self._announcer.reach(piece.script, authored, self.drive.speed, silent=self._is_held())

    def _place_in_words(self, time: float | None) -> str:
        segment = self._segments[0]
        if time is None:
            return ""
        if time < segment.start:
            return f'on the way to "{segment.piece.name}"'
        frame = segment.piece.clip.pose(segment.clip_time(time)).frame
        return f'at frame {frame:.10g} of "{segment.piece.name}"'

    def _step_at_rest(self) -> None:
        if self._planning is not None and self._planning.change is not None:
            self._planning = None
        if self.drive.fault is not None:
            self._step_after_fault()
        elif self._controls.wish is not RequestedState.PLAY:
            self.state = PlayerState(self._controls.wish.value)
        else:
            self.state = PlayerState.WAITING
            self._start_when_ready()

    def _step_after_fault(self) -> None:
        """A `~/play` from before the robot had stopped is no answer to the fault."""
        if self.state is not PlayerState.FAILED:
            self.state = PlayerState.FAILED
            if self._resident:
                self._controls.pause()
            self._cues.clear()
            self._announcer.end(interrupted=True)
            self._paused_in = None
        elif self._resident and self._controls.wish is RequestedState.PLAY:
            self.drive.fault = None
            self._fault_place = None
            self.state = PlayerState.WAITING

    def _start_when_ready(self) -> None:
        agenda = self._cues.agenda
        if not agenda and self._planner.idle is None:
            return
        if self._planning is None:
            self._plan_start(agenda)
        planning = self._finished_planning()
        if planning is None or planning.junction.cues[:1] != self._cues.agenda[:1]:
            return
        try:
            stretch = planning.result.result()
        except SafetyError as error:
            self._give_up(planning.junction.cues, str(error))
            return
        assert stretch is not None
        if self._controls.wish is RequestedState.PLAY and self.drive.start(stretch.trajectory):
            self._segments = deque(stretch.segments)
            self._last_change = 0.0
            self.state = PlayerState.LEAD_IN

    def _plan_start(self, agenda: tuple[Cue, ...]) -> None:
        position = self.drive.await_start_pose()
        if position is None:
            return
        clip_time = 0.0
        if self._paused_in is not None and self._paused_in[0] is (agenda[0] if agenda else None):
            clip_time = self._paused_in[1]
        elif self._paused_in is not None:
            self._announcer.end(interrupted=True)
            self._paused_in = None
        self._submit(
            lambda: self._planner.from_rest(position, agenda, clip_time, _PLANNED_AHEAD),
            _Junction(None, agenda),
        )

    def _give_up(self, cues: tuple[Cue, ...], problem: str) -> None:
        if not cues:
            self.drive.fail(problem)
            return
        warn(f'"{cues[0].name}" is left out: {problem}')
        self._cues.remove(cues[0])

    def _keep_up_with_cues(self) -> None:
        # Until a change has happened, its message may still have to be repeated.
        if self._planning is None and self.drive.time > self._last_change:
            self._plan_change()
        planning = self._finished_planning()
        if planning is None:
            return
        assert planning.change is not None
        stretch = planning.result.result()
        if stretch is None and planning.is_urgent:
            self.drive.brake()  # from rest there is always a way, or a reason why not
        elif stretch is None:
            self._dead_end = planning.junction
        elif self.drive.change(stretch.trajectory, can_wait=True):
            kept = [each.until(planning.change) for each in self._segments]
            kept = [each for each in kept if each.begin < each.end]
            self._segments = deque([*kept, *stretch.segments])
            self._extra_notice = _MIN_EXTRA_NOTICE
            if planning.is_urgent:
                self._last_change = planning.change
        else:
            took = self.drive.now() - planning.began
            self._extra_notice = min(max(took, 2 * self._extra_notice), _MAX_EXTRA_NOTICE)

    def _plan_change(self) -> None:
        """Keep the segments that agree with the cues, and plan anew from where those end."""
        junction = self._junction(self._cues.agenda)
        after, cues = junction
        if not cues and self._planner.idle is None:
            return
        is_end_of_plan = after is not None and after is self._segments[-1]
        if after is not None and is_end_of_plan and after.end > self.drive.time + _MIN_AHEAD:
            return
        path = self.drive.path
        earliest = clear_of_points(path, self.drive.earliest_change() + self._extra_notice)
        change = earliest if after is None else max(after.end, earliest)
        is_urgent = change == earliest
        # At a dead end the robot comes to rest: by itself if the plan ends there, else by a brake.
        if junction == self._dead_end and (is_end_of_plan or not is_urgent):
            return
        until = change + _PLANNED_AHEAD - _MIN_AHEAD
        self._submit(
            lambda: self._planner.onwards(path, change, cues, until), junction, change, is_urgent
        )

    def _junction(self, agenda: tuple[Cue, ...]) -> _Junction:
        kept = None
        for segment in self._segments:
            if agenda and segment.cue is agenda[0]:
                agenda = agenda[1:]
                kept = segment
            elif not agenda and segment.cue is None:
                kept = segment
            elif kept is not None:
                break
            # Otherwise it is one that the robot is leaving for the first of the agenda.
        return _Junction(kept, agenda)

    def _submit(
        self,
        work: Callable[[], Stretch | None],
        junction: _Junction,
        change: float | None = None,
        is_urgent: bool = False,
    ) -> None:
        began = self.drive.now()
        self._planning = _Planning(self._worker.submit(work), junction, began, change, is_urgent)

    def _finished_planning(self) -> _Planning | None:
        planning = self._planning
        if planning is None or not wait([planning.result], self._patience).done:
            return None
        self._planning = None
        return planning
