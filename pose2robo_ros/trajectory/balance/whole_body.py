"""Find the root and leg motion nearest to a clip's that keeps the ZMP well inside the support.

All samples are solved together by Gauss-Newton steps. A sample's unknowns are the root's position,
a rotation of it about the base, and some joints. Each residual is divided by the error that is
acceptable in it, which the constants below give.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import matrix_to_rotvec, rotvec_to_matrix
from ...model.geometry.transforms import matrix_to_pose, pose_to_matrix
from ...model.robot.dynamics import GRAVITY
from ...model.robot.kinematics import LinkPoses, link_poses
from ...model.robot.limits import Limits
from ..curve.masks import runs
from .banded import NormalEquations
from .body import Leg, LeggedBody
from .footsteps import FootPath
from .separation import keep_apart
from .signals import RATE
from .twists import ROOT_UNKNOWNS, Twists
from .wrenches import MIN_LIFT, link_wrenches, zero_moment_point

# Lengths are parts of the body's height, angles are in rad, and times in s.
WANTED_MARGIN = 0.06  # of the ZMP inside the support
_MAX_INSET = 0.85  # of the way from an edge to the middle of a small support
_ZMP_ERROR = 0.004
_ZMP_SPEED = 0.2
_STANCE_ERROR = (0.0003, 0.001)  # of a foot's position and rotation
_SWING_ERROR = (0.01, 0.1)
_DIP_ERROR = 0.003  # of the height of a swinging foot's lowest point
_ROOT_ERROR = (0.3, 0.04)  # of its position and rotation: the upper body's gesture rides on it
_JOINT_ERROR = 0.15
_ROOT_ACCELERATION = (2.0, 1.5)
_JOINT_ACCELERATION = 10.0
_END_SPEED = 0.002  # of every unknown, in the first and the last samples
_END_SAMPLES = 4
_USABLE_SPEED = 0.85  # of each limit
_USABLE_EFFORT = 0.85  # the rest is for damping a sway
_USABLE_ACCELERATION = 0.75  # the offsets against sag need the rest
_EFFORT_ERROR = 0.02  # of the limit
_RATE_ERROR = 0.03  # of the limit
_LIMIT_ERROR = 0.002
_LIMIT_ROOM = 0.025  # inside each position limit, for the offset against the servo's sag

_MAX_ITERATIONS = 20
_ROUGH_ITERATIONS = 3
_MAX_STEP = 1.0
_STEP_FRACTIONS = (1.0, 0.4, 0.1)
_DAMPING = 0.1  # the step that costs as much as one acceptable error; a straight knee needs this
_CONVERGED = 0.03  # of the cost
_DIFFERENCES = ((1.0,), (-1.0, 1.0), (1.0, -2.0, 1.0))  # by their order


@dataclass(frozen=True, eq=False)
class Solution:
    """A whole-body motion that keeps the robot standing.

    Attributes:
        poses: (samples, joints), pose vectors.
        root: (samples, 7), the root's poses.
        links: The link poses that these give.
        foot_error: (samples,), in m: how far the worst point of a standing sole is from its place.
    """

    poses: Array
    root: Array
    links: LinkPoses
    foot_error: Array


def solve_whole_body(
    body: LeggedBody,
    limits: Limits,
    joints: Sequence[str],
    poses: Array,
    root: Array,
    feet: Sequence[FootPath],
    apart: Mapping[tuple[str, ...], Array],
) -> Solution:
    """Change the root (samples, 7), and `joints` of the pose vectors, so that the robot stands.

    Args:
        apart: For pairs of links, the samples in which to keep them from touching.
    """
    problem = _Problem(body, limits.select(joints), poses, root, feet, apart)
    links = link_poses(body.robot, poses, root)
    equations = problem.linearised(poses, links, with_efforts=False)
    for iteration in range(_MAX_ITERATIONS):
        # Torques mean nothing until the worst jolts have gone, and cost much to linearise.
        with_efforts = iteration >= _ROUGH_ITERATIONS
        if iteration == _ROUGH_ITERATIONS:
            equations = problem.linearised(poses, links, with_efforts)
        cost = equations.cost
        step = equations.step()
        step /= max(np.abs(step / problem.scales).max() / _MAX_STEP, 1.0)
        for fraction in _STEP_FRACTIONS:
            new_poses, new_root = problem.moved(poses, root, links, fraction * step)
            new_links = link_poses(body.robot, new_poses, new_root)
            equations = problem.linearised(new_poses, new_links, with_efforts)
            if equations.cost < cost:
                break
        poses, root, links = new_poses, new_root, new_links
        if with_efforts and cost - equations.cost < _CONVERGED * (cost + len(poses)):
            break
    errors = [
        np.linalg.norm(body.sole_points(links, leg) - planned_sole(leg, path), axis=-1).max(axis=1)
        * path.stance
        for leg, path in zip(body.legs, feet, strict=True)
    ]
    return Solution(poses, root, links, np.max(errors, axis=0))


def planned_sole(leg: Leg, path: FootPath) -> Array:
    """Return where a foot's path puts its sole: (samples, points, 3)."""
    rotated = (leg.sole - leg.sole.mean(axis=0)) @ path.rotations.swapaxes(1, 2)
    return np.asarray(rotated + path.positions[:, None])


