"""A robot with linkages as an animator rigs it: a tree in which the output links can be posed.

A four-bar's output, such as a jaw, has a hinge of its own, so cutting the loop is enough. The
platform of a parallel mechanism, such as a Stewart neck, is described as hanging from one of its
legs. Nobody animates it so. Here it floats above the mechanism's base instead.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..arrays import Array
from ..geometry.rotations import matrix_to_rpy
from ..geometry.transforms import invert, transform
from .kinematics import link_poses
from .linkage import Linkage
from .model import Robot
from .parts import Joint, Link

_MIN_PLATFORM_MOBILITY = 3


@dataclass(frozen=True)
class Output:
    """What an animator poses to move a linkage.

    Attributes:
        link: The output link, or "" if the linkage has only couplings.
        joints: The joints of the rig's tree that pose it.
        platform: The floating joint that it was given, if it is a platform.
    """

    link: str
    joints: tuple[str, ...]
    platform: Joint | None = None


class RigTree:
    """A robot's tree for rigs, with the conversion from the robot's own poses.

    Attributes:
        robot: The tree. For a robot with no linkage it is that robot itself.
        outputs: The output of each of the robot's linkages.
    """

    def __init__(self, robot: Robot) -> None:
        self._linked = robot
        self.robot = robot
        self.outputs: dict[Linkage, Output] = {}
        if not robot.linkages:
            return
        tree = robot.tree
        self._links = dict(tree.links)
        self._joints = dict(tree.joints)
        at_zero = link_poses(tree, np.zeros(len(tree.joint_names))).matrices()[0]
        self._root_from_link = dict(zip(tree.link_names, at_zero, strict=True))
        for linkage in robot.linkages:
            self.outputs[linkage] = self._output(linkage)
            self._drop_bare_rotors(linkage)
        links = list(self._links.values())
        joints = list(self._joints.values())
        self.robot = Robot(robot.name, links, joints, robot.path, robot.xml, robot.xacro)

    def _output(self, linkage: Linkage) -> Output:
        if not linkage.loops:
            return Output("", linkage.passive)
        tree = self._linked.tree
        link = _output_link(tree, linkage)
        chain = _own_joints(tree, linkage, link)
        names = tree.leaders(axis.name for joint in chain for axis in tree.axes_of[joint.name])
        hangs_from_a_leg = len(names) >= _MIN_PLATFORM_MOBILITY and set(names) & set(linkage.driven)
        if linkage.mobility < _MIN_PLATFORM_MOBILITY or not hangs_from_a_leg:
            return Output(link, names)
        platform = self._float(link, chain[0].parent, self._centre_frame(linkage, link))
        parts = ("x", "y", "z", "yaw", "pitch", "roll")
        return Output(link, tuple(f"{platform.name}/{part}" for part in parts), platform)

    def _centre_frame(self, linkage: Linkage, output: str) -> str:
        """Choose the frame of a platform that is nearest to the middle of its legs' ends."""
        frames = self._linked.merged_links(output)
        ends = [end for loop in linkage.loops for end in loop.ends() if end[0] in frames]
        points = [self._root_from_link[link][:3] @ [*point, 1.0] for link, point in ends]
        middle = np.mean([self._root_from_link[output][:3, 3], *points], axis=0)
        named = [link for link in frames if link == output or not link.startswith("closing_")]
        return min(named, key=lambda link: _distance(self._root_from_link[link], middle))

    def _float(self, output: str, base: str, centre: str) -> Joint:
        """Hang the output from the base by a floating joint at `centre`, with the root's axes."""
        root_from_handle = transform(np.eye(3), self._root_from_link[centre][:3, 3])
        base_from_handle = invert(self._root_from_link[base]) @ root_from_handle
        handle_from_output = invert(root_from_handle) @ self._root_from_link[output]
        handle = _unused(f"{centre}_handle", self._links)
        self._links[handle] = Link(handle)
        # The leg keeps its last joint, which now ends in a link with no shape.
        old = self._linked.joint_above[output]
        socket = _unused(f"{old.name}_socket", self._links)
        self._links[socket] = Link(socket)
        self._joints[old.name] = replace(old, child=socket)
        name = _unused(centre, self._joints)
        self._joints[name] = Joint(name, "floating", base, handle, base_from_handle, old.axis)
        mount = _unused(handle, self._joints)
        self._joints[mount] = Joint(mount, "fixed", handle, output, handle_from_output, old.axis)
        return self._joints[name]

    def _drop_bare_rotors(self, linkage: Linkage) -> None:
        """Leave out a differential's motors, which move nothing that a bone could stand for."""
        tree = self._linked.tree
        for name in linkage.driven if not linkage.loops else ():
            link = tree.links[tree.axes[name].joint.child]
            is_mimicked = any(j.mimic and j.mimic.leader == name for j in tree.joints.values())
            if not (link.visuals or link.inertial or tree.joints_below[link.name] or is_mimicked):
                del self._links[link.name]
                del self._joints[name]

    def poses(self, poses: Array) -> Array:
        """Convert the linked robot's pose vectors (frames, joints) to this tree's."""
        if not self.outputs:
            return poses
        tree = self._linked.tree
        closed = self._linked.tree_poses(poses)
        values = dict(zip(tree.joint_names, closed.T, strict=True))
        links = link_poses(tree, closed)
        for output in self.outputs.values():
            if (joint := output.platform) is None:
                continue
            root_from_joint = (
                links.matrices(tree.link_index(joint.parent)) @ joint.parent_from_joint
            )
            handle_from_output = self.robot.joint_above[output.link].parent_from_joint
            root_from_output = links.matrices(tree.link_index(output.link))
            moved = invert(root_from_joint) @ root_from_output @ invert(handle_from_output)
            yaw_pitch_roll = np.unwrap(matrix_to_rpy(moved[:, :3, :3])[:, ::-1], axis=0)
            values.update(zip(output.joints, [*moved[:, :3, 3].T, *yaw_pitch_roll.T], strict=True))
        return np.column_stack([values[name] for name in self.robot.joint_names])


