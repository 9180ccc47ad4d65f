"""Say in a few lines what a match found."""

from __future__ import annotations

import numpy as np

from ...model.errors import listing
from ...model.mapping import ExactJoint, HeldJoint, PropertyJoint, RigMapping
from ...model.rig import Rig
from .match.candidate import Candidate
from .placement import describe_rotation, same_rotation

_MAX_LISTED = 7  # enough for an arm with a gripper


def describe_match(rig: Rig, match: Candidate, mapping: RigMapping) -> list[str]:
    """Return a line on what drives the joints, and one on how the robot lies in the rig."""
    return [_joints(rig, match, mapping), _placement(match, mapping)]


def _joints(rig: Rig, match: Candidate, mapping: RigMapping) -> str:
    """List what drives each joint, with the least obvious first."""
    obvious = []
    notable = []
    for entry in mapping.joints:
        if isinstance(entry, PropertyJoint):
            formula = ""
            if (entry.scale, entry.offset) != (1.0, 0.0):
                formula = f" times {entry.scale:g} plus {entry.offset:g}"
            notable.append(f'{entry.name} = property "{entry.property}"{formula}')
        elif isinstance(entry, ExactJoint) and rig.bone_names.index(entry.bone) in match.named:
            obvious.append(f'{entry.name} = "{entry.bone}"')
        elif isinstance(entry, ExactJoint):
            notable.append(f'{entry.name} = "{entry.bone}"')
    held = sum(isinstance(entry, HeldJoint) for entry in mapping.joints)
    total = len(match.skeleton.robot.leaders(entry.name for entry in mapping.joints))
    return f"matched {total - held} of {total} joints: {_first_few(notable + obvious)}"


def _placement(match: Candidate, mapping: RigMapping) -> str:
    facts = ["the base has no bone"]
    if mapping.root and mapping.root.bone:
        facts = [f'the base is "{mapping.root.bone}"']
    if not same_rotation(match.placement.rotation, np.eye(3)):
        facts.append(f"the rig is turned by {describe_rotation(match.placement.rotation)} degrees")
    if abs(match.placement.scale - 1) > 0.01:
        facts.append(f"a metre is {match.placement.scale:.4g} of its units")
    if not match.heads_fit:
        facts.append(f"its proportions differ (a head is {match.fit.worst:.3f} m off)")
    rest = match.skeleton.joint_rest
    if bent := [f'"{name}" at {position:.4g}' for name, position in rest.items() if position]:
        facts.append(f"it rests bent, with {_first_few(bent)}")
    return "; ".join(facts)


def describe_left_out(rig: Rig, mapping: RigMapping, unused_bones: list[str]) -> str:
    """Return a line on the joints with no bone and the moving bones with no joint, or ""."""
    facts = []
    held = [entry for entry in mapping.joints if isinstance(entry, HeldJoint)]
    if held:
        places = [f'"{entry.name}" at {entry.hold:g}' for entry in held]
        facts.append(f"joints with no bone are held: {_first_few(places)}")
        used = {entry.property for entry in mapping.joints if isinstance(entry, PropertyJoint)}
        if spare := [each.name for each in rig.properties if each.name not in used]:
            facts.append(f"a mapping can give them the properties {listing(spare)}")
    if unused_bones:
        facts.append(f"the bones {listing(unused_bones)} move, but stand for no joint")
    return "; ".join(facts)


def _first_few(items: list[str]) -> str:
    listed = ", ".join(items[:_MAX_LISTED])
    if len(items) > _MAX_LISTED:
        listed += f" and {len(items) - _MAX_LISTED} more (`pose2robo map` lists all)"
    return listed
