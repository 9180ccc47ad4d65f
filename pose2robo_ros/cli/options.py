"""Options that several commands share."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from .progress import progress_bar

if TYPE_CHECKING:
    from ..motion import Motion
    from ..robot.limits import Limits
    from ..robot.model import Robot


def positive(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ArgumentTypeError(f'"{text}" is not a number above 0')
    return value


def add_rig_options(parser: ArgumentParser, urdf_required: bool = False) -> None:
    parser.add_argument("--urdf", required=urdf_required, help="the robot: a URDF or xacro file")
    parser.add_argument("--mapping", help="a mapping file; it wins over one inside the dump")
    parser.add_argument("--rest", help="joint positions when the armature is at rest (YAML)")


def add_pin_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--pin",
        action="append",
        default=[],
        metavar="LINK",
        help="correct the angles so that this link follows its bone's position; repeatable",
    )


def add_motion_options(parser: ArgumentParser, urdf_required: bool = False) -> None:
    parser.add_argument("motion", help="a dump, .blend file, joint CSV, key file or rosbag")
    add_rig_options(parser, urdf_required)
    add_pin_option(parser)
    parser.add_argument(
        "--fps", type=positive, default=30.0, help="of a CSV that has no times (default 30)"
    )
    parser.add_argument("--degrees", action="store_true", help="the CSV's angles are in degrees")
    parser.add_argument("--topic", help="which of a rosbag's topics has the joint states")


def add_limit_options(parser: ArgumentParser) -> None:
    parser.add_argument("--limits", help="a MoveIt or ros2_control limit file, over the URDF's")
    parser.add_argument(
        "--limit-scale",
        type=positive,
        default=1.0,
        metavar="X",
        help="use this part of the velocity, acceleration and jerk limits (default 1)",
    )


def add_fit_options(parser: ArgumentParser, condition: str = "") -> None:
    """`condition` begins each option's help."""
    parser.add_argument(
        "--clamp", action="store_true", help=f"{condition}round positions into their limits"
    )
    parser.add_argument(
        "--smooth",
        type=positive,
        nargs="?",
        const=5.0,
        metavar="HZ",
        help=f"{condition}first remove jitter above this frequency (default 5), without lag",
    )


def robot_from(args: Namespace) -> Robot | None:
    return required_robot(args) if args.urdf else None


def required_robot(args: Namespace) -> Robot:
    from ..read.urdf import load_urdf

    return load_urdf(args.urdf)


def motion_from(args: Namespace, robot: Robot | None) -> Motion:
    from ..load import load_motion

    with progress_bar(Path(args.motion).name) as progress:
        return load_motion(
            args.motion,
            robot,
            mapping=args.mapping,
            rest=args.rest,
            fps=args.fps,
            degrees=args.degrees,
            topic=args.topic,
            pin=args.pin,
            progress=progress,
        )


def limits_from(args: Namespace, robot: Robot) -> Limits:
    from ..read.limits import load_limits

    return load_limits(robot, args.limits, scale=args.limit_scale)
