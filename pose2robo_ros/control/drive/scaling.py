"""Keep the path's clock with a controller whose speed is scaled.

At full speed the clock needs no help, since each stamp sets the controller's. Joint states move it
only when they show a robot that keeps to its path and falls further behind than any servo lags.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import nearest_turn
from .feedback import Reading
from .link import DriveLink, Reference
from .measured import Measured
from .monitor import SERVO_LAG, TrackingMonitor
from .path_clock import PathClock
from .progress import NOTICEABLE, Progress
from .sender import MEMORY, Sender

_MAX_LAG = 0.2  # s: a servo's, and the error of the estimate
_FULL_SPEED = 0.97  # an estimate above this is 1 with some noise
_SLOWEST = 0.05  # a robot that seems slower still has a blocked joint
_OFF_PATH_SHARE = 0.1  # of its distance from the command, that a slowed robot may be off the path
_TELLING_SPEED = 0.05  # rad/s: a slower set-point says too little of the time
_JITTER = 0.001  # s
_MAX_CLOCK_ERROR = 0.05  # s: a larger error has some other cause
_SEARCH_GRID = 0.001  # s
_SEARCH_BIAS = 1e-4  # rad for each second back: of equal poses, the latest is taken
_STALL_SECONDS = 0.05  # between two ticks


class Timekeeper:
    """Sets the sender's clock during one motion, which begins at rest at `start`.

    `progress` is None where the joint states are not needed to tell the time. That is so if the
    controller reports its speed, if we sample the command ourselves, and if the command does not
    run to its end (`runs_through`) but is replaced at every tick.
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
        self.progress: Progress | None = None
        if runs_through and not link.properties.sampled:
            self.progress = Progress(link.limits, sender.clock, start)

    def wait_out_stall(self) -> float:
        """A robot that gets one pose at a time has waited for us, so the path must wait too.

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
        """Since the last call."""
        seen = self._clock_steps
        self._clock_steps = self._link.clock.steps
        return self._clock_steps != seen

    def update(self, reading: Reading, trusted: bool, on_path: bool) -> None:
        """`on_path` is False in a brake: one that was lost would look like a fast clock."""
        sender = self._sender
        reference = self._link.reference()
        if reference is not None and reference.speed is not None:
            self.progress = None
            if reference.speed != sender.clock.speed:
                time = sender.clock.time_at(reference.at)
                sender.clock = PathClock(reference.at, time, reference.speed)
            if on_path and reference.moving:
                self._follow_set_points(reference)
        elif self.progress is not None and trusted:
            measured = reading.measured
            latest = sender.latest_time(float(measured.times.max()))
            self.progress.update(sender.sent.command, latest, measured, self._monitor.monitored)
            self._follow_joint_states(self.progress, measured)

    def is_falling_behind(self) -> bool:
        """Until it is clear why, a new window might make the robot jump ahead."""
        if self.progress is None:
            return False
        time = self._sender.clock.time_at(self.progress.at)
        if time - self.progress.time <= 2 * SERVO_LAG:
            return False
        matched, told = self._sender.sent.command.sample([self.progress.time, time])
        return bool((np.abs(told - matched) > self._monitor.goal).any())

    def find_set_point(self) -> None:
        """Set the clock back to where the controller is, if it reports that but not its speed.

        Call before a brake. Joint states take up to seconds to prove that a robot is slowed, and a
        brake from where it would be at full speed would throw it ahead.
        """
        reference = self._link.reference()
        if self.progress is None or reference is None:
            return
        clock = self._sender.clock
        back = np.arange(0.0, MEMORY, _SEARCH_GRID)
        times = clock.time_at(reference.at) - back
        misses = self._sender.sent.command.sample(times) - reference.positions
        distances = np.nanmax(np.abs(misses) / self._link.limits.per_radian, axis=1)
        best = int((distances + _SEARCH_BIAS * back).argmin())
        if back[best] > _MAX_CLOCK_ERROR and distances[best] < NOTICEABLE < distances[0]:
            self._sender.clock = PathClock(reference.at, float(times[best]), clock.speed)

    def _follow_set_points(self, reference: Reference) -> None:
        """A clock that is off by e shows as a miss of e times the velocity: fit e to that."""
        clock = self._sender.clock
        per_radian = self._link.limits.per_radian
        time = clock.time_at(reference.at)
        position, velocity, _ = self._sender.sent.command.states(time) / per_radian
        told = np.isfinite(reference.positions)
        miss = (reference.positions / per_radian - position)[told]
        velocity = velocity[told]
        if np.linalg.norm(velocity) < _TELLING_SPEED:
            return
        error = float(velocity @ miss / (velocity @ velocity))
        unexplained = np.abs(miss - velocity * error).max()
        # At full speed, a clock that is left alone gives each message the same stamp as the last.
        least = _JITTER if clock.speed == 1 else 0.0
        if least < abs(error) < _MAX_CLOCK_ERROR and unexplained < NOTICEABLE:
            self._sender.clock = PathClock(reference.at, time + error, clock.speed)

    def _follow_joint_states(self, progress: Progress, measured: Measured) -> None:
        if not progress.advancing or progress.speed < _SLOWEST:
            return
        speed = 1.0 if progress.speed > _FULL_SPEED else progress.speed
        is_known_to_be_scaled = self._sender.clock.speed != 1
        if is_known_to_be_scaled or (speed < 1 and self._is_behind_on_path(progress, measured)):
            self._sender.clock = PathClock(progress.at, progress.time, speed)

    def _is_behind_on_path(self, progress: Progress, measured: Measured) -> bool:
        time = self._sender.clock.time_at(progress.at)
        if time - progress.time < _MAX_LAG:
            return False
        limits = self._link.limits
        poses = self._sender.sent.command.sample([progress.time, time])
        misses = nearest_turn(measured.positions, poses, limits.continuous) - poses
        off_path, off_command = np.linalg.norm(misses / limits.per_radian, axis=1)
        return bool(off_path <= _OFF_PATH_SHARE * off_command + NOTICEABLE)
