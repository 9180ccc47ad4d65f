"""How much of the rig and its clip a candidate leaves unexplained. A joint with no bone costs 1."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....model.arrays import Array
from ..bones import ARMATURE
from ..exact import ExactSolver
from ..groups import BoneGroup
from .candidate import Candidate
from .evidence import Evidence
from .leftovers import bones_without_joints

MOSTLY = 0.5  # of a bone's motion, or of the frames
ON_AXIS = 0.05  # the share of its motion that a bone on the right axis may lose
LIMIT_SLACK = 1e-3  # rad or m

# What each of these adds to the cost of a match, or takes off it where it is "earned".
_HELD_JOINT = 1.0
_UNPROVEN_JOINT = 0.95
_PROVIDED_JOINT = 0.05  # one with no bone, but a property or a value of the user's
_CROOKED = 1.0
_DUMMY_LINK = 0.6
_LOST_BONE = 0.3
_TIP = 0.7  # earned by a fixed link's bone that is just where the link is
_STRAY_TIP = 0.03  # earned too, so that it is kept, and its joint's rest position is looked into
_MOVING_ROOT = 0.8  # where it may be the first joint's motion
_OFF_AXIS = 0.75  # a bone all of whose motion is lost; still better than no bone
_BEND = 0.35
_SHOWN_BEND = 0.01  # one that a clue gives is no assumption, and only breaks ties
_TILT = 0.4  # about as unlikely as one bent joint
_UNUSUAL_PLACE = 0.15
_NEAR_A_DECADE = 0.04  # a tenth, as a logarithm
_UNLIKELY_BEND = 0.3  # further, for one that is folded back or beyond the joint's limits
_FOLDED = 2.4  # rad
_SLIGHT_BEND = 0.07  # rad; below it a bend explains little, and must cost little to be found
_NAME = 0.2
_NAME_PER_RANK = 0.025
_EXPLAINED = 0.25  # earned by a bone whose motion is its joints'
_OUTSIDE_LIMITS = 0.45  # a joint that never comes into its range
_SHARED_BONE = 0.1  # for each joint of a bone after the first
_FIXED_LINK_NAME = 0.03
# A head's cost is the logarithm of its miss, as in a likelihood whose noise is not known. So an
# exact fit beats a rough one as clearly as a rough fit beats a wrong one.
_HEAD = 0.15
_MAX_HEAD = 0.7
_HEAD_UNIT = 1e-3  # of the robot's size
_ALONG_SHARE = 0.02  # of a miss across the axis
_ALONG_SLIDE_SHARE = 0.1  # more, since along a slide it may mean another rest position
_MIN_MOTION = 0.02  # rad; keeps the rounding of a still bone from counting as its whole motion
_SHIFT_AS_ANGLE = 5.0  # rad for a head that strays by the robot's size


@dataclass(frozen=True, eq=False)
class TriedMatch:
    """A candidate, tried on the sample.

    Attributes:
        cost: The total cost.
        head_cost: The heads' part of it.
        name_bonus: What names took off it.
        poses: (axes, frames), for all of the robot's axes.
        outside: For each solved axis, the share of the frames on which it is beyond its limits.
        lost: For each group whose bone moves, the share of that motion which its joints do not
            explain.
        miss: All that is unexplained, as an angle.
        solver: The candidate's, ready for a first frame.
    """

    candidate: Candidate
    cost: float
    head_cost: float
    name_bonus: float
    poses: Array
    outside: dict[str, float]
    lost: dict[BoneGroup, float]
    miss: float
    solver: ExactSolver

    @property
    def astray(self) -> list[str]:
        """The joints that are beyond their limits on most frames."""
        return [name for name, share in self.outside.items() if share > MOSTLY]

    @property
    def limit_cost(self) -> float:
        return _limit_cost(self.outside)

    @property
    def inside(self) -> bool:
        """Whether every joint keeps its limits on every frame."""
        return not any(self.outside.values())


def try_candidate(evidence: Evidence, candidate: Candidate) -> TriedMatch:
    """Solve the sample with the candidate, and add up its cost."""
    solver = ExactSolver(evidence.rig, candidate, evidence.limits)
    poses, outside, misses = _solve_sample(evidence, candidate, solver)
    lost = {}
    for group, miss in misses.items():
        motion = evidence.movement.between(group.base_bone, group.bone)
        if motion.moves:
            amount = motion.angle + _SHIFT_AS_ANGLE * motion.travel + _MIN_MOTION
            lost[group] = min(miss / amount, 1.0)
    head_cost = _head_cost(candidate)
    # The square root lets a small loss count, such as the twist that a deforming bone passes on.
    motion_cost = sum(_OFF_AXIS * (2 * share + share**0.5) / 3 for share in lost.values())
    motion_cost -= _EXPLAINED * sum(1 - share for share in lost.values())
    name_bonus = _name_bonus(evidence, candidate)
    cost = (
        head_cost
        + motion_cost
        + _limit_cost(outside)
        + _pairing_cost(evidence, candidate)
        + _UNPROVEN_JOINT * _unproven_joints(evidence, candidate, poses)
        + _pose_cost(evidence, candidate)
        + _placement_cost(evidence, candidate)
        - name_bonus
    )
    return TriedMatch(
        candidate, cost, head_cost, name_bonus, poses, outside, lost, sum(misses.values()), solver
    )


def least_cost_if_bent(evidence: Evidence, trial: TriedMatch) -> float:
    """Return a lower bound for the cost of the trial's pairing at any other rest pose."""
    candidate = trial.candidate
    earned = trial.name_bonus + _EXPLAINED * len(trial.lost)
    earned += _TIP * len(candidate.heads.tips)
    return _pairing_cost(evidence, candidate) - earned


