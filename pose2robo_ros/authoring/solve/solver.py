"""One solver for files and live takes: a live frame is a batch of one."""

from __future__ import annotations

from collections import abc
from dataclasses import dataclass, replace

import numpy as np

from ...formats.bones.mapping import mapping_from_data
from ...formats.description.urdf import with_linkages
from ...model.arrays import Array
from ...model.errors import InputError, listing, warn
from ...model.geometry.rotations import continuous_quats
from ...model.mapping import ProjectedJoint, RigMapping
from ...model.rig import BoneFrames, Rig
from ...model.robot.limits import Limits, robot_limits
from ...model.robot.model import Robot
from ...model.robot.rig_tree import rig_tree
from .linkages import LinkageSolver, animated_joints, rig_rest, with_positions_of
from .matched import MatchedRig
from .projection import Projector
from .residuals import Residuals
from .root import RootTracker, describe_lost_travel

Parts = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Solved:
    """The joint positions of some frames.

    Attributes:
        positions: (frames, joints), never wrapped at a threshold.
        root: (frames, 7) or None.
        fixed_root: The root's first pose (7,), if the robot has no way to leave it.
    """

    positions: Array
    root: Array | None
    residuals: Residuals
    fixed_root: Array | None = None

    @property
    def warnings(self) -> list[str]:
        """A line for each thing that these frames do and the robot cannot."""
        return self.lost_travel() + self.residuals.lines()

    def lost_travel(self) -> list[str]:
        """Return a line if the root moves though the robot cannot travel."""
        if self.root is None or self.fixed_root is None:
            return []
        return describe_lost_travel(self.root, self.fixed_root)


