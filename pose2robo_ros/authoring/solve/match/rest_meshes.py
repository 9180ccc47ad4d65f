"""Read rest positions from the rig's meshes, by comparing them with the URDF's visuals.

Heads do not show how a last joint rests, nor a first one as against a rotated rig. But if the mesh
on the bone is the link's own visual, rotated about the joint's axis, that rotation is the answer.
Shapes are compared by their area moments, so it does not matter how an importer joined or split
them, or where it left their origins.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

import numpy as np

from ....model.arrays import Array
from ....model.errors import Pose2RoboError
from ....model.geometry.rotations import basis_about, rotvec_to_matrix
from ....model.geometry.surface_moments import (
    centroid_and_covariance,
    moved_moments,
    surface_moments,
)
from ....model.geometry.transforms import transform
from ....model.robot.model import Axis, Robot
from ....model.robot.parts import Shape
from ..bones import bone_ancestors
from ..groups import BoneGroup
from .candidate import Candidate
from .evidence import Evidence

# These are parts of the shape's own area or size.
_SAME_AREA = 0.01
_SAME_SHAPE = 0.01
_LOPSIDED = 0.01  # a shape whose centroid is nearer to the axis shows no direction
_SAME_ANGLE = 2e-3  # rad


def rest_from_meshes(
    evidence: Evidence, candidate: Candidate, joints: Collection[str]
) -> dict[str, float]:
    """Return the rest positions in rad that the meshes show, for those of the `joints` they can."""
    bodies = _Bodies(evidence, candidate)
    firsts = candidate.pairing.first_groups()
    bends = {}
    witnesses: set[BoneGroup | None] = set()
    for group in bodies.groups:
        axis = group.axes[0]
        if len(group.axes) > 1 or axis.slides or axis.name not in joints:
            continue
        # A first joint was fitted as a rotation of the rig, so it is the base that looks rotated.
        is_first = firsts == [group] and len(bodies.groups) > 1
        body = None if is_first else group
        angle = bodies.angle_about(body, axis)
        if angle is not None:
            bends[axis.name] = -angle if is_first else angle
            witnesses.add(body)
    if any(bends.values()):
        # Some importers lay every mesh on its side, so the other links' must be in place.
        others = [bodies.is_in_place(group) for group in bodies.groups if group not in witnesses]
        if False in others or True not in others:
            return {}
    return {name: candidate.skeleton.rest[name] + bend for name, bend in bends.items()}


def askew_meshes(evidence: Evidence, candidate: Candidate, joints: Collection[str]) -> list[str]:
    """Return the `joints` on the end of a limb whose meshes rest rotated off a joint's axis.

    No joint position gives that pose. It counts only if the other meshes are in place, since
    some importers misplace them throughout.
    """
    bodies = _Bodies(evidence, candidate)
    above = candidate.skeleton.above
    firsts = candidate.pairing.first_groups()
    ends = [group for group in bodies.groups if group.axes[0].name in joints]
    ends = [end for end in ends if end not in firsts and bodies.is_in_place(end) is False]
    if not ends:
        return []
    misplaced = [group for group in bodies.groups if bodies.is_in_place(group) is False]
    tops = [top for top in misplaced if not any(up.link in above[top.link] for up in misplaced)]
    limbs = [
        group
        for group in bodies.groups
        if any(top is group or top.link in above[group.link] for top in tops)
    ]
    rest_fits = any(bodies.is_in_place(group) for group in bodies.groups if group not in limbs)
    if not rest_fits or any(map(bodies.is_in_place, limbs)) or not all(map(bodies.is_askew, tops)):
        return []
    return [end.axes[0].name for end in ends]


class _Bodies:
    """The rigid bodies of a match: one for each group with joints, and None for the base."""

    def __init__(self, evidence: Evidence, candidate: Candidate) -> None:
        self._rig = evidence.tree
        self._candidate = candidate
        self.groups = [group for group in candidate.pairing.groups if group.axes]
        self._shapes = cache(self._read_shapes)

    def angle_about(self, body: BoneGroup | None, axis: Axis) -> float | None:
        """Return the rotation about the axis that takes the visuals to the meshes, if one does."""
        shapes = self._shapes(body)
        if shapes is None:
            return None
        (centre, spread), (wanted_centre, wanted_spread) = shapes
        skeleton = self._candidate.skeleton
        pivot, direction = skeleton.origin[axis.joint.child], skeleton.direction[axis.name]
        across = basis_about(direction)[:, :2]
        found = complex(*((centre - pivot) @ across))
        wanted = complex(*((wanted_centre - pivot) @ across))
        size_squared = np.trace(wanted_spread)
        if abs(wanted) ** 2 > _LOPSIDED**2 * size_squared:
            angle = float(np.angle(found * wanted.conjugate()))
        else:
            # The long side of a balanced shape gives the angle up to half a turn: take the nearer.
            found, wanted = _long_side(spread, across), _long_side(wanted_spread, across)
            if abs(wanted) < _LOPSIDED * size_squared:
                return None
            angle = float(np.angle(found * wanted.conjugate())) / 2
        rotation = rotvec_to_matrix(angle * direction)
        rotated = pivot + rotation @ (wanted_centre - pivot), rotation @ wanted_spread @ rotation.T
        if not _coincide((centre, spread), rotated):
            return None
        return angle if abs(angle) > _SAME_ANGLE else 0.0

    def is_in_place(self, body: BoneGroup) -> bool | None:
        """Return whether the meshes lie on the visuals, or None if they are other shapes."""
        shapes = self._shapes(body)
        return None if shapes is None else _coincide(*shapes)

    def is_askew(self, body: BoneGroup) -> bool:
        """Return whether the meshes are the visuals, rotated about the joint but not its axis."""
        shapes = self._shapes(body)
        if shapes is None or self.angle_about(body, body.axes[0]) is not None:
            return False
        pivot = self._candidate.skeleton.origin[body.axes[0].joint.child]
        # What no rotation about the pivot changes: the centroid's distance, and the principal axes.
        found, wanted = (
            (np.array(np.linalg.norm(centre - pivot)), np.diag(np.linalg.eigvalsh(spread)))
            for centre, spread in shapes
        )
        return _coincide(found, wanted)

    def _read_shapes(self, body: BoneGroup | None) -> list[tuple[Array, Array]] | None:
        """Return the centroid and covariance of the meshes and of the visuals, on the robot."""
        meshes = self._meshes(body)
        if not meshes[3, 3]:
            return None
        try:
            visuals = self._visuals(body)
        except Pose2RoboError:  # the URDF's mesh files are not at hand
            return None
        if abs(meshes[3, 3] - visuals[3, 3]) > _SAME_AREA * visuals[3, 3]:
            return None
        return [centroid_and_covariance(meshes), centroid_and_covariance(visuals)]

    def _meshes(self, body: BoneGroup | None) -> Array:
        rig, placement = self._rig, self._candidate.placement
        body_of = {group.bone: group for group in self.groups}
        total = np.zeros((4, 4))
        for bone in range(len(rig.bone_names)):
            surface = rig.clues_of(bone).surface
            line = [bone, *bone_ancestors(rig, bone)]
            if surface and next((body_of[up] for up in line if up in body_of), None) is body:
                total += np.reshape(surface, (4, 4))
        rotation = placement.rotation.T / placement.scale
        return moved_moments(total, transform(rotation, -rotation @ placement.offset))

    def _visuals(self, body: BoneGroup | None) -> Array:
        skeleton = self._candidate.skeleton
        body_of = {group.axes[-1].joint.child: group for group in self.groups}
        total = np.zeros((4, 4))
        for name, link in skeleton.robot.links.items():
            line = [name, *skeleton.above[name]]
            if next((body_of[up] for up in line if up in body_of), None) is body:
                root_from_link = transform(skeleton.rotation[name], skeleton.position[name])
                for shape in link.visuals:
                    moments = _moments_of(skeleton.robot, shape)
                    total += moved_moments(moments, root_from_link @ shape.link_from_shape)
        return total


def _long_side(covariance: Array, across: Array) -> complex:
    """Return the elongation across an axis, as a number whose phase is twice its direction."""
    flat = across.T @ covariance @ across
    return complex(flat[0, 0] - flat[1, 1], 2 * flat[0, 1])


def _coincide(first: tuple[Array, Array], second: tuple[Array, Array]) -> bool:
    size_squared = np.trace(second[1])
    same_centre = np.sum((first[0] - second[0]) ** 2) < _SAME_SHAPE**2 * size_squared
    return bool(same_centre and np.abs(first[1] - second[1]).max() < _SAME_SHAPE * size_squared)


def _moments_of(robot: Robot, shape: Shape) -> Array:
    """Return a visual's moments in its own frame. Raises Pose2RoboError for an unreadable mesh."""
    if shape.kind == "mesh":
        from ....formats.description.mesh import load_mesh

        parts = load_mesh(robot, shape)
        return np.asarray(sum(surface_moments(part.vertices, part.faces) for part in parts))
    if shape.kind == "box":
        half = np.array(shape.size) / 2
        face_pairs = 2 * np.roll(shape.size, 1) * np.roll(shape.size, 2)
        area = face_pairs.sum()
        return np.diag([*(half**2 * (face_pairs + (area - face_pairs) / 3)), area])
    radius = shape.size[0]
    if shape.kind == "cylinder":
        half = shape.size[1] / 2
        wall, caps = 4 * np.pi * radius * half, 2 * np.pi * radius**2
        across = radius**2 * (wall / 2 + caps / 4)
        return np.diag([across, across, half**2 * (wall / 3 + caps), wall + caps])
    # A capsule is taken for a sphere. Its area then differs from any mesh of it, which is ignored.
    return np.diag(4 * np.pi * radius**2 * np.array([*[radius**2 / 3] * 3, 1.0]))
