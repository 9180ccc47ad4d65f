"""A clip in the forms that the planner needs, made beforehand so that a cue cannot fail."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

import numpy as np

from ...model.errors import SafetyError
from ...model.robot.limits import Limits
from ...trajectory.curve.time_map import Retimed
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.safety.braking import stop_along
from ...trajectory.safety.gate import approve
from ...trajectory.safety.moves import brake
from ...trajectory.safety.splice import shifted, spliced
from .clip import Clip
from .cycle import repeated
from .events import Script
from .moves import Moves

_ROOM_TO_EASE = 12.0  # s of passes, in which a cycle can be started and stopped


@dataclass(frozen=True, eq=False)
class PreparedClip:
    """A clip, and the forms in which it can follow another. Each ends at rest, with times from 0.

    A clip that has neither form can only be started from rest.

    Attributes:
        script: What is announced with it.
        clip: Its poses and its curve.
        resting: Eased at both ends, to start from rest and end in the last pose.
        flowing: As authored, for a robot that comes in at speed and goes on to something else.
            After the clip it has a brake, which runs only if nothing replaces it.
        is_cycle: The clip ends in the state that it begins in.
    """

    script: Script
    clip: Clip
    resting: Retimed | None = None
    flowing: Trajectory | None = None
    is_cycle: bool = False

    @property
    def name(self) -> str:
        """The clip's name in the show, or that of its file."""
        return self.script.name

    @property
    def duration(self) -> float:
        """The seconds that its curve lasts."""
        return self.clip.curve.duration

    def to_start_from_rest(self) -> Trajectory:
        """Return the clip's curve, and for a cycle enough passes of it to get up to speed."""
        return _several_passes(self.clip.curve) if self.is_cycle else self.clip.curve


def flowing_form(clip: Clip, limits: Limits, moves: Moves, is_cycle: bool) -> Trajectory | None:
    """Append a brake to the clip's curve. None if that is unsafe, or if both ends are at rest."""
    curve = clip.curve
    limits = limits.select(curve.joint_names)
    end = curve.duration
    if is_cycle:
        stop = stop_along(_several_passes(curve), end, limits).trajectory
    elif curve.resting[[0, -1]].all():
        return None
    else:
        stop = shifted(brake(curve.joint_names, curve.state(end), limits.kinematic), end)
        if moves.problem(stop, clip.standing):
            return None
    if not np.allclose(stop.points[:, 0], curve.points[:, -1], rtol=0, atol=1e-9):
        return None  # the clip ends too fast, too near a limit, to be stopped afterwards
    whole = spliced(curve, stop)
    try:
        approve(whole, limits)
    except SafetyError:
        return None
    return whole


def _several_passes(period: Trajectory) -> Trajectory:
    return repeated(period, 1 + ceil(_ROOM_TO_EASE / period.duration))
