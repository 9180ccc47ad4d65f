"""Find the rest poses that explain a pairing, and say how firm each is."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ....model.arrays import Array
from ....model.errors import listing
from ....model.geometry.turns import TURN
from ..placement import RIGHT_ANGLE_ROTATIONS
from ..skeleton import Skeleton
from .candidate import Candidate, FoundRest
from .evidence import EXACT_HEAD, Evidence
from .rest_fit import Estimates, RestFit

_FLIP_ROUNDS = 4
_MAX_POLISHED = 24
_MAX_POSES = 4
_PER_RADIAN = 0.01  # of misfit: among equal fits, the least bent comes first
_SHARPNESS = 10.0  # polished fits are compared at a tenth of the tolerance
_MIN_GAIN = 0.1  # of misfit, for another round of flips
_WORTH_POLISHING = 1.5  # times the least misfit
_AS_GOOD = 1.15  # likewise
_ONE_ROUGH_HEAD = 0.5  # of misfit
_SAME_BEND = 0.05  # rad
_SLIGHT_MISFIT = 0.02  # rad, summed over the axes
_SIGNIFICANT = 4.0  # standard deviations
_HIDDEN = 0.3  # rad: the standard deviation of a bend that only its prior holds
_FIRM = 0.003  # rad: the largest standard deviation of a bend that is used unasked
_CARELESS_AXIS = 0.2  # rad
_ROUNDING = 1e-5  # rad
_MIN_BEND = 1e-3  # rad
_MIN_BEND_BY_EYE = 0.25  # rad; less is a careless bone, and is left to the residuals
_TYPED_ROUNDING = 0.02  # rad by which a stated rest position may differ from the rig's
_BY_EYE = 0.25  # of the tolerance: the noise of heads that are not proven exact
_NO_FIT = 0.45  # of the tolerance: with more noise than this, the bends are not worth suggesting
_RIGHT_ANGLE = np.pi / 2
_MAX_SNAP = np.radians(10)


def may_be_bent(evidence: Evidence, candidate: Candidate) -> bool:
    """Return whether another rest pose could explain what the expected one does not."""
    fit, heads = candidate.fit, candidate.heads
    if candidate.crooked or candidate.stray_tips:
        return True
    exact = EXACT_HEAD * candidate.skeleton.size
    most_are_exact = np.median(fit.each_across[heads.binding]) < exact
    if most_are_exact and fit.axis_misfit > _SLIGHT_MISFIT:
        return True
    if fit.worst > exact and (most_are_exact or _lengths_are_exact(candidate)):
        return True
    if fit.worst > candidate.skeleton.tolerance or fit.worst_axis > _CARELESS_AXIS:
        return True
    # A robot on its side may be an upright one with its second joint bent.
    first = next(group for group in candidate.pairing.groups if group.axes)
    first_is_seen = evidence.movement.between(first.base_bone, first.bone).rotates
    return not first_is_seen and not evidence.is_upright(fit.placement.rotation)


def _lengths_are_exact(candidate: Candidate) -> bool:
    heads = candidate.heads
    errors = [heads.length_error(*edge) for edge in heads.edges]
    return bool(errors) and bool(np.median(errors) < EXACT_HEAD * candidate.skeleton.size)


def find_rest_poses(
    evidence: Evidence, candidate: Candidate, stated: Collection[str], open_slides: Collection[str]
) -> list[tuple[Skeleton, FoundRest]]:
    """Return bent rest poses that fit about equally well, the least bent first.

    Args:
        stated: The joints whose rest positions the user gave.
        open_slides: Those that the clip takes beyond their limits, like a gripper modelled open.
    """
    fit = RestFit(evidence, candidate, open_slides)
    estimates = _best_estimates(fit)
    tolerance = evidence.skeleton.tolerance
    least_noise = 0.0
    if estimates.noise[0, 0] > _BY_EYE * tolerance:
        # Other proportions too: the limbs' directions still tell the pose, if only roughly.
        fit = RestFit(evidence, candidate, open_slides, stretchy=True)
        estimates = _best_estimates(fit)
        least_noise = _BY_EYE * tolerance
    if estimates.noise[0, 0] > _NO_FIT * tolerance:
        return []
    if not _scale_is_checked(evidence, candidate, fit.metres * np.exp(estimates.growth[0])):
        least_noise = _BY_EYE * tolerance

    found = [
        _simplified(evidence, candidate, fit, estimates[[row]], least_noise, stated)
        for row in range(len(estimates.growth))
    ]
    # Of poses that fit alike, those with more bends are only half-turn twins of the others.
    fewest = min(len(each.bends) for each in found)
    poses: list[tuple[Skeleton, FoundRest]] = []
    for each in found:
        if 0 < len(each.bends) == fewest and not any(_same_bends(each, seen) for _, seen in poses):
            poses.append((evidence.skeleton.bent_by(each.bends), each))
    return poses


def _best_estimates(fit: RestFit) -> Estimates:
    """Start from every right-angle rotation; then flip hinges by half a turn, while that helps."""
    pool = fit.search(fit.starts(RIGHT_ANGLE_ROTATIONS), heads_first=True)
    misfits = fit.misfit(pool)
    flips = fit.joints.half_turns()
    for _ in range(_FLIP_ROUNDS if len(flips) else 0):
        least = misfits.min()
        ranking = misfits + _PER_RADIAN * _amount(pool)
        # No flip of a joint inverts the robot, so the best upright estimate gets its own chance.
        seeds = {int(ranking.argmin()), int(np.lexsort((ranking, ~fit.is_upright(pool)))[0])}
        starts = pool[np.repeat(sorted(seeds), len(flips))]
        bends = starts.bends + np.tile(flips, (len(seeds), 1))
        flipped = fit.search(replace(starts, bends=bends), heads_first=False)
        pool += flipped
        misfits = np.concatenate([misfits, fit.misfit(flipped)])
        if misfits.min() > (1 - _MIN_GAIN) * least - _MIN_GAIN:
            break

    close = np.flatnonzero(misfits < _WORTH_POLISHING * misfits.min() + _ONE_ROUGH_HEAD)
    close = close[np.argsort(misfits[close] + _PER_RADIAN * _amount(pool[close]))]
    polished, _ = fit.polish(_distinct(pool[close], _MAX_POLISHED))
    misfits = fit.misfit(polished, _SHARPNESS)
    close = np.flatnonzero(misfits < _AS_GOOD * misfits.min() + _ONE_ROUGH_HEAD)
    close = close[np.argsort(_amount(polished[close]))]
    return _distinct(polished[close], _MAX_POSES)


def _amount(estimates: Estimates) -> Array:
    return np.asarray(np.abs(estimates.bends).sum(axis=1))


def _distinct(estimates: Estimates, most: int) -> Estimates:
    kept: list[int] = []
    for row, bends in enumerate(estimates.bends):
        if all(np.abs(bends - estimates.bends[other]).max() > _SAME_BEND for other in kept):
            kept.append(row)
    return estimates[kept[:most]]


def _same_bends(first: FoundRest, second: FoundRest) -> bool:
    names = first.bends.keys() | second.bends.keys()
    return all(abs(first.bends.get(n, 0.0) - second.bends.get(n, 0.0)) < _SAME_BEND for n in names)


def _scale_is_checked(evidence: Evidence, candidate: Candidate, metres: float) -> bool:
    """Return whether anything but the fit itself confirms the scale.

    A free scale and a bend can put one limb anywhere, so that it fits exactly proves nothing.
    """
    heads = candidate.heads
    limbs = [
        edge
        for edge in heads.edges
        if heads.lengths(*edge)[0][0] > evidence.skeleton.tolerance and heads.groups[edge[0]].axes
    ]
    return len(limbs) >= 2 or abs(metres / evidence.scene_metres - 1) < EXACT_HEAD


def _simplified(
    evidence: Evidence,
    candidate: Candidate,
    fit: RestFit,
    estimate: Estimates,
    least_noise: float,
    stated: Collection[str],
) -> FoundRest:
    """Return one estimate with only the bends that the evidence demands."""
    units = np.where(fit.joints.slides, evidence.skeleton.size, 1.0)
    estimate, covariance = fit.polish(estimate, least_noise=least_noise)
    all_free = covariance[0] / np.outer(units, units)
    pinned = _insignificant(estimate.bends[0] / units, all_free)
    estimate, covariance = fit.polish(estimate, pinned, least_noise)
    deviations = np.sqrt(np.diag(covariance[0]))

    # In a rig made by eye, heads and axes err together, which no standard deviation covers.
    by_eye = estimate.noise[0, 0] > EXACT_HEAD * evidence.skeleton.size
    snap = _TYPED_ROUNDING if by_eye else _ROUNDING
    bends = {}
    rough = []
    contradicted = []
    for column in np.flatnonzero(~pinned):
        name = fit.joints.joint_names[column]
        uncertainty = max(3 * deviations[column], snap)
        bend = tidied_bend(evidence, name, estimate.bends[0, column], uncertainty)
        least = _TYPED_ROUNDING if name in stated else _MIN_BEND
        if by_eye and not candidate.crooked:
            least = _MIN_BEND_BY_EYE
        if abs(bend) < least * units[column]:
            continue
        bends[name] = bend
        if name in stated:
            contradicted.append(name)
        if deviations[column] > _FIRM * units[column]:
            rough.append(name)

    is_hidden = np.sqrt(np.diag(all_free)) > _HIDDEN
    hidden = [
        name
        for name, unseen in zip(fit.joints.joint_names, is_hidden, strict=True)
        if unseen and name not in bends and name not in stated
    ]
    doubt = ""
    if contradicted:
        doubt = f"it contradicts the rest position given for {listing(contradicted)}"
    elif rough:
        doubt = "its heads are not placed exactly enough to be sure of the angles"
    elif traded := _interchangeable(evidence, candidate, fit, all_free, bends):
        doubt = f"the joints {listing(traded)} are in line, so any of them could hold the angle"
    return FoundRest(bends, tuple(hidden), doubt)


def _insignificant(bends: Array, covariance: Array) -> Array:
    """Return which bends are not significant.

    Backward elimination: pin the least significant bend at zero, condition on that, repeat.
    """
    pinned = np.zeros(len(bends), dtype=bool)
    while not pinned.all():
        deviations = np.sqrt(np.maximum(np.diag(covariance), 1e-20))
        scores = np.where(pinned, np.inf, np.abs(bends) / deviations)
        weakest = int(scores.argmin())
        if scores[weakest] > _SIGNIFICANT:
            break
        gain = covariance[:, weakest] / deviations[weakest] ** 2
        bends = bends - gain * bends[weakest]
        covariance = covariance - np.outer(gain, covariance[weakest])
        pinned[weakest] = True
    return pinned


def tidied_bend(evidence: Evidence, name: str, bend: float, uncertainty: float) -> float:
    """Round a bend to a right angle if `uncertainty` allows, and to the turn nearest the range."""
    expected: float = evidence.skeleton.rest[name]
    if evidence.skeleton.robot.axes[name].slides:
        return round(float(expected + bend), 6) - expected
    position = expected + bend
    square = round(position / _RIGHT_ANGLE) * _RIGHT_ANGLE
    if abs(position - square) < min(uncertainty, _MAX_SNAP):
        position = square
    limits = evidence.limits.select([name])
    options = position + TURN * np.array([0.0, -1.0, 1.0])
    outside = np.abs(options - np.clip(options, limits.lower, limits.upper))
    return round(float(options[outside.argmin()]), 6) - expected


def _interchangeable(
    evidence: Evidence, candidate: Candidate, fit: RestFit, covariance: Array, bent: Collection[str]
) -> list[str]:
    """Return a bent joint and the joints of other bones that could take over its bend."""
    robot = evidence.skeleton.robot
    bone_of = {robot.leader_of(n): bone for n, bone in candidate.pairing.bone_of_axis().items()}
    for name in bent:
        row = covariance[fit.joints.joint_names.index(name)]
        others = [
            other
            for other, shared in zip(fit.joints.joint_names, row, strict=True)
            if abs(shared) > _HIDDEN**2 and bone_of[other] != bone_of[name]
        ]
        if others:
            return [name, *others]
    return []
