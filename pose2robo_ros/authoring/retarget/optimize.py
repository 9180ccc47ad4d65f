"""Fit a run of frames by least squares, by damped Gauss-Newton steps.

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
from .clearances import Clearances
from .hulls import QUICK_SEARCHES
from .humanoid import Humanoid
from .mechanism import BASE, BETWEEN, Placed, Postures, postures_between
from .normal_equations import SINGLE, NormalEquations, one_sided
from .seed import base_path
from .support import Support
from .targets import Targets
from .vectors import cross, direction, dot, length, perpendicular

_LARGE_ERROR = 0.2  # rad: beyond this an error costs in proportion, so one cannot spoil the rest
_POSTURE_WEIGHT = 0.001
_TRUNK_POSTURE_WEIGHT = 0.02

_SMOOTHING_TIME = 0.024  # s: halves a shake of about 7 Hz
_MENDING_SMOOTHING_TIME = 0.03  # longer, or a hand is whipped around what is in its way
_BASE_SMOOTHING_TIME = 0.05
_TRAVEL_TIME = 0.05

_LIMIT_WEIGHT = 100.0
_COLLISION_WEIGHT = 2000.0
_LIMIT_MARGIN = 0.015  # rad
_HARD_MARGIN = 0.004  # rad: room for the curve through the frames
_NEAR = 0.02  # rad: where a limit begins to damp the steps
_NEAR_COLLISION = 1.0  # clearances: the same for a gap
_MIN_NEAR_GAP = 0.004  # leg lengths
# The curve through the frames is faster in places than the differences between them.
_SHARE_OF_VELOCITY = 0.88
_SHARE_OF_ACCELERATION = 0.65
_MAX_SPEED = 14.0  # rad/s: what is faster in a person's joint is a glitch
_MAX_STEP = 0.5  # rad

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
    """Return the robot's segments, at their own lengths, and its axes: (frames, directions, 3)."""
    segments = humanoid.segments @ placed.points(humanoid.point_bodies, humanoid.points)
    axes = placed.vectors(humanoid.axis_bodies, humanoid.axis_vectors)
    return np.concatenate([segments, axes], axis=1)


class Window:
    """A run of frames, `period` apart, of which only the `free` ones are changed.

    Args:
        between: Collisions count between the frames too.

    Attributes:
        clearances: What is known of the gaps in these frames, to start from.
        errors: (frames, directions), in rad, as they were before the last step.
    """

    def __init__(
        self,
        humanoid: Humanoid,
        targets: Targets,
        period: float,
        free: slice = slice(None),
        between: bool = False,
        clearances: Clearances | None = None,
    ) -> None:
        self._humanoid = humanoid
        self._mechanism = humanoid.mechanism
        self._period = period
        self._free = free
        self._between = between
        self.follow(targets)
        if clearances is None:
            clearances = Clearances.unknown(humanoid.shapes.pairs, len(targets))
        self.clearances = clearances.between() if between else clearances
        self.errors = np.zeros(targets.weights.shape)
        self._per_area = 1 / humanoid.size**2
        # What counts as one radian, for each unknown.
        sliding = np.concatenate([[True] * 3, [False] * 3, humanoid.limits.slides])
        self._units = np.where(sliding, humanoid.size, 1.0)

    def follow(self, targets: Targets) -> None:
        """Set the targets of the next steps."""
        self._targets = targets
        self._base_path = base_path(self._humanoid, targets)
        self._support = Support(self._humanoid, targets, self._period)

    def improve(self, postures: Postures, schedule: Schedule) -> Postures:
        """Take one Gauss-Newton step for each entry of the schedule."""
        limits = self._humanoid.limits
        margin = np.minimum(_HARD_MARGIN * limits.per_radian, (limits.upper - limits.lower) / 4)
        for (stiffness, damping), search in zip(schedule, cycle(QUICK_SEARCHES)):
            placed = self._mechanism.place(postures)
            equations = NormalEquations(len(postures), self._mechanism.unknowns)
            equations.add_differences(0, np.zeros(1), damping / self._units**2)
            self._add_directions(equations, placed)
            self._add_smoothness(equations, postures)
            self._add_limits(equations, postures, stiffness)
            self._add_collisions(equations, postures.joints, placed, stiffness, search)
            self._support.add(equations, placed, stiffness)
            step = equations.solve(self._free)
            largest = np.abs(step[:, 3:]).max(axis=1, keepdims=True)
            postures = postures.stepped(step * _MAX_STEP / np.maximum(largest, _MAX_STEP))
            np.clip(postures.joints, limits.lower + margin, limits.upper - margin, postures.joints)
        return postures

    def _add_directions(self, equations: NormalEquations, placed: Placed) -> None:
        """Add the angle between each of the robot's directions and its target.

        A vector d rotates at the rate (e . d') / |d| towards each e at right angles to it.
        """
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
        sums = np.zeros((count, len(point_rows)), SINGLE)
        sums[segment_rows, np.arange(len(point_rows))] = humanoid.segments[segment_rows, point_rows]
        bodies = humanoid.point_bodies[point_rows]
        points = placed.points(bodies, humanoid.points[point_rows])
        axis_moves = mechanism.moves[humanoid.axis_bodies]
        jacobians = []
        for way, turn in ((towards, across), (across, -towards)):
            along = (way / lengths)[:, segment_rows]
            by_point = mechanism.gradients(placed.twists, points, along, mechanism.moves[bodies])
            by_turning = turn[:, count:].astype(SINGLE) @ placed.twists[:, 3:] * axis_moves
            jacobians += [sums @ by_point, mechanism.by_unknowns(by_turning)]
        equations.add(
            np.concatenate(jacobians, axis=1),
            np.concatenate([-angles, np.zeros_like(angles)], axis=1),
            np.concatenate([weights, weights], axis=1),
        )

    def _add_smoothness(self, equations: NormalEquations, postures: Postures) -> None:
        """Add posture and smoothness. The base follows the hips, so that a jump keeps its arc."""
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
        times[3:] = _MENDING_SMOOTHING_TIME if self._between else _SMOOTHING_TIME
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
        self,
        equations: NormalEquations,
        joints: Array,
        placed: Placed,
        stiffness: float,
        search: Sequence[float],
    ) -> None:
        wanted = self._humanoid.shapes.clearances
        if self._between:
            joints = postures_between(joints)
            placed = self._mechanism.place_joints(joints)
        near = _NEAR_COLLISION * np.maximum(wanted, _MIN_NEAR_GAP * self._humanoid.size)
        found = self.clearances.closer_than(wanted + near, joints, placed, search)
        if not len(found.frames):
            return
        jacobian = self.clearances.gradients(found, placed)
        weight = stiffness * _COLLISION_WEIGHT * self._per_area
        terms = one_sided(found.gaps - wanted[found.pairs], weight, near[found.pairs])
        if self._between:
            frames, part = np.divmod(found.frames, len(BETWEEN))
            after = BETWEEN[part, None] * jacobian
            equations.add_scattered_between(frames, jacobian - after, after, *terms)
        else:
            equations.add_scattered(found.frames, jacobian, *terms)


def largest_speeds(humanoid: Humanoid) -> Array:
    """Return each joint's top speed between two frames, in rad/s or m/s."""
    limits = humanoid.limits
    return np.asarray(np.minimum(_SHARE_OF_VELOCITY * limits.velocity, _MAX_SPEED))
