"""Detect that a robot is not following its command, and say why. Nothing here sends anything."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from ...model.arrays import Array
from ...model.errors import listing
from ...model.geometry.turns import nearest_turn
from ...trajectory.curve.trajectory import Trajectory
from .channel import Channel, Report
from .feedback import Reading
from .link import DriveLink
from .measured import Measured
from .path_clock import PathClock
from .progress import NOTICEABLE, Progress
from .settings import NodeSettings

SERVO_LAG = 0.15  # s that a robot may be behind its command without being off it
_SWEEP = np.linspace(-SERVO_LAG, 0.01, 9)  # s around a measurement in which it may match
_ON_PATH = 1 / 3  # of the tracking tolerance: a robot this near its path may just be slowed
_RESPONSE_SECONDS = 1.0  # by then, a joint that was told to move has begun to
_MAX_TICK = 0.05  # s: what a tick takes beyond this is a stall of our own
_MISSED_MOVES = 2.5  # intervals between a joint's moves, after which it has come to a halt


class Cause(Enum):
    """The kind of a fault, which decides how the robot is stopped."""

    FALSE_STATES = auto()  # stale, frozen or impossible, so that they cannot be acted on
    IGNORED = auto()  # joints never moved, as after a rejected trajectory
    TRACKING = auto()  # a joint is not where it was told to be
    OTHER = auto()


@dataclass(frozen=True)
class Fault:
    """Why a motion was ended. `time` is the path time at which it happened, if it has one."""

    what: str
    details: str = ""
    cause: Cause = Cause.OTHER
    time: float | None = None

    def message(self, where: str = "") -> str:
        """Return the text for the user. `where` names the place, as in "at frame 12"."""
        heading = f"{self.what} {where}".strip()
        return f"{heading}: {self.details}" if self.details else heading

    def and_also(self, words: str) -> Fault:
        """Return the same fault with these words added to its end."""
        if not words:
            return self
        if not self.details:
            return replace(self, what=f"{self.what}; {words}")
        return replace(self, details=f"{self.details}; {words}")


class TrackingMonitor:
    """Compares joint states with the command. All arrays are (joints,), in rad or m.

    Attributes:
        monitored: A mask of the joints that have to follow.
        tracking: Each joint's tolerance in motion.
        goal: Each joint's tolerance at rest.
        arrival: The same at a motion's end, where a controller may allow more for its servos' sag.
        errors: The newest signed tracking errors; NaN where a joint was not checked.
        worst: The largest error so far, in rad.
        unmoved: A mask of the joints that have never moved.
    """

    def __init__(self, link: DriveLink, settings: NodeSettings) -> None:
        limits = link.limits
        monitored = link.monitored
        self.limits = limits
        self._stale_after = settings.stale_after
        self.monitored = monitored
        self.tracking = settings.tracking_tolerance * limits.per_radian
        self.goal = settings.goal_tolerance * limits.per_radian
        self.arrival = self.goal
        for channel in link.channels:
            self.arrival = np.maximum(self.arrival, channel.traits.goal_tolerances)
        self.errors = np.full(len(monitored), np.nan)
        self.worst = 0.0
        self.unmoved = monitored.copy()
        self._start = np.zeros(len(monitored))
        self._travelled = np.zeros(len(monitored))
        self._began = np.inf
        self._ticks: deque[tuple[float, float]] = deque()  # node time, and seconds awake by then

    def begin(self, now: float, position: Array) -> None:
        """Begin a motion, from this measured pose."""
        self._began = now
        self._start = position
        self._travelled = np.zeros(len(position))

    def is_outdated(self, now: float, measured: Measured) -> bool:
        """Whether some joint state is too old to act on, whoever is to blame."""
        return bool((now - measured.times > self._stale_after).any())

    def staleness(self, now: float, measured: Measured) -> Fault | None:
        """Return the fault if joint states have stopped coming. Call at every tick.

        Only the time in which this process ran counts, so its own stall is not blamed on the robot.
        """
        ticks = self._ticks
        last_tick, awake = ticks[-1] if ticks else (now, 0.0)
        awake += min(now - last_tick, _MAX_TICK)
        ticks.append((now, awake))
        while len(ticks) > 1 and ticks[1][1] <= awake - self._stale_after:
            ticks.popleft()
        first_tick, awake_then = ticks[0]
        stale = measured.older_than(self._stale_after - (awake - awake_then), first_tick)
        if not stale:
            return None
        return Fault(
            f"the joint states of {listing(stale)} went stale (none for {self._stale_after:g} s); "
            "check the robot's driver and the network, or raise `stale_after=`",
            cause=Cause.FALSE_STATES,
        )

    def jump(self, reading: Reading) -> Fault | None:
        """Return the fault if a joint state has jumped since the last motion began."""
        jumped = reading.jumped_at > self._began
        if not (jumped & self.monitored).any():
            return None
        return Fault(
            "false joint states",
            f"{self.names(jumped)} jumped faster than a joint can move; check the robot's driver",
            Cause.FALSE_STATES,
        )

    def misses(self, command: Trajectory, clock: PathClock, measured: Measured) -> Array:
        """Return each joint's distance from the nearest value commanded within a servo's lag."""
        known = measured.times[np.isfinite(measured.times)]
        moments = np.concatenate([known.min() + _SWEEP, known.max() + _SWEEP[-2:]])
        times = clock.time + clock.speed * (moments - clock.at)
        if clock.ahead is not None:  # some joints are further along, on another controller
            furthest = clock.ahead.time_at(moments[-1])
            times = np.concatenate([times, np.linspace(times[-1], furthest, len(_SWEEP))])
        swept = command.sample(times)
        least = swept.min(axis=0)
        most = swept.max(axis=0)
        position = self.near(measured.positions, (least + most) / 2)
        return np.asarray(np.where(self.monitored, position - np.clip(position, least, most), 0.0))

    def diverged(self, command: Trajectory, channel: Channel) -> Array:
        """Return a mask of the joints whose reference is not on `command`.

        None is set unless the controller says enough, and should be on the path by now.
        """
        report = channel.report()
        none = np.zeros(len(self.monitored), dtype=bool)
        if report is None or report.scaling is None or channel.is_starting:
            return none
        if channel.clock.time_at(report.at) < 0 or channel.is_bridging(report.at):
            return none
        misses = self.misses(command, channel.clock, self.as_measured(report))
        return np.asarray(np.abs(misses) > self.goal)

    def as_measured(self, report: Report) -> Measured:
        """Return a controller's reference in the form of joint states."""
        zeros = np.zeros_like(report.positions)
        return Measured(self.limits.joint_names, report.positions, zeros, zeros + report.at)

    def following(
        self, command: Trajectory, clock: PathClock, reading: Reading, progress: Progress | None
    ) -> Fault | None:
        """Return the fault if the robot is not following. With `progress`, it may be slowed."""
        measured = reading.measured
        time = clock.time_at(float(measured.times.max()))
        misses = self.misses(command, clock, measured)
        travel = self._travel_since_halt(command, clock, reading)
        errors = np.maximum(np.abs(misses), travel)
        overdue = time - _RESPONSE_SECONDS  # the robot must have got this far
        if progress is not None:
            matched, due = command.sample([progress.time, progress.due])
            position = self.near(measured.positions, matched)
            off_path = (position - matched) * self.monitored
            if (np.abs(off_path) < _ON_PATH * self.tracking).all():
                # It may be slowed, so it need keep only to its path and the pace that it has shown.
                errors = np.minimum(errors, np.maximum(np.abs(off_path), np.abs(position - due)))
                # But a joint that kept up until it halted is blocked, and not slowed.
                kept_up = clock.time_at(reading.moved_at.max()) - progress.time < SERVO_LAG
                errors = np.maximum(errors, travel * kept_up)
                misses = np.where(np.abs(off_path) < np.abs(misses), off_path, misses)
                overdue = min(overdue, max(progress.due, progress.time - _RESPONSE_SECONDS))
        self.record(misses)

        idle = self._idle_joints(measured)
        if idle.any():
            asked = np.abs(command.sample([overdue])[0] - self._start) > 2 * self.goal
            ignoring = idle & (asked | (errors > self.tracking))
            if ignoring.any():
                return self.not_moving(ignoring, time)
        if (errors <= self.tracking).all():
            return None
        if self.seems_frozen(reading, command, clock):
            return Fault(
                "tracking error",
                "the joint states are frozen, though their stamps go on; look for a protective "
                "stop, or a driver that has died behind joint_state_publisher",
                Cause.FALSE_STATES,
                time,
            )
        return Fault(
            "tracking error",
            f"{self.worst_of(errors, self.tracking)}; look for an obstacle or a protective stop, "
            "slow the motion, or raise `tracking_tolerance=`",
            Cause.TRACKING,
            time,
        )

    def record(self, misses: Array) -> None:
        """Keep these `misses` as the newest `errors`, and in `worst`."""
        self.errors = np.where(self.monitored, misses, np.nan)
        self.worst = max(self.worst, float((np.abs(misses) / self.limits.per_radian).max()))

    def _travel_since_halt(self, command: Trajectory, clock: PathClock, reading: Reading) -> Array:
        """Return the least distance that each halted joint's command has moved since the halt.

        `misses` excuses a servo's lag, in which a fast command gets far past a blocked joint. But
        lag only delays a motion: whatever it is, the joint stands only while the command stood.
        """
        times = reading.measured.times
        standing = times - reading.moved_at
        # Measuring against the joint's own interval passes over a slow sensor's repeated values.
        halted = self.monitored & (standing > _MISSED_MOVES * reading.move_interval)
        halted &= standing <= SERVO_LAG  # from then on, `misses` shows as much
        travel = np.zeros(len(times))
        if not halted.any() or self.seems_frozen(reading, command, clock, at_least=0.0):
            return travel
        if clock.leading.speed != clock.speed:
            return travel  # a joint on the faster controller halts sooner
        joints = np.flatnonzero(halted)
        ends = np.stack([reading.moved_at[joints], times[joints]])
        moments = ends[:, :, None] + _SWEEP  # (2, joints, lags)
        commanded = command.sample(clock.time + clock.speed * (moments.ravel() - clock.at))
        commanded = commanded.reshape(*moments.shape, -1)
        for row, joint in enumerate(joints):
            at_halt, at_present = commanded[:, row, :, joint]
            travel[joint] = np.abs(at_present - at_halt).min()
        return travel

    def _idle_joints(self, measured: Measured) -> Array:
        """Return a mask of the joints that have not moved since this motion began."""
        travel = np.abs(self.near(measured.positions, self._start) - self._start)
        self._travelled = np.maximum(self._travelled, travel)
        idle = self.monitored & (self._travelled < self.goal / 2)
        self.unmoved &= idle
        return np.asarray(idle)

    def seems_frozen(
        self, reading: Reading, command: Trajectory, clock: PathClock, at_least: float = SERVO_LAG
    ) -> bool:
        """Whether no value has changed for over `at_least` s, and no obstacle explains that."""
        changed_at = float(reading.changed_at[self.monitored].max())
        heard_at = float(reading.measured.times.max())
        if heard_at - changed_at <= at_least:
            return False
        if reading.reported_velocities[self.monitored].any():
            return True  # a joint cannot move and stay where it is
        if reading.has_velocity.any():
            return False  # the driver is alive, and says that the robot stands
        before, after = command.sample([clock.time_at(changed_at), clock.time_at(heard_at)])
        told_to_move = np.abs(after - before) > NOTICEABLE * self.limits.per_radian
        return bool((told_to_move & self.monitored).sum() > 1)

    def never_moved(self, command: Trajectory) -> Array:
        """Return a mask of the joints that `command` moves, if none has moved; else all False."""
        noticeable = NOTICEABLE * self.limits.per_radian
        asked = self.monitored & (np.ptp(command.positions, axis=0) > 3 * noticeable)
        return np.asarray(asked & (self._travelled < noticeable).all())

    def not_moving(self, joints: Array, time: float) -> Fault:
        """Return the fault for joints (a mask) that ignore their command."""
        return Fault(
            "tracking error",
            f"{self.names(joints)} did not move; if nothing holds the robot, the controller is "
            "inactive or rejected the trajectory: see its log",
            Cause.IGNORED,
            time,
        )

    def gaps(self, position: Array, goal: Array) -> Array:
        """Return each monitored joint's distance from `goal`."""
        return np.asarray(np.abs(self.near(position, goal) - goal) * self.monitored)

    def near(self, position: Array, to: Array) -> Array:
        """Unwrap continuous joints to within half a revolution of `to`, since drivers may wrap."""
        return nearest_turn(position, to, self.limits.continuous)

    def names(self, chosen: Array) -> str:
        """List the joints of a mask, for a message."""
        return listing(self.limits.joint_names[joint] for joint in np.flatnonzero(chosen))

    def worst_of(self, errors: Array, bounds: Array) -> str:
        """Describe the joint whose error is largest for its bound, for a message."""
        joint = int((errors / bounds).argmax())
        unit = "m" if self.limits.slides[joint] else "rad"
        return (
            f'"{self.limits.joint_names[joint]}" is {errors[joint]:.3g} {unit} off, '
            f"above the bound of {bounds[joint]:.3g}"
        )