def _solve_sample(
    evidence: Evidence, candidate: Candidate, solver: ExactSolver
) -> tuple[Array, dict[str, float], dict[BoneGroup, float]]:
    rest = candidate.skeleton.rest
    if evidence.sample is None:
        return np.array(list(rest.values()))[:, None], {}, {}
    measured = solver.measure(evidence.sample)
    solved = solver.separate_positions(measured.values)
    robot = candidate.skeleton.robot
    vectors = np.tile([rest[name] for name in robot.joint_names], (len(evidence.sample), 1))
    leaders = robot.leader_map(solver.axis_names)
    columns = [robot.joint_names.index(name) for name in leaders.joint_names]
    vectors[:, columns] = leaders.positions(solved.T)
    poses = robot.axis_values(vectors).T
    limits = evidence.limits.select(solver.axis_names)
    excess = np.maximum(limits.lower - solved.T, solved.T - limits.upper)
    # At rest a joint tells nothing, so only the frames on which it is away count.
    away = np.abs(solved.T - [rest[name] for name in solver.axis_names]) > LIMIT_SLACK
    shares = ((excess > LIMIT_SLACK) & away).sum(axis=0) / np.maximum(away.sum(axis=0), 1)
    outside = dict(zip(solver.axis_names, shares.tolist(), strict=True))
    off_axis, strayed, _ = np.sqrt((measured.misses.astype(float) ** 2).mean(axis=2))
    misses = off_axis + _SHIFT_AS_ANGLE * strayed / candidate.skeleton.size
    return poses, outside, dict(zip(solver.groups, misses.tolist(), strict=True))


def _limit_cost(outside: dict[str, float]) -> float:
    """Return the cost of broken limits. It is squared, since animators often overshoot."""
    return _OUTSIDE_LIMITS * sum(share**2 for share in outside.values())


def _head_cost(candidate: Candidate) -> float:
    """Return the cost of the heads that miss their joints.

    Counted for each joint, so that giving two joints to one bone does not save a head.
    """
    fit = candidate.fit
    slides = [bool(group.slides) for group in candidate.heads.groups]
    misses = fit.each_across + np.where(slides, _ALONG_SLIDE_SHARE, _ALONG_SHARE) * fit.each_along
    costs = _HEAD * np.log1p(misses / (_HEAD_UNIT * candidate.skeleton.size))
    joints = [len(group.axes) for group in candidate.heads.groups]
    return float(np.minimum(costs, _MAX_HEAD) @ joints)


def _pairing_cost(evidence: Evidence, candidate: Candidate) -> float:
    pairing, skeleton = candidate.pairing, candidate.skeleton
    robot = skeleton.robot
    cost = 0.0
    for name in robot.axes.keys() - pairing.bone_of_axis().keys():
        cost += _PROVIDED_JOINT if robot.leader_of(name) in evidence.provided else _HELD_JOINT
    for group in pairing.groups:
        for axis in group.axes[:-1]:
            distance = skeleton.distance_from_axis(axis, skeleton.origin[group.link])
            cost += _SHARED_BONE + distance / skeleton.size
    cost += _DUMMY_LINK * dummy_links(candidate)
    cost += _LOST_BONE * len(bones_without_joints(evidence, candidate))
    if root_may_be_a_joint(evidence, candidate):
        cost += _MOVING_ROOT
    return cost


