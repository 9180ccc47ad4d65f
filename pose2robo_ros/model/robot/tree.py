"""A tree of links and joints, and its pose vector."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, frozen
from ..errors import InputError, listing, suggest
from ..motion import Motion
from .axes import Axis, LeaderMap, freedoms_of
from .parts import Joint, Link, Mimic


class Tree:
    """A tree of links and joints. `Robot` adds the loops.

    A pose vector has one value for each of `joint_names`: the movable joints that mimic none, in
    the URDF's order. A planar joint gives three (`NAME/x`, `/y`, `/theta`), a spherical one three
    (`/yaw`, `/pitch`, `/roll`) and a floating one six (`/x`, `/y`, `/z`, then as spherical).
    `links` is depth-first from the root; `joints` and `axes` keep the URDF's order.

    `passive` maps each joint that is left out of the pose vector to a motor that moves it.
    Raises InputError if the joints do not form one tree.
    """

    def __init__(
        self,
        name: str,
        links: Sequence[Link],
        joints: Sequence[Joint],
        path: Path | None = None,
        xml: str = "",
        xacro: Mapping[str, str] | None = None,
        passive: Mapping[str, str] | None = None,
    ) -> None:
        self._passive = dict(passive or {})
        self.name = name
        self.path = path
        self.xml = xml
        self.xacro = dict(xacro or {})  # its arguments, with which its SRDF is expanded too
        self.source = str(path) if path else name
        self.joints = {joint.name: joint for joint in joints}
        self.joint_above: dict[str, Joint] = {}
        self.joints_below: dict[str, list[Joint]] = {link.name: [] for link in links}
        self.links = self._grow_tree({link.name: link for link in links})
        self.link_names = tuple(self.links)
        self.root = self.link_names[0]
        own = [each.name for joint in joints if not joint.mimic for each in freedoms_of(joint)]
        self.joint_names = tuple(name for name in own if name not in self._passive)
        self.axes_of = {joint.name: self._axes(joint) for joint in joints}
        self.axes = {axis.name: axis for axes in self.axes_of.values() for axis in axes}
        self._columns = np.array([axis.column for axis in self.axes.values()], dtype=int)
        self._multipliers = frozen([axis.multiplier for axis in self.axes.values()])
        self._offsets = frozen([axis.offset for axis in self.axes.values()])

    def _grow_tree(self, links: dict[str, Link]) -> dict[str, Link]:
        """Fill `joint_above` and `joints_below`, and return the links depth-first."""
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
        axes = []
        for name, direction, slides in freedoms_of(joint):
            mimic = self._final_leader(joint) if joint.mimic else Mimic(name)
            is_passive = mimic.leader in self._passive
            if is_passive:
                mimic = Mimic(self._passive[mimic.leader], multiplier=0.0)
            column = self.joint_names.index(mimic.leader)
            gearing = (column, mimic.multiplier, mimic.offset)
            axes.append(Axis(name, joint, direction, slides, joint.limits, *gearing, is_passive))
        return tuple(axes)

    def _final_leader(self, joint: Joint) -> Mimic:
        """Follow a chain of mimic joints to the one that mimics none."""
        leader = joint
        multiplier = 1.0
        offset = 0.0
        seen = [joint.name]
        while mimic := leader.mimic:
            where = f'joint "{leader.name}" mimics "{mimic.leader}"'
            if mimic.leader not in self.joints:
                hint = suggest(mimic.leader, self.joints)
                raise self._error(f"{where}, which is no joint; {hint}")
            if mimic.leader in seen:
                raise self._error(f"mimic joints {listing(seen)} form a loop; remove one <mimic>")
            leader = self.joints[mimic.leader]
            if len(freedoms_of(joint)) != 1 or len(freedoms_of(leader)) != 1:
                raise self._error(f"{where}; both must be revolute, continuous or prismatic")
            offset += multiplier * mimic.offset
            multiplier *= mimic.multiplier
            seen.append(leader.name)
        return Mimic(leader.name, multiplier, offset)

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self.source}: {problem}")

    def link_index(self, link: str) -> int:
        """Find a link's place in `link_names`. Raises InputError if there is no such link."""
        if link not in self.links:
            raise self._error(f'no link "{link}"; {suggest(link, self.links)}')
        return self.link_names.index(link)

    def chain(self, link: str) -> list[Joint]:
        """List the joints from the root down to this link, fixed ones included."""
        self.link_index(link)
        joints = []
        while link != self.root:
            joints.append(self.joint_above[link])
            link = joints[-1].parent
        return joints[::-1]

    def geared_values(self, poses: ArrayLike) -> Array:
        """Compute a position for each of `axes` from pose vectors (..., joints), closing no loop.

        Mimic joints follow their leaders, and passive joints are left at zero.
        """
        values = np.asarray(poses, dtype=float)[..., self._columns]
        return np.asarray(values * self._multipliers + self._offsets)

    def neutral(self) -> Array:
        """Return the pose vector nearest to zero inside the position limits."""
        limits = [self.axes[name].limits for name in self.joint_names]
        return np.array([min(max(0.0, limit.lower), limit.upper) for limit in limits])

    def check_joint_names(self, names: Sequence[str], source: str) -> None:
        """Raise InputError, beginning with `source`, for a name that is no movable joint."""
        for name in names:
            if name not in self.axes:
                hint = suggest(name, self.axes)
                raise InputError(f'{source}: {self.source} has no movable joint "{name}"; {hint}')

    def poses(self, motion: Motion) -> Array:
        """Convert a motion to pose vectors (frames, joints).

        Args:
            motion: The motion. Joints that it lacks are at `neutral()`.

        Raises:
            InputError: If the robot lacks one of its joints.
        """
        self.check_joint_names(motion.joint_names, motion.source)
        poses = np.tile(self.neutral(), (len(motion), 1))
        leaders = self.leader_map(motion.joint_names)
        columns = [self.joint_names.index(name) for name in leaders.joint_names]
        poses[:, columns] = leaders.positions(motion.positions)
        return poses

    def leader_of(self, name: str) -> str:
        """Find the joint of the pose vector that moves this one: itself, unless it follows."""
        return self.joint_names[self.axes[name].column]

    def leaders(self, names: Iterable[str]) -> tuple[str, ...]:
        """Find the joints of the pose vector that these joints set, in the URDF's order.

        A mimic joint sets its leader. A passive joint sets none.
        """
        columns = {self.axes[name].column for name in names if not self.axes[name].passive}
        return tuple(self.joint_names[column] for column in sorted(columns))

    def leader_map(self, names: Sequence[str]) -> LeaderMap:
        """Work out how values of these joints give their leaders', in the order of first mention.

        A leader's own value wins over that of a joint that mimics it. A passive joint, or a
        mimic joint with the multiplier 0, says nothing of its leader and is left out.
        """
        sources: dict[str, int] = {}
        for column, name in enumerate(names):
            leader = self.leader_of(name)
            if name == leader or (leader not in names and self.axes[name].multiplier):
                sources[leader] = column
        axes = [self.axes[names[column]] for column in sources.values()]
        return LeaderMap(
            tuple(sources),
            list(sources.values()),
            frozen([axis.multiplier for axis in axes]),
            frozen([axis.offset for axis in axes]),
        )

    def merged_links(self, link: str) -> list[str]:
        """List this link, and those below it that cannot move against it."""
        links = [link]
        for above in links:
            links += [joint.child for joint in self.joints_below[above] if joint.kind == "fixed"]
        return links

    @property
    def floating_base(self) -> Joint | None:
        """The floating joint by which some URDFs hang all that moves from a `world` link."""
        below = [
            joint for link in self.merged_links(self.root) for joint in self.joints_below[link]
        ]
        movable = [joint for joint in below if joint.kind != "fixed"]
        if len(movable) == 1 and movable[0].kind == "floating":
            return movable[0]
        return None

    def root_from_joint(self, joint: Joint) -> Array:
        """Compute the joint's frame (4, 4) in the root link's, with all joints at zero."""
        frame: Array = np.eye(4)
        for above in self.chain(joint.child):
            frame = frame @ above.parent_from_joint
        return frame
