"""A rig matched to a robot: from what its bones and properties measure to the robot's joints."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...model.arrays import Array
from ...model.errors import listing, warn
from ...model.geometry.turns import TURN, wrapped
from ...model.mapping import HeldJoint, ProjectedJoint, PropertyJoint, RigMapping
from ...model.rig import BoneFrames, Rig
from ...model.robot.limits import Limits
from ...model.robot.model import Axis, Robot
from ...model.robot.rig_tree import rig_tree
from .baked_links import BakedLinks, find_baked_links
from .found_mapping import complete_mapping, properties_by_name
from .linkages import without_followers
from .match.matching import match_rig
from .match_summary import describe_left_out, describe_match
from .pivots import Pivots, find_pivots
from .residuals import Residuals
from .rig_extras import property_index
from .root import RootTracker
from .skeleton import Skeleton

_GEAR_TOLERANCE = 0.01  # of a turn


class _Follower(NamedTuple):
    """A mimic joint with a bone of its own, which ought to do as its leader's column does."""

    axis: Axis
    group_row: int
    solved_row: int
    leader_column: int


class MatchedRig:
    """Matches a rig to a robot, and then solves its frames.

    `mapping` is the given one with all that was found, and `summary` says that in short.
    """

    def __init__(
        self,
        rig: Rig,
        robot: Robot,
        given: RigMapping,
        limits: Limits,
        sample: BoneFrames | None,
        force: bool,
    ) -> None:
        original = rig
        self.linked_robot = robot
        self.robot = robot = rig_tree(robot).robot
        expected = Skeleton(robot, given.rest or {})
        self._parts: BakedLinks | Pivots | None = None
        if baked := find_baked_links(rig, expected, given, sample):
            self._parts, given = baked, baked.mapping
        elif pivots := find_pivots(rig, sample):
            self._parts, expected = pivots, Skeleton(robot, given.rest or {}, by_axes=True)
        if self._parts:
            rig = self._parts.rig
            sample = None if sample is None else self._parts.moved(sample)
        self.rig = rig
        properties = properties_by_name(rig, robot)
        trial, unused_bones = match_rig(rig, expected, given, limits, sample, force, properties)
        match = trial.candidate
        if match.crooked:  # it was forced, or a mapping vouches for it
            warn(
                f"{rig.source}: the rest pose is not the robot's: the rig's limbs point another "
                f"way below {listing(match.crooked)}; give the positions of its joints as `rest=`"
            )
        self.skeleton = match.skeleton
        self.pairing = match.pairing
        self.placement = match.placement
        self.exact = trial.solver
        found = complete_mapping(rig, match, given, limits, sample, properties)
        self.mapping = without_followers(self.linked_robot, found)
        self.summary = describe_match(rig, match, self.mapping)
        self.left_out = describe_left_out(rig, self.mapping, unused_bones)
        if self.left_out:
            self.summary.append(self.left_out)
        travel_scale = self.mapping.root.travel_scale if self.mapping.root else 1.0
        root_bone = self.pairing.root_bone
        self.root = RootTracker.of_robot(original, root_bone, self.placement, travel_scale)
        self._prepare_columns()
        self._turns: Array | None = None
        self._labels = tuple(
            "+".join(axis.name for axis in group.axes) or robot.joint_above[group.link].name
            for group in self.exact.groups
        )

    def _prepare_columns(self) -> None:
        """Work out where each joint's column comes from.

        A column is `factor * source + constant`. Sources are solved axes, then properties.
        """
        robot, solved = self.robot, self.exact.axis_names
        entries = {joint.name: joint for joint in self.mapping.joints}
        columns: dict[str, tuple[int, float, float]] = {}
        for name, entry in entries.items():
            if isinstance(entry, ProjectedJoint):  # the projector fills it in
                columns[name] = (0, 0.0, 0.0)
                continue
            axis, leader = robot.axes[name], robot.leader_of(name)
            leader_has_source = leader in entries or leader in columns
            if name != leader and (leader_has_source or not axis.multiplier):
                continue
            if isinstance(entry, HeldJoint):
                source, factor, constant = 0, 0.0, entry.hold
            elif isinstance(entry, PropertyJoint):
                source = len(solved) + property_index(self.rig, entry.property, entry.place)
                factor, constant = entry.scale or 0.0, entry.offset or 0.0
            else:
                source, factor, constant = solved.index(name), 1.0, 0.0
            # A mimic joint stands for its leader.
            columns[leader] = (
                source,
                factor / axis.multiplier,
                (constant - axis.offset) / axis.multiplier,
            )
        self.joint_names = tuple(columns)
        table = np.array(list(columns.values()))
        self._sources = table[:, 0].astype(int)
        self._factors = table[:, 1:2]
        self._constants = table[:, 2:3]
        self._reads_properties = bool(self._sources.max() >= len(solved))

        self._followers = []
        for row, group in enumerate(self.exact.groups):
            for axis in group.axes:
                leader = robot.leader_of(axis.name)
                projected = isinstance(entries.get(leader), ProjectedJoint)
                if axis.joint.mimic and leader in columns and not projected:
                    column = self.joint_names.index(leader)
                    self._followers.append(_Follower(axis, row, solved.index(axis.name), column))

    def on_joints(self, frames: BoneFrames) -> BoneFrames:
        """Return the file's frames as those of `rig`, whose heads may have been moved."""
        return self._parts.moved(frames) if self._parts else frames

    def measure(self, frames: BoneFrames) -> dict[str, Array]:
        """Measure each frame by itself. Frames are the last axis, so that parts can be joined."""
        frames = self.on_joints(frames)
        values, misses = self.exact.measure(frames)
        parts = {"exact": values, "misses": misses}
        if frames.turn_hints is not None:
            parts["hints"] = self.exact.hinted_steps(frames)
        if self._reads_properties:
            parts["properties"] = np.zeros((len(self.rig.properties), len(frames)))
            if frames.values is not None:
                parts["properties"] += frames.values.T
        return parts

    def reset(self) -> None:
        """Forget the frames so far."""
        self.exact.reset()
        self._turns = None

    def _geared_turns(self, solved: Array, positions: Array) -> Array:
        """Find each column's whole turns on one frame, from the slower joints that mimic it.

        A pinion's own pose does not tell them.
        """
        turns = np.zeros((len(positions), 1))
        for axis, _, solved_row, column in self._followers:
            is_hinge = not self.robot.axes[self.joint_names[column]].slides
            if is_hinge and 0 < abs(axis.multiplier) < 1:
                leader = (solved[solved_row] - axis.offset) / axis.multiplier
                missing = (leader - positions[column]) / TURN
                if abs(missing - round(missing)) < _GEAR_TOLERANCE:
                    turns[column] = round(missing)
        return turns

    def finish(self, parts: dict[str, Array]) -> tuple[Array, Residuals]:
        """Return positions (joints, frames), from what `measure` gave."""
        solved = self.exact.positions(parts.pop("exact"), parts.get("hints"))
        if self._reads_properties:
            solved = np.concatenate([solved, parts["properties"]])
        positions = solved[self._sources]
        positions *= self._factors
        positions += self._constants
        if self._turns is None:
            self._turns = self._geared_turns(solved[:, 0], positions[:, 0])
        if self._turns.any():
            positions += TURN * self._turns
        misses = parts["misses"]
        for axis, group_row, solved_row, column in self._followers:
            error = solved[solved_row] - (axis.multiplier * positions[column] + axis.offset)
            if axis.slides:
                misses[1, group_row] = np.maximum(misses[1, group_row], np.abs(error))
            else:
                misses[0, group_row] = np.maximum(misses[0, group_row], np.abs(wrapped(error)))
        return positions, Residuals(self._labels, parts["frames"], misses)
