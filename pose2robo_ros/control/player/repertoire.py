"""Fit and check all of a show's clips, before anything moves."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...model.motion import Motion
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ...trajectory.preparation.preparation import Preparation
from ..drive.own_moves import TransitionPlanner
from ..drive.plan import on_robot
from .clip import Clip, at_speed, checked_clip, fitted_clip, to_send
from .cycle import closed_cycle, cyclic_clip
from .events import Script, warn_of_drift
from .piece import PreparedClip, make_piece
from .show_file import ShowFile

if TYPE_CHECKING:
    from ...trajectory.fit.result import Fit

_POSE_SECONDS = 1.0  # for which a clip of one frame is held


@dataclass(frozen=True, eq=False)
class ClipLibrary:
    """The clips in the file's order."""

    idle: PreparedClip | None
    clips: Mapping[str, PreparedClip]

    @property
    def pieces(self) -> list[PreparedClip]:
        return [piece for piece in (self.idle, *self.clips.values()) if piece]

    @property
    def joint_names(self) -> list[str]:
        """Those that any clip sends."""
        names = [name for piece in self.pieces for name in piece.clip.curve.joint_names]
        return list(dict.fromkeys(names))

    def first_pose(self, limits: Limits) -> Array:
        """That of the idle, or else of the first clip, for the joints of `limits`."""
        neutral = np.clip(0.0, limits.lower, limits.upper)
        return np.asarray(on_robot(self.pieces[0].clip.curve, limits, neutral).positions[0])

    @property
    def moving(self) -> list[str]:
        return list(dict.fromkeys(name for piece in self.pieces for name in piece.clip.moving))


@dataclass(frozen=True, eq=False)
class ClipBuilder:
    """How clips are made ready for one robot. `say` gets what a person should know."""

    preparation: Preparation
    own_moves: TransitionPlanner
    say: Callable[[str], None]
    ignore: tuple[str, ...] = ()
    speed: float = 1.0
    clamp: bool = False
    smooth: float | None = None
    rehearse: Callable[[Motion], None] | None = None

    @property
    def robot(self) -> Robot:
        return self.preparation.robot

    @property
    def limits(self) -> Limits:
        return self.preparation.limits

    def repertoire(self, show: ShowFile, motions: Sequence[Motion]) -> ClipLibrary:
        """`motions` are those of `show.entries`. Raises SafetyError, for all that fail."""
        pieces = []
        problems = []
        for entry, motion in zip(show.entries, motions, strict=True):
            try:
                loops = entry is show.idle
                pieces.append(self._piece(entry.name, motion, entry.sound, loops))
            except SafetyError as error:
                problems.append(f'{entry.place.place}: clip "{entry.name}": {error}')
        if problems:
            raise SafetyError("\n".join(problems))
        idle = pieces.pop(0) if show.idle else None
        repertoire = ClipLibrary(idle, {piece.name: piece for piece in pieces})
        self._require_ways(repertoire)
        return repertoire

    def cycle(self, script: Script, motion: Motion, may_fit: bool = True) -> PreparedClip | None:
        """The motion as a loop that runs through its seam at speed; None if it cannot."""
        cycle = closed_cycle(motion, self.limits)
        if cycle is None:
            return None
        names = to_send(motion, self.robot, self.limits, self.ignore).joint_names
        clip = None
        if self.smooth is None:
            clip = cyclic_clip(cycle, names, self.robot, self.limits)
        if clip is None and may_fit:
            clip = cyclic_clip(cycle, names, self.robot, self.limits, self._fit)
        if clip is None:
            return None
        script = replace(script, poses=clip.poses)
        piece = make_piece(script, clip, self.limits, self.own_moves, is_cycle=True)
        if not piece.is_cycle:
            return None
        self.say(f"{motion.source}: loops without a stop, every {piece.duration:.3f} s")
        return piece

    def _piece(self, name: str, authored: Motion, sound: Path | None, loops: bool) -> PreparedClip:
        authored = _lasting(authored)
        motion = at_speed(authored, self.speed)
        clip, fit = self._within_limits(motion)
        played = motion if fit is None else fit.motion
        if self.rehearse is not None:
            self.rehearse(played)
        if sound is not None:
            frame_times = motion.times if fit is None else fit.frame_times
            warn_of_drift(motion.source, frame_times, authored.times - authored.times[0])
        script = Script(name, clip.poses, sound)
        cycle = self.cycle(script, motion) if loops else None
        return cycle or make_piece(script, clip, self.limits, self.own_moves)

    def _within_limits(self, motion: Motion) -> tuple[Clip, Fit | None]:
        """A clip that passes the check keeps its ends in motion, which a fit would ease."""
        if self.smooth is None:
            try:
                clip, lines = checked_clip(motion, self.preparation, self.ignore)
            except SafetyError:
                pass
            else:
                self.say("\n".join(lines))
                return clip, None
        fit = self._fit(to_send(motion, self.robot, self.limits, self.ignore))
        self.say("\n".join(fit.lines()))
        return fitted_clip(motion, self.robot, self.limits, fit), fit

    def _fit(self, motion: Motion) -> Fit:
        return self.preparation.fit(motion, clamp=self.clamp, smooth=self.smooth)

    def _require_ways(self, repertoire: ClipLibrary) -> None:
        """The robot must get from the idle's first pose to each clip, and back from its last."""
        limits = self.limits.select(repertoire.joint_names)
        home = repertoire.first_pose(limits)
        for piece in repertoire.clips.values():
            first, last = on_robot(piece.clip.curve, limits, home).positions[[0, -1]]
            try:
                self.own_moves.between(home, first, limits)
                self.own_moves.between(last, home, limits)
            except SafetyError as error:
                raise SafetyError(f'clip "{piece.name}": {error}') from None


def _lasting(motion: Motion) -> Motion:
    if len(motion) > 1:
        return motion
    twice = [0, 0]
    return replace(
        motion,
        times=motion.times[0] + np.array([0.0, _POSE_SECONDS]),
        positions=motion.positions[twice],
        root=None if motion.root is None else motion.root[twice],
        frames=motion.frame_numbers[twice],
    )
