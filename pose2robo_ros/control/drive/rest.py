"""Check the robot at rest: where a motion may begin, whether it has arrived, and easing off."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.errors import SafetyError
from ...trajectory.safety.braking import retreat
from ...trajectory.safety.gate import require_near_limits
from ...trajectory.safety.splice import clear_of_points, shifted
from .channel import Report
from .feedback import Reading
from .monitor import Fault, TrackingMonitor
from .sender import Sender

_PUSHING = 0.5  # of the tracking tolerance: a joint that is held back by less is left as it is
_EASE_OFF_PLANNING = (0.1, 0.4, 1.6)  # s that are allowed for sending it, in each attempt


@dataclass(frozen=True, eq=False)
class Rest:
    """Where our last command ended, and where the robot then stood."""

    command: Array
    measured: Array


def set_point(
    monitor: TrackingMonitor, reading: Reading, reports: Sequence[Report], rest: Rest | None
) -> Array:
    """Estimate the pose that the controllers hold. Raises SafetyError if it is implausible.

    Starting from the measured pose instead would step the set-point by the servo's error. Best is
    a controller's own report, then the end of our last command, and last the joint states.
    """
    position = reading.resting
    if rest is not None:
        position = monitor.near(position, rest.command)
        was_moved = (monitor.gaps(position, rest.measured) > monitor.goal).any()
        if not was_moved:
            position = rest.command
        elif jump := monitor.jump(reading):
            raise SafetyError(jump.message())
    for report in reports:
        position = np.where(np.isfinite(report.positions), report.positions, position)
    gaps = monitor.gaps(reading.resting, position)
    if (gaps > monitor.tracking).any():
        raise SafetyError(
            "the robot is not where its controller holds it: "
            f"{monitor.worst_of(gaps, monitor.tracking)}; check its joint states"
        )
    require_near_limits(position, monitor.limits)
    return position


def is_still(sender: Sender, reading: Reading) -> bool:
    """Whether joint states from after the command's end show the robot at rest."""
    measured_at = sender.clock.time_at(float(reading.measured.times.min()))
    return bool(measured_at >= sender.sent.command.times[-1] and not reading.moving.any())


def has_arrived(monitor: TrackingMonitor, sender: Sender, reading: Reading) -> bool:
    """Whether the robot is at rest at the command's end, and did move to get there."""
    command = sender.sent.command
    is_there = (monitor.gaps(reading.resting, command.positions[-1]) <= monitor.arrival).all()
    return bool(is_there and is_still(sender, reading) and not monitor.never_moved(command).any())


def arrival_fault(
    monitor: TrackingMonitor, sender: Sender, reading: Reading, path_time: float
) -> Fault:
    """Return the fault that says why the robot has not arrived."""
    command = sender.sent.command
    unmoved = monitor.never_moved(command)
    if unmoved.any():
        return monitor.not_moving(unmoved, path_time)
    gaps = monitor.gaps(reading.resting, command.positions[-1])
    if (gaps > monitor.arrival).any():
        problem = monitor.worst_of(gaps, monitor.arrival)
    else:
        problem = f"{monitor.names(reading.moving)} will not settle"
    return Fault("the robot did not arrive", f"{problem}; check it, or raise `goal_tolerance=`")


def ease_off(
    monitor: TrackingMonitor, sender: Sender, reading: Reading, is_reported: bool
) -> float | None:
    """Take the command back to a joint that is blocked, so that it does not go on pushing.

    The way leads back along what was commanded, so even a false state cannot lead it astray.

    Returns the path time that it leads back to, or None if nothing was sent.

    Args:
        is_reported: The controllers report their reference, and so are known to run the command.
    """
    command = sender.sent.command
    may_be_ignored = monitor.unmoved.all() and not is_reported
    if may_be_ignored or monitor.seems_frozen(reading, command, sender.clock):
        return None
    end = command.positions[-1]
    position = monitor.near(reading.resting, end)
    gaps = monitor.gaps(position, end) / monitor.tracking
    joint = int(gaps.argmax())
    if gaps[joint] < _PUSHING:
        return None
    try:
        found = retreat(command, joint, float(position[joint]), monitor.limits)
        if found is None:
            return None
        way, reached = found
        for planning in _EASE_OFF_PLANNING:
            begin = clear_of_points(command, sender.earliest_change(planning))
            if sender.change(shifted(way, begin)):
                return reached
    except SafetyError:
        pass  # the robot stays braked, and the fault that is reported is the first
    return None
