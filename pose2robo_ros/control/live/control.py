"""Decide when a robot follows a live pose, and when it stops. The drive sends and monitors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import nearest_turn
from ...trajectory.safety.splice import standstill
from ..drive.channel import STANDING_SCALING
from ..drive.drive import Drive, Phase
from ..drive.handover import BRIDGES
from ..drive.link import DriveLink
from ..drive.scaling import scaling_refusal
from ..drive.sender import Timing
from ..drive.settings import NodeSettings
from ..drive.transition_planner import collision_refusal
from .follower import REACH, Follower
from .guard import CollisionTest, PlanGuard
from .pace import STEP
from .target import Target, TargetEstimator

# Every millisecond of lead time is lag, so a change gets little of it until one has been late.
_TIMING = Timing(latency=0.005, planning=0.0)
_MAX_EXTRA_LEAD_TIME = 0.2  # s
_LEAD_TIME_DECAY = 0.97  # of the extra lead time, at each tick that was on time
_MET = 0.02  # rad: a joint this near its target has met it
_BEYOND = 1e-4  # rad: a pose this far past a limit is not just rounded


class LiveState(Enum):
    """The state of a live link. The values are the words on `diagnostics`."""

    DISARMED = "disarmed"
    ARMED = "armed"
    APPROACHING = "approaching"
    FOLLOWING = "following"


class _FollowingDrive(Drive):
    """A drive whose brake is the follower's shortest stop.

    A follower's path runs on a little past that stop, to ride out a late tick. Under speed scaling
    that little is left to run, since a message in the middle of a handover would jolt the robot.
    """

    follower: Follower | None = None
    guard: PlanGuard
    extra_lead_time = 0.0  # s that planning a change has lately needed

    def brake(self) -> None:
        follower = self.follower
        self.follower = None
        is_scaled = any(channel.is_scaled for channel in self._link.channels)
        if follower is not None and self.phase is Phase.DRIVING and not is_scaled:
            stop = follower.stop(self.earliest_change() + self.extra_lead_time)
            if stop is not None and self.guard.allows(stop):
                self.change(stop)  # if this is too late, the path still ends at rest
        super().brake()


class LiveControl:
    """Makes a robot follow live poses while it is armed. Use it from one thread at a time.

    Args:
        silence: The seconds without a frame after which it disarms.
        predict: Aim ahead of a moving target, to make up for the lag.

    Attributes:
        reason: Why it is disarmed.
        fault: The same, if the robot gave the reason; else empty.
        beyond_limits: The joints whose target is outside their limits.
        late_changes: How many could not be sent in time, since the last that could.
    """

    NEVER_ARMED = "not armed yet"

    def __init__(
        self,
        link: DriveLink,
        settings: NodeSettings,
        silence: float = 0.5,
        predict: bool = True,
        collision: CollisionTest = lambda *_: None,
    ) -> None:
        self.drive = _FollowingDrive(link, settings, _TIMING, arrives=False)
        self._guard = self.drive.guard = PlanGuard(link.limits, collision)
        self._link = link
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
        self._estimator = TargetEstimator()
        self._target: Target | None = None
        self._follower: Follower | None = None
        self._turns = np.zeros(len(link.limits.joint_names))  # added to continuous joints
        self._sides = np.zeros(len(link.limits.joint_names))  # of the target; 0 once it is met

    @property
    def hindrance(self) -> str:
        """Why the robot stops short of the target, such as a collision; empty if it does not."""
        return self._guard.hindrance if self._follower else ""

    def arm(self) -> tuple[bool, str]:
        """Let the robot move. Returns whether it may, and the state or the reason why not."""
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
        """Stop following. The next `step` brakes, even if `arm` comes first."""
        if self.state is not LiveState.DISARMED:
            self.state = LiveState.DISARMED
            self.reason = reason
            self._follower = None

    def lose_sender(self, reason: str) -> None:
        """Disarm, and forget the target."""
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
        """Do one tick's work. `quiet` is the age of the last frame, in seconds of wall time."""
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
            self.state = LiveState.ARMED  # the drive has stopped with no fault, so approach anew
            self._follower = None

    def _begin(self, target: Target) -> None:
        here = self.drive.start_pose()
        if here is None:
            return
        goal = nearest_turn(target.positions, here, self._limits.continuous)
        follower = Follower(self._limits, here)
        approach = follower.foresee_approach(goal)
        if approach is not None and (pair := self._collision(approach, 0.0)):
            cure = "bring the rig nearer to the robot's pose"
            self.drive.fail(str(collision_refusal(pair, "on the way to the rig's pose", cure)))
            return
        if not self.drive.start(standstill(self._limits.joint_names, here, 0, STEP)):
            return
        self._turns = goal - target.positions
        self._sides = self._side_of(goal, here)
        self._guard.clear()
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
        channels = self._link.channels
        if drive.speed <= STANDING_SCALING:
            return  # the robot is held, and goes on along its last plan when it is let go
        if any(channel.jolts for channel in channels):
            drive.fail(scaling_refusal(self._link) or "the speed scaling has changed")
        elif not any(channel.is_starting or channel.is_bridging(now) for channel in channels):
            self._replan(follower, replace(target.as_of(now), positions=positions), now)

    def _replan(self, follower: Follower, target: Target, now: float) -> None:
        """Send a new plan towards the target, if one is needed and passes the guard."""
        drive = self.drive
        guard = self._guard
        speed = drive.speed
        target = replace(target, time=drive.time + speed * (target.time - now))
        # A plan must last until the next is ready, or the robot would hesitate.
        reach = REACH + drive.extra_lead_time
        if any(channel.is_scaled for channel in self._link.channels):
            target = replace(target, velocities=target.velocities / speed, trend=None)
            reach += BRIDGES[0] * speed
        follower.effort_scale = guard.effort_scale
        earliest = drive.earliest_change() + drive.extra_lead_time
        gently = self.state is LiveState.APPROACHING
        plan = follower.follow(earliest, target, gently, reach * guard.reach_share)
        if plan is not None and not guard.allows(plan):
            follower.withdraw()
        elif plan is None or drive.change(plan):
            # Checks of torque and collisions can take several ticks, and will again.
            needed = min(drive.now() - now - _TIMING.latency, _MAX_EXTRA_LEAD_TIME)
            drive.extra_lead_time = max(drive.extra_lead_time * _LEAD_TIME_DECAY, needed)
            self.late_changes = 0
        else:
            # Without more lead time, a machine that is always this slow would never move the robot.
            follower.withdraw()
            self.late_changes += 1
            needed = max(drive.extra_lead_time, 2 * (drive.now() - now))
            drive.extra_lead_time = min(needed, drive.extra_lead_time + STEP, _MAX_EXTRA_LEAD_TIME)
        if not self._side_of(target.positions, drive.path.positions[-1]).any():
            guard.clear()

    def _side_of(self, goal: Array, here: Array) -> Array:
        gap = np.nan_to_num(np.clip(goal, self._limits.lower, self._limits.upper) - here)
        return np.asarray(np.sign(gap) * (np.abs(gap) > _MET * self._limits.per_radian))
