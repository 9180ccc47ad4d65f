"""Closed-form inverse kinematics, which gives every solution for chains of a known geometry.

Hinges are lines in the root's frame at the zero pose, and a pose rotates the tip about the last
line first. A chain read backwards is again a chain, so each formula serves two layouts.
The formulas are built from the Paden-Kahan subproblems in `geometry.lines`. Each function that
recognises a layout returns the solver for it, or None.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...model.arrays import Array
from ...model.geometry.lines import SLACK, Line, dot, meeting, parallel, side, swivel, wrist
from ...model.geometry.transforms import invert, transform
from ...model.geometry.turns import wrapped
from .chain import Chain, ChainGoals

Placing = Callable[[Array, Array], list[Array]]  # the angles that carry one point to another
Posing = Callable[[Array], list[Array]]  # the angles that make one rigid motion


def branches(chain: Chain, goals: ChainGoals) -> Array | None:
    """Solve a chain in closed form, for every branch and frame.

    Returns (branches, frames, free), or None if there is no formula. Limits are ignored, and
    a branch that cannot reach a goal gives a pose that misses it."""
    free = [node for node, axis in enumerate(chain.axes) if axis.column in chain.columns]
    if any(chain.axes[node].slides or chain.axes[node].joint.mimic for node in free):
        return None
    held_joints_move = np.ptp(goals.offsets, axis=0).any()
    if len(chain.links) > 1 or held_joints_move:
        return None
    frames = chain.frames(np.zeros(len(chain.columns)), goals.offsets[0])
    lines = [Line(frames[node, :3, 3], frames[node, :3, 2]) for node in free]
    tip = frames[-1]
    if len(lines) == 6 and chain.oriented[0] and (posing := _six_axes(lines)):
        angles = posing(transform(goals.rotations[:, 0], goals.positions[:, 0]) @ invert(tip))
    elif len(lines) in (2, 3) and lines[-1].distance(tip[:3, 3]) > SLACK:
        placing = _limb(lines)
        if placing is None:
            return None
        angles = placing(tip[:3, 3], goals.positions[:, 0])
    else:
        return None
    found = np.stack(np.broadcast_arrays(*angles), axis=-1)
    columns_down_the_chain = [chain.axes[node].column for node in free]
    order = [columns_down_the_chain.index(column) for column in chain.columns]
    return wrapped(found.reshape(-1, len(goals.positions), len(lines))[..., order])


def _backwards(lines: list[Line]) -> list[Line]:
    return [line.reversed() for line in lines[::-1]]


def _limb(lines: list[Line]) -> Placing | None:
    if len(lines) == 2:
        return _two_hinges(*lines)
    if forwards := _three_hinges(*lines):
        return forwards
    if backwards := _three_hinges(*_backwards(lines)):
        return lambda start, end: backwards(end, start)[::-1]
    return None


def _two_hinges(first: Line, second: Line) -> Placing | None:
    """Build a solver for the two hinges that take a point to its goal.

    The first hinge keeps the point's distance from its axis, and its height along it. So the
    second alone must give one of those, and the first then swings the point into place."""

    def in_a_plane(start: Array, end: Array) -> list[Array]:
        reach = first.across(end - first.point)
        pivot = start + first.across(first.point - start)
        bend = second.angles_to_distance(start, pivot, dot(reach, reach))
        return [first.angle(second.carry(start, bend) - first.point, reach), bend]

    def in_space(start: Array, end: Array) -> list[Array]:
        height = dot(end - second.point, first.direction)
        bend = second.angles_to_height(start - second.point, first.direction, height)
        return [first.angle(second.carry(start, bend) - first.point, end - first.point), bend]

    if not parallel(first, second):
        return in_space
    return in_a_plane if first.distance(second.point) > SLACK else None


def _three_hinges(first: Line, second: Line, third: Line) -> Placing | None:
    """Build a solver for a planar arm on a swivel, or an elbow below a two-axis shoulder."""
    if parallel(second, third) and not parallel(first, second):
        links = _two_hinges(second, third)

        def swung_plane(start: Array, end: Array) -> list[Array]:
            assert links
            height = dot(start - first.point, second.direction)
            swing = first.angles_to_height(second.direction, end - first.point, height)
            return [swing, *links(start, first.carry(end, -swing))]

        return swung_plane if links else None
    shoulder = meeting(first, second)
    if shoulder is None or third.distance(shoulder) < SLACK:
        return None

    def from_a_shoulder(start: Array, end: Array) -> list[Array]:
        bend = third.angles_to_distance(start, shoulder, dot(end - shoulder, end - shoulder))
        arm = third.carry(start, bend) - shoulder
        return [*swivel(first, second, arm, end - shoulder), bend]

    return from_a_shoulder


def _six_axes(lines: list[Line]) -> Posing | None:
    if forwards := _spherical_wrist(lines) or _three_parallel(lines):
        return forwards
    if backwards := _spherical_wrist(_backwards(lines)) or _three_parallel(_backwards(lines)):
        return lambda motion: backwards(invert(motion))[::-1]
    return None


def _moved(motion: Array, point: Array) -> Array:
    return np.asarray(motion[:, :3, :3] @ point + motion[:, :3, 3])


def _spherical_wrist(lines: list[Line]) -> Posing | None:
    """Build a solver for six axes with a spherical wrist.

    Pieper's layout: the last three axes meet, so the first three alone place that point.
    """
    centre = meeting(*lines[3:])
    arm = _limb(lines[:3])
    if centre is None or arm is None or lines[2].distance(centre) < SLACK:
        return None

    def solve(motion: Array) -> list[Array]:
        angles = arm(centre, _moved(motion, centre))
        way = motion[:, :3, :3] @ lines[5].direction
        across = motion[:, :3, :3] @ side(lines[5])
        for line, angle in zip(lines[:3], angles, strict=True):
            way = line.spin(way, -angle)
            across = line.spin(across, -angle)
        return [*angles, *wrist(lines[3:], way, across)]

    return solve


def _three_parallel(lines: list[Line]) -> Posing | None:
    """Build a solver for Universal Robots' layout: axes 2 to 4 are parallel, and 5 meets 6."""
    base, upper, fore, hand = lines[:4]
    centre = meeting(*lines[4:])
    links = _two_hinges(upper, fore)
    flat = parallel(upper, fore) and parallel(upper, hand) and fore.distance(hand.point) > SLACK
    if centre is None or not links or not flat or parallel(base, upper) or parallel(*lines[3:5]):
        return None

    def solve(motion: Array) -> list[Array]:
        goal = _moved(motion, centre)
        rotation = motion[:, :3, :3]
        # The parallel axes cannot change the wrist's height along them, so the base must give it.
        height = dot(centre - base.point, upper.direction)
        pan = base.angles_to_height(upper.direction, goal - base.point, height)
        way = base.spin(rotation @ lines[5].direction, -pan)
        across = base.spin(rotation @ side(lines[5]), -pan)
        # For the orientation, the three parallel axes act as one, whose angle is `pitch`.
        pitch, bend, roll = wrist(lines[3:], way, across)
        end = base.carry(goal, -pan) - hand.spin(centre - hand.point, pitch)
        lift, elbow = links(hand.point, end)
        rest: Array = (
            pitch
            - lift * dot(upper.direction, hand.direction)
            - elbow * dot(fore.direction, hand.direction)
        )
        return [pan, lift, elbow, rest, bend, roll]

    return solve
