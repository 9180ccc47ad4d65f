"""Stop one joint as quickly as its limits allow, for when a position limit is near."""

from __future__ import annotations

from dataclasses import dataclass
from math import copysign, sqrt

import numpy as np

from ..arrays import Array

Point = tuple[float, float, float]  # position, velocity, acceleration
Phases = list[tuple[float, float]]  # duration, jerk


@dataclass(frozen=True)
class Bounds:
    lower: float
    upper: float
    velocity: float
    acceleration: float
    jerk: float


def _advance(point: Point, duration: float, jerk: float) -> Point:
    p, v, a = point
    t = duration
    return p + t * (v + t * (a / 2 + t * jerk / 6)), v + t * (a + t * jerk / 2), a + t * jerk


def _direct(point: Point, bounds: Bounds) -> Phases:
    _, v, a = point
    jerk = bounds.jerk
    way = copysign(1.0, v + a * abs(a) / (2 * jerk))
    v, a = v * way, a * way
    wanted = max(jerk * v + a * a / 2, 0.0)
    peak = min(sqrt(wanted), max(bounds.acceleration, -a))
    hold = (wanted - peak * peak) / (jerk * peak) if peak else 0.0
    return [((a + peak) / jerk, -way * jerk), (hold, 0.0), (peak / jerk, way * jerk)]


def _turning_back(point: Point, bounds: Bounds, way: float, duration: float) -> Phases:
    """Push against `way` for so long, then stop. It goes less far than a direct stop."""
    ramp = min(duration, max(point[2] * way + bounds.acceleration, 0.0) / bounds.jerk)
    phases = [(ramp, -way * bounds.jerk), (duration - ramp, 0.0)]
    for phase in phases:
        point = _advance(point, *phase)
    return phases + _direct(point, bounds)


def _reach(point: Point, phases: Phases) -> tuple[float, float, float]:
    """The lowest and highest position, and the highest speed."""
    seen = [point]
    for duration, jerk in phases:
        _, v, a = point
        turns = [-v / a] if a and not jerk else []
        if jerk:
            root = sqrt(max(a * a - 2 * jerk * v, 0.0))
            turns = [-a / jerk, (root - a) / jerk, (-root - a) / jerk]
        seen += [_advance(point, t, jerk) for t in turns if 0 < t < duration]
        point = _advance(point, duration, jerk)
        seen.append(point)
    return min(p for p, _, _ in seen), max(p for p, _, _ in seen), max(abs(v) for _, v, _ in seen)


def hard_stop(point: Point, bounds: Bounds) -> Phases | None:
    """None if no stop keeps the bounds."""
    phases = _direct(point, bounds)
    low, high, _ = _reach(point, phases)
    if low < bounds.lower or high > bounds.upper:
        way = 1.0 if high > bounds.upper else -1.0
        short, long = 0.0, 2 * sum(duration for duration, _ in phases)
        for _ in range(30):
            middle = (short + long) / 2
            low, high, _ = _reach(point, _turning_back(point, bounds, way, middle))
            too_far = high > bounds.upper if way > 0 else low < bounds.lower
            short, long = (middle, long) if too_far else (short, middle)
        phases = _turning_back(point, bounds, way, long)
    low, high, speed = _reach(point, phases)
    fits = bounds.lower <= low and high <= bounds.upper and speed <= bounds.velocity
    return [phase for phase in phases if phase[0] > 0] if fits else None


def states_at(point: Point, phases: Phases, times: Array) -> Array:
    """(3, times), at rest after the last phase."""
    starts, begins = [point], np.cumsum([0.0, *(duration for duration, _ in phases)])
    for phase in phases:
        starts.append(_advance(starts[-1], *phase))
    starts[-1] = (starts[-1][0], 0.0, 0.0)
    jerks = [*(jerk for _, jerk in phases), 0.0]
    which = np.searchsorted(begins, times, "right") - 1
    states = [
        _advance(starts[k], t - begins[k], jerks[k]) for k, t in zip(which, times, strict=True)
    ]
    return np.array(states).T
