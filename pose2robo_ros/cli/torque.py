"""The options that make effort limits count, for every command that has them."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

import numpy as np

from ..model.errors import InputError
from ..model.robot.effort import MARGIN, with_torque
from ..model.robot.inertia import Inertias
from ..model.robot.limits import Limits
from ..model.robot.model import Robot
from ..model.robot.payload import Payload, carrying


def add_torque_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--torque", action="store_true", help="keep the effort limits too, from the URDF's inertias"
    )
    parser.add_argument(
        "--torque-margin",
        type=float,
        default=MARGIN,
        metavar="X",
        help="with --torque: keep this part of each effort limit in reserve (default %(default)g)",
    )
    add_payload_options(parser)


def add_payload_options(parser: ArgumentParser) -> None:
    parser.add_argument("--payload", type=float, metavar="KG", help="a mass that the robot carries")
    parser.add_argument(
        "--payload-at",
        metavar="LINK[:X,Y,Z]",
        help="its link, and its centre in m in that link's frame (default: the end of the arm)",
    )


def torque_from(args: Namespace, robot: Robot, limits: Limits) -> Limits:
    """`limits` with the effort limits that the options ask for; without --torque, unchanged."""
    payload = _payload(args, robot)
    if args.torque:
        return with_torque(
            limits, robot, payload=payload, margin=args.torque_margin, scale=args.limit_scale
        )
    # Whoever gives these believes that the motors are protected, so a warning is not enough.
    if payload is not None and not getattr(args, "rehearse", False):
        raise InputError("--payload needs --torque; add it")
    if args.torque_margin != MARGIN:
        raise InputError("--torque-margin needs --torque; add it")
    return limits


def loaded_robot(args: Namespace, robot: Robot) -> Robot:
    """The robot with the options' payload on it, for a rehearsal."""
    return carrying(robot, _payload(args, robot))


def torque_advice(robot: Robot, limits: Limits, joint_names: Sequence[str]) -> tuple[str, ...]:
    """A note, where nothing bounds a joint's acceleration although its effort limit could."""
    own = limits.select(joint_names)
    unbounded = np.flatnonzero(np.isinf(own.acceleration) & np.isfinite(own.effort))
    if limits.constraints or not len(unbounded):
        return ()
    leaders = {robot.leader_of(joint_names[joint]) for joint in unbounded}
    if leaders.issubset(Inertias(robot).unloaded_joints):
        return ()
    return (
        "with no acceleration limit, this may ask more of the motors than they have; the URDF "
        "gives masses and effort limits, so add --torque",
    )


def _payload(args: Namespace, robot: Robot) -> Payload | None:
    if args.payload is None:
        if args.payload_at:
            raise InputError("--payload-at needs --payload; give its mass in kg")
        return None
    place = args.payload_at
    if not place or place in robot.links or ":" not in place:
        return Payload(args.payload, place or None)
    link, _, offset = place.rpartition(":")
    try:
        x, y, z = map(float, offset.split(","))
    except ValueError:
        raise InputError(
            f'--payload-at: "{offset}" is no offset; write it in metres, as in tool0:0,0,0.1'
        ) from None
    return Payload(args.payload, link or None, (x, y, z))
