"""Write a match down as a mapping that gives it again."""

from __future__ import annotations

from collections import abc
from dataclasses import replace

import numpy as np

from ...model.mapping import (
    Alignment,
    ExactJoint,
    HeldJoint,
    JointEntry,
    PropertyJoint,
    RigMapping,
    Root,
)
from ...model.rig import BoneFrames, Rig, RigProperty
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from .bones import ARMATURE, scene_metres
from .match.candidate import Candidate
from .match.movement import Movement
from .placement import Placement, euler_degrees
from .rig_extras import default_scale_and_offset, property_index, property_named_after

OTHER_SIZE = 0.1  # relative: a rig that differs more from the robot is a scale model of it


def properties_by_name(rig: Rig, robot: Robot) -> dict[str, RigProperty]:
    """Return the custom property or shape key that is named after each joint, if any is."""
    if not rig.properties:
        return {}
    found = {
        name: property_named_after(rig, name, axis.joint.child) for name, axis in robot.axes.items()
    }
    return {name: each for name, each in found.items() if each is not None}


def complete_mapping(
    rig: Rig,
    match: Candidate,
    given: RigMapping,
    limits: Limits,
    sample: BoneFrames | None,
    properties: abc.Mapping[str, RigProperty],
) -> RigMapping:
    """Complete `given` with an entry for every joint, the root, the alignment and the rest."""
    robot = match.skeleton.robot
    stated = {joint.name: joint for joint in given.joints}
    entries: dict[str, JointEntry] = {
        name: ExactJoint(name, rig.bone_names[bone])
        for name, bone in match.pairing.bone_of_axis().items()
    }
    for name, found in properties.items():
        if not _bone_drives(rig, match, sample, name, found):
            entries[name] = PropertyJoint(name, found.name)
    entries.update(stated)
    for name, entry in entries.items():
        if isinstance(entry, PropertyJoint):
            entries[name] = _with_range(rig, match, limits, entry)
    entries.update(_held_joints(match, limits, entries))

    order = stated if stated.keys() >= entries.keys() else robot.axes
    rest = given.rest
    if match.rest.bends and not match.rest.of_objects:
        rest = {**(rest or {}), **{name: match.skeleton.rest[name] for name in match.rest.bends}}
    return replace(
        given,
        joints=tuple(entries[name] for name in order if name in entries),
        root=given.root or _root(rig, match, sample),
        alignment=_alignment(match.placement),
        rest=rest,
    )


def _bone_drives(
    rig: Rig, match: Candidate, sample: BoneFrames | None, joint: str, rival: RigProperty
) -> bool:
    """Return whether the joint follows its bone, and not the `rival` property.

    A property often drives a bone, in its own units. So a bone wins, unless it is still.
    """
    robot = match.skeleton.robot
    groups = [
        group
        for group in match.pairing.groups
        if robot.leader_of(joint) in robot.leaders(axis.name for axis in group.axes)
    ]
    if not groups or sample is None or sample.values is None:
        return bool(groups)
    if not np.ptp(sample.values[:, rig.properties.index(rival)]):
        return True
    movement = Movement(rig, sample)
    return any(movement.between(group.base_bone, group.bone).moves for group in groups)


def _with_range(rig: Rig, match: Candidate, limits: Limits, entry: PropertyJoint) -> PropertyJoint:
    found = rig.properties[property_index(rig, entry.property, entry.place)]
    if entry.scale is not None:
        return replace(entry, offset=entry.offset or 0.0)
    own = limits.select([entry.name])
    rest = match.skeleton.rest[entry.name]
    scale, offset = default_scale_and_offset(found, float(own.lower[0]), float(own.upper[0]), rest)
    return replace(entry, scale=scale, offset=offset if entry.offset is None else entry.offset)


def _held_joints(
    match: Candidate, limits: Limits, entries: dict[str, JointEntry]
) -> dict[str, HeldJoint]:
    """Hold the joints that nothing drives at rest, moved inside their limits."""
    robot = match.skeleton.robot
    driven = robot.leader_map(list(entries)).joint_names
    held = {}
    for row, name in enumerate(limits.joint_names):
        if name in robot.joint_names and name not in driven:
            position = np.clip(match.skeleton.rest[name], limits.lower[row], limits.upper[row])
            held[name] = HeldJoint(name, float(position))
    return held


def _root(rig: Rig, match: Candidate, sample: BoneFrames | None) -> Root:
    """Return the mapping's root entry.

    A scale model's travel is scaled to the robot's size, or else its feet would slide.
    """
    link = match.pairing.root_link or match.skeleton.robot.root
    bone = None if match.pairing.root_bone == ARMATURE else rig.bone_names[match.pairing.root_bone]
    size = match.placement.scale * scene_metres(rig, sample)
    if abs(size - 1) > OTHER_SIZE:
        return Root(bone, link=link, travel_scale=float(f"{1 / size:.7g}"))
    return Root(bone, link=link)


def _alignment(placement: Placement) -> Alignment:
    """Return the placement, rounded to the seven digits that Blender's numbers have."""
    decimals = 6 - int(np.log10(placement.scale))
    offset = np.round(placement.offset, decimals) + 0.0  # adding zero turns -0.0 into 0.0
    scale = float(f"{placement.scale:.7g}")
    return Alignment(euler_degrees(placement.rotation), scale, tuple(offset.tolist()))
