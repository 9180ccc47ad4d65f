"""Find a person's motion among the arrays of a NumPy file, a pickle or a PyTorch file, and open it.

The arrays hold either SMPL's parameters or the positions of joints. A tracker's file may hold
several people, each in a dictionary of its own.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing, suggest
from ...model.rig import BoneFrames, Rig
from ..base.frame_rate import checked_fps
from ..base.options import UP_AXES, File, Progress
from ..learning.array_files import read_array_groups
from ..learning.named_arrays import NamedArrays
from . import joint_positions, smpl
from .node_tree import Z_UP_FROM_Y_UP, frame_chunks

_RATES = ("mocap_framerate", "mocap_frame_rate", "fps", "frame_rate", "framerate")
_ROBOT_KEYS = ("dof", "dof_pos", "dof_positions", "joint_pos", "qpos")
_KEYS = (*smpl.KEYS, *joint_positions.KEYS, *_RATES, *_ROBOT_KEYS, "frame_ids")
_IN_THE_WORLD = "smpl_params_global"  # GVHMR stores the same person as the camera sees them too
_Z_UP_FROM = dict(zip(UP_AXES, (np.eye(4), Z_UP_FROM_Y_UP, Z_UP_FROM_Y_UP.T), strict=True))


def holds_a_person(path: File) -> bool:
    """Tell whether a file of arrays has a person's motion. Raises InputError if it is damaged."""
    return bool(_people(path))


@contextmanager
def open_person_arrays(
    path: File,
    *,
    action: str | None = None,
    fps: float | None = None,
    up: str | None = None,
    body_model: File | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[Rig, Iterator[BoneFrames]]]:
    """Open the file as a rig and its frames in chunks. Raises InputError.

    `retarget_motion` describes the options.
    """
    arrays = _chosen(_people(path), action, path)
    skeleton: smpl.SmplClip | joint_positions.PositionClip
    if smpl.has_parameters(arrays):
        skeleton = smpl.SmplClip(arrays, body_model)
    else:
        skeleton = joint_positions.PositionClip(arrays)
    if up is not None and up not in UP_AXES:
        raise InputError(f'{path}: `up=` cannot be "{up}"; {suggest(up, UP_AXES)}')
    z_up_from_file = _Z_UP_FROM[up or "z"][:3]
    rig = replace(
        skeleton.rig,
        fps=_rate(arrays, fps),
        action=action or Path(path).stem,
        source=str(path),
        up_is_known=up is not None,
    )
    numbers = _frame_numbers(arrays, len(skeleton))

    def chunks() -> Iterator[BoneFrames]:
        for rows in frame_chunks(len(skeleton), len(rig.parents), progress):
            world = np.tile(np.eye(3, 4), (len(numbers[rows]), 1, 1))
            yield BoneFrames(numbers[rows], world, z_up_from_file @ skeleton.poses(rows))

    yield rig, chunks()


def _people(path: File) -> dict[str, NamedArrays]:
    """Return the groups of arrays that hold a person. A robot's files often keep the source too."""
    return {
        name: arrays
        for name, arrays in read_array_groups(path, _KEYS).items()
        if (smpl.has_parameters(arrays) or joint_positions.has_positions(arrays))
        and not arrays.first_of(*_ROBOT_KEYS)
    }


def _chosen(people: dict[str, NamedArrays], action: str | None, path: File) -> NamedArrays:
    if action is not None:
        if action not in people:
            raise InputError(f'{path}: has no person or clip "{action}"; {suggest(action, people)}')
        return people[action]
    if _IN_THE_WORLD in people:
        return people[_IN_THE_WORLD]
    if len(people) != 1:
        raise InputError(
            f"{path}: holds several people or clips, {listing(people)}; choose one with `action=`"
        )
    return next(iter(people.values()))


def _rate(arrays: NamedArrays, given: float | None) -> float:
    if given is not None:
        return checked_fps(given, arrays.source)
    key = arrays.first_of(*_RATES)
    if key is None:
        raise InputError(
            f"{arrays.source}: its frame rate is not stored with it; give it with `fps=` "
            "(a tracker's is the video's, HumanML3D has 20, and AIST++ 60)"
        )
    # AMASS stores 120 as 120.00005.
    return checked_fps(float(f"{float(arrays.numbers(key, ())):.6g}"), arrays.source)


def _frame_numbers(arrays: NamedArrays, count: int) -> Array:
    """Count the frames from 1. A tracker that has lost the person for a while numbers them."""
    if not arrays.first_of("frame_ids"):
        return np.arange(1.0, count + 1)
    numbers = arrays.numbers("frame_ids", (count,)) + 1.0
    if (np.diff(numbers) <= 0).any():
        raise InputError(f'{arrays.source}: "frame_ids" must rise; sort the frames')
    return numbers
