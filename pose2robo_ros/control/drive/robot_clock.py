"""The robot's clock, as the stamps of its joint states show it.

A stamp is older on arrival by the message's latency, and by any difference between the
two clocks. The quickest of many messages has next to no latency, so it shows that difference.
"""

from __future__ import annotations

from collections import deque

_AGREEMENT = (-0.005, 0.15)  # s: ages of the quickest message that latency alone explains
_STEP = 0.02  # s: a smaller change of the clock is taken for jitter
_STEP_LASTS = 0.25  # s that stamps must keep to a new clock before it is believed
_MAX_DRIFT = 2e-4  # s per s, well above a quartz clock's and too slow to jolt a joint
_SAMPLES = 200
_SLOW_QUANTILE = 0.95  # of the latencies, that counts as a slow message
_MAX_LATENCY = 0.25  # s: a message that took longer was held up by a stall, ours or the robot's
_MAX_AGE = 2.0  # s: an older stamp of another publisher is from some other clock


class RobotClock:
    """Estimates the robot's clock and the link's latency from stamps.

    Attributes:
        offset: Node time minus the robot's time, or None while its joint states have no stamps.
        agrees: Whether the robot's clock is this node's ROS time, latency apart.
        steps: How often the robot's clock has been set.
        min_latency: The seconds that the quickest recent message took.
    """

    def __init__(self) -> None:
        self.offset: float | None = None
        self.agrees = False
        self.steps = 0
        self.min_latency = 0.0
        self._lags: deque[float] = deque(maxlen=_SAMPLES)  # arrival minus stamp
        self._doubted_since: float | None = None
        self._doubted_lags: list[float] = []
        self._last_stamp = self._last_arrival = 0.0
        self._in_use = False

    @property
    def doubtful(self) -> bool:
        """Whether the newest stamps break with those before. If that lasts, it is a step."""
        return self._doubted_since is not None

    def observe(self, now: float, stamp: float, own_offset: float) -> None:
        """Take a stamp that arrived `now`. `own_offset` is `now` minus this node's ROS time."""
        if stamp == 0:
            return
        lag = now - stamp
        went_back = stamp < self._last_stamp - _STEP
        self._last_stamp = stamp
        if self._breaks_with_the_past(lag, went_back):
            self._doubt(now, lag, own_offset)
        else:
            self._doubted_since = None
            self._lags.append(lag)
            self._estimate(now, own_offset)
        self._last_arrival = now

    def when(self, now: float, stamp: float) -> float:
        """Return the node time at which a message that arrived `now` was true."""
        if self.offset is None or self.doubtful:
            return now
        age = now - (stamp + self.offset)
        is_on_this_clock = stamp == self._last_stamp != 0 or age < _MAX_AGE
        return now - age if age > 0 and is_on_this_clock else now

    def stamp(self, at: float) -> float:
        """Return the robot's time at this node time. From now on, the offset only drifts."""
        assert self.offset is not None
        self._in_use = True
        return at - self.offset

    def high_latency(self) -> float:
        """Return the seconds that a slow message has lately taken to come from the robot."""
        if self.offset is None or not self._lags:
            return 0.0
        lags = sorted(self._lags.copy())
        latency = lags[int(_SLOW_QUANTILE * (len(lags) - 1))] - self.offset
        return min(max(latency, 0.0), _MAX_LATENCY)

    def _breaks_with_the_past(self, lag: float, went_back: bool) -> bool:
        if self.offset is None:
            return False
        if lag < self.offset - _STEP:  # from the future
            return self._in_use or self.agrees
        # Late messages keep their order, so only stamps that go back tell of a clock set back.
        return (went_back or self.doubtful) and lag > max(self._lags) + _STEP

    def _doubt(self, now: float, lag: float, own_offset: float) -> None:
        if self._doubted_since is None:
            self._doubted_since = now
            self._doubted_lags = []
        self._doubted_lags.append(lag)
        if now - self._doubted_since >= _STEP_LASTS:
            self._lags = deque(self._doubted_lags, maxlen=_SAMPLES)
            self._in_use = False
            self._estimate(now, own_offset)
            self.steps += 1
            self._doubted_since = None

    def _estimate(self, now: float, own_offset: float) -> None:
        quickest = min(self._lags)
        if self.offset is None or not self._in_use:
            self.agrees = _AGREEMENT[0] < quickest - own_offset < _AGREEMENT[1]
            self.offset = own_offset if self.agrees else quickest
        elif not self.agrees or quickest < self.offset:
            most = _MAX_DRIFT * (now - self._last_arrival)
            self.offset += min(max(quickest - self.offset, -most), most)
        self.min_latency = min(max(quickest - self.offset, 0.0), _AGREEMENT[1])
