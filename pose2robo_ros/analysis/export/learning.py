"""Write the motion files that humanoid learning reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

import numpy as np

from ...formats.base.atomic import all_or_none, replacing
from ...formats.tables.decimals import number_lines
from ...formats.tables.side_file import SideFile, samples_of, write_side_file
from ...model.geometry.rotations import to_xyzw
from ...model.robot.orders import base_link
from .sampled import Sampled, body_states

# Joint names, body names, joint positions and velocities, then what `body_states` yields.
_TRACKING_KEYS = (
    "joint_names",
    "body_names",
    "joint_pos",
    "joint_vel",
    "body_pos_w",
    "body_quat_w",
    "body_lin_vel_w",
    "body_ang_vel_w",
)
_AMP_KEYS = (
    "dof_names",
    "body_names",
    "dof_positions",
    "dof_velocities",
    "body_positions",
    "body_rotations",
    "body_linear_velocities",
    "body_angular_velocities",
)


def write_unitree(
    sampled: Sampled, joints: Sequence[str], path: str | PathLike[str], rate: float | None
) -> None:
    """Write a CSV with no header or time: the base's x, y, z, qx, qy, qz, qw, then the joints.

    Its rate and its joints' names go into a side file, so that it can be read back.
    """
    angles = sampled.joints(joints)[0]
    bases = body_states(sampled, [base_link(sampled.robot)])
    samples = samples_of(np.arange(len(angles)) + 1.0, tuple(joints), angles)
    with all_or_none(), replacing(path) as draft:
        with open(draft, "wb") as file:
            for frames, (position, quat_wxyz, _, _) in zip(sampled.blocks(), bases, strict=True):
                row = [position[:, 0], to_xyzw(quat_wxyz[:, 0]), angles[frames]]
                file.write(number_lines(np.column_stack(row)))
        side = SideFile(fps=rate, degrees=(), joints=tuple(joints), samples=samples)
        write_side_file(side, path, draft)


def write_npz(
    sampled: Sampled,
    joints: Sequence[str],
    bodies: Sequence[str],
    path: str | PathLike[str],
    *,
    rate: float,
    amp: bool,
    com_velocity: bool,
    w_first: bool,
    progress: Callable[[float], None],
) -> None:
    """Write Isaac Lab AMP's keys, or BeyondMimic's and mjlab's with the names added."""
    count = len(sampled.times)
    states = [np.empty((count, len(bodies), width), np.float32) for width in (3, 4, 3, 3)]
    blocks = body_states(sampled, bodies, com_velocity)
    for frames, block in zip(sampled.blocks(), blocks, strict=True):
        for whole, part in zip(states, block, strict=True):
            whole[frames] = part
        progress(frames.stop / count)
    if not w_first:
        states[1] = to_xyzw(states[1])
    values = [
        np.array(joints, dtype=str),
        np.array(bodies, dtype=str),
        *(table.astype(np.float32) for table in sampled.joints(joints)),
        *states,
    ]
    arrays: dict[str, Any] = dict(zip(_AMP_KEYS if amp else _TRACKING_KEYS, values, strict=True))
    if not w_first:  # no tool reads this, but a person or our own reader can
        arrays["quaternion_order"] = np.array("xyzw")
    fps = int(rate) if rate == int(rate) else rate
    with replacing(path) as draft, open(draft, "wb") as file:
        np.savez(file, fps=np.array(fps if amp else [fps]), **arrays)
