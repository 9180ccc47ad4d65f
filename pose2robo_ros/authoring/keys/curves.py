"""The curves between keys. Each key names the interpolation up to the next one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.interpolate import BPoly, PchipInterpolator
from scipy.spatial.transform import Rotation

from ...model.arrays import Array
from ...model.geometry.rotations import slerp

# Every span is a quintic Bezier curve.
# For each interpolation but the cubic, the Bezier control points of its progress from 0 to 1.
_EASES = {
    "step": np.zeros(6),
    "linear": np.linspace(0.0, 1.0, 6),
    "minimum_jerk": np.array([0.0, 0.0, 0.0, 1.0, 1.0, 1.0]),
}
INTERPOLATIONS = ("cubic", *_EASES)
_CUBIC_TO_QUINTIC = (
    np.array([[10, 0, 0, 0], [4, 6, 0, 0], [1, 6, 3, 0], [0, 3, 6, 1], [0, 0, 6, 4], [0, 0, 0, 10]])
    / 10
)
_SHORTEST_STEP = 5e-4  # s; a six-decimal CSV would turn a shorter one into a false acceleration
_STEP_ROUNDING = 1e-6  # of a step: a span that is a whole number of them must not gain one more
_TINY_SPEED = 1e-12  # rad/s, so that a hold divides by no zero


def sample_times(key_times: Sequence[float], rate: float) -> Array:
    """Choose times from 0 to the last key, about 1 / rate apart at most, and on every key."""
    marks = [0.0]
    for time in sorted(key_times):
        if time - marks[-1] >= _SHORTEST_STEP:
            marks.append(time)
    if max(key_times) > marks[-1]:
        # The last key was too near the one before, and takes its place, unless that is the start.
        marks[max(len(marks) - 1, 1) :] = [max(key_times)]
    parts = []
    for start, end in pairwise(marks):
        steps = int(np.ceil((end - start) * rate - _STEP_ROUNDING))
        parts.append(np.linspace(start, end, max(steps, 1), endpoint=False))
    return np.concatenate([*parts, marks[-1:]])


def _key_velocities(
    interpolations: Sequence[str], spans: Array, rates: Array, blended: Array
) -> Array:
    """Compute the velocity at each key, for the cubics beside it.

    They start and end at rest, stop beside a step or a minimum-jerk span, and take up a linear
    span's rate as far as that cannot make them overshoot.
    """
    velocities = np.zeros((len(spans) + 1, rates.shape[1]))
    for key in range(1, len(spans)):
        pair = (interpolations[key - 1], interpolations[key])
        if pair == ("cubic", "cubic"):
            velocities[key] = blended[key - 1]
        elif set(pair) == {"cubic", "linear"}:
            line = rates[key - 1 + pair.index("linear")]
            curve = rates[key - 1 + pair.index("cubic")]
            # Fritsch and Carlson: a cubic is monotone if it starts at up to 3 times its mean rate.
            if line @ curve > 0:
                velocities[key] = line * min(1.0, 3 * (line @ curve) / (line @ line))
    return velocities


def numbers_at(times: Array, values: Array, interpolations: Sequence[str], at: Array) -> Array:
    """Interpolate values (keys,), which are held before the first key and after the last."""
    if len(times) == 1:
        return np.full(len(at), values[0])
    spans = np.diff(times)
    rises = np.diff(values)
    with np.errstate(over="ignore"):  # a vanishing rise still gives the right slope, 0
        blended = PchipInterpolator(times, values)(times[1:-1], 1)
    rates = rises / spans
    slopes = _key_velocities(interpolations, spans, rates[:, None], blended[:, None])[:, 0]
    handles = [0 * rises, slopes[:-1] * spans / 3, rises - slopes[1:] * spans / 3, rises]
    points = _CUBIC_TO_QUINTIC @ np.array(handles)
    for span, interpolation in enumerate(interpolations[:-1]):
        if interpolation != "cubic":
            points[:, span] = rises[span] * _EASES[interpolation]
    begun = np.clip(np.searchsorted(times, at, "right") - 1, 0, len(times) - 1)
    gained = BPoly(points, times)(np.clip(at, times[0], times[-1]))
    # Rounding must not take a key that sits on a limit past it.
    curve = np.clip(values[begun] + gained, values.min(), values.max())
    return np.where(at >= times[-1], values[-1], curve)


def rotations_at(times: Array, quats: Array, interpolations: Sequence[str], at: Array) -> Array:
    """Interpolate quaternions (keys, 4) as x, y, z, w. Each span goes the short way round."""
    if len(times) == 1:
        return np.tile(quats[0], (len(at), 1))
    keys = Rotation.from_quat(quats)
    spans = np.diff(times)[:, None]
    rates = (keys[1:] * keys[:-1].inv()).as_rotvec() / spans
    blended = _blended_angular_velocities(rates[:-1], rates[1:])
    velocities = _key_velocities(interpolations, spans, rates, blended)
    span = np.clip(np.searchsorted(times, at, "right") - 1, 0, len(spans) - 1)
    part = np.clip((at - times[span]) / spans[span, 0], 0.0, 1.0)
    leaving = (Rotation.from_rotvec(velocities[:-1] * spans / 3) * keys[:-1]).as_quat()
    arriving = (Rotation.from_rotvec(-velocities[1:] * spans / 3) * keys[1:]).as_quat()
    points = [quat[span] for quat in (quats[:-1], leaving, arriving, quats[1:])]
    while len(points) > 1:  # de Casteljau's algorithm, with slerp for straight lines
        points = [slerp(a, b, part) for a, b in pairwise(points)]
    curve = points[0]
    for interpolation, ease in _EASES.items():
        rows = np.array([other == interpolation for other in interpolations])[span]
        eased = BPoly(ease[:, None], [0.0, 1.0])(part[rows])
        curve[rows] = slerp(quats[span[rows]], quats[span[rows] + 1], eased)
    return np.where((at >= times[-1])[:, None], quats[-1], curve)


def _blended_angular_velocities(before: Array, after: Array) -> Array:
    """Blend the angular velocities on the two sides of each key.

    As the scalar cubic does: the harmonic mean of two speeds, and rest where the way bends by
    a right angle or more."""
    speed_before = np.linalg.norm(before, axis=1)[:, None] + _TINY_SPEED
    speed_after = np.linalg.norm(after, axis=1)[:, None] + _TINY_SPEED
    straightness = (before * after).sum(axis=1)[:, None] / (speed_before * speed_after)
    mean = (before * speed_after + after * speed_before) / (speed_before + speed_after)
    return np.asarray(mean * np.maximum(straightness, 0.0))
