"""Shape a trajectory message so that the controller changes over to it without a jolt.

joint_trajectory_controller sets its trajectory's clock to the present on each new message, and
applies speed scaling only to the cycles after that. At full speed, a stamp in the past therefore
joins the same curve whenever the message arrives. At a scaling s, a message that is taken up d
seconds late would step the command by (1 - s) x d x velocity.

So under scaling the message has stamp zero, and begins with two points that have velocities and
no positions. The controller integrates those from its own last command. Its first cycle then runs
from that command to the message's time T, the control period, which spans 2 T of the message. But
the path has advanced by only s T. The first point's velocity v1 makes up the difference. By the
controller's trapezoid rule, from (p0, v0) at -T, through t1, to (p2, v2) at t2:

    p2 - p0 = (v0 + v1) (T + t1) / 2 + (v1 + v2) (t2 - t1) / 2

A quintic bridge leads from there to the absolute points, and spreads out the error from d.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.safety.splice import between, clear_of_points

OVERLAP = 0.03  # s of the past that a command repeats, for a controller whose cycle is behind
RELATIVE_POINTS = 2
# In control periods. The controller gives a point its position only when it samples the span that
# ends there, and in its first cycle it samples at 0 and at 1. With any other times, or with a third
# such point, it can skip a span and read out of bounds.
_RELATIVE_TIMES = (0.05, 1.05)
PERIOD_TOLERANCE = 1.04  # the true control period may be this many times the one that we use
BRIDGES = (0.2, 0.1)  # s of real time: the longest that keeps to the path is taken
_MIN_BRIDGE_PERIODS = 4
_MAX_BRIDGE_ERROR = 5e-4  # rad or m
_BRIDGE_SAMPLES = np.linspace(0.0, 1.0, 9)[1:-1]
_FIRST_SPAN = 0.05  # s in which a controller blends from its own state, if it cannot join


class Handover(Enum):
    """How a controller goes from its running trajectory to a new one."""

    JOIN = auto()
    """The stamp is in the past. It joins midway, and its own state plays no part."""
    QUEUE = auto()
    """The stamp is in the future. It follows the old trajectory until then."""
    FROM_REST = auto()
    """Stamp zero, and the first point is where it stands. It starts whenever that arrives."""
    RELATIVE = auto()
    """Stamp zero. It goes on from its own last command, as this module's docstring derives."""
    BLEND = auto()
    """Stamp zero, since its clock is unknown. It blends from its own state to the first point."""


@dataclass(frozen=True, eq=False)
class Message:
    """The points of one JointTrajectory.

    With `Handover.RELATIVE`, send the first `RELATIVE_POINTS` points without their positions, and
    the very first without its accelerations too.

    Attributes:
        trajectory: Its times are `time_from_start`, and its joints are the drive's.
        origin: The path time that `time_from_start` 0 stands for.
    """

    trajectory: Trajectory
    origin: float
    handover: Handover

    @property
    def is_stamped(self) -> bool:
        return self.handover in (Handover.JOIN, Handover.QUEUE)

    @property
    def exact_from(self) -> float:
        """The `time_from_start` from which the controller's command is exactly on the path."""
        first = RELATIVE_POINTS if self.handover is Handover.RELATIVE else 0
        return float(self.trajectory.times[first])


def in_message_time(trajectory: Trajectory, origin: float, pace: float) -> Trajectory:
    """Count a trajectory's times from `origin`, and run it at `pace` times its speed."""
    return Trajectory(
        trajectory.joint_names,
        (trajectory.times - origin) / pace,
        trajectory.positions,
        trajectory.velocities * pace,
        trajectory.accelerations * pace**2,
    )


def from_time(curve: Trajectory, time: float) -> Trajectory:
    """Return the part of a curve from `time` on, with at least one span."""
    return between(curve, time, max(float(curve.times[-1]), time + _FIRST_SPAN))


def blended(curve: Trajectory) -> Trajectory:
    """Return the points for `Handover.BLEND`. The curve's time 0 is the present."""
    return from_time(curve, clear_of_points(curve, _FIRST_SPAN))


def relative(curve: Trajectory, period: float, scaling: float) -> Trajectory:
    """Return the points for `Handover.RELATIVE`.

    Args:
        curve: Its time 0 is the cycle in which the controller is expected to take the message up.
        period: The controller's exact control period, in seconds.
        scaling: Its speed scaling.
    """
    t1, t2 = (share * period for share in _RELATIVE_TIMES)
    # The last command was written one scaled period ago, and looked one whole period ahead.
    states = curve.states([(1 - scaling) * period, t2])
    (p0, p2), (v0, v2), _ = states
    v1 = (2 * (p2 - p0) - v0 * (period + t1) - v2 * (t2 - t1)) / (period + t2)
    states[0, 0] = p0 + (v0 + v1) * (period + t1) / 2
    states[1, 0] = v1
    absolute = from_time(curve, _bridge_end(curve, t2, period, scaling))
    times = np.concatenate([[t1, t2], absolute.times])
    points = np.concatenate([states, absolute.points], axis=1)
    return Trajectory.through(curve.joint_names, times, points)


def _bridge_end(curve: Trajectory, begin: float, period: float, scaling: float) -> float:
    """Find how far one quintic can stand in for the curve. A longer one forgives more delay."""
    for seconds in BRIDGES:
        end = clear_of_points(curve, max(seconds * scaling, _MIN_BRIDGE_PERIODS * period))
        bridge = Trajectory.through(curve.joint_names, [begin, end], curve.states([begin, end]))
        times = begin + _BRIDGE_SAMPLES * (end - begin)
        if np.abs(bridge.sample(times) - curve.sample(times)).max() <= _MAX_BRIDGE_ERROR:
            break
    return end
