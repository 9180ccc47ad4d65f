"""Take in every joint state, and note which joints move, stand still or jump.

This sees each message, where the monitor sees only the newest at each tick. So a false state
between two true ones is not missed.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import nearest_turn
from ...model.robot.limits import Limits
from .measured import JointStateMerger, Measured
from .robot_clock import RobotClock
from .settings import NodeSettings

STILL_SECONDS = 0.25  # three states, at the 10 Hz of the slowest bring-ups
_MAX_AVERAGED = 20  # states in a resting joint's mean, which so follows a slow sag
_FASTEST_UNKNOWN = 10.0  # rad/s, for a joint with no velocity limit
_TIMING_SLACK = 0.05  # s: states without stamps may arrive in bursts


@dataclass(frozen=True, eq=False)
class Reading:
    """The newest state and its history. Each array is (joints,), and each time is this node's.

    Attributes:
        resting: The mean of the positions since the joint last moved, at `moved_at`.
        move_interval: How long before `moved_at` it had last moved.
        changed_at: When its value last changed at all.
        jumped_at: When it last changed faster than the joint can move.
        reported_velocities: The driver's own, 0 where it has none; `has_velocity` if it ever had
            one.
    """

    measured: Measured
    resting: Array
    moved_at: Array
    move_interval: Array
    changed_at: Array
    jumped_at: Array
    reported_velocities: Array
    has_velocity: Array

    @property
    def moving(self) -> Array:
        """A mask of the joints that have not been seen still for `STILL_SECONDS`."""
        return np.asarray(~(self.measured.times >= self.moved_at + STILL_SECONDS))

    def select(self, joint_names: Sequence[str]) -> Reading:
        """Return the reading of these joints, in this order."""
        if tuple(joint_names) == self.measured.joint_names:
            return self
        rows = [self.measured.joint_names.index(name) for name in joint_names]
        arrays = (getattr(self, field.name)[rows] for field in fields(self)[1:])
        return Reading(self.measured.select(joint_names), *arrays)


class Feedback:
    """Turns joint states into a `Reading`, and their stamps into the robot's `clock`.

    `reading` is replaced, never changed, so another thread may read it.
    """

    def __init__(self, limits: Limits, settings: NodeSettings) -> None:
        self.merger = JointStateMerger(limits.joint_names)
        self.clock = RobotClock()
        self._clock_joint = limits.joint_names[0]
        self._clock_heard = False
        self._continuous = limits.continuous
        self._noise = settings.goal_tolerance / 2 * limits.per_radian
        self._tolerance = settings.tracking_tolerance * limits.per_radian
        unknown = _FASTEST_UNKNOWN * limits.per_radian
        self._fastest = 2 * np.where(np.isinf(limits.velocity), unknown, limits.velocity)
        count = len(limits.joint_names)
        self._averaged = np.zeros(count)
        never = np.full(count, -np.inf)
        self.reading = Reading(
            measured=self.merger.latest,
            resting=np.full(count, np.nan),
            moved_at=np.full(count, np.inf),
            move_interval=np.full(count, np.inf),
            changed_at=never,
            jumped_at=never,
            reported_velocities=np.zeros(count),
            has_velocity=np.zeros(count, dtype=bool),
        )

    def take_clock_from(self, joint: str) -> bool:
        """Use the stamps of this joint's states; a gripper's may be from another clock.

        Returns whether one has come yet.
        """
        if joint != self._clock_joint:
            self._clock_joint = joint
            self.clock = RobotClock()
            self._clock_heard = False
        return self._clock_heard

    def add(
        self,
        now: float,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float] = (),
        stamp: float = 0.0,
        own_offset: float = 0.0,
    ) -> None:
        """Take a message that arrived `now`. `own_offset` is `now` minus this node's ROS time."""
        if self._clock_joint in names:
            self.clock.observe(now, stamp, own_offset)
            self._clock_heard = True
        when = self.clock.when(now, stamp)
        fresh = self.merger.add(when, names, positions, velocities, stamp)
        last = self.reading
        measured = self.merger.latest

        step = self._distance(measured.positions, last.measured.positions)
        elapsed = np.maximum(when - last.measured.times, 0.0) + _TIMING_SLACK
        jumped = np.abs(step) > self._fastest * elapsed + self._tolerance

        away = self._distance(measured.positions, last.resting)
        moved = fresh & ~(np.abs(away) <= self._noise)
        self._averaged = np.where(moved, 1, np.minimum(self._averaged + fresh, _MAX_AVERAGED))
        mean = last.resting + fresh * away / np.maximum(self._averaged, 1)

        reported = self.merger.reported_velocities
        self.reading = Reading(
            measured=measured,
            resting=np.where(moved, measured.positions, mean),
            moved_at=np.where(moved, when, last.moved_at),
            move_interval=np.where(moved, np.abs(when - last.moved_at), last.move_interval),
            changed_at=np.where(fresh & (step != 0), when, last.changed_at),
            jumped_at=np.where(jumped, now, last.jumped_at),
            reported_velocities=reported,
            has_velocity=last.has_velocity | (reported != 0),
        )

    def _distance(self, positions: Array, origin: Array) -> Array:
        """Return signed distances, the short way round for a continuous joint."""
        return np.asarray(nearest_turn(positions - origin, 0.0, self._continuous))
