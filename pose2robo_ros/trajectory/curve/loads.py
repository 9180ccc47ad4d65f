"""The peak load that a trajectory puts on a constraint, between its points too.

A load such as torque is no polynomial, so its peaks cannot be found exactly as those of a velocity
are. But a span's acceleration is a cubic, and over a short enough piece of the span the load is
very nearly one. So each piece is evaluated at four nodes, and the peak is read off the cubic
through them.
"""

from __future__ import annotations

from dataclasses import fields
from itertools import pairwise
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


class Loads(NamedTuple):
    """The worst moment of each span for each row of a constraint: (spans, rows).

    usage: see `Demand.usage`; it is only rough where far below 1. parts: when, from 0 to 1.
    """

    usage: Array
    parts: Array


# The check, the retimer and the gate all ask about the same immutable trajectories.
_KNOWN: WeakKeyDictionary[Trajectory, dict[Constraint, Loads]] = WeakKeyDictionary()


def peak_loads(trajectory: Trajectory, constraint: Constraint) -> Loads:
    """A trajectory of one point counts as one span."""
    known = _KNOWN.setdefault(trajectory, {})
    if constraint not in known:
        if len(trajectory.times) == 1:
            usage = constraint.demand(trajectory.joint_names, trajectory.points).usage
            known[constraint] = Loads(usage, np.zeros_like(usage))
        else:
            edges = [*trajectory.times[:-1:_BLOCK_SPANS], trajectory.times[-1]]
            blocks = (trajectory.covering(*ends) for ends in pairwise(edges))
            found = [_block_loads(block, constraint) for block in blocks]
            known[constraint] = Loads(*np.concatenate(found, axis=1))
    return known[constraint]


def _block_loads(block: Trajectory, constraint: Constraint) -> Loads:
    """First at the points alone. That clears the plain spans that are far from their bounds."""
    at_points = constraint.demand(block.joint_names, block.points)
    usage = np.maximum(at_points.usage[:-1], at_points.usage[1:])
    parts = np.full(usage.shape, 0.5)
    ends = block.ends(slice(None))
    length = np.diff(block.times)[:, None]
    counts = _piece_counts(ends, length)
    room = at_points.room
    keeps_its_room = np.abs(np.diff(room, axis=0)) < _FAR * np.minimum(room[:-1], room[1:])
    is_far = (usage < _FAR) & keeps_its_room
    doubtful = np.flatnonzero(~(is_far.all(axis=1) & (counts == 1) & _is_plain(ends, length)))
    if len(doubtful):
        inside = _loads_inside(block, constraint, at_points, doubtful, counts[doubtful])
        usage[doubtful], parts[doubtful] = inside
    return Loads(usage, parts)


def _is_plain(ends: Array, length: Array) -> Array:
    """(spans,): True where every joint's acceleration runs nearly straight from end to end."""
    terms = np.tensordot(derivative_from_ends(2), ends, 1)
    # At most this far from its chord: u (1 - u) |c2 + c3 (1 + u)|, for terms c2 u^2 + c3 u^3.
    bulge = (np.abs(terms[2] + 1.5 * terms[3]) + np.abs(terms[3]) / 2) / 4
    allowed = _MAX_BULGE * np.abs(ends[4:]).max(axis=0) + _SLIGHT * length**2
    return np.asarray((bulge <= allowed).all(axis=1))


def _loads_inside(
    block: Trajectory, constraint: Constraint, at_points: Demand, spans: Array, counts: Array
) -> Loads:
    """With each of these spans cut into its count of pieces."""
    first_pieces = np.cumsum(counts) - counts
    owner = np.repeat(np.arange(len(spans)), counts)
    place = np.arange(len(owner)) - first_pieces[owner]

    # A span's ends are known already, and a piece's last node is the next one's first.
    is_new = np.ones((len(owner), len(_NODES)), dtype=bool)
    is_new[first_pieces, 0] = False
    is_new[:, -1] = False
    pieces, nodes = np.nonzero(is_new)
    parts = (place[pieces] + _NODES[nodes]) / counts[owner[pieces]]
    states = block.inside(spans[owner[pieces]], parts, (0, 1, 2))
    inside = constraint.demand(block.joint_names, states)
    both = zip(_arrays(at_points), _arrays(inside), strict=True)
    demand = Demand(*map(np.concatenate, both))
    node_rows = np.zeros(is_new.shape, dtype=int)
    node_rows[is_new] = len(block.times) + np.arange(len(pieces))
    node_rows[first_pieces, 0] = spans
    node_rows[:-1, -1] = node_rows[1:, 0]
    node_rows[first_pieces + counts - 1, -1] = spans + 1
    usage, within_piece = _piece_peaks(demand, node_rows.T)

    when = (place[:, None] + within_piece) / counts[owner, None]
    if len(owner) == len(spans):
        return Loads(usage, when)
    peak = np.maximum.reduceat(usage, first_pieces)
    return Loads(peak, np.minimum.reduceat(np.where(usage == peak[owner], when, 1.0), first_pieces))


def _piece_counts(ends: Array, length: Array) -> Array:
    """Enough for the pose to change little, and for the velocity, a quartic, to be nearly cubic."""
    terms = np.tensordot(derivative_from_ends(1), ends, 1)
    travel = np.abs(ends[1:]).max(axis=0)
    quartic_error = np.abs(terms[-1]) * _NODE_PRODUCT / (travel + _SLOW * length)
    for_velocity = (quartic_error.max(axis=1) / _VELOCITY_ERROR) ** (1 / 4)
    wanted = np.ceil(np.maximum(travel.max(axis=1) / _MAX_TRAVEL, for_velocity))
    return np.asarray(np.clip(np.nan_to_num(wanted), 1, _MAX_PIECES).astype(int))


def _piece_peaks(demand: Demand, node_rows: Array) -> tuple[Array, Array]:
    """(pieces, rows) twice: the highest usage, and its part of the piece.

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
