"""The one drive under `play`, `live` and `show`: it sends a path, watches the robot, and brakes.

Commands continue commands. A measurement decides whether to stop, never where a brake begins.

This file has only the phases and what leads from one to the next. `sender` says what goes out,
`watch` what is a fault, `brake` how to stop, and `rest` where a motion begins and ends.
"""

from __future__ import annotations

from enum import Enum, auto

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...trajectory.curve.trajectory import Trajectory
from .brake import Brake
from .feedback import Reading
from .link import DriveLink
from .measured import Measured
from .monitor import Cause, Fault, TrackingMonitor
from .rest import Rest, arrival_fault, ease_off, has_arrived, is_still, set_point
from .scaling import Timekeeper
from .sender import Sender, Timing
from .settings import NodeSettings

_SETTLE_SECONDS = 3.0  # after a command's end, for the robot to come to rest
_LONG_STALL_SECONDS = 0.25  # by then a robot that gets one pose at a time has stopped
_MIN_START_NOTICE = 0.005  # s to build the first message, where `Timing` allows none for planning


class Phase(Enum):
    IDLE = auto()  # nothing of ours is under way
    DRIVING = auto()
    BRAKING = auto()
    EASING_OFF = auto()  # backing away from what blocked a joint


class Drive:
    """Call `step` about 100 times a second. Not thread-safe. Problems end up in `fault`.

    Times of trajectories are on the path's clock, which is 0 where the motion given to `start`
    begins, and runs with the robot's speed scaling. With `arrives`, the drive falls idle at the
    path's end once the robot is there, and sets `arrived`; without, it waits for the next `change`.
    """

    _timekeeper: Timekeeper  # from the first `start` on

    def __init__(
        self,
        link: DriveLink,
        settings: NodeSettings,
        timing: Timing | None = None,
        arrives: bool = True,
    ) -> None:
        self._link = link
        self._timing = timing or Timing()
        self._arrives = arrives
        self.limits = link.limits
        self.monitor = TrackingMonitor(link.limits, settings, link.monitored)
        self.phase = Phase.IDLE
        self.fault: Fault | None = None
        self.arrived = False
        self.stalls = 0  # how often the robot came to rest because we sent nothing in time
        self._sender: Sender | None = None
        self._brake: Brake | None = None
        self._rest: Rest | None = None
        self._place = 0.0  # while it is not the clock's or the brake's
        self._start_notice = self._timing.planning  # more, for a first message that may be long
        self._ended_at = np.inf  # when we saw the command run out
        self._timeout = settings.timeout
        self._waiting_since = np.inf  # for the robot to stand still

    def now(self) -> float:
        return self._link.now()

    @property
    def measured(self) -> Measured:
        return self._link.reading().measured

    @property
    def time(self) -> float:
        """The present on the path's clock."""
        return self._sender.time if self._sender else 0.0

    @property
    def speed(self) -> float:
        """The robot's speed scaling."""
        return self._sender.clock.speed if self._sender else 1.0

    @property
    def path(self) -> Trajectory:
        """What the robot is to do, from a few seconds ago. It ends at rest."""
        assert self._sender is not None
        return self._sender.sent.path

    @property
    def path_time(self) -> float:
        """The time of the path that the robot is at. In a brake it falls behind `time`."""
        return self.path_time_at(self.now())

    def path_time_at(self, now: float) -> float:
        """Return `place` for this moment, to go with `commanded(now)`."""
        if self._sender is None or self.phase in (Phase.IDLE, Phase.EASING_OFF):
            return self._place
        time = self._sender.clock.time_at(now)
        if self._brake is None:
            return min(time, float(self.path.times[-1]))
        return self._brake.path_time(time)

    def commanded(self, now: float) -> Array:
        """The pose that the robot is told to be in, or else stands in."""
        if self._sender is not None and self.phase is not Phase.IDLE:
            time = self._sender.clock.time_at(now)
            return np.asarray(self._sender.sent.command.sample([time])[0])
        return self.measured.positions if self._rest is None else self._rest.command

    def start_pose(self) -> Array | None:
        """Where a motion must begin. None until the robot is still, or if there is a fault."""
        reading = self._link.reading()
        moving = reading.moving & self.monitor.monitored
        if self.phase is not Phase.IDLE or self.fault or moving.any() or self._link.clock.doubtful:
            return None
        try:
            return set_point(self.monitor, reading, self._link.reference(), self._rest)
        except SafetyError as error:
            self._rest = None  # whoever has read this and starts again has looked at the robot
            self.fail(str(error))
            return None

    def await_start_pose(self) -> Array | None:
        """As `start_pose`, at each tick. A robot that is not still by the time-out is a fault."""
        position = self.start_pose()
        if position is not None:
            self._waiting_since = np.inf
            return position
        self._waiting_since = min(self._waiting_since, self.now())
        if self.now() - self._waiting_since > self._timeout:
            self.fail("the robot does not stand still; stop whatever else is moving it")
        return None

    def start(self, trajectory: Trajectory) -> bool:
        """Begin a motion, whose times are from 0 and whose first point is `start_pose()` at rest.

        False if the robot has moved since, or the message was late: ask for the pose again.
        """
        position = self.start_pose()
        start = trajectory.positions[0]
        if position is None or (self.monitor.gaps(position, start) > self.monitor.goal / 2).any():
            return False
        self._link.reset(start)
        began = self.now()
        try:
            sender = Sender(self._link, self._timing, start)
            planning = max(self._start_notice, _MIN_START_NOTICE)
            if not sender.begin(trajectory, planning, self._speed_at_rest()):
                self._start_notice = 2 * (self.now() - began)
                return False
        except SafetyError as error:
            self.fail(str(error))
            return False
        self._start_notice = self._timing.planning
        self._sender = sender
        self._brake = None
        self._timekeeper = Timekeeper(self._link, sender, self.monitor, start, self._arrives)
        self.monitor.begin(self.now(), self.monitor.near(self._link.reading().resting, start))
        self.phase = Phase.DRIVING
        self.arrived = False
        return True

    def earliest_change(self) -> float:
        """The first time of `path` at which a `change` that is planned now can begin."""
        assert self._sender is not None
        return self._sender.earliest_change()

    def change(self, trajectory: Trajectory, can_wait: bool = False) -> bool:
        """Leave `path` where `trajectory` begins, in the state that the path has there.

        It must end at rest. False, with nothing changed, if that moment is too near by now.
        A change that `can_wait` for a new plan also needs all of `Timing.latency` to be left.
        """
        if self._sender is None or self.phase is not Phase.DRIVING:
            return False
        try:
            return self._sender.change(trajectory, can_wait=can_wait)
        except SafetyError as error:
            self.fail(str(error))
            return False

    def brake(self) -> None:
        """Come to rest on the path. The drive is idle once the robot is still."""
        self._waiting_since = np.inf
        if self._sender is not None and self.phase is Phase.DRIVING:
            self.phase = Phase.BRAKING
            self._timekeeper.find_set_point()
            self._brake = Brake(self._link, self._sender, self.monitor)
            self._brake.send()

    def fail(self, fault: Fault | str) -> None:
        """Brake, and start nothing more until `fault` is set to None."""
        if isinstance(fault, str):
            fault = Fault(fault)
        if self.fault is None:
            self.fault = fault
            if self.phase is Phase.IDLE:
                self._explain()
        self.brake()

    def step(self) -> None:
        reading = self._link.reading()
        stale = self.monitor.staleness(self.now(), reading.measured)
        if stale and not self.fault:
            self.fail(stale)
        sender = self._sender
        if sender is None or self.phase is Phase.IDLE:
            return
        trusted = not stale and not self.monitor.jump(reading)
        if self._timekeeper.wait_out_stall() > _LONG_STALL_SECONDS and not sender.has_run_out:
            self._stand_still(sender)
        self._timekeeper.update(reading, trusted, on_path=self.phase is Phase.DRIVING)
        self._look_for_faults(sender, reading, trusted)
        try:
            self._keep_sending(sender)
        except SafetyError as error:
            self.fail(str(error))
        self._link.stream(sender.sent.command, sender.time)
        if sender.has_run_out and sender.sent.stop is None:
            self._ended_at = min(self._ended_at, self.time)
            self._settle(sender, reading, trusted)
        else:
            self._ended_at = np.inf

    def _speed_at_rest(self) -> float:
        reference = self._link.reference()
        return self.speed if reference is None or reference.speed is None else reference.speed

    def _stand_still(self, sender: Sender) -> None:
        self.stalls += 1
        self._place = self.path_time
        self.phase = Phase.EASING_OFF  # at rest already: nothing is left but to settle
        sender.stand_still()

    def _look_for_faults(self, sender: Sender, reading: Reading, trusted: bool) -> None:
        command = sender.sent.command
        brake = self._brake if self.phase is Phase.BRAKING else None
        if brake is not None and brake.is_back_on_path(reading):
            self._link.reset(self.commanded(self.now()))
            brake.in_control = True
        if trouble := self._link.fault():
            self._lose_control(trouble)
        elif self._timekeeper.has_robot_clock_stepped():
            self.fail("the robot's clock stepped; let its time service settle, and start again")
        elif brake is not None and brake.was_missed(reading, trusted):
            if not brake.try_again():
                self._give_up_braking(f"the robot did not stop after {brake.tries} brakes")
        elif diverged := self.monitor.diverged(command, sender.clock, self._link.reference()):
            problem = (
                f'the controller of "{diverged[0]}" is not running our trajectory: it aborted, '
                "rejected it, or took another sender's; see its log"
            )
            self._link.give_up(diverged, problem)
            self._lose_control(problem)
        elif self.fault is None:
            fault = self.monitor.jump(reading)
            if fault is None and trusted:
                progress = self._timekeeper.progress
                fault = self.monitor.following(command, sender.clock, reading, progress)
            if fault is not None:
                self.fail(fault)
        if self.fault is not None and trusted:  # a blocked joint falls further behind in the brake
            self.monitor.record(self.monitor.misses(command, sender.clock, reading.measured))

    def _lose_control(self, problem: str) -> None:
        self.fail(problem)
        if self._brake is not None:
            self._brake.in_control = False

    def _give_up_braking(self, problem: str) -> None:
        problem += "; use the emergency stop"
        self.fault = self.fault.and_also(f"then {problem}") if self.fault else Fault(problem)
        self._fall_idle(rest=None)

    def _keep_sending(self, sender: Sender) -> None:
        if self.phase is Phase.DRIVING and sender.is_too_late(sender.sent.brakes_at):
            self.stalls += 1
            self.brake()
        if self._brake is not None and self.phase is Phase.BRAKING:
            self._brake.send()
        elif self.phase is not Phase.DRIVING or not self._timekeeper.is_falling_behind():
            sender.renew()
        sender.repeat()

    def _settle(self, sender: Sender, reading: Reading, trusted: bool) -> None:
        """The command has run out."""
        end = sender.sent.command.positions[-1]
        overdue = self.time - self._ended_at > _SETTLE_SECONDS
        if self.phase is Phase.DRIVING:
            if self._arrives and has_arrived(self.monitor, sender, reading):
                self.arrived = True
                self._fall_idle(Rest(end, reading.resting))
            elif self._arrives and overdue:
                self.fail(arrival_fault(self.monitor, sender, reading, self.path_time))
        elif not trusted:
            self._fall_idle(Rest(end, end))
        elif not is_still(sender, reading):
            if overdue:
                self._give_up_braking(f"{self.monitor.names(reading.moving)} did not stop")
        elif self._brake is not None and not self._brake.in_control:
            self._fall_idle(rest=None)
        elif not self._begin_easing_off(sender, reading):
            self._fall_idle(Rest(end, reading.resting))

    def _begin_easing_off(self, sender: Sender, reading: Reading) -> bool:
        is_blocked = self.fault and self.fault.cause in (Cause.TRACKING, Cause.IGNORED)
        if self._brake is None or self.phase is not Phase.BRAKING or not is_blocked:
            return False
        reached = ease_off(self.monitor, sender, reading, self._timing.planning)
        if reached is None:
            return False
        self._place = self._brake.path_time(reached)
        self.phase = Phase.EASING_OFF
        return True

    def _fall_idle(self, rest: Rest | None) -> None:
        self._place = self.path_time
        self._rest = rest
        self.phase = Phase.IDLE
        self.monitor.errors = np.full(len(self.limits.joint_names), np.nan)
        self._explain()

    def _explain(self) -> None:
        """Only at rest, since it asks around the network."""
        if self.fault is not None:
            self.fault = self.fault.and_also(self._link.explain())
