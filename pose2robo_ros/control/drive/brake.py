"""One stop, from sending it until the controllers are seen to have taken it."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...trajectory.safety.braking import Stop, stop_along
from .channel import STANDING_SCALING, Channel
from .feedback import Reading
from .link import DriveLink
from .monitor import TrackingMonitor
from .scaling import Timekeeper
from .sender import Sender, SentCommand

_MAX_TRIES = 3
_MAX_LATE_PLANS = 200  # ticks in which no brake could be sent in time
# Joint states within this fraction of the tracking tolerance count as on a curve.
_OFF_CURVE = 1 / 3
# A brake counts as lost if the robot is this many times nearer to the old curve.
_CLEARLY_NEARER = 4
_PARK_INTERVAL = 0.1  # s between the messages that tell a controller to stay where it is
_MAX_PARK_MESSAGES = 20
_BLIND_PARK_MESSAGES = 3  # to a controller that does not say which message it runs


class Brake:
    """Stops the motion that `sender` is sending. Call `send` once, and then `step` at every tick.

    A controller that moves gets a brake along the path. One that stands still is parked: its
    trajectory is replaced by its present pose, so that nothing of ours can start it again later.

    Args:
        urgent: Stop as soon as the limits allow, with no reserve for a late message.

    Attributes:
        is_missed: The robot is still on a command from before the brake.
        is_pending: A controller may yet move on, so the stop must not be called done.
        failure: Why the robot could not be stopped; empty if it could.
    """

    def __init__(
        self,
        link: DriveLink,
        sender: Sender,
        monitor: TrackingMonitor,
        timekeeper: Timekeeper,
        urgent: bool = False,
    ) -> None:
        self._link = link
        self._sender = sender
        self._monitor = monitor
        self._timekeeper = timekeeper
        self._urgent = urgent
        self.is_missed = False
        self.is_pending = False
        self.failure = ""
        self._tries = 0
        self._late_plans = 0
        self._stop: Stop | None = None  # None until it has gone out
        self._earlier: list[SentCommand] = []  # what a controller may run if it never got the brake
        self._extra_lead_time = 0.0
        self._park_times: dict[Channel, list[float]] = {}
        self._all_parked_at: float | None = None  # the path time, once no controller is left

    def path_time(self, time: float) -> float:
        """Return how far along the path the robot is, at this time of the path's clock."""
        if self._all_parked_at is not None:
            time = min(time, self._all_parked_at)
        if self._stop is None or time < self._stop.trajectory.times[0]:
            return time
        return float(self._stop.time_map.clip_time(time))

    def send(self) -> None:
        """Send the brake, unless it has gone. If planning took too long, the next call has more."""
        self.park_standing_controllers()
        if self._stop is not None or self._all_parked_at is not None:
            return
        sender = self._sender
        before = sender.sent
        earlier = [before, sender.previous]
        time = sender.earliest_change(self._extra_lead_time, self._urgent)
        if time >= before.brakes_at:  # the brake at the end of the window comes first
            self._stop = before.stop
            sender.revert(SentCommand(before.command, before.command))
            return
        began = self._link.now()
        path = before.command if before.stop is None else before.path
        stop = stop_along(path, time, self._link.limits, self._urgent)
        if self._changes_nothing(stop):
            self._stop = stop
            self._earlier = [sender.previous]
        elif sender.change(stop.trajectory, braking=True):
            self._stop = stop
            self._earlier = earlier
            self._tries += 1
        else:
            self._extra_lead_time = 2 * (self._link.now() - began)
            self._late_plans += 1
            if self._late_plans > _MAX_LATE_PLANS:
                self.failure = "no brake could be sent in time"

    def step(self, reading: Reading, trusted: bool) -> None:
        """See whether the brake was taken, and send another if it was lost.

        A brake that is only late must not be followed by a second one, from further along: the
        command would step back, and then forth. So the next goes only when the first has expired.
        """
        self.is_missed = False
        self.send()
        channels = [channel for channel in self._link.channels if not channel.parked]
        for earlier in self._earlier:
            missed = [each for each in channels if self._runs(earlier, each, reading, trusted)]
            if not missed:
                continue
            self.is_missed = self.is_pending = True
            was_never_sent = all(channel.is_given_up for channel in channels)
            if was_never_sent or self._sender.time >= self._sender.expires:
                self._try_again(earlier, missed)
            return

    def park_standing_controllers(self) -> None:
        """Park each controller that would run a brake only later, perhaps long after we have gone.

        That is one whose speed scaling is 0, and one that our messages have not reached yet.
        """
        self.is_pending = False
        channels = self._link.channels
        for channel in channels:
            self._park(channel)
        if self._all_parked_at is None and channels and all(each.parked for each in channels):
            self._all_parked_at = self._sender.time
            self._earlier = []
            self._sender.stand_still()

    def _changes_nothing(self, stop: Stop) -> bool:
        """Return whether the command stops as soon by itself, so that a brake would only jolt."""
        sent = self._sender.sent
        is_scaled = any(channel.is_scaled for channel in self._link.channels)
        times = stop.trajectory.times
        runs_out = stop.time_map.clip_time(float(times[-1])) >= sent.command.times[-1] - 1e-9
        return bool(is_scaled and sent.stop is None and runs_out)

    def _runs(
        self, earlier: SentCommand, channel: Channel, reading: Reading, trusted: bool
    ) -> bool:
        """Return whether this controller has missed the brake, and is on this earlier command."""
        monitor = self._monitor
        report = channel.report()
        if channel.is_confirmed and not channel.is_given_up:
            return False
        if channel.seems_lost and not monitor.diverged(earlier.command, channel).any():
            return True  # where the path stands still, only the controller's report shows it
        if report is not None:
            seen = monitor.as_measured(report)
            bound = monitor.goal
        elif trusted and reading.moving.any():
            seen = reading.measured
            bound = _OFF_CURVE * monitor.tracking
        else:
            return False

        def distance_from(sent: SentCommand) -> float:
            misses = monitor.misses(sent.command, channel.clock, seen)
            return float((np.abs(misses) / bound)[channel.joints].max())

        off_brake = distance_from(self._sender.sent)
        if off_brake <= 1:
            return False
        if distance_from(earlier) < off_brake / _CLEARLY_NEARER:
            return True
        is_moving = report is not None and report.moving
        return is_moving and self._timekeeper.relocate(channel, earlier.command)

    def _try_again(self, earlier: SentCommand, missed: list[Channel]) -> None:
        """Brake these controllers anew, from the command that they are on. The others stay."""
        joints = np.any([channel.joints for channel in missed], axis=0)
        stopped_at = self._sender.sent.command.positions[-1]
        self._sender.revert(earlier.holding(~joints, stopped_at))
        self._earlier = []
        self._stop = None
        if self._tries >= _MAX_TRIES:
            self.failure = f"the robot did not stop after {self._tries} brakes"
            return
        for channel in missed:
            channel.is_given_up = False
        self.send()

    def _park(self, channel: Channel) -> None:
        report = channel.report()
        if report is None or report.scaling is None or channel.is_taken_away:
            return
        is_behind = channel.is_starting or channel.has_failed_to_start
        is_behind |= channel.is_given_up and not report.moving
        if not (channel.parked or is_behind or report.scaling <= STANDING_SCALING):
            return
        times = self._park_times.setdefault(channel, [])
        is_blind = not channel.reports_time
        if times and (channel.is_confirmed or (is_blind and len(times) >= _BLIND_PARK_MESSAGES)):
            return
        self.is_pending = True
        now = self._link.now()
        if times and now < times[-1] + _PARK_INTERVAL:
            return
        if len(times) >= _MAX_PARK_MESSAGES:
            self.failure = f"{channel.traits.name} took no stop, and may yet move"
            return
        times.append(now)
        position: Array = report.output
        self._sender.park(channel, position)
        self._earlier = [each.holding(channel.joints, position) for each in self._earlier]
