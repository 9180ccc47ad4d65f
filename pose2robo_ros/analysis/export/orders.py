"""Which joints and bodies an export holds, and in what order."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from ...model.errors import InputError, listing, suggest, warn
from ...model.robot.model import Robot
from ...model.robot.orders import ORDERS, body_order, joint_order

Order = str | Sequence[str]  # one of ORDERS, or the names
_DONT_COLLAPSE = re.compile(r"""dont_collapse\s*=\s*["']true""")


def chosen_joints(
    robot: Robot, order: Order, driven: Sequence[str], mimics: bool
) -> tuple[str, ...]:
    """`driven` are the joints that the motion moves; a list that leaves one out is warned of."""
    if isinstance(order, str) and order in ORDERS:
        return joint_order(robot, order, mimics)
    joints = _listed(order, robot.axes, "joint")
    every = joint_order(robot, "urdf")
    if left_out := [joint for joint in driven if joint in every and joint not in joints]:
        warn(f"the joint order leaves out {listing(left_out)}")
    return joints


def chosen_bodies(robot: Robot, order: Order | None, default: str) -> tuple[str, ...]:
    if order is None:
        order = default
        if default == "breadth-first" and _DONT_COLLAPSE.search(robot.xml):
            warn(
                f"{robot.source}: links marked dont_collapse are merged like other fixed links; "
                "if your simulator keeps them, pass its body names with --body-order"
            )
    if isinstance(order, str) and order in ORDERS:
        return body_order(robot, order)
    return _listed(order, robot.links, "body")


def _listed(names: Sequence[str], valid: Collection[str], what: str) -> tuple[str, ...]:
    if isinstance(names, str) or not len(names):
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
