"""What the controllers are told, and when. This is the only caller of `DriveLink.send`.

Three rules make any message safe to lose, to delay, or to be the last:

1. Each message ends at rest. A path that is too long for one goes in windows, and each window ends
   in a brake, which is never run if the next window comes in time.
2. Each message repeats the one before it, from a moment ago until a little after it can arrive.
3. A message that may be lost is repeated, but only while it can still arrive before its change.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.safety.braking import Stop, stop_along
from ...trajectory.safety.gate import Gate
from ...trajectory.safety.splice import between, clear_of_points, spliced, standstill
from .command import OVERLAP, Command
from .link import DriveLink
from .path_clock import PathClock

MEMORY = 3.0  # s of the past that are kept, for the watch and for a retreat
_REPEATS = 2
_RENEW_BEFORE = 0.5  # s before a window's brake, beyond the notice, that the next window goes
_SHORTEST_WINDOW = 0.5  # s beyond that, however dense the points
_FINAL_HOLD = 0.2  # s: a controller rejects a trajectory that is over when it arrives
# A slow link is taken to lose messages too. The room for repeats grows gradually between these
# transit times, since in `live` all of it is lag, and a busy computer alone can exceed the first.
_QUICK_TRANSIT = 0.01  # s
_SLOW_TRANSIT = 0.028
_TRANSIT_MARGIN = 1.3
_CYCLE = 0.01  # s by which a controller writes its command ahead of time
_UNPACKING = 1e-4  # s for each point of a message to be serialized and read again, on a busy host


@dataclass(frozen=True)
class Timing:
    """All in seconds.

    latency: the least that is allowed for a message to arrive; more on a link that proves slow.
    planning: what is allowed for planning a change, sending it and repeating it.
    horizon: the most that one message covers, and so about how long a robot outlives its sender.
    """

    latency: float = 0.1
    planning: float = 0.05
    horizon: float = np.inf


@dataclass(frozen=True, eq=False)
class SentCommand:
    """`path` is what we want, and `command` what the controllers have, with its recent past.

    `stop` is the brake that `command` ends in, if it does not reach the end of `path`.
    """

    path: Trajectory
    command: Trajectory
    stop: Stop | None = None

    @property
    def brakes_at(self) -> float:
        return np.inf if self.stop is None else float(self.stop.trajectory.times[0])


def _highest_speed(speed: float) -> float:
    """Speed scaling may rise while a message travels, but hardly by more than this."""
    return min(2 * speed + 0.1, 1.0)


class Sender:
    """Commands for one motion, which begins at rest at `start`. Methods raise SafetyError."""

    def __init__(self, link: DriveLink, timing: Timing, start: Array) -> None:
        self._link = link
        self._timing = timing
        self._gate = Gate(link.limits, start)
        at_rest = standstill(link.limits.joint_names, start, -2 * MEMORY, -MEMORY)
        self.sent = SentCommand(at_rest, at_rest)
        self.clock = PathClock(link.now(), 0.0)
        self._repeats: list[float] = []  # when the last command is to go again
        self._change = 0.0
        self._brakes_from = np.inf  # where the last command turns into a brake

    @property
    def time(self) -> float:
        return self.clock.time_at(self._link.now())

    @property
    def has_run_out(self) -> bool:
        return bool(self.time >= self.sent.command.times[-1])

    def notice(self) -> float:
        """The seconds from deciding on a change until the robot can make it."""
        transit = self._link.clock.high_latency()
        slowness = (transit - _QUICK_TRANSIT) / (_SLOW_TRANSIT - _QUICK_TRANSIT)
        room_for_repeats = min(slowness, 1.0) * Timing.planning
        planning = max(self._timing.planning, room_for_repeats)
        return self._allowed_transit() + planning

    def earliest_change(self, extra: float = 0.0) -> float:
        ahead = _highest_speed(self.clock.speed) * (self.notice() + extra)
        return clear_of_points(self.sent.command, self.time + ahead)

    def begin(self, trajectory: Trajectory, planning: float, speed: float) -> bool:
        """Send the first command, with `planning` more seconds to build it. False if too late.

        A robot at rest can wait, but one that joins its motion late jumps. So the clock reaches 0
        only when even a message of thousands of points has had all of its time to arrive.
        """
        properties = self._link.properties
        points = 0 if properties.sampled else min(len(trajectory.times), properties.max_points)
        unpacking = points * _UNPACKING
        wait = self.notice() + planning + unpacking
        self.clock = PathClock(self._link.now(), -wait * _highest_speed(speed), speed)
        path = spliced(self.sent.command, trajectory, self.time - MEMORY)
        change = float(trajectory.times[0])
        min_latency = self._allowed_transit() + unpacking
        return self._send_window(path, change, braking=False, min_latency=min_latency)

    def change(self, trajectory: Trajectory, braking: bool = False, can_wait: bool = False) -> bool:
        """Leave the path for `trajectory`, where that begins. False if it is too late for that.

        It is too late once a message would not arrive in time on the link as it has lately been.
        A change that `can_wait` for a new plan takes no such chance, and needs `Timing.latency`.
        """
        change = float(trajectory.times[0])
        if change > self.sent.brakes_at:
            # The robot has to get there first, so this waits for a later window.
            path = spliced(self.sent.path, trajectory, self.time - MEMORY)
            self._gate.approve(between(path, self.time, path.times[-1]), self.sent.path, change)
            self.sent = SentCommand(path, self.sent.command, self.sent.stop)
            return True
        path = spliced(self.sent.command, trajectory, self.time - MEMORY)
        return self._send_window(path, change, braking, self._timing.latency if can_wait else 0.0)

    def renew(self) -> None:
        """Send the next window, if it is time."""
        brakes_at = self.sent.brakes_at
        if self.clock.seconds_until(brakes_at, self._link.now()) < self.notice() + _RENEW_BEFORE:
            self._send_window(self.sent.path, brakes_at, braking=False)

    def repeat(self) -> None:
        """Send the last command again, if it is time."""
        if self._repeats and self._link.now() >= self._repeats[0]:
            del self._repeats[0]
            command = self.sent.command
            part = self._present_part(command)
            deadline = self._deadline(self._change)
            self._send(part, self._change, self._brakes_from, deadline, repeated=True)

    def revert(self, sent: SentCommand) -> None:
        """The controllers turn out to be running this earlier command."""
        self.sent = sent
        self._repeats = []

    def stand_still(self) -> None:
        """The robot has stopped at the present pose, because we sent it no later one."""
        time = self.time
        position = self.sent.command.sample([time])[0]
        at_rest = standstill(self._link.limits.joint_names, position, time - MEMORY, time)
        self.revert(SentCommand(at_rest, at_rest))

    def latest_time(self, now: float) -> float:
        """The robot cannot be further along its path than this."""
        return self.clock.time_at(now) + (_CYCLE if self.clock.speed == 1 else np.inf)

    def is_too_late(self, change: float) -> bool:
        return self._link.now() > self._deadline(change)

    def _transit(self) -> float:
        observed = _TRANSIT_MARGIN * self._link.clock.high_latency()
        return observed + self._link.properties.min_lead_time

    def _allowed_transit(self) -> float:
        """What a plan leaves for a message to arrive, however quick the link has lately been."""
        return max(self._timing.latency, self._transit())

    def _deadline(self, change: float, min_latency: float = 0.0) -> float:
        """The last moment at which to send a message with this change."""
        now = self._link.now()
        return now + self.clock.seconds_until(change, now) - max(self._transit(), min_latency)

    def _send_window(
        self, path: Trajectory, change: float, braking: bool, min_latency: float = 0.0
    ) -> bool:
        stop = None
        command = path
        cut = np.inf if braking else self._end_of_window(path, change)
        if cut < path.times[-1]:
            stop = stop_along(path, cut, self._link.limits)
            command = spliced(path, stop.trajectory, self.time - MEMORY)
        elif path.times[0] < self.time - 2 * MEMORY:
            command = path.covering(min(self.time - MEMORY, path.times[-2]), path.times[-1])
        brakes_from = change if braking else cut
        deadline = self._deadline(change, min_latency)
        if not self._send(self._present_part(command), change, brakes_from, deadline):
            return False
        self.sent = SentCommand(path, command, stop)
        self._change = change
        self._brakes_from = brakes_from
        self._plan_repeats(change)
        return True

    def _end_of_window(self, path: Trajectory, change: float) -> float:
        time = self.time
        last = int(path.times.searchsorted(time)) + self._link.properties.max_points
        fitting = path.times[last] if last < len(path.times) else np.inf
        shortest = time + self.notice() + _RENEW_BEFORE + _SHORTEST_WINDOW
        end = max(min(fitting, time + self._timing.horizon), shortest, change)
        return clear_of_points(path, end) if end < path.times[-1] else np.inf

    def _present_part(self, command: Trajectory) -> Trajectory:
        time = self.time
        begin = clear_of_points(command, time - OVERLAP - self._link.clock.min_latency)
        end = float(command.times[-1])
        if end < time + self.notice() + _FINAL_HOLD:
            end = time + self.notice() + 2 * _FINAL_HOLD
        return between(command, begin, end)

    def _send(
        self,
        trajectory: Trajectory,
        change: float,
        brakes_from: float,
        deadline: float,
        repeated: bool = False,
    ) -> bool:
        if self._link.clock.doubtful or self._link.now() > deadline:
            return False
        self._gate.approve(trajectory, self.sent.command, change, brakes_from)
        # A controller that queues changes over as soon as it can, and within the message.
        handover = min(change, self.earliest_change(), float(trajectory.times[-2]))
        handover = max(handover, float(trajectory.times[0]))
        return self._link.send(Command(trajectory, self.clock, handover, deadline, repeated))

    def _plan_repeats(self, change: float) -> None:
        self._repeats = []
        if self._link.properties.lossy:
            now = self._link.now()
            latest = self._deadline(change, self._timing.latency)
            gap = min(max(latest - now, 0.0), _RENEW_BEFORE) / (_REPEATS + 2)
            self._repeats = [now + gap * count for count in range(1, _REPEATS + 1)]
