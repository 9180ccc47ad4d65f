"""A show's clips, made ready so that nothing is left to fail when they are cued."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

import numpy as np

from ...model.errors import SafetyError
from ...model.robot.limits import Limits
from ...trajectory.curve.time_map import Retimed
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.safety.braking import stop_along
from ...trajectory.safety.ease import from_rest
from ...trajectory.safety.gate import approve
from ...trajectory.safety.moves import brake
from ...trajectory.safety.splice import shifted, spliced
from ..drive.own_moves import TransitionPlanner
from .clip import Clip
from .cycle import repeated
from .events import Script

_ROOM_TO_EASE = 12.0  # s of passes, in which a cycle can be started and stopped


@dataclass(frozen=True, eq=False)
class PreparedClip:
    """One clip in two forms, of which each ends at rest and has times from 0.

    resting: eased at both ends, to start from rest and end in the last pose.
    flowing: as authored, for a robot that comes in at speed and goes on to something else. After
    the clip it has a brake, which runs only if nothing replaces it. None where `resting` serves.
    is_cycle: the clip ends in the state that it begins in.
    """

    script: Script
    clip: Clip
    resting: Retimed
    flowing: Trajectory | None
    is_cycle: bool

    @property
    def name(self) -> str:
        return self.script.name

    @property
    def duration(self) -> float:
        return self.clip.curve.duration

    def to_start_from_rest(self) -> Trajectory:
        """The clip's curve, and for a cycle enough passes of it to get up to speed."""
        return _several_passes(self.clip.curve) if self.is_cycle else self.clip.curve


def make_piece(
    script: Script, clip: Clip, limits: Limits, own_moves: TransitionPlanner, is_cycle: bool = False
) -> PreparedClip:
    """Raises SafetyError."""
    curve = clip.curve
    limits = limits.select(curve.joint_names)
    flowing = _with_brake(curve, limits, own_moves, is_cycle)
    return PreparedClip(
        script, clip, from_rest(curve, limits), flowing, is_cycle and flowing is not None
    )


def _several_passes(period: Trajectory) -> Trajectory:
    return repeated(period, 1 + ceil(_ROOM_TO_EASE / period.duration))


def _with_brake(
    curve: Trajectory, limits: Limits, own_moves: TransitionPlanner, is_cycle: bool
) -> Trajectory | None:
    end = curve.duration
    if is_cycle:
        stop = stop_along(_several_passes(curve), end, limits).trajectory
    elif curve.resting[[0, -1]].all():
        return None
    else:
        stop = shifted(brake(curve.joint_names, curve.state(end), limits.kinematic), end)
        if own_moves.collision(stop):
            return None
    if not np.allclose(stop.points[:, 0], curve.points[:, -1], rtol=0, atol=1e-9):
        return None  # the clip ends too fast, too near a limit, to be stopped afterwards
    whole = spliced(curve, stop)
    try:
        approve(whole, limits)
    except SafetyError:
        return None
    return whole
