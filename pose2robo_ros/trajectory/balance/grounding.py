"""Find where a standing robot's root goes, given that only its joints are commanded.

A clip's root is only a plan. Where the plan keeps a foot still on a level floor, it is what the
robot does. Otherwise, and where there is no plan, the root follows from the feet.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import matrix_to_quat_xyzw, rotvec_to_matrix, unit
from ...model.robot.kinematics import LinkPoses, link_poses
from .body import LeggedBody
from .signals import RATE, in_blocks, smoothed
from .support import find_contacts, margin_inside

_MAX_HEIGHT_CHANGE = 3.0  # times the body's tolerance, of the lowest point over the whole plan
_MAX_SLIP = 0.1  # of the body's height a second
_SLIP_SECONDS = 0.15  # over which a slip is averaged
_STILL = 0.01  # of the body's height a second: any slower point is as good as still
_SINKING_COST = 10.0  # relative to the same distance between the centre of mass and a stance
_LEANING_COST = 0.1  # of the body's height, for each radian by which the root leans


def grounded_root(body: LeggedBody, poses: Array, planned: Array | None) -> tuple[Array, Array]:
    """Return the root's poses (samples, 7) on a floor at z = 0, and where the plan jumps.

    Args:
        poses: (samples, joints).
        planned: (samples, 7), the clip's own root poses, or None.

    Returns:
        The poses, and a mask (samples,) of where the plan lifts the whole robot off the floor.
    """
    if planned is None:
        (root,) = in_blocks(lambda rows: (_standing_root(body, poses[rows]),), len(poses))
    else:
        root = np.array(planned)

    def feet(rows: slice) -> tuple[Array, Array]:
        return _height_and_slip(body, link_poses(body.robot, poses[rows], root[rows]), planned)

    heights, slips = in_blocks(feet, len(poses), overlap=1)
    floor = float(np.median(heights))
    slip_speeds = np.linalg.norm(smoothed(slips, _SLIP_SECONDS), axis=1) * RATE
    is_level = np.abs(heights - floor).max() <= _MAX_HEIGHT_CHANGE * body.tolerance
    jumping = np.zeros(len(root), dtype=bool)
    if planned is not None and is_level and slip_speeds.max() <= _MAX_SLIP * body.height:
        root[:, 2] -= floor
        return root, jumping
    if planned is not None:
        jumping = _jumps(body, root[:, 2], heights - floor)
    root[:, :2] -= np.cumsum(slips, axis=0)
    root[:, 2] -= heights
    return root, jumping


def _jumps(body: LeggedBody, root_heights: Array, clearance: Array) -> Array:
    """Mark the samples in which the robot jumps: its feet are in the air and its root has risen.

    Feet that rise under a still root are a squat.
    """
    in_air = clearance > _MAX_HEIGHT_CHANGE * body.tolerance
    samples = np.arange(len(in_air))
    standing = np.interp(samples, samples[~in_air], root_heights[~in_air])
    return np.asarray(in_air & (root_heights > standing + body.tolerance))


def _height_and_slip(
    body: LeggedBody, links: LinkPoses, planned: Array | None
) -> tuple[Array, Array]:
    """Compute the lowest point's height, and the slip of the loaded points in each step."""
    contacts = find_contacts(body, links)
    flat = contacts.points[..., :2]
    steps = np.diff(flat, axis=0, prepend=flat[:1])
    # A foot that skims the floor must not count. A plan shows which foot stands: the still one.
    # Without a plan, it is the one under the centre of mass.
    if planned is None:
        doubt = flat - body.centre_of_mass(links)[:, None, :2]
        scale = body.height / 10
    else:
        doubt = steps * RATE
        scale = _STILL * body.height
    lowness = np.exp(-((2 * contacts.heights / body.tolerance) ** 2))
    weights = lowness / (1 + (doubt**2).sum(axis=-1) / scale**2) ** 2
    return contacts.floor, (weights[:, None] @ steps)[:, 0] / weights.sum(axis=1, keepdims=True)


def _standing_root(body: LeggedBody, poses: Array) -> Array:
    """Rotate the root so that the robot stands on what can carry it. Its position stays at 0."""
    links = link_poses(body.robot, poses)
    centre = body.centre_of_mass(links)
    soles = [body.sole_points(links, leg) for leg in body.legs]
    all_points = np.concatenate(soles, axis=1)
    ups = []
    costs = []
    for up, stance in _stances(body, links, soles):
        level = levelling(up).swapaxes(1, 2)
        sinking = (stance @ level)[..., 2].min(axis=1) - (all_points @ level)[..., 2].min(axis=1)
        margin, _ = margin_inside((stance @ level)[..., :2], (centre[:, None] @ level)[:, 0, :2])
        leaning = np.arccos(np.clip(up[:, 2], -1.0, 1.0))
        ups.append(up)
        costs.append(_SINKING_COST * sinking - margin + _LEANING_COST * body.height * leaning)
    # Blend the stances, because a sudden switch would look like a jolt.
    weights = np.exp((np.min(costs, axis=0) - costs) / (2 * body.tolerance))
    up = unit((weights[..., None] * ups).sum(axis=0))
    return np.column_stack([np.zeros((len(up), 3)), matrix_to_quat_xyzw(levelling(up))])


def _stances(
    body: LeggedBody, links: LinkPoses, soles: list[Array]
) -> Iterator[tuple[Array, Array]]:
    """Yield each way to stand, on a flat sole or three round feet: its up vector and its points."""
    if flat := [index for index, leg in enumerate(body.legs) if leg.normal is not None]:
        for index in flat:
            leg = body.legs[index]
            yield links.rotations[:, body.robot.link_index(leg.foot)] @ leg.normal, soles[index]
    elif len(soles) >= 3:
        for three in combinations(soles, 3):
            first, second, third = (tip[:, 0] for tip in three)
            normal = unit(np.cross(second - first, third - first) + np.array([0.0, 0.0, 1e-12]))
            yield normal * np.where(normal[:, 2:] < 0, -1.0, 1.0), np.concatenate(three, axis=1)
    else:
        yield np.tile([0.0, 0.0, 1.0], (len(soles[0]), 1)), np.concatenate(soles, axis=1)


def levelling(up: Array) -> Array:
    """Return the least rotations (samples, 3, 3) that take these directions to +Z."""
    axis = np.cross(up, [0.0, 0.0, 1.0])
    angle = np.arctan2(np.linalg.norm(axis, axis=1), up[:, 2])
    return rotvec_to_matrix(axis / np.sinc(angle / np.pi)[:, None])
