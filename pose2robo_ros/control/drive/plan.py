"""One trajectory from where the robot stands: a lead-in, then the clip from rest to rest."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...model.arrays import Array
from ...model.geometry.turns import nearest_turn
from ...model.robot.limits import Limits
from ...trajectory.curve.time_map import Retimed, TimeMap
from ...trajectory.curve.trajectory import Trajectory, join
from ...trajectory.safety.ease import eased, from_rest
from ...trajectory.safety.gate import allowing
from ...trajectory.safety.moves import straight_move

Route = Callable[[Array, Array, Limits], Trajectory]
"""Finds the way from one pose to another, from rest to rest. Raises SafetyError."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A lead-in and a clip as one trajectory. The clip begins after `lead_in` seconds."""

    trajectory: Trajectory
    lead_in: float
    time_map: TimeMap

    def clip_time(self, time: float) -> float:
        return float(self.time_map.clip_time(time - self.lead_in))


def make_plan(
    curve: Trajectory,
    start: float,
    limits: Limits,
    position: Array,
    route: Route = straight_move,
    ramp: float = 0.0,
) -> Plan:
    """Plan from `position` through `curve`, from its time `start` on. Raises SafetyError.

    The plan has the joints of `limits`; those that the curve lacks stay where they are. It gets
    up to speed over `ramp` seconds of the curve, or by default as soon as the limits allow.
    """
    whole = on_robot(curve, limits, position, start)
    if ramp:
        begun = eased(whole.after(start), ramp, 0.0)
        ended = from_rest(begun.trajectory, allowing(limits, begun.trajectory.positions[0]))
        local = ended.time_map.after(begun.time_map)
        run = Retimed(ended.trajectory, replace(local, clip_times=local.clip_times + start))
    else:
        run = from_rest(whole, limits, start)
    lead_in = route(position, run.trajectory.positions[0], limits)
    return Plan(join(lead_in, run.trajectory), lead_in.duration, run.time_map)


def on_robot(curve: Trajectory, limits: Limits, position: Array, start: float = 0.0) -> Trajectory:
    """Adapt `curve`, from about `start` on, to the joints of `limits` at `position`.

    Joints that the curve lacks are held, and continuous joints stay on the turn that they are on.
    """
    names = limits.joint_names
    shared = [name for name in names if name in curve.joint_names]
    part = curve.covering(start, float(curve.times[-1]))
    points = np.zeros((3, len(part.times), len(names)))
    points[0] = np.clip(position, limits.lower, limits.upper)
    columns = [curve.joint_names.index(name) for name in shared]
    points[..., [names.index(name) for name in shared]] = part.points[..., columns]
    first = points[0, 0]
    points[0] += nearest_turn(first, position, limits.continuous) - first
    points.flags.writeable = False  # so that the trajectory takes them without a copy
    return Trajectory.through(names, part.times, points)
