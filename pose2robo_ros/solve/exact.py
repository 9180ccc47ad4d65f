"""Joint positions about the URDF's own axes, from the motion of each bone against its base."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..geometry.branches import follow_branches
from ..geometry.hinges import Hinges, swing, three_angles, twist, two_angles
from ..geometry.rotations import nearest_rotation
from ..geometry.turns import follow_turns
from ..rig import BoneFrames, Rig
from ..robot.limits import Limits
from .alignment import Reading
from .bones import ARMATURE, rest_frames, volumes
from .groups import Group
from .skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Measured:
    """What frames say one by one, before turns and branches are chosen. Frames are last.

    values: (rows, frames) from rest: hinges with one solution, slides, and for each three-hinge
    group both solutions and the lock. misses: (3, groups, frames): rad, m, and relative scale.
    """

    values: Array
    misses: Array


@dataclass(frozen=True, eq=False)
class _Slider:
    """A group's slides, in its canonical frame."""

    group: int
    directions: Array
    inverse: Array
    lever: Array  # from the hinges' pivot to the bone's head
    at_rest: Array
    after_hinges: bool


class ExactSolver:
    """`axis_names` are the rows that `positions` returns; `groups` the rows of the misses."""

    def __init__(self, rig: Rig, skeleton: Skeleton, reading: Reading, limits: Limits) -> None:
        self._rig, self._skeleton, self._placement = rig, skeleton, reading.placement
        self._blur = min(reading.fit.worst, skeleton.tolerance)  # of where the axes are in the rig
        self.groups = sorted(reading.pairing.groups, key=lambda group: len(group.hinges))
        counts = [len(group.hinges) for group in self.groups]
        self._none, self._one, self._two, self._three = (
            slice(sum(count < n for count in counts), sum(count <= n for count in counts))
            for n in range(4)
        )
        hinges = [
            axis for group in self.groups[self._one] for axis in group.axes if not axis.slides
        ]
        hinges += [group.hinges[index] for index in (0, 1) for group in self.groups[self._two]]
        slides = [axis for group in self.groups for axis in group.slides]
        balls = [axis for group in self.groups[self._three] for axis in group.hinges]
        self.axis_names = tuple(axis.name for axis in hinges + slides + balls)
        self._turning, self._single = len(hinges), len(hinges) + len(slides)
        self._rest = np.array([skeleton.rest[name] for name in self.axis_names])
        chosen = limits.select(self.axis_names)
        self._lower, self._upper = chosen.lower - self._rest, chosen.upper - self._rest

        bones = sorted({bone for group in self.groups for bone in (group.bone, group.base_bone)})
        self._bones = np.array(bones)
        self._children = np.array([bones.index(group.bone) for group in self.groups])
        self._bases = np.array([bones.index(group.base_bone) for group in self.groups])
        # Where each bone's numbers stand in a frame's flat pose: (column, row, bone).
        self._places = np.arange(12).reshape(3, 4).T[..., None] + 12 * np.maximum(self._bones, 0)
        lengths = np.linalg.norm(rig.rest[self._bones, :, :3], axis=1).T
        self._rest_lengths = np.where(self._bones == ARMATURE, 1.0, lengths)[..., None]
        self._prepare_groups()
        self.reset()

    def _prepare_groups(self) -> None:
        skeleton, placement, rest = self._skeleton, self._placement, rest_frames(self._rig)
        count = len(self.groups)
        self._hinges: list[Hinges] = []
        self._sliders: list[_Slider] = []
        self._to_canonical = np.zeros((count, 12, 12))
        self._rest_heads = np.zeros((count, 3, 1))
        self._levers = np.zeros((count, 1))
        for row, group in enumerate(self.groups):
            axes = [skeleton.direction[axis.name] for axis in group.hinges]
            hinges = Hinges.about(axes or [np.eye(3)[2]])
            base, child = rest[group.base_bone], rest[group.bone]
            left = (placement.turn @ hinges.first_basis).T @ base[:, :3]
            right = child[:, :3].T @ placement.turn @ hinges.last_basis
            # Takes the bone's axes and head, by columns, from its base's frame to canonical rows.
            self._to_canonical[row, :9, :9] = np.einsum("ik,lj->ijlk", left, right).reshape(9, 9)
            self._to_canonical[row, 9:, 9:] = left / placement.scale
            offset = base[:, :3].T @ (child[:, 3] - base[:, 3])
            self._rest_heads[row, :, 0] = left @ offset / placement.scale
            self._hinges.append(hinges)
            head = placement.to_robot(child[:, 3])
            if group.slides:
                self._sliders.append(self._slider(row, group, hinges, head))
            else:
                self._levers[row] = self._lever(group, head)
        self._least_swing, self._most_swing = np.array([h.reach for h in self._hinges]).T[..., None]

    def _lever(self, group: Group, head: Array) -> float:
        """How far the head is off the axes, so how far it may rightly move as they turn."""
        skeleton = self._skeleton
        return sum(
            min(
                skeleton.distance_from_axis(axis, head) + self._blur,
                skeleton.distance_from_axis(axis, skeleton.origin[group.link]) + skeleton.tolerance,
            )
            for axis in group.hinges
        )

    def _slider(self, row: int, group: Group, hinges: Hinges, head: Array) -> _Slider:
        skeleton = self._skeleton
        after = bool(group.hinges) and group.axes[-1].slides
        basis = hinges.last_basis if after else hinges.first_basis
        directions = basis.T @ np.array([skeleton.direction[axis.name] for axis in group.slides]).T
        lever = np.zeros(3)
        if group.hinges:
            pivot = skeleton.origin[group.hinges[0].joint.child]
            if any(skeleton.distance_from_axis(axis, pivot) > 1e-6 for axis in group.hinges):
                raise InputError(
                    f'{self._rig.source}: bone "{self._rig.bone_names[group.bone]}" stands for a '
                    f"slide and for hinges whose axes do not meet; add a bone named "
                    f'"{group.hinges[0].joint.child}"'
                )
            lever = head - pivot
        inverse = np.linalg.pinv(directions)
        first, last = (lever @ hinges.first_basis)[:, None], lever @ hinges.last_basis
        return _Slider(row, directions, inverse, last, first, after)

    def reset(self) -> None:
        start = np.clip(0.0, self._lower, self._upper)
        self._history, self._first = np.stack([start, start], axis=1), True

    def measure(self, frames: BoneFrames) -> Measured:
        local, stretch = self._in_base_frames(frames)
        canonical = self._to_canonical @ local
        moved = canonical[:, 9:] - self._rest_heads
        rotations = canonical[:, :9].reshape(-1, 3, 3, len(frames)).transpose(1, 2, 0, 3)
        twists, swings = twist(rotations), swing(rotations)
        turn_miss = np.maximum(self._least_swing - swings, swings - self._most_swing)
        if self._none.stop:
            turn_miss[self._none] = np.hypot(swings[self._none], twists[self._none])
        values = [twists[self._one]]
        if self._two.stop > self._two.start:
            values += two_angles(rotations[:, :, self._two])
        for slider in self._sliders:
            rotation, shift = rotations[:, :, slider.group], moved[slider.group]
            if slider.after_hinges:
                shift = (rotation * (shift + slider.at_rest)[:, None]).sum(axis=0) - slider.lever[
                    :, None
                ]
            else:
                shift = shift + slider.at_rest - slider.lever @ rotation
            values.append(slider.inverse @ shift)
            moved[slider.group] = shift - slider.directions @ values[-1]
        for row in range(self._three.start, self._three.stop):
            both, lock = three_angles(self._hinges[row], rotations[:, :, row])
            values += [both.reshape(6, -1), lock[None]]
        shift_miss = np.sqrt((moved * moved).sum(axis=1))
        allowance = 2 * self._levers * np.ones(len(frames))
        allowance[self._one] *= np.abs(np.sin(twists[self._one] / 2))
        misses = np.array([turn_miss, shift_miss - allowance, stretch], dtype=np.float32)
        return Measured(np.concatenate(values), np.maximum(misses, 0, out=misses))

    def _in_base_frames(self, frames: BoneFrames) -> tuple[Array, Array]:
        """Each bone's axes and head in its base's frame (groups, 12, frames), and its stretch."""
        pose = frames.pose.reshape(len(frames), -1).T[self._places]
        if self._bones[0] == ARMATURE:
            pose[:, :, 0] = np.eye(4, 3)[..., None]
        axes = pose[:3]
        lengths = np.sqrt(np.einsum("crbf,crbf->cbf", axes, axes))
        axes /= np.maximum(lengths, 1e-30)[:, None]
        stretch = np.abs(lengths / self._rest_lengths - 1).max(axis=0)[self._children]
        volume = volumes(axes)
        child, base = pose.take(self._children, axis=2), axes.take(self._bases, axis=2)
        child[3] -= pose[3].take(self._bases, axis=1)
        local = np.einsum("krgf,crgf->gckf", base, child)
        if volume.min() < 1 - 1e-9:
            self._unshear(frames, volume, local)
        return local.reshape(len(self.groups), 12, -1), stretch

    def _unshear(self, frames: BoneFrames, volume: Array, local: Array) -> None:
        """Under a stretched parent a bone's axes are not square, but they are in its own frame."""
        if volume.min() < 1e-3:
            bone, frame = np.unravel_index(volume.argmin(), volume.shape)
            raise InputError(
                f"{self._rig.source}: frame {frames.numbers[frame]:g}: bone "
                f'"{self._rig.bone_names[self._bones[bone]]}" is mirrored or flat, which no joint '
                "can do; remove its negative or zero scale"
            )
        sheared = volume < 1 - 1e-9
        rows, at = (sheared[self._children] | sheared[self._bases]).nonzero()
        base_bones = self._bones[self._bases[rows]]
        child = frames.pose[at, self._bones[self._children[rows]], :, :3]
        base = frames.pose[at, base_bones, :, :3]
        base[base_bones == ARMATURE] = np.eye(3)
        inherited = np.linalg.solve(base, child)
        square = np.linalg.det(inherited / np.linalg.norm(inherited, axis=1)[:, None]) > 1 - 1e-8
        apart = nearest_rotation(base).transpose(0, 2, 1) @ nearest_rotation(child)
        relative = np.where(square[:, None, None], nearest_rotation(inherited), apart)
        local[rows, :3, :, at] = relative.transpose(0, 2, 1)

    def positions(self, values: Array) -> Array:
        """(axes, frames) from `Measured.values`, continuous with the call before."""
        turning, single, history = self._turning, self._single, self._history
        result = np.empty((len(self.axis_names), values.shape[1]))
        result[turning:single] = values[turning:single]
        # A few rows at a time, so that a long clip needs little working memory.
        step = max(1, 100_000 // values.shape[1])
        for start in range(0, turning, step):
            rows = slice(start, min(start + step, turning))
            result[rows] = follow_turns(
                values[rows], self._lower[rows], self._upper[rows], history[rows, 1], self._first
            )
        for ball in range(self._three.stop - self._three.start):
            rows, at = slice(single + 3 * ball, single + 3 * ball + 3), single + 7 * ball
            both, lock = values[at : at + 6].reshape(2, 3, -1), values[at + 6]
            result[rows] = follow_branches(
                both, lock, self._lower[rows], self._upper[rows], history[rows], self._first
            )
        earlier = result[:, :1] if self._first else history[:, 1:]
        self._history = np.concatenate([earlier, result[:, -2:]], axis=1)[:, -2:]
        self._first = False
        result += self._rest[:, None]
        return result
