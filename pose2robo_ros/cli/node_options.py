"""The options that `play`, `live` and `show` share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, NamedTuple

from ..control.drive.settings import AUTO, NodeSettings, parse_controllers
from ..formats.bones.mapping import read_rest
from ..model.errors import InputError, needs
from .options import Options, positive

if TYPE_CHECKING:
    from ..model.robot.model import Robot

_DEFAULTS = NodeSettings()


class NodeGroups(NamedTuple):
    """The groups of `add_node_options` to which a command may add options of its own."""

    outputs: Options
    watching: Options


def add_output_options(parser: Options) -> None:
    """Add the options for the log, the page and the rate."""
    parser.add_argument("--log", metavar="CSV", help="write the poses to this file while playing")
    parser.add_argument("--view", action="store_true", help="show the robot in a browser")
    parser.add_argument(
        "--rate",
        type=positive,
        default=_DEFAULTS.rate,
        metavar="HZ",
        help="poses published and logged per second (default %(default)g)",
    )


def add_node_options(parser: ArgumentParser) -> NodeGroups:
    """Add the options that `node_settings` reads."""
    driving = parser.add_argument_group("driving a robot", "Without --controller it is a preview.")
    driving.add_argument(
        "--controller",
        action="append",
        default=[],
        metavar="NAME[=JOINT,...]",
        help="drive a robot through this controller; repeatable. auto finds the active ones",
    )
    driving.add_argument(
        "--transport",
        choices=(AUTO, "action", "topic"),
        default=AUTO,
        help="how trajectories go to their controllers (default: by action where there is one)",
    )
    driving.add_argument(
        "--no-feedback",
        action="store_true",
        help="drive a robot that sends no joint states, from the pose in --start",
    )
    driving.add_argument(
        "--start", metavar="YAML", help="with --no-feedback: the joint positions that it stands at"
    )
    driving.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="JOINT",
        help="do not send this joint to the robot; repeatable",
    )
    outputs = parser.add_argument_group("outputs")
    add_output_options(outputs)
    outputs.add_argument(
        "--world-frame",
        default=_DEFAULTS.world_frame,
        metavar="FRAME",
        help="the frame that the root pose is given in (default %(default)s)",
    )
    watching = parser.add_argument_group("watching the robot")
    for name, unit, meaning in (
        ("timeout", "S", "wait this long for the controllers, joint states or /clock"),
        ("stale_after", "S", "brake when a joint's state is this old"),
        ("tracking_tolerance", "RAD", "brake when a joint is this far off; 1 rad counts as 0.25 m"),
    ):
        watching.add_argument(
            f"--{name.replace('_', '-')}",
            type=positive,
            default=getattr(_DEFAULTS, name),
            metavar=unit,
            help=f"{meaning} (default %(default)g)",
        )
    return NodeGroups(outputs, watching)


def node_settings(args: Namespace) -> NodeSettings:
    """Read the node's settings from the options. Raises InputError."""
    if args.view and not args.urdf and not args.controller:
        raise InputError("--view needs a robot to draw; give its URDF with --urdf")
    if args.no_feedback and not (args.start and args.controller):
        raise InputError(
            "--no-feedback needs --controller, and --start with the pose that the robot stands in"
        )
    if args.start and not args.no_feedback:
        raise InputError(
            "--start needs --no-feedback; else the joint states say where the robot is"
        )
    return NodeSettings(
        controllers=parse_controllers(args.controller),
        ignore=tuple(args.ignore),
        rate=args.rate,
        log=args.log,
        view=args.view,
        world_frame=args.world_frame,
        timeout=args.timeout,
        stale_after=args.stale_after,
        tracking_tolerance=args.tracking_tolerance,
        transport=args.transport,
        start_pose=read_rest(args.start) if args.start else None,
    )


def described_robot(args: Namespace) -> Robot | None:
    """Read the robot on `robot_description`, if one is to be driven and there is no --urdf."""
    if args.urdf or not args.controller:
        return None
    from ..formats.description.urdf import parse_urdf

    with needs("standalone", "a robot's description"):
        from ..nodes.description import read_description

    return parse_urdf(read_description(args.ros, args.timeout), "robot_description")
