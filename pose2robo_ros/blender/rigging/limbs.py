"""Find the arms, legs and necks of a robot that an IK handle can lead."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from ...formats.description.solids import hull_points, load_solids
from ...model.arrays import Array
from ...model.robot.kinematics import link_poses
from ...model.robot.model import Axis, Robot
from ...model.robot.parts import Joint
from ...trajectory.balance.body import Leg, find_feet, find_legs
from .gears import joints_below

FULL_POSE_JOINTS = 6  # with fewer, a limb cannot reach any position with any rotation

_GRIP_WORDS = re.compile("grip|finger|jaw|claw", re.IGNORECASE)
_KNEE_WORDS = re.compile("knee|ankle|calf", re.IGNORECASE)
_NECK_WORDS = re.compile("neck|head|tail", re.IGNORECASE)
_MIN_JOINTS = 2
_MIN_ARM_JOINTS = 3
_MIN_CARRYING_JOINTS = 5  # fewer, with limbs on them, are a waist


class Role(Enum):
    """What a limb is for. A tail counts as a neck."""

    ARM = auto()
    LEG = auto()
    NECK = auto()


@dataclass(frozen=True, eq=False)
class Limb:
    """An unbranched chain of hinges. Lengths are in m.

    Attributes:
        axes: Its joints, from the body outwards.
        link: The link that its handle is named after, and leads.
        point: (3,), where the handle is in that link: the middle of a sole, or else the origin.
        role: What it is for.
        sole: (n, 3), the points of a flat sole in that link, or None.
        normal: (3,), the direction in that link that is up when the sole is flat, or None.
        radius: How far a round foot's point is above the floor.
    """

    axes: tuple[Axis, ...]
    link: str
    point: Array
    role: Role = Role.ARM
    sole: Array | None = None
    normal: Array | None = None
    radius: float = 0.0

    @property
    def columns(self) -> list[int]:
        """The places of its joints in the pose vector."""
        return [axis.column for axis in self.axes]

    def length(self, links: dict[str, Array]) -> float:
        """Add up the distances from joint to joint, given each link's pose (4, 4)."""
        along = [links[axis.joint.child][:3, 3] for axis in self.axes]
        steps = np.diff([*along, links[self.link][:3] @ [*self.point, 1.0]], axis=0)
        return float(np.linalg.norm(steps, axis=1).sum())


def find_limbs(
    robot: Robot,
    tree: Robot,
    outputs: Collection[str],
    followers: Collection[str],
    min_length: float,
) -> list[Limb]:
    """Find the limbs of a robot.

    Args:
        robot: The robot, with its linkages.
        tree: The tree of joints that its rig has.
        outputs: The joints by which its linkages are posed.
        followers: The joints that linkages and gears move, and that no handle may.
        min_length: In m. A shorter chain is one ball joint, which a handle could not lead.
    """
    at_zero = link_poses(tree, np.zeros(len(tree.joint_names))).matrices()[0]
    links = dict(zip(tree.link_names, at_zero, strict=True))
    limbs = [_limb(tree, links, run) for run in _runs_below(tree, tree.root, [], followers)]
    limbs = _with_soles(robot, tree, limbs, links)
    limbs = [_without_gripper(tree, links, limb, outputs) for limb in limbs]
    limbs = [each for each in limbs if len(each.axes) >= _MIN_ARM_JOINTS or each.role is Role.LEG]
    limbs = [each for each in limbs if each.length(links) > min_length]
    arms = [limb for limb in limbs if limb.role is Role.ARM]
    has_legs = any(limb.role is Role.LEG for limb in limbs)
    if has_legs and len(arms) == 1 and len(arms[0].axes) < FULL_POSE_JOINTS:
        return [replace(limb, role=Role.NECK) if limb in arms else limb for limb in limbs]
    return limbs


