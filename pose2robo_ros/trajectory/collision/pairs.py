"""Which links are made to touch, as far as the robot's structure shows it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import combinations

from ...formats.description.solids import shapes_of
from ...model.robot.axes import Axis
from ...model.robot.model import Robot

Pair = tuple[str, str]

_FINGER = re.compile(r"finger|thumb|index|knuckle|pinky|grip|jaw|claw", re.IGNORECASE)
_MAX_FINGER_LENGTH = 0.2  # m, from a finger's first joint to its last
_MIN_FINGERS = 3  # short chains side by side that make a hand, whatever their names


def untested_pairs(robot: Robot) -> set[frozenset[str]]:
    """List the pairs of links that are never tested for a collision.

    They are the links of one rigid body, the two sides of a joint or of a loop's closure, jaws
    that one motor closes, and the pairs that an MJCF file excludes.
    """
    body_of = _bodies(robot)
    shaped = [link for link, shapes in shapes_of(robot).items() if shapes]
    pairs = {*_adjacent(robot, shaped, body_of)}
    axes = {link: _axes_above(robot, link) for link in shaped}
    for first, second in combinations(shaped, 2):
        between = axes[first] ^ axes[second]
        if not between or _are_jaws(axes[first] - axes[second], axes[second] - axes[first]):
            pairs.add((first, second))
    return {*map(frozenset, pairs), *robot.touching_pairs()}


def finger_axes(robot: Robot) -> list[bool]:
    """Mark each of `robot.axes` that belongs to a finger, which may press on its own hand."""
    body_of = _bodies(robot)
    lengths = dict.fromkeys(robot.links, 0.0)  # of the longest chain below each link
    for link in reversed(robot.link_names[1:]):
        joint = robot.joint_above[link]
        offset = float(sum(joint.parent_from_joint[:3, 3] ** 2) ** 0.5)
        lengths[joint.parent] = max(lengths[joint.parent], lengths[link] + offset)
    short = [
        joint
        for joint in robot.joints.values()
        if joint.kind != "fixed" and lengths[joint.child] <= _MAX_FINGER_LENGTH
    ]
    palms = [body_of[joint.parent] for joint in short]
    fingers = {
        joint
        for joint, palm in zip(short, palms, strict=True)
        if palms.count(palm) >= _MIN_FINGERS or _FINGER.search(f"{joint.name} {joint.child}")
    }
    return [not fingers.isdisjoint(robot.chain(axis.joint.child)) for axis in robot.axes.values()]


def _bodies(robot: Robot) -> dict[str, str]:
    """Map each link to the topmost link that it is fixed to."""
    body_of = {robot.root: robot.root}
    for link in robot.link_names[1:]:
        joint = robot.joint_above[link]
        body_of[link] = body_of[joint.parent] if joint.kind == "fixed" else link
    return body_of


def _axes_above(robot: Robot, link: str) -> set[Axis]:
    return {axis for joint in robot.chain(link) for axis in robot.axes_of[joint.name]}


def _are_jaws(first: set[Axis], second: set[Axis]) -> bool:
    """Test whether one motor moves both of two branches, so that its range is made for them."""
    return bool(first and second) and len({axis.column for axis in first | second}) == 1


def _adjacent(robot: Robot, shaped: list[str], body_of: dict[str, str]) -> Iterator[Pair]:
    """Pair each link that has a shape with the shaped link that it hangs from.

    Where that place is taken by a bare frame, it hangs from the shaped links fixed to that frame.
    """
    for link in shaped:
        above = [joint.parent for joint in reversed(robot.chain(link))]
        for parent in above:
            body = body_of[parent]
            direct = [other for other in above if body_of[other] == body and other in shaped]
            fixed = [other for other in shaped if body_of[other] == body != body_of[link]]
            if neighbours := direct[:1] or fixed:
                yield from ((neighbour, link) for neighbour in neighbours)
                break
