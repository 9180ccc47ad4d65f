"""Stop and start a legged robot so that it stays on its feet.

The drive's brake is as short as the joints' limits allow, wherever the robot is. That is right
after a fault. For a pause or a stop there is time to slow more gently, or to finish a step first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...model.robot.limits import Limits
from ...trajectory.balance.assess import Balance, assess_move
from ...trajectory.balance.body import LeggedBody
from ...trajectory.balance.ramps import RAMP_LENGTHS, ramp_margins
from ...trajectory.balance.support import margin_inside
from ...trajectory.curve.peaks import is_within
from ...trajectory.curve.time_map import TimeMap
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.safety.braking import Stop, ramp_down
from ...trajectory.safety.ease import eased
from ...trajectory.safety.gate import allowing
from ...trajectory.safety.splice import between, clear_of_points
from .clip import Clip
from .segments import Segment

MAX_GOING_ON = 4.0  # s of the path within which a stop must find a pose that stands

_SOLID_MARGIN = 0.025  # of the body's height: enough for servos that give way a little
# A stop needs this fraction of the best margin nearby. In simulation, a biped that was stopped on
# one foot often fell.
_WIDE_STANCE = 0.5
_MAX_ASSESSED = 8  # ramps, for one stop
_MAX_OF_A_KIND = 3
_MIN_SPACING = 0.1  # s between two resting places that are assessed

RootAt = Callable[[Array], "Array | None"]
"""Gives the root's planned poses at these times of a path, or None where there is no plan."""


@dataclass(frozen=True)
class _Ramp:
    """A slowing to rest, which ends at `end` on the path's clock and covers `length` s of it."""

    end: float
    length: float
    root_at: RootAt


