"""The fit: least squares over a run of frames, by damped Gauss-Newton steps.

It minimises, over the base and the joints of all frames together:

- the angle between each of the robot's directions and the person's;
- the joints' accelerations, and their distance from a relaxed posture;
- the sliding of a planted foot, and each foot's error in height;
- the difference between the base's motion and that of the person's hips;
- stiff penalties for breaking a limit, sinking into the floor, and parts that come too close.

Errors are in radians and leg lengths, so one set of weights serves robots of every size. A rate is
weighed by a time: a speed counts as much as the distance that it covers in that time.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import matrix_to_rotvec
from .hulls import QUICK_SEARCHES
from .humanoid import Humanoid
from .mechanism import BASE, BETWEEN, Placed, Postures
from .normal_equations import NormalEquations, one_sided
from .seed import base_path
from .targets import Targets
from .vectors import UP, cross, direction, dot, length, perpendicular, rotated

_LARGE_ERROR = 0.2  # rad: beyond this an error costs in proportion, so one cannot spoil the rest
_POSTURE_WEIGHT = 0.001
_TRUNK_POSTURE_WEIGHT = 0.02

_SMOOTHING_TIME = 0.024  # s: halves a shake of about 7 Hz
_BASE_SMOOTHING_TIME = 0.05
_TRAVEL_TIME = 0.05
_SLIDING_TIME = 0.5
_PIVOTING_TIME = 0.05
_GROUNDED_WEIGHT = 100.0
_LIFTED_WEIGHT = 2.0
_ROLLING_HEIGHT = 0.008  # leg lengths: a corner of the sole this much higher bears a third as much

_LIMIT_WEIGHT = 100.0
_FLOOR_WEIGHT = 3000.0
_COLLISION_WEIGHT = 2000.0
_LIMIT_MARGIN = 0.015  # rad
_HARD_MARGIN = 0.004  # rad: room for the curve through the frames
_NEAR = 0.02  # leg lengths, or rad: where a bound begins to damp the steps
# The curve through the frames is faster in places than the differences between them.
_SHARE_OF_VELOCITY = 0.88
_SHARE_OF_ACCELERATION = 0.65
_FASTEST = 14.0  # rad/s: what is faster in a person's joint is a glitch
_LARGEST_STEP = 0.5  # rad

# For each step: the share of the penalties' stiffness, and the Levenberg-Marquardt damping. Soft
# penalties at first let a limb find its way around the body; damping at last lets it settle.
Schedule = Sequence[tuple[float, float]]
FROM_SEED: Schedule = (
    (0.003, 0.03),
    (0.015, 0.02),
    (0.06, 0.01),
    (0.3, 0.02),
    (1.0, 0.05),
    (1.0, 0.2),
    (1.0, 0.7),
)
PAST_FRAMES = 2  # what an acceleration reaches back to


def directions_of(humanoid: Humanoid, placed: Placed) -> Array:
    """The robot's segments, at their own lengths, and its axes: (frames, directions, 3)."""
    segments = humanoid.segments @ placed.points(humanoid.point_bodies, humanoid.points)
    axes = rotated(placed.rotations[:, humanoid.axis_bodies], humanoid.axis_vectors)
    return np.concatenate([segments, axes], axis=1)


def sole_corners(humanoid: Humanoid, placed: Placed) -> Array:
    """(frames, feet, 4, 3), in the world."""
    soles = humanoid.shapes.soles
    feet = np.repeat([leg.end for leg in humanoid.legs], 4)
    return placed.points(feet, soles.reshape(-1, 3)).reshape(-1, *soles.shape)