class _Problem:
    def __init__(
        self,
        body: LeggedBody,
        limits: Limits,
        poses: Array,
        root: Array,
        feet: Sequence[FootPath],
        apart: Mapping[tuple[str, ...], Array],
    ) -> None:
        robot = body.robot
        self.body = body
        self.feet = feet
        self.apart = apart
        self.base = robot.link_index(body.base)
        self.columns = [robot.joint_names.index(name) for name in limits.joint_names]
        self.limits = limits
        self.lower = limits.lower + _LIMIT_ROOM * limits.per_radian
        self.upper = limits.upper - _LIMIT_ROOM * limits.per_radian
        self.scales = np.r_[[body.height] * 3, [1.0] * 3, limits.per_radian]
        self.authored_joints = poses[:, self.columns]
        self.authored_base = link_poses(robot, poses, root).matrices(self.base)
        self.normals, self.bounds = _support_edges(body, feet)

    def moved(
        self, poses: Array, root: Array, links: LinkPoses, step: Array
    ) -> tuple[Array, Array]:
        base = links.positions[:, self.base]
        world_from_root = pose_to_matrix(root)
        world_from_root[:, :3, 3] -= base
        world_from_root[:, :3] = rotvec_to_matrix(step[:, 3:ROOT_UNKNOWNS]) @ world_from_root[:, :3]
        world_from_root[:, :3, 3] += base + step[:, :3]
        poses = np.array(poses)
        poses[:, self.columns] += step[:, ROOT_UNKNOWNS:]
        return poses, matrix_to_pose(world_from_root)

    def linearised(self, poses: Array, links: LinkPoses, with_efforts: bool) -> NormalEquations:
        equations = NormalEquations(len(poses), len(self.scales))
        no_change = np.zeros((len(poses), len(self.scales)))
        equations.add_differences(no_change, 1 / (_DAMPING * self.scales), _DIFFERENCES[0])
        inertias = self.body.link_inertias(links)
        twists = Twists(self.body, poses, links, inertias, self.columns)
        wrenches = link_wrenches(self.body, links, inertias)
        self._stay_near_the_clip(equations, poses[:, self.columns], links)
        for leg, path in zip(self.body.legs, self.feet, strict=True):
            self._place_foot(equations, twists, links, leg, path)
        self._keep_zmp_inside(equations, twists, links, wrenches.sum(axis=1))
        self._keep_joint_limits(equations, poses[:, self.columns])
        for pair, samples in self.apart.items():
            keep_apart(equations, self.body, twists, links, pair, samples)
        if with_efforts:
            for name, effort in zip(self.limits.joint_names, self.limits.effort, strict=True):
                self._keep_effort(equations, twists, wrenches, name, effort)
        return equations

    def _weights(self, root: tuple[float, float], joint: float) -> Array:
        errors = np.r_[np.repeat(root, 3), np.full(len(self.columns), joint)]
        return np.asarray(1 / (errors * self.scales))

    def _stay_near_the_clip(
        self, equations: NormalEquations, joints: Array, links: LinkPoses
    ) -> None:
        positions = links.positions[:, self.base]
        rotations = links.rotations[:, self.base]
        rotated = matrix_to_rotvec(rotations @ self.authored_base[:, :3, :3].swapaxes(1, 2))
        moved = positions - self.authored_base[:, :3, 3]
        changes = np.hstack([moved, rotated, joints - self.authored_joints])
        equations.add_differences(
            changes, self._weights(_ROOT_ERROR, _JOINT_ERROR), _DIFFERENCES[0]
        )

        rotvecs = matrix_to_rotvec(rotations[1:] @ rotations[:-1].swapaxes(1, 2))
        steps = np.hstack([np.diff(positions, axis=0), rotvecs, np.diff(joints, axis=0)])
        weights = self._weights(_ROOT_ACCELERATION, _JOINT_ACCELERATION) * RATE**2
        equations.add_differences(np.diff(steps, axis=0), weights, _DIFFERENCES[2])
        at_ends = np.zeros_like(steps)
        at_ends[:_END_SAMPLES] = at_ends[-_END_SAMPLES:] = RATE / (_END_SPEED * self.scales)
        equations.add_differences(steps, at_ends, _DIFFERENCES[1])

    def _keep_joint_limits(self, equations: NormalEquations, joints: Array) -> None:
        speed = _USABLE_SPEED * self.limits.velocity / RATE
        acceleration = _USABLE_ACCELERATION * self.limits.acceleration / RATE**2
        bounds = [(self.lower, self.upper), (-speed, speed), (-acceleration, acceleration)]
        errors = [
            _LIMIT_ERROR * self.limits.per_radian,
            _RATE_ERROR * speed,
            _RATE_ERROR * acceleration,
        ]
        for order, (lower, upper) in enumerate(bounds):
            values = np.diff(joints, order, axis=0)
            beyond = np.pad(values - np.clip(values, lower, upper), [(0, 0), (ROOT_UNKNOWNS, 0)])
            weights = (beyond != 0) / np.r_[np.ones(ROOT_UNKNOWNS), errors[order]]
            equations.add_differences(beyond, weights, _DIFFERENCES[order])

    def _keep_effort(
        self, equations: NormalEquations, twists: Twists, wrenches: Array, name: str, effort: float
    ) -> None:
        """Add residuals where a joint's torque exceeds the usable part of its effort limit.

        A joint carries the links beyond it or, in the only leg that stands, all the others.
        """
        robot = self.body.robot
        axis = list(robot.axes).index(name)
        if robot.axes[name].slides:
            return
        origin = twists.axis_origins[:, axis]
        direction = twists.axis_directions[:, axis]
        stance = np.column_stack([path.stance for path in self.feet])
        stands = stance[:, [name in leg.joints for leg in self.body.legs]].any(axis=1)
        stands_alone = stands & (stance.sum(axis=1) == 1)
        beyond = self.body.carried[axis]
        for among, applies in ((beyond, ~stands), (1 - beyond, stands_alone)):
            wrench = among @ wrenches
            torque = (direction * (wrench[:, 3:] - np.cross(origin, wrench[:, :3]))).sum(axis=1)
            usable = _USABLE_EFFORT * effort
            excess = (torque - np.clip(torque, -usable, usable)) * applies
            at = np.flatnonzero(excess[1:-1]) + 1
            if not len(at):
                continue
            strained = twists.at(at)
            linear, angular = strained.momentum(origin[at], among)
            child = robot.link_index(robot.axes[name].joint.child)
            shifts = linear - among @ self.body.masses * strained.of_point(child, origin[at])[:, :3]
            weighted = direction[at, None] / (_EFFORT_ERROR * effort)
            by_position = np.cross([0.0, 0.0, GRAVITY], weighted) @ shifts
            jacobians = _over_three_samples(by_position, weighted @ angular)
            equations.add(excess[at, None] / (_EFFORT_ERROR * effort), jacobians, at - 1)

    def _place_foot(
        self, equations: NormalEquations, twists: Twists, links: LinkPoses, leg: Leg, path: FootPath
    ) -> None:
        body = self.body
        row = body.robot.link_index(leg.foot)
        position = body.sole_points(links, leg).mean(axis=1)
        rotated = matrix_to_rotvec(links.rotations[:, row] @ path.rotations.swapaxes(1, 2))
        residuals = np.hstack([position - path.positions, rotated])
        loosening = np.divide(_SWING_ERROR, _STANCE_ERROR) ** path.freedom[:, None]
        weights = np.repeat(1 / (loosening * _STANCE_ERROR * [body.height, 1.0]), 3, axis=1)
        if leg.normal is None:
            weights[:, 3:] = 0.0

        # However a swinging foot gives way, its toe must not catch the floor.
        sole = body.sole_points(links, leg)
        lowest = sole[np.arange(len(sole)), sole[..., 2].argmin(axis=1)]
        dip = lowest[:, 2:] - planned_sole(leg, path)[..., 2:].min(axis=1)
        residuals = np.hstack([residuals, dip])
        weights = np.hstack([weights, ~path.stance[:, None] / (_DIP_ERROR * body.height)])
        jacobian = np.hstack([twists.of_point(row, position), twists.of_point(row, lowest)[:, 2:3]])
        equations.add(residuals * weights, [jacobian * weights[..., None]])

    def _keep_zmp_inside(
        self, equations: NormalEquations, twists: Twists, links: LinkPoses, wrench: Array
    ) -> None:
        body = self.body
        centre = body.centre_of_mass(links)
        zmp = zero_moment_point(body, wrench, centre, np.zeros(len(centre)))

        # zmp = c - (height * m c'' + the change of angular momentum) / lift, to first order.
        momenta = twists.momentum(centre, np.ones(len(body.masses)))
        linear, angular = (each / body.mass for each in momenta)
        lift = np.maximum(wrench[:, 2] / body.mass, MIN_LIFT * GRAVITY)[:, None, None]
        by_acceleration = -centre[:, 2:, None] * linear[:, :2]
        by_acceleration += (centre[:, :2] - zmp)[..., None] * linear[:, 2:]
        by_acceleration += angular[:, [1, 0]] * np.array([[-1.0], [1.0]])
        inner = slice(1, -1)
        jacobians = _over_three_samples(linear[inner, :2], (by_acceleration / lift)[inner])

        outside = (self.normals @ zmp[..., None])[..., 0] - self.bounds
        weights = (outside > 0) / (_ZMP_ERROR * body.height)
        normals = (self.normals * weights[..., None])[inner]
        equations.add((outside * weights)[inner], [normals @ each for each in jacobians])

        # A ZMP that glides lets the load pass smoothly from foot to foot.
        weight = RATE / (_ZMP_SPEED * body.height)
        nothing = np.zeros_like(jacobians[0][1:])
        later = [nothing, *(each[1:] for each in jacobians)]
        earlier = [*(each[:-1] for each in jacobians), nothing]
        differences = [weight * (one - other) for one, other in zip(later, earlier, strict=True)]
        equations.add(weight * np.diff(zmp[inner], axis=0), differences)


