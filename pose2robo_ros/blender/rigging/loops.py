"""Keep a built rig's linkages closed on screen, while the animator poses their output links.

In a linkage with one degree of freedom, a driver's curve gives each other joint from the output's.
With more, Blender's IK moves the motors and the rods. Both are only for the eye: an export solves
the motors from the output link, exactly.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...model.arrays import Array
from ...model.geometry.transforms import transform
from ...model.robot.linkage import MAX_GAP, Linkage
from ...model.robot.mechanics import Loop
from ...model.robot.model import Axis, Robot
from ...model.robot.parts import Joint
from ...model.robot.rig_tree import rig_tree
from ..scene import actions
from .drivers import channel_of, follow_joint, make_plain
from .ik_handles import HANDLE_COLOUR, add_bone, add_ik, hide_mechanism, limit_ik

_HINGES = ("revolute", "continuous", "spherical")
_TABLE_STEPS = 90  # in half a turn of the motor
_HANDLE_SIZE = 2.0  # of another bone's outline


class _Closing(NamedTuple):
    """A loop whose first end IK takes to its second, by moving `joints`."""

    loop: Loop
    joints: list[Joint]


class LoopRig:
    """Which joints of a robot's linkages the animator poses, and which follow.

    Attributes:
        leaders: The joints of the rig's tree whose bones are the handles.
        followers: The linkages' other joints.
    """

    def __init__(self, robot: Robot) -> None:
        self._tree = tree = rig_tree(robot).robot
        self.leaders: set[str] = set()
        self.followers: set[str] = set()
        self._closings: list[_Closing] = []
        self._tables: list[tuple[str, dict[str, Array]]] = []
        self._bones: list[tuple[str, str]] = []
        for linkage, output in rig_tree(robot).outputs.items():
            own = {tree.axes[name].joint.name for name in linkage.joints if name in tree.axes}
            # An output with more joints than motors could be put where the linkage cannot go.
            is_posable = output.platform or len(output.joints) <= linkage.mobility
            posed = output.joints if is_posable else linkage.driven
            is_one_input = len(linkage.driven) == 1 and output.joints[0] in tree.joints
            if is_one_input:
                posed = output.joints[:1]
                self._tables.append((posed[0], _table(linkage, posed[0])))
            leaders = {tree.axes[name].joint.name for name in posed}
            self.leaders |= leaders
            self.followers |= own - leaders
            if not is_one_input:
                sockets = [_socket_loop(robot, output.link)] if output.platform else []
                loose = own - leaders - _held(tree, linkage)
                self._closings += _closings(tree, [*linkage.loops, *sockets], loose)
        mimics = [joint for joint in tree.joints.values() if joint.mimic]
        self.followers |= {j.name for j in mimics if tree.leader_of(j.name) in self.followers}

    def add_bones(
        self,
        armature: Any,
        carriers: dict[str, str],
        at_rest: dict[str, Array],
        scale: float,
        length: float,
    ) -> None:
        """Add a bone at each end of each loop, in Edit Mode. See `LimbHandle` for the arguments."""

        def add(name: str, link: str, point: tuple[float, ...], back: float) -> str:
            matrix = transform(np.eye(3), at_rest[link][:3] @ [*(scale * np.array(point)), 1.0])
            return add_bone(armature, name, matrix, length, carriers[link], back)

        for loop, _ in self._closings:
            tip = add(f"MCH-end.{loop.name}", loop.link1, loop.point1, length)
            target = add(f"MCH-socket.{loop.name}", loop.link2, loop.point2, 0.0)
            self._bones.append((tip, target))

    def constrain(self, armature: Any, carriers: dict[str, str], scale: float) -> None:
        """Add the drivers and the IK, and mark the handles, outside Edit Mode."""
        posed = armature.pose.bones
        tree = self._tree
        for (_, joints), names in zip(self._closings, self._bones, strict=True):
            tip, target = (posed[name] for name in names)
            tip.lock_ik_x = tip.lock_ik_y = tip.lock_ik_z = True
            chain = [posed[carriers[joint.child]] for joint in joints]
            add_ik(tip, target, tip.parent_recursive.index(chain[0]) + 2)
            hide_mechanism(armature, [tip, target])
            for joint, bone in zip(joints, chain, strict=True):
                if joint.kind == "revolute" and joint.limits.lower < joint.limits.upper:
                    limit_ik(bone, joint.limits.lower, joint.limits.upper)
        for leader, table in self._tables:
            self._drive(armature, carriers, tree.axes[leader], table, scale)
        followers = [posed[carriers[tree.joints[name].child]] for name in self.followers]
        hide_mechanism(armature, followers)
        for name in self.leaders:
            handle = posed[carriers[tree.joints[name].child]]
            handle.color.palette = HANDLE_COLOUR
            handle.custom_shape_scale_xyz = (_HANDLE_SIZE,) * 3

    def _drive(
        self,
        armature: Any,
        carriers: dict[str, str],
        leader: Axis,
        table: dict[str, Array],
        scale: float,
    ) -> None:
        inputs = table[leader.name] * (scale if leader.slides else 1.0)
        for name in table.keys() & self._tree.axes.keys() - {leader.name}:
            axis = self._tree.axes[name]
            bone = armature.pose.bones[carriers[axis.joint.child]]
            has_own_axes = axis.joint.kind in ("spherical", "floating")
            index = int(np.abs(axis.direction).argmax()) if has_own_axes else 1
            curve = bone.driver_add(channel_of(axis), index)
            follow_joint(curve, carriers[leader.joint.child], leader)
            curve.driver.type = "SUM"
            make_plain(curve)
            actions.add_keys(curve, inputs, table[name] * (scale if axis.slides else 1.0))


def _table(linkage: Linkage, leader: str) -> dict[str, Array]:
    """Sweep a linkage's one motor from the drawn pose, as far as the leader tells where it is."""
    motor = linkage.motor_rows[0]
    steps = np.linspace(-np.pi, np.pi, 2 * _TABLE_STEPS + 1) * linkage.closure.units[motor]
    poses, gaps = linkage.complete((linkage.drawn[motor] + steps)[:, None])
    travel = np.diff(poses[:, linkage.joints.index(leader)])
    is_closed = gaps.max(axis=1) <= MAX_GAP
    is_regular = (travel * travel[_TABLE_STEPS] > 0) & is_closed[1:] & is_closed[:-1]
    breaks = np.flatnonzero(~is_regular)
    first = breaks[breaks < _TABLE_STEPS].max(initial=-1) + 1
    last = breaks[breaks >= _TABLE_STEPS].min(initial=len(travel))
    return dict(zip(linkage.joints, poses[first : last + 1].T, strict=True))


