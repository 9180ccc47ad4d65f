"""Keep the path's clock in step with controllers whose speed is scaled.

The best source that a controller offers is used: its own trajectory time (see `channel`), else its
scaling and its reference, else the joint states. Those move the clock only when they show a robot
that keeps to its path and falls further behind than any servo lags.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import nearest_turn
from ...trajectory.curve.trajectory import Trajectory
from .channel import SCALING_TOLERANCE, STANDING_SCALING, Channel, Report
from .feedback import Reading
from .link import DriveLink
from .measured import Measured
from .monitor import SERVO_LAG, TrackingMonitor
from .path_clock import PathClock
from .progress import NOTICEABLE, Progress
from .sender import MEMORY, Sender

_MAX_LAG = 0.2  # s: a servo's, and the error of the estimate
_FULL_SPEED = 0.97  # an estimate above this is 1 with some noise
_MIN_SPEED = 0.05  # a robot that seems slower still has a blocked joint
_OFF_PATH_SHARE = 0.1  # of its distance from the command, that a slowed robot may be off the path
_MIN_VELOCITY = 0.05  # rad/s: a slower reference says too little of the time
_JITTER = 0.001  # s
_MAX_CLOCK_ERROR = 0.05  # s: a larger error has some other cause
_MAX_SPREAD = 0.05  # s of the path by which one controller may be ahead of another
_SEARCH_GRID = 0.001  # s
_SEARCH_BIAS = 1e-4  # rad for each second away: of equal states, the nearest is taken
_VELOCITY_WEIGHT = 0.05  # s: converts a difference of velocities to one of positions
_STALL_SECONDS = 0.05  # between two ticks


def reported_scalings(link: DriveLink) -> list[float | None]:
    """Return each channel's speed scaling, or None where the controller does not report it."""
    reports = [channel.report() for channel in link.channels]
    return [None if report is None else report.scaling for report in reports]


def scaling_refusal(link: DriveLink) -> str:
    """Say why no motion may start at the present speed scaling; empty if one may."""
    for channel, scaling in zip(link.channels, reported_scalings(link), strict=True):
        if scaling is None or abs(scaling - 1) <= SCALING_TOLERANCE:
            continue
        if scaling <= STANDING_SCALING:
            return (
                f"the speed scaling of {channel.traits.name} is 0; raise the speed slider, "
                "and look for a safeguard stop or a paused program"
            )
        if obstacle := channel.scaling_obstacle():
            return (
                f"{channel.traits.name} runs at a speed scaling of {scaling:.0%}, at which every "
                "stop would jolt the robot; set the scaling to 100% and slow the motion with "
                f"`limit_scale=`, or {obstacle}"
            )
    return ""


