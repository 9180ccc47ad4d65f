"""The part of a robot that moves some links, with their errors and Jacobian in one pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import matrix_to_rotvec
from ...model.geometry.turns import TURN
from ...model.robot.frame_tree import CROSS, branches_to
from ...model.robot.limits import Limits, robot_limits
from ...model.robot.model import Robot

# A rotation matrix to its axis times sin(angle), and to cos(angle) + 1/2.
_SINE_COSINE = np.column_stack([-CROSS, np.eye(3).ravel()]) / 2
_NEAR_HALF_TURN = -0.999  # the cosine beyond which the sine no longer gives the axis
_ROUNDING = 1e-5  # rad beyond a limit that still counts as inside


class ChainGoals(NamedTuple):
    """The positions and rotations that a chain's links are to reach, with any leading shape.

    Attributes:
        positions: (..., links, 3).
        rotations: (..., links, 3, 3).
        offsets: (..., nodes), the part of each node's value that the free joints do not give.
    """

    positions: Array
    rotations: Array
    offsets: Array

    @property
    def is_single(self) -> bool:
        """Tell whether this is one goal, with no leading axis."""
        return bool(self.offsets.ndim == 1)

    def at(self, rows: int | slice | Array) -> ChainGoals:
        """Select the goals of some frames, or of one."""
        return ChainGoals(self.positions[rows], self.rotations[rows], self.offsets[rows])


class Chain:
    """The axes above `links`. Its poses hold only the free joints: `columns` of the pose vector.

    Its nodes are those axes, each in a frame whose Z is the axis, and then the links.
    """

    def __init__(
        self,
        robot: Robot,
        links: Sequence[str],
        oriented: Sequence[bool],
        columns: Sequence[int],
        limits: Limits | None = None,
    ) -> None:
        """Lay out the chain. `oriented` says for each link whether its goal has an orientation."""
        self.links = tuple(links)
        self.oriented = tuple(oriented)
        self.columns = list(columns)
        self.names = [robot.joint_names[column] for column in columns]
        own = (limits or robot_limits(robot)).select(self.names)
        self.lower = own.lower
        self.upper = own.upper
        self.velocity = own.velocity
        self._frames, self.axes, above = branches_to(robot, links, robot.axes)
        # Masks of 1 and 0: which of a link's six errors count, and which axes can change them.
        self._error_mask = np.array([[1.0] * 3 + [float(counts)] * 3 for counts in self.oriented])
        self._jacobian_mask = above[..., None] * self._error_mask
        # (free, nodes): how far each node moves with each free joint, mimic joints included.
        self._gearing = np.zeros((len(columns), len(self._frames.parents)))
        for node, axis in enumerate(self.axes):
            if axis.column in self.columns:
                self._gearing[self.columns.index(axis.column), node] = axis.multiplier
        self._axis_gearing = np.ascontiguousarray(self._gearing[:, : len(self.axes)])
        self._sliding = [node for node, axis in enumerate(self.axes) if axis.slides]
        whole_gearing = (self._gearing % 1 == 0).all(axis=1)
        drives_a_slide = self._gearing[:, self._sliding].any(axis=1) | own.slides
        self.periodic = whole_gearing & ~drives_a_slide  # where a whole turn changes nothing

    def offsets(self, poses: Array) -> Array:
        """Compute the goals' offsets from the held joints of pose vectors (frames, joints)."""
        offsets = np.zeros((len(poses), len(self._frames.parents)))
        for node, axis in enumerate(self.axes):
            held = 0.0 if axis.column in self.columns else poses[:, axis.column]
            offsets[:, node] = axis.offset + axis.multiplier * held
        return offsets

    def frames(self, poses: Array, offsets: Array) -> Array:
        """Compute root_from_node (..., nodes, 4, 4), for one pose or (count, free)."""
        frames = self._frames.frames(poses.dot(self._gearing) + offsets)
        return frames if poses.ndim == 1 else frames.swapaxes(0, 1)

    def linearise(self, poses: Array, goals: ChainGoals) -> tuple[Array, Array]:
        """Compute the error (..., 6 links) and the Jacobian's transpose (..., free, 6 links).

        Each link has its position, then its rotation vector. A hinge with the direction d moves a
        link at the lever r with the twist (d x r, d), and a slide with (d, 0).
        """
        frames = self.frames(poses, goals.offsets)
        batch = poses.shape[:-1]
        axes = frames[..., : len(self.axes), :3, :]
        tips = frames[..., len(self.axes) :, :3, :]
        directions = axes[..., None, :, 2]
        levers = tips[..., None, :, :, 3] - axes[..., None, :, 3]
        twists = np.empty((*levers.shape[:-1], 6))
        outer = directions[..., :, None] * levers[..., None, :]
        twists[..., :3] = outer.reshape(-1, 9).dot(CROSS).reshape(levers.shape)
        twists[..., 3:] = directions
        if self._sliding:
            twists[..., self._sliding, :, :3] = directions[..., self._sliding, :, :]
            twists[..., self._sliding, :, 3:] = 0.0
        twists *= self._jacobian_mask

        error = np.zeros((*batch, len(self.links), 6))
        error[..., :3] = goals.positions - tips[..., 3]
        if any(self.oriented):
            error[..., 3:] = _rotvecs(goals.rotations @ tips[..., :3].swapaxes(-1, -2))
            error *= self._error_mask
        width = 6 * len(self.links)
        return error.reshape(*batch, width), self._axis_gearing @ twists.reshape(*batch, -1, width)

    def random_poses(self, count: int, random: np.random.Generator) -> Array:
        """Draw poses inside the limits, and within a turn of the nearest pose to zero."""
        lower = np.maximum(self.lower, np.minimum(self.upper - TURN, -np.pi))
        upper = np.minimum(self.upper, lower + TURN)
        return random.uniform(lower, upper, (count, len(lower)))

    def _turns_left(self, least: Array, most: Array, grace: float) -> tuple[Array, Array]:
        """Find the fewest and most whole turns that, added, keep this span inside the limits."""
        fewest = np.ceil((self.lower - least - grace) / TURN)
        most_turns = np.floor((self.upper - most + grace) / TURN)
        return np.where(self.periodic, fewest, 0.0), np.where(self.periodic, most_turns, 0.0)

    def room(self, least: Array, most: Array, grace: float) -> tuple[Array, Array]:
        """Find the bounds on a path that has covered this span and may yet shift by whole turns."""
        fewest, most_turns = self._turns_left(least, most, grace)
        return self.lower - TURN * most_turns, self.upper - TURN * fewest

    def shifted(self, path: Array, near: Array, grace: float = 0.0) -> Array:
        """Shift a path (frames, free) by whole turns, into the limits and to start near `near`."""
        turns = np.round((near - path[0]) / TURN) * self.periodic
        for allowed in (
            np.pi,
            grace + _ROUNDING,
            _ROUNDING,
        ):  # the strictest that can be met decides
            fewest, most = self._turns_left(path.min(axis=0), path.max(axis=0), allowed)
            turns = np.where(fewest <= most, np.clip(turns, fewest, most), turns)
        return np.asarray(path + TURN * turns)


def _rotvecs(matrices: Array) -> Array:
    """Compute `matrix_to_rotvec`, in fewer operations where no angle is near a half turn."""
    parts = matrices.reshape(-1, 9).dot(_SINE_COSINE)
    axes = parts[:, :3]
    cosines = parts[:, 3] - 0.5
    sines = np.sqrt((axes * axes).sum(axis=1)) + 1e-300
    vectors = axes * (np.arctan2(sines, cosines) / sines)[:, None]
    if cosines.min() < _NEAR_HALF_TURN:
        wide = cosines < _NEAR_HALF_TURN
        vectors[wide] = matrix_to_rotvec(matrices.reshape(-1, 3, 3)[wide])
    return np.asarray(vectors).reshape(matrices.shape[:-1])