def _held(tree: Robot, linkage: Linkage) -> set[str]:
    """Find the passive joints that springs hold at rest."""
    free = {linkage.joints[row] for row in linkage.free_rows}
    return {tree.axes[name].joint.name for name in linkage.passive if name not in free}


def _socket_loop(robot: Robot, platform: str) -> Loop:
    """Join a platform to the leg from which the rig's tree has taken it off."""
    joint = rig_tree(robot).robot.joints[robot.joint_above[platform].name]
    return Loop(joint.name, joint.child, (0.0, 0.0, 0.0), platform, (0.0, 0.0, 0.0))


def _closings(tree: Robot, loops: list[Loop], loose: set[str]) -> Iterator[_Closing]:
    """Close each loop that has one end in place, until no more can be.

    `loose` names the joints that IK may move. It cannot slide, nor move both ends of a loop.
    """

    def loose_above(link: str) -> list[Joint]:
        chain = tree.chain(link)
        return [each for each in chain if (each.mimic.leader if each.mimic else each.name) in loose]

    while True:
        ready = []
        for loop in loops:
            reverse = Loop(loop.name, loop.link2, loop.point2, loop.link1, loop.point1)
            for each in (loop, reverse):
                joints = loose_above(each.link1)
                are_hinges = all(joint.kind in _HINGES and not joint.mimic for joint in joints)
                if joints and are_hinges and not loose_above(each.link2):
                    ready.append(_Closing(each, joints))
        if not ready:
            return
        yield from ready
        loose = loose - {joint.name for closing in ready for joint in closing.joints}
