"""Convert a sender's bone frames to robot poses, by solving or by retargeting."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...authoring.solve.solver import Solved, Solver
from ...model.arrays import Array
from ...model.errors import InputError, Pose2RoboWarning, SafetyError
from ...model.rig import BoneFrames, Rig
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from .settings import LiveSettings

_SECONDS_BETWEEN_RESIDUALS = 5.0

Tell = Callable[[str], None]


@dataclass(frozen=True, eq=False)
class PoseBatch:
    """The robot's poses for some live frames.

    With a robot, `joint_names` are among its pose vector's: a mimic joint stands for its leader.

    Attributes:
        numbers: (frames,), the frame numbers.
        positions: (frames, joints), in rad or m.
        roots: (frames, 7) root poses, or None.
    """

    joint_names: tuple[str, ...]
    numbers: Array
    positions: Array
    roots: Array | None


class PoseSource(Protocol):
    """Converts one sender's frames to poses. `summary` says how its rig was matched."""

    summary: list[str]

    def solve(self, frames: BoneFrames) -> PoseBatch:
        """Convert frames to poses. Raises InputError."""

    def tell_residuals(self, now: float) -> None:
        """Name the worst thing that the last frames did and the robot cannot, but not too often."""


def match_sender(
    rig: Rig,
    first: BoneFrames,
    robot: Robot | None,
    limits: Limits | None,
    live: LiveSettings,
    tell: Tell,
) -> PoseSource:
    """Match the rig on its `first` frames. `tell` gets each warning. Raises InputError."""
    with _warnings_to(tell):
        if not live.retarget:
            return _SolvedPoses(rig, first[:1], robot, limits, live, tell)
        assert robot is not None
        return _RetargetedPoses(rig, first[:1], robot, limits, live.body_map)


@contextmanager
def _warnings_to(tell: Tell) -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Pose2RoboWarning)
        yield
    for warning in caught:
        tell(str(warning.message))


def _require_finite(values: Array, source: str) -> None:
    if not np.isfinite(values).all():
        raise InputError(f"{source}: a pose has no joint angles; look for a zero scale")


class _SolvedPoses:
    """Solves a rig of the robot itself. The limits choose among a joint's turns and branches."""

    def __init__(
        self,
        rig: Rig,
        first: BoneFrames,
        robot: Robot | None,
        limits: Limits | None,
        live: LiveSettings,
        tell: Tell,
    ) -> None:
        self._solver = Solver(
            rig, robot, mapping=live.mapping, rest=live.rest, sample=first, limits=limits
        )
        self.summary = list(self._solver.summary)
        self._source = rig.source
        self._tell = tell
        self._quiet_until = -np.inf
        self._solved: Solved | None = None
        self._last: PoseBatch | None = None
        self._is_holding = False
        self._joint_names = self._solver.joint_names
        self._leaders = None
        if robot is not None and not set(self._joint_names) <= set(robot.joint_names):
            self._leaders = robot.leader_map(self._joint_names)
            self._joint_names = self._leaders.joint_names

    def solve(self, frames: BoneFrames) -> PoseBatch:
        try:
            self._solved = self._solver.step(frames)
        except SafetyError as error:
            return self._hold(frames, error)
        self._is_holding = False
        positions = self._solved.positions
        _require_finite(positions, self._source)
        if self._leaders is not None:
            positions = self._leaders.positions(positions)
        self._last = PoseBatch(self._joint_names, frames.numbers, positions, self._solved.root)
        return self._last

    def _hold(self, frames: BoneFrames, error: SafetyError) -> PoseBatch:
        """Repeat the last pose while a linkage is out of reach, so that the take goes on."""
        last = self._last
        if last is None:
            raise error
        if not self._is_holding:
            self._is_holding = True
            self._tell(f"{error}; holding the last pose until then")
        rows = [-1] * len(frames)
        roots = None if last.roots is None else last.roots[rows]
        return PoseBatch(last.joint_names, frames.numbers, last.positions[rows], roots)

    def tell_residuals(self, now: float) -> None:
        if self._solved is None or now < self._quiet_until:
            return
        if lines := self._solved.warnings:
            self._quiet_until = now + _SECONDS_BETWEEN_RESIDUALS
            self._tell(lines[0])


class _RetargetedPoses:
    """Retargets a person's rig to a humanoid."""

    def __init__(
        self, rig: Rig, first: BoneFrames, robot: Robot, limits: Limits | None, body_map: str | None
    ) -> None:
        from ...authoring.retarget.live import LiveRetargeter

        self._retargeter = LiveRetargeter(rig, first, robot, limits, body_map)
        self._source = rig.source
        self._last: tuple[BoneFrames, Array, Array | None] | None = None
        count = len(self._retargeter.joint_names)
        self.summary = [f"retargeting it to {count} joints of {robot.name}; balance is not checked"]

    def solve(self, frames: BoneFrames) -> PoseBatch:
        fits = [self._fit(frames[row : row + 1]) for row in range(len(frames))]
        positions = np.concatenate([position for position, _ in fits])
        roots = [root for _, root in fits if root is not None]
        names = self._retargeter.joint_names
        return PoseBatch(names, frames.numbers, positions, np.concatenate(roots) if roots else None)

    def tell_residuals(self, now: float) -> None:
        """Do nothing: a best fit always has residuals, so none is worth a warning."""

    def _fit(self, frame: BoneFrames) -> tuple[Array, Array | None]:
        """Retarget one frame, or reuse the last result if the frame is repeated.

        A heartbeat repeats a frame, and fitting that again would make a held pose creep.
        """
        if self._last is None or not _is_same_frame(frame, self._last[0]):
            _require_finite(frame.pose, self._source)
            positions, root = self._retargeter.solve(frame)
            _require_finite(positions, self._source)
            self._last = (frame, positions, root)
        return self._last[1:]


def _is_same_frame(one: BoneFrames, other: BoneFrames) -> bool:
    return (
        np.array_equal(one.numbers, other.numbers)
        and np.array_equal(one.world, other.world)
        and np.array_equal(one.pose, other.pose)
    )
