"""Let an animator pose a geared joint itself, and not the pinion that drives it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from ...model.robot.model import Robot
from ...model.robot.parts import Joint, Mimic


def with_pinions_following(tree: Robot, in_linkages: Collection[str]) -> tuple[Robot, set[str]]:
    """Swap each pinion with the joint that mimics it, so that the pinion is the one that follows.

    A pinion carries no other joint, while its mimic joint carries the rest of a limb.

    Returns:
        The tree, whose links are where they were at zero, and the pinions' names.
    """
    joints = dict(tree.joints)
    pinions = set()
    for wheel in tree.joints.values():
        mimic = wheel.mimic
        if mimic is None or mimic.offset or not mimic.multiplier or mimic.leader in pinions:
            continue
        pinion = tree.joints[mimic.leader]
        are_hinges = {wheel.kind, pinion.kind} <= {"revolute", "continuous"}
        is_leaf = not (pinion.mimic or any(joints_below(tree, pinion)))
        carries = any(not each.mimic and each is not pinion for each in joints_below(tree, wheel))
        if are_hinges and is_leaf and carries and pinion.name not in in_linkages:
            ends = sorted(
                mimic.multiplier * end for end in (pinion.limits.lower, pinion.limits.upper)
            )
            lower = max(wheel.limits.lower, ends[0])
            upper = min(wheel.limits.upper, ends[1])
            limits = replace(wheel.limits, lower=lower, upper=upper)
            joints[wheel.name] = replace(wheel, mimic=None, limits=limits)
            joints[pinion.name] = replace(pinion, mimic=Mimic(wheel.name, 1 / mimic.multiplier))
            pinions.add(pinion.name)
    if not pinions:
        return tree, pinions
    links = list(tree.links.values())
    return Robot(tree.name, links, list(joints.values()), tree.path, tree.xml, tree.xacro), pinions


def joints_below(tree: Robot, joint: Joint) -> Iterator[Joint]:
    """List the movable joints that a joint carries."""
    for below in tree.joints_below[joint.child]:
        if below.kind != "fixed":
            yield below
        yield from joints_below(tree, below)
