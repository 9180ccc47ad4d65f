"""Follow Blender live: take frames from a socket and publish them, or with --controller move a
robot after them. Runs until Ctrl-C."""

from __future__ import annotations

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace

from ..control.live.settings import LiveSettings
from ..formats.base.text import read_text
from ..formats.bones.mapping import read_mapping
from ..model.errors import InputError, needs, warn
from ..model.mapping import RigMapping
from ..model.robot.model import Robot
from ..model.robot.rig_tree import posable_joints
from .inputs import Inputs
from .node_options import add_node_options, described_robot, node_settings
from .options import add_rig_options, positive
from .safety_options import add_safety_options, preparation_from, require_robot_for_safety_options

TOKEN_VARIABLE = "POSE2ROBO_TOKEN"
_MAX_TOKEN_BYTES = 1 << 20


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 65536):
        raise ArgumentTypeError(f'"{text}" is not a port from 0 to 65535')
    return int(text)


def add_arguments(parser: ArgumentParser) -> None:
    add_rig_options(parser.add_argument_group("the robot, and the bones that move it"))
    following = parser.add_argument_group("following a sender")
    following.add_argument(
        "--host",
        default=LiveSettings.host,
        help="the address to listen on; any but loopback needs a token (default %(default)s)",
    )
    following.add_argument(
        "--port",
        type=_port,
        default=LiveSettings.port,
        help="0 takes a free one (default %(default)d)",
    )
    following.add_argument(
        "--token-file",
        metavar="FILE",
        help=f"holds the secret that a sender must know; or set {TOKEN_VARIABLE}",
    )
    following.add_argument("--armed", action="store_true", help="follow without waiting for ~/play")
    following.add_argument(
        "--silence",
        type=positive,
        default=LiveSettings.silence,
        metavar="S",
        help="brake and disarm after this long without a frame (default %(default)g)",
    )
    following.add_argument(
        "--no-prediction",
        action="store_true",
        help="never aim ahead of the pose: more lag, but no overshoot when it stops",
    )
    following.add_argument(
        "--show-rest",
        action="store_true",
        help="in a preview, publish the rest pose until the first frame, so that RViz has a robot",
    )
    following.add_argument("--take", metavar="DUMP", help="record what is sent to this file")
    add_safety_options(parser)
    add_node_options(parser)


def run(args: Namespace) -> int:
    settings = node_settings(args)
    _check_options(args)
    inputs = Inputs(args, robot=described_robot(args))
    robot = inputs.robot
    preparation = preparation_from(args, robot) if robot else None
    live = LiveSettings(
        host=args.host,
        port=args.port,
        token=_token(args.token_file),
        silence=args.silence,
        armed=args.armed,
        predict=not args.no_prediction,
        show_rest=args.show_rest,
        take=args.take,
    )
    if args.retarget:
        from ..authoring.retarget.humanoid import prepare_humanoid

        # Now, so that the wrong robot is refused at once, and the first frame need not wait.
        prepare_humanoid(inputs.required_robot, inputs.limits, args.mapping)
        live = replace(live, retarget=True, body_map=args.mapping)
    else:
        live = replace(live, mapping=_mapping(args.mapping, robot), rest=inputs.rest)
    with needs("standalone", "the live node"):
        from ..nodes.live import run_live

    run_live(preparation, live, settings, args.ros)
    return 0


def _check_options(args: Namespace) -> None:
    has_robot = args.urdf or args.controller  # a robot gives its own description
    if args.retarget and not has_robot:
        raise InputError("--retarget needs a humanoid to adapt the motion to; give one with --urdf")
    if args.retarget and args.rest:
        warn("--rest has no effect on retargeting")
    require_robot_for_safety_options(args)
    for name in ("armed", "no_prediction", "ignore"):
        if getattr(args, name) and not args.controller:
            warn(f"--{name.replace('_', '-')} has no effect without --controller")


def _mapping(path: str | None, robot: Robot | None) -> RigMapping | None:
    if not path:
        return None
    mapping = read_mapping(path)
    if robot is not None:
        names = {joint.name for joint in mapping.joints}
        robot.check_joint_names(sorted(names - posable_joints(robot)), path)
    return mapping


def _token(path: str | None) -> str:
    """Read the token from a file, or else from the environment.

    It is never an option's value: other users can read a command line, and any node a parameter.
    """
    if not path:
        return os.environ.get(TOKEN_VARIABLE, "").strip()
    lines = read_text(path, _MAX_TOKEN_BYTES).strip().splitlines()
    if len(lines) != 1:
        raise InputError(f"{path}: a token file has the token alone, on one line")
    return lines[0]
