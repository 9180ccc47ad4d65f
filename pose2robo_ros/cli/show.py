"""Stay up, loop an idle, and play clips on cue: as a preview or, with --controller, on a robot."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..control.player.sound import SoundPlayer
from ..model.errors import InputError, needs
from .node_options import described_robot
from .options import add_reading_options
from .player_options import add_player_options, clip_builder, exit_status, player_settings
from .show_input import read_show


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("show", metavar="SHOW.yaml", help="the show: its idle and its clips")
    add_reading_options(parser)
    add_player_options(parser)
    parser.add_argument(
        "--fit", action="store_true", help="as in play; a show always fits its clips"
    )


def run(args: Namespace) -> int:
    if not (args.urdf or args.controller):
        raise InputError("a show needs the robot, for the moves between clips; give --urdf")
    settings = player_settings(args)
    with needs("standalone", "playing over ROS 2"):
        from ..nodes.events import open_announcer
        from ..nodes.session import open_session
        from ..nodes.show import run_show
        from ..nodes.stage import open_stage

    show, motions, inputs = read_show(args, args.show, described_robot(args), args.rehearse)
    jukebox = SoundPlayer(entry.sound for entry in show.entries if entry.sound)
    builder = clip_builder(args, inputs, settings.ignore)
    repertoire = builder.repertoire(show, motions)
    with (
        open_session(args.ros) as session,
        open_stage(session, builder.robot, settings, builder.limits) as stage,
        open_announcer(session, jukebox) as announcer,
    ):
        outcome = run_show(stage, announcer, repertoire, builder, show.clips)
    return exit_status(outcome, settings)
