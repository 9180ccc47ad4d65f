"""When a robot follows a live pose, and when it stops. The drive does the sending and watching."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import nearest_turn
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.safety.splice import standstill
from ..drive.drive import Drive, Phase
from ..drive.link import DriveLink
from ..drive.own_moves import Pair, collision_refusal
from ..drive.sender import Timing
from ..drive.settings import NodeSettings
from .follower import STEP, Follower
from .target import Target, TargetEstimator

# Every millisecond of notice is lag, so a change gets little of it until one has been late.
_TIMING = Timing(latency=0.005, planning=0.0)
_MAX_EXTRA_NOTICE = 0.2  # s
_NOTICE_DECAY = 0.97  # of the extra notice, at each tick that was on time
_MET = 0.02  # rad: a joint this near its target has met it
_BEYOND = 1e-4  # rad: a pose this far past a limit is not just rounded


class LiveState(Enum):
    """The values are the words on `diagnostics`."""

    DISARMED = "disarmed"
    ARMED = "armed"
    APPROACHING = "approaching"
    FOLLOWING = "following"


class _FollowingDrive(Drive):
    """A drive brakes along its path. A follower's path runs on a little past the shortest stop, to
    ride out a late tick, and that part is no use in a brake. So it is cut off first."""

    follower: Follower | None = None

    def brake(self) -> None:
        follower = self.follower
        self.follower = None
        if follower is not None and self.phase is Phase.DRIVING:
            stop = follower.stop(self.earliest_change())
            if stop is not None:
                self.change(stop)  # if this is too late, the path still ends at rest
        super().brake()


class LiveControl:
    """Not thread-safe. `reason` says why it is disarmed; `fault` too, if the robot gave the reason.

    `late_changes` counts those that could not be sent in time, since the last that could.
    `collision` names two links that collide on a move, if any do.
    """

    NEVER_ARMED = "not armed yet"

    def __init__(
        self,
        link: DriveLink,
        settings: NodeSettings,
        silence: float = 0.5,
        predict: bool = True,
        collision: Callable[[Trajectory], Pair | None] = lambda _: None,
    ) -> None:
        self.drive = _FollowingDrive(link, settings, _TIMING, arrives=False)
        self._limits = link.limits
        self._stale_after = settings.stale_after
        self._silence = silence
        self._predict = predict
        self._collision = collision
        self.state = LiveState.DISARMED
        self.reason = self.NEVER_ARMED
        self.fault = ""
        self.beyond_limits: tuple[str, ...] = ()
        self.late_changes = 0
        self._extra_notice = 0.0
        self._estimator = TargetEstimator()
        self._target: Target | None = None
        self._follower: Follower | None = None
        self._turns = np.zeros(len(link.limits.joint_names))  # added to continuous joints
        self._sides = np.zeros(len(link.limits.joint_names))  # of the target; 0 once it is met

    def arm(self) -> tuple[bool, str]:
        drive = self.drive
        if drive.measured.older_than(self._stale_after, drive.now()):
            return False, "stale joint states; check the robot's driver"
        if drive.fault and drive.phase is not Phase.IDLE:
            return False, "the robot is still stopping after a fault; try again"
        if self.state is LiveState.DISARMED:
            self.state = LiveState.ARMED
            self.reason = self.fault = ""
            drive.fault = None
        return True, self.state.value

    def disarm(self, reason: str) -> None:
        """The next `step` brakes, even if `arm` comes first."""
        if self.state is not LiveState.DISARMED:
            self.state = LiveState.DISARMED
            self.reason = reason
            self._follower = None

    def lose_sender(self, reason: str) -> None:
        self._target = None
        self._estimator = TargetEstimator()
        self.beyond_limits = ()
        self.disarm(reason)

    def aim(self, frame: float, names: Sequence[str], positions: Array) -> None:
        """Replace the target. The robot's joints that are not named stay where they are."""
        limits = self._limits
        given = dict(zip(names, positions.tolist(), strict=True))
        pose = np.array([given.get(name, np.nan) for name in limits.joint_names])
        target = self._estimator.update(self.drive.now(), frame, pose)
        self._target = target if self._predict else replace(target, expires=-np.inf)
        beyond = (pose < limits.lower - _BEYOND) | (pose > limits.upper + _BEYOND)
        self.beyond_limits = tuple(limits.joint_names[row] for row in np.flatnonzero(beyond))

    def step(self, quiet: float) -> None:
        """`quiet` is how long ago the last frame came, in wall time even under a simulator."""
        drive = self.drive
        if self._target and quiet > self._silence:
            self.lose_sender(f"the sender was silent for {self._silence:g} s")
        if self.state is LiveState.DISARMED and drive.phase is Phase.IDLE:
            return  # nothing is asked of the robot, so it may come and go
        if self._target and self.state is LiveState.ARMED:
            self._begin(self._target)
        if self._target and self._follower:
            self._follow(self._follower, self._target)
        else:
            drive.brake()
        drive.step()

        if drive.fault:
            self.disarm("")
            self.reason = self.fault = drive.fault.message()
        elif self._follower and drive.phase is not Phase.DRIVING:
            self.state = LiveState.ARMED  # after a stall of our own, approach anew
            self._follower = None

    def _begin(self, target: Target) -> None:
        here = self.drive.start_pose()
        if here is None:
            return
        goal = nearest_turn(target.positions, here, self._limits.continuous)
        follower = Follower(self._limits, here)
        approach = follower.foresee_approach(goal)
        if approach is not None and (pair := self._collision(approach)):
            cure = "bring the rig nearer to the robot's pose"
            self.drive.fail(str(collision_refusal(pair, "on the way to the rig's pose", cure)))
            return
        if not self.drive.start(standstill(self._limits.joint_names, here, 0, STEP)):
            return
        self._turns = goal - target.positions
        self._sides = self._side_of(goal, here)
        self._follower = follower
        self.drive.follower = follower
        self.state = LiveState.APPROACHING

    def _follow(self, follower: Follower, target: Target) -> None:
        drive = self.drive
        now = drive.now()
        positions = target.positions + self._turns
        if self.state is LiveState.APPROACHING:
            # A moving target is never met by all joints at once: each has to meet or cross it once.
            sides = self._side_of(positions, drive.commanded(now))
            self._sides = np.where(sides == self._sides, sides, 0.0)
            if not self._sides.any():
                self.state = LiveState.FOLLOWING
        on_path_clock = replace(
            target,
            positions=positions,
            velocities=target.velocities_at(now),
            time=target.time + drive.time - now,
        )
        gently = self.state is LiveState.APPROACHING
        earliest = drive.earliest_change() + self._extra_notice
        trajectory = follower.follow(earliest, on_path_clock, gently)
        if trajectory is None or drive.change(trajectory):
            self._extra_notice *= _NOTICE_DECAY
            self.late_changes = 0
            return
        # Without more notice, a machine that is always this slow would never move the robot.
        follower.withdraw()
        self.late_changes += 1
        needed = max(self._extra_notice, 2 * (drive.now() - now))
        self._extra_notice = min(needed, self._extra_notice + STEP, _MAX_EXTRA_NOTICE)

    def _side_of(self, goal: Array, here: Array) -> Array:
        gap = np.nan_to_num(np.clip(goal, self._limits.lower, self._limits.upper) - here)
        return np.asarray(np.sign(gap) * (np.abs(gap) > _MET * self._limits.per_radian))