class Timekeeper:
    """Sets the clocks of the sender and its channels during one motion.

    Args:
        start: The pose at which the motion begins, at rest.
        runs_through: False if the command is replaced at every tick, and never runs to its end.

    Attributes:
        progress: None where the joint states are not needed to tell the time. That is so if a
            controller reports its scaling, if we sample the command ourselves, and in `live`.
    """

    def __init__(
        self,
        link: DriveLink,
        sender: Sender,
        monitor: TrackingMonitor,
        start: Array,
        runs_through: bool,
    ) -> None:
        self._link = link
        self._sender = sender
        self._monitor = monitor
        self._clock_steps = link.clock.steps
        self._last_tick = link.now()
        self._is_scaling_reported = False
        self.progress: Progress | None = None
        if runs_through and not link.properties.sampled:
            self.progress = Progress(link.limits, sender.clock, start)

    def wait_out_stall(self) -> float:
        """Hold the clock back over a late tick, since a robot that gets single poses has waited.

        Call at every tick. Returns the seconds that the robot has waited.
        """
        now = self._link.now()
        last_tick = self._last_tick
        self._last_tick = now
        if not self._link.properties.sampled or now - last_tick <= _STALL_SECONDS:
            return 0.0
        self._sender.clock = PathClock(now, self._sender.clock.time_at(last_tick))
        return now - last_tick

    def has_robot_clock_stepped(self) -> bool:
        """Whether the robot's clock has been set since the last call."""
        seen = self._clock_steps
        self._clock_steps = self._link.clock.steps
        return self._clock_steps != seen

    def update(self, reading: Reading, trusted: bool, on_path: bool) -> None:
        """Read the clocks. Call at every tick.

        Args:
            trusted: Whether the joint states can be believed.
            on_path: False in a brake, where one that was lost would look like a fast clock.
        """
        for channel in self._link.channels:
            report = None if channel.is_taken_away else channel.report()
            if report is None and not on_path and channel.scaling <= STANDING_SCALING:
                # A protective stop may zero the scaling and then deactivate the controller. Its
                # clock must not keep the brake from ending.
                now = self._link.now()
                channel.clock = PathClock(now, channel.clock.time_at(now), channel.pace)
            if report is None or report.scaling is None:
                channel.is_starting = False  # it may have started unseen
                continue
            self._is_scaling_reported = True
            if not channel.update(report) and on_path and report.moving:
                self._follow_reference(channel, report)
        if self._is_scaling_reported:
            self.progress = None
            self._combine_clocks()
        elif self.progress is not None and trusted:
            sender = self._sender
            measured = reading.measured
            latest = sender.latest_time(float(measured.times.max()))
            self.progress.update(sender.sent.command, latest, measured, self._monitor.monitored)
            self._follow_joint_states(self.progress, measured)

    def is_out_of_step(self) -> bool:
        """Whether the controllers have drifted apart, or one runs faster than was checked."""
        clock = self._sender.clock
        now = self._link.now()
        spread = clock.leading.time_at(now) - clock.time_at(now)
        return spread > _MAX_SPREAD or clock.leading.speed > 1 + SCALING_TOLERANCE

    def is_falling_behind(self) -> bool:
        """Whether the robot is behind for no known reason, so that a new window might jump."""
        if self.progress is None:
            return False
        time = self._sender.clock.time_at(self.progress.at)
        if time - self.progress.time <= 2 * SERVO_LAG:
            return False
        matched, commanded = self._sender.sent.command.sample([self.progress.time, time])
        return bool((np.abs(commanded - matched) > self._monitor.goal).any())

    def prepare_for_brake(self) -> None:
        """Find a controller that reports its reference but not its scaling.

        Joint states take up to seconds to prove that a robot is slowed, and a brake from where it
        would be at full speed would throw it ahead.
        """
        if self.progress is not None:
            for channel in self._link.channels:
                self.relocate(channel, self._sender.sent.command)

    def relocate(self, channel: Channel, command: Trajectory) -> bool:
        """Set a channel's clock to where its reference is on `command`, if that is elsewhere.

        Returns whether the clock was moved.
        """
        report = channel.report()
        if report is None:
            return False
        offsets = np.arange(-MEMORY, MEMORY, _SEARCH_GRID)
        times = channel.clock.time_at(report.at) + offsets
        positions, velocities, _ = command.states(times)
        misses = np.abs(positions - report.positions)
        misses += _VELOCITY_WEIGHT * np.abs(velocities * channel.pace - report.velocities)
        distances = np.nanmax(misses / self._link.limits.per_radian, axis=1)
        best = int((distances + _SEARCH_BIAS * np.abs(offsets)).argmin())
        is_found = distances[best] < 2 * NOTICEABLE < distances[len(times) // 2]
        if not is_found or abs(offsets[best]) < _MAX_CLOCK_ERROR:
            return False
        channel.clock = PathClock(report.at, float(times[best]), channel.clock.speed)
        if self._is_scaling_reported:
            self._combine_clocks()
        else:
            self._set_all_clocks(channel.clock)
        return True

    def _combine_clocks(self) -> None:
        clocks = [channel.clock for channel in self._link.channels if not channel.parked]
        if len(clocks) == 1:
            self._sender.clock = clocks[0]
        elif clocks:
            now = self._link.now()
            times = [clock.time_at(now) for clock in clocks]
            leading = PathClock(now, max(times), max(clock.speed for clock in clocks))
            self._sender.clock = replace(clocks[times.index(min(times))], ahead=leading)

    def _set_all_clocks(self, clock: PathClock) -> None:
        self._sender.clock = clock
        for channel in self._link.channels:
            channel.clock = clock

    def _follow_reference(self, channel: Channel, report: Report) -> None:
        """Fit the clock's error e, which shows as a miss of e times the velocity."""
        clock = channel.clock
        per_radian = self._link.limits.per_radian
        time = clock.time_at(report.at)
        position, velocity, _ = self._sender.sent.command.states(time) / per_radian
        known = np.isfinite(report.positions)
        miss = (report.positions / per_radian - position)[known]
        velocity = velocity[known]
        if np.linalg.norm(velocity) < _MIN_VELOCITY:
            return
        error = float(velocity @ miss / (velocity @ velocity))
        unexplained = np.abs(miss - velocity * error).max()
        # At full speed, a clock that is left alone gives each message the same stamp as the last.
        min_error = _JITTER if clock.speed == 1 else 0.0
        if min_error < abs(error) < _MAX_CLOCK_ERROR and unexplained < NOTICEABLE:
            channel.clock = PathClock(report.at, time + error, clock.speed)

    def _follow_joint_states(self, progress: Progress, measured: Measured) -> None:
        if not progress.advancing or progress.speed < _MIN_SPEED:
            return
        speed = 1.0 if progress.speed > _FULL_SPEED else progress.speed
        is_known_to_be_scaled = self._sender.clock.speed != 1
        if is_known_to_be_scaled or (speed < 1 and self._is_behind_on_path(progress, measured)):
            self._set_all_clocks(PathClock(progress.at, progress.time, speed))

    def _is_behind_on_path(self, progress: Progress, measured: Measured) -> bool:
        time = self._sender.clock.time_at(progress.at)
        if time - progress.time < _MAX_LAG:
            return False
        limits = self._link.limits
        poses = self._sender.sent.command.sample([progress.time, time])
        misses = nearest_turn(measured.positions, poses, limits.continuous) - poses
        off_path, off_command = np.linalg.norm(misses / limits.per_radian, axis=1)
        return bool(off_path <= _OFF_PATH_SHARE * off_command + NOTICEABLE)