def _over_three_samples(by_position: Array, by_acceleration: Array) -> list[Array]:
    """Return the Jacobians of each sample's value, by the sample before, itself and the next."""
    neighbour = by_acceleration * RATE**2
    return [neighbour, by_position - 2 * neighbour, neighbour]


def _support_edges(body: LeggedBody, feet: Sequence[FootPath]) -> tuple[Array, Array]:
    """Return where the ZMP should stay: normals (samples, edges, 2) . zmp <= bounds."""
    from scipy.spatial import ConvexHull

    stance = np.column_stack([path.stance for path in feet])
    soles = [planned_sole(leg, path)[..., :2] for leg, path in zip(body.legs, feet, strict=True)]
    # Round feet span a point or a line, which has no hull until it is given some width.
    width = body.tolerance / 10 * np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
    phases = []
    for pattern in np.unique(stance[stance.any(axis=1)], axis=0):
        for run in runs((stance == pattern).all(axis=1)):
            points = np.vstack([soles[leg][run.start] for leg in np.flatnonzero(pattern)])
            if len(points) < 3:
                points = (points[:, None] + width).reshape(-1, 2)
            hull = ConvexHull(points, qhull_options="QJ")
            normals, offsets = hull.equations[:, :2], hull.equations[:, 2]
            to_middle = -(normals @ points.mean(axis=0) + offsets)
            inset = np.minimum(WANTED_MARGIN * body.height, _MAX_INSET * to_middle)
            phases.append((run, normals, -offsets - inset))
    most = max(len(bounds) for _, _, bounds in phases)
    all_normals = np.zeros((len(stance), most, 2))
    all_bounds = np.zeros((len(stance), most))
    for run, normals, bounds in phases:
        all_normals[run, : len(bounds)] = normals
        all_bounds[run, : len(bounds)] = bounds
    return all_normals, all_bounds
