"""Retarget a live link: fit each frame from itself and the two before it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from os import PathLike

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import continuous_quats
from ...model.rig import BoneFrames, Rig
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from .body_map import read_body_map
from .clearances import Clearances
from .contact import RunningFloors, find_contacts
from .glitches import GLITCH_ANGLE
from .human import Human
from .humanoid import prepare_humanoid
from .mechanism import BASE, Postures
from .optimize import FROM_SEED, PAST_FRAMES, Schedule, Window, largest_speeds
from .seed import base_path, seed
from .support import depths_under_floor
from .targets import TargetMaker, Targets
from .tracks import Tracks
from .vectors import angle_between

_FROM_LAST_FRAME: Schedule = ((1.0, 0.02), (1.0, 0.1))
_MAX_GAP = 0.15  # s: frames further apart are a jump along the timeline, not a motion
_MAX_GLITCH = 0.08  # s: what lasts longer is real motion
_SMALL_CHANGE = 0.15  # rad
_LOST_ANGLE = 0.25  # rad: a segment this far off may be caught on the wrong branch
_LOST_SECONDS = 0.1
_OTHER_BRANCH = 2.0  # rad, in the joint that differs most
_SAME_BRANCH = 0.8
_GRAZE = 0.004  # leg lengths: the padding of the hulls
_ON_THE_WAY = np.array([[0.0], [0.5], [1.0]])


@dataclass(frozen=True, eq=False)
class _Past:
    """The last frame's number and tracks, and the targets and postures of the last two frames."""

    number: float
    tracks: Tracks
    targets: Targets
    postures: Postures


