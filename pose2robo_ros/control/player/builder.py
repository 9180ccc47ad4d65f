"""Make motions into a library of clips: check them, and fit them, before anything moves."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...model.errors import InputError, SafetyError, listing, warn
from ...model.motion import Motion
from ...trajectory.curve.root import RootCurve, root_at
from ...trajectory.preparation.preparation import Preparation
from ...trajectory.safety.ease import from_rest
from ..drive.plan import on_robot
from .clip import Clip, Poses, at_speed, in_leaders, robot_clip, to_send, without_joints
from .cycle import closed_cycle, cyclic_clip, repeated
from .events import Script, warn_of_drift
from .library import ClipLibrary
from .moves import Moves
from .prepared_clip import PreparedClip, flowing_form
from .show_file import ShowFile

if TYPE_CHECKING:
    from ...trajectory.fit.result import Fit

_POSE_SECONDS = 1.0  # for which a clip of one frame is held, in a show or a loop
_SAME_DURATION = 0.01  # s: the time between two rows of a fit


@dataclass(frozen=True)
class ClipOptions:
    """How motions are changed on their way to a player.

    Attributes:
        speed: The multiple of its own speed at which a motion is played.
        fit: Slow a motion where it breaks a limit, in place of refusing it.
        clamp, smooth: As for `Preparation.fit`. Each needs `fit`.
        balance: Change a motion so that a legged robot stays up. It implies `fit`.
        ignore: Joints that are neither checked nor sent.
        rehearse: Is given each motion as it will be played, and raises SafetyError to refuse it.

    Raises:
        InputError: If an option of the fit is given without it.
    """

    speed: float = 1.0
    fit: bool = False
    clamp: bool = False
    smooth: float | None = None
    balance: bool = False
    ignore: tuple[str, ...] = ()
    rehearse: Callable[[Motion], None] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "fit", self.fit or self.balance)
        for name in ("clamp", "smooth"):
            if getattr(self, name) and not self.fit:
                raise InputError(f"`{name}=` needs `fit=True`; add it")

    @property
    def reshapes(self) -> bool:
        """Whether even a motion within the limits is changed."""
        return self.smooth is not None or self.balance


class ClipBuilder:
    """Makes the library of a clip or a show, for one robot. Its methods raise SafetyError.

    Args:
        preparation: What every motion must pass.
        options: How motions are changed.
        say: Is given what a person should know, a line at a time and each line once.
        standing: Where the robot's joints are, for those that a motion lacks. Else at neutral.
    """

    def __init__(
        self,
        preparation: Preparation,
        options: ClipOptions,
        say: Callable[[str], None],
        standing: Mapping[str, float] | None = None,
    ) -> None:
        self._preparation = preparation
        self._options = options
        self._say = say
        self._standing = standing or {}
        self._limits = preparation.limits_at(standing)
        self._said: set[str] = set()

    @cached_property
    def moves(self) -> Moves:
        """The planner that finds and checks the moves between this robot's clips."""
        return Moves(self._preparation)

    def single(
        self, name: str, authored: Motion, sound: Path | None = None, loop: bool = False
    ) -> ClipLibrary:
        """Prepare one clip for a robot. A loop that is no cycle comes to rest after each pass."""
        motion = at_speed(_lasting(authored) if loop else authored, self._options.speed)
        clip, fit = self._fitted(motion) if self._options.fit else self._checked(motion)
        script = self._script(name, clip.poses, motion, fit, sound)
        if not loop:
            return ClipLibrary.of_one(PreparedClip(script, clip), loop)
        return ClipLibrary.of_one(self._cycle(script, motion) or self._eased(script, clip), loop)

    def preview(
        self, name: str, authored: Motion, sound: Path | None = None, loop: bool = False
    ) -> ClipLibrary:
        """Prepare one clip to be shown as it is. What a robot would refuse is only warned of."""
        preparation = self._preparation
        motion = at_speed(_lasting(authored) if loop else authored, self._options.speed)
        fit = None
        if self._options.fit:
            fit = self._fit(motion)
            self._tell(fit.lines())
        elif motion.joint_names:
            report = preparation.check(motion)
            problems = [each.line() for each in report.violations[:1]] or report.robot_refusals
            if problems:
                warn(f"a robot would refuse this: {problems[0]}; see `pose2robo check`")
        whole = motion if fit is None else fit.motion
        shown = in_leaders(whole, preparation.robot)
        if loop:
            shown = closed_cycle(shown, preparation.limits) or shown
        script = self._script(name, Poses(shown, preparation.limits), motion, fit, sound)
        if fit is not None:
            script = replace(script, fit_map=fit.time_map)
        return _unchecked_library(script, whole, loop)

    def show(self, show: ShowFile, motions: Sequence[Motion]) -> ClipLibrary:
        """Prepare a show from the motions of its entries. The error names all that fail."""
        clips = []
        problems = []
        for entry, motion in zip(show.entries, motions, strict=True):
            try:
                clips.append(self._show_clip(entry.name, motion, entry.sound, entry is show.idle))
            except SafetyError as error:
                problems.append(f'{entry.place.place}: clip "{entry.name}": {error}')
        if problems:
            raise SafetyError("\n".join(problems))
        idle = clips.pop(0) if show.idle else None
        library = ClipLibrary(idle, {prepared.name: prepared for prepared in clips}, show.clips)
        self._require_ways(library)
        return library

    def _show_clip(
        self, name: str, authored: Motion, sound: Path | None, loops: bool
    ) -> PreparedClip:
        motion = at_speed(_lasting(authored), self._options.speed)
        clip, fit = self._fitted_if_needed(motion)
        script = self._script(name, clip.poses, motion, fit, sound)
        if loops and (cycle := self._cycle(script, motion)):
            return cycle
        flowing = flowing_form(clip, self._limits, self.moves, is_cycle=False)
        return replace(self._eased(script, clip), flowing=flowing)

    def _eased(self, script: Script, clip: Clip) -> PreparedClip:
        return PreparedClip(script, clip, resting=from_rest(clip.curve, self._limits))

    def _cycle(self, script: Script, motion: Motion) -> PreparedClip | None:
        """Make the motion a loop that runs through its seam at speed. None if it cannot be."""
        preparation = self._preparation
        cycle = closed_cycle(motion, preparation.limits)
        if cycle is None:
            return None
        names = self._to_send(motion).joint_names
        clip = None
        if not self._options.reshapes:
            clip = cyclic_clip(cycle, names, preparation, self._standing)
        if clip is None and self._options.fit:
            clip = cyclic_clip(cycle, names, preparation, self._standing, self._fit)
        if clip is None or self._tips_in_a_loop(clip):
            return None
        flowing = flowing_form(clip, self._limits, self.moves, is_cycle=True)
        if flowing is None:
            return None
        self._tell([f"{motion.source}: loops without a stop, every {clip.curve.duration:.3f} s"])
        eased = self._eased(replace(script, poses=clip.poses), clip)
        return replace(eased, flowing=flowing, is_cycle=True)

    def _tips_in_a_loop(self, clip: Clip) -> bool:
        """Return whether a legged robot loses its balance when the cycle repeats.

        Closing a cycle changes it a little after its check.
        """
        if not self.moves.legged_body(clip.curve.joint_names):
            return False
        return bool(self.moves.problem(repeated(clip.curve, 2), clip.standing))

    def _fitted_if_needed(self, motion: Motion) -> tuple[Clip, Fit | None]:
        """Check a motion, and fit it only if it fails or the options change it.

        A clip that passes keeps its ends in motion, which a fit would ease.
        """
        if self._options.reshapes:
            return self._fitted(motion)
        try:
            return self._checked(motion)
        except SafetyError:
            return self._fitted(motion)

    def _checked(self, motion: Motion) -> tuple[Clip, None]:
        report = self._preparation.check(self._to_send(motion), self._standing)
        report.require()
        self._tell(report.lines())
        root = None if motion.root is None else RootCurve(motion.times, motion.root)
        clip = robot_clip(motion, report.trajectory, self._preparation, self._standing, root=root)
        return clip, None

    def _fitted(self, motion: Motion) -> tuple[Clip, Fit]:
        fit = self._fit(self._to_send(motion))
        self._tell(fit.lines())
        if self._options.balance:  # which moves the root too
            motion = replace(motion, root=root_at(fit.motion, fit.frame_times))
        root = _fitted_root(fit)
        clip = robot_clip(
            motion, fit.trajectory, self._preparation, self._standing, fit.time_map, root
        )
        return clip, fit

    def _fit(self, motion: Motion) -> Fit:
        options = self._options
        fit = self._preparation.fit(
            motion,
            self._standing,
            clamp=options.clamp,
            smooth=options.smooth,
            balance=options.balance,
        )
        if needed := [name for name in options.ignore if name in fit.motion.joint_names]:
            raise InputError(f"`balance=True` moves {listing(needed)}; take that out of `ignore=`")
        return fit

    def _to_send(self, motion: Motion) -> Motion:
        preparation = self._preparation
        return to_send(motion, preparation.robot, preparation.limits, self._options.ignore)

    def _script(
        self, name: str, poses: Poses, motion: Motion, fit: Fit | None, sound: Path | None
    ) -> Script:
        """Rehearse the motion if that is asked for, and make what is announced with it."""
        if self._options.rehearse is not None:
            self._options.rehearse(motion if fit is None else fit.motion)
        played = motion.times if fit is None else fit.frame_times
        if sound is not None:
            warn_of_drift(motion.source, played, authored=motion.times * self._options.speed)
        return Script(name, poses, sound, self._options.speed)

    def _require_ways(self, library: ClipLibrary) -> None:
        """Raise SafetyError unless the robot can get from the idle to each clip, and back."""
        limits = self._limits.select(library.joint_names)
        home = library.first_pose(limits)
        for prepared in library.clips.values():
            first, last = on_robot(prepared.clip.curve, limits, home).positions[[0, -1]]
            try:
                self.moves.between(home, first, limits, self._standing)
                self.moves.between(last, home, limits, self._standing)
            except SafetyError as error:
                raise SafetyError(f'clip "{prepared.name}": {error}') from None

    def _tell(self, lines: Sequence[str]) -> None:
        for line in lines:
            if line not in self._said:
                self._said.add(line)
                self._say(line)