@dataclass(frozen=True, eq=False)
class Stance:
    """Plans the ramps of one legged robot.

    Attributes:
        body: The robot.
        limits: Those of the driven joints, which include the legs.
        standing: Where the other joints are.
    """

    body: LeggedBody
    limits: Limits
    standing: Mapping[str, float]

    def stop(
        self, path: Trajectory, segments: Sequence[Segment], time: float, is_pause: bool
    ) -> Stop | None:
        """Plan a stop on `path` that begins at `time` or later, and in which the robot stays up.

        For a pause, it must also be able to start again. Returns None if there is no such stop
        within `MAX_GOING_ON`.
        """
        limits = allowing(self.limits, path.sample(float(time)))
        for ramp in islice(self._likely_ramps(path, segments, time, is_pause), _MAX_ASSESSED):
            begin = clear_of_points(path, max(ramp.end - ramp.length, time))
            stop = ramp_down(path, begin, 0.0, ramp.length)
            if not self._stays_up(stop.trajectory, stop.time_map, ramp.root_at):
                continue
            rests_at = float(stop.time_map.clip_times[-1])
            if is_pause and self._starting_ramp(path, rests_at, ramp.root_at) is None:
                continue
            if is_within(stop.trajectory, limits):
                return stop
        end = float(path.times[-1])
        if segments[-1].prepared.is_cycle or not time < end <= time + MAX_GOING_ON:
            return None  # a cycle's path ends in an ordinary brake
        # The path has been checked and ends at rest, so its own last span will do.
        ends = np.array([max(time, path.times[-2]), end])
        return Stop(between(path, *ends), TimeMap.of(ends, ends, np.ones(2)))

    def starting_ramp(self, clip: Clip, curve: Trajectory, start: float) -> float:
        """Return the seconds of the clip over which to get up to speed, from rest at `start`.

        `curve` is the clip's, with the driven joints. The result is 0 if it needs no ramp.

        Raises:
            SafetyError: If the robot would tip however it starts.
        """
        length = self._starting_ramp(curve, start, clip.root_at)
        if length is None and start == 0:
            return 0.0  # the clip's own check has covered a sudden start at its first frame
        if length is None:
            raise SafetyError(
                f"from rest at frame {clip.pose(start).frame:.10g}, the robot cannot get up to the "
                "clip's speed without tipping; stop, and play the clip from its start"
            )
        return length

    def _starting_ramp(self, path: Trajectory, start: float, root_at: RootAt) -> float | None:
        rest = path.covering(start, start + 2 * RAMP_LENGTHS[-1]).after(start)
        if rest.resting[0] or rest.duration < 2 * RAMP_LENGTHS[0]:
            return 0.0

        def own_root_at(times: Array) -> Array | None:
            return root_at(times + start)

        ahead = between(rest, 0.0, min(RAMP_LENGTHS[-1], rest.duration / 2))
        balance = self._assess(ahead, own_root_at)
        margins = ramp_margins(balance, self.body.height, is_start=True)[:, 0]
        # The shortest with a solid margin comes first, and then the others from the best down.
        order = np.argsort(-np.minimum(margins, _SOLID_MARGIN * self.body.height), kind="stable")
        limits = allowing(self.limits, rest.positions[0])
        for row in order[np.isfinite(margins[order])]:
            length = clear_of_points(rest, RAMP_LENGTHS[row])
            ramp = eased(between(rest, 0.0, length), length, 0.0)
            stands = self._stays_up(ramp.trajectory, ramp.time_map, own_root_at)
            if stands and is_within(ramp.trajectory, limits):
                return length
        return None

    def _likely_ramps(
        self, path: Trajectory, segments: Sequence[Segment], time: float, is_pause: bool
    ) -> Iterator[_Ramp]:
        """List the ramps worth assessing: first those with a solid margin, each kind by its end."""
        height = self.body.height
        marginal: list[_Ramp] = []
        for begin, end, root_at in _pieces(segments, time, time + MAX_GOING_ON + RAMP_LENGTHS[-1]):
            balance = self._assess(between(path, begin, end), root_at)
            margins = ramp_margins(balance, height, is_start=False)
            if is_pause:
                starting = ramp_margins(balance, height, is_start=True).max(axis=0)
                margins = np.minimum(margins, np.where(np.isfinite(starting), starting, np.inf))
            ends = begin + balance.times
            at_rest, _ = margin_inside(balance.support, balance.centre_of_mass[:, :2])
            is_narrow = at_rest < _WIDE_STANCE * at_rest.max()
            margins[:, is_narrow | (ends > time + MAX_GOING_ON)] = -np.inf
            yield from _earliest(ends, margins >= _SOLID_MARGIN * height, root_at)
            marginal += _earliest(ends, (margins >= 0) & (margins == margins.max(axis=0)), root_at)
        yield from marginal

    def _stays_up(self, ramp: Trajectory, time_map: TimeMap, root_at: RootAt) -> bool:
        balance = self._assess(ramp, lambda times: root_at(time_map.clip_time(times)))
        return bool((balance.margin >= 0).all() and not balance.airborne.any())

    def _assess(self, move: Trajectory, root_at: RootAt) -> Balance:
        return assess_move(self.body, move, self.standing, root_at)


def _pieces(
    segments: Sequence[Segment], begin: float, end: float
) -> Iterator[tuple[float, float, RootAt]]:
    """Split a stretch of the path into clips and the ways between, whose roots are unrelated."""
    for segment in segments:
        way = (segment.begin, segment.start, lambda _: None)
        for first, last, root_at in (way, (segment.start, segment.end, segment.root_at)):
            if min(last, end) - max(first, begin) > RAMP_LENGTHS[0]:
                yield max(first, begin), min(last, end), root_at


def _earliest(ends: Array, is_good: Array, root_at: RootAt) -> list[_Ramp]:
    """Pick the first few good ramps of (lengths, samples), the longest at each resting place."""
    ramps: list[_Ramp] = []
    for sample in np.flatnonzero(is_good.any(axis=0)):
        if not ramps or ends[sample] >= ramps[-1].end + _MIN_SPACING:
            length = RAMP_LENGTHS[np.flatnonzero(is_good[:, sample])[-1]]
            ramps.append(_Ramp(float(ends[sample]), length, root_at))
    return ramps[:_MAX_OF_A_KIND]
