"""Find the joints that close a robot's hands, and which of the person's fingers each follows."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.robot.axes import Axis
from ...model.robot.kinematics import link_poses
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from .anatomy import FINGERS, SIDES, finger_named, side_and_words
from .robot_parts import ZeroPose
from .vectors import cross, direction, length

_MAX_BEND = 1.6  # rad, of one joint in a fist
_PARALLEL = np.cos(np.radians(40))
_LOPSIDED = 1.3  # a joint with this much more room to one side of zero bends that way
_MIN_STROKE = 0.003  # m: jaws that come no closer than this are not jaws
_FOUR_FINGERS = tuple(range(1, len(FINGERS)))


@dataclass(frozen=True)
class FingerJoint:
    """A joint that goes from `opened` to `closed` as some fingers of one of the person's hands do.

    `side` is an index into `SIDES`, and `fingers` are indices into `FINGERS`.
    """

    name: str
    side: int
    fingers: tuple[int, ...]
    opened: float
    closed: float


class RobotFingers:
    """The finger joints of both hands.

    Args:
        hands: For each side, the hand's link, and the way that its palm faces in the zero pose.
        taken: The joints that the fit moves, or that are held.
    """

    def __init__(
        self,
        robot: Robot,
        zero: ZeroPose,
        limits: Limits,
        hands: Mapping[str, tuple[str, Array]],
        taken: Collection[str],
    ) -> None:
        self._robot = robot
        self._zero = zero
        self._ranges = {
            name: (float(low), float(high))
            for name, low, high in zip(limits.joint_names, limits.lower, limits.upper, strict=True)
            if name not in taken and 0 < high - low < np.inf
        }
        found: dict[str, FingerJoint] = {}
        for side, (link, palm) in hands.items():
            chains = self._chains_below(zero.node_of_link[link])
            for joint in self._hand(SIDES.index(side), chains, palm):
                found.setdefault(joint.name, joint)
        self.joints = list(found.values())

    def positions(self, closures: Array) -> tuple[list[str], Array]:
        """Return the joints that can follow these `Human.closures`, and their positions."""
        names, columns = [], []
        for joint in self.joints:
            known = np.flatnonzero(~np.isnan(closures[0, joint.side])).tolist()
            # A finger that the person's skeleton lacks moves with the others.
            followed = [finger for finger in joint.fingers if finger in known]
            followed = followed or [finger for finger in _FOUR_FINGERS if finger in known]
            if followed:
                share = closures[:, joint.side, followed].mean(axis=1)
                names.append(joint.name)
                columns.append(joint.opened + share * (joint.closed - joint.opened))
        return names, np.transpose(columns)

    def _axis(self, node: int) -> Axis:
        return self._robot.axes[self._zero.names[node]]

    def _driver(self, node: int) -> str:
        """Name the joint that moves this axis: its own, or the one that it mimics."""
        return self._robot.joint_names[self._axis(node).column]

    def _chains_below(self, hand: int) -> list[list[int]]:
        """List the paths of axes from the hand to each fingertip."""
        parents = self._zero.parents
        chains = []
        for leaf in set(range(len(parents))) - set(parents):
            chain = [leaf]
            while parents[chain[0]] not in (hand, -1):
                chain.insert(0, parents[chain[0]])
            if parents[chain[0]] == hand:
                chains.append(chain)
        return sorted(chains)

    def _hand(self, side: int, chains: list[list[int]], palm: Array) -> list[FingerJoint]:
        named = [self._finger_of(chain) for chain in chains]
        nodes = [node for chain in chains for node in chain]
        drivers = [name for name in dict.fromkeys(map(self._driver, nodes)) if name in self._ranges]
        if len(chains) > 1 and len(drivers) <= 2 and not any(named):
            return [jaw for name in drivers for jaw in self._jaw(side, name, chains)]
        joints = []
        for chain, finger in zip(chains, named, strict=True):
            fingers = _FOUR_FINGERS if finger is None else (FINGERS.index(finger),)
            for node in chain:
                name = self._driver(node)
                # The joints that spread a finger or swing a thumb are not parallel to the last.
                bends = abs(self._zero.axes[node] @ self._zero.axes[chain[-1]]) > _PARALLEL
                if name in self._ranges and bends and not self._axis(node).slides:
                    ends = self._open_and_closed(node, chain[-1], palm)
                    joints += [FingerJoint(name, side, fingers, *ends)] if ends else []
        return joints

    def _finger_of(self, chain: list[int]) -> str | None:
        axis = self._axis(chain[-1])
        return finger_named(side_and_words(f"{axis.name}_{axis.joint.child}")[1])

    def _open_and_closed(self, node: int, last: int, palm: Array) -> tuple[float, float] | None:
        """Find a bending joint's two positions. It closes where it has room, or to the palm."""
        low, high = self._ranges[self._driver(node)]
        opened = min(max(0.0, low), high)
        below, above = opened - low, high - opened
        closes_upward = above > below
        if max(below, above) < _LOPSIDED * min(below, above):
            zero = self._zero
            finger = zero.points[last] + zero.beyond[last] - zero.points[node]
            to_palm = direction(cross(zero.axes[node], finger)) @ palm
            if abs(to_palm) < _PARALLEL:
                return None
            closes_upward = float(to_palm) * self._axis(node).multiplier > 0
        if closes_upward:
            return opened, opened + min(above, _MAX_BEND)
        return opened, opened - min(below, _MAX_BEND)

    def _jaw(self, side: int, name: str, chains: list[list[int]]) -> list[FingerJoint]:
        """Make a gripper's joint close at the end of its range where the tips are nearest."""
        robot = self._robot
        poses = np.tile(robot.neutral(), (2, 1))
        poses[:, robot.joint_names.index(name)] = self._ranges[name]
        links = link_poses(robot, poses)
        at_zero = link_poses(robot, np.zeros(len(robot.joint_names)))
        tips = []
        for chain in chains:
            row = robot.link_index(self._axis(chain[-1]).joint.child)
            in_link = self._zero.beyond[chain[-1]] @ at_zero.rotations[0, row]
            tips.append(links.positions[:, row] + links.rotations[:, row] @ in_link)
        spreads = length(np.array(tips) - np.mean(tips, axis=0)).mean(axis=0)
        if np.ptp(spreads) < _MIN_STROKE:
            return []
        closed, opened = (self._ranges[name][end] for end in spreads.argsort())
        return [FingerJoint(name, side, _FOUR_FINGERS, opened, closed)]
