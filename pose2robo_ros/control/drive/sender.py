"""Decide what the controllers are sent, and when. This is the only caller of `DriveLink.send`.

Three rules make any message safe to lose, to delay, or to be the last:

1. Each message ends at rest. A path that is too long for one goes in windows, and each window ends
   in a brake, which is never run if the next window comes in time.
2. Each message repeats the one before it, from a moment ago until a little after it can arrive.
3. A message that may be lost is repeated, but only while it can still arrive before its change.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...model.arrays import Array
from ...trajectory.curve.trajectory import State, Trajectory
from ...trajectory.safety.braking import Stop, stop_along
from ...trajectory.safety.gate import Gate
from ...trajectory.safety.splice import between, clear_of_points, holding, spliced, standstill
from .channel import STANDING_SCALING, Channel, Command
from .handover import OVERLAP
from .link import DriveLink
from .path_clock import PathClock

MEMORY = 3.0  # s of the past that are kept, for the monitor and for a retreat
_REPEATS = 2
_RENEW_BEFORE = 0.5  # s before a window's brake, beyond the lead time, that the next window goes
_MIN_WINDOW = 0.5  # s beyond that, however dense the points
_FINAL_HOLD = 0.2  # s: a controller rejects a trajectory that is over when it arrives
# A slow link is taken to lose messages too. The room for repeats grows gradually between these
# latencies, since in `live` all of it is lag, and a busy computer alone can exceed the first.
_LOW_LATENCY = 0.01  # s
_HIGH_LATENCY = 0.028
_LATENCY_MARGIN = 1.3
_URGENT_LEAD_TIME = 0.025  # s beyond the observed latency, to plan a brake and send it
_CYCLE = 0.01  # s by which a controller writes its command ahead of time
_UNPACKING = 1e-4  # s for each point of a message to be serialized and read again, on a busy host


@dataclass(frozen=True)
class Timing:
    """The time that is allowed for each part of sending a command, in seconds.

    Attributes:
        latency: For a message to arrive; more is allowed on a link that proves slow.
        planning: For planning a change, sending it and repeating it.
        horizon: The most that one message covers, and so about how long a robot outlives its
            sender.
    """

    latency: float = 0.1
    planning: float = 0.05
    horizon: float = np.inf


@dataclass(frozen=True, eq=False)
class SentCommand:
    """The planned `path`, and the `command` that the controllers have, with its recent past.

    `stop` is the brake that `command` ends in, if it does not reach the end of `path`.
    """

    path: Trajectory
    command: Trajectory
    stop: Stop | None = None

    @property
    def brakes_at(self) -> float:
        """The path time at which the command leaves the path, or infinity."""
        return np.inf if self.stop is None else float(self.stop.trajectory.times[0])

    def holding(self, joints: Array, position: Array) -> SentCommand:
        """Return the same with these joints (a mask) standing at `position` throughout."""
        path = holding(self.path, joints, position)
        return replace(self, path=path, command=holding(self.command, joints, position))


def _highest_speed(speed: float) -> float:
    """Return what the speed scaling can rise to while a message travels."""
    return max(min(2 * speed + 0.1, 1.0), speed)


class Sender:
    """Sends the commands of one motion, which begins at rest at `start`.

    Methods raise SafetyError if the gate refuses a command.

    Attributes:
        sent: What the controllers have.
        previous: What they had before.
        clock: Where they are on it.
        expires: The path time at which the last message is over. A controller rejects it after
            that.
    """

    def __init__(self, link: DriveLink, timing: Timing, start: Array) -> None:
        self._link = link
        self._timing = timing
        self._gate = Gate(link.limits, start)
        at_rest = standstill(link.limits.joint_names, start, -2 * MEMORY, -MEMORY)
        self.sent = self.previous = SentCommand(at_rest, at_rest)
        self.clock = PathClock(link.now(), 0.0)
        self.expires = -np.inf
        self._repeats: list[float] = []  # when the last command is to go again
        self._may_repeat = False
        self._change = 0.0
        self._brakes_from = np.inf  # where the last command turns into a brake

    @property
    def time(self) -> float:
        """The present path time."""
        return self.clock.time_at(self._link.now())

    @property
    def has_run_out(self) -> bool:
        return bool(self.time >= self.sent.command.times[-1])

    def lead_time(self) -> float:
        """Return the seconds from deciding on a change until the robot can make it."""
        latency = self._link.clock.high_latency()
        slowness = (latency - _LOW_LATENCY) / (_HIGH_LATENCY - _LOW_LATENCY)
        room_for_repeats = min(slowness, 1.0) * Timing.planning
        planning = max(self._timing.planning, room_for_repeats)
        return self._allowed_latency() + planning

    def earliest_change(self, extra: float = 0.0, urgent: bool = False) -> float:
        """Return the first path time at which a change that is planned now can begin.

        Args:
            extra: Further seconds for planning it.
            urgent: Allow only for the latency that has been seen, with no reserve.
        """
        lead_time = self.lead_time()
        if urgent:
            lead_time = min(lead_time, self._observed_latency() + _URGENT_LEAD_TIME)
        clock = self.clock.leading
        ahead = _highest_speed(clock.speed) * (lead_time + extra)
        return clear_of_points(self.sent.command, clock.time_at(self._link.now()) + ahead)

    def begin(self, trajectory: Trajectory, planning: float, scalings: list[float]) -> bool:
        """Send the first command. Returns False if it was too late.

        Args:
            planning: Further seconds to build it.
            scalings: Each channel's speed scaling, above 0. All channels are paced to the slowest,
                and none runs faster than the path.
        """
        properties = self._link.properties
        points = 0 if properties.sampled else min(len(trajectory.times), properties.max_points)
        unpacking = points * _UNPACKING
        # A robot at rest can wait, but one that joins its motion late jumps. So the clock reaches
        # 0 only when even a message of thousands of points has had all of its time to arrive.
        wait = self.lead_time() + planning + unpacking
        speed = min([1.0, *scalings])
        self.clock = PathClock(self._link.now(), -wait * _highest_speed(speed), speed)
        for channel, scaling in zip(self._link.channels, scalings, strict=True):
            channel.begin(self.clock, pace=speed / scaling)
        path = spliced(self.sent.command, trajectory, self.time - MEMORY)
        change = float(trajectory.times[0])
        min_latency = self._allowed_latency() + unpacking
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
        if self.sent.stop is None:
            return
        brakes_at = self.sent.brakes_at
        # In path time, since the speed scaling may return to 100% at any moment.
        left = brakes_at - self.clock.leading.time_at(self._link.now())
        if left < self.lead_time() + _RENEW_BEFORE:
            self._send_window(self.sent.path, brakes_at, braking=False)

    def repeat(self) -> None:
        """Send the last command again, if it is time."""
        channels = [channel for channel in self._link.channels if not channel.parked]
        is_due = bool(self._repeats) and self._link.now() >= self._repeats[0]
        if is_due:
            del self._repeats[0]
        elif not (self._may_repeat and any(channel.seems_lost for channel in channels)):
            return
        if not all(channel.is_confirmed for channel in channels):
            part = self._present_part(self.sent.command)
            deadline = self._deadline(self._change)
            self._send(part, self._change, self._brakes_from, deadline, repeated=True)

    def revert(self, sent: SentCommand) -> None:
        """Record that the controllers run this command, and not the last that was sent."""
        self.sent = sent
        self._repeats = []
        self._may_repeat = False

    def stand_still(self) -> None:
        """Record that the robot has stopped at the present pose."""
        time = self.time
        position = self.sent.command.sample([time])[0]
        at_rest = standstill(self._link.limits.joint_names, position, time - MEMORY, time)
        self.revert(SentCommand(at_rest, at_rest))

    def park(self, channel: Channel, position: Array) -> None:
        """Replace the trajectory of a controller that stands still by its own command, `position`.

        That moves nothing, so the gate has nothing to check.
        """
        pose = np.where(channel.joints, position, self.sent.command.sample([self.time])[0])
        self.sent = self.sent.holding(channel.joints, pose)
        channel.parked = True
        points = State.at_rest(pose).rows[:, None]
        hold = Trajectory.through(self._link.limits.joint_names, [self.time], points)
        self._link.send(Command(hold, self.time, deadline=np.inf, recipient=channel))

    def latest_time(self, now: float) -> float:
        """Return the furthest path time that the robot can have reached."""
        return self.clock.time_at(now) + (_CYCLE if self.clock.speed == 1 else np.inf)

    def is_too_late(self, change: float) -> bool:
        """Whether a message could no longer arrive before this path time."""
        return change < np.inf and self._link.now() > self._deadline(change)

    def _observed_latency(self) -> float:
        observed = _LATENCY_MARGIN * self._link.clock.high_latency()
        return observed + self._link.properties.min_lead_time

    def _allowed_latency(self) -> float:
        """Return what a plan leaves for a message to arrive, however quick the link has been."""
        return max(self._timing.latency, self._observed_latency())

    def _deadline(self, change: float, min_latency: float = 0.0) -> float:
        """Return the last moment at which to send a message with this change."""
        now = self._link.now()
        seconds_left = self.clock.leading.seconds_until(change, now)
        return now + seconds_left - max(self._observed_latency(), min_latency)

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
        self.previous = self.sent
        self.sent = SentCommand(path, command, stop)
        self._change = change
        self._brakes_from = brakes_from
        self._plan_repeats(change)
        return True

    def _end_of_window(self, path: Trajectory, change: float) -> float:
        time = self.time
        last = int(path.times.searchsorted(time)) + self._link.properties.max_points
        fitting = path.times[last] if last < len(path.times) else np.inf
        horizon = self._timing.horizon * max(self.clock.speed, STANDING_SCALING)
        if any(channel.jolts for channel in self._link.channels):
            horizon = np.inf  # each window is a jolt, so there are as few as can be
        shortest = time + self.lead_time() + _RENEW_BEFORE + _MIN_WINDOW
        end = max(min(fitting, time + horizon), shortest, change)
        return clear_of_points(path, end) if end < path.times[-1] else np.inf

    def _present_part(self, command: Trajectory) -> Trajectory:
        time = self.time
        begin = clear_of_points(command, time - OVERLAP - self._link.clock.min_latency)
        end = float(command.times[-1])
        arrival = self.clock.leading.time_at(self._link.now()) + self.lead_time()
        if end < arrival + _FINAL_HOLD:
            end = arrival + 2 * _FINAL_HOLD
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
        if not self._link.send(Command(trajectory, handover, deadline, repeated)):
            return False
        self.expires = float(trajectory.times[-1])
        return True

    def _plan_repeats(self, change: float) -> None:
        self._repeats = []
        self._may_repeat = self._link.properties.lossy
        if self._may_repeat:
            now = self._link.now()
            latest = self._deadline(change, self._timing.latency)
            gap = min(max(latest - now, 0.0), _RENEW_BEFORE) / (_REPEATS + 2)
            self._repeats = [now + gap * count for count in range(1, _REPEATS + 1)]