def dummy_links(candidate: Candidate) -> int:
    """Count the dummy links that unnamed bones were matched to.

    Ends with no mass and no shape beside a real link, as URDFs add for a joint's stiffness.
    """
    robot = candidate.skeleton.robot

    def is_bare(name: str) -> bool:
        link = robot.links[name]
        return not (link.inertial or link.visuals or link.collisions or robot.joints_below[name])

    count = 0
    for group in candidate.pairing.groups:
        if group.axes and group.bone not in candidate.named and is_bare(group.link):
            siblings = robot.joints_below[robot.joint_above[group.link].parent]
            count += not all(is_bare(joint.child) for joint in siblings)
    return count


def _unproven_joints(evidence: Evidence, candidate: Candidate, poses: Array) -> int:
    """Count the joints that share an unnamed bone, and stay still while that bone moves.

    A hand's bone would otherwise take the gripper too, merely so that no joint is left out.
    """
    travel = dict(zip(candidate.skeleton.rest, np.ptp(poses, axis=1), strict=True))
    count = 0
    for group in candidate.pairing.groups:
        if len(group.axes) < 2 or evidence.names.rank(group.bone, group.link) is not None:
            continue
        motion = evidence.movement.between(group.base_bone, group.bone)
        # A head that rotates on the spot, a little off its joint, looks like a slight slide.
        idle = [
            axis
            for axis in group.axes
            if travel[axis.name] < LIMIT_SLACK or (axis.slides and not motion.shifts)
        ]
        count += min(sum(motion.moves or axis.slides for axis in idle), len(group.axes) - 1)
    return count


def root_may_be_a_joint(evidence: Evidence, candidate: Candidate) -> bool:
    """Return whether the root's bone moves, and all joints hang from it by one branch."""
    pairing = candidate.pairing
    moves = evidence.movement.between(ARMATURE, pairing.root_bone).moves
    return moves and len(pairing.first_groups()) == 1


def _pose_cost(evidence: Evidence, candidate: Candidate) -> float:
    cost = 0.0
    for name, bend in candidate.rest.bends.items():
        if name in candidate.rest.shown:
            cost += _SHOWN_BEND
            continue
        cost += _BEND * min(abs(bend) / _SLIGHT_BEND, 1.0)
        limits = evidence.limits.select([name])
        position = candidate.skeleton.rest[name]
        beyond = max(limits.lower[0] - position, position - limits.upper[0])
        if abs(bend) > _FOLDED or beyond > _SLIGHT_BEND:
            cost += _UNLIKELY_BEND
    stray = candidate.stray_tips
    cost -= _TIP * (len(candidate.heads.tips) - stray) + _STRAY_TIP * stray
    if candidate.has_stray_base:  # the rig is taken as rotated, where its first joint is posed
        cost += _TIP
    if candidate.crooked:
        cost += _CROOKED
    return cost


def _placement_cost(evidence: Evidence, candidate: Candidate) -> float:
    """Return the cost of an unusual placement.

    Most rigs stand upright on the origin, in metres or in a tenfold of them.

    That is all that tells one limb from another, in a rig of a single limb with no names.
    """
    placement, skeleton = candidate.placement, candidate.skeleton
    cost = 0.0
    if not evidence.is_upright(placement.rotation):
        cost += _TILT
    if has_unusual_scale(evidence, candidate):
        cost += _UNUSUAL_PLACE
    if (
        np.hypot(*(placement.offset @ placement.rotation)[:2])
        > skeleton.tolerance * placement.scale
    ):
        cost += _UNUSUAL_PLACE
    return cost


def has_unusual_scale(evidence: Evidence, candidate: Candidate) -> bool:
    """Return whether the rig's size is no power of ten times the robot's."""
    decades = float(np.log10(candidate.placement.scale * evidence.scene_metres))
    return abs(decades - round(decades)) > _NEAR_A_DECADE


def _name_bonus(evidence: Evidence, candidate: Candidate) -> float:
    pairing = candidate.pairing
    bonus = 0.0
    for group in pairing.groups:
        rank = evidence.names.rank_in(group)
        if rank is not None:
            bonus += _NAME - _NAME_PER_RANK * rank if group.axes else _FIXED_LINK_NAME
    if pairing.root_link and evidence.names.rank(pairing.root_bone, pairing.root_link) is not None:
        bonus += _FIXED_LINK_NAME if root_may_be_a_joint(evidence, candidate) else _NAME
    return bonus
