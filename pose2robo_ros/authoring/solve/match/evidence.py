"""The evidence for a match: where the heads are, and what the bones rotate about."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....model.arrays import Array
from ....model.geometry.rotations import basis_about, nearest_rotation, rotvec_to_matrix
from ....model.rig import BoneFrames, Rig
from ....model.robot.limits import Limits
from ..bones import scene_metres
from ..groups import BoneGroup, Pairing
from ..skeleton import Skeleton
from .movement import Movement, with_attached_trees
from .names import NameHints, is_control

EXACT_HEAD = 1e-4  # of the robot's size: a head this near was placed by number, not by eye
_PLACED_ON_PURPOSE = 0.4  # of the tolerance: how near a fixed link's head is to its right distance
_MAX_AXIS_ERROR = 0.5  # rad; one joint that is simply animated wrongly counts only so much
UPRIGHT = np.cos(np.radians(10))


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that is known before the search. `skeleton` stands at the expected rest pose.

    Attributes:
        twins: The bones of a still copy of the rig.
        provided: The joints that need no bone.
    """

    rig: Rig
    skeleton: Skeleton
    limits: Limits
    sample: BoneFrames | None
    movement: Movement
    names: NameHints
    twins: frozenset[int]
    provided: frozenset[str]

    @cached_property
    def usable_bones(self) -> list[int]:
        """All but the controls, and the bones of a still twin."""
        return [
            bone
            for bone, name in enumerate(self.rig.bone_names)
            if bone not in self.twins and not is_control(name)
        ]

    @cached_property
    def tree(self) -> Rig:
        """The rig, with the parents that its motion shows."""
        return with_attached_trees(self.rig, self.movement)

    @cached_property
    def scene_metres(self) -> float:
        return scene_metres(self.rig, self.sample)

    def default_rotations(self) -> list[Array]:
        """Return the rotations that count as none: in the armature, and in the world."""
        if self.sample is None:
            return [np.eye(3)]
        return [np.eye(3), nearest_rotation(self.sample.world[0, :, :3]).T]

    def is_upright(self, rotation: Array) -> bool:
        """Return whether the robot stands upright under this rotation, in either of those."""
        if rotation[2, 2] > UPRIGHT:
            return True
        return bool(self.default_rotations()[-1][:, 2] @ rotation[:, 2] > UPRIGHT)


class Anchor(NamedTuple):
    """Where a head may be: at a link's origin, or anywhere along `direction` from there."""

    link: str
    direction: Array | None


def _anchors_of(skeleton: Skeleton, group: BoneGroup) -> list[Anchor]:
    """Return the places where a group's head may be.

    A bone for several joints may sit on any of them. The last joint is the likeliest.
    """
    anchors = [
        Anchor(axis.joint.child, skeleton.direction[axis.name]) for axis in reversed(group.axes)
    ]
    if not anchors or anchors[0].link != group.link:
        anchors.append(Anchor(group.link, None))
    return anchors


class Heads:
    """The matched bones' heads, and where they belong. The root's is first, if it has a link.

    Attributes:
        positions: (heads, 3), in the armature.
        anchors: For each head the same number of them.
        points: (heads, anchors, 3), on the robot.
        sliding: (heads, anchors), whether there is an axis.
        bases: (heads, anchors, 3, 3), whose rows point across, across and along the axis.
        edges: The rows of each base and the group below it, from the root outwards.
        binding: Which heads must fit. Riggers put the bones of fixed links anywhere.
        tips: The rows of fixed links below a joint, such as soles, at exactly the right distance.
    """

    def __init__(self, rig: Rig, skeleton: Skeleton, pairing: Pairing) -> None:
        self.groups = list(pairing.groups)
        if pairing.root_link:
            self.groups.insert(0, BoneGroup(pairing.root_link, pairing.root_bone, None, -1, ()))
        self.positions = rig.rest[[group.bone for group in self.groups], :, 3]

        anchors = [_anchors_of(skeleton, group) for group in self.groups]
        most = max(map(len, anchors))
        self.anchors = [row + row[:1] * (most - len(row)) for row in anchors]
        self.points = np.array([[skeleton.origin[a.link] for a in row] for row in self.anchors])
        self.sliding = np.array([[a.direction is not None for a in row] for row in self.anchors])
        self.bases = np.array([[_basis(a) for a in row] for row in self.anchors])

        row_of = {group.link: row for row, group in enumerate(self.groups)}
        self.edges = [
            (row_of[group.base_link], row)
            for row, group in enumerate(self.groups)
            if group.base_link
        ]
        self._lengths = {edge: self._measure(*edge) for edge in self.edges}
        self.metres_per_unit = self._ratio_of_lengths(skeleton)

        self.binding = np.array([bool(group.axes) for group in self.groups])
        for upper, lower in self.edges:
            if self.length_error(upper, lower) < _PLACED_ON_PURPOSE * skeleton.tolerance:
                self.binding[upper] = True
        self.tips = [
            lower
            for upper, lower in self.edges
            if self.groups[upper].axes
            and not self.binding[lower]
            and self.length_error(upper, lower) < EXACT_HEAD * skeleton.size
        ]

    def lengths(self, upper: int, lower: int) -> tuple[Array, float]:
        """Return the distances that two heads may have on the robot, and their own in the rig."""
        return self._lengths[upper, lower]

    def length_error(self, upper: int, lower: int) -> float:
        """Return by how many metres a limb's length is off. No rest pose changes that."""
        if not self.metres_per_unit:
            return np.inf
        wanted, found = self.lengths(upper, lower)
        return float(np.abs(wanted - found * self.metres_per_unit).min())

    def _measure(self, upper: int, lower: int) -> tuple[Array, float]:
        wanted = np.linalg.norm(self.points[lower][:, None] - self.points[upper], axis=2).ravel()
        return wanted, float(np.linalg.norm(self.positions[lower] - self.positions[upper]))

    def _ratio_of_lengths(self, skeleton: Skeleton) -> float:
        """Return the scale as a median over the limbs, weighted by length; 0 with no limb."""
        ratios = sorted(
            (wanted[0] / found, wanted[0])
            for wanted, found in self._lengths.values()
            if wanted[0] > skeleton.tolerance and found > 0
        )
        if not ratios:
            return 0.0
        weights = np.cumsum([length for _, length in ratios])
        return float(ratios[int(np.searchsorted(weights, weights[-1] / 2))][0])


