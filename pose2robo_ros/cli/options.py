"""Options that several commands share. `inputs.Inputs` reads what they name."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, _ActionsContainer

from ..formats.base.options import UP_AXES
from .table_options import add_table_options

Options = _ActionsContainer  # a parser, or one of its groups


def positive(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ArgumentTypeError(f'"{text}" is not a number above 0')
    return value


def _xacro_argument(text: str) -> str:
    name, mark, _ = text.partition(":=")
    if not name or not mark:
        raise ArgumentTypeError(f'"{text}" is not NAME:=VALUE')
    return text


def add_robot_options(parser: Options, urdf_required: bool = False) -> None:
    parser.add_argument(
        "--urdf", required=urdf_required, help="the robot: a URDF, xacro or MJCF file"
    )
    parser.add_argument(
        "--xacro",
        type=_xacro_argument,
        action="append",
        default=[],
        metavar="NAME:=VALUE",
        help="an argument of the xacro file; repeatable",
    )


def add_rig_options(parser: Options, urdf_required: bool = False) -> None:
    """Add the options for the robot, and for how bones move it."""
    add_robot_options(parser, urdf_required)
    parser.add_argument("--mapping", help="a mapping file; it wins over one inside the dump")
    parser.add_argument(
        "--rest",
        help="joint positions when the armature is at rest: a YAML file, or '{\"elbow\": 1.57}'",
    )
    parser.add_argument(
        "--retarget",
        action="store_true",
        help="the bones are a human's: adapt their motion to a humanoid (a BVH file implies it)",
    )


def add_clip_options(parser: Options) -> None:
    """Add the options that choose a clip in a file that holds several."""
    parser.add_argument("--action", metavar="NAME", help="of a file with several clips or people")
    parser.add_argument("--scene", metavar="NAME", help="of a .blend or glTF file")
    parser.add_argument(
        "--armature", metavar="NAME", help="the armature or top object of the rig in a .blend file"
    )
    parser.add_argument(
        "--up", choices=UP_AXES, help="of SMPL or joint positions, if the motion does not show it"
    )
    parser.add_argument(
        "--body-model", metavar="PATH", help="SMPL's model file or folder, for the person's shape"
    )


def add_solver_options(parser: Options) -> None:
    parser.add_argument(
        "--pin",
        action="append",
        default=[],
        metavar="LINK",
        help="correct the angles so that this link follows its bone's position; repeatable",
    )
    parser.add_argument(
        "--lossy",
        action="store_true",
        help="accept bones that move in ways that the robot cannot, and take its nearest poses",
    )


def add_motion_options(parser: ArgumentParser, urdf_required: bool = False) -> None:
    parser.add_argument("motion", help="a dump, .blend file, joint CSV, key file, rosbag or .npz")
    add_reading_options(parser, urdf_required)


def add_reading_options(parser: ArgumentParser, urdf_required: bool = False) -> None:
    """Add the options of all readers."""
    rig = parser.add_argument_group("the robot, and the bones that move it")
    add_rig_options(rig, urdf_required)
    add_solver_options(rig)
    add_clip_options(parser.add_argument_group("files of animations and of people"))
    add_table_options(parser)


def add_limit_options(parser: Options) -> None:
    parser.add_argument(
        "--limits", help="a MoveIt or ros2_control limit file; the tighter of it and the URDF holds"
    )
    parser.add_argument(
        "--trust-limits",
        action="store_true",
        help="let the limit file hold even where it is looser than the URDF",
    )
    parser.add_argument(
        "--limit-scale",
        type=positive,
        default=1.0,
        metavar="X",
        help="use this part of the velocity, acceleration and jerk limits (default 1)",
    )


def add_position_limit_option(parser: ArgumentParser) -> None:
    """Add `--limits` to a command that only solves, and so uses only the position limits."""
    parser.add_argument(
        "--limits",
        help="a MoveIt or ros2_control limit file, whose position limits choose turns and branches",
    )


def add_fit_options(parser: Options, condition: str = "") -> None:
    """Add the options of a fit. `condition` begins the help of those that are no use alone."""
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
    parser.add_argument(
        "--balance",
        action="store_true",
        help="change and fit the motion so that a legged robot stays up",
    )
