"""Read a list of joint or body names, as people paste it from another tool."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence

from ...model.errors import InputError, listing, suggest
from ...model.robot.model import Robot
from ...model.robot.orders import ORDERS, joint_order
from .text import read_text

MAX_BYTES = 1 << 20


def read_name_list(names_or_path: str) -> list[str]:
    """Return the names in a file, or in the text itself if it is no file's path.

    It may be a printed Python list, a YAML list, or names with commas or line ends between them.
    """
    text = names_or_path
    if os.path.isfile(names_or_path):
        text = read_text(names_or_path, MAX_BYTES)
    without_comments = re.sub(r"(?m)(^|[ \t])#.*", "", text)
    items = without_comments.split("[", 1)[-1].strip().removesuffix("]")  # a label may precede "["
    if quoted := re.findall(r"""(["'])(.+?)\1""", items):
        return [name for _, name in quoted]
    names = (part.strip().removeprefix("- ").strip() for part in re.split(r"[,\r\n]", items))
    return [name for name in names if name]


def checked_names(names: str | Sequence[str], valid: Collection[str], what: str) -> tuple[str, ...]:
    """Return an order of joints or bodies, which is a list or else what `read_name_list` takes.

    Raises InputError for a name that is not `valid`, or that stands twice.
    """
    if isinstance(names, str):
        names = read_name_list(names)
    if not len(names):
        raise InputError(f"the {what} order must be one of {listing(ORDERS)}, or names")
    meant = [*valid, *ORDERS] if len(names) == 1 else valid
    for at, name in enumerate(names):
        if name not in valid:
            raise InputError(
                f'the {what} order: no {what} or file "{name}"; {suggest(name, meant)}'
            )
        if name in names[:at]:
            raise InputError(f'the {what} order has "{name}" twice; remove one')
    return tuple(names)


def joints_in_order(robot: Robot, order: str | Sequence[str], mimics: bool) -> tuple[str, ...]:
    """Return the robot's joints in one of `ORDERS`, or the `checked_names`."""
    if isinstance(order, str) and order in ORDERS:
        return joint_order(robot, order, mimics)
    return checked_names(order, robot.axes, "joint")
