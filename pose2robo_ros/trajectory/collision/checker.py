"""Check a robot's motion for collisions with itself and with fixed obstacles."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike

import numpy as np

from ...formats.description.solids import Solid, read_solids, shapeless_notes, shapes_of
from ...formats.description.srdf import read_disabled_pairs
from ...formats.description.urdf import load_urdf
from ...model.arrays import Array
from ...model.errors import InputError
from ...model.robot.kinematics import link_poses
from ...model.robot.model import Robot
from ..curve.trajectory import Trajectory
from ..safety.finding import Finding, frame_number
from .contacts import Contact, MoveCheck, contacts_along
from .pairs import Pair, untested_pairs
from .path import along_curve, along_lines, pose_vectors
from .rules import GRAZE, ContactRules
from .scene import Scene

OBSTACLE_SUFFIX = " (obstacle)"  # added where an obstacle has a robot link's name


class CollisionChecker:
    """Tests a robot's shapes, triangle by triangle, against each other and against obstacles.

    Raises InputError if the SRDF or the obstacles cannot be read.

    Args:
        srdf: A MoveIt SRDF, whose disabled pairs are not tested.
        obstacles: A URDF of fixed shapes, in the frame of the robot's root link.
        rest: A pose vector. Links that touch in it are not tested.

    Attributes:
        unloaded: Why shapes that the description names are missing from the check. Such a check
            does not prove a motion safe.
        notes: The links for which the description has no shapes.
    """

    def __init__(
        self,
        robot: Robot,
        srdf: str | PathLike[str] | None = None,
        obstacles: str | PathLike[str] | None = None,
        rest: Array | None = None,
    ) -> None:
        self.robot = robot
        shapes = shapes_of(robot)
        self.solids, self.unloaded = read_solids(robot, shapes)
        self.notes = shapeless_notes(robot, shapes)
        untested = untested_pairs(robot) | robot.touching_pairs()
        if srdf is not None:
            untested |= read_disabled_pairs(srdf, robot)
        fixed = [] if obstacles is None else _load_obstacles(obstacles, robot)
        self.has_obstacles = bool(fixed)
        self._rules = None
        if self.solids:
            self._rules = ContactRules(Scene(robot, self.solids, fixed), untested, rest)

    @property
    def touching_at_rest(self) -> list[Pair]:
        """The pairs of links, other than neighbours, that touch in the rest pose."""
        return [] if self._rules is None else self._rules.touching_at_rest

    def findings(
        self,
        trajectory: Trajectory,
        times: Array,
        frame_numbers: Array,
        others: Mapping[str, float] | None = None,
        from_standstill: bool = False,
    ) -> list[Finding]:
        """Check a clip's whole curve, and report each collision, the deepest first.

        Two links are passed over if the trajectory has no joint between them, since it neither
        causes their contact nor can cure it.

        Args:
            trajectory: The curve, with any of the robot's joints.
            times: (frames,), the clip's frames on the trajectory's clock, in s.
            frame_numbers: (frames,), what the findings call those frames.
            others: Where the joints stand that the trajectory lacks; by default at neutral.
            from_standstill: The robot does stand in the first pose, so links that overlap there
                may stay as deep.
        """
        if self._rules is None:
            return []
        sampled, poses = self._sampled(trajectory, others)
        commanded = self.robot.leader_map(trajectory.joint_names).joint_names
        findings = []
        for contact in contacts_along(self._rules, poses, from_standstill):
            if self.joints_between(contact.pair).isdisjoint(commanded):
                continue
            when = sampled[[int(contact.first), int(contact.last), int(contact.worst)]]
            rows = np.rint(np.interp(when, times, np.arange(len(times)))).astype(int)
            first, last, worst = map(frame_number, frame_numbers[rows])
            time = float(when[2] - times[0])
            found = Finding(None, "collision", worst, time, contact.depth, GRAZE, first, last, "m")
            findings.append(replace(found, links=contact.pair))
        return sorted(findings, key=lambda finding: -finding.value)

    def contacts(self, poses: Array) -> list[Contact]:
        """Find the collisions in pose vectors (n, joints), and on the lines between them."""
        if self._rules is None:
            return []
        places, filled = along_lines(self.robot, np.asarray(poses, float))
        found = []
        for each in contacts_along(self._rules, filled):
            first, last, worst = places[[int(each.first), int(each.last), int(each.worst)]].tolist()
            found.append(Contact(each.pair, first, last, worst, each.depth))
        return found

    def move(self, ends: Array, clearance: float = 0.0) -> MoveCheck:
        """Prepare to test ways between two pose vectors `ends` (2, joints).

        Args:
            clearance: The room that links must keep, in m, unless they are made to come close.
        """
        return MoveCheck(self.robot, self._rules, ends, clearance)

    def blocking_curve(
        self,
        trajectory: Trajectory,
        others: Mapping[str, float] | None = None,
        clearance: float = 0.0,
    ) -> list[Pair]:
        """List the pairs of links that block a move from where the robot is, as they are met.

        `others` is as for `findings`, and `clearance` as for `move`.
        """
        poses = self._sampled(trajectory, others)[1]
        # The goal must keep the clearance too, even if it is itself close to a contact.
        move = MoveCheck(self.robot, self._rules, poses[[0, -1]], clearance, may_end_close=False)
        return move.blocking(poses)

    def joints_between(self, pair: Pair) -> set[str]:
        """Find the joints of the pose vector that move one link against the other."""
        robot = self.robot
        first, second = (link if link in robot.links else robot.root for link in pair)
        apart = set(robot.chain(first)) ^ set(robot.chain(second))
        joints = set()
        for axis in robot.axes.values():
            if axis.joint in apart:
                joints.add(robot.joint_names[axis.column])
        for link in (first, second):
            joints.update(*(linkage.driven for linkage in robot.linkages_above(link)))
        return joints

    def _sampled(
        self, trajectory: Trajectory, others: Mapping[str, float] | None
    ) -> tuple[Array, Array]:
        times = along_curve(self.robot, trajectory)
        positions = trajectory.sample(times)
        return times, pose_vectors(self.robot, trajectory.joint_names, positions, others)


def _load_obstacles(path: str | PathLike[str], robot: Robot) -> list[Solid]:
    """Load a URDF's shapes, placed in its root link's frame. Raises InputError."""
    world = load_urdf(path)
    if world.joint_names:
        raise InputError(
            f'{path}: obstacles stand still, but "{world.joint_names[0]}" can move; '
            "make its joints fixed, or is it the right file?"
        )
    shapes = {name: link.collisions or link.visuals for name, link in world.links.items()}
    solids, problems = read_solids(world, shapes)
    if problems or not solids:
        problem = problems[0] if problems else "it has no shapes; give each obstacle a <collision>"
        raise InputError(f"{path}: {problem}")
    root_from_link = link_poses(world, world.neutral()).matrices()[0]
    placed = []
    for solid in solids:
        frame = root_from_link[world.link_index(solid.link)] @ solid.shape.link_from_shape
        name = solid.link + OBSTACLE_SUFFIX if solid.link in robot.links else solid.link
        placed.append(replace(solid, link=name, shape=replace(solid.shape, link_from_shape=frame)))
    return placed
