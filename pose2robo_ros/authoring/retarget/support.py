"""The fit's terms for the floor: nothing sinks, and what bears weight rests there and stays."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from .anatomy import FEET
from .humanoid import Humanoid
from .mechanism import Placed, Postures
from .normal_equations import SINGLE, NormalEquations, one_sided
from .sites import ROLLING_HEIGHT
from .targets import Targets
from .vectors import UP, length, rotated

# Weights are per squared leg length. A speed counts as the distance that it covers in a time.
_FLOOR_WEIGHT = 3000.0
_GROUNDED_WEIGHT = 100.0
_LIFTED_WEIGHT = 2.0
_SLIDING_TIME = 0.5  # s
_PIVOTING_TIME = 0.08
# A robot's proportions are not the person's, so it cannot always touch the floor everywhere that
# the person does. Beyond these errors a contact pulls no harder, and cannot wrench the limbs.
_RESTING_WEIGHT = 100.0
_LARGE_GAP = 0.008  # leg lengths
_RESTING_SLIDING_TIME = 0.35
_LARGE_SLIDE = 0.2  # leg lengths a second
_NEAR = 0.02  # leg lengths: where the floor begins to damp the steps
_BLOCK = 512  # frames


def sole_corners(humanoid: Humanoid, placed: Placed) -> Array:
    """Return the corners of the soles in the world: (frames, feet, 4, 3)."""
    soles = humanoid.shapes.soles
    feet = np.repeat([leg.end for leg in humanoid.legs], 4)
    return placed.points(feet, soles.reshape(-1, 3)).reshape(-1, *soles.shape)


def depths_under_floor(humanoid: Humanoid, postures: Postures) -> Array:
    """Return how far the robot's lowest point is under the floor in each frame, in m, or 0."""
    depths = np.zeros(len(postures))
    for start in range(0, len(postures), _BLOCK):
        placed = humanoid.mechanism.place(postures[start : start + _BLOCK])
        frames, _, points = humanoid.shapes.hulls.lowest_points(placed, 0.0)
        np.maximum.at(depths, start + frames, -points[:, 2])
    return depths


