"""What can go wrong with a robot, and the words for it. The watch only judges; it sends nothing."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from ...model.arrays import Array
from ...model.errors import listing
from ...model.geometry.turns import nearest_turn
from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import Trajectory
from .feedback import Reading
from .link import Reference
from .measured import Measured
from .path_clock import PathClock
from .progress import NOTICEABLE, Progress
from .settings import NodeSettings

SERVO_LAG = 0.15  # s that a robot may be behind its command without being off it
_SWEEP = np.linspace(-SERVO_LAG, 0.01, 9)  # s around a measurement in which it may match
_ON_PATH = 1 / 3  # of the tracking tolerance: a robot this near its path may just be slowed
_RESPONSE_SECONDS = 1.0  # by then, a joint that was told to move has begun to
_MISSED_MOVES = 2.5  # intervals between a joint's moves, after which it has come to a halt


class Cause(Enum):
    FALSE_STATES = auto()  # stale, frozen or impossible, so that they cannot be acted on
    IGNORED = auto()  # joints never moved, as after a rejected trajectory
    TRACKING = auto()  # a joint is not where it was told to be
    OTHER = auto()


@dataclass(frozen=True)
class Fault:
    """`time` is the place on the path, for a fault that has one."""

    what: str
    details: str = ""
    cause: Cause = Cause.OTHER
    time: float | None = None

    def message(self, where: str = "") -> str:
        """`where` names the place, as in "at frame 12"."""
        heading = f"{self.what} {where}".strip()
        return f"{heading}: {self.details}" if self.details else heading

    def and_also(self, words: str) -> Fault:
        if not words:
            return self
        if not self.details:
            return replace(self, what=f"{self.what}; {words}")
        return replace(self, details=f"{self.details}; {words}")


class TrackingMonitor:
    """`tracking` and `goal` are each joint's tolerances. Only `monitored` joints have to follow.

    `errors` are the newest measurement's, signed, and NaN where a joint was not judged.
    `worst` is the largest error so far, in rad. `unmoved` is true for joints that never moved.
    """

    def __init__(self, limits: Limits, settings: NodeSettings, monitored: Array) -> None:
        self.limits = limits
        self._stale_after = settings.stale_after
        self.monitored = monitored
        self.tracking = settings.tracking_tolerance * limits.per_radian
        self.goal = settings.goal_tolerance * limits.per_radian
        self.errors = np.full(len(monitored), np.nan)
        self.worst = 0.0
        self.unmoved = monitored.copy()
        self._start = np.zeros(len(monitored))
        self._travelled = np.zeros(len(monitored))
        self._began = np.inf
        self._last_tick = np.inf
        self._excused_until = -np.inf

    def begin(self, now: float, position: Array) -> None:
        """A motion starts, from this measured pose."""
        self._began = now
        self._start = position
        self._travelled = np.zeros(len(position))

    def staleness(self, now: float, measured: Measured) -> Fault | None:
        """Call at every tick, so that a stall of our own is not blamed on the robot."""
        stalled = now - self._last_tick > self._stale_after / 2
        if stalled and not measured.older_than(self._stale_after, self._last_tick):
            self._excused_until = now + self._stale_after / 2  # to read what came meanwhile
        self._last_tick = now
        stale = measured.older_than(self._stale_after, now)
        if not stale or now < self._excused_until:
            return None
        return Fault(
            f"the joint states of {listing(stale)} went stale (none for {self._stale_after:g} s); "
            "check the robot's driver and the network, or raise `stale_after=`",
            cause=Cause.FALSE_STATES,
        )

    def jump(self, reading: Reading) -> Fault | None:
        """The fault, if a joint state has been impossible since the last motion began."""
        jumped = reading.jumped_at > self._began
        if not (jumped & self.monitored).any():
            return None
        return Fault(
            "false joint states",
            f"{self.names(jumped)} jumped faster than a joint can move; check the robot's driver",
            Cause.FALSE_STATES,
        )

    def misses(self, command: Trajectory, clock: PathClock, measured: Measured) -> Array:
        """How far each joint is from the nearest value that it was told within a servo's lag."""
        known = measured.times[np.isfinite(measured.times)]
        moments = np.concatenate([known.min() + _SWEEP, known.max() + _SWEEP[-2:]])
        swept = command.sample(clock.time + clock.speed * (moments - clock.at))
        least = swept.min(axis=0)
        most = swept.max(axis=0)
        position = self.near(measured.positions, (least + most) / 2)
        return np.asarray(np.where(self.monitored, position - np.clip(position, least, most), 0.0))

    def diverged(
        self, command: Trajectory, clock: PathClock, reference: Reference | None
    ) -> list[str]:
        """The joints whose set-points are not our command's, if the controller says enough."""
        if reference is None or reference.speed is None or clock.time_at(reference.at) < 0:
            return []
        misses = self.misses(command, clock, self.as_measured(reference))
        joints = np.flatnonzero(np.abs(misses) > self.goal)
        return [self.limits.joint_names[joint] for joint in joints]

    def as_measured(self, reference: Reference) -> Measured:
        zeros = np.zeros_like(reference.positions)
        return Measured(self.limits.joint_names, reference.positions, zeros, zeros + reference.at)

    def following(
        self, command: Trajectory, clock: PathClock, reading: Reading, progress: Progress | None
    ) -> Fault | None:
        """The fault, if the robot is not following. With `progress` it may be slowed unawares."""
        measured = reading.measured
        time = clock.time_at(float(measured.times.max()))
        misses = self.misses(command, clock, measured)
        errors = np.maximum(np.abs(misses), self._travel_since_halt(command, clock, reading))
        overdue = time - _RESPONSE_SECONDS  # the robot must have got this far
        if progress is not None:
            matched, due = command.sample([progress.time, progress.due])
            position = self.near(measured.positions, matched)
            off_path = (position - matched) * self.monitored
            if (np.abs(off_path) < _ON_PATH * self.tracking).all():
                # It may be slowed, so it need keep only to its path and the pace that it has shown.
                errors = np.minimum(errors, np.maximum(np.abs(off_path), np.abs(position - due)))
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
        """How far each joint that has come to a halt was told to move since, at the least.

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
        joints = np.flatnonzero(halted)
        ends = np.stack([reading.moved_at[joints], times[joints]])
        moments = ends[:, :, None] + _SWEEP  # (2, joints, lags)
        told = command.sample(clock.time + clock.speed * (moments.ravel() - clock.at))
        told = told.reshape(*moments.shape, -1)
        for row, joint in enumerate(joints):
            at_halt, at_present = told[:, row, :, joint]
            travel[joint] = np.abs(at_present - at_halt).min()
        return travel

    def _idle_joints(self, measured: Measured) -> Array:
        """Those that have not moved since this motion began."""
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
        """The joints that `command` moves, if none of them has moved at all; else none."""
        noticeable = NOTICEABLE * self.limits.per_radian
        asked = self.monitored & (np.ptp(command.positions, axis=0) > 3 * noticeable)
        return np.asarray(asked & (self._travelled < noticeable).all())

    def not_moving(self, joints: Array, time: float) -> Fault:
        return Fault(
            "tracking error",
            f"{self.names(joints)} did not move; if nothing holds the robot, the controller is "
            "inactive or rejected the trajectory: see its log",
            Cause.IGNORED,
            time,
        )

    def gaps(self, position: Array, goal: Array) -> Array:
        """Each monitored joint's distance from `goal`."""
        return np.asarray(np.abs(self.near(position, goal) - goal) * self.monitored)

    def near(self, position: Array, to: Array) -> Array:
        """On the turn that we commanded: some drivers wrap."""
        return nearest_turn(position, to, self.limits.continuous)

    def names(self, chosen: Array) -> str:
        return listing(self.limits.joint_names[joint] for joint in np.flatnonzero(chosen))

    def worst_of(self, errors: Array, bounds: Array) -> str:
        joint = int((errors / bounds).argmax())
        unit = "m" if self.limits.slides[joint] else "rad"
        return (
            f'"{self.limits.joint_names[joint]}" is {errors[joint]:.3g} {unit} off, '
            f"above the bound of {bounds[joint]:.3g}"
        )
