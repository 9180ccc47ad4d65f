"""Find a humanoid's legs, arms and head in its URDF, from the tree and the joints' axes.

Names are used only where the shape cannot tell: left from right, and arms from legs on a robot
that has only one pair of limbs.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, suggest
from ...model.robot.kinematics import axis_lines, link_poses
from ...model.robot.model import Robot
from .anatomy import ARM, LEG, SIDES, mirrored_limbs, named_side, nearest_axis
from .vectors import FORWARD, LEFT, UP, cross, direction, frame_from, length

# A limb's three joints, and the link at its end.
LIMB_PARTS = {"leg": (*LEG, "foot"), "arm": (*ARM, "hand")}
END_PARTS = ("foot", "hand", "head")  # these are links, and the other parts are joints
ROBOT_PARTS = (
    *(f"{side}_{part}" for parts in LIMB_PARTS.values() for side in SIDES for part in parts),
    "head",
)

_DIGITS = re.compile(r"finger|thumb|index|pinky|grip|claw|jaw|toe|wheel|eye|(?<![a-z])ear", re.I)
_LEG_WORDS = re.compile(r"leg|hip|knee|ankle|foot|thigh", re.I)
_ARM_WORDS = re.compile(r"arm|shoulder|elbow|wrist|hand", re.I)
_TWISTS = np.sin(np.radians(30))  # an axis nearer to the limb than this twists it
_EVEN_LIMB = 0.35  # the shorter segment's least share of the longer
_MAX_END_JOINTS = 3
_MAX_NECK_JOINTS = 4


@dataclass(frozen=True, eq=False)
class ZeroPose:
    """The robot with every joint at zero, in the root link's frame.

    The nodes are its movable axes. `beyond` leads from each to the far end of what it carries.
    """

    names: list[str]
    parents: list[int]
    points: Array
    axes: Array
    beyond: Array
    node_of_link: dict[str, int]


def zero_pose(robot: Robot) -> ZeroPose:
    """Lay out the robot's axes with every joint at zero."""
    zero = np.zeros(len(robot.joint_names))
    links = link_poses(robot, zero)
    lines = axis_lines(robot, zero, links)
    names: list[str] = []
    parents: list[int] = []
    node_of_link = {robot.root: -1}
    for child in robot.link_names[1:]:
        joint = robot.joint_above[child]
        node = node_of_link[joint.parent]
        for axis in () if joint.kind in ("floating", "planar") else robot.axes_of[joint.name]:
            parents.append(node)
            node = len(names)
            names.append(axis.name)
        node_of_link[child] = node
    points = np.array([lines[name][0][0] for name in names]).reshape(-1, 3)
    beyond = np.zeros_like(points)
    for row, (name, link) in enumerate(robot.links.items()):
        # A link reaches about twice as far as its centre of mass, or the centres of its shapes.
        centres = [shape.link_from_shape[:3, 3] for shape in link.collisions + link.visuals]
        centres += [link.inertial.link_from_centre[:3, 3]] if link.inertial else []
        node = node_of_link[name]
        for centre in (np.zeros(3), *centres) if node >= 0 else ():
            end = links.positions[0, row] + links.rotations[0, row] @ centre - points[node]
            if length(end) > length(beyond[node]):
                beyond[node] = end
    axes = np.array([lines[name][1][0] for name in names]).reshape(-1, 3)
    return ZeroPose(names, parents, points, axes, 2 * beyond, node_of_link)


def find_parts(robot: Robot, zero: ZeroPose, chosen: Mapping[str, str]) -> dict[str, str]:
    """Find the joint or link of each of `ROBOT_PARTS` that there is. `chosen` overrides."""
    for part, name in chosen.items():
        known = robot.links if part.endswith(END_PARTS) else zero.names
        if name not in known:
            hint = suggest(name, known)
            raise InputError(f'{robot.source}: has no "{name}" for the map\'s {part}; {hint}')
    parts = _Finder(robot, zero).parts() | dict(chosen)
    whole = []
    for first, middle, _, end in LIMB_PARTS.values():
        needed = [f"{side}_{part}" for side in SIDES for part in (first, middle, end)]
        missing = [part for part in needed if part not in parts]
        if 0 < len(missing) < len(needed):
            raise InputError(f"{robot.source}: its {missing[0]} was not found; add it to the map")
        whole.append(not missing)
    if not any(whole):
        raise InputError(
            f"{robot.source}: is not a humanoid: it has no pair of arms, with or without a pair "
            "of legs below them. Name its limbs under `robot` in a `mapping=` file, or animate a "
            "rig of the robot itself and use `pose2robo solve`"
        )
    return parts


