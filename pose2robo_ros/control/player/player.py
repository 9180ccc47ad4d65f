"""The one player of `play`, `show` and the demo, on a robot and in a preview.

A single clip is a show of one cue, and a loop is a show of only an idle. The player follows the
robot through what `schedule` has planned, and the drive does the sending.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from ...model.errors import SafetyError, warn
from ..drive.controls import Controls, RequestedState
from ..drive.drive import Drive, Phase
from .clip import Pose
from .cues import Cue, CueOutcome, Cues
from .events import Announcer
from .planner import Planner
from .preview import PreviewDrive, UncheckedPlanner
from .schedule import Schedule
from .segments import Segment
from .shown_pose import ShownPose
from .states import PlayerState

_PATIENCE = 0.005  # s that a step waits for the planner


class _Bookmark(NamedTuple):
    """A clip that has begun and not ended, and the time of its curve that the robot has reached."""

    cue: Cue | None
    clip_time: float


class Player:
    """Plays a library's clips as they are cued, and its idle in between.

    Call `step` about 100 times a second, until `has_ended`; then `close`. If the library
    `is_show`, the player stays up, and a fault only pauses it. Otherwise it ends at a fault, or
    when it has nothing left to play.

    Args:
        patience: See `Schedule`.

    Attributes:
        state: What it is doing.
        passes: How often a clip has been played to its end.
    """

    def __init__(
        self,
        planner: Planner | UncheckedPlanner,
        cues: Cues,
        drive: Drive | PreviewDrive,
        controls: Controls,
        announcer: Announcer,
        patience: float | None = _PATIENCE,
    ) -> None:
        self.drive = drive
        self.schedule = Schedule(planner, drive, patience)
        self.state = PlayerState.WAITING
        self.passes = 0
        self._library = planner.library
        self._cues = cues
        self._controls = controls
        self._announcer = announcer
        self._shown = ShownPose(planner.library, drive.limits.joint_names)
        self._segment: Segment | None = None  # where the robot is, or came to rest
        self._clip_time = 0.0  # in that segment
        self._bookmark: _Bookmark | None = None
        self._fault_place: str | None = None

    @property
    def has_ended(self) -> bool:
        """Whether the robot is at rest and will not be moved again."""
        if self.state is PlayerState.FAILED and self._library.is_show:
            return self._controls.requested is RequestedState.STOP
        return self.state.is_final

    @property
    def fault(self) -> str:
        """The drive's fault, with its place in the clip. Empty if there is none."""
        fault = self.drive.fault
        return "" if fault is None else fault.message(self._fault_place or "")

    @property
    def clip(self) -> str:
        """The name of the clip that is playing, paused or being approached. Else empty."""
        segment = self._open_segment()
        return "" if segment is None else segment.prepared.name

    @property
    def cue(self) -> Cue | None:
        """The cue that asked for `clip`, if any did."""
        segment = self._open_segment()
        return None if segment is None else segment.cue

    @property
    def is_idling(self) -> bool:
        """Whether `clip` is the idle."""
        return self._open_segment() is not None and self.cue is None

    @property
    def progress(self) -> float:
        """How far the robot is through the present or last clip, from 0 to 1."""
        if self._segment is None:
            return 0.0
        duration = self._segment.prepared.duration
        return self._clip_time / duration if duration else float(self.passes > 0)

    def pose(self, now: float) -> Pose:
        """Return what the robot is told to show. Joints that nothing drives show the clip."""
        return self._shown.at(self._segment, self._path_time(now), self.drive.commanded(now))

    def file_time(self, now: float) -> float | None:
        """Return the robot's place in the clip's file, in seconds, for the log.

        It is NaN on the way to the clip and while the robot backs off from an obstacle. It is None
        in a show that has more than its idle.
        """
        if self._library.is_show and self._library.clips:
            return None
        segment = self._segment
        path_time = self._path_time(now)
        if segment is None or path_time < segment.start or self.drive.phase is Phase.EASING_OFF:
            return math.nan
        authored = segment.prepared.clip.authored_time(segment.clip_time(path_time))
        return segment.prepared.script.file_time(authored)

    def close(self) -> None:
        """Announce an unfinished clip as interrupted, and end the planning thread."""
        self._announcer.end(interrupted=True)
        self.schedule.close()

    def step(self, may_start: bool = True) -> None:
        """Do one tick's work. Unless it `may_start`, a robot at rest is left there."""
        drive = self.drive
        stalls = drive.stalls
        if self._controls.requested is not RequestedState.PLAY or self._is_halting():
            self.schedule.halt(is_pause=self._controls.requested is not RequestedState.STOP)
        drive.step()
        if drive.stalls > stalls:
            warn("this machine was too busy to send in time, so the robot stops and resumes")
        if self._is_held():
            self.schedule.drop_planning()
            self._announcer.silence()
        if self.schedule.segments:
            self._follow()
        if drive.phase is Phase.IDLE:
            self._step_at_rest(may_start)
        elif drive.phase is Phase.DRIVING and not self._is_halting():
            self.state = self._state_in_motion()
            self.schedule.keep_up(self._cues.agenda)
        else:
            self.state = PlayerState.BRAKING
        self._cues.finish_dropped([segment.cue for segment in self.schedule.segments])

    def _open_segment(self) -> Segment | None:
        return self._segment if self.schedule.segments or self._bookmark else None

    def _path_time(self, now: float) -> float:
        return self.schedule.planned_time(self.drive.path_time_at(now))

    def _is_halting(self) -> bool:
        return self.schedule.is_halted and self.drive.phase is Phase.DRIVING

    def _is_held(self) -> bool:
        """Whether the robot is stopping, or has stopped, before its time."""
        is_braking = self.drive.phase not in (Phase.IDLE, Phase.DRIVING)
        return (
            is_braking
            or self._is_halting()
            or self._controls.requested is not RequestedState.PLAY
            or self.drive.fault is not None
        )

    def _state_in_motion(self) -> PlayerState:
        segment = self.schedule.segments[0]
        if self._is_lead_in(segment) and self.drive.path_time < segment.start:
            return PlayerState.LEAD_IN
        return PlayerState.PLAYING

    def _is_lead_in(self, segment: Segment) -> bool:
        """Whether the way to this clip begins at rest. A show's transitions count as playing."""
        return segment.begin == 0 or not self._library.is_show

    def _follow(self) -> None:
        """Announce what the robot has passed, and note where it is."""
        drive = self.drive
        segments = self.schedule.segments
        path_time = self.schedule.planned_time(drive.path_time)
        # The last clip has ended only when the robot has arrived, and not when its time is up.
        while len(segments) > 1 and path_time >= segments[0].end:
            self._leave(segments.popleft())
        segment = self._segment = segments[0]
        if drive.phase is Phase.IDLE and drive.arrived and not self.schedule.is_halted:
            self._leave(segment)
        else:
            self._clip_time = segment.clip_time(path_time)
            if path_time >= segment.start:
                self._announce(segment)
                self._bookmark = _Bookmark(segment.cue, self._clip_time)
        if drive.fault and self._fault_place is None:
            self._fault_place = self._place_in_words(segment, drive.fault.time)
        if drive.phase is Phase.IDLE:
            segments.clear()
            self.schedule.drop_planning()

    def _leave(self, segment: Segment) -> None:
        self._clip_time = segment.clip_time(segment.end)
        if segment.end >= segment.start:
            self._announce(segment)
        self._announcer.end(interrupted=segment.is_cut_short)
        self._bookmark = None
        if segment.is_cut_short:
            return
        self.passes += 1
        if segment.cue is not None:
            self._cues.finish(segment.cue, CueOutcome.DONE)

    def _announce(self, segment: Segment) -> None:
        prepared = segment.prepared
        authored = prepared.clip.authored_time(self._clip_time)
        self._announcer.reach(prepared.script, authored, self.drive.speed, silent=self._is_held())

    def _place_in_words(self, segment: Segment, time: float | None) -> str:
        if time is None:
            return ""
        time = self.schedule.planned_time(time)
        name = segment.prepared.name
        if time >= segment.start:
            frame = segment.prepared.clip.pose(segment.clip_time(time)).frame
            return f'at frame {frame:.10g} of "{name}"'
        if self._is_lead_in(segment):
            return f'in the lead-in to "{name}"'
        return f'on the way to "{name}"'

    def _step_at_rest(self, may_start: bool) -> None:
        agenda = self._cues.agenda
        first = agenda[0] if agenda else None
        if self._bookmark is not None and self._bookmark.cue is not first:
            self._abandon_clip()
        has_work = first is not None or self._library.idle is not None
        if not has_work and not self._library.is_show:
            self.state = PlayerState.DONE
        elif self.drive.fault is not None:
            self._step_after_fault()
        elif self._controls.requested is not RequestedState.PLAY:
            self.state = PlayerState(self._controls.requested.value)
        else:
            self.state = PlayerState.WAITING
            if has_work and may_start:
                self._start_when_ready(agenda)
            else:
                self.schedule.drop_planning()

    def _abandon_clip(self) -> None:
        self._announcer.end(interrupted=True)
        self._bookmark = None

    def _step_after_fault(self) -> None:
        """Stay failed, or let a show go on at a new `~/play`.

        One from before the robot had stopped does not count.
        """
        is_new = self.state is not PlayerState.FAILED
        self.state = PlayerState.FAILED
        if not self._library.is_show:
            return
        if is_new:
            self._controls.pause()
            self._abandon_clip()
            self._cues.finish_all(self.fault)
        elif self._controls.requested is RequestedState.PLAY:
            self.drive.fault = None
            self._fault_place = None
            self.state = PlayerState.WAITING

    def _start_when_ready(self, agenda: tuple[Cue, ...]) -> None:
        schedule = self.schedule
        if not schedule.is_planning:
            position = self.drive.await_start_pose()
            if position is None:
                return
            clip_time = 0.0 if self._bookmark is None else self._bookmark.clip_time
            schedule.plan_start(position, agenda, clip_time)
        try:
            stretch = schedule.planned_start(agenda)
        except SafetyError as error:
            self._give_up(agenda, error)
            return
        # Planning takes a while, in which the user may have changed their mind.
        is_wanted = self._controls.requested is RequestedState.PLAY and self._cues.agenda == agenda
        if stretch is not None and is_wanted and schedule.start(stretch):
            self._follow()
            self.state = self._state_in_motion()

    def _give_up(self, agenda: tuple[Cue, ...], error: SafetyError) -> None:
        """Drop a show's cue whose clip cannot be reached. Without such a cue, it is a fault."""
        if not (agenda and self._library.is_show):
            self.drive.fail(str(error))
            return
        problem = f'"{agenda[0].name}" is left out: {error}'
        warn(problem)
        self._cues.finish(agenda[0], SafetyError(problem))