def _runs_below(
    tree: Robot, link: str, run: list[Axis], followers: Collection[str]
) -> list[list[Axis]]:
    """Lengthen a `run` of hinges to where the tree ends or branches, and go on in each branch."""
    while True:
        moving = [
            joint
            for end in tree.merged_links(link)
            for joint in tree.joints_below[end]
            if joint.kind != "fixed" and not _only_follows(tree, joint, followers)
        ]
        hinges = [
            joint
            for joint in moving
            if joint.kind in ("revolute", "continuous")
            and not (joint.mimic or joint.name in followers or _GRIP_WORDS.search(joint.name))
        ]
        if len(moving) != 1 or not hinges:
            break
        link = hinges[0].child
        run = [*run, tree.axes[hinges[0].name]]
    below = []
    for joint in moving:
        begun = [tree.axes[joint.name]] if joint in hinges else []
        below += _runs_below(tree, joint.child, begun, followers)
    # Where a linkage carries the rest of a limb, the hinges before it do not reach the limb's end.
    is_cut_short = len(moving) == 1 and moving[0].name in followers
    if is_cut_short or len(run) < (_MIN_CARRYING_JOINTS if below else _MIN_JOINTS):
        return below
    return [run, *below]


def _only_follows(tree: Robot, joint: Joint, followers: Collection[str]) -> bool:
    """Return whether a joint and all that it carries are followers, as a motor and its rod are."""
    return all(each.name in followers for each in (joint, *joints_below(tree, joint)))


def _limb(tree: Robot, links: dict[str, Array], axes: list[Axis]) -> Limb:
    """End a run of hinges at the farthest frame of its last link, and name its role."""
    last = axes[-1].joint.child
    origin = links[last][:3, 3]
    end = max(tree.merged_links(last), key=lambda link: np.linalg.norm(links[link][:3, 3] - origin))
    role = Role.ARM
    if _KNEE_WORDS.search(" ".join(axis.name for axis in axes)):
        role = Role.LEG
    elif _NECK_WORDS.search(axes[-1].name):
        role = Role.NECK
    return Limb(tuple(axes), end, np.zeros(3), role)


def _without_gripper(
    tree: Robot, links: dict[str, Array], limb: Limb, outputs: Collection[str]
) -> Limb:
    """Leave out a linkage at the end of an arm or a neck: a gripper or a jaw. An ankle stays."""
    if limb.role is Role.LEG or limb.axes[-1].name not in outputs:
        return limb
    return _limb(tree, links, list(limb.axes[:-1]))


def _with_soles(
    robot: Robot, tree: Robot, limbs: list[Limb], links: dict[str, Array]
) -> list[Limb]:
    """Make a leg of each limb that the robot stands on, and end it at the sole."""
    feet = find_feet(robot)
    hulls = hull_points(load_solids(robot)[0]) if feet else {}
    soles: dict[str, Leg] = {}
    if feet and set(feet) <= hulls.keys():
        height = max(np.linalg.norm(links[foot][:3, 3]) for foot in feet)
        soles = {leg.foot: leg for leg in find_legs(robot, hulls, feet, float(height))}
    found = []
    for limb in limbs:
        foot = next((foot for foot in feet if limb.axes[0].joint in tree.chain(foot)), None)
        if foot is None:
            found.append(limb)
            continue
        above_toes = [axis for axis in limb.axes if axis.joint in tree.chain(foot)]
        leg = replace(_limb(tree, links, above_toes), role=Role.LEG)
        if foot in soles and foot in tree.merged_links(above_toes[-1].joint.child):
            link_from_foot = np.linalg.solve(links[leg.link], links[foot])
            leg = _on_sole(leg, soles[foot], link_from_foot, float(hulls[foot][1].max()))
        found.append(leg)
    return found


def _on_sole(limb: Limb, leg: Leg, link_from_foot: Array, radius: float) -> Limb:
    rotation = link_from_foot[:3, :3]
    sole = leg.sole @ rotation.T + link_from_foot[:3, 3]
    if leg.normal is None:
        return replace(limb, point=sole[0], radius=radius)
    normal = rotation @ leg.normal
    middle = (sole.min(axis=0) + sole.max(axis=0)) / 2
    point = middle - normal * (middle @ normal - (sole @ normal).min())
    return replace(limb, point=point, sole=sole, normal=normal)
