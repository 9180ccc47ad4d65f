"""A robot: a tree of joints, and the linkages that close loops in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, frozen
from .axes import Axis as Axis
from .linkage import Linkage, find_linkages
from .mechanics import Mechanics
from .parts import Joint, Link
from .tree import Tree

_NO_MECHANICS = Mechanics()


class Robot(Tree):
    """A robot's links and joints, as `load_urdf` reads them.

    A pose vector has one value, in rad or m, for each of `joint_names`. Mimic joints and the
    passive joints of a closed linkage are not among them. They follow, and `axis_values` gives
    their positions.

    Attributes:
        name: The robot's name in its description.
        root: The root link's name.
        joint_names: The joints that can be commanded, in the description's order.
        link_names: The links, depth-first from the root.
        mechanics: The loops, couplings and contact exclusions of the description.
        linkages: The closed linkages. An open tree has none.
        tree: This robot with its loops cut, so that the passive joints are in its pose vector.
    """

    def __init__(
        self,
        name: str,
        links: Sequence[Link],
        joints: Sequence[Joint],
        path: Path | None = None,
        xml: str = "",
        xacro: Mapping[str, str] | None = None,
        mechanics: Mechanics = _NO_MECHANICS,
    ) -> None:
        self.mechanics = mechanics
        self.tree: Robot = self
        self.linkages: tuple[Linkage, ...] = ()
        if mechanics.loops or mechanics.couplings:
            self.tree = Robot(name, links, joints, path, xml, xacro)
            self.linkages = find_linkages(self.tree, mechanics)
        passive = {name: each.driven[0] for each in self.linkages for name in each.passive}
        super().__init__(name, links, joints, path, xml, xacro, passive)
        self._tree_columns = [self.tree.joint_names.index(name) for name in self.joint_names]
        gearing = np.zeros((len(self.axes), len(self.joint_names)))
        for row, axis in enumerate(self.axes.values()):
            gearing[row, axis.column] = axis.multiplier
        self._gearing = frozen(gearing)

    def motor_columns(self, linkage: Linkage) -> list[int]:
        """Find the places of a linkage's motors in the pose vector."""
        return [self.joint_names.index(name) for name in linkage.driven]

    def linkages_above(self, link: str) -> list[Linkage]:
        """Find the linkages whose passive joints move a link."""
        axes = [axis for joint in self.chain(link) for axis in self.axes_of[joint.name]]
        above = {self.tree.leader_of(axis.name) for axis in axes}
        return [linkage for linkage in self.linkages if above & set(linkage.passive)]

    def joints_moving(self, link: str) -> set[str]:
        """Find the joints of the pose vector that move a link, through linkages too."""
        axes = [axis for joint in self.chain(link) for axis in self.axes_of[joint.name]]
        motors = {name for linkage in self.linkages_above(link) for name in linkage.driven}
        return motors | {self.joint_names[axis.column] for axis in axes}

    def touching_pairs(self) -> set[frozenset[str]]:
        """List the pairs of links that the description lets touch, or that a loop joins."""
        pairs = set(self.mechanics.disabled_pairs)
        for loop in self.mechanics.loops:
            first, second = (self._rigid_body(link) for link, _ in loop.ends())
            pairs.update(map(frozenset, product(first, second)))
        return pairs

    def _rigid_body(self, link: str) -> list[str]:
        while link != self.root and self.joint_above[link].kind == "fixed":
            link = self.joint_above[link].parent
        return self.merged_links(link)

    def tree_poses(self, poses: ArrayLike) -> Array:
        """Complete pose vectors (..., joints) to those of `tree`, with every loop closed."""
        given = np.asarray(poses, dtype=float)
        if not self.linkages:
            return given
        rows = given.reshape(-1, len(self.joint_names))
        whole = np.empty((len(rows), len(self.tree.joint_names)))
        whole[:, self._tree_columns] = rows
        for linkage in self.linkages:
            whole[:, linkage.columns] = linkage.complete(rows[:, self.motor_columns(linkage)]).poses
        return whole.reshape(*given.shape[:-1], whole.shape[1])

    def axis_values(self, poses: ArrayLike) -> Array:
        """Compute a position for each of `axes` from pose vectors (..., joints).

        Mimic joints follow their leaders, and passive joints close their loops.
        """
        if not self.linkages:
            return self.geared_values(poses)
        return self.tree.geared_values(self.tree_poses(poses))

    def axis_states(self, states: Array) -> tuple[Array, Array]:
        """Compute the state of each of `axes` from that of the pose vector.

        Args:
            states: (3, states, joints) positions, velocities and accelerations.

        Returns:
            The states (3, states, axes), and the coupling: each axis's velocity per unit velocity
            of each joint. That is (axes, joints) for an open tree, and (states, axes, joints)
            with linkages. By virtual work, its transpose takes the axes' torques to the motors'.
        """
        if not self.linkages:
            rates = states[1:] @ self._gearing.T
            return np.stack([self.axis_values(states[0]), *rates]), self._gearing
        poses = self.tree_poses(states[0])
        ratios = np.zeros((*poses.shape, len(self.joint_names)))
        ratios[:, self._tree_columns] = np.eye(len(self.joint_names))
        for linkage in self.linkages:
            rows = np.array(linkage.columns)[:, None]
            own_ratios = linkage.transmission(poses[:, linkage.columns])
            ratios[:, rows, self.motor_columns(linkage)] = own_ratios
        velocities, accelerations = (ratios @ states[1:, ..., None])[..., 0]
        for linkage in self.linkages:
            own = linkage.columns
            accelerations[:, own] += linkage.passive_accelerations(
                poses[:, own], velocities[:, own]
            )
        axes, gearing = self.tree.axis_states(np.stack([poses, velocities, accelerations]))
        return axes, gearing @ ratios