def _basis(anchor: Anchor) -> Array:
    return np.eye(3) if anchor.direction is None else basis_about(anchor.direction).T


class AxisConditions:
    """Equations `p @ (R - I) @ q = 0` that hold if a bone's rotations R are its joints'.

    A rotation about one hinge leaves its axis q in place, which is two equations, with p across q.
    Two hinges keep the angle between their axes p and q, which is one. Three can do anything.
    A slide is treated as a rotation about its direction.
    """

    def __init__(self, skeleton: Skeleton, pairing: Pairing, movement: Movement) -> None:
        conditions: list[tuple[Array, Array, Array]] = []
        for group in pairing.groups:
            conditions += _conditions_of(skeleton, group, movement)
        self.count = len(conditions)
        self._p = np.array([p for p, _, _ in conditions]).reshape(-1, 3)
        self._q = np.array([q for _, _, q in conditions]).reshape(-1, 3)
        self._changes = np.zeros((0, 1, 3, 3))
        if conditions:
            # The equations are linear in the nine entries of R, so nine rows from an SVD have the
            # same sums of squares as any number of frames.
            flat = np.array([change for _, change, _ in conditions]).reshape(self.count, -1, 9)
            _, sizes, rows = np.linalg.svd(flat / np.sqrt(flat.shape[1]), full_matrices=False)
            self._changes = (sizes[..., None] * rows).reshape(self.count, -1, 3, 3)

    def errors(self, rotations: Array) -> Array:
        """Return (rotations, conditions, rows). The rows' norm is an axis's error in rad."""
        p = self._p @ rotations.transpose(0, 2, 1)
        q = self._q @ rotations.transpose(0, 2, 1)
        return np.asarray(np.einsum("tci,crij,tcj->tcr", p, self._changes, q))

    def misfits(self, rotations: Array) -> Array:
        """Return each axis's error (rotations, conditions), in rad."""
        errors = np.linalg.norm(self.errors(rotations), axis=2)
        return np.asarray(np.minimum(errors, _MAX_AXIS_ERROR))


def _conditions_of(
    skeleton: Skeleton, group: BoneGroup, movement: Movement
) -> list[tuple[Array, Array, Array]]:
    """Return a group's conditions: p, then R - I for each frame scaled to 1 rad, then q."""
    axes = [skeleton.direction[axis.name] for axis in group.hinges or group.slides]
    if len(axes) != 1 and len(group.hinges) != 2:
        return []
    motion = movement.between(group.base_bone, group.bone)
    if group.hinges and motion.rotates:
        change = (motion.rotation - np.eye(3)) / motion.angle
    elif not group.hinges and motion.moves and motion.travel > 1e-3:
        change = (rotvec_to_matrix(motion.shift) - np.eye(3)) / motion.travel
    else:
        return []
    if len(axes) == 2:
        return [(axes[0], change, axes[1])]
    return [(across, change, axes[0]) for across in basis_about(axes[0]).T[:2]]