@lru_cache(maxsize=4)
def rig_tree(robot: Robot) -> RigTree:
    """Build the tree that rigs of this robot are matched to and built from."""
    return RigTree(robot)


def posable_joints(robot: Robot) -> set[str]:
    """List the joints that a mapping or a rest pose may name: the robot's, and its platforms'."""
    return robot.axes.keys() | rig_tree(robot).robot.axes.keys()


def _own_joints(tree: Robot, linkage: Linkage, link: str) -> list[Joint]:
    """List the joints of a linkage that lie above a link."""
    return [
        joint
        for joint in tree.chain(link)
        if set(tree.leaders(axis.name for axis in tree.axes_of[joint.name])) & set(linkage.joints)
    ]


def _output_link(tree: Robot, linkage: Linkage) -> str:
    """Choose the link that the linkage exists to move.

    It is moved by a passive joint. Of those links, it has the most rods on it, or else carries the
    most of the robot, or else is nearest to the base.
    """

    def rank(link: str) -> tuple[int, int, int]:
        frames = tree.merged_links(link)
        rods = {loop.name for loop in linkage.loops if {loop.link1, loop.link2} & set(frames)}
        below = [joint for frame in frames for joint in tree.joints_below[frame]]
        movable = [axis.name for joint in below for axis in tree.axes_of[joint.name][:1]]
        own = sum(tree.leader_of(name) in linkage.joints for name in movable)
        return len(rods) + own, len(movable) - own, -len(_own_joints(tree, linkage, link))

    moved = [tree.axes[name].joint.child for name in linkage.passive or linkage.driven]
    # The links between the hinges of a ball or a universal joint have no length.
    bodies = [link for link in moved if not _is_gimbal_ring(tree, link)]
    return max(bodies or moved, key=rank)


def _is_gimbal_ring(tree: Robot, link: str) -> bool:
    below = tree.joints_below[link]
    is_single = len(below) == 1 and below[0].kind != "fixed"
    return is_single and _distance(below[0].parent_from_joint, np.zeros(3)) < 1e-6


def _distance(frame: Array, point: Array) -> float:
    return float(np.linalg.norm(frame[:3, 3] - point))


def _unused(name: str, taken: Iterable[str]) -> str:
    while name in taken:
        name += "_"
    return name
