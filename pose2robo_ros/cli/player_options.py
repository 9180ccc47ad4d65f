"""The options that `play` and `show` share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ..control.drive.own_moves import TransitionPlanner
from ..control.drive.settings import NodeSettings
from ..control.player.repertoire import ClipBuilder
from ..control.player.states import PlayerState
from ..model.errors import InputError, SafetyError
from ..model.motion import Motion
from .inputs import Inputs
from .node_options import add_node_options, node_settings
from .options import add_fit_options, positive
from .safety_options import add_safety_options, loaded_robot, preparation_from

if TYPE_CHECKING:
    from ..nodes.performance import Outcome


def add_player_options(parser: ArgumentParser, fit_condition: str = "") -> None:
    add_safety_options(parser)
    add_node_options(parser)
    parser.add_argument(
        "--goal-tolerance",
        type=positive,
        default=NodeSettings.goal_tolerance,
        metavar="RAD",
        help="how near the last pose counts as arrived (default %(default)g)",
    )
    parser.add_argument(
        "--speed", type=positive, default=1.0, metavar="X", help="0.5 is half speed (default 1)"
    )
    parser.add_argument(
        "--subscribers",
        type=int,
        default=0,
        metavar="N",
        help="start only when this many listen to the poses, or after --timeout",
    )
    parser.add_argument("--paused", action="store_true", help="move nothing until ~/play is called")
    add_fit_options(parser, fit_condition)
    parser.add_argument("--rehearse", action="store_true", help="refuse what fails in physics")


def player_settings(args: Namespace) -> NodeSettings:
    if args.ignore and not args.controller:
        raise InputError("--ignore needs --controller; add it")
    return replace(
        node_settings(args),
        paused=args.paused,
        subscribers=args.subscribers,
        goal_tolerance=args.goal_tolerance,
    )


def clip_builder(args: Namespace, inputs: Inputs, ignore: tuple[str, ...]) -> ClipBuilder:
    robot = inputs.required_robot
    preparation = preparation_from(args, robot)
    own_moves = TransitionPlanner(preparation)
    say = partial(print, flush=True)
    rehearse = partial(require_rehearsal, args, inputs) if args.rehearse else None
    return ClipBuilder(
        preparation, own_moves, say, ignore, args.speed, args.clamp, args.smooth, rehearse
    )


def require_rehearsal(args: Namespace, inputs: Inputs, motion: Motion) -> None:
    from ..analysis.sim.rehearsal.rehearse import rehearse

    robot = loaded_robot(args, inputs.required_robot)
    report = rehearse(motion, robot, inputs.limits, srdf=args.srdf, rest=inputs.rest)
    print("\n".join(report.lines()), flush=True)
    if not report.ok:
        raise SafetyError(
            f"{motion.source}: it fails in rehearsal, so nothing was sent; change the frames listed"
        )


def exit_status(outcome: Outcome, settings: NodeSettings) -> int:
    """A script must not go on to move the robot after Ctrl-C. A preview just ends."""
    was_interrupted = outcome.state is PlayerState.STOPPED and outcome.signal
    return 128 + outcome.signal if was_interrupted and settings.controllers else 0
