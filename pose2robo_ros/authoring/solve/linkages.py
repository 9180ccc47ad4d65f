"""Solve a robot with closed linkages.

A rig is matched to the robot's `rig_tree`, in which the loops are cut and each output link can be
posed. `LinkageSolver` then turns the joints of that tree into the robot's motors.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.errors import listing
from ...model.mapping import HeldJoint, RigMapping
from ...model.motion import Motion
from ...model.robot.limits import Limits, robot_limits
from ...model.robot.model import Robot
from ...model.robot.rig_tree import rig_tree
from .motors import MotorSolver


def rig_rest(robot: Robot, rest: Mapping[str, float]) -> dict[str, float]:
    """Extend a rest pose that names a linkage's motors to the joints that those move."""
    tree = rig_tree(robot)
    pose = np.array([[rest.get(name, 0.0) for name in robot.joint_names]])
    values = dict(zip(tree.robot.joint_names, tree.poses(pose)[0].tolist(), strict=True))
    extended: dict[str, float] = {}
    for linkage, output in tree.outputs.items():
        if rest.keys() & set(linkage.driven):
            moved = values.keys() & {*linkage.passive, *output.joints}
            extended |= {name: values[name] for name in values if name in moved}
    extended |= rest
    dropped = robot.axes.keys() - tree.robot.axes.keys()
    return {name: value for name, value in extended.items() if name not in dropped}


def with_positions_of(robot: Robot, limits: Limits) -> Limits:
    """Build the limits of a robot's axes, with the position limits of `limits` where it has any."""
    own = robot_limits(robot)
    lower = own.lower.copy()
    upper = own.upper.copy()
    for row, name in enumerate(limits.joint_names):
        if name in robot.axes:
            lower[own.joint_names.index(name)] = limits.lower[row]
            upper[own.joint_names.index(name)] = limits.upper[row]
    return replace(own, lower=lower, upper=upper)


def animated_joints(mapping: RigMapping) -> set[str]:
    """Find the joints that follow a bone or a property."""
    return {entry.name for entry in mapping.joints if not isinstance(entry, HeldJoint)}


def without_followers(robot: Robot, mapping: RigMapping) -> RigMapping:
    """Drop the `hold` of each joint that has no bone because its linkage moves it."""
    animated = animated_joints(mapping)
    followers: set[str] = set()
    for linkage, output in rig_tree(robot).outputs.items():
        followers.update(linkage.passive)
        if output.platform and animated.isdisjoint(output.joints):
            followers.update(output.joints)
        if animated & {*linkage.passive, *output.joints} - set(linkage.driven):
            followers.update(linkage.driven)
    followers -= animated
    joints = tuple(entry for entry in mapping.joints if entry.name not in followers)
    return replace(mapping, joints=joints)


def motors_of(robot: Robot, motion: Motion, limits: Limits | None = None) -> Motion:
    """Replace the passive joints of a motion by the motors that move them so.

    Raises as `LinkageSolver.positions` does.
    """
    names = motion.joint_names
    if not any(robot.axes[name].passive for name in names):
        return motion
    solver = LinkageSolver(robot, names, names, {}, limits or robot_limits(robot), motion.source)
    positions = solver.positions(motion.positions.T, motion.frame_numbers)
    return replace(motion, joint_names=solver.joint_names, positions=positions.T)


class LinkageSolver:
    """Turns the joints of a rig's tree into those of the robot.

    Args:
        robot: The robot, with linkages.
        solved: The joints of `rig_tree(robot)` that the rig gives positions for.
        animated: Those of them that follow a bone or a property, and are not held.
        rest: The positions in the rig's rest pose that are not zero.
        limits: The limits of the robot's axes.
        source: What messages call the rig.

    Attributes:
        joint_names: `solved`, with each linkage's motors in place of its other joints.
        summary: A line for each linkage whose motors are solved.
    """

    def __init__(
        self,
        robot: Robot,
        solved: Sequence[str],
        animated: Collection[str],
        rest: Mapping[str, float],
        limits: Limits,
        source: str,
    ) -> None:
        limits = with_positions_of(robot, limits)
        self._solved = tuple(solved)
        self._source = source
        self._parts = []
        self.summary = []
        names = set(solved) & robot.axes.keys()
        for linkage, output in rig_tree(robot).outputs.items():
            own = {*linkage.joints, *output.joints}.intersection(animated)
            names -= set(linkage.passive)
            if own - set(linkage.driven):
                names |= set(linkage.driven)
                posed = listing([output.link] if output.link else output.joints)
                self.summary.append(f"the pose of {posed} sets {listing(linkage.driven)}")
            # Motors that are animated themselves must still keep the linkage closed and regular.
            if own and names >= set(linkage.driven):
                self._parts.append(MotorSolver(robot, linkage, own, rest, limits))
        self.joint_names = tuple(name for name in robot.axes if name in names)

    def reset(self) -> None:
        """Forget the frames so far."""
        for part in self._parts:
            part.reset()

    def positions(self, solved: Array, frames: Array) -> Array:
        """Convert positions (solved, frames) to (joint_names, frames).

        Raises SafetyError, naming the frame and the link, for a pose that is out of reach or
        singular. Raises InputError if the bones do not determine the motors.
        """
        columns = dict(zip(self._solved, solved, strict=True))
        for part in self._parts:
            columns |= part.motors(columns, lambda row: f"{self._source}: frame {frames[row]:g}")
        return np.array([columns[name] for name in self.joint_names])