class LiveRetargeter:
    """Retargets frames as they come, with no view ahead.

    Raises InputError unless the rig is a person's and the robot a humanoid.

    While the timeline plays, each frame continues the last one within the velocity limits. After
    a jump along it, or a pose by hand, the frame is fitted alone.
    """

    def __init__(
        self,
        rig: Rig,
        first: BoneFrames,
        robot: Robot,
        limits: Limits | None = None,
        mapping: str | PathLike[str] | None = None,
    ) -> None:
        self._human = Human(rig, first, read_body_map(mapping).human)
        self._humanoid = prepare_humanoid(robot, limits, mapping)
        self._maker = TargetMaker(self._humanoid, self._human)
        self._floors = RunningFloors()
        self._fps = rig.fps
        self._past: _Past | None = None
        self._last_quat: Array | None = None
        self._last_fingers: tuple[float, Array] | None = None
        self._glitch_seconds = np.zeros(len(self._humanoid.directions))
        self._lost_seconds = np.zeros(len(self._humanoid.limbs))
        self._changing = np.zeros(len(self._humanoid.limbs), dtype=bool)
        self._clearances = Clearances.unknown(self._humanoid.shapes.pairs, 1)
        self.joint_names = self._humanoid.joint_names

    def solve(self, frames: BoneFrames) -> tuple[Array, Array | None]:
        """Return positions (frames, joints), and root poses (frames, 7) or None."""
        postures = Postures.join([self._step(frames[row : row + 1]) for row in range(len(frames))])
        root = self._humanoid.root_poses(postures)
        if root is not None:
            root[:, 3:] = continuous_quats(root[:, 3:], self._last_quat)
            self._last_quat = root[-1, 3:].copy()
        positions = self._humanoid.positions(postures.joints)
        self._move_fingers(frames, positions)
        return positions, root

    def _move_fingers(self, frames: BoneFrames, positions: Array) -> None:
        """Set the fingers in `positions`, within their velocity limits while the timeline plays."""
        names, wanted = self._humanoid.fingers.positions(self._human.closures(frames))
        if not names:
            return
        speeds = self._humanoid.all_limits.select(names).velocity
        columns = [self.joint_names.index(name) for name in names]
        for row, number in enumerate(frames.numbers.tolist()):
            if self._last_fingers is not None:
                last_number, last = self._last_fingers
                period = (number - last_number) / self._fps
                if 0 < period <= _MAX_GAP:
                    wanted[row] = np.clip(
                        wanted[row], last - period * speeds, last + period * speeds
                    )
            positions[row, columns] = wanted[row]
            self._last_fingers = (number, wanted[row])

    def _step(self, frame: BoneFrames) -> Postures:
        number = float(frame.numbers[0])
        tracks = self._human.tracks(frame)
        past = self._past
        if past and 0 < (period := (number - past.number) / self._fps) <= _MAX_GAP:
            targets = self._targets(Tracks.join([past.tracks, tracks]), period)
            targets = Targets.join([past.targets, self._without_glitches(past, targets, period)])
            postures = self._continued(past.postures, targets, period)
        else:
            targets = self._targets(tracks, 1 / self._fps)
            postures = self._alone(targets)
        if self._humanoid.legs:
            postures.position[-1:, 2] += depths_under_floor(self._humanoid, postures[-1:])
        self._past = _Past(number, tracks, targets[-PAST_FRAMES:], postures[-PAST_FRAMES:])
        return postures[-1:]

    def _targets(self, tracks: Tracks, period: float) -> Targets:
        contacts = find_contacts(tracks, self._floors.update(tracks, period), period)
        return self._maker.make(tracks, contacts, period)[-1:]

    def _without_glitches(self, past: _Past, targets: Targets, period: float) -> Targets:
        """Hold a direction that leaps at its last value, until it has stayed away for a while."""
        before = past.targets.directions[-1:]
        leaps = angle_between(before, targets.directions)[0] > GLITCH_ANGLE * max(1.0, 30 * period)
        self._glitch_seconds = np.where(leaps, self._glitch_seconds + period, 0.0)
        held = leaps & (self._glitch_seconds <= _MAX_GLITCH)
        return replace(targets, directions=np.where(held[:, None], before, targets.directions))

    def _alone(self, targets: Targets) -> Postures:
        window = Window(self._humanoid, targets, 1 / self._fps, clearances=self._clearances)
        if past := self._past:
            change = angle_between(past.targets.directions[-1], targets.directions[0])
            if change.max() < _SMALL_CHANGE:
                guess = self._carried_on(past.postures, Targets.join([past.targets, targets]))
                return window.improve(guess, _FROM_LAST_FRAME)
        return window.improve(seed(self._humanoid, targets), FROM_SEED)

    def _carried_on(self, past: Postures, targets: Targets) -> Postures:
        """Return the last posture, with its base moved and rotated as the person's hips were."""
        path = base_path(self._humanoid, targets[-2:])
        turn = targets.pelvis[-1] @ targets.pelvis[-2].T
        last = past[-1:]
        return Postures(last.position + path[1] - path[0], turn @ last.rotation, last.joints)

    def _continued(self, past: Postures, targets: Targets, period: float) -> Postures:
        humanoid = self._humanoid
        stride = period * largest_speeds(humanoid)
        last = past.joints[-1]
        guess = self._carried_on(past, targets)
        guess = replace(guess, joints=guess.joints + (last - past.joints[0]) / 2)
        known = self._clearances[np.zeros(len(targets), dtype=int)]
        window = Window(humanoid, targets, period, slice(-1, None), clearances=known)
        postures = window.improve(Postures.join([past, guess]), _FROM_LAST_FRAME)
        self._clearances = known[np.array([-1])]
        self._change_branches(postures.joints[-1], window.errors[-1], targets[-1:], period)
        postures.joints[-1] = np.clip(postures.joints[-1], last - stride, last + stride)
        postures.joints[-1] = self._short_of_collision(last, postures.joints[-1])
        return postures

    def _change_branches(
        self, joints: Array, errors: Array, targets: Targets, period: float
    ) -> None:
        """Send lost limbs towards the best branch, by changing `joints` in place.

        With no view ahead, a limb can end up on a branch that a clip's fit would not have taken.
        Once it is sent to another it keeps going, although it fits worse on the way.
        """
        limbs = self._humanoid.limbs
        lost = errors[: 2 * len(limbs)].reshape(-1, 2).max(axis=1) > _LOST_ANGLE
        self._lost_seconds = np.where(lost, self._lost_seconds + period, 0.0)
        overdue = self._lost_seconds > _LOST_SECONDS
        if not (overdue | self._changing).any():
            return
        best = seed(self._humanoid, targets).joints[0]
        for row, limb in enumerate(limbs):
            distance = np.abs(best - joints)[limb.columns].max(initial=0.0)
            sets_out = overdue[row] and distance > _OTHER_BRANCH
            self._changing[row] = sets_out or (self._changing[row] and distance > _SAME_BRANCH)
            if self._changing[row]:
                joints[limb.columns] = best[limb.columns]

    def _short_of_collision(self, last: Array, wanted: Array) -> Array:
        """Go as far as no parts overlap on the way. Only the limbs in question hold back."""
        humanoid = self._humanoid
        shapes = humanoid.shapes
        mechanism = humanoid.mechanism
        touching = np.minimum(shapes.clearances, 0.0) - _GRAZE * humanoid.size
        joints = np.array(wanted)
        for share in (0.5, 0.5, 0.0, 0.0):
            known = self._clearances[np.zeros(len(_ON_THE_WAY), dtype=int)]
            found = known.closer_than(touching, last + _ON_THE_WAY * (joints - last))
            # A pair that overlaps already must be free to come apart.
            new = np.setdiff1d(found.pairs, found.pairs[found.frames == 0])
            if not len(new):
                return joints
            between = mechanism.by_unknowns(shapes.pairs.moves[new])[:, BASE:].any(axis=0)
            joints[between] = (last + share * (joints - last))[between]
        return last
