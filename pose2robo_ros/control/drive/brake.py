"""One stop, from sending it until it is seen to have been taken."""

from __future__ import annotations

import numpy as np

from ...trajectory.safety.braking import Stop, stop_along
from .feedback import Reading
from .link import DriveLink
from .monitor import TrackingMonitor
from .sender import Sender, SentCommand

_MAX_TRIES = 3
_OFF_CURVE = 1 / 3  # of the tracking tolerance: joint states nearer than this fit a curve
_CLEARLY_NEARER = 4  # times, that a robot must be to the old curve than to the brake's


class Brake:
    """`in_control` is False once the controller is known to have left our commands."""

    def __init__(self, link: DriveLink, sender: Sender, monitor: TrackingMonitor) -> None:
        self._link = link
        self._sender = sender
        self._monitor = monitor
        self.tries = 0
        self.in_control = True
        self._stop: Stop | None = None  # None until it has gone out
        self._before: SentCommand | None = None  # what the controllers run if they never got it
        self._extra_notice = 0.0

    def path_time(self, time: float) -> float:
        """The time of the path that the robot has reached at this time of the path's clock."""
        if self._stop is None or time < self._stop.trajectory.times[0]:
            return time
        return float(self._stop.time_map.clip_time(time))

    def send(self) -> None:
        """Call at every tick. If planning took too long, the next call allows more time."""
        if self._stop is not None:
            return
        sender = self._sender
        before = sender.sent
        time = sender.earliest_change(self._extra_notice)
        if time >= before.brakes_at:  # the brake at the end of the window comes first
            self._stop = before.stop
            sender.revert(SentCommand(before.command, before.command))
            return
        began = self._link.now()
        path = before.command if before.stop is None else before.path
        stop = stop_along(path, time, self._link.limits)
        if sender.change(stop.trajectory, braking=True):
            self._stop = stop
            self._before = before
            self.tries += 1
        else:
            self._extra_notice = 2 * (self._link.now() - began)

    def was_missed(self, reading: Reading, trusted: bool) -> bool:
        """Whether the robot has left the brake's curve, and is on the one from before it."""
        if self._before is None:
            return False
        reference = self._link.reference()
        if reference is not None:
            seen = self._monitor.as_measured(reference)
            bound = self._monitor.goal
        elif trusted and reading.moving.any():
            seen = reading.measured
            bound = _OFF_CURVE * self._monitor.tracking
        else:
            return False

        def distance_from(sent: SentCommand) -> float:
            misses = self._monitor.misses(sent.command, self._sender.clock, seen)
            return float(np.nanmax(np.abs(misses) / bound))

        off_brake = distance_from(self._sender.sent)
        return off_brake > 1 and distance_from(self._before) < off_brake / _CLEARLY_NEARER

    def is_back_on_path(self, reading: Reading) -> bool:
        """Whether a controller that we gave up on runs our command after all: it got it late."""
        reference = self._link.reference()
        if self.in_control or self._before is None or reference is None or not reference.moving:
            return False
        if self._monitor.diverged(self._before.command, self._sender.clock, reference):
            return False
        return self.was_missed(reading, trusted=False)

    def try_again(self) -> bool:
        """Brake anew, from the command that the robot is still on. False after too many tries."""
        assert self._before is not None
        self._sender.revert(self._before)
        self._before = None
        self._stop = None
        if self.tries >= _MAX_TRIES:
            return False
        self.send()
        return True
