"""The safety options that `check`, `fit`, `play`, `show`, `live` and `view` share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

from ..model.errors import InputError
from ..model.robot.model import Robot
from ..model.robot.payload import Payload, carrying
from ..trajectory.preparation.options import SKIPPABLE, SafetyOptions
from ..trajectory.preparation.preparation import Preparation
from .options import Options, add_limit_options, positive

_DEFAULTS = SafetyOptions()
_NEED_A_ROBOT = ("limits", "torque", "payload", "srdf", "obstacles")


def add_safety_options(
    parser: ArgumentParser, description: str = "All that can be known is checked by default."
) -> None:
    """Add the options that `preparation_from` reads."""
    group = parser.add_argument_group("safety", description)
    add_limit_options(group)
    group.add_argument(
        "--skip",
        action="append",
        default=[],
        metavar="KIND[,KIND]",
        help=f"leave out a check: {', '.join(SKIPPABLE)}",
    )
    group.add_argument(
        "--torque", action="store_true", help="insist: it is an error if torque cannot be checked"
    )
    group.add_argument(
        "--torque-margin",
        type=float,
        default=_DEFAULTS.torque_margin,
        metavar="X",
        help="keep this part of each effort limit in reserve (default %(default)g)",
    )
    add_payload_options(group)
    group.add_argument("--srdf", help="an SRDF, whose disabled pairs of links may touch")
    group.add_argument(
        "--obstacles", metavar="URDF", help="fixed shapes around the robot, in its root's frame"
    )
    add_servo_sag_option(group)
    group.add_argument(
        "--ignore-root",
        action="store_true",
        help="move a robot's joints although nothing performs the motion of its base",
    )


def add_servo_sag_option(parser: Options) -> None:
    """Add the stiffness of a legged robot's servos."""
    parser.add_argument(
        "--servo-sag",
        type=positive,
        default=_DEFAULTS.servo_sag,
        metavar="RAD",
        help="the position error at which a servo gives its full effort (default %(default)g)",
    )


def add_payload_options(parser: Options) -> None:
    """Add the options that `loaded_robot` reads."""
    parser.add_argument("--payload", type=float, metavar="KG", help="a mass that the robot carries")
    parser.add_argument(
        "--payload-at",
        metavar="LINK[:X,Y,Z]",
        help="its link, and its centre in m in that link's frame (default: the end of the arm)",
    )


def preparation_from(args: Namespace, robot: Robot) -> Preparation:
    """Make the preparation that the options ask for. With `--controller`, a robot will move."""
    options = SafetyOptions(
        limits=args.limits, limit_scale=args.limit_scale, **given_safety_options(args, robot)
    )
    return Preparation(robot, options, on_robot=bool(getattr(args, "controller", None)))


def given_safety_options(args: Namespace, robot: Robot) -> dict[str, Any]:
    """Return the safety options that are not at their defaults, but for the limits and scale."""
    options = {
        "trust_limits": args.trust_limits,
        "skip": tuple(name.strip() for names in args.skip for name in names.split(",")),
        "torque": args.torque,
        "torque_margin": args.torque_margin,
        "payload": _payload(args, robot),
        "srdf": args.srdf,
        "obstacles": args.obstacles,
        "servo_sag": args.servo_sag,
        "ignore_root": args.ignore_root,
    }
    return {name: value for name, value in options.items() if value != getattr(_DEFAULTS, name)}


def require_robot_for_safety_options(args: Namespace) -> None:
    """Refuse an option that promises a check where there is no robot to check against."""
    if args.urdf or args.controller:  # a robot gives its own description
        return
    for option in _NEED_A_ROBOT:
        if getattr(args, option):
            raise InputError(f"--{option} needs --urdf; add it")


def loaded_robot(args: Namespace, robot: Robot) -> Robot:
    """Return the robot with the options' payload on it, for a rehearsal."""
    return carrying(robot, _payload(args, robot))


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
