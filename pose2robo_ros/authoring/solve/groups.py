"""Which joints each matched bone stands for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...model.errors import InputError, listing
from ...model.rig import Rig
from ...model.robot.model import Axis
from .bones import ARMATURE, bone_ancestors
from .skeleton import Skeleton

_MEETING = 1e-6  # m
_FAR = 0.1  # of the robot's size: farther than the axes of one hip or shoulder lie apart


@dataclass(frozen=True, eq=False)
class BoneGroup:
    """A bone and the joints that it stands for.

    The motion of `bone` against `base_bone` is that of `axes`, which end at `link`.

    A bone on a fixed joint has no axes: all of its motion is residual.
    """

    link: str
    bone: int
    base_link: str | None
    base_bone: int
    axes: tuple[Axis, ...]

    @property
    def hinges(self) -> list[Axis]:
        return [axis for axis in self.axes if not axis.slides]

    @property
    def slides(self) -> list[Axis]:
        return [axis for axis in self.axes if axis.slides]


@dataclass(frozen=True, eq=False)
class Pairing:
    """Which bone stands for which joints, throughout the rig.

    `root_link` is None where no bone matched the base, and `root_bone` merely carries it.
    """

    root_link: str | None
    root_bone: int
    groups: tuple[BoneGroup, ...]

    def bone_of_axis(self) -> dict[str, int]:
        """Return each solved joint's bone."""
        return {axis.name: group.bone for group in self.groups for axis in group.axes}

    def bones(self) -> set[int]:
        """Return all the matched bones, with the root's."""
        return {self.root_bone, *(group.bone for group in self.groups)}

    def first_groups(self) -> list[BoneGroup]:
        """Return the groups with joints that have no such group above them."""
        moved: set[str | None] = set()
        firsts = []
        for group in self.groups:
            if group.axes and group.base_link not in moved:
                firsts.append(group)
            if group.axes or group.base_link in moved:
                moved.add(group.link)
        return firsts


def pair_up(
    rig: Rig, skeleton: Skeleton, matches: dict[str, int], held: Collection[str]
) -> Pairing:
    """Group the joints by the bones that stand for them. Raises InputError.

    `matches` is link to bone. The `held` axes count as fixed.
    """
    robot = skeleton.robot
    root_link = _root_link(skeleton, matches)
    outside = {root_link, *skeleton.above[root_link]} if root_link else set()
    links = [link for link in robot.link_names if link in matches and link not in outside]
    bases = {
        link: next((up for up in skeleton.above[link] if up in links or up == root_link), root_link)
        for link in links
    }
    root_bone = matches[root_link] if root_link else _carrier(rig, matches, bases)
    chains = {
        link: tuple(axis for axis in skeleton.axes_between(base, link) if axis.name not in held)
        for link, base in bases.items()
    }
    users = Counter(axis.name for chain in chains.values() for axis in chain)
    groups = []
    for link in sorted(links, key=lambda link: len(skeleton.above[link])):
        base = bases[link]
        own = [axis for axis in chains[link] if users[axis.name] == 1]
        own = [axis for axis in own if not _is_trunk_joint(skeleton, axis, link)]
        axes = skeleton.solvable_tail(tuple(own))
        base_bone = matches[base] if base else root_bone
        group = BoneGroup(link, matches[link], base, base_bone, axes)
        _require_determined(rig, skeleton, group, chains[link])
        groups.append(group)
    return Pairing(root_link, root_bone, tuple(groups))


def _is_trunk_joint(skeleton: Skeleton, axis: Axis, link: str) -> bool:
    """Return whether a far hinge also carries other limbs, as a waist does above an arm."""
    child = axis.joint.child
    distance = np.linalg.norm(skeleton.origin[link] - skeleton.origin[child])
    if child == link or axis.slides or distance < _FAR * skeleton.size:
        return False
    others = (other.joint.child for other in skeleton.robot.axes.values())
    return any(
        child in skeleton.above[other]
        and other != link
        and other not in skeleton.above[link]
        and link not in skeleton.above[other]
        for other in others
    )