class Window:
    """A run of frames, `period` apart, of which only the `free` ones are changed.

    between: collisions count between the frames too. normals: see `Hulls.gaps`.
    errors: (frames, directions), in rad, as they were before the last step.
    """

    def __init__(
        self,
        humanoid: Humanoid,
        targets: Targets,
        period: float,
        free: slice = slice(None),
        between: bool = False,
        normals: Array | None = None,
    ) -> None:
        self._humanoid = humanoid
        self._mechanism = humanoid.mechanism
        self._targets = targets
        self._period = period
        self._free = free
        self._base_path = base_path(humanoid, targets)
        self._between = between
        self.normals = humanoid.shapes.no_normals(len(targets)) if normals is None else normals
        if between:
            self.normals = self.normals[:-1].repeat(len(BETWEEN), axis=0)
        self.errors = np.zeros(targets.weights.shape)
        self._per_area = 1 / humanoid.size**2
        # What counts as one radian, for each unknown.
        sliding = np.concatenate([[True] * 3, [False] * 3, humanoid.limits.slides])
        self._units = np.where(sliding, humanoid.size, 1.0)

    def improve(self, postures: Postures, schedule: Schedule) -> Postures:
        limits = self._humanoid.limits
        margin = np.minimum(_HARD_MARGIN * limits.per_radian, (limits.upper - limits.lower) / 4)
        for (stiffness, damping), search in zip(schedule, cycle(QUICK_SEARCHES)):
            placed = self._mechanism.place(postures)
            equations = NormalEquations(len(postures), self._mechanism.unknowns)
            equations.add_differences(0, np.zeros(1), damping / self._units**2)
            self._add_directions(equations, placed)
            self._add_smoothness(equations, postures)
            self._add_limits(equations, postures, stiffness)
            there = self._mechanism.place_between(postures.joints) if self._between else placed
            self._add_collisions(equations, there, stiffness, search)
            if self._humanoid.legs:
                self._add_feet(equations, placed, stiffness)
            if self._humanoid.legs or self._humanoid.base_height is not None:
                self._add_floor(equations, placed, stiffness)
            step = equations.solve(self._free)
            largest = np.abs(step[:, 3:]).max(axis=1, keepdims=True)
            postures = postures.stepped(step * _LARGEST_STEP / np.maximum(largest, _LARGEST_STEP))
            np.clip(postures.joints, limits.lower + margin, limits.upper - margin, postures.joints)
        return postures

    def _add_directions(self, equations: NormalEquations, placed: Placed) -> None:
        """A vector d turns at the rate (e . d') / |d| towards each e at right angles to it."""
        humanoid = self._humanoid
        mechanism = self._mechanism
        vectors = directions_of(humanoid, placed)
        lengths = length(vectors)[..., None]
        actual = vectors / lengths
        wanted = self._targets.directions
        # The first e leads along the great circle to the target, and the second across it.
        towards = direction(perpendicular(wanted + 1e-9 * np.array([1.0, 2.0, 3.0]), actual))
        across = cross(actual, towards)
        angles = np.arctan2(dot(wanted, towards), dot(wanted, actual))
        self.errors = angles
        weights = self._targets.weights / np.hypot(1.0, angles / _LARGE_ERROR)

        count = len(humanoid.segments)
        segment_rows, point_rows = np.nonzero(humanoid.segments)
        sums = np.zeros((count, len(point_rows)))
        sums[segment_rows, np.arange(len(point_rows))] = humanoid.segments[segment_rows, point_rows]
        bodies = humanoid.point_bodies[point_rows]
        points = placed.points(bodies, humanoid.points[point_rows])
        axis_moves = mechanism.moves[humanoid.axis_bodies]
        jacobians = []
        for way, turn in ((towards, across), (across, -towards)):
            along = (way / lengths)[:, segment_rows]
            by_point = mechanism.gradients(placed.twists, points, along, mechanism.moves[bodies])
            by_turning = turn[:, count:] @ placed.twists[:, 3:] * axis_moves
            jacobians += [sums @ by_point, mechanism.by_unknowns(by_turning)]
        equations.add(
            np.concatenate(jacobians, axis=1),
            np.concatenate([-angles, np.zeros_like(angles)], axis=1),
            np.concatenate([weights, weights], axis=1),
        )

    def _add_smoothness(self, equations: NormalEquations, postures: Postures) -> None:
        """The base is smoothed against the person's hips, so that a jump keeps its arc."""
        humanoid = self._humanoid
        per_unit = 1 / self._units**2
        strain = np.zeros((len(postures), len(per_unit)))
        strain[:, BASE:] = postures.joints - humanoid.relaxed
        weights = np.zeros_like(per_unit)
        weights[BASE:] = _POSTURE_WEIGHT
        weights[BASE:][humanoid.trunk_columns] = _TRUNK_POSTURE_WEIGHT
        equations.add_differences(0, strain, weights * per_unit)
        if len(postures) < 2:
            return
        turns = postures.rotation[1:] @ postures.rotation[:-1].transpose(0, 2, 1)
        drift = np.diff(postures.position - self._base_path, axis=0)
        steps = np.hstack([drift, matrix_to_rotvec(turns), np.diff(postures.joints, axis=0)])
        times = np.zeros_like(per_unit)
        times[:3] = _TRAVEL_TIME
        equations.add_differences(1, steps, (times / self._period) ** 2 * per_unit)
        times[:3] = _BASE_SMOOTHING_TIME
        times[3:] = _SMOOTHING_TIME
        equations.add_differences(2, np.diff(steps, axis=0), (times / self._period) ** 4 * per_unit)

    def _add_limits(self, equations: NormalEquations, postures: Postures, stiffness: float) -> None:
        limits = self._humanoid.limits
        period = self._period
        weight = stiffness * _LIMIT_WEIGHT / limits.per_radian**2
        margin = np.minimum(_LIMIT_MARGIN * limits.per_radian, (limits.upper - limits.lower) / 3)
        step = period * largest_speeds(self._humanoid)
        # An acceleration that reverses from one frame to the next must keep the jerk limit too.
        acceleration = np.minimum(limits.acceleration, limits.jerk * period / 3)
        change = period**2 * _SHARE_OF_ACCELERATION * acceleration
        bounds = ((limits.lower + margin, limits.upper - margin), (-step, step), (-change, change))
        for order, (low, high) in enumerate(bounds[: len(postures)]):
            if np.isinf(high).all():
                continue
            values = np.diff(postures.joints, order, axis=0)
            gaps = np.minimum(values - low, high - values)
            residuals, weights = np.zeros((2, len(values), self._mechanism.unknowns))
            band = np.minimum(_NEAR, (high - low) / 8)
            weights[:, BASE:] = one_sided(gaps, weight, band)[1]
            residuals[:, BASE:] = values - np.clip(values, low, high)
            equations.add_differences(order, residuals, weights)

    def _add_collisions(
        self, equations: NormalEquations, placed: Placed, stiffness: float, search: Sequence[float]
    ) -> None:
        shapes = self._humanoid.shapes
        near = _NEAR * self._humanoid.size
        found = shapes.hulls.gaps(
            placed, shapes.pairs, shapes.clearances + near, self.normals, search
        )
        first, second = self._mechanism.moves[shapes.hulls.bodies[shapes.pairs[:, found.pairs]]]
        jacobian = self._gradients_at(
            placed, found.frames, found.points, found.normals, second - first
        )
        spare = found.gaps - shapes.clearances[found.pairs]
        weight = stiffness * _COLLISION_WEIGHT * self._per_area
        terms = (jacobian, *one_sided(spare, weight, near))
        if self._between:
            frames, part = np.divmod(found.frames, len(BETWEEN))
            equations.add_on_the_way(frames, BETWEEN[part], *terms)
        else:
            equations.add_scattered(found.frames, *terms)

    def _gradients_at(
        self, placed: Placed, frames: Array, points: Array, along: Array, moves: Array
    ) -> Array:
        twists = placed.twists[frames]
        rows = self._mechanism.gradients(twists, points[:, None], along[:, None], moves[:, None])
        return np.asarray(rows[:, 0])

    def _add_floor(self, equations: NormalEquations, placed: Placed, stiffness: float) -> None:
        hulls = self._humanoid.shapes.hulls
        near = _NEAR * self._humanoid.size
        frames, rows, points = hulls.lowest_points(placed, near)
        moves = self._mechanism.moves[hulls.bodies[rows]]
        jacobian = self._gradients_at(placed, frames, points, UP[None], moves)
        # A foot is held by the corners of its sole; its lowest point counts once it is under.
        bands = np.where(rows < len(self._humanoid.legs), 1e-9, near)
        residuals, weights = one_sided(points[:, 2], self._floor_weight(stiffness), bands)
        equations.add_scattered(frames, jacobian, residuals, weights)

    def _floor_weight(self, stiffness: float) -> float:
        return min(stiffness, 1.0) * _FLOOR_WEIGHT * self._per_area

    def _add_feet(self, equations: NormalEquations, placed: Placed, stiffness: float) -> None:
        """A foot stands on the lowest part of its sole, so it may roll over its heel or its toe."""
        humanoid = self._humanoid
        mechanism = self._mechanism
        targets = self._targets
        feet = [leg.end for leg in humanoid.legs]
        moves = mechanism.moves[feet]
        firmness = min(1.0, 10 * stiffness) * self._per_area
        corners = sole_corners(humanoid, placed)
        heights = corners[..., 2]
        lowest = heights.min(axis=2)
        shares = np.exp((lowest[..., None] - heights) / (_ROLLING_HEIGHT * humanoid.size))
        shares /= shares.sum(axis=2, keepdims=True)

        flat = corners.reshape(len(corners), -1, 3)
        rising = mechanism.gradients(placed.twists, flat, UP, np.repeat(moves, 4, axis=0))
        band = _ROLLING_HEIGHT * humanoid.size
        sinking, stiff = one_sided(flat[..., 2], self._floor_weight(stiffness) / 4, band)
        lifting = (shares[:, :, None] @ rising.reshape(*heights.shape, -1))[:, :, 0]
        held = np.where(targets.grounded, _GROUNDED_WEIGHT * firmness, 0.0)
        equations.add(
            np.concatenate([rising, lifting], axis=1),
            np.concatenate([sinking, lowest - targets.heights], axis=1),
            np.concatenate([stiff, held + _LIFTED_WEIGHT * self._per_area], axis=1),
        )
        if len(corners) < 2:
            return

        # Three rows for each foot: the same point of its sole along X and along Y, and its yaw.
        # A flat foot pivots on the end that the person keeps still.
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
        sliding = targets.still[1:].repeat(2, 1) * firmness * (_SLIDING_TIME / self._period) ** 2
        pivoting = targets.steady[1:] * (_PIVOTING_TIME / self._period) ** 2
        equations.add_between(
            -before, after, np.hstack([end - start, yaws]), np.hstack([sliding, pivoting])
        )


def largest_speeds(humanoid: Humanoid) -> Array:
    """What each joint may do between two frames, in rad/s or m/s."""
    limits = humanoid.limits
    return np.asarray(np.minimum(_SHARE_OF_VELOCITY * limits.velocity, _FASTEST))
