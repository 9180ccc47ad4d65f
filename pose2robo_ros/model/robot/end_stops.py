"""Speed limits that fall towards a joint's end stops, as on Franka's FR3."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from ..arrays import Array, frozen
from .constraint import Constraint, Demand
from .limits import Limits

_MIN_SPEED = 0.02  # rad/s: the range ends where less than this is allowed


@dataclass(frozen=True)
class EndStops:
    """A joint's end stops in rad, and how it must slow down before them.

    At a distance d from a stop, it may approach at sqrt(2 * deceleration * d) - velocity_offset.
    """

    lower: float
    upper: float
    velocity_offset: float
    deceleration: float


def with_end_stops(limits: Limits, stops: Mapping[str, EndStops]) -> Limits:
    """Add the speed limits near the end stops of these joints to `limits`.

    The allowed speed reaches zero a little before each stop. No motion can enter that last part,
    so it is taken off the position limits.
    """
    stops = {name: each for name, each in stops.items() if name in limits.joint_names}
    if not stops:
        return limits
    lower = np.array(limits.lower)
    upper = np.array(limits.upper)
    for name, each in stops.items():
        joint = limits.joint_names.index(name)
        out_of_reach = (each.velocity_offset + _MIN_SPEED) ** 2 / (2 * each.deceleration)
        lower[joint] = max(lower[joint], each.lower + out_of_reach)
        upper[joint] = min(upper[joint], each.upper - out_of_reach)
    constraints = (*limits.constraints, EndStopSpeeds(stops))
    return replace(limits, lower=frozen(lower), upper=frozen(upper), constraints=constraints)


class EndStopSpeeds(Constraint):
    """Bounds each joint's velocity by its distance from the end stop that it approaches."""

    kind = "end-stop speed"

    def __init__(self, stops: Mapping[str, EndStops]) -> None:
        self.rows = tuple(stops)
        self.units = ("rad/s",) * len(stops)
        columns = np.array([astuple(each) for each in stops.values()]).T
        self._lower, self._upper, self._offset, self._deceleration = columns

    def demand(self, joint_names: Sequence[str], states: Array) -> Demand:
        none = np.zeros((states.shape[1], len(self.rows)))
        position = none + (self._lower + self._upper) / 2
        velocity = none.copy()
        for row, name in enumerate(self.rows):
            if name in joint_names:
                position[:, row], velocity[:, row] = states[:2, :, joint_names.index(name)]
        downwards = self._speed_at(position - self._lower)
        upwards = self._speed_at(self._upper - position)
        return Demand(static=none, linear=velocity, quadratic=none, lower=-downwards, upper=upwards)

    def _speed_at(self, distance: Array) -> Array:
        speed = np.sqrt(2 * self._deceleration * np.maximum(distance, 0.0)) - self._offset
        return np.asarray(np.maximum(speed, _MIN_SPEED))
