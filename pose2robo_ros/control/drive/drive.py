"""The drive under `play`, `live` and `show`: it sends a path, monitors the robot, and brakes.

Each command continues the one before it. A measurement decides whether to stop, never where a
brake begins.

This file has only the phases and what leads from one to the next. `sender` decides what goes out,
`scaling` where the robot is on the path, `monitor` what is a fault, `brake` how to stop, and
`rest` where a motion begins and ends.
"""

from __future__ import annotations

from enum import Enum, auto

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...trajectory.curve.trajectory import Trajectory
from .brake import Brake
from .channel import START_TIMEOUT, Channel
from .feedback import Reading
from .link import DriveLink
from .measured import Measured
from .monitor import Cause, Fault, TrackingMonitor
from .rest import Rest, arrival_fault, ease_off, has_arrived, is_still, set_point
from .scaling import Timekeeper, reported_scalings, scaling_refusal
from .sender import Sender, Timing
from .settings import NodeSettings

_SETTLE_SECONDS = 3.0  # after a command's end, for the robot to come to rest
_LONG_STALL_SECONDS = 0.25  # by then a robot that gets one pose at a time has stopped
_MIN_START_PLANNING = 0.005  # s to build the first message, where `Timing` allows none
_SCALING_PATIENCE = 2.0  # s that a start waits for a speed scaling that allows it
_BLOCKED = (Cause.TRACKING, Cause.IGNORED)


class Phase(Enum):
    """What the drive is doing."""

    IDLE = auto()  # nothing of ours is under way
    DRIVING = auto()
    BRAKING = auto()
    EASING_OFF = auto()  # backing away from what blocked a joint


