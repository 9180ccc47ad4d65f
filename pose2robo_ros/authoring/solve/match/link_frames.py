"""Read the rest pose from a rig whose bones or objects are the URDF's own link frames.

Many importers make one object for each link, placed as the joint's origin says. Each frame, seen
from the one above, then differs from the URDF's by its joint's position and by nothing else. That
gives every rest position, also those that no head shows, and it gives the rig's rotation.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ....model.arrays import Array
from ....model.geometry.rotations import matrix_to_rotvec, rotvec_to_matrix
from ....model.rig import RestSource
from ..bones import bone_ancestors, rest_frames
from ..groups import BoneGroup, Pairing
from ..placement import is_right_angle
from .evidence import EXACT_HEAD, Evidence

_SAME_ROTATION = 1e-4  # rad
# A glTF exporter rotates each object's own axes from Z up to Y up. The second matrix undoes it.
LOCAL_AXES = (np.eye(3), rotvec_to_matrix([-np.pi / 2, 0.0, 0.0]))


@dataclass(frozen=True, eq=False)
class FramedRest:
    """What the link frames show.

    Attributes:
        bends: For each joint that they show, its rest position less the expected one, in rad or m.
        link, axes: One of the links, and its axes (3, 3) in the armature at rest.
        by_chance: Whether a rig that was not made of link frames could look just the same.
    """

    bends: dict[str, float]
    link: str
    axes: Array
    by_chance: bool


def rest_from_frames(
    evidence: Evidence, pairing: Pairing, stated: Collection[str]
) -> FramedRest | None:
    """Return what the frames show, or None if the matched bones are not the link frames.

    The `stated` joints keep the rest positions that the user gave.
    """
    groups = [group for group in pairing.groups if group.axes]
    sources = {evidence.rig.clues_of(group.bone).source for group in groups}
    if RestSource.ZERO in sources:
        return None
    matched = {group.link: group.bone for group in groups}
    named = {group.link: _link_bone(evidence, group) for group in groups}
    for bone_of in [named] if named == matched else [named, matched]:
        for local_axes in LOCAL_AXES:
            if found := _Frames(evidence, pairing, bone_of, local_axes).read(groups, stated):
                return found
    return None


def _link_bone(evidence: Evidence, group: BoneGroup) -> int:
    """Find a link's bone, preferring the link's name: one with the joint's may not follow it."""
    names = evidence.rig.bone_names
    if group.link in names:
        bone = names.index(group.link)
        if not evidence.movement.between(group.bone, bone).moves:
            return bone
    return group.bone


def _root_frame(evidence: Evidence, pairing: Pairing) -> tuple[str | None, int]:
    """Return a link of the base and its bone, which may be above the one that was matched."""
    if not pairing.root_link:
        robot, rig = evidence.skeleton.robot, evidence.rig
        for bone in bone_ancestors(rig, pairing.root_bone)[:-1]:
            if rig.bone_names[bone] in robot.merged_links(robot.root):
                return rig.bone_names[bone], bone
    return pairing.root_link, pairing.root_bone


