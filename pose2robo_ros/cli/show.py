"""Stay up, loop an idle, and play clips on cue: as a preview or, with --controller, on a robot."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..api.performer import Performer
from ..model.errors import InputError
from .inputs import Inputs
from .options import add_reading_options
from .player_options import (
    add_player_options,
    clip_options,
    exit_status,
    player_settings,
    show_from,
)
from .safety_options import preparation_from


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("show", metavar="SHOW.yaml", help="the show: its idle and its clips")
    add_reading_options(parser)
    _, fitting = add_player_options(parser)
    fitting.add_argument(
        "--fit", action="store_true", help="as in play; a show always fits its clips"
    )


def run(args: Namespace) -> int:
    """Run the command, and return its exit status."""
    if not (args.urdf or args.controller):
        raise InputError("a show needs the robot, for the moves between clips; give --urdf")
    settings = player_settings(args)
    with Performer(args.ros) as performer:
        inputs = Inputs(args, robot=performer.find_robot(Inputs(args).robot, settings))
        preparation = preparation_from(args, inputs.required_robot)
        show, motions = show_from(args.show, inputs, args.rehearse)
        options = clip_options(args, inputs, preparation, fit=True)
        performance = performer.show(show, motions, preparation, settings, options)
        return exit_status(performance.run(), settings)
