"""A robot as a tree, and its pose vector."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, frozen
from ..errors import InputError, listing, suggest
from ..geometry.rotations import basis_about
from ..motion import Motion
from .parts import Joint, JointLimits, Link

_X, _Y, _Z = np.eye(3)


@dataclass(frozen=True, eq=False)
class Axis:
    """One degree of freedom: a turn about, or a slide along, `direction` in the joint's frame.

    Its value is `multiplier * pose[column] + offset`; only a mimic joint has other than 1 and 0.
    """

    name: str
    joint: Joint
    direction: Array
    slides: bool
    limits: JointLimits
    column: int
    multiplier: float
    offset: float


def _freedoms(joint: Joint) -> list[tuple[str, Array, bool]]:
    """Name, direction and whether it slides, in the order that they apply."""
    if joint.kind == "fixed":
        return []
    if joint.kind in ("revolute", "continuous", "prismatic"):
        return [(joint.name, joint.axis, joint.kind == "prismatic")]
    parts = [("yaw", _Z, False), ("pitch", _Y, False), ("roll", _X, False)]
    if joint.kind == "floating":
        parts = [("x", _X, True), ("y", _Y, True), ("z", _Z, True), *parts]
    elif joint.kind == "planar":
        x = _X - joint.axis * joint.axis[0]
        x = x / np.linalg.norm(x) if np.linalg.norm(x) > 0.1 else basis_about(joint.axis)[:, 0]
        parts = [("x", x, True), ("y", np.cross(joint.axis, x), True), ("theta", joint.axis, False)]
    return [(f"{joint.name}/{part}", frozen(way), slides) for part, way, slides in parts]


class Robot:
    """A tree of links and joints.

    A pose vector has one value for each of `joint_names`: the movable joints that mimic none, in
    the URDF's order. A planar joint gives three (`NAME/x`, `/y`, `/theta`), a spherical one three
    (`/yaw`, `/pitch`, `/roll`) and a floating one six (`/x`, `/y`, `/z`, then as spherical).
    `links` is depth-first from the root; `joints` and `axes` keep the URDF's order.
    """

    def __init__(
        self,
        name: str,
        links: Sequence[Link],
        joints: Sequence[Joint],
        path: Path | None = None,
        xml: str = "",
    ) -> None:
        self.name, self.path, self.xml = name, path, xml
        self.source = str(path) if path else name
        self.joints = {joint.name: joint for joint in joints}
        self.joint_above: dict[str, Joint] = {}
        self.joints_below: dict[str, list[Joint]] = {link.name: [] for link in links}
        self.links = self._grow_tree({link.name: link for link in links})
        self.link_names = tuple(self.links)
        self.root = self.link_names[0]
        self.joint_names = tuple(
            freedom[0] for joint in joints if not joint.mimic for freedom in _freedoms(joint)
        )
        self.axes_of = {joint.name: self._axes(joint) for joint in joints}
        self.axes = {axis.name: axis for axes in self.axes_of.values() for axis in axes}
        self._columns = np.array([axis.column for axis in self.axes.values()], dtype=int)
        self._multipliers = frozen([axis.multiplier for axis in self.axes.values()])
        self._offsets = frozen([axis.offset for axis in self.axes.values()])

    def _grow_tree(self, links: dict[str, Link]) -> dict[str, Link]:
        for joint in self.joints.values():
            for end in (joint.parent, joint.child):
                if end not in links:
                    raise self._error(
                        f'joint "{joint.name}": no link "{end}"; {suggest(end, links)}'
                    )
            if joint.child in self.joint_above:
                both = listing([self.joint_above[joint.child].name, joint.name])
                raise self._error(f'link "{joint.child}" is the child of both {both}; remove one')
            self.joint_above[joint.child] = joint
            self.joints_below[joint.parent].append(joint)
        waiting = [name for name in links if name not in self.joint_above]
        if len(waiting) != 1:
            raise self._error(
                f"a URDF is one tree with one root link, but the links with no parent are "
                f"{listing(waiting)}; correct the joints' <parent> and <child>"
            )
        ordered = {}
        while waiting:
            name = waiting.pop()
            ordered[name] = links[name]
            waiting += [joint.child for joint in reversed(self.joints_below[name])]
        if len(ordered) < len(links):
            loop = listing(name for name in links if name not in ordered)
            raise self._error(f"links {loop} form a loop; remove one of its joints")
        return ordered

    def _axes(self, joint: Joint) -> tuple[Axis, ...]:
        freedoms = _freedoms(joint)
        leader, multiplier, offset, seen = joint, 1.0, 0.0, [joint.name]
        while freedoms and (mimic := leader.mimic):
            where = f'joint "{leader.name}" mimics "{mimic.leader}"'
            if mimic.leader not in self.joints:
                raise self._error(
                    f"{where}, which is no joint; {suggest(mimic.leader, self.joints)}"
                )
            if mimic.leader in seen:
                raise self._error(f"mimic joints {listing(seen)} form a loop; remove one <mimic>")
            leader = self.joints[mimic.leader]
            if len(freedoms) != 1 or len(_freedoms(leader)) != 1:
                raise self._error(f"{where}; both must be revolute, continuous or prismatic")
            multiplier, offset = multiplier * mimic.multiplier, multiplier * mimic.offset + offset
            seen.append(leader.name)
        return tuple(
            Axis(
                name,
                joint,
                direction,
                slides,
                joint.limits,
                self.joint_names.index(name if leader is joint else leader.name),
                multiplier,
                offset,
            )
            for name, direction, slides in freedoms
        )

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self.source}: {problem}")

    def link_index(self, link: str) -> int:
        if link not in self.links:
            raise self._error(f'no link "{link}"; {suggest(link, self.links)}')
        return self.link_names.index(link)

    def chain(self, link: str) -> list[Joint]:
        """The joints from the root down to this link, fixed ones included."""
        self.link_index(link)
        joints = []
        while link != self.root:
            joints.append(self.joint_above[link])
            link = joints[-1].parent
        return joints[::-1]

    def axis_values(self, poses: ArrayLike) -> Array:
        """Pose vectors (..., joints) to a value for each of `axes`, mimic joints included."""
        values = np.asarray(poses, dtype=float)[..., self._columns]
        return np.asarray(values * self._multipliers + self._offsets)

    def neutral(self) -> Array:
        """The pose vector nearest to zero inside the position limits."""
        limits = [self.axes[name].limits for name in self.joint_names]
        return np.array([min(max(0.0, limit.lower), limit.upper) for limit in limits])

    def check_joint_names(self, names: Sequence[str], source: str) -> None:
        for name in names:
            if name not in self.axes:
                hint = suggest(name, self.axes)
                raise InputError(f'{source}: {self.source} has no movable joint "{name}"; {hint}')

    def poses(self, motion: Motion) -> Array:
        """The motion as pose vectors (frames, joints). Joints that it lacks stay at `neutral`."""
        self.check_joint_names(motion.joint_names, motion.source)
        poses = np.tile(self.neutral(), (len(motion), 1))
        for name, values in zip(motion.joint_names, motion.positions.T, strict=True):
            axis = self.axes[name]
            leader = self.joint_names[axis.column]
            if name == leader or (leader not in motion.joint_names and axis.multiplier):
                poses[:, axis.column] = (values - axis.offset) / axis.multiplier
        return poses
