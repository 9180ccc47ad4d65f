"""Fit a clip of any length in windows, then mend the places where parts are still too close."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...model.arrays import Array
from .guarantee import guaranteed
from .humanoid import Humanoid
from .mechanism import Postures
from .mending import crowded_limbs, mend, recheck
from .optimize import FROM_SEED, PAST_FRAMES, Window
from .targets import Targets

_WINDOW = 300  # frames
_LOOK_AHEAD = 12
_MAX_ROUNDS = 3


def fit_clip(
    humanoid: Humanoid,
    targets: Targets,
    guess: Postures,
    period: float,
    progress: Callable[[float], None] | None,
) -> tuple[Postures, Array]:
    """Fit all frames, from a first `guess`. Each window continues the last, and looks ahead.

    Returns postures within the limits and above the floor, and a flag for each frame in which
    parts are still too close.
    """
    done: list[Postures] = []
    crowded = np.zeros((len(targets), len(humanoid.limbs) + 1), dtype=bool)
    for start in range(0, len(targets), _WINDOW):
        stop = start + _WINDOW + _LOOK_AHEAD
        postures = guess[start:stop]
        past = PAST_FRAMES if done else 0
        if done:
            drift = done[-1].position[-1] - guess.position[start - 1]
            moved = Postures(postures.position + drift, postures.rotation, postures.joints)
            postures = Postures.join([done[-1][-past:], moved])
        own = targets[start - past : stop]
        window = Window(humanoid, own, period, slice(past, None))
        postures = window.improve(postures, FROM_SEED)
        crowded[start - past : stop] = crowded_limbs(humanoid, postures.joints, window.clearances)
        done.append(postures[past : past + _WINDOW])
        if progress:
            progress(min(stop / len(targets), 1.0))
    postures = Postures.join(done)
    times = period * np.arange(len(postures))
    for _ in range(_MAX_ROUNDS):
        mend(humanoid, targets, postures, period, crowded)
        beyond_mending = crowded[:, -1].copy()
        # Smoothing a joint into its limits can undo a detour, which is then mended again.
        before = postures.joints
        postures = guaranteed(humanoid, postures, times)
        recheck(humanoid, postures.joints, (postures.joints != before).any(axis=1), crowded)
        if not (crowded[:, -1] & ~beyond_mending).any():
            break
    # Nothing in the fit holds the whole path in one place, so begin it where the person does.
    postures.position[:, :2] += guess.position[0, :2] - postures.position[0, :2]
    return postures, crowded[:, -1]