class Solver:
    """Solves a rig's frames for joint positions, in batches or one by one.

    A mapping of projection entries alone solves just those; otherwise the robot is matched.

    A `mapping` wins over the rig's own. `sample` frames are evidence for the match. `limits`
    replace the URDF's where a turn or a branch is chosen. Afterwards `mapping` holds everything
    that was found, and `summary` says it in a few lines. `is_reviewed` tells that the given
    mapping states the alignment, as one from `map` or from the panel does.
    """

    def __init__(
        self,
        rig: Rig,
        robot: Robot | None = None,
        *,
        mapping: RigMapping | None = None,
        rest: abc.Mapping[str, float] | None = None,
        limits: Limits | None = None,
        sample: BoneFrames | None = None,
        force: bool = False,
    ) -> None:
        if mapping is None and rig.mapping is not None:
            mapping = mapping_from_data(rig.mapping, f"{rig.source}:1")
        mapping = mapping or RigMapping()
        needs_match = mapping.needs_robot or not (mapping.joints or mapping.root)
        if rest is not None:
            if not needs_match:
                raise InputError(f"{mapping.source}: `rest=` does not apply; use initial_angle_deg")
            mapping = replace(mapping, rest=dict(rest))
        if robot is not None:
            robot = with_linkages(robot, mapping.linkages)
            if robot.linkages and mapping.rest:
                mapping = replace(mapping, rest=rig_rest(robot, mapping.rest))
            _check_against(rig_tree(robot).robot, mapping)
            limits = _usable_limits(robot, limits)
        self.robot = robot

        projected = [joint for joint in mapping.joints if isinstance(joint, ProjectedJoint)]
        self._projector = Projector(rig, projected, limits) if projected else None
        self.matched: MatchedRig | None = None
        self.root: RootTracker | None = None
        if not needs_match:
            self.mapping = mapping
            self.joint_names = tuple(joint.name for joint in mapping.joints)
            self.summary = [f"projected {len(projected)} joints as {mapping.source} says"]
        elif robot is None or limits is None:
            raise InputError(
                f"{rig.source}: solving needs the robot (`robot=`), or a `mapping=` of "
                "projection entries alone"
            )
        else:
            self.matched = MatchedRig(rig, robot, mapping, limits, sample, force)
            self.mapping = self.matched.mapping
            self.joint_names = self.matched.joint_names
            self.summary = self.matched.summary
            self.root = self.matched.root

        self.is_reviewed = bool(mapping.alignment and mapping.alignment.turn_deg is not None)
        self._root_is_fixed = self.matched is not None and not self.matched.skeleton.can_travel()
        if self.mapping.root and not self.mapping.root.link:
            self.root = RootTracker.of_bone(rig, self.mapping.root)
            self._root_is_fixed = False  # the user asked for this bone's pose
        self._projected_rows = [self.joint_names.index(joint.name) for joint in projected]
        self._row_count = len(self.joint_names)
        self._linkages: LinkageSolver | None = None
        if robot is not None and limits is not None and robot.linkages:
            animated = animated_joints(self.mapping)
            at_rest = self.mapping.rest or {}
            self._linkages = LinkageSolver(
                robot, self.joint_names, animated, at_rest, limits, rig.source
            )
            self.joint_names = self._linkages.joint_names
            self.summary = [*self.summary, *self._linkages.summary]
        if robot is not None and not needs_match:
            _warn_of_unmapped(robot, self.joint_names, mapping.source)
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far."""
        self._last_quat: Array | None = None
        self._fixed_root: Array | None = None
        if self._projector:
            self._projector.reset()
        if self.matched:
            self.matched.reset()
        if self._linkages:
            self._linkages.reset()

    def step(self, frames: BoneFrames) -> Solved:
        """Solve frames that follow those of the call before."""
        return self.finish(self.measure(frames))

    def measure(self, frames: BoneFrames) -> Parts:
        """Measure each frame by itself. `join_parts` joins the results of several calls."""
        parts = self.matched.measure(frames) if self.matched else {}
        parts["frames"] = frames.numbers
        if self._projector:
            parts["projected"] = self._projector.angles(frames)
            if frames.turn_hints is not None:
                parts["projected hints"] = self._projector.hinted_steps(frames)
        if self.root:
            parts["root"] = self.root.poses(frames).T
        return parts

    def finish(self, parts: Parts) -> Solved:
        """Choose turns, branches and signs for measured frames. It empties `parts` as it goes."""
        frames = parts["frames"]
        if self.matched:
            positions, residuals = self.matched.finish(parts)
        else:
            positions = np.empty((self._row_count, len(frames)))
            residuals = Residuals((), frames, np.zeros((3, 0, len(frames))))
        if self._projector:
            positions[self._projected_rows] = self._projector.positions(
                parts.pop("projected"), parts.get("projected hints")
            )
        if self._linkages:
            positions = self._linkages.positions(positions, frames)
        root = None
        if self.root:
            root = parts["root"].T
            root[:, 3:] = continuous_quats(root[:, 3:], self._last_quat)
            self._last_quat = root[-1, 3:]
            if self._root_is_fixed and self._fixed_root is None:
                self._fixed_root = root[0]
        positions.flags.writeable = False
        return Solved(positions.T, root, residuals, self._fixed_root)


def join_parts(pieces: list[Parts]) -> Parts:
    """Join measured pieces along the frames. It empties them, to halve a long clip's memory."""
    counts = [len(piece["frames"]) for piece in pieces]
    shapes = {name: part.shape[:-1] for piece in pieces for name, part in piece.items()}
    joined = {}
    for name, shape in shapes.items():
        # Only hints are ever absent: before the clip's first large step, they are zero.
        parts = [
            piece.pop(name) if name in piece else np.zeros((*shape, count))
            for piece, count in zip(pieces, counts, strict=True)
        ]
        joined[name] = np.concatenate(parts, axis=-1)
    return joined


def _usable_limits(robot: Robot, limits: Limits | None) -> Limits:
    """Return the limits that choose turns and branches.

    A range of zero width is a CAD exporter's placeholder, and no guide to turn or branch.
    """
    if limits is None:
        limits = robot_limits(robot)
    if robot.linkages:
        limits = with_positions_of(rig_tree(robot).robot, limits)
    empty = limits.lower == limits.upper
    lower = np.where(empty, -np.inf, limits.lower)
    upper = np.where(empty, np.inf, limits.upper)
    return replace(limits, lower=lower, upper=upper)


def _check_against(robot: Robot, mapping: RigMapping) -> None:
    robot.check_joint_names(list(mapping.rest or ()), f"{mapping.source}: rest")
    for joint in mapping.joints:
        robot.check_joint_names([joint.name], joint.place)
        if isinstance(joint, ProjectedJoint) and robot.axes[joint.name].slides:
            raise InputError(
                f'{joint.place}: joint "{joint.name}" slides, and projection gives only angles; '
                "give it a `bone` instead"
            )


def _warn_of_unmapped(robot: Robot, solved: abc.Sequence[str], source: str) -> None:
    driven = robot.leaders(solved)
    if missing := [name for name in robot.joint_names if name not in driven]:
        warn(
            f"{source}: joints {listing(missing)} are not in the mapping and are left out; "
            "add `alignment: {}` to it to have them matched"
        )