def upright_from_root(zero: ZeroPose, parts: Mapping[str, str]) -> Array:
    """Return the rotation that stands the robot up and faces it along +X."""

    def pair(part: str) -> Array:
        return zero.points[[zero.names.index(parts[f"{side}_{part}"]) for side in SIDES]]

    up = UP
    if "left_hip" in parts:
        top = pair("shoulder") if "left_shoulder" in parts else pair("hip")
        up = nearest_axis((top - pair("knee")).sum(axis=0))
    left, right = pair("hip" if "left_hip" in parts else "shoulder")
    return frame_from(up=up, left=left - right).T


class _Finder:
    def __init__(self, robot: Robot, zero: ZeroPose) -> None:
        self._robot = robot
        self._zero = zero

    def parts(self) -> dict[str, str]:
        """Return the parts that were found. Empty if the robot is not a humanoid."""
        zero = self._zero
        if not zero.names:
            return {}
        pairs = mirrored_limbs(zero.parents, zero.points, self._is_limb, length(zero.beyond))
        limbs = [[self._trimmed(path) for path in pair] for pair in pairs]
        if len(limbs) == 1 and not self._has_a_third(pairs[0]):
            kinds = {"leg" if self._are_legs(limbs[0]) else "arm": limbs[0]}
        elif len(limbs) == 2:
            kinds = self._legs_and_arms(limbs[0], limbs[1])
        else:
            return {}
        parts: dict[str, str] = {}
        for kind, pair in kinds.items():
            for side, path in zip(SIDES, self._left_first(pair), strict=True):
                found = zip(LIMB_PARTS[kind], self._limb(path), strict=True)
                parts |= {f"{side}_{part}": name for part, name in found if name}
        if "arm" in kinds and (head := self._head(kinds, parts)):
            parts["head"] = head
        return parts

    def _link(self, node: int) -> str:
        return self._robot.axes[self._zero.names[node]].joint.child

    def _labels(self, path: list[int]) -> list[str]:
        return [label for node in path for label in (self._zero.names[node], self._link(node))]

    def _trimmed(self, path: list[int]) -> list[int]:
        """Return a limb without the fingers, toes or wheels at its end."""
        for index, node in enumerate(path):
            axis = self._robot.axes[self._zero.names[node]]
            is_a_finger = index >= 4 and self._zero.parents.count(path[index - 1]) > 1
            if is_a_finger or _DIGITS.search(axis.name):
                return path[:index]
        return path

    def _is_limb(self, path: list[int]) -> bool:
        axes = [self._robot.axes[self._zero.names[node]] for node in self._trimmed(path)]
        return sum(not axis.slides and not axis.joint.mimic for axis in axes) >= 2 and (
            len(axes) >= 3 or any(map(_ARM_WORDS.search, self._labels(path)))
        )

    def _tip(self, path: list[int]) -> Array:
        return np.asarray(self._zero.points[path[-1]] + self._zero.beyond[path[-1]])

    def _base(self, pair: list[list[int]]) -> Array:
        return np.asarray(self._zero.points[[pair[0][0], pair[1][0]]].mean(axis=0))

    def _reach(self, pair: list[list[int]]) -> Array:
        return np.asarray((self._tip(pair[0]) + self._tip(pair[1])) / 2 - self._base(pair))

    def _has_a_third(self, pair: tuple[list[int], list[int]]) -> bool:
        """Test whether a third such chain lies beside these two, as on a hand."""
        zero = self._zero
        first, second = pair
        reach = self._tip(first) - zero.points[first[0]]
        for node, parent in enumerate(zero.parents):
            if parent == zero.parents[first[0]] and node not in (first[0], second[0]):
                path = [node]
                while path[-1] in zero.parents:
                    path.append(zero.parents.index(path[-1]))
                other = self._tip(path) - zero.points[node]
                if len(path) == len(first) and length(other - reach) < length(reach) / 3:
                    return True
        return False

    def _are_legs(self, pair: list[list[int]]) -> bool:
        labels = self._labels(pair[0])
        legs = sum(bool(_LEG_WORDS.search(label)) for label in labels)
        arms = sum(bool(_ARM_WORDS.search(label)) for label in labels)
        if legs != arms:
            return legs > arms
        reach = self._reach(pair)
        width = length(self._tip(pair[0]) - self._tip(pair[1]))
        return bool(direction(reach) @ UP < -0.9 and width < length(reach) / 2)

    def _legs_and_arms(
        self, first: list[list[int]], second: list[list[int]]
    ) -> dict[str, list[list[int]]]:
        """Tell the legs from the arms.

        Legs lead away from the shoulders. A quadruped's stand across its trunk.
        """
        options = []
        for legs, arms in ((first, second), (second, first)):
            down = direction(self._base(legs) - self._base(arms))
            options.append((float(direction(self._reach(legs)) @ down), legs, arms))
        cosine, legs, arms = max(options, key=lambda option: option[0])
        sprawls = direction(self._reach(arms)) @ direction(self._reach(legs)) < -0.9
        lies = abs(direction(self._reach(legs)) @ UP) < 0.5
        if cosine < np.cos(np.radians(35)) or (sprawls and lies):
            return {}
        return {"leg": legs, "arm": arms}

    def _left_first(self, pair: list[list[int]]) -> list[list[int]]:
        sides = [named_side(self._labels(path)) for path in pair]
        if set(sides) == set(SIDES):
            return pair if sides[0] == "left" else pair[::-1]
        across = self._zero.points[pair[0][1]] - self._zero.points[pair[1][1]]
        # ROS has a robot face +X. One that is built along X faces -Y, as in Blender and most CAD.
        left = LEFT if abs(across @ LEFT) >= abs(across @ FORWARD) else FORWARD
        return pair if across @ left > 0 else pair[::-1]

    def _knee(self, path: list[int]) -> tuple[int, float, Array]:
        """Find the hinge with the longest levers. Returns its place, its shorter lever, the end.

        A hip usually has two axes at least. The foot or the hand counts as part of the lower
        segment only if there is no ankle or wrist.
        """
        points = self._zero.points[path]
        axes = self._zero.axes[path]
        upper = length(cross(axes, points - points[0]))
        reach = float(length(self._tip(path) - points[0]))
        options = []
        for first in (min(2, len(path) - 1), 1):
            for end in (points[-1], self._tip(path)):
                lower = length(cross(axes, end - points))
                levers = np.minimum(upper, lower)
                middle = first + int(levers[first:].argmax())
                options.append((middle, float(levers[middle]), end))
                if levers[middle] > _EVEN_LIMB * max(upper[middle], lower[middle], reach / 2):
                    return options[-1]
        return max(options, key=lambda option: option[1])

    def _limb(self, path: list[int]) -> tuple[str, str, str, str]:
        """Name the hip, the knee, the ankle (or "") and the foot's link, or the same of an arm."""
        points = self._zero.points
        axes = self._zero.axes
        middle, lever, end = self._knee(path)
        path = path[: middle + 1 + _MAX_END_JOINTS]
        knee = points[path[middle]]
        thigh = direction(knee - points[path[0]])

        def swings(node: int, segment: Array) -> bool:
            far = length(points[node] - knee) > lever / 2
            return bool(far and length(cross(axes[node], segment)) > _TWISTS)

        # A segment runs between the nearest joints that swing it; the others only twist it.
        hips = [node for node in path[:middle] if swings(node, direction(knee - points[node]))]
        hips = [node for node in hips if swings(node, thigh)] or hips or path[:1]
        below = path[middle + 1 :]
        ankles = [node for node in below if swings(node, direction(end - knee))]
        ankles += [node for node in below if length(points[node] - knee) > lever / 2]
        names = self._zero.names
        ankle = names[ankles[0]] if ankles else ""
        return names[hips[-1]], names[path[middle]], ankle, self._link(path[-1])

    def _head(self, kinds: dict[str, list[list[int]]], parts: dict[str, str]) -> str | None:
        """Find the end of the chest's branch that rises highest between the shoulders."""
        zero = self._zero
        arms = kinds["arm"]
        _, left, up = upright_from_root(zero, parts)
        shoulders = self._base(arms)
        limbs = {path[0] for pair in kinds.values() for path in pair}
        width = length(zero.points[arms[0][1]] - zero.points[arms[1][1]])
        neck = [zero.parents[arms[0][0]]]
        while len(neck) <= _MAX_NECK_JOINTS:
            branches = [
                node
                for node, parent in enumerate(zero.parents)
                if parent == neck[-1]
                and node not in limbs
                and not _DIGITS.search(zero.names[node])
                and not self._robot.axes[zero.names[node]].slides
                and (zero.points[node] - shoulders) @ up > -width / 8
                and abs((zero.points[node] - shoulders) @ left) < width / 4
            ]
            if not branches or (len(branches) > 1 and len(neck) > 1):
                break
            neck.append(max(branches, key=lambda node: float(zero.points[node] @ up)))
        return self._link(neck[-1]) if len(neck) > 1 else None
