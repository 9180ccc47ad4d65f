"""Joint positions about the URDF's own axes, from the motion of each bone against its base.

A bone's rotation away from rest, as its base bone sees it, is the product of its joints' rotations
about their axes at rest. A constant change of basis on each side brings that product to the
canonical form of `geometry.hinges`, where the angles have closed forms. The bones' own axes, the
rig's rotation and its scale all go into that one constant matrix, so a frame costs one matrix
product for each bone.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...model.arrays import Array
from ...model.geometry.branches import follow_branches
from ...model.geometry.hinges import Gimbals, Hinges, swing, twist, two_angles
from ...model.geometry.turns import follow_turns, nearest_turn
from ...model.rig import BoneFrames, Rig
from ...model.robot.limits import Limits
from .bone_pairs import BonePairs
from .bones import rest_frames
from .groups import BoneGroup
from .large_steps import LargeSteps
from .match.candidate import Candidate
from .rig_extras import hinted_angles
from .slider import Slider

_GIMBAL_ROWS = 7  # of `Gimbals.angles`: two solutions and the lock
_BLOCK_VALUES = 100_000  # unwrapped at a time, so that a long clip needs little working memory
_TIE_BREAK = 1e-6  # of two solutions inside the limits, the nearer to rest
_NO_SHIFT = 1e-12  # m^2


class FrameValues(NamedTuple):
    """Joint values frame by frame, before turns and branches are chosen. Frames are last.

    Attributes:
        values: (rows, frames) from rest: hinges with one solution, slides, and for each three-hinge
            group both solutions and the lock.
        misses: (3, groups, frames): rad, m, and relative scale.
    """

    values: Array
    misses: Array


class ExactSolver:
    """Solves each bone's motion for its joints, in closed form.

    `axis_names` are the rows that `positions` returns; `groups` the rows of the misses.
    """

    def __init__(self, rig: Rig, match: Candidate, limits: Limits) -> None:
        self._rig = rig
        self._match = match
        # Sorted by their number of hinges, the groups of each kind are one slice of every array.
        self.groups = sorted(match.pairing.groups, key=lambda group: len(group.hinges))
        counts = [len(group.hinges) for group in self.groups]
        starts = np.searchsorted(counts, range(5)).tolist()
        self._no_hinge, self._one_hinge, self._two_hinges, self._three_hinges = (
            slice(starts[count], starts[count + 1]) for count in range(4)
        )
        hinges = [group.hinges[0] for group in self.groups[self._one_hinge]]
        hinges += [
            group.hinges[index] for index in (0, 1) for group in self.groups[self._two_hinges]
        ]
        slides = [axis for group in self.groups for axis in group.slides]
        balls = [axis for group in self.groups[self._three_hinges] for axis in group.hinges]
        self.axis_names = tuple(axis.name for axis in hinges + slides + balls)
        self._first_slide = len(hinges)
        self._first_ball = len(hinges) + len(slides)

        self._rest = np.array([match.skeleton.rest[name] for name in self.axis_names])
        limits = limits.select(self.axis_names)
        self._lower = limits.lower - self._rest
        self._upper = limits.upper - self._rest
        self._large_steps = LargeSteps(self._lower, self._upper)
        self._bones = BonePairs(rig, [(group.base_bone, group.bone) for group in self.groups])
        self._prepare_groups()
        self.reset()

    def _prepare_groups(self) -> None:
        skeleton, placement = self._match.skeleton, self._match.placement
        rest = rest_frames(self._rig)
        count = len(self.groups)
        all_hinges = []
        self._sliders: list[Slider] = []
        self._to_canonical = np.zeros((count, 12, 12))
        self._rest_heads = np.zeros((count, 3, 1))
        self._levers = np.zeros((count, 1))
        for row, group in enumerate(self.groups):
            axes = [skeleton.direction[axis.name] for axis in group.hinges]
            hinges = Hinges.about(axes or [np.eye(3)[2]])
            all_hinges.append(hinges)
            base, child = rest[group.base_bone], rest[group.bone]
            # canonical rotation = left @ (the bone's axes in its base's frame) @ right
            left = (placement.rotation @ hinges.first_basis).T @ base[:, :3]
            right = child[:, :3].T @ placement.rotation @ hinges.last_basis
            self._to_canonical[row, :9, :9] = np.einsum("ik,lj->ijlk", left, right).reshape(9, 9)
            self._to_canonical[row, 9:, 9:] = left / placement.scale
            offset = base[:, :3].T @ (child[:, 3] - base[:, 3])
            self._rest_heads[row, :, 0] = left @ offset / placement.scale
            head = placement.to_robot(child[:, 3])
            if group.slides:
                self._sliders.append(Slider(skeleton, group, row, hinges, head))
            else:
                self._levers[row] = self._lever(group, head)

        balls = all_hinges[self._three_hinges]
        self._gimbals = Gimbals(balls) if balls else None
        # Three hinges at right angles reach every rotation, and need no test for it.
        self._limited = slice(count)
        if self._gimbals and self._gimbals.square:
            self._limited = slice(self._three_hinges.start)
        reaches = np.array([hinges.reach for hinges in all_hinges])
        self._least_swing, self._most_swing = reaches[self._limited].T[..., None]

    def _lever(self, group: BoneGroup, head: Array) -> float:
        """Return the head's distance from the axes, which bounds how far they can move it."""
        skeleton = self._match.skeleton
        uncertainty = min(self._match.fit.worst, skeleton.tolerance)  # of the axes in the rig
        lever = 0.0
        for axis in group.hinges:
            as_placed = skeleton.distance_from_axis(axis, head) + uncertainty
            at_most = skeleton.distance_from_axis(axis, skeleton.origin[group.link])
            lever += min(as_placed, at_most + skeleton.tolerance)
        return lever

    def reset(self) -> None:
        """Forget the frames so far."""
        start = np.clip(0.0, self._lower, self._upper)
        self._history = np.stack([start, start], axis=1)  # the last two frames
        self._first = True
        self._large_steps.reset()

    def measure(self, frames: BoneFrames) -> FrameValues:
        """Return the joint values and the residuals of each frame by itself."""
        local, stretch = self._bones.relative(frames)
        canonical = self._to_canonical @ local
        shifts = canonical[:, 9:] - self._rest_heads
        rotations = canonical[:, :9].reshape(-1, 3, 3, len(frames)).transpose(1, 2, 0, 3)
        twists = twist(rotations[:, :, : self._one_hinge.stop])
        swings = swing(rotations[:, :, self._limited])

        values = [twists[self._one_hinge]]
        if self._two_hinges.stop > self._two_hinges.start:
            values += two_angles(rotations[:, :, self._two_hinges])
        for slider in self._sliders:
            travel, shifts[slider.row] = slider.split(
                rotations[:, :, slider.row], shifts[slider.row]
            )
            values.append(travel)
        if self._gimbals:
            solutions = self._gimbals.angles(rotations[:, :, self._three_hinges])
            values.append(solutions.reshape(-1, len(frames)))

        misses = np.zeros((3, len(self.groups), len(frames)), dtype=np.float32)
        misses[0, self._limited] = np.maximum(self._least_swing - swings, swings - self._most_swing)
        if self._no_hinge.stop:
            misses[0, self._no_hinge] = np.hypot(swings[self._no_hinge], twists[self._no_hinge])
        shifts *= shifts
        if shifts.max() > _NO_SHIFT:
            # A head on a lever moves by at most its arc, and never by more than twice the lever.
            allowance = np.repeat(2 * self._levers, len(frames), axis=1)
            allowance[self._one_hinge] *= np.abs(twists[self._one_hinge]).clip(max=2.0) / 2
            misses[1] = np.sqrt(shifts.sum(axis=1)) - allowance
        if stretch is not None:
            misses[2] = stretch
        return FrameValues(np.concatenate(values), np.maximum(misses, 0, out=misses))

    def hinted_steps(self, frames: BoneFrames) -> Array:
        """Return (axes, frames): the large keyed steps so far, about each hinge."""
        skeleton, placement = self._match.skeleton, self._match.placement
        steps = np.zeros((len(self.axis_names), len(frames)))
        for group in self.groups:
            for axis in group.hinges:
                direction = placement.rotation @ skeleton.direction[axis.name]
                row = self.axis_names.index(axis.name)
                steps[row] = hinted_angles(
                    self._rig, frames, group.bone, group.base_bone, direction
                )
        return steps

    def separate_positions(self, values: Array) -> Array:
        """Return positions for frames far apart: each alone, inside the limits if it can be."""
        # The middle of the turn that holds most of the range, and is otherwise nearest to rest.
        ends = self._lower + np.pi, self._upper - np.pi
        middles = np.clip(0.0, *ends)
        narrow = ends[0] > ends[1]
        middles[narrow] = (self._lower[narrow] + self._upper[narrow]) / 2

        hinges = nearest_turn(values[: self._first_slide], middles[: self._first_slide, None])
        slides = values[self._first_slide : self._first_ball]
        frames = values.shape[1]
        solutions = values[self._first_ball :].reshape(-1, _GIMBAL_ROWS, frames)[:, :6]
        lower, upper, middle = (
            part[self._first_ball :].reshape(-1, 1, 3, 1)
            for part in (self._lower, self._upper, middles)
        )
        both = nearest_turn(solutions.reshape(-1, 2, 3, frames), middle)
        costs = (np.abs(both - np.clip(both, lower, upper)) + _TIE_BREAK * np.abs(both)).sum(axis=2)
        balls = np.where(costs[:, :1] <= costs[:, 1:], both[:, 0], both[:, 1]).reshape(-1, frames)
        return np.asarray(np.concatenate([hinges, slides, balls]) + self._rest[:, None])

    def positions(self, values: Array, hints: Array | None = None) -> Array:
        """Return (axes, frames) from `FrameValues.values`, continuous with the call before."""
        lower, upper, history, first = self._lower, self._upper, self._history, self._first
        result = np.empty((len(self.axis_names), values.shape[1]))
        block = max(1, _BLOCK_VALUES // values.shape[1])
        for start in range(0, self._first_slide, block):
            rows = slice(start, min(start + block, self._first_slide))
            result[rows] = follow_turns(
                values[rows], lower[rows], upper[rows], history[rows, 1], first
            )
        slides = slice(self._first_slide, self._first_ball)
        result[slides] = values[slides]
        for ball, start in enumerate(range(self._first_ball, len(result), 3)):
            rows = slice(start, start + 3)
            at = self._first_ball + _GIMBAL_ROWS * ball
            solutions = values[at : at + _GIMBAL_ROWS]
            result[rows] = follow_branches(
                solutions, lower[rows], upper[rows], history[rows], first
            )
        self._large_steps.correct(result, hints, history[:, 1], first)

        earlier = result[:, :1] if first else history[:, 1:]
        self._history = np.concatenate([earlier, result[:, -2:]], axis=1)[:, -2:]
        self._first = False
        result += self._rest[:, None]
        return result
