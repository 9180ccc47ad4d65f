"""Choose the joints and bodies that an export holds, and their order."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...formats.base.name_list import checked_names, joints_in_order
from ...model.errors import InputError, listing, warn
from ...model.robot.model import Robot
from ...model.robot.orders import ORDERS, body_order, joint_order

Order = str | Sequence[str]  # one of ORDERS, or the names
_DONT_COLLAPSE = re.compile(r"""dont_collapse\s*=\s*["']true""")


def chosen_joints(
    robot: Robot, order: Order, driven: Sequence[str], mimics: bool
) -> tuple[str, ...]:
    """Return the joints to export. `driven` are those that the motion moves."""
    joints = joints_in_order(robot, order, mimics)
    every = joint_order(robot, "urdf")
    if left_out := [joint for joint in driven if joint in every and joint not in joints]:
        warn(f"the joint order leaves out {listing(left_out)}")
    return joints


def chosen_bodies(robot: Robot, order: Order | None, default: str) -> tuple[str, ...]:
    """Return the bodies to export. Raises InputError where the `default` order is not certain."""
    if order is None:
        order = default
        if default == "breadth-first" and _DONT_COLLAPSE.search(robot.xml):
            raise InputError(
                f"{robot.source}: some simulators keep its links that are marked dont_collapse as "
                "bodies, and others merge them; give your simulator's body names with "
                '`body_order=`, or merge them with `body_order="breadth-first"`'
            )
    if isinstance(order, str) and order in ORDERS:
        return body_order(robot, order)
    return checked_names(order, robot.links, "body")