class _Frames:
    """Compares the rig's frames with the robot's. `bone_of` gives each link's bone."""

    def __init__(
        self, evidence: Evidence, pairing: Pairing, bone_of: dict[str, int], local_axes: Array
    ) -> None:
        self._evidence = evidence
        self._skeleton = evidence.skeleton
        self._pairing = pairing
        self._bone_of = dict(bone_of)
        self._root_link, self._root_bone = _root_frame(evidence, pairing)
        if self._root_link:
            self._bone_of[self._root_link] = self._root_bone
        frames = rest_frames(evidence.rig)
        self._axes = frames[..., :3] @ local_axes
        self._heads = frames[..., 3]

    def read(self, groups: list[BoneGroup], stated: Collection[str]) -> FramedRest | None:
        """Return None unless every group but the first ones is as the URDF has it."""
        firsts = self._pairing.first_groups()
        bases = {group: self._base_of(group) for group in groups}
        pairs = [(base, group) for group, base in bases.items() if base]
        metres = self._metres_per_unit([pair for pair in pairs if pair[1] not in firsts] or pairs)
        bends = {}
        for base, group in pairs:
            bend = self._bend(base, group, metres)
            if group in firsts and (bend is None or not self._base_is_trusted(bend)):
                continue
            if bend is None:
                return None
            bends[group] = bend
        if not bends:
            return None

        # Where only one frame is rotated against its base, it may just have been drawn so.
        rotated = [group for base, group in pairs if group in bends and self._differ(base, group)]
        by_chance = False
        found = {}
        for group, bend in bends.items():
            name = group.axes[0].name
            if name in stated or name not in self._skeleton.robot.joint_names:
                continue
            if bend and rotated in ([], [group]):
                if not rotated and not group.slides:
                    return None  # the URDF has a rotated origin, and the rig has the world's axes
                is_bone = self._evidence.rig.clues_of(group.bone).source is RestSource.BONE
                if is_bone and group.slides:
                    continue  # a head may be put anywhere along its slide
                by_chance |= is_bone or is_right_angle(bend)
            found.update({axis.name: bend for axis in group.axes})
        top = next(iter(bends))
        return FramedRest(found, top.link, self._axes[self._bone_of[top.link]], by_chance)

    def _base_of(self, group: BoneGroup) -> str | None:
        """Return the nearest link above with a bone for a joint, or else the root's link."""
        above = (link for link in self._skeleton.above[group.link] if link in self._bone_of)
        return next(above, self._root_link)

    def _base_is_trusted(self, bend: float) -> bool:
        """Return whether the root bone's axes are its link's.

        An unnamed root bone may keep the world's axes in a rig that faces another way.
        """
        evidence = self._evidence
        is_named = evidence.names.rank(self._root_bone, self._root_link or "") is not None
        is_object = evidence.rig.clues_of(self._root_bone).source is not RestSource.BONE
        return is_named or is_object or not is_right_angle(bend)

    def _in_rig(self, base: str, link: str) -> tuple[Array, Array]:
        """Return the rotation and the offset of a link's bone, as its base's bone sees them."""
        upper, lower = self._bone_of[base], self._bone_of[link]
        back = self._axes[upper].T
        return back @ self._axes[lower], back @ (self._heads[lower] - self._heads[upper])

    def _on_robot(self, base: str, link: str) -> tuple[Array, Array]:
        """As `_in_rig`, for the links at the expected rest pose."""
        skeleton = self._skeleton
        back = skeleton.rotation[base].T
        offset = skeleton.origin[link] - skeleton.origin[base]
        return back @ skeleton.rotation[link], back @ offset

    def _differ(self, base: str, group: BoneGroup) -> bool:
        rotation, _ = self._in_rig(base, group.link)
        return bool(np.abs(rotation - np.eye(3)).max() > _SAME_ROTATION)

    def _metres_per_unit(self, pairs: list[tuple[str, BoneGroup]]) -> float:
        """Take the scale from the limbs that end in a hinge, which no rest pose stretches."""
        limbs = [(base, group.link) for base, group in pairs if not group.slides]
        wanted = sum(float(np.linalg.norm(self._on_robot(*limb)[1])) for limb in limbs)
        found = sum(float(np.linalg.norm(self._in_rig(*limb)[1])) for limb in limbs)
        return wanted / found if wanted and found else self._evidence.scene_metres

    def _bend(self, base: str, group: BoneGroup, metres: float) -> float | None:
        """Return the joint's move that puts the link's frame on the bone's, if there is one."""
        skeleton = self._skeleton
        rotation, offset = self._in_rig(base, group.link)
        wanted_rotation, wanted_offset = self._on_robot(base, group.link)
        rotvec = matrix_to_rotvec(rotation @ wanted_rotation.T)
        shift = offset * metres - wanted_offset
        exact = EXACT_HEAD * skeleton.size
        bend = 0.0
        if len(group.axes) == 1:
            axis = group.axes[0]
            direction = skeleton.rotation[base].T @ skeleton.direction[axis.name]
            if axis.slides:
                bend = float(shift @ direction)
                shift = shift - bend * direction
            else:
                bend = float(rotvec @ direction)
                rotvec = rotvec - bend * direction
                # A link that is fixed to the joint's own link swings round the axis with it.
                arm = self._on_robot(base, axis.joint.child)[1] - wanted_offset
                shift = shift - arm + rotvec_to_matrix(bend * direction) @ arm
            if abs(bend) < (exact if axis.slides else _SAME_ROTATION):
                bend = 0.0
        if np.abs(rotvec).max() > _SAME_ROTATION or np.abs(shift).max() > exact:
            return None
        return bend
