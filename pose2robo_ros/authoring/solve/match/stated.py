"""The part of a match that a mapping states. The search leaves it as it is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ....model.errors import InputError
from ....model.mapping import ExactJoint, ProjectedJoint, RigMapping
from ....model.rig import Rig
from ....model.robot.model import Axis, Robot
from ..bones import ARMATURE, bone_index
from ..groups import Pairing, pair_up
from ..skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Stated:
    """The part of a match that a mapping states.

    Attributes:
        matches: Link to bone.
        covered: All the links for which the mapping leaves no choice.
        provided: The joints that need no bone found for them.
        projected_bones: Those whose axes the mapping gives, and the URDF does not.
    """

    mapping: RigMapping
    matches: dict[str, int]
    covered: set[str]
    provided: set[str]
    projected_bones: set[int]

    @property
    def vouches(self) -> bool:
        """Whether the mapping states the rotation, as `map` writes it, and so accepts the rig."""
        alignment = self.mapping.alignment
        return alignment is not None and alignment.turn_deg is not None

    def is_complete(self, robot: Robot) -> bool:
        """Return whether it leaves nothing to choose, as a mapping from `map` or the panel."""
        return self.vouches and self.provided.issuperset(robot.joint_names)

    def pair_up(self, rig: Rig, skeleton: Skeleton, matches: dict[str, int]) -> Pairing:
        """Return the pairing of these matches, with the stated root and held joints."""
        boneless = {
            joint.name
            for joint in self.mapping.joints
            if not isinstance(joint, ExactJoint | ProjectedJoint)
        }
        pairing = pair_up(rig, skeleton, matches, boneless)
        root = self.mapping.root
        if root and root.link and root.bone is None:
            groups = [
                group if group.base_link else replace(group, base_bone=ARMATURE)
                for group in pairing.groups
            ]
            return Pairing(None, ARMATURE, tuple(groups))
        return pairing

    def require_kept(self, rig: Rig, pairing: Pairing) -> None:
        """Raise InputError if the pairing does not give a joint its stated bone."""
        bone_of = pairing.bone_of_axis()
        for joint in self.mapping.joints:
            if not isinstance(joint, ExactJoint):
                continue
            if bone_of.get(joint.name) != rig.bone_names.index(joint.bone):
                raise InputError(
                    f'{joint.place}: joint "{joint.name}" cannot be solved from bone '
                    f'"{joint.bone}": a bone stands for at most three hinges in a row, no two '
                    "neighbours parallel; give the joint a bone of its own, or `hold` it"
                )


def read_stated(
    rig: Rig, skeleton: Skeleton, mapping: RigMapping, optional: Iterable[str]
) -> Stated:
    """Read a mapping's bones and root. Raises InputError if the rig or the robot lacks one."""
    robot = skeleton.robot
    matches = {}
    covered: set[str] = set()
    for bone, axes in _axes_of_bones(rig, skeleton, mapping).items():
        links = [axis.joint.child for axis in axes]
        matches[max(links, key=lambda link: len(skeleton.above[link]))] = bone
        covered.update(links)
    root = mapping.root
    if root and root.link:
        robot.link_index(root.link)
        if skeleton.body[root.link] != robot.root:
            raise InputError(
                f'{root.place}: link "{root.link}" moves; the root link is "{robot.root}"'
            )
        covered.update(robot.merged_links(robot.root))
        if root.bone is not None:
            matches[root.link] = bone_index(rig, root.bone, f"{root.place}: root")
    provided = {*optional, *(joint.name for joint in mapping.joints)}
    projected_bones = {
        rig.bone_names.index(joint.target_bone)
        for joint in mapping.joints
        if isinstance(joint, ProjectedJoint)
    }
    return Stated(mapping, matches, covered, provided, projected_bones)


def _axes_of_bones(rig: Rig, skeleton: Skeleton, mapping: RigMapping) -> dict[int, list[Axis]]:
    axes_of: dict[int, list[Axis]] = defaultdict(list)
    for joint in mapping.joints:
        if isinstance(joint, ExactJoint):
            bone = bone_index(rig, joint.bone, f'{joint.place}: joint "{joint.name}"')
            axes_of[bone].append(skeleton.robot.axes[joint.name])
    exact = set(axes_of)
    for joint in mapping.joints:  # a projected joint's bone is still the base of those below it
        if isinstance(joint, ProjectedJoint):
            bone = rig.bone_names.index(joint.target_bone)
            axis = skeleton.robot.axes[joint.name]
            above = skeleton.above[axis.joint.child]
            if bone not in exact or axes_of[bone][-1].joint.child in above:
                axes_of[bone].append(axis)
    return axes_of
