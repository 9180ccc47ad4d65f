"""The control loop of an orientation servo on three real joints. It has no clock and no ROS."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..errors import InputError, SafetyError, listing
from ..geometry.turns import nearest_turn
from ..robot.dynamics import gravity_torques
from ..robot.limits import Limits
from ..robot.model import Robot
from .groups import Group
from .orientation import OrientationServo

APPROACH_SPEED = 0.5  # rad/s, towards a commanded pose that is far away
_FAR = 0.5  # rad from the commanded pose, from which it is approached slowly
_ARRIVED = 0.02  # rad, at which the approach ends
_UNKNOWN_SPEED = 2.0  # rad/s, for a joint with no velocity limit
_RUNAWAY = 1.5  # a joint faster than this many times its velocity limit is out of control
_RUNAWAY_UNKNOWN = 20.0  # rad/s
_SMOOTHING = 0.03  # s: joins up poses that arrive more slowly than the loop runs
_GRAVITY_PERIOD = 0.04  # s: gravity's torques change slowly, and cost more than all the rest


@dataclass(frozen=True, eq=False)
class TorqueCommand:
    """The result of one cycle.

    Attributes:
        state: "following", "holding" or "limp".
        torques: (3,) in N m, in the order of the group's joints.
        target: (3,), the joint positions that the servo aims at, in rad. None when limp.
        error: The angle between the measured orientation and the target's, in rad.
    """

    state: str
    torques: Array
    target: Array | None = None
    error: float = 0.0


SAFE_COMMAND = TorqueCommand("limp", np.zeros(3))
"""Zero torque, for stale joint states. Any other torque would drive a joint into its end stop."""


class GroupLoop:
    """Computes the torques that make a three-axis group follow commanded joint positions.

    Torques stay within each joint's effort limit, and targets within its position limits.

    Args:
        robot: The robot.
        limits: Its limits.
        group: The three joints to drive.
        servo: Has the gains.
        gravity: Add the torques that carry the limb's weight, with the robot's root upright.

    Raises:
        InputError: If one of the joints has no effort limit.
    """

    def __init__(
        self,
        robot: Robot,
        limits: Limits,
        group: Group,
        servo: OrientationServo,
        gravity: bool = False,
    ) -> None:
        self._robot = robot
        self.group = group
        self._gravity = gravity
        self._columns = list(group.columns)
        own = limits.select(group.joint_names)
        self._limits = own
        declared = [robot.axes[name].limits.effort for name in group.joint_names]
        self._efforts = np.minimum(own.effort, declared)  # a limit file may only lower them
        if unknown := [group.joint_names[row] for row in np.flatnonzero(self._efforts == np.inf)]:
            raise InputError(
                f"{robot.source}: {listing(unknown)} have no effort limit, so no torque is known "
                "to be safe; give one in the URDF, or as max_effort in --limits"
            )
        self._link_servo = servo.between(robot, group.link, group.reference)
        known = np.isfinite(own.velocity)
        self._speeds = np.where(known, own.velocity, _UNKNOWN_SPEED)
        self._runaway = np.where(known, _RUNAWAY * own.velocity, _RUNAWAY_UNKNOWN)
        self._target: Array | None = None
        self._approaching = True
        self._time = -np.inf
        self._gravity_time = -np.inf
        self._gravity_torques = np.zeros(3)

    @property
    def servo(self) -> OrientationServo:
        return self._link_servo.servo

    def step(
        self, now: float, positions: Array | None, velocities: Array, goal: Array | None
    ) -> TorqueCommand:
        """Run one cycle.

        Args:
            now: The time, in seconds.
            positions: The measured pose vector. With None, for stale states, the group goes limp.
            velocities: The measured velocity of each joint of the pose vector.
            goal: (3,), the commanded positions in rad. With None it holds its last target.

        Raises:
            SafetyError: If a joint moves much faster than its limit, as in an unstable loop.
        """
        elapsed = min(now - self._time, _SMOOTHING)
        self._time = now
        if positions is None or not np.isfinite([positions, velocities]).all():
            self._target = None
            self._gravity_time = -np.inf
            return SAFE_COMMAND
        own = positions[self._columns]
        limits = self._limits
        self._check_speeds(velocities[self._columns])
        if self._target is None:
            self._target = np.clip(own, limits.lower, limits.upper)
            self._approaching = True
        following = goal is not None and bool(np.isfinite(goal).all())
        rates = self._rates_towards(self._target, goal if following else None)
        self._target = np.clip(self._target + rates * elapsed, limits.lower, limits.upper)

        torques, error = self._servo_torques(positions, velocities, self._target, rates)
        # The short way round may lie beyond an end stop; never push further into one.
        torques[(own >= limits.upper) & (torques > 0)] = 0
        torques[(own <= limits.lower) & (torques < 0)] = 0
        if self._gravity and now - self._gravity_time >= _GRAVITY_PERIOD:
            self._gravity_torques = gravity_torques(self._robot, positions)[self._columns]
            self._gravity_time = now
        torques += self._gravity_torques
        torques /= max(1.0, np.abs(torques / self._efforts).max())  # keeps the direction
        state = "following" if following else "holding"
        return TorqueCommand(
            state, np.clip(torques, -self._efforts, self._efforts), self._target, error
        )

    def _servo_torques(
        self, positions: Array, velocities: Array, target: Array, target_rates: Array
    ) -> tuple[Array, float]:
        """Compute the servo's torque on the three joints, and its orientation error in rad."""
        target_pose = positions.copy()
        target_pose[self._columns] = target
        # Damping against the target's own motion would only add lag.
        velocity_error = velocities.copy()
        velocity_error[self._columns] -= target_rates
        quats, jacobians = self._link_servo.pair.measure(np.stack([positions, target_pose]))
        actual, wanted = quats
        torque = self.servo.torque(actual, wanted, jacobians[0] @ velocity_error)
        angle = 2 * float(np.arccos(min(abs(actual @ wanted), 1.0)))
        return (torque @ jacobians[0])[self._columns], angle

    def _rates_towards(self, target: Array, goal: Array | None) -> Array:
        """Compute the velocities that move the target straight to the goal, within the limits."""
        if goal is None:
            self._approaching = True
            return np.zeros(3)
        inside = np.clip(goal, self._limits.lower, self._limits.upper)
        gap = nearest_turn(inside, target, self._limits.continuous) - target
        threshold = _ARRIVED if self._approaching else _FAR
        self._approaching = np.abs(gap).max() > threshold
        speeds = np.minimum(self._speeds, APPROACH_SPEED) if self._approaching else self._speeds
        return np.asarray(gap / max(_SMOOTHING, np.abs(gap / speeds).max()))

    def _check_speeds(self, speeds: Array) -> None:
        row = int(np.argmax(np.abs(speeds) / self._runaway))
        if abs(speeds[row]) > self._runaway[row]:
            raise SafetyError(
                f'"{self.group.joint_names[row]}" ran away at {abs(speeds[row]):.3g} rad/s, so its '
                "torque is now zero; lower --kv and --kp, or raise --rate and that of joint_states"
            )
