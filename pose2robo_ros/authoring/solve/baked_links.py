"""Recognise parts that a simulator or a script baked side by side from the URDF itself.

Each such part has its link's name within its own, and stands at the link's frame, at its visual's
or at its centre of mass. If one of those three fits every joint on every frame, the whole match is
proved, rest pose included, however few joints move.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import nearest_rotation
from ...model.geometry.transforms import invert, transform
from ...model.mapping import Alignment, ExactJoint, RigMapping, Root
from ...model.rig import BoneFrames, RestClues, RestSource, Rig
from ...model.robot.parts import Link
from .bones import scene_metres
from .match.evidence import EXACT_HEAD
from .match.link_frames import LOCAL_AXES
from .match.names import words_of
from .placement import euler_degrees
from .skeleton import Skeleton

_SAMPLE_FRAMES = 16
_MIN_JOINTS = 2  # one joint could fit by chance
_SAME_ROTATION = 1e-3  # rad
# Where a part may stand in its link.
_PART_FRAMES: tuple[Callable[[Link], Array], ...] = (
    lambda link: np.eye(4),
    lambda link: link.visuals[0].link_from_shape if link.visuals else np.eye(4),
    lambda link: link.inertial.link_from_centre if link.inertial else np.eye(4),
)


@dataclass(frozen=True, eq=False)
class BakedLinks:
    """The parts as a rig of link frames, parented as the robot is, and at its rest pose.

    Attributes:
        part_from_link: (bones, 4, 4), the identity for a bone that is no link.
        mapping: The given one, with the bones and the alignment that the parts prove.
    """

    rig: Rig
    part_from_link: Array
    mapping: RigMapping

    def moved(self, frames: BoneFrames) -> BoneFrames:
        """Return the original rig's frames as frames of `rig`."""
        return replace(frames, pose=frames.pose @ self.part_from_link, turn_hints=None)


def find_baked_links(
    rig: Rig, skeleton: Skeleton, given: RigMapping, sample: BoneFrames | None
) -> BakedLinks | None:
    """Return the rig as links, or None unless its parts are exactly the robot's, side by side."""
    bone_of = _named_parts(rig, skeleton)
    base = next((link for link in bone_of if skeleton.body[link] == skeleton.robot.root), None)
    if base is None or len({rig.parents[bone] for bone in bone_of.values()}) > 1:
        return None
    bones = list(bone_of.values())
    poses = rig.rest[None] if sample is None else sample.pose[:: len(sample) // _SAMPLE_FRAMES + 1]
    if not np.linalg.det(rig.rest[bones, :, :3]).min() > 0:
        return None
    units = 1 / scene_metres(rig, sample)
    for part_frame in _PART_FRAMES:
        for local_axes in LOCAL_AXES:
            part_from_link = np.tile(np.eye(4), (len(rig.bone_names), 1, 1))
            for link, bone in bone_of.items():
                frame_from_link = invert(part_frame(skeleton.robot.links[link]))
                frame_from_link[:3, 3] *= units
                axes = rig.rest[bone, :, :3]
                unscaled = np.linalg.solve(axes, nearest_rotation(axes) @ local_axes)
                part_from_link[bone] = transform(unscaled, np.zeros(3)) @ frame_from_link
            if _joints_fit(skeleton, bone_of, base, poses @ part_from_link, units):
                return _as_links(rig, skeleton, given, bone_of, base, part_from_link, units)
    return None


def _named_parts(rig: Rig, skeleton: Skeleton) -> dict[str, int]:
    """Return each link's first object, from the root outwards. The longest name in it counts."""
    links = {" {} ".format(" ".join(words_of(link))): link for link in skeleton.robot.link_names}
    found: dict[str, int] = {}
    for name, bone in sorted((name, bone) for bone, name in enumerate(rig.bone_names)):
        if rig.clues_of(bone).source in (RestSource.OBJECT, RestSource.GUESS):
            words = " {} ".format(" ".join(words_of(name)))
            if held := [link for link in links if link in words]:
                found.setdefault(links[max(held, key=len)], bone)
    return {link: found[link] for link in skeleton.robot.link_names if link in found}


def _carrier(skeleton: Skeleton, bone_of: dict[str, int], base: str, link: str) -> str:
    """Return the nearest link above that has a part, or else the base."""
    return next((above for above in skeleton.above[link] if above in bone_of), base)


def _joints_fit(
    skeleton: Skeleton, bone_of: dict[str, int], base: str, poses: Array, units: float
) -> bool:
    """Return whether link frames (frames, bones, 3, 4) differ only by what their joints can do."""
    frames = {}
    for link, bone in bone_of.items():
        placed = transform(poses[:, bone, :, :3], poses[:, bone, :, 3] / units)
        frames[link] = placed @ invert(transform(skeleton.rotation[link], skeleton.position[link]))
    exact = EXACT_HEAD * skeleton.size
    joints = 0
    for link in bone_of:
        carrier = _carrier(skeleton, bone_of, base, link)
        axes = skeleton.axes_between(carrier, link)
        if len(axes) > 1:  # the links between have no visuals; the residuals will tell
            continue
        motion = invert(frames[carrier]) @ frames[link]
        rotations, shifts = motion[:, :3, :3], motion[:, :3, 3]
        kept_directions = np.eye(3)
        if axes and axes[0].slides:
            shifts = np.cross(shifts, skeleton.direction[axes[0].name])
        elif axes:
            kept_directions = skeleton.direction[axes[0].name]
            pivot = skeleton.position[axes[0].joint.child]
            shifts = shifts + rotations @ pivot - pivot
        tilt = np.abs(rotations @ kept_directions - kept_directions).max()
        if not (tilt < _SAME_ROTATION and np.abs(shifts).max() < exact):
            return False
        joints += len(axes)
    return joints >= _MIN_JOINTS


def _as_links(
    rig: Rig,
    skeleton: Skeleton,
    given: RigMapping,
    bone_of: dict[str, int],
    base: str,
    part_from_link: Array,
    units: float,
) -> BakedLinks:
    """Parent the parts as the links are, and put them at the robot's rest pose on its base."""

    def root_from(link: str) -> Array:
        return transform(skeleton.rotation[link], skeleton.position[link] * units)

    rest = rig.rest @ part_from_link
    rig_from_root = rest[bone_of[base]] @ invert(root_from(base))
    parents = list(rig.parents)
    bone_of_joint: dict[str, int] = {}
    for link, bone in bone_of.items():
        if link != base:
            carrier = _carrier(skeleton, bone_of, base, link)
            parents[bone] = bone_of[carrier]
            rest[bone] = rig_from_root @ root_from(link)
            for axis in skeleton.solvable_tail(skeleton.axes_between(carrier, link)):
                bone_of_joint.setdefault(axis.name, bone)

    stated = {joint.name: joint for joint in given.joints}
    found = {name: ExactJoint(name, rig.bone_names[bone]) for name, bone in bone_of_joint.items()}
    entries = {**found, **stated}
    order = stated if stated.keys() >= found.keys() else skeleton.robot.axes
    rotation, offset = rig_from_root[:, :3], rig_from_root[:, 3]
    mapping = replace(
        given,
        joints=tuple(entries[name] for name in order if name in entries),
        root=given.root or Root(rig.bone_names[bone_of[base]], link=base),
        alignment=Alignment(euler_degrees(rotation), units, tuple(offset.tolist())),
    )
    clues = {rig.bone_names[bone]: RestClues(RestSource.ZERO) for bone in bone_of.values()}
    linked = replace(rig, parents=tuple(parents), rest=rest, clues={**rig.clues, **clues})
    return BakedLinks(linked, part_from_link, mapping)
