"""Find the root's pose among the columns of a joint CSV, and read it."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing
from ...model.geometry.rotations import matrix_to_quat_xyzw, rpy_to_matrix
from ...model.mapping import ROOT_COLUMNS
from ...model.robot.model import Robot
from .column_names import METRES, OTHER_BODY, RADIANS, folded, split_unit
from .root_pose import in_xyzw_order, root_from_base, unit_quats
from .table import Table

# A folded name: the body, then a position's axis, a quaternion's part, or a fixed-axis angle.
_ROOT = re.compile(
    r"(root|base|pelvis)?[./]?(?:(?:pos|position|p|t|translate|translation|loc|location)?[./]?([xyz])"
    r"|(?:rot|rotation|q|quat|quaternion|ori|orientation)[./]?([xyzw])"
    r"|(?:rot|rotation|rpy|euler)?[./]?(roll|pitch|yaw))"
)
_POSITION = ("x", "y", "z")
_QUATERNION = ("qx", "qy", "qz", "qw")
_ROLL_PITCH_YAW = ("roll", "pitch", "yaw")
# BONES-SEED and NVIDIA's SOMA define these in cm, and in degrees about fixed X, then Y, then Z.
_SEED_COLUMNS = tuple(f"root_{part}{axis}" for part in ("translate", "rotate") for axis in "XYZ")
_ROOT_PART = re.compile(r"root.*([xyzw]|roll|pitch|yaw)")
_UNIT_LENGTH_TOLERANCE = 1e-3
_MOSTLY = 0.9


@dataclass(frozen=True)
class RootColumns:
    """The columns of the root's pose.

    Attributes:
        position: x, y, z.
        rotation: qx, qy, qz, qw, or else roll, pitch, yaw.
        is_seed: The table has the layout of BONES-SEED, whose lengths are cm and angles degrees.
        order_is_certain: The quaternion has our own names, or names that put w first.
    """

    position: list[int]
    rotation: list[int]
    is_seed: bool = False
    order_is_certain: bool = False


def take_root(table: Table, free: dict[int, str], robot: Robot | None) -> RootColumns | None:
    """Remove the root's columns from `free`. Raises InputError if only some of them are there."""
    root = _seed_root(free) or _named_root(table, free, robot) or _leading_root(table, free)
    if root is not None:
        for at in (*root.position, *root.rotation):
            del free[at]
        return root
    names = {folded(split_unit(name)[0]) for name in free.values()}
    lacking = [name for name in ROOT_COLUMNS if folded(name) not in names]
    # Without a robot, a column such as `root_yaw` is a joint like any other.
    has_part = robot is not None and any(map(_ROOT_PART.fullmatch, names))
    if has_part or len(lacking) < len(ROOT_COLUMNS):
        raise InputError(
            f"{table.source}: the root pose lacks the columns {listing(lacking)}; add them, or "
            'give its rotation as "root roll", "root pitch" and "root yaw", or remove it'
        )
    return None


def read_root(
    table: Table,
    columns: RootColumns,
    robot: Robot | None,
    *,
    degrees: bool,
    quaternion_order: str | None,
) -> Array:
    """Return the root's pose as (rows, 7): x, y, z in m, then qx, qy, qz, qw."""
    positions = table.numbers(columns.position)
    length_unit = "cm" if columns.is_seed else ""
    positions *= [table.to_si(at, METRES, length_unit) for at in columns.position]
    rotations = table.numbers(columns.rotation)
    if len(columns.rotation) == len(_ROLL_PITCH_YAW):
        angle_unit = "deg" if degrees or columns.is_seed else "rad"
        rotations *= [table.to_si(at, RADIANS, angle_unit) for at in columns.rotation]
        quats = matrix_to_quat_xyzw(rpy_to_matrix(rotations))
    else:
        quats = unit_quats(
            rotations,
            lambda row: f"{table.place(row)}: the root's quaternion",
            "the root's columns must be x, y, z, qx, qy, qz, qw",
        )
        order = quaternion_order or ("xyzw" if columns.order_is_certain else None)
        quats = in_xyzw_order(quats, order, table.source)
    # These two layouts come from simulators, and so hold the base's pose.
    holds_base = table.names is None or columns.is_seed
    return root_from_base(np.hstack([positions, quats]), robot if holds_base else None)


def _seed_root(free: dict[int, str]) -> RootColumns | None:
    by_name = {folded(split_unit(name)[0]): at for at, name in free.items()}
    if not all(folded(name) in by_name for name in _SEED_COLUMNS):
        return None
    found = [by_name[folded(name)] for name in _SEED_COLUMNS]
    return RootColumns(found[:3], found[3:], is_seed=True)


def _named_root(table: Table, free: dict[int, str], robot: Robot | None) -> RootColumns | None:
    """Find the default names, or others that say as plainly what they are, in any order."""
    matches = {at: _ROOT.fullmatch(folded(split_unit(name)[0])) for at, name in free.items()}
    says_root = any(match and match[1] == "root" and not match[2] for match in matches.values())
    parts: dict[str, int] = {}
    for at, match in matches.items():
        if match and (match[1] == "root" or not says_root):
            part = match[2] or match[4] or f"q{match[3]}"
            if parts.setdefault(part, at) != at and says_root:
                raise table.duplicate(f"root {part}", parts[part], at)
    for rotation in (_QUATERNION, _ROLL_PITCH_YAW):
        if not all(part in parts for part in (*_POSITION, *rotation)):
            continue
        found = [parts[part] for part in (*_POSITION, *rotation)]
        # Only a robot can tell these from the joints of a gantry with a wrist.
        if rotation is _ROLL_PITCH_YAW and robot is None and not says_root:
            continue
        return RootColumns(found[:3], found[3:], order_is_certain=_is_certain(found[3:], free))
    return None


def _leading_root(table: Table, free: dict[int, str]) -> RootColumns | None:
    """Find a root under a mapping's own names, by its place and its unit quaternions."""
    found = list(range(1, 8))
    if not all(at in free for at in found) or OTHER_BODY.search(free[1].lower()):
        return None
    with np.errstate(all="ignore"):
        is_unit = np.abs(np.linalg.norm(table.values[:, 4:8], axis=1) - 1) < _UNIT_LENGTH_TOLERANCE
    if is_unit.mean() <= _MOSTLY:
        return None
    position = _by_last_letter(found[:3], "xyz", free)
    rotation = _by_last_letter(found[3:], "xyzw", free)
    return RootColumns(position, rotation, order_is_certain=_is_certain(rotation, free))


def _is_certain(rotation: list[int], free: dict[int, str]) -> bool:
    """Return whether these columns cannot be w, x, y, z under a header that says x, y, z, w."""
    is_ours = [folded(free[at]) for at in rotation] == list(map(folded, ROOT_COLUMNS[3:]))
    return is_ours or rotation[-1] < rotation[0]


def _by_last_letter(columns: list[int], letters: str, free: dict[int, str]) -> list[int]:
    """Sort the columns into the order of these letters, if their names end in them."""
    by_letter = {folded(split_unit(free[at])[0])[-1:]: at for at in columns}
    if sorted(by_letter) != sorted(letters):
        return columns
    return [by_letter[letter] for letter in letters]
