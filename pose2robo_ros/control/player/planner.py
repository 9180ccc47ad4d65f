"""Lay clips, and the ways between them, one after another on the robot's path.

Nothing here knows the time or touches the drive, so it can run beside the thread that brakes.
Every path that comes out has passed the preparation's checks, and ends at rest.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...model.robot.limits import Limits
from ...trajectory.curve.peaks import is_within
from ...trajectory.curve.time_map import TimeMap
from ...trajectory.curve.trajectory import State, Trajectory
from ...trajectory.safety.braking import Stop
from ...trajectory.safety.splice import shifted, spliced
from ..drive.plan import make_plan, on_robot
from .cues import Cue
from .library import ClipLibrary
from .moves import Moves
from .prepared_clip import PreparedClip
from .segments import Segment, Stretch
from .stance import Stance
from .transition import transition

_SAME_STATE = 1e-8
_SAME_POSE = 0.002  # rad or m that a held joint may be from where a clip was checked with it


@dataclass(frozen=True, eq=False)
class Planner:
    """Plans the path through a library's clips, for one set of driven joints.

    Attributes:
        library: The clips.
        moves: Finds and checks the ways between them.
        limits: Those of the joints that are driven.
        standing: Gives the present positions of the joints that are not.
    """

    library: ClipLibrary
    moves: Moves
    limits: Limits
    standing: Callable[[], Mapping[str, float]] = dict
    # For each clip that was checked again, where the joints that it lacks were then.
    _passed_with: dict[PreparedClip, Mapping[str, float]] = field(default_factory=dict)

    @property
    def drives_legs(self) -> bool:
        """Whether we keep a legged robot up, so that a pause or a stop needs `standing_stop`."""
        return self.moves.legged_body(self.limits.joint_names) is not None

    def standing_stop(
        self, path: Trajectory, segments: Sequence[Segment], time: float, is_pause: bool
    ) -> Stop | None:
        """Plan a stop from `time` in which a legged robot stays up. See `Stance.stop`."""
        stance = self._stance()
        return None if stance is None else stance.stop(path, segments, time, is_pause)

    def from_rest(
        self, position: Array, cues: Sequence[Cue], clip_time: float, until: float
    ) -> Stretch:
        """Plan a lead-in to the first cue's clip or the idle, and what follows it.

        Args:
            position: Where the robot stands.
            cues: What is to be played, in order. The idle follows them.
            clip_time: The time of the first clip's curve at which to join it.
            until: About how many seconds to plan beyond the lead-in.

        Raises:
            SafetyError: If there is no safe way, or the clip is unsafe as the robot stands now.
        """
        cue = cues[0] if cues else None
        prepared = self.library.clip_for(cue)
        if problem := self._problem_with_held_joints(prepared, position):
            raise SafetyError(f"with the other joints where they stand now, {problem}")
        curve = prepared.to_start_from_rest()
        ramp = 0.0
        if stance := self._stance():
            whole = on_robot(curve, self.limits, position, clip_time)
            ramp = stance.starting_ramp(prepared.clip, whole, clip_time)
        plan = make_plan(curve, clip_time, self.limits, position, self._lead_in, ramp)
        path = plan.trajectory
        lead_in = plan.lead_in
        first = Segment(cue, prepared, 0.0, lead_in, path.duration, lead_in, plan.time_map)
        segments = self._passes(first, path) if prepared.is_cycle else (first,)
        return self._continued(Stretch(path, segments), cues[1:], until + lead_in)

    def onwards(
        self, path: Trajectory, time: float, cues: Sequence[Cue], until: float
    ) -> Stretch | None:
        """Leave `path` at `time` for the cues' clips and then the idle, about as far as `until`.

        Returns None if the first of them cannot be reached without stopping.
        """
        first = self._next(path.state(time), time, cues)
        return None if first is None else self._continued(first, cues[1:], until)

    def _stance(self) -> Stance | None:
        body = self.moves.legged_body(self.limits.joint_names)
        return None if body is None else Stance(body, self.limits, self.standing())

    def _lead_in(self, start: Array, goal: Array, limits: Limits) -> Trajectory:
        return self.moves.between(start, goal, limits, self.standing())

    def _problem_with_held_joints(self, prepared: PreparedClip, position: Array) -> str:
        """Check a clip again if a joint that it lacks is not where the last check had it.

        A clip without legs is checked again too if we hold the legs, since it may tip the robot.
        """
        clip = prepared.clip
        standing = self.standing()
        pose = {**standing, **dict(zip(self.limits.joint_names, position, strict=True))}
        held = {name: pose.get(name, value) for name, value in clip.standing.items()}
        holds_legs = self.drives_legs and not self.moves.legged_body(clip.curve.joint_names)
        checked = self._passed_with.get(prepared, None if holds_legs else clip.standing)
        if checked is not None and all(abs(held[key] - checked[key]) < _SAME_POSE for key in held):
            return ""
        curve = on_robot(clip.curve, self.limits, position)
        # With the legs held, the root goes where they put it, whatever the clip planned.
        root = None if holds_legs else clip.root_at(curve.times)
        problem = self.moves.problem(curve, standing, root)
        if not problem:
            self._passed_with[prepared] = held
        return problem

    def _continued(self, stretch: Stretch, cues: Sequence[Cue], until: float) -> Stretch:
        while stretch.end < until and (cues or self.library.idle):
            following = self._next(stretch.trajectory.state(stretch.end), stretch.end, cues)
            if following is None:
                break
            trajectory = spliced(stretch.trajectory, following.trajectory)
            stretch = Stretch(trajectory, stretch.segments + following.segments)
            cues = cues[1:]
        return stretch

    def _next(self, state: State, time: float, cues: Sequence[Cue]) -> Stretch | None:
        """Plan the move from this state into the next clip or the idle, and one pass of that."""
        cue = cues[0] if cues else None
        prepared = self.library.clip_for(cue)
        if self._problem_with_held_joints(prepared, state.position):
            return None
        is_followed = self.library.idle is not None or len(cues) > 1
        forms: list[tuple[Trajectory, float, TimeMap | None]] = []
        if prepared.flowing is not None and is_followed:
            forms.append((prepared.flowing, prepared.duration, None))
        if (resting := prepared.resting) is not None:
            forms.append((resting.trajectory, resting.trajectory.duration, resting.time_map))
        for form, duration, time_map in forms:
            clip = on_robot(form, self.limits, state.position)
            # Torques depend on the joints that the clip leaves where they happen to be.
            holds_joints = not set(self.limits.joint_names) <= set(form.joint_names)
            if holds_joints and self.limits.constraints and not is_within(clip, self.limits):
                continue
            way = self._way(state, clip.state(0.0))
            if way is not None:
                start = time + way.duration
                trajectory = spliced(shifted(way, time), shifted(clip, start))
                segment = Segment(cue, prepared, time, start, start + duration, start, time_map)
                return Stretch(trajectory, (segment,))
        return None

    def _way(self, state: State, goal: State) -> Trajectory | None:
        if np.abs(goal.rows - state.rows).max() < _SAME_STATE:
            return Trajectory.through(self.limits.joint_names, [0.0], state.rows[:, None])
        way = transition(state, goal, self.limits)
        if way is None or self.moves.problem(way, self.standing()):
            return None
        return way

    def _passes(self, whole: Segment, path: Trajectory) -> tuple[Segment, ...]:
        """Split a cycle that starts from rest into passes, up to the first seam at full speed."""
        time_map = whole.time_map
        assert time_map is not None
        period = whole.prepared.duration
        at_speed = on_robot(whole.prepared.clip.curve, self.limits, path.positions[0]).velocities[0]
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
