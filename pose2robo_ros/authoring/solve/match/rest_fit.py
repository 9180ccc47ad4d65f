"""Fit a rest pose and a placement together to the heads and to the axes seen in the clip.

This is kinematic calibration, by Levenberg-Marquardt on many starts at once. The unknowns are, in
this order: the logarithm of the scale, the shift (3), the rotation (3), each joint's bend away from
the expected rest pose, and, in a rig of other proportions, each limb's stretch.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ....model.arrays import Array
from ....model.geometry.rotations import rotvec_to_matrix
from ....model.geometry.turns import wrapped
from .bendable import BendableJoints, BentFrames, times_vectors
from .candidate import Candidate
from .evidence import EXACT_HEAD, UPRIGHT, Evidence
from .head_fit import nearest_anchors

_BENDS = 7  # where the bends begin among the unknowns
_ACROSS, _ALONG, _AXIS = range(3)  # the kinds of residual, each with a noise of its own
_MIN_NOISE = 2e-6  # of the robot's size, or rad: Blender's rounding
_SEARCH_AXIS_NOISE = 0.1  # rad
_SEARCH_ALONG_NOISE = 3.0  # tolerances
_SEARCH_DAMPING = 0.3
_STEPS_PER_DEPTH = 2
_STEPS_TO_A_HEAD = 5
_LAST_STEPS = 6
_POLISH_STEPS = 16
_SHRINK = 3.0  # of the noise, in each step
_MAX_STEP = 0.9  # rad
_MAX_STRETCH = 0.6
_USUAL_STRETCH = 0.2
_RIDGE = 1e-14
_TILT_NOISE = 1e-4  # rad


@dataclass(frozen=True, eq=False)
class Estimates:
    """A batch of placements with their rest poses.

    A head is placed at `exp(growth) * spoke @ rotation + shift`.

    Attributes:
        growth: (n,).
        shift: (n, 3).
        rotation: (n, 3, 3).
        bends: (n, joints).
        stretches: (n, limbs), relative.
        noise: (n, kinds).
    """

    growth: Array
    shift: Array
    rotation: Array
    bends: Array
    stretches: Array
    noise: Array

    def __getitem__(self, rows: Array | list[int]) -> Estimates:
        return Estimates(*(part[rows] for part in vars(self).values()))

    def __add__(self, other: Estimates) -> Estimates:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Estimates(*map(np.concatenate, pairs))

    def stepped(self, step: Array) -> Estimates:
        largest = np.abs(step[:, 4:]).max(axis=1, keepdims=True)
        step = step * (_MAX_STEP / np.maximum(largest, _MAX_STEP))
        first_stretch = _BENDS + self.bends.shape[1]
        return Estimates(
            np.clip(self.growth + step[:, 0], -0.7, 0.7),
            self.shift + step[:, 1:4],
            self.rotation @ rotvec_to_matrix(step[:, 4:_BENDS]),
            self.bends + step[:, _BENDS:first_stretch],
            np.clip(self.stretches + step[:, first_stretch:], -_MAX_STRETCH, 2 * _MAX_STRETCH),
            self.noise,
        )


class RestFit:
    """Fits a placement and a rest pose together, to the heads and the clip's axes.

    Args:
        open_slides: The slides whose own heads show where they rest.
        stretchy: Let every limb have a length of its own.
    """

    def __init__(
        self,
        evidence: Evidence,
        candidate: Candidate,
        open_slides: Collection[str],
        stretchy: bool = False,
    ) -> None:
        self._skeleton = skeleton = evidence.skeleton
        self._heads = heads = candidate.heads
        self._up = evidence.default_rotations()[-1][:, 2]
        self.joints = BendableJoints(skeleton, candidate.pairing)

        self._rows = rows = self._trusted_heads()
        positions = heads.positions[rows]
        self.metres = heads.metres_per_unit or evidence.scene_metres
        self._spokes = (positions - positions[0]) * self.metres
        self._limbs = self._limbs_above(heads.edges if stretchy else [])[rows] * self.metres
        self._anchor_frames = np.array(
            [[self.joints.frame_of(anchor.link) for anchor in heads.anchors[row]] for row in rows]
        )
        depths = np.array([len(skeleton.axes_between(None, g.link)) for g in heads.groups])

        seen = self._seen_axes(evidence)
        self._seen = np.array(list(seen.values())).reshape(-1, 3)
        self._seen_frames = np.array(
            [self.joints.frame_of(heads.groups[r].link) for r in seen], int
        )
        self._depths = np.repeat(depths[[*rows, *seen]], 3)
        has_axis = heads.sliding[rows, 0]
        head_kinds = np.where(has_axis[:, None], [_ACROSS, _ACROSS, _ALONG], _ACROSS)
        self._kinds = np.concatenate([head_kinds.ravel(), np.full(3 * len(seen), _AXIS)])
        # A slide's own head cannot tell a rest position from a head that is slid along the axis.
        self._counted = np.ones(len(self._kinds))
        for number, row in enumerate(rows):
            if any(axis.name not in open_slides for axis in heads.groups[row].slides):
                self._counted[3 * number + 2] = 0.0
        along_noise = _SEARCH_ALONG_NOISE * skeleton.tolerance
        self._search_noise = np.array([skeleton.tolerance, along_noise, _SEARCH_AXIS_NOISE])
        # One unit of each unknown: what counts as a large change.
        bend_units = np.where(self.joints.slides, skeleton.size, 1.0)
        stretch_units = [_USUAL_STRETCH] * self._limbs.shape[1]
        placement_units = [1.0, *[skeleton.size] * 3, 1.0, 1.0, 1.0]
        self._units = np.array([*placement_units, *bend_units, *stretch_units])

    def _limbs_above(self, edges: list[tuple[int, int]]) -> Array:
        """Return each limb's vector in the armature (heads, limbs, 3), for the heads below it."""
        positions = self._heads.positions
        limbs = np.zeros((len(positions), len(edges), 3))
        for limb, (upper, lower) in enumerate(edges):
            limbs[lower] = limbs[upper]
            limbs[lower, limb] = positions[lower] - positions[upper]
        return limbs

    def _trusted_heads(self) -> list[int]:
        """Return the heads on a joint, and those of fixed links at exactly the right distance."""
        heads = self._heads
        rows = {row for row, group in enumerate(heads.groups) if group.axes}
        for edge in heads.edges:
            if heads.length_error(*edge) < EXACT_HEAD * self._skeleton.size:
                rows.update(edge)
        return sorted(rows)

    def _seen_axes(self, evidence: Evidence) -> dict[int, Array]:
        """Return the direction that the clip shows for each bone of one joint, by its row."""
        seen = {}
        for row, group in enumerate(self._heads.groups):
            if len(group.axes) == 1:
                motion = evidence.movement.between(group.base_bone, group.bone)
                direction = motion.slide_axis if group.slides else motion.hinge_axis
                if direction is not None:
                    seen[row] = direction
        return seen

    def is_upright(self, estimates: Estimates) -> Array:
        return np.asarray(estimates.rotation[:, :, 2] @ self._up > UPRIGHT)

    def starts(self, rotations: Array) -> Estimates:
        count = len(rotations)
        return Estimates(
            np.zeros(count),
            np.tile(self._heads.points[self._rows[0], 0], (count, 1)),
            rotations,
            np.zeros((count, len(self.joints.joint_names))),
            np.zeros((count, self._limbs.shape[1])),
            np.tile(self._search_noise, (count, 1)),
        )

    def search(self, estimates: Estimates, heads_first: bool) -> Estimates:
        """Take in the evidence from the root outwards, so that each joint settles before the next.

        With those above it settled, the distance of a head from its joint is a sinusoid in the
        joint's bend, and has one minimum. An axis has no sign, so it makes two, half a turn apart.
        `heads_first` therefore draws each new joint to its head, before its axis has a say. A head
        that is slid along its axis can mislead that, so the caller also tries half turns.
        """
        depths = np.unique(self._depths).tolist()
        steps = _STEPS_TO_A_HEAD if heads_first else _STEPS_PER_DEPTH
        schedule = np.repeat(depths, steps).tolist() + [np.inf] * _LAST_STEPS
        damping = np.diag(_SEARCH_DAMPING / self._units**2)
        noise = self._search_noise[self._kinds]
        as_points = np.where(self._kinds == _AXIS, 1.0, self._skeleton.tolerance**-2)
        for depth in schedule:
            residuals, jacobian = self._linearise(estimates)
            cauchy = 1 + (residuals / noise) ** 2 * (self._kinds == _ALONG)  # for slid heads
            weights = (self._depths <= depth) / (noise**2 * cauchy)
            if heads_first:
                weights = np.where(self._depths == depth, as_points, weights)
            weights = weights * self._counted
            normal, gradient = _normal_equations(residuals, jacobian, weights)
            estimates = estimates.stepped(_solve(normal + damping, gradient))
        bends = np.where(self.joints.slides, estimates.bends, wrapped(estimates.bends))
        return replace(estimates, bends=bends)

    def polish(
        self, estimates: Estimates, pinned: Array | None = None, least_noise: float = 0.0
    ) -> tuple[Estimates, Array]:
        """Return the estimates at full precision, and their covariances. `pinned` bends go to 0.

        Each kind of residual is weighted by its own noise, which is estimated along the way. Weak
        priors settle what the evidence leaves open: joints unbent, and the robot upright.
        """
        size = self._skeleton.size
        floor = np.maximum(_MIN_NOISE * np.array([size, size, 1.0]), [least_noise] * 2 + [0.0])
        members = (self._kinds == np.arange(3)[:, None]) * self._counted
        bend_columns = slice(_BENDS, _BENDS + len(self.joints.joint_names))
        prior = 1 / self._units**2
        if pinned is not None:
            prior[bend_columns][pinned] = 1e20
        for _ in range(_POLISH_STEPS):
            residuals, jacobian = self._linearise(estimates)
            # The fit absorbs about half of the freedoms, which doubles the variance that is left.
            spread = np.sqrt(2 * residuals**2 @ members.T / np.maximum(members.sum(axis=1), 1))
            noise = np.maximum(np.maximum(estimates.noise / _SHRINK, spread), floor)
            weights = self._counted / noise[:, self._kinds] ** 2
            normal, gradient = _normal_equations(residuals, jacobian, weights)
            normal += np.diag(prior)
            gradient[:, _BENDS:] += prior[_BENDS:] * np.hstack(
                [estimates.bends, estimates.stretches]
            )
            self._prefer_upright(estimates, normal, gradient)
            estimates = replace(estimates.stepped(_solve(normal, gradient)), noise=noise)
        covariance = _inverse(normal)
        return estimates, covariance[:, bend_columns, bend_columns]

    def _prefer_upright(self, estimates: Estimates, normal: Array, gradient: Array) -> None:
        """Prefer a bent joint to a tilt of the whole robot, where both fit alike."""
        up = self._up @ estimates.rotation
        tilt = up - [0.0, 0.0, 1.0]
        slope = np.cross(up[:, None], np.eye(3)).transpose(0, 2, 1)
        weights = 4 / (_TILT_NOISE**2 + (tilt * tilt).sum(axis=1, keepdims=True))
        more_normal, more_gradient = _normal_equations(tilt, slope, weights)
        normal[:, 4:_BENDS, 4:_BENDS] += more_normal
        gradient[:, 4:_BENDS] += more_gradient

    def misfit(self, estimates: Estimates, sharpness: float = 1.0) -> Array:
        """Return a Cauchy loss (n,), whose width is the search's noise over `sharpness`."""
        residuals, _ = self._linearise(estimates)
        scaled = sharpness * residuals / self._search_noise[self._kinds]
        return np.asarray(np.log1p(scaled**2) @ self._counted)

    def _linearise(self, estimates: Estimates) -> tuple[Array, Array]:
        """Return residuals (n, rows) and their Jacobian (n, rows, unknowns): heads, then axes."""
        frames = self.joints.pose(estimates.bends)
        parts = self._head_terms(estimates, frames), self._axis_terms(estimates, frames)
        residuals = np.concatenate([residual for residual, _ in parts], axis=1)
        jacobian = np.concatenate([slopes for _, slopes in parts], axis=1)
        count = len(residuals)
        return residuals.reshape(count, -1), jacobian.reshape(count, -1, len(self._units))

    def _head_terms(self, estimates: Estimates, frames: BentFrames) -> tuple[Array, Array]:
        """Return each head as its nearest anchor sees it: across, across and along the axis."""
        heads, rows = self._heads, self._rows
        to_robot = np.exp(estimates.growth)[:, None, None] * estimates.rotation
        arms = (self._spokes + np.tensordot(estimates.stretches, self._limbs, (1, 1))) @ to_robot
        placed = arms + estimates.shift[:, None]
        rotation = frames.rotation[:, self._anchor_frames]
        anchors = (
            times_vectors(rotation, heads.points[rows]) + frames.translation[:, self._anchor_frames]
        )
        bases = heads.bases[rows] @ rotation.swapaxes(-1, -2)
        misses = times_vectors(bases, placed[:, :, None] - anchors)
        nearest = nearest_anchors(misses, heads.sliding[rows])
        each, head = np.ogrid[: len(placed), : len(rows)]
        bases = bases[each, head, nearest]

        # A bend moves the link under the head, so the head moves the other way as the link sees it.
        # With the triple product, b . (a x (p - o)) = (p x b) . a - b . (a x o).
        direction = frames.direction.transpose(0, 2, 1)[:, None]
        moment = np.cross(frames.direction, frames.origin).transpose(0, 2, 1)[:, None]
        by_hinge = np.cross(placed[:, :, None], bases) @ direction - bases @ moment
        by_axis = np.where(self.joints.sliding, bases @ direction, by_hinge)
        by_axis *= -self.joints.moved_by[self._anchor_frames[head, nearest]][:, :, None]
        by_rotation = np.cross(bases, arms[:, :, None])
        by_stretch = bases @ (self._limbs @ to_robot[:, None]).swapaxes(-1, -2)
        by_bend = by_axis @ self.joints.axis_from_joint
        slopes = [bases @ arms[..., None], bases, by_rotation, by_bend, by_stretch]
        return misses[each, head, nearest], np.concatenate(slopes, axis=3)

    def _axis_terms(self, estimates: Estimates, frames: BentFrames) -> tuple[Array, Array]:
        """Return each axis seen in the clip, with the nearer sign, less the robot's."""
        wanted = frames.direction[:, self._seen_frames]
        seen = self._seen @ estimates.rotation
        seen = seen * np.where((seen * wanted).sum(axis=2, keepdims=True) < 0, -1.0, 1.0)
        by_axis = np.cross(np.eye(3), wanted[:, :, None]) @ frames.direction.swapaxes(1, 2)[:, None]
        by_axis *= (self.joints.moved_by[self._seen_frames] * ~self.joints.sliding)[:, None]
        by_rotation = np.cross(np.eye(3), seen[:, :, None])
        by_stretch = np.zeros((*seen.shape, self._limbs.shape[1]))
        slopes = [
            np.zeros((*seen.shape, 4)),
            by_rotation,
            by_axis @ self.joints.axis_from_joint,
            by_stretch,
        ]
        return seen - wanted, np.concatenate(slopes, axis=3)


def _normal_equations(residuals: Array, jacobian: Array, weights: Array) -> tuple[Array, Array]:
    weighted = jacobian.transpose(0, 2, 1) * weights[:, None]
    return weighted @ jacobian, times_vectors(weighted, residuals)


def _solve(normal: Array, gradient: Array) -> Array:
    return -times_vectors(_inverse(normal), gradient)


def _inverse(normal: Array) -> Array:
    """Invert normal matrices whose weights span more digits than a float has.

    Beside the weights of exact heads, a weak prior is lost in the rounding, and two joints in line
    would make the matrix singular. So it is scaled to a unit diagonal, and given a slight ridge.
    """
    scales = 1 / np.sqrt(np.diagonal(normal, axis1=1, axis2=2))
    scaling = scales[:, :, None] * scales[:, None]
    ridge = _RIDGE * np.eye(normal.shape[1])
    return np.asarray(np.linalg.inv(normal * scaling + ridge) * scaling)
