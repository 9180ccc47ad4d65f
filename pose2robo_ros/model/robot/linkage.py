"""A closed linkage: joints that loops or couplings tie together, some driven and some passive.

The motors' positions alone do not say how a linkage is assembled: a four-bar can be built crossed
or uncrossed. We take the *assembly branch* on which the description is drawn. A pose is found by
moving the motors there from the drawn pose in short steps, and closing the loops after each.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, frozen
from ..errors import InputError, listing
from ..geometry.turns import TURN, wrapped
from .closure import Closure
from .mechanics import Coupling, Loop, Mechanics
from .tree import Tree

MAX_GAP = 5e-5  # m by which a closed loop may be open; CAD exports round to about a micrometre
# The motors no longer hold the linkage below this fraction of its condition as drawn.
MIN_CONDITION = 0.02
# Makers round a passive joint's range: a closed Robotiq 2F-85 is 0.0004 rad beyond one.
_STOP_TOLERANCE = 2e-3  # rad
STAGE = 0.3  # rad that a joint moves before the loops are closed again
_MAX_STAGES = 64
_STAGE_ROUNDS = 2
_FINAL_ROUNDS = 12
_ASSEMBLY_ROUNDS = 100
_BLOCK_POSES = 512  # keeps the working arrays in the processor's cache
_RANK_TOLERANCE = 1e-3
_NUDGE = 1e-4  # rad, for derivatives by finite differences
_SPIN_TOLERANCE = 0.02  # of the size per radian: less movement than this is a rod's idle spin


class Completed(NamedTuple):
    """Poses of all of a linkage's joints, and how well they close its loops.

    Attributes:
        poses: (poses, joints), in the order of `Linkage.joints`.
        gaps: (poses, closures), the distance in m by which each of `Linkage.names` stays open.
    """

    poses: Array
    gaps: Array


class Linkage:
    """One group of loops and couplings that share joints.

    Attributes:
        joints: Its joints, in the order of the tree's pose vector.
        columns: Their places in the tree's pose vector.
        driven: The names of those that have motors.
        passive: The names of the others.
        is_hinge: (joints,), false where a joint slides.
        motor_rows: The places of `driven` in `joints`.
        free_rows: The places of the passive joints that are solved for, and not held by springs.
        closure: The equations of its loops.
        names: The name of each loop, then of each coupling's joint.
        stop_tolerances: (joints,), how far each may pass a limit, in rad or m, if it is passive.
        drawn: (joints,), the closed pose nearest to that in which the description is drawn.

    Raises:
        InputError: If it has no motor, cannot be closed, or can move with its motors locked.
    """

    def __init__(
        self,
        tree: Tree,
        joints: Sequence[str],
        loops: Sequence[Loop],
        couplings: Sequence[Coupling],
        mechanics: Mechanics,
    ) -> None:
        self._tree = tree
        self.joints = tuple(joints)
        self.loops = tuple(loops)
        self.couplings = tuple(couplings)
        self.names = (*(loop.name for loop in loops), *(each.joint for each in couplings))
        self.columns = [tree.joint_names.index(name) for name in joints]
        motors = _motors(tree, joints, mechanics)
        self.driven = tuple(name for name in joints if name in motors)
        self.passive = tuple(name for name in joints if name not in motors)
        if not self.driven:
            raise self._error(
                f"nothing says which of its joints {listing(joints)} have motors; list them "
                "under `driven` in a mapping (`mapping=`)"
            )
        self.closure = Closure(tree, joints, loops, couplings)
        self.motor_rows = self.rows_of(self.driven)
        self.free_rows = self.rows_of(self.passive)
        self.is_hinge = np.array([not tree.axes[name].slides for name in joints])
        limits = [tree.axes[name].limits for name in joints]
        lower, upper = np.array([(limit.lower, limit.upper) for limit in limits]).T
        self.stop_tolerances = _STOP_TOLERANCE * self.closure.units
        self.drawn = frozen(self._assemble(dict(mechanics.drawn), lower, upper))
        self._jacobian = self.closure.linearise(self.drawn[None])[1][0]
        self._rank = self._rank_of(self.free_rows)
        self._hold_springs(mechanics.sprung)
        self._require_determined()
        # A crank is where it was after a whole turn, unless gears count the turns.
        is_geared = bool(couplings) or any(
            axis.multiplier % 1 for axis in tree.axes.values() if axis.column in self.columns
        )
        self._is_crank = self.is_hinge & (upper - lower > TURN) & (not is_geared)

    def rows_of(self, names: Sequence[str]) -> Array:
        """Find the places of these joints in `joints`."""
        return np.array([self.joints.index(name) for name in names], dtype=int)

    def passive_stops(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Keep, of the joints' position limits, those that really stop a passive joint.

        CAD exporters write a range of zero width, or of a whole turn, for a joint with no stop.
        """
        width = upper - lower
        is_stop = (width > 0) & ~(self.is_hinge & (width > TURN - _NUDGE))
        is_stop[self.motor_rows] = False
        return np.where(is_stop, lower, -np.inf), np.where(is_stop, upper, np.inf)

    def _error(self, problem: str) -> InputError:
        names = listing(dict.fromkeys(self.names), 3)
        return InputError(f"{self._tree.source}: the linkage of {names}: {problem}")

    def _assemble(self, drawn: Mapping[str, float], lower: Array, upper: Array) -> Array:
        """Close the loops near the pose as drawn, by the passive joints if they can, else by all.

        A linkage may be drawn outside its limits, as Cassie's ankle is, stretched out at a
        singularity. Such joints start from the middle of their ranges instead.
        """
        as_drawn = np.array([drawn.get(name, 0.0) for name in self.joints])
        beyond = np.maximum(lower - as_drawn, as_drawn - upper)
        is_outside = (lower < upper) & (beyond > self.stop_tolerances)
        is_outside &= np.isfinite(upper - lower)
        in_range = as_drawn.copy()
        in_range[is_outside] = (lower[is_outside] + upper[is_outside]) / 2
        every_row = np.arange(len(self.joints))
        attempts = ((in_range, self.free_rows), (as_drawn, self.free_rows), (in_range, every_row))
        for start, free in attempts:
            poses, errors = self.closure.solve(start[None], free, _ASSEMBLY_ROUNDS)
            gap = self.closure.gaps(errors).max()
            if gap <= MAX_GAP:
                return np.asarray(poses[0])
        raise self._error(
            f"no pose closes it, and it stays open by {1000 * gap:.2f} mm; correct the points "
            "that close its loops"
        )

    def _rank_of(self, rows: Array) -> int:
        if not len(rows):
            return 0
        return int(np.linalg.matrix_rank(self._jacobian[rows], _RANK_TOLERANCE))

    def _hold_springs(self, sprung: frozenset[str]) -> None:
        """Keep at rest each sprung joint that the loops can do without."""
        for row in self.rows_of([name for name in self.passive if name in sprung]):
            others = self.free_rows[self.free_rows != row]
            if self._rank_of(others) == self._rank:
                self.free_rows = others

    def _require_determined(self) -> None:
        """Refuse a linkage that can move with its motors locked, but for a rod's idle spin."""
        if self._rank == len(self.free_rows):
            return
        free_motions = np.linalg.svd(self._jacobian[self.free_rows])[0][:, self._rank :].T
        nudged = np.tile(self.drawn, (len(free_motions) + 1, 1))
        nudged[1:, self.free_rows] += _NUDGE * free_motions * self.closure.units[self.free_rows]
        origins, _, points = self.closure.locate(nudged)
        places = np.concatenate([origins, points], axis=1)
        movement = np.abs(places[1:] - places[0]).max() / (_NUDGE * self.closure.size)
        if movement > _SPIN_TOLERANCE or not self.loops:
            shares = np.abs(free_motions).max(axis=0)
            loose = [self.joints[row] for row in self.free_rows[shares > 0.1]]
            raise self._error(
                f"with {listing(self.driven)} locked, {listing(loose)} can still move; list "
                "every joint that has a motor under `driven` in a mapping (`mapping=`)"
            )

    @cached_property
    def mobility(self) -> int:
        """The number of independent ways in which the motors can move it."""
        moving = np.concatenate([self.motor_rows, self.free_rows])
        return len(self.driven) - (self._rank_of(moving) - self._rank)

    def complete(self, motors: Array) -> Completed:
        """Find the passive joints for motor positions (poses, driven), in rad or m.

        Where the loops cannot close, the pose is a near one and its gap is above MAX_GAP.
        """
        poses = np.empty((len(motors), len(self.joints)))
        errors = np.empty((len(motors), self.closure.closure_rows))
        for start in range(0, len(motors), _BLOCK_POSES):
            block = slice(start, start + _BLOCK_POSES)
            poses[block], errors[block] = self._move_motors(motors[block])
        return Completed(poses, self.closure.gaps(errors))

    def _move_motors(self, motors: Array) -> tuple[Array, Array]:
        rows = self.motor_rows
        # A robot that has not reported yet has NaN positions, which must not stop the others.
        travel = np.nan_to_num(motors - self.drawn[rows], posinf=0.0, neginf=0.0)
        travel = np.where(self._is_crank[rows], wrapped(travel), travel)
        longest = np.abs(travel / self.closure.units[rows]).max(axis=1)
        stages = np.clip(np.ceil(longest / STAGE), 1, _MAX_STAGES)
        poses = np.tile(self.drawn, (len(motors), 1))
        for stage in range(1, int(stages.max())):
            moving = np.flatnonzero(stages > stage)
            part = stage / stages[moving, None]
            poses[moving[:, None], rows] = self.drawn[rows] + part * travel[moving]
            poses[moving] = self.closure.solve(poses[moving], self.free_rows, _STAGE_ROUNDS)[0]
        poses[:, rows] = self.drawn[rows] + travel
        poses, errors = self.closure.solve(poses, self.free_rows, _FINAL_ROUNDS)
        poses[:, rows] = motors
        return poses, errors

    def condition(self, poses: Array) -> Array:
        """Measure how firmly the motors hold closed poses (poses, joints).

        It is 1 in the drawn pose, and 0 at a singularity: there the passive joints can move with
        the motors locked, and the linkage may flip onto another branch.
        """
        if not self._rank:
            return np.ones(len(poses))
        jacobians = self.closure.linearise(np.vstack([self.drawn, poses]))[1][:, self.free_rows]
        squares = np.linalg.eigvalsh(jacobians.swapaxes(1, 2) @ jacobians)[:, -self._rank]
        return np.asarray(np.sqrt(np.maximum(squares[1:], 0.0) / squares[0]))

    def transmission(self, poses: Array) -> Array:
        """Compute (poses, joints, driven): each joint's velocity per unit velocity of a motor."""
        jacobians = self.closure.linearise(poses)[1]
        units = self.closure.units
        of_motors = jacobians[:, self.motor_rows].swapaxes(1, 2) / units[self.motor_rows]
        ratios = np.zeros((len(poses), len(self.joints), len(self.driven)))
        ratios[:, self.motor_rows] = np.eye(len(self.driven))
        ratios[:, self.free_rows] = self._cancel(jacobians, of_motors)
        return ratios

    def passive_accelerations(self, poses: Array, velocities: Array) -> Array:
        """Compute the accelerations (poses, joints) while the motors keep a steady velocity.

        With the errors' Jacobian J, closed loops need J q'' + J' q' = 0.
        """
        scaled = velocities / self.closure.units
        seconds = _NUDGE / (np.abs(scaled).max(axis=1, keepdims=True) + _NUDGE)
        later = self.closure.linearise(poses + seconds * velocities)[1]
        earlier = self.closure.linearise(poses - seconds * velocities)[1]
        drift = (later - earlier).swapaxes(1, 2) @ (scaled / (2 * seconds))[..., None]
        accelerations = np.zeros_like(poses)
        accelerations[:, self.free_rows] = self._cancel((later + earlier) / 2, drift)[..., 0]
        return accelerations

    def _cancel(self, jacobians: Array, errors: Array) -> Array:
        """Find the least motion of the free joints that cancels errors (poses, rows, cases)."""
        free = jacobians[:, self.free_rows]
        hessians = free @ free.swapaxes(1, 2) + 1e-10 * np.eye(len(self.free_rows))
        steps = np.linalg.solve(hessians, -free @ errors)
        return np.asarray(steps * self.closure.units[self.free_rows, None])