class Support:
    """The floor's terms for a run of frames that are `period` seconds apart."""

    def __init__(self, humanoid: Humanoid, targets: Targets, period: float) -> None:
        self._humanoid = humanoid
        self._mechanism = humanoid.mechanism
        self._targets = targets
        self._period = period
        self._per_area = 1 / humanoid.size**2
        resting = {index: np.flatnonzero(targets.grounded[:, index]) for index in humanoid.sites}
        self._resting = {
            index: frames for index, frames in resting.items() if index >= FEET and len(frames)
        }

    def add(self, equations: NormalEquations, placed: Placed, stiffness: float) -> None:
        """Add the terms, linearised at `placed`. stiffness: the share of their full weight."""
        floor_weight = min(stiffness, 1.0) * _FLOOR_WEIGHT * self._per_area
        firmness = min(1.0, 10 * stiffness) * self._per_area
        if self._humanoid.legs or self._humanoid.base_height is not None:
            self._add_floor(equations, placed, floor_weight)
        if self._humanoid.legs:
            self._add_feet(equations, placed, floor_weight, firmness)
        if self._resting:
            self._add_resting(equations, placed, firmness)

    def _add_floor(self, equations: NormalEquations, placed: Placed, weight: float) -> None:
        hulls = self._humanoid.shapes.hulls
        near = _NEAR * self._humanoid.size
        frames, rows, points = hulls.lowest_points(placed, near)
        jacobian = self._gradients(placed, frames, hulls.bodies[rows], points, UP[None])[:, 0]
        # A foot is held by the corners of its sole; its lowest point counts once it is under.
        bands = np.where(rows < len(self._humanoid.legs), 1e-9, near)
        equations.add_scattered(frames, jacobian, *one_sided(points[:, 2], weight, bands))

    def _gradients(
        self, placed: Placed, frames: Array, bodies: Array, points: Array, ways: Array
    ) -> Array:
        """Return (rows, ways, unknowns): how one point for each row moves along each way."""
        moves = self._mechanism.moves[bodies][:, None]
        return self._mechanism.gradients(placed.twists[frames], points[:, None], ways, moves)

    def _add_resting(self, equations: NormalEquations, placed: Placed, firmness: float) -> None:
        """Hold knees, hands, elbows, hips and chest on the floor. They may roll, but not slide."""
        found = []
        for index, frames in self._resting.items():
            stays = self._targets.still[frames, index] & (frames > 0)
            found.append((frames, stays, *self._humanoid.sites[index].pivots(placed, frames)))
        columns = [np.concatenate(column) for column in zip(*found, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        frames, stays, lowest, bodies, pivots = (column[order] for column in columns)

        def moved(frames: Array, rows: Array | slice) -> tuple[Array, Array]:
            own = frames, bodies[rows]
            points = placed.positions[own] + rotated(placed.rotations[own], pivots[rows])
            return points, self._gradients(placed, frames, bodies[rows], points, np.eye(3))

        size = self._humanoid.size
        points, jacobian = moved(frames, slice(None))
        weights = firmness * _RESTING_WEIGHT / np.hypot(1.0, lowest / (_LARGE_GAP * size))
        equations.add_scattered(frames, jacobian[:, 2], lowest, weights)

        points_before, before = moved(frames[stays] - 1, stays)
        slides = (points[stays] - points_before)[:, :2]
        weights = firmness * (_RESTING_SLIDING_TIME / self._period) ** 2
        weights /= np.hypot(1.0, length(slides) / (_LARGE_SLIDE * size * self._period))
        unknowns = self._mechanism.unknowns
        equations.add_scattered_between(
            (frames[stays] - 1).repeat(2),
            -before[:, :2].reshape(-1, unknowns),
            jacobian[stays, :2].reshape(-1, unknowns),
            slides.ravel(),
            weights.repeat(2),
        )

    def _add_feet(
        self, equations: NormalEquations, placed: Placed, floor_weight: float, firmness: float
    ) -> None:
        """Hold the lowest part of each sole at its height, so that a foot may roll."""
        humanoid = self._humanoid
        targets = self._targets
        moves = self._mechanism.moves[[leg.end for leg in humanoid.legs]]
        corners = sole_corners(humanoid, placed)
        heights = corners[..., 2]
        band = ROLLING_HEIGHT * humanoid.size
        shares = np.exp((heights.min(axis=2, keepdims=True) - heights) / band)
        shares /= shares.sum(axis=2, keepdims=True)

        flat = corners.reshape(len(corners), -1, 3)
        rising = self._mechanism.gradients(placed.twists, flat, UP, np.repeat(moves, 4, axis=0))
        sinking, stiff = one_sided(flat[..., 2], floor_weight / 4, band)
        lifting = (shares[:, :, None].astype(SINGLE) @ rising.reshape(*heights.shape, -1))[:, :, 0]
        # A foot that lies on its side or its instep rests on another part than its sole.
        lowest = np.minimum(heights.min(axis=2), humanoid.shapes.foot_heights(placed))
        held = np.where(targets.grounded[:, :FEET], _GROUNDED_WEIGHT * firmness, 0.0)
        equations.add(
            np.concatenate([rising, lifting], axis=1),
            np.concatenate([sinking, lowest - targets.heights[:, :FEET]], axis=1),
            np.concatenate([stiff, held + _LIFTED_WEIGHT * self._per_area], axis=1),
        )
        if len(corners) > 1:
            self._add_footholds(equations, placed, corners, shares, firmness)

    def _add_footholds(
        self,
        equations: NormalEquations,
        placed: Placed,
        corners: Array,
        shares: Array,
        firmness: float,
    ) -> None:
        """Keep a planted foot still, by three rows: a point of its sole in X and Y, and its yaw.

        A flat foot pivots on the end that the person keeps still.
        """
        mechanism = self._mechanism
        targets = self._targets
        feet = [leg.end for leg in self._humanoid.legs]
        moves = mechanism.moves[feet]
        ends_kept = np.stack([targets.on_toe, 1 - targets.on_toe], axis=2).repeat(2, axis=2)
        between = ((shares[:-1] + shares[1:]) * ends_kept[1:] ** 2)[:, :, None]
        between /= between.sum(axis=3, keepdims=True)
        ways = np.tile(np.eye(3)[:2], (len(feet), 1))
        ends = []
        for frames in (slice(None, -1), slice(1, None)):
            pivots = (between @ corners[frames])[:, :, 0]
            twists = placed.twists[frames]
            shifts = mechanism.gradients(twists, pivots.repeat(2, 1), ways, moves.repeat(2, 0))
            yawing = mechanism.by_unknowns(twists[:, 5:] * moves)
            ends.append((pivots[..., :2].reshape(len(pivots), -1), np.hstack([shifts, yawing])))
        (start, before), (end, after) = ends
        rotations = placed.rotations[:, feet]
        turns = rotations[1:] @ rotations[:-1].transpose(0, 1, 3, 2)
        yaws = (turns[..., 1, 0] - turns[..., 0, 1]) / 2
        sliding = targets.still[1:, :FEET] * firmness * (_SLIDING_TIME / self._period) ** 2
        pivoting = targets.steady[1:] * (_PIVOTING_TIME / self._period) ** 2
        residuals = np.hstack([end - start, yaws])
        equations.add_between(
            -before, after, residuals, np.hstack([sliding.repeat(2, 1), pivoting])
        )
