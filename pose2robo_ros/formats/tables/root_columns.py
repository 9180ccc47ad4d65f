"""Which seven columns of a joint CSV are the root's pose."""

from __future__ import annotations

import re

import numpy as np

from ...model.errors import InputError, listing, warn
from ...model.mapping import ROOT_COLUMNS
from .column_names import folded, split_unit
from .table import Table

# A folded name: the body, then either a position's axis or a quaternion's part.
_ROOT = re.compile(
    r"(root|base|pelvis)?[./]?(?:(?:pos|position|p|t|translation|loc|location)?[./]?([xyz])"
    r"|(?:rot|rotation|q|quat|quaternion|ori|orientation)[./]?([xyzw]))"
)
_UNIT_LENGTH_TOLERANCE = 1e-3
_MOSTLY = 0.9


def take_root(table: Table, free: dict[int, str]) -> list[int]:
    """The columns x, y, z, qx, qy, qz, qw, or none. They are removed from `free`."""
    return _take_named_root(table, free) or _take_leading_root(table, free)


def _take_named_root(table: Table, free: dict[int, str]) -> list[int]:
    """The default names, or others that say as plainly what they are, in any order."""
    slots: dict[int, int] = {}
    matches = {at: _ROOT.fullmatch(folded(split_unit(name)[0])) for at, name in free.items()}
    says_root = any(match and match[1] == "root" and match[3] for match in matches.values())
    for at, match in matches.items():
        if match and (match[1] == "root" or not says_root):
            slot = "xyz".index(match[2]) if match[2] else 3 + "xyzw".index(match[3])
            if slots.setdefault(slot, at) != at and says_root:
                raise table.duplicate(ROOT_COLUMNS[slot], slots[slot], at)
    if len(slots) == 7:
        for at in slots.values():
            del free[at]
        return [slots[slot] for slot in range(7)]
    default = {folded(name) for name in ROOT_COLUMNS}
    if any(folded(name) in default for name in free.values()):
        leading = _take_leading_root(table, free)  # a mapping may rename only some of the seven
        if not leading:
            lacking = listing(name for slot, name in enumerate(ROOT_COLUMNS) if slot not in slots)
            raise InputError(f"{table.source}: the root pose lacks the columns {lacking}; add them")
        return leading
    return []


def _take_leading_root(table: Table, free: dict[int, str]) -> list[int]:
    """Under a mapping's own names, a root is known by its place and its unit quaternions."""
    root = list(range(1, 8))
    if not all(at in free for at in root):
        return []
    with np.errstate(all="ignore"):
        is_unit = np.abs(np.linalg.norm(table.values[:, 4:8], axis=1) - 1) < _UNIT_LENGTH_TOLERANCE
    if is_unit.mean() <= _MOSTLY:
        return []
    for start, parts in ((0, "xyz"), (3, "xyzw")):
        group = slice(start, start + len(parts))
        by_letter = {folded(split_unit(free[at])[0])[-1:]: at for at in root[group]}
        if sorted(by_letter) == sorted(parts):
            root[group] = [by_letter[part] for part in parts]
    names = listing([free.pop(at) for at in root])
    warn(f"{table.source}: taking {names} for the root's x, y, z, qx, qy, qz, qw")
    return root
