"""Lay clips, and the ways between them, one after another on the robot's path.

Nothing here knows the time or changes any state, so it can run beside the thread that brakes.
Every path that comes out ends at rest.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...model.arrays import Array
from ...model.robot.limits import Limits
from ...trajectory.curve.peaks import is_within
from ...trajectory.curve.time_map import TimeMap
from ...trajectory.curve.trajectory import State, Trajectory
from ...trajectory.safety.splice import shifted, spliced
from ..drive.own_moves import TransitionPlanner
from ..drive.plan import make_plan, on_robot
from .cues import Cue
from .piece import PreparedClip
from .transition import transition

_SAME_STATE = 1e-8
_SAME_TIME = 1e-7  # s


@dataclass(frozen=True, eq=False)
class Segment:
    """One pass of one clip, on the path's clock. `cue` is None for the idle.

    The way to the clip runs from `begin` to `start`, and the clip from there to `end`. `time_map`
    leads from the path's time, less `origin`, to that of the clip's curve; None means the same.
    """

    cue: Cue | None
    piece: PreparedClip
    begin: float
    start: float
    end: float
    origin: float
    time_map: TimeMap | None = None
    is_cut_short: bool = False

    def clip_time(self, time: float) -> float:
        local = min(max(time, self.start), self.end) - self.origin
        if self.time_map is not None:
            local = float(self.time_map.clip_time(local))
        return min(max(local, 0.0), self.piece.duration)

    def until(self, time: float) -> Segment:
        if time >= self.end - _SAME_TIME:
            return self
        return replace(self, end=time, is_cut_short=True)


@dataclass(frozen=True, eq=False)
class Stretch:
    """A part of the path, which replaces all that was planned from its first time on."""

    trajectory: Trajectory
    segments: tuple[Segment, ...]

    @property
    def end(self) -> float:
        return self.segments[-1].end


@dataclass(frozen=True, eq=False)
class Planner:
    """`limits` has the joints that are driven, and `others` says where further ones stand."""

    clips: Mapping[str, PreparedClip]
    idle: PreparedClip | None
    limits: Limits
    own_moves: TransitionPlanner
    others: Mapping[str, float] | None = None

    def piece_of(self, cue: Cue | None) -> PreparedClip:
        piece = self.idle if cue is None else self.clips[cue.name]
        assert piece is not None
        return piece

    def from_rest(
        self, position: Array, cues: Sequence[Cue], clip_time: float, until: float
    ) -> Stretch:
        """A lead-in to the first cue's clip, or to the idle, at this time of it; and what follows.

        The lead-in may go round the robot's own links. Raises SafetyError.
        """
        cue = cues[0] if cues else None
        piece = self.piece_of(cue)
        curve = piece.to_start_from_rest()
        plan = make_plan(curve, clip_time, self.limits, position, self._route)
        path = plan.trajectory
        first = Segment(cue, piece, 0.0, plan.lead_in, path.duration, plan.lead_in, plan.time_map)
        segments = self._passes(first, path) if piece.is_cycle else (first,)
        return self._continued(Stretch(path, segments), cues[1:], until + plan.lead_in)

    def onwards(
        self, path: Trajectory, time: float, cues: Sequence[Cue], until: float
    ) -> Stretch | None:
        """Leave `path` at this time for the cues' clips and then the idle, about as far as `until`.

        None if the first of them cannot be reached without stopping.
        """
        first = self._next(path.state(time), time, cues)
        return None if first is None else self._continued(first, cues[1:], until)

    def _route(self, start: Array, goal: Array, limits: Limits) -> Trajectory:
        return self.own_moves.between(start, goal, limits, self.others)

    def _continued(self, stretch: Stretch, cues: Sequence[Cue], until: float) -> Stretch:
        while stretch.end < until and (cues or self.idle):
            following = self._next(stretch.trajectory.state(stretch.end), stretch.end, cues)
            if following is None:
                break
            trajectory = spliced(stretch.trajectory, following.trajectory)
            stretch = Stretch(trajectory, stretch.segments + following.segments)
            cues = cues[1:]
        return stretch

    def _next(self, state: State, time: float, cues: Sequence[Cue]) -> Stretch | None:
        """The way from this state into the first cue's clip or the idle, and one pass of that."""
        cue = cues[0] if cues else None
        piece = self.piece_of(cue)
        is_followed = self.idle is not None or len(cues) > 1
        forms: list[tuple[Trajectory, float, TimeMap | None]] = []
        if piece.flowing is not None and is_followed:
            forms.append((piece.flowing, piece.duration, None))
        resting = piece.resting
        forms.append((resting.trajectory, resting.trajectory.duration, resting.time_map))
        for form, duration, time_map in forms:
            clip = on_robot(form, self.limits, state.position)
            way = self._way(state, clip)
            if way is not None:
                start = time + way.duration
                trajectory = spliced(shifted(way, time), shifted(clip, start))
                segment = Segment(cue, piece, time, start, start + duration, start, time_map)
                return Stretch(trajectory, (segment,))
        return None

    def _way(self, state: State, clip: Trajectory) -> Trajectory | None:
        goal = clip.state(0.0)
        # Torques depend on the joints that the clip leaves where they happen to be.
        if self.limits.constraints and not is_within(clip, self.limits):
            return None
        if np.abs(goal.rows - state.rows).max() < _SAME_STATE:
            return Trajectory.through(self.limits.joint_names, [0.0], state.rows[:, None])
        way = transition(state, goal, self.limits)
        if way is None or self.own_moves.collision(way, self.others):
            return None
        return way

    def _passes(self, whole: Segment, path: Trajectory) -> tuple[Segment, ...]:
        """A cycle that starts from rest, pass by pass, up to the first seam at full speed."""
        time_map = whole.time_map
        assert time_map is not None
        period = whole.piece.duration
        at_speed = on_robot(whole.piece.clip.curve, self.limits, path.positions[0]).velocities[0]
        segments: list[Segment] = []
        begin = whole.begin
        start = whole.start
        for count in range(round(float(time_map.clip_times[-1]) / period)):
            seam = whole.origin + float(time_map.new_time((count + 1) * period))
            seam = float(path.times[np.abs(path.times - seam).argmin()])
            own_map = replace(time_map, clip_times=time_map.clip_times - count * period)
            segments.append(replace(whole, begin=begin, start=start, end=seam, time_map=own_map))
            if np.abs(path.state(seam).velocity - at_speed).max() < _SAME_STATE:
                break
            begin = start = seam
        return tuple(segments)
