"""Play a motion over ROS 2: as joint states for RViz or, with --controller, on a robot."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..control.drive.settings import NodeSettings
from ..control.player.clip import Poses, at_speed, checked_clip, fitted_clip, in_leaders, to_send
from ..control.player.cycle import closed_cycle
from ..control.player.events import Script, warn_of_drift
from ..control.player.repertoire import ClipLibrary
from ..control.player.sound import SoundPlayer
from ..model.errors import InputError, needs, warn
from ..model.motion import Motion
from ..trajectory.preparation.preparation import Preparation
from ..trajectory.safety.moves import DEFAULTS
from .inputs import Inputs
from .node_options import described_robot
from .options import add_motion_options
from .player_options import (
    add_player_options,
    clip_builder,
    exit_status,
    player_settings,
    require_rehearsal,
)
from .safety_options import preparation_from, require_robot_for_safety_options

if TYPE_CHECKING:
    from ..nodes.performance import Outcome
    from ..trajectory.fit.result import Fit


def add_arguments(parser: ArgumentParser) -> None:
    add_motion_options(parser)
    add_player_options(parser, fit_condition="with --fit: ")
    parser.add_argument("--loop", action="store_true", help="repeat until stopped")
    parser.add_argument("--fit", action="store_true", help="slow it where it breaks a limit")
    parser.add_argument("--sound", metavar="FILE", help="a sound to start with the first frame")


def run(args: Namespace) -> int:
    _check_options(args)
    settings = replace(player_settings(args), loop=args.loop)
    inputs = Inputs(args, robot=described_robot(args), rehearses=args.rehearse)
    motion = at_speed(inputs.motion(), args.speed)
    jukebox = SoundPlayer([Path(args.sound)] if args.sound else [])
    with needs("standalone", "playing over ROS 2"):
        import_module("..nodes.player", __package__)
    play = _play_on_robot if settings.controllers else _preview
    return exit_status(play(args, inputs, motion, jukebox, settings), settings)


def _play_on_robot(
    args: Namespace, inputs: Inputs, motion: Motion, jukebox: SoundPlayer, settings: NodeSettings
) -> Outcome:
    from ..nodes.events import open_announcer
    from ..nodes.player import perform
    from ..nodes.session import open_session
    from ..nodes.show import run_show
    from ..nodes.stage import open_stage

    builder = clip_builder(args, inputs, settings.ignore)
    preparation = builder.preparation
    robot = preparation.robot
    limits = preparation.limits
    fit = _fit(args, to_send(motion, robot, limits, settings.ignore), preparation)
    if fit is None:
        clip, lines = checked_clip(motion, preparation, settings.ignore)
        print("\n".join(lines))
    else:
        clip = fitted_clip(motion, robot, limits, fit)
    if args.rehearse:
        require_rehearsal(args, inputs, motion if fit is None else fit.motion)
    script = _script(args, clip.poses, motion, fit)
    cycle = builder.cycle(script, motion, may_fit=args.fit) if args.loop else None
    print(DEFAULTS, flush=True)
    with (
        open_session(args.ros) as session,
        open_stage(session, robot, settings, limits) as stage,
        open_announcer(session, jukebox) as announcer,
    ):
        if cycle is not None:
            return run_show(stage, announcer, ClipLibrary(cycle, {}), builder, entries=None)
        return perform(stage, announcer, script, clip, robot, limits, builder.own_moves)


def _preview(
    args: Namespace, inputs: Inputs, motion: Motion, jukebox: SoundPlayer, settings: NodeSettings
) -> Outcome:
    from ..nodes.events import open_announcer
    from ..nodes.player import preview
    from ..nodes.session import open_session
    from ..nodes.stage import open_stage

    robot = inputs.robot
    limits = None
    fit = None
    whole = motion
    if robot is not None:
        preparation = preparation_from(args, robot)
        limits = preparation.limits
        if fit := _fit(args, motion, preparation):
            whole = fit.motion
        elif motion.joint_names and (violations := preparation.check(motion).violations):
            warn(f"a robot would refuse this: {violations[0].line()}; see `pose2robo check`")
        if args.rehearse:
            require_rehearsal(args, inputs, whole)
    shown = whole if robot is None else in_leaders(whole, robot)
    if args.loop:
        shown = closed_cycle(shown, limits) or shown
    script = _script(args, Poses(shown, limits), motion, fit)
    if fit is not None:
        script = replace(script, fit_map=fit.time_map)
    with (
        open_session(args.ros) as session,
        open_stage(session, robot, settings, limits) as stage,
        open_announcer(session, jukebox) as announcer,
    ):
        return preview(stage, announcer, script, whole)


def _check_options(args: Namespace) -> None:
    has_robot = args.urdf or args.controller  # a robot gives its own description
    for option in ("fit", "rehearse"):
        if getattr(args, option) and not has_robot:
            raise InputError(f"--{option} needs --urdf; add it")
    for option in ("clamp", "smooth"):
        if getattr(args, option) and not args.fit:
            raise InputError(f"--{option} needs --fit; add it")
    require_robot_for_safety_options(args)


def _fit(args: Namespace, motion: Motion, preparation: Preparation) -> Fit | None:
    if not args.fit:
        return None
    fit = preparation.fit(motion, clamp=args.clamp, smooth=args.smooth, balance=args.balance)
    print("\n".join(fit.lines()))
    return fit


def _script(args: Namespace, poses: Poses, motion: Motion, fit: Fit | None) -> Script:
    name = Path(args.motion).name.partition(".")[0]
    if not args.sound:
        return Script(name, poses, speed=args.speed)
    played = motion.times if fit is None else fit.frame_times
    warn_of_drift(motion.source, played, authored=motion.times * args.speed)
    return Script(name, poses, Path(args.sound), args.speed)
