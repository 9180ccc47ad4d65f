"""The options that `play` and `show` share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..api.performer import rehearsal_check
from ..api.shows import read_show
from ..control.drive.settings import NodeSettings
from ..control.player.builder import ClipOptions
from ..control.player.show_file import ShowFile
from ..control.player.states import PlayerState
from ..model.errors import InputError
from ..model.motion import Motion
from ..trajectory.preparation.preparation import Preparation
from .inputs import Inputs
from .node_options import add_node_options, node_settings
from .options import Options, add_fit_options, positive
from .progress import progress_bar
from .safety_options import add_safety_options

if TYPE_CHECKING:
    from ..nodes.performance import Outcome

_SIGNAL_STATUS = 128  # plus the signal's number, as a shell reports it


def add_player_options(parser: ArgumentParser, fit_condition: str = "") -> tuple[Options, Options]:
    """Add the shared options. Returns the groups for playing and for fitting, to add more to."""
    playing = parser.add_argument_group("playing")
    playing.add_argument(
        "--speed", type=positive, default=1.0, metavar="X", help="0.5 is half speed (default 1)"
    )
    playing.add_argument(
        "--paused", action="store_true", help="move nothing until ~/play is called"
    )
    fitting = parser.add_argument_group("fitting")
    add_fit_options(fitting, fit_condition)
    fitting.add_argument("--rehearse", action="store_true", help="refuse what fails in physics")
    add_safety_options(parser)
    groups = add_node_options(parser)
    groups.outputs.add_argument(
        "--subscribers",
        type=int,
        default=0,
        metavar="N",
        help="start only when this many listen to the poses, or after --timeout",
    )
    groups.watching.add_argument(
        "--goal-tolerance",
        type=positive,
        default=NodeSettings.goal_tolerance,
        metavar="RAD",
        help="how near the last pose counts as arrived (default %(default)g)",
    )
    groups.watching.add_argument(
        "--horizon",
        type=positive,
        default=NodeSettings.horizon,
        metavar="S",
        help="how long the robot goes on if this process is killed (default %(default)g)",
    )
    return playing, fitting


def player_settings(args: Namespace) -> NodeSettings:
    """Read the node's settings from the options. Raises InputError."""
    if args.ignore and not args.controller:
        raise InputError("--ignore needs --controller; add it")
    return replace(
        node_settings(args),
        paused=args.paused,
        subscribers=args.subscribers,
        goal_tolerance=args.goal_tolerance,
        horizon=args.horizon,
    )


def clip_options(
    args: Namespace, inputs: Inputs, preparation: Preparation | None, fit: bool
) -> ClipOptions:
    """Read from the options how clips are changed. Raises InputError."""
    rehearse = None
    if args.rehearse and preparation is not None:
        rehearse = rehearsal_check(preparation, inputs.rest)
    return ClipOptions(args.speed, fit, args.clamp, args.smooth, args.balance, rehearse=rehearse)


def show_from(path: str, inputs: Inputs, rehearses: bool = False) -> tuple[ShowFile, list[Motion]]:
    """Read a show and its clips, with the command's reading options."""
    with progress_bar(Path(path).name) as progress:
        options = replace(inputs.options, progress=progress)
        return read_show(path, inputs.required_robot, options, ["rest"] if rehearses else [])


def exit_status(outcome: Outcome, settings: NodeSettings) -> int:
    """Return 0, unless a signal stopped a robot: a script must not go on to move it then."""
    if outcome.state is PlayerState.STOPPED and outcome.signal and settings.controllers:
        return _SIGNAL_STATUS + outcome.signal
    return 0
