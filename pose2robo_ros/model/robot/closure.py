"""The equations that close a robot's loops, and Newton's method for them.

Every equation says that two points coincide, or that a coupling holds. Lengths are divided by the
size of the mechanism, so that errors and steps compare with radians on a robot of any size.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import polynomial

from ..arrays import Array
from .frame_tree import CROSS, branches_to
from .mechanics import Coupling, Loop, Point
from .tree import Tree

MAX_STEP = 0.5  # rad in one iteration; a longer step could land on another assembly branch
SETTLED = 1e-5  # rad: after a Newton step this small, the error is about its square
_DAMPING_PER_COST = 0.05
_MIN_DAMPING = 1e-9  # keeps the step finite where a rod can spin about its own length
_MIN_SIZE = 1e-3  # m
_UNKNOWN_SIZE = 0.1  # m, for couplings alone


class Closure:
    """The errors of some loops and couplings as functions of some joints.

    The rows are three for each loop, one for each coupling, and three for each of `points`.

    Args:
        tree: The robot with its loops cut.
        joints: The joints of `tree.joint_names` that vary. All others stand at zero.
        loops: The loops to close.
        couplings: The couplings to keep.
        points: Further points, as a link and a position in it, that are to reach goals.
    """

    def __init__(
        self,
        tree: Tree,
        joints: Sequence[str],
        loops: Sequence[Loop],
        couplings: Sequence[Coupling],
        points: Sequence[tuple[str, Point]] = (),
    ) -> None:
        self.joints = tuple(joints)
        self.loop_rows = 3 * len(loops)
        self.closure_rows = self.loop_rows + len(couplings)
        firsts = [loop.ends()[0] for loop in loops]
        seconds = [loop.ends()[1] for loop in loops]
        every_point = [*firsts, *seconds, *points]
        links = [link for link, _ in every_point] or [tree.root]
        # A mimic joint moves with its leader, and has its offset even where that is not among them.
        moving = [name for name, axis in tree.axes.items() if name in joints or axis.joint.mimic]
        self._frames, axes, self._above = branches_to(tree, links, moving)
        self._in_link = np.ones((len(links), 4, 1))
        self._in_link[: len(every_point), :3, 0] = np.reshape(
            [at for _, at in every_point], (-1, 3)
        )
        self._sliding = [node for node, axis in enumerate(axes) if axis.slides]
        self._axis_count = len(axes)

        # A node's value is `pose @ gearing + offset`, which covers mimic joints.
        self._gearing = np.zeros((len(joints), len(axes) + len(links)))
        self._offsets = np.zeros(len(axes) + len(links))
        for node, axis in enumerate(axes):
            if (leader := tree.leader_of(axis.name)) in self.joints:
                self._gearing[self.joints.index(leader), node] = axis.multiplier
            self._offsets[node] = axis.offset
        self._axis_gearing = np.ascontiguousarray(self._gearing[:, : len(axes)])
        self._loop_count = len(loops)
        self._has_points = bool(points)
        self._couplings = [self._terms_of(tree, coupling) for coupling in couplings]
        self.size = self._measure_size() if loops else _UNKNOWN_SIZE
        # What counts as one radian of each joint.
        self.units = np.array([self.size if tree.axes[name].slides else 1.0 for name in joints])

    def _terms_of(self, tree: Tree, coupling: Coupling) -> list[tuple[int, Array, Array]]:
        """Write a coupling as polynomials that sum to zero: column, coefficients and slope."""
        terms = []
        for name, coefficients in ((coupling.joint, (0.0, -1.0)), *coupling.terms):
            axis = tree.axes[name]
            of_leader = polynomial.Polynomial(coefficients)(
                polynomial.Polynomial([axis.offset, axis.multiplier])
            )
            column = self.joints.index(tree.leader_of(name))
            terms.append((column, of_leader.coef, of_leader.deriv().coef))
        return terms

    def _measure_size(self) -> float:
        """Find the longest distance from a joint of a loop to the point that closes it, in m."""
        origins, _, points = self.locate(np.zeros((1, len(self.joints))))
        count = self._loop_count
        in_loop = self._above[:, :count] != self._above[:, count : 2 * count]
        distances = np.linalg.norm(points[0, None, :count] - origins[0, :, None], axis=-1)
        return float((distances * in_loop).max(initial=_MIN_SIZE))

    def locate(self, poses: Array) -> tuple[Array, Array, Array]:
        """Compute the axes' origins and directions, and the points: (poses, count, 3) each."""
        frames = self._frames.frames(poses @ self._gearing + self._offsets).swapaxes(0, 1)
        axes = frames[:, : self._axis_count, :3]
        points = frames[:, self._axis_count :, :3] @ self._in_link
        return axes[..., 3], axes[..., 2], points[..., 0]

    def goal_points(self, poses: Array) -> Array:
        """Compute where the further `points` are, as (poses, points, 3) in the root's frame."""
        return self.locate(poses)[2][:, 2 * self._loop_count :]

    def linearise(self, poses: Array, goals: Array | None = None) -> tuple[Array, Array]:
        """Compute the errors (poses, rows) and the Jacobian's transpose (poses, joints, rows).

        `poses` is (poses, joints). `goals` is (poses, points, 3), if there are further points.
        The Jacobian is per `units` of each joint.
        """
        count = len(poses)
        origins, directions, points = self.locate(poses)
        # A hinge with the direction d moves a point at the lever r by d x r, and a slide by d.
        levers = points[:, None] - origins[:, :, None]
        outer = directions[:, :, None, :, None] * levers[..., None, :]
        rates = outer.reshape(-1, 9).dot(CROSS).reshape(levers.shape)
        if self._sliding:
            rates[:, self._sliding] = directions[:, self._sliding, None]
        rates *= self._above[..., None] / self.size
        rates = self._axis_gearing @ rates.reshape(count, self._axis_count, points[0].size)
        places = points.reshape(count, -1) / self.size

        rows = self.loop_rows
        errors = [places[:, :rows] - places[:, rows : 2 * rows]]
        jacobians = [rates[..., :rows] - rates[..., rows : 2 * rows]]
        for terms in self._couplings:
            error = np.zeros((count, 1))
            jacobian = np.zeros((count, len(self.joints), 1))
            for column, coefficients, slope in terms:
                error[:, 0] += np.polyval(coefficients[::-1], poses[:, column])
                jacobian[:, column, 0] += np.polyval(slope[::-1], poses[:, column])
            unit = self.units[terms[0][0]]
            errors.append(error / unit)
            jacobians.append(jacobian / unit)
        if goals is not None and self._has_points:
            errors.append(places[:, 2 * rows :] - goals.reshape(count, -1) / self.size)
            jacobians.append(rates[..., 2 * rows :])
        return np.concatenate(errors, 1), np.concatenate(jacobians, 2) * self.units[:, None]

    def solve(self, poses: Array, free: Array, rounds: int) -> tuple[Array, Array]:
        """Move the `free` columns of `poses` (poses, joints) towards closing the loops.

        Returns the new poses and their errors. Each step is the shortest that would do, so what
        the equations leave open stays as it was.
        """
        poses = poses.copy()
        errors = np.empty((len(poses), self.closure_rows))
        rows = np.arange(len(poses))
        for _ in range(rounds):
            error, jacobian = self.linearise(poses[rows])
            jacobian = jacobian[:, free]
            step = np.linalg.solve(*normal_equations(error, jacobian))[..., 0]
            longest = np.abs(step).max(axis=1, keepdims=True, initial=0.0)
            step *= MAX_STEP / np.maximum(longest, MAX_STEP)
            poses[rows[:, None], free] += step * self.units[free]
            is_settled = longest < SETTLED
            errors[rows] = error + is_settled * (step[:, None] @ jacobian)[:, 0]
            rows = rows[~is_settled[:, 0]]
            if not len(rows):
                break
        return poses, errors

    def gaps(self, errors: Array) -> Array:
        """Convert errors to (poses, loops + couplings): the distance in m by which each is open.

        A coupling's error counts as the arc that it makes at the mechanism's size.
        """
        loops = errors[:, : self.loop_rows].reshape(len(errors), self._loop_count, 3)
        couplings = np.abs(errors[:, self.loop_rows : self.closure_rows])
        return np.asarray(np.hstack([np.linalg.norm(loops, axis=2), couplings]) * self.size)


def normal_equations(errors: Array, jacobians: Array) -> tuple[Array, Array]:
    """Build the matrix and the right-hand side of a damped Gauss-Newton step for each pose.

    The damping falls with the squared error: it is steady far from a solution and exact at it.
    """
    damping = _DAMPING_PER_COST * (errors * errors).sum(axis=1) + _MIN_DAMPING
    identity = np.eye(jacobians.shape[1])
    hessians = jacobians @ jacobians.swapaxes(1, 2) + damping[:, None, None] * identity
    return hessians, -(jacobians @ errors[..., None])
