"""Make a first guess that is on the right branch, whatever frame a clip begins with.

Gauss-Newton finds the nearest minimum, and a shoulder has several. So each limb is tried in a few
thousand random postures, once. Each frame picks those that point the right way, and the Viterbi
algorithm chooses the sequence of them that fits best and moves least.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from ...model.arrays import Array
from ...model.signals import gaussian_filter
from .humanoid import Humanoid
from .mechanism import Postures
from .signals import cheapest_path
from .targets import Targets
from .vectors import direction

_SAMPLES = 3000
_CANDIDATES = 32
_STRIDE = 3  # frames
_FEATURES = {"upper": 1.0, "lower": 1.0, "hinge": 0.2}
_POSTURE_COST = 0.01  # of a squared radian from the relaxed posture
_MOVING_COST = 0.15  # of a squared radian between two picks
_LIFT_BLUR = 1.5  # picks
_BLOCK = 256


@lru_cache(maxsize=1)
def _samples(humanoid: Humanoid) -> tuple[Array, list[Array]]:
    """Sample joint positions (samples, joints), and each limb's directions (samples, 9)."""
    relaxed = humanoid.relaxed
    low = np.maximum(humanoid.limits.lower, relaxed - np.pi)
    high = np.minimum(humanoid.limits.upper, relaxed + np.pi)
    random = np.random.default_rng(0).uniform(low, high, (_SAMPLES, len(relaxed)))
    joints = np.tile(relaxed, (_SAMPLES, 1))
    for limb in humanoid.limbs:
        joints[1:, limb.columns] = random[1:, limb.columns]
    placed = humanoid.mechanism.place_joints(joints)
    features = []
    for limb in humanoid.limbs:
        segments = direction(np.diff(placed.points(limb.bodies, limb.points), axis=1))
        hinge = placed.rotations[:, limb.bodies[1]] @ limb.hinge
        in_base = np.concatenate([segments, hinge[:, None]], 1) @ placed.rotations[:, limb.base]
        features.append(in_base.reshape(_SAMPLES, -1).astype(np.float32))
    return joints, features


def base_path(humanoid: Humanoid, targets: Targets) -> Array:
    """Return where the base would be if the robot's hips went as the person's do."""
    if not humanoid.legs:
        return targets.travel
    return np.asarray(targets.travel - targets.pelvis @ humanoid.mid_hip)


def seed(humanoid: Humanoid, targets: Targets) -> Postures:
    """Guess a posture for each frame of the targets."""
    samples, features = _samples(humanoid)
    every = np.arange(len(targets))
    picked = np.unique(np.append(every[::_STRIDE], every[-1]))
    joints = np.tile(humanoid.relaxed, (len(targets), 1))
    weights = np.array(list(_FEATURES.values()))[:, None]
    for limb, own in zip(humanoid.limbs, features, strict=True):
        rows = [humanoid.directions.index(f"{limb.name}_{name}") for name in _FEATURES]
        base = targets.pelvis if limb in humanoid.legs else targets.chest
        wanted = (weights * targets.directions[picked][:, rows] @ base[picked]).reshape(-1, 9)
        postures = samples[:, limb.columns]
        strain = _POSTURE_COST * ((postures - humanoid.relaxed[limb.columns]) ** 2).sum(axis=1)
        path = postures[_best_path(wanted.astype(np.float32), own, strain, postures)]
        for column, values in zip(limb.columns, path.T, strict=True):
            joints[:, column] = np.interp(every, picked, values)
    position = np.array(base_path(humanoid, targets))
    if humanoid.legs:
        # The robot's lowest part goes to the height of the person's.
        placed = humanoid.mechanism.place(Postures(position, targets.pelvis, joints)[picked])
        frames = np.arange(len(picked))
        lowest = [site.heights(placed, frames).min(axis=1) for site in humanoid.sites.values()]
        lifts = targets.heights[picked].min(axis=1) - np.min(lowest, axis=0)
        position[:, 2] += np.interp(every, picked, gaussian_filter(lifts, _LIFT_BLUR))
    return Postures(position, np.array(targets.pelvis), joints)


def _best_path(wanted: Array, features: Array, strain: Array, postures: Array) -> Array:
    """Pick a sample for each row of `wanted`. For unit vectors, |a - b|^2 = 2 - 2 a . b."""
    candidates = np.empty((len(wanted), _CANDIDATES), dtype=int)
    costs = np.empty(candidates.shape)
    for start in range(0, len(wanted), _BLOCK):
        rows = slice(start, start + _BLOCK)
        misfit = strain.astype(np.float32) - 2 * wanted[rows] @ features.T
        candidates[rows] = np.argpartition(misfit, _CANDIDATES, axis=1)[:, :_CANDIDATES]
        costs[rows] = np.take_along_axis(misfit, candidates[rows], axis=1)
    path = cheapest_path(costs, postures[candidates], _MOVING_COST)
    return np.asarray(candidates[np.arange(len(wanted)), path])
