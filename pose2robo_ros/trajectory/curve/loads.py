"""Find the peak load that a trajectory puts on a constraint, between its points too.

A load such as torque is no polynomial, so its peaks cannot be found exactly as those of a velocity
are. But a span's acceleration is a cubic, and over a short enough piece of the span the load is
very nearly one. So each piece is evaluated at four nodes, and the peak is read off the cubic
through them.
"""

from __future__ import annotations

from dataclasses import fields
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...model.arrays import Array
from ...model.robot.constraint import Constraint, Demand
from .trajectory import Trajectory, derivative_from_ends

_NODES = np.array([0.0, 0.5 - 0.05**0.5, 0.5 + 0.05**0.5, 1.0])  # Gauss-Lobatto's, in a piece
_GRID = np.linspace(0.0, 1.0, 21)
_GRID_FROM_NODES = np.vander(_GRID, 4) @ np.linalg.inv(np.vander(_NODES))
_MAX_SWING = 0.25  # of its range at the nodes: no cubic goes further beyond that range
_NODE_PRODUCT = 1 / 80  # the most that u^4 differs from the cubic through it at the nodes
_FAR = 0.5  # of the room: a plain span that uses less at both ends cannot reach the bound
_MAX_BULGE = 0.05  # of the acceleration at its ends, in a plain span
_SLIGHT = 0.002  # rad/s^2 or m/s^2: a bulge that loads nothing
_MAX_TRAVEL = 0.1  # rad or m of any joint in one piece
_VELOCITY_ERROR = 1e-3  # of the speed in a span
_SLOW = 0.05  # rad/s or m/s: errors are measured against at least this speed
_MAX_PIECES = 256  # in a span
_BLOCK_SPANS = 2048  # bounds the memory that a long clip takes
_SAME = 1e-9  # in SI units: spans whose ends and lengths differ less have the same loads


class Loads(NamedTuple):
    """The worst moment of each span for each row of a constraint: (spans, rows).

    Attributes:
        usage: See `Demand.usage`; it is only rough where far below 1.
        parts: When it occurs, as a fraction of the span.
    """

    usage: Array
    parts: Array


# The check, the retimer and the gate all ask about the same immutable trajectories.
_KNOWN: WeakKeyDictionary[Trajectory, dict[Constraint, Loads]] = WeakKeyDictionary()


def peak_loads(
    trajectory: Trajectory, constraint: Constraint, earlier: Trajectory | None = None
) -> Loads:
    """Find the worst moment of each span. A trajectory of one point counts as one span.

    Args:
        trajectory: The curve to evaluate.
        constraint: What it loads.
        earlier: A curve of the same joints that may share spans with it, as one timing of a path
            does with the next. The loads of those spans are not computed again.
    """
    known = _KNOWN.setdefault(trajectory, {})
    if constraint in known:
        return known[constraint]
    if len(trajectory.times) == 1:
        usage = constraint.demand(trajectory.joint_names, trajectory.points).usage
        known[constraint] = Loads(usage, np.zeros_like(usage))
        return known[constraint]
    loads = np.empty((2, len(trajectory.times) - 1, len(constraint.rows)))
    is_new = np.ones(loads.shape[1], dtype=bool)
    if earlier is not None and len(earlier.times) > 1 and constraint in _KNOWN.get(earlier, ()):
        own, theirs = _shared_spans(trajectory, earlier)
        loads[:, own] = [values[theirs] for values in _KNOWN[earlier][constraint]]
        is_new[own] = False
    loads[:, is_new] = span_loads(trajectory, constraint, np.flatnonzero(is_new))
    known[constraint] = Loads(*loads)
    return known[constraint]


def span_loads(trajectory: Trajectory, constraint: Constraint, spans: Array) -> Loads:
    """Find the worst moment of only these spans, whose numbers must rise."""
    loads = np.empty((2, len(spans), len(constraint.rows)))
    for start in range(0, len(spans), _BLOCK_SPANS):
        block = slice(start, start + _BLOCK_SPANS)
        loads[:, block] = _block_loads(trajectory, constraint, spans[block])
    return Loads(*loads)


def _shared_spans(trajectory: Trajectory, other: Trajectory) -> tuple[Array, Array]:
    """Find the spans that two trajectories have in common, as their numbers in each."""
    # A weighted sum of a span's first pose finds the one candidate, which is then compared.
    weights = np.sqrt(np.arange(len(other.joint_names)) + 2.0)
    keys = other.positions[:-1] @ weights
    order = keys.argsort()
    places = keys[order].searchsorted(trajectory.positions[:-1] @ weights - _SAME)
    candidates = order[np.minimum(places, len(order) - 1)]
    is_same = np.abs(np.diff(trajectory.times) - np.diff(other.times)[candidates]) < _SAME
    for field in ("positions", "velocities", "accelerations"):
        own = np.flatnonzero(is_same)
        for end in (0, 1):
            gaps = (
                getattr(trajectory, field)[own + end] - getattr(other, field)[candidates[own] + end]
            )
            is_same[own] &= np.abs(gaps).max(axis=1) < _SAME
    return np.flatnonzero(is_same), candidates[is_same]