def preview_without_robot(
    name: str, authored: Motion, speed: float, sound: Path | None, loop: bool
) -> ClipLibrary:
    """Prepare one clip to be shown as it is, where there is no robot to check it against."""
    motion = at_speed(_lasting(authored) if loop else authored, speed)
    if sound is not None:
        warn_of_drift(motion.source, motion.times, authored=motion.times * speed)
    shown = motion
    if loop:
        shown = closed_cycle(motion, None) or motion
    return _unchecked_library(Script(name, Poses(shown), sound, speed), motion, loop)


def _fitted_root(fit: Fit) -> RootCurve | None:
    """Return the fitted root on the clock of `fit.trajectory`.

    That may ease ends which the rows keep.
    """
    rows = fit.motion
    if rows.root is None:
        return None
    if fit.trajectory.duration <= rows.duration + _SAME_DURATION:
        return RootCurve(rows.times, rows.root)
    times = fit.trajectory.times
    authored = fit.authored.times - fit.authored.times[0]
    row_times = np.interp(fit.time_map.clip_time(times), authored, fit.frame_times)
    return RootCurve(times, RootCurve(rows.times, rows.root).at(row_times))


def _unchecked_library(script: Script, whole: Motion, loop: bool) -> ClipLibrary:
    clip = Clip(script.poses, without_joints(0.0, script.poses.motion.duration))
    return ClipLibrary.of_one(PreparedClip(script, clip), loop, unchecked=whole)


def _lasting(motion: Motion) -> Motion:
    """Return the motion or, if it has only one frame, that pose held for a while."""
    if len(motion) > 1:
        return motion
    twice = [0, 0]
    return replace(
        motion,
        times=motion.times[0] + np.array([0.0, _POSE_SECONDS]),
        positions=motion.positions[twice],
        root=None if motion.root is None else motion.root[twice],
        frames=motion.frame_numbers[twice],
        rate_is_known=True,
    )