def _require_determined(
    rig: Rig, skeleton: Skeleton, group: BoneGroup, chain: tuple[Axis, ...]
) -> None:
    """Raise InputError unless the bone's pose determines the group's joints.

    `chain` is all that lies between the group's bones. What the group lacks of it is held.
    """
    for axis in chain:
        if group.axes and axis.joint.mimic and axis not in group.axes:
            raise InputError(
                f'{rig.source}: mimic joint "{axis.name}" moves between the bones, so '
                f"{listing(axis.name for axis in group.axes)} cannot be solved; add a bone named "
                f'"{axis.joint.child}"'
            )
    if group.slides and group.hinges:
        first_link = group.hinges[0].joint.child
        pivot = skeleton.origin[first_link]
        if any(skeleton.distance_from_axis(axis, pivot) > _MEETING for axis in group.hinges):
            raise InputError(
                f'{rig.source}: bone "{rig.bone_names[group.bone]}" stands for a slide and for '
                f'hinges that do not meet; add a bone named "{first_link}"'
            )


def _root_link(skeleton: Skeleton, matches: dict[str, int]) -> str | None:
    """Return the matched link that is fixed to the root and nearest to the joints."""
    robot = skeleton.robot
    fixed = [link for link in matches if skeleton.body[link] == robot.root]
    moving = [link for link in matches if link not in fixed]
    trunk = [link for link in fixed if all(link in skeleton.above[other] for other in moving)]
    if trunk:
        return max(trunk, key=lambda link: len(skeleton.above[link]))
    return min(fixed, key=robot.link_names.index, default=None)


def _carrier(rig: Rig, matches: dict[str, int], bases: dict[str, str | None]) -> int:
    """Return the nearest unmatched bone above all the topmost matched ones."""
    lines = [bone_ancestors(rig, matches[link]) for link, base in bases.items() if base is None]
    common = (
        bone
        for line in lines[:1]
        for bone in line
        if bone not in matches.values() and all(bone in other for other in lines)
    )
    return next(common, ARMATURE)


def extend_to_ball_joints(
    skeleton: Skeleton, matches: dict[str, int], movable: Collection[str]
) -> dict[str, int]:
    """Let a bone named after a hip's first link stand for the whole hip.

    Without this, the knee's bone would be given the hip's other joints, whose axes it is not on.
    Only the `movable` links may give up their bones.
    """
    result = dict(matches)
    for link in matches:
        base = next((up for up in skeleton.above[link] if up in matches), None)
        if base is None or base not in movable or base not in result:
            continue
        if skeleton.body[base] == skeleton.robot.root:
            continue
        top = next((up for up in skeleton.above[base] if up in result), None)
        end = _end_of_ball_joint(skeleton, top, base, link)
        below = [other for other in matches if base in skeleton.above[other]]
        if all(end in skeleton.above[other] for other in below):
            result[end] = result.pop(base)
    return result


def _end_of_ball_joint(skeleton: Skeleton, top: str | None, base: str, link: str) -> str:
    """Return how far towards `link` the bone of `base` reaches. `top` is the match above it."""
    far = _FAR * skeleton.size
    between = skeleton.axes_between(base, link)[:-1]
    if all(skeleton.distance_from_axis(axis, skeleton.origin[link]) <= far for axis in between):
        return base
    end = base
    axes = skeleton.axes_between(top, base)
    for axis in between:
        origin = skeleton.origin[axis.joint.child]
        to_base = float(np.linalg.norm(origin - skeleton.origin[base]))
        to_link = float(np.linalg.norm(origin - skeleton.origin[link]))
        axes += (axis,)
        if axis.slides or to_base > min(to_link, 1.5 * far) or not skeleton.is_solvable(axes):
            break
        end = axis.joint.child
    return end