def _block_loads(trajectory: Trajectory, constraint: Constraint, spans: Array) -> Loads:
    """Evaluate the spans' ends first, and their insides only where a bound may be reached."""
    points = np.union1d(spans, spans + 1)
    starts = points.searchsorted(spans)
    rates = (trajectory.positions, trajectory.velocities, trajectory.accelerations)
    at_points = constraint.demand(trajectory.joint_names, np.stack([r[points] for r in rates]))
    usage = np.maximum(at_points.usage[starts], at_points.usage[starts + 1])
    parts = np.full(usage.shape, 0.5)
    ends = trajectory.ends(spans)
    length = (trajectory.times[spans + 1] - trajectory.times[spans])[:, None]
    counts = _piece_counts(ends, length)
    room = at_points.room
    first_room, last_room = room[starts], room[starts + 1]
    keeps_its_room = np.abs(last_room - first_room) < _FAR * np.minimum(first_room, last_room)
    is_far = (usage < _FAR) & keeps_its_room
    near = np.flatnonzero(~(is_far.all(axis=1) & (counts == 1) & _is_plain(ends, length)))
    if len(near):
        usage[near], parts[near] = _loads_inside(
            trajectory, constraint, spans[near], counts[near], at_points, starts[near]
        )
    return Loads(usage, parts)


def _is_plain(ends: Array, length: Array) -> Array:
    """Mark the spans in which every joint's acceleration runs nearly straight from end to end."""
    terms = np.tensordot(derivative_from_ends(2), ends, 1)
    # At most this far from its chord: u (1 - u) |c2 + c3 (1 + u)|, for terms c2 u^2 + c3 u^3.
    bulge = (np.abs(terms[2] + 1.5 * terms[3]) + np.abs(terms[3]) / 2) / 4
    allowed = _MAX_BULGE * np.abs(ends[4:]).max(axis=0) + _SLIGHT * length**2
    return np.asarray((bulge <= allowed).all(axis=1))


def _loads_inside(
    trajectory: Trajectory,
    constraint: Constraint,
    spans: Array,
    counts: Array,
    at_points: Demand,
    starts: Array,
) -> Loads:
    """Find the peaks of spans that are each cut into `counts` pieces.

    `at_points` has the demand at each span's start in row `starts`, and at its end in the next.
    """
    first_pieces = np.cumsum(counts) - counts
    owner = np.repeat(np.arange(len(spans)), counts)
    place = np.arange(len(owner)) - first_pieces[owner]

    # A span's ends are known already, and a piece's last node is the next one's first.
    is_new = np.ones((len(owner), len(_NODES)), dtype=bool)
    is_new[first_pieces, 0] = False
    is_new[:, -1] = False
    pieces, nodes = np.nonzero(is_new)
    parts = (place[pieces] + _NODES[nodes]) / counts[owner[pieces]]
    states = trajectory.inside(spans[owner[pieces]], parts, (0, 1, 2))
    inside = constraint.demand(trajectory.joint_names, states)
    both = zip(_arrays(at_points), _arrays(inside), strict=True)
    demand = Demand(*map(np.concatenate, both))
    node_rows = np.zeros(is_new.shape, dtype=int)
    node_rows[is_new] = len(at_points.static) + np.arange(len(pieces))
    node_rows[first_pieces, 0] = starts
    node_rows[:-1, -1] = node_rows[1:, 0]
    node_rows[first_pieces + counts - 1, -1] = starts + 1
    usage, within_piece = _piece_peaks(demand, node_rows.T)

    when = (place[:, None] + within_piece) / counts[owner, None]
    if len(owner) == len(spans):
        return Loads(usage, when)
    peak = np.maximum.reduceat(usage, first_pieces)
    return Loads(peak, np.minimum.reduceat(np.where(usage == peak[owner], when, 1.0), first_pieces))


def _piece_counts(ends: Array, length: Array) -> Array:
    """Count the pieces for each span, so that in each the velocity is nearly cubic."""
    terms = np.tensordot(derivative_from_ends(1), ends, 1)
    travel = np.abs(ends[1:]).max(axis=0)
    quartic_error = np.abs(terms[-1]) * _NODE_PRODUCT / (travel + _SLOW * length)
    for_velocity = (quartic_error.max(axis=1) / _VELOCITY_ERROR) ** (1 / 4)
    wanted = np.ceil(np.maximum(travel.max(axis=1) / _MAX_TRAVEL, for_velocity))
    return np.asarray(np.clip(np.nan_to_num(wanted), 1, _MAX_PIECES).astype(int))


def _piece_peaks(demand: Demand, node_rows: Array) -> tuple[Array, Array]:
    """Return the highest usage (pieces, rows), and the part of the piece at which it occurs.

    Args:
        node_rows: (nodes, pieces), where each node is among the demand's states.
    """
    usage = demand.usage[node_rows].max(axis=0)
    when = np.full(usage.shape, 0.5)
    # Between the nodes, the load may grow and the room may shrink.
    dynamic = (demand.linear + demand.quadratic)[node_rows]
    room = demand.room[node_rows]
    swing = _MAX_SWING * (np.ptp(dynamic, axis=0) + np.ptp(room, axis=0))
    is_clear = swing < (1 - np.minimum(usage, 1.0)) * np.maximum(room.min(axis=0), 0.0)
    pieces, rows = np.nonzero(~is_clear)
    at_nodes = (values[node_rows[:, pieces], rows] for values in _arrays(demand))
    on_grid = Demand(*(_GRID_FROM_NODES @ values for values in at_nodes)).usage
    usage[pieces, rows] = np.maximum(usage[pieces, rows], on_grid.max(axis=0))
    when[pieces, rows] = _GRID[on_grid.argmax(axis=0)]
    return usage, when


def _arrays(demand: Demand) -> list[Array]:
    return [getattr(demand, field.name) for field in fields(demand)]