def _motors(tree: Tree, joints: Sequence[str], mechanics: Mechanics) -> set[str]:
    """Choose those of a linkage's joints that have motors. Empty if nothing tells."""

    def among(names: frozenset[str]) -> set[str]:
        axes = [axis for name in names & tree.joints.keys() for axis in tree.axes_of[name]]
        return {tree.leader_of(axis.name) for axis in axes if axis.multiplier}.intersection(joints)

    if driven := among(mechanics.driven):
        return driven
    if passive := among(mechanics.passive):
        return set(joints) - passive
    return set()


def loop_axes(tree: Tree, loop: Loop) -> set[str]:
    """Find the names of the axes that lie around a loop."""
    around = set(tree.chain(loop.link1)) ^ set(tree.chain(loop.link2))
    axes = [axis for joint in around for axis in tree.axes_of[joint.name]]
    return {axis.name for axis in axes if axis.multiplier}


def find_linkages(tree: Tree, mechanics: Mechanics) -> tuple[Linkage, ...]:
    """Group the loops and couplings that share joints. Raises InputError."""
    joints_of: dict[Loop | Coupling, set[str]] = {}
    for loop in mechanics.loops:
        joints_of[loop] = set(tree.leaders(loop_axes(tree, loop)))
    for coupling in mechanics.couplings:
        names = [coupling.joint, *(name for name, _ in coupling.terms)]
        tree.check_joint_names(names, f'the coupling of "{coupling.joint}"')
        joints_of[coupling] = set(tree.leaders(names))
    groups: list[set[str]] = []
    for joints in filter(None, joints_of.values()):
        joined = joints.union(*(group for group in groups if group & joints))
        groups = [group for group in groups if not group & joints] + [joined]
    return tuple(
        Linkage(
            tree,
            [name for name in tree.joint_names if name in group],
            [loop for loop in mechanics.loops if joints_of[loop] & group],
            [coupling for coupling in mechanics.couplings if joints_of[coupling] & group],
            mechanics,
        )
        for group in groups
    )
