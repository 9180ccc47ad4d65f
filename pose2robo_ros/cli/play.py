"""Play a motion over ROS 2: as joint states for RViz or, with --controller, on a robot."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..api.performer import Performer, clip_name
from ..model.errors import InputError
from .inputs import Inputs
from .options import add_motion_options
from .player_options import add_player_options, clip_options, exit_status, player_settings
from .safety_options import preparation_from, require_robot_for_safety_options


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's options."""
    add_motion_options(parser)
    playing, fitting = add_player_options(parser, fit_condition="with --fit: ")
    playing.add_argument("--loop", action="store_true", help="repeat until stopped")
    playing.add_argument("--sound", metavar="FILE", help="a sound to start with the first frame")
    fitting.add_argument("--fit", action="store_true", help="slow it where it breaks a limit")


def run(args: Namespace) -> int:
    """Run the command, and return its exit status."""
    has_robot = args.urdf or args.controller  # a robot gives its own description
    if args.rehearse and not has_robot:
        raise InputError("--rehearse needs --urdf; add it")
    require_robot_for_safety_options(args)
    settings = player_settings(args)
    with Performer(args.ros) as performer:
        robot = performer.find_robot(Inputs(args, clips=()).robot, settings)
        inputs = Inputs(args, robot=robot, rehearses=args.rehearse)
        preparation = None if robot is None else preparation_from(args, robot)
        options = clip_options(args, inputs, preparation, fit=args.fit)
        name = clip_name(args.motion)
        performance = performer.play(
            name, inputs.motion(), preparation, settings, options, args.sound, args.loop
        )
        return exit_status(performance.run(), settings)