class Drive:
    """Moves a robot along a path. Call `step` about 100 times a second, from one thread.

    A trajectory's times are path times: 0 where the motion given to `start` begins, and running
    with the robot's speed scaling. No method raises; problems end up in `fault`.

    Args:
        arrives: Fall idle at the path's end, once the robot is there. Otherwise the drive waits
            for the next `change`.

    Attributes:
        fault: Why it stopped. Nothing starts until this is set to None.
        arrived: Whether the last motion reached its end.
        stalls: How often the robot came to rest because we sent nothing in time.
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
        self.monitor = TrackingMonitor(link, settings)
        self.phase = Phase.IDLE
        self.fault: Fault | None = None
        self.arrived = False
        self.stalls = 0
        self._sender: Sender | None = None
        self._brake: Brake | None = None
        self._rest: Rest | None = None
        self._rest_time = 0.0  # the path time, while it is not the clock's or the brake's
        self._start_planning = self._timing.planning  # grows for a first message that is long
        self._ended_at = np.inf  # when we saw the command run out
        self._timeout = settings.timeout
        self._waiting_since = np.inf  # when we began to wait for the robot to stand still
        self._refused_since = np.inf  # when we began to wait for a usable speed scaling

    def now(self) -> float:
        """Return the node time, in seconds."""
        return self._link.now()

    @property
    def measured(self) -> Measured:
        """The newest joint states."""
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
        """Return `path_time` for this node time, to go with `commanded(now)`."""
        if self._sender is None or self.phase in (Phase.IDLE, Phase.EASING_OFF):
            return self._rest_time
        time = self._sender.clock.time_at(now)
        if self._brake is None:
            return min(time, float(self.path.times[-1]))
        return self._brake.path_time(time)

    def commanded(self, now: float) -> Array:
        """Return the pose that is commanded at this node time, or else the one that is measured."""
        if self._sender is not None and self.phase is not Phase.IDLE:
            time = self._sender.clock.time_at(now)
            return np.asarray(self._sender.sent.command.sample([time])[0])
        return self.measured.positions if self._rest is None else self._rest.command

    def start_pose(self) -> Array | None:
        """Return where a motion must begin. None until the robot is still, or after a fault."""
        reading = self._link.reading()
        moving = reading.moving & self.monitor.monitored
        if self.phase is not Phase.IDLE or self.fault or moving.any() or self._link.clock.doubtful:
            return None
        if self.monitor.is_outdated(self.now(), reading.measured):
            return None
        if not self._scaling_allows_start():
            return None
        reports = [report for each in self._link.channels if (report := each.report())]
        try:
            return set_point(self.monitor, reading, reports, self._rest)
        except SafetyError as error:
            self._rest = None  # a user who starts again after this error has checked the robot
            self.fail(str(error))
            return None

    def await_start_pose(self) -> Array | None:
        """Return `start_pose()`, and fail if the robot is not still in time. Call at each tick."""
        position = self.start_pose()
        if position is not None or self._refused_since < np.inf:
            self._waiting_since = np.inf
            return position
        self._waiting_since = min(self._waiting_since, self.now())
        if self.now() - self._waiting_since > self._timeout:
            self.fail("the robot does not stand still; stop whatever else is moving it")
        return None

    def start(self, trajectory: Trajectory) -> bool:
        """Begin a motion, whose times are from 0 and whose first point is `start_pose()` at rest.

        Returns False if the robot has moved since, or the message was late: ask for the pose again.
        """
        position = self.start_pose()
        start = trajectory.positions[0]
        if position is None or (self.monitor.gaps(position, start) > self.monitor.goal / 2).any():
            return False
        self._link.reset(start)
        began = self.now()
        scalings = [each or self.speed for each in reported_scalings(self._link)]
        try:
            sender = Sender(self._link, self._timing, start)
            planning = max(self._start_planning, _MIN_START_PLANNING)
            if not sender.begin(trajectory, planning, scalings):
                self._start_planning = 2 * (self.now() - began)
                return False
        except SafetyError as error:
            self.fail(str(error))
            return False
        self._start_planning = self._timing.planning
        self._sender = sender
        self._brake = None
        self._timekeeper = Timekeeper(self._link, sender, self.monitor, start, self._arrives)
        self.monitor.begin(self.now(), self.monitor.near(self._link.reading().resting, start))
        self.phase = Phase.DRIVING
        self.arrived = False
        return True

    def earliest_change(self) -> float:
        """Return the first time of `path` at which a `change` that is planned now can begin."""
        assert self._sender is not None
        return self._sender.earliest_change()

    def change(self, trajectory: Trajectory, can_wait: bool = False) -> bool:
        """Leave `path` where `trajectory` begins, in the state that the path has there.

        It must end at rest. Returns False, with nothing changed, if that moment is too near by now.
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
            self._timekeeper.prepare_for_brake()
            urgent = self.fault is not None and self.fault.cause in _BLOCKED
            self._brake = Brake(self._link, self._sender, self.monitor, self._timekeeper, urgent)
            self._brake.send()

    def fail(self, fault: Fault | str) -> None:
        """Brake, and start nothing more until `fault` is set to None."""
        if isinstance(fault, str):
            fault = Fault(fault)
        if self.fault is None:
            self.fault = fault
            if self.phase is Phase.IDLE:
                self._add_diagnosis()
        self.brake()

    def step(self) -> None:
        """Do one tick's work: read the clocks, look for faults, and send what is due."""
        reading = self._link.reading()
        stale = self.monitor.staleness(self.now(), reading.measured)
        if stale and not self.fault:
            self.fail(stale)
        sender = self._sender
        if sender is None or self.phase is Phase.IDLE:
            return
        is_outdated = self.monitor.is_outdated(self.now(), reading.measured)
        trusted = not is_outdated and not self.monitor.jump(reading)
        if self._timekeeper.wait_out_stall() > _LONG_STALL_SECONDS and not sender.has_run_out:
            self._stand_still(sender)
        self._timekeeper.update(reading, trusted, on_path=self.phase is Phase.DRIVING)
        try:
            self._keep_braking(reading, trusted)
            self._look_for_faults(sender, reading, trusted)
            self._keep_sending(sender)
        except SafetyError as error:
            self.fail(str(error))
        path = sender.sent.path if self.phase is Phase.DRIVING else None
        self._link.stream(sender.sent.command, sender.time, path)
        if self._brake is not None and self._brake.failure:
            self._give_up_braking(self._brake.failure)
        elif sender.has_run_out and sender.sent.stop is None:
            self._ended_at = min(self._ended_at, self.now())
            if stale or not is_outdated:  # after a stall of our own, new states are on their way
                self._settle(sender, reading, trusted)
        else:
            self._ended_at = np.inf

    def _scaling_allows_start(self) -> bool:
        refusal = scaling_refusal(self._link)
        self._refused_since = min(self._refused_since, self.now()) if refusal else np.inf
        if self.now() - self._refused_since > _SCALING_PATIENCE:
            self.fail(refusal)
        return not refusal

    def _stand_still(self, sender: Sender) -> None:
        self.stalls += 1
        self._rest_time = self.path_time
        self.phase = Phase.EASING_OFF  # at rest already: nothing is left but to settle
        sender.stand_still()

    def _keep_braking(self, reading: Reading, trusted: bool) -> None:
        if self._brake is not None and self.phase is Phase.BRAKING:
            self._brake.step(reading, trusted)
        elif self._brake is not None:
            self._brake.park_standing_controllers()

    def _look_for_faults(self, sender: Sender, reading: Reading, trusted: bool) -> None:
        command = sender.sent.command
        if transport_fault := self._link.fault():
            self.fail(transport_fault)
        elif self._timekeeper.has_robot_clock_stepped():
            self.fail("the robot's clock stepped; let its time service settle, and start again")
        if self._brake is not None and self._brake.is_missed:
            return
        for channel in self._link.channels:
            if not (channel.parked or channel.is_given_up):
                self._check_controller(channel, command)
        if self.fault is None:
            fault = self.monitor.jump(reading)
            if fault is None and trusted:
                progress = self._timekeeper.progress
                fault = self.monitor.following(command, sender.clock, reading, progress)
            if fault is not None:
                self.fail(fault)
        if self.fault is not None and trusted:  # a blocked joint falls further behind in the brake
            self.monitor.record(self.monitor.misses(command, sender.clock, reading.measured))

    def _check_controller(self, channel: Channel, command: Trajectory) -> None:
        """Fail if the controller's own reports show that it does not run the command."""
        name = channel.traits.name
        if channel.has_failed_to_start:
            problem = f"{name} did not take up the trajectory in {START_TIMEOUT:g} s"
            self.fail(Fault(problem, "see its log, and check the network", Cause.IGNORED))
        elif self.monitor.diverged(command, channel).any():
            report = channel.report()
            if report is not None and report.moving and self._timekeeper.relocate(channel, command):
                return
            channel.is_given_up = True
            self.fail(
                f"{name} is not running our trajectory: it aborted, rejected or missed it, "
                "or took another sender's; see its log"
            )

    def _give_up_braking(self, problem: str) -> None:
        problem += "; use the emergency stop"
        self.fault = self.fault.and_also(f"then {problem}") if self.fault else Fault(problem)
        self._fall_idle(rest=None)

    def _keep_sending(self, sender: Sender) -> None:
        if self.phase is Phase.DRIVING and sender.is_too_late(sender.sent.brakes_at):
            self.stalls += 1
            self.brake()
        if self.phase is Phase.DRIVING and self._timekeeper.is_out_of_step():
            self.brake()  # the next start paces all controllers to the slowest
        is_in_doubt = self.phase is Phase.DRIVING and self._timekeeper.is_falling_behind()
        if self.phase is not Phase.BRAKING and not is_in_doubt:
            sender.renew()
        sender.repeat()

    def _settle(self, sender: Sender, reading: Reading, trusted: bool) -> None:
        """Fall idle once the robot is still. The command has run out."""
        end = sender.sent.command.positions[-1]
        overdue = self.now() - self._ended_at > _SETTLE_SECONDS
        if self.phase is Phase.DRIVING:
            if self._arrives and has_arrived(self.monitor, sender, reading):
                self.arrived = True
                self._fall_idle(Rest(end, reading.resting))
            elif self._arrives and overdue:
                self.fail(arrival_fault(self.monitor, sender, reading, self.path_time))
        elif self._brake is not None and self._brake.is_pending:
            return
        elif not trusted:
            self._fall_idle(Rest(end, end))
        elif not is_still(sender, reading):
            if overdue:
                self._give_up_braking(f"{self.monitor.names(reading.moving)} did not stop")
        elif self._link.fault() or any(each.is_given_up for each in self._link.channels):
            self._fall_idle(rest=None)
        elif not self._begin_easing_off(sender, reading):
            self._fall_idle(Rest(end, reading.resting))

    def _begin_easing_off(self, sender: Sender, reading: Reading) -> bool:
        is_blocked = self.fault and self.fault.cause in _BLOCKED
        if self._brake is None or self.phase is not Phase.BRAKING or not is_blocked:
            return False
        channels = self._link.channels
        is_reported = bool(channels) and all(each.report() is not None for each in channels)
        reached = ease_off(self.monitor, sender, reading, is_reported)
        if reached is None:
            return False
        self._rest_time = self._brake.path_time(reached)
        self.phase = Phase.EASING_OFF
        return True

    def _fall_idle(self, rest: Rest | None) -> None:
        self._rest_time = self.path_time
        self._rest = rest
        self.phase = Phase.IDLE
        self.monitor.errors = np.full(len(self.limits.joint_names), np.nan)
        self._add_diagnosis()

    def _add_diagnosis(self) -> None:
        """Add what the ROS graph shows to the fault. This blocks, so call it only when idle."""
        if self.fault is not None:
            self.fault = self.fault.and_also(self._link.explain())
