"""One trajectory controller as the drive sees it: its own clock, and the messages that it gets."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...trajectory.curve.trajectory import Trajectory
from .handover import Handover, Message, blended, from_time, in_message_time, relative
from .path_clock import PathClock
from .progress import NOTICEABLE
from .robot_clock import RobotClock

SCALING_TOLERANCE = 0.01  # a speed scaling this near to 1 jolts nothing
STANDING_SCALING = 0.01  # at this speed scaling or less, a controller is as good as at rest
START_TIMEOUT = 2.0  # s for a controller to take up the first message of a motion
_CLOCK_JITTER = 5e-4  # s between a controller's two readings of the time in one cycle
_LOST_AFTER = 0.05  # s: a message that is not running by then is repeated, even if that jolts
_SECONDS_PER_POINT = 3e-5  # to build, send and read one point of a message
_END_MARGIN = 0.05  # s before a message's end, from which a new stamp may be the final hold's
_REMEMBERED_STAMPS = 100


@dataclass(frozen=True, eq=False)
class Command:
    """A trajectory that has passed the gate. Its times are path times.

    It begins a little in the past, repeats the command before it until `change`, and ends at rest.

    Attributes:
        deadline: The node time after which it might arrive too late, and must not be sent.
        repeated: It only repeats the last command, in case that was lost.
        recipient: The one controller that is to get it; by default all do.
    """

    trajectory: Trajectory
    change: float
    deadline: float
    repeated: bool = False
    recipient: Channel | None = None


@dataclass(frozen=True, eq=False)
class Report:
    """A controller's `controller_state` at the node time `at`.

    The arrays are over the drive's joints, and NaN for those of other controllers.

    Attributes:
        positions, velocities: Its reference.
        output: What it wrote to the hardware.
        scaling: Its speed scaling, or None if it does not say.
        stamp_ns: The start of the trajectory that it runs, on the robot's clock, or None if it does
            not say. For a message with stamp zero, that is when it was taken up.
        elapsed: Its scaled time along that trajectory, in seconds.
    """

    at: float
    positions: Array
    velocities: Array
    output: Array
    scaling: float | None = None
    stamp_ns: int | None = None
    elapsed: float = 0.0

    @property
    def moving(self) -> bool:
        return bool((np.abs(self.velocities) > 0).any())


@dataclass(frozen=True, eq=False)
class ControllerTraits:
    """What a controller's version and parameters allow.

    Attributes:
        queues: It follows its old trajectory until a future stamp (`allow_trajectory_replacement`).
        period: Its exact control period in seconds, or 0 if that is unknown.
        relative_obstacle: Returns what would let it take `Handover.RELATIVE`; empty if it can.
        latency: The seconds that a small message takes at least to reach it.
        goal_tolerances: Its own, over the drive's joints; 0 where it has none.
    """

    name: str
    queues: bool = False
    period: float = 0.0
    relative_obstacle: Callable[[], str] = str
    latency: float = 0.0
    goal_tolerances: Array | float = 0.0


@dataclass(frozen=True, eq=False)
class _Sent:
    """A message that was sent, with its time and stamp.

    `stamp_ns` is 0 for stamp zero. `stamp_before` is that of the message that was running then.
    """

    message: Message
    at: float
    stamp_ns: int
    stamp_before: int | None


class Channel:
    """Composes one controller's messages, and follows its clock through its reports.

    Use it from the drive's thread only.

    Attributes:
        joints: A mask over the drive's joints.
        report: Returns the controller's newest report, or None if there is no fresh one.
        clock: Where on the path this controller is.
        pace: Its messages run at this part of the path's speed, to keep step with a slower
            controller.
        parked: It has been told to stay where it is, and gets no more of this motion.
        is_given_up: It runs something that is not ours, so a command would make it jump.
        is_taken_away: It has aborted or has another sender, so it must not even be parked.
        is_starting: It has not yet taken up this motion, so `clock` waits for it.
        is_confirmed: It has been seen to run the newest message.
    """

    def __init__(
        self,
        traits: ControllerTraits,
        joints: Array,
        robot_clock: RobotClock,
        report: Callable[[], Report | None],
    ) -> None:
        self.traits = traits
        self.joints = joints
        self.report = report
        self._robot_clock = robot_clock
        self._stamps: deque[int] = deque(maxlen=_REMEMBERED_STAMPS)
        self._has_reported_time = False
        self.begin(PathClock(0.0, 0.0), pace=1.0)

    def begin(self, clock: PathClock, pace: float) -> None:
        """Start a new motion on this clock."""
        self.clock = clock
        self.pace = pace
        self.parked = False
        self.is_given_up = False
        self.is_taken_away = False
        self.has_failed_to_start = False
        self._newest: _Sent | None = None
        self._copies: list[_Sent] = []  # the newest message, and those that it only repeats
        self._start_origin: float | None = None
        self.is_confirmed = False
        self.is_starting = self._reads_clock(self.report())
        self._start_deadline = clock.at + START_TIMEOUT

    @property
    def scaling(self) -> float:
        """The controller's speed scaling, as last known."""
        return self.clock.speed / self.pace

    @property
    def is_scaled(self) -> bool:
        """Whether its speed scaling is other than 100%."""
        return abs(self.scaling - 1) > SCALING_TOLERANCE

    @property
    def jolts(self) -> bool:
        """Whether a new message would now step the command, because of speed scaling."""
        return self.is_scaled and bool(self.scaling_obstacle())

    @property
    def reports_time(self) -> bool:
        """Whether its reports say which message it runs, and how far along it is."""
        self._has_reported_time |= self._reads_clock(self.report())
        return self._has_reported_time

    @property
    def seems_lost(self) -> bool:
        """Whether the newest message is overdue, by the controller's own reports."""
        return not self.is_confirmed and self.still_runs_older_message(after=_LOST_AFTER)

    def is_bridging(self, now: float) -> bool:
        """Whether it is still on its way from its own last command to the newest message's path."""
        sent = self._newest
        if sent is None or sent.message.handover is not Handover.RELATIVE or self.seems_lost:
            return False
        return self.clock.time_at(now) < sent.message.origin + sent.message.exact_from * self.pace

    def scaling_obstacle(self) -> str:
        """Say why a trajectory cannot be replaced smoothly under scaling; empty if it can."""
        if self.traits.queues:
            return ""
        if obstacle := self.traits.relative_obstacle():
            return obstacle
        if not self.reports_time:
            return "update it: this version does not report its trajectory's time"
        return ""

    def still_runs_older_message(self, after: float = 0.0) -> bool:
        """Whether a report from `after` seconds after the newest message shows it not taken up."""
        report = self.report()
        sent = self._newest
        if sent is None or report is None or not self._reads_clock(report):
            return False
        return report.at >= sent.at + after and report.stamp_ns == sent.stamp_before

    def update(self, report: Report) -> bool:
        """Set the clock from a report. Returns whether more than its speed is known by that."""
        if report.scaling is not None and report.scaling * self.pace != self.clock.speed:
            time = self.clock.time_at(report.at)
            self.clock = PathClock(report.at, time, report.scaling * self.pace)
        sent = self._newest
        if sent is None or not self._reads_clock(report):
            return False
        running = [each for each in self._copies if self._is_running(each, report)]
        if running:
            self.is_confirmed = True
            self.is_starting = False
            self._read_clock(running[-1].message, report)
        elif self.is_starting and report.at > self._start_deadline:
            self.is_starting = False
            self.has_failed_to_start = True
        elif self.is_starting and self.clock.time_at(report.at) > sent.message.origin:
            self.clock = PathClock(report.at, sent.message.origin, self.clock.speed)
        return True

    def compose(self, command: Command, now: float) -> Message | None:
        """Make this controller's message for a command, or None if it is to get none."""
        whole = command.trajectory
        if command.recipient is self:
            return Message(in_message_time(whole, whole.times[0], 1.0), 0.0, Handover.FROM_REST)
        if command.recipient is not None or self.parked or self.is_given_up:
            return None
        handover = self._choose_handover()
        if command.repeated and not self._needs_repeat(handover, whole, now):
            return None
        if handover is Handover.JOIN:
            origin = float(whole.times[0])
        elif handover is Handover.QUEUE:
            origin = command.change
        else:
            delay = self.traits.latency + self.traits.period / 2
            origin = self.clock.time_at(now + delay + _SECONDS_PER_POINT * len(whole.times))
        if handover is Handover.FROM_REST:
            # All messages before the start have one origin, since any may be the one that runs.
            if self._start_origin is None:
                self._start_origin = min(origin, 0.0)
            origin = self._start_origin
        curve = in_message_time(whole, origin, self.pace)
        if handover is Handover.RELATIVE:
            curve = relative(curve, self.traits.period, self.scaling)
        elif handover is Handover.BLEND:
            curve = blended(curve)
        elif handover is not Handover.JOIN:
            curve = from_time(curve, 0.0)
        return Message(curve, origin, handover)

    def dispatch(self, message: Message, now: float, arrival: float, repeated: bool) -> int:
        """Note that a message leaves `now`, and return its stamp in nanoseconds.

        `arrival` is the cycle in which it should be taken up. At full speed the stamp is the same
        for any `arrival`, so lateness does no harm.
        """
        stamp_ns = 0
        if message.is_stamped:
            if message.handover is Handover.JOIN:
                start = arrival - (self.clock.time_at(arrival) - message.origin) / self.pace
            else:
                start = arrival + self.clock.seconds_until(message.origin, arrival)
            # Simulated time may have only just begun, and a stamp cannot be negative.
            stamp_ns = max(round(self._robot_clock.stamp(start) * 1e9), 1)
            while stamp_ns in self._stamps:  # the stamp is how reports name a message
                stamp_ns += 1
            self._stamps.append(stamp_ns)
        report = self.report()
        self._newest = _Sent(message, now, stamp_ns, report.stamp_ns if report else None)
        self._copies = [*self._copies, self._newest] if repeated else [self._newest]
        self.is_confirmed = False
        return stamp_ns

    def _reads_clock(self, report: Report | None) -> bool:
        """Return whether the controller's clock can be read from this report.

        A controller that queues rewrites the stamps, so its reports identify no message.
        """
        if report is None or report.stamp_ns is None or report.scaling is None:
            return False
        return not self.traits.queues and self._robot_clock.offset is not None

    def _choose_handover(self) -> Handover:
        if self._robot_clock.offset is None:
            return Handover.BLEND
        if self.traits.queues:
            return Handover.QUEUE
        if self.is_starting:
            return Handover.FROM_REST
        # A stamp needs the controller's clock, which is unknown until a relative message is seen.
        sent = self._newest
        is_open = sent is not None and sent.message.handover is Handover.RELATIVE
        if (self.is_scaled or (is_open and not self.is_confirmed)) and not self.scaling_obstacle():
            return Handover.RELATIVE
        return Handover.JOIN

    def _needs_repeat(self, handover: Handover, whole: Trajectory, now: float) -> bool:
        if self.is_confirmed:
            return False
        if handover is Handover.BLEND:  # it starts from its own state, so even a repeat jolts
            return not whole.state(self.clock.time_at(now)).velocity.any()
        is_harmless = handover in (Handover.JOIN, Handover.QUEUE) and not self.jolts
        return is_harmless or not self._reads_clock(self.report()) or self.seems_lost

    def _is_running(self, sent: _Sent, report: Report) -> bool:
        if sent.stamp_ns:
            return report.stamp_ns == sent.stamp_ns
        return report.stamp_ns != sent.stamp_before and report.stamp_ns not in self._stamps

    def _read_clock(self, message: Message, report: Report) -> None:
        if self.parked:
            return
        if not message.is_stamped and not self._is_on(message, report):
            return
        assert report.stamp_ns is not None and self._robot_clock.offset is not None
        began = report.stamp_ns * 1e-9 + self._robot_clock.offset
        if report.scaling == 1 and abs(report.at - began - report.elapsed) < _CLOCK_JITTER:
            self.clock = PathClock(began, message.origin, self.pace)
        else:
            time = message.origin + report.elapsed * self.pace
            self.clock = PathClock(report.at, time, self.clock.speed)

    def _is_on(self, message: Message, report: Report) -> bool:
        """Return whether the controller's reference lies on this message.

        The stamp cannot tell, because any trajectory may have a stamp of zero.
        """
        curve = message.trajectory
        expected = (self.clock.time_at(report.at) - message.origin) / self.pace
        if expected > curve.times[-1] - _END_MARGIN:
            return False
        if report.elapsed < message.exact_from:
            # While it blends in, its pose is off the path. But a hold would not be moving.
            return report.moving
        misses = np.abs(curve.sample(float(report.elapsed)) - report.positions)
        return not (misses > NOTICEABLE / 2).any()
