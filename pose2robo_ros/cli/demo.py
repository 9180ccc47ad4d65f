"""Play a bundled clip on the bundled stand-in robot over ROS 2, and log it. It stays on this
machine, in a namespace of its own, so it cannot move a real robot."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ..api.load import load_motion
from ..control.drive.own_moves import TransitionPlanner
from ..control.drive.settings import Controller, NodeSettings, standin_namespace
from ..control.player.clip import checked_clip
from ..control.player.events import Announcer, Script
from ..control.player.repertoire import ClipBuilder
from ..control.player.show_file import read_show_file
from ..control.player.sound import SoundPlayer
from ..control.player.states import PlayerState
from ..control.player.tour import Tour
from ..control.standin import Standin
from ..formats.description.urdf import load_urdf
from ..model.errors import InputError, needs
from ..model.resources import DEMO_ROBOTS, demo_clip, demo_show, demo_urdf, share_folder
from ..trajectory.preparation.options import SafetyOptions
from ..trajectory.preparation.preparation import Preparation
from .node_options import add_output_options

if TYPE_CHECKING:
    from ..nodes.performance import Outcome
    from ..nodes.stage import NodeContext

_CONTROLLER = "controller"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--robot", choices=DEMO_ROBOTS, default="arm", help="(default arm)")
    parser.add_argument("--show", action="store_true", help="run a show: an idle, and clips on cue")
    parser.add_argument("--loop", action="store_true", help="go on until Ctrl-C")
    add_output_options(parser)
    parser.set_defaults(log="pose2robo_demo.csv")


def run(args: Namespace) -> int:
    if args.use_sim_time:
        raise InputError("the demo has no /clock; leave out use_sim_time")
    with needs("standalone", "the demo"):
        from ..nodes import demo
        from ..nodes.events import open_announcer
        from ..nodes.session import open_session, say
        from ..nodes.stage import open_stage

    ros = demo.isolated(args.ros, standin_namespace())
    demo.keep_on_this_machine()
    robot = load_urdf(demo_urdf(args.robot))
    limit_file = share_folder() / "config" / f"demo_{args.robot}_limits.yaml"
    preparation = Preparation(robot, SafetyOptions(limits=limit_file))
    settings = NodeSettings(
        controllers=(Controller(_CONTROLLER),),
        rate=args.rate,
        log=args.log,
        view=args.view,
        loop=args.loop,
        stale_after=2.0,  # a busy machine is no fault of this robot's
    )
    standin = Standin(robot, {_CONTROLLER: robot.joint_names}, robot.neutral())
    with (
        demo.running_standin(standin, ros),
        open_session(ros) as session,
        open_stage(session, robot, settings, preparation.limits) as stage,
        open_announcer(session, SoundPlayer([])) as announcer,
    ):
        play = _run_show if args.show else _play_clip
        outcome = play(args, stage, announcer, preparation)
    ending = "arrived at the last pose" if outcome.state is PlayerState.DONE else "is at rest"
    say(f"the stand-in kept within {outcome.tracking_error:.1g} rad of the path, and {ending}")
    if (log := stage.outputs.log) and log.rows:
        say(f"wrote {log.rows} rows of commanded and measured positions to {args.log}")
    if not args.view:
        say("to watch it in a browser: pose2robo demo --view")
    return 0


def _play_clip(
    args: Namespace, stage: NodeContext, announcer: Announcer, preparation: Preparation
) -> Outcome:
    from ..nodes.player import perform
    from ..nodes.session import say

    robot = preparation.robot
    motion = load_motion(demo_clip(args.robot), robot)
    clip, _ = checked_clip(motion, preparation)
    say(
        f"solved {len(motion)} Blender frames ({motion.duration:.1f} s) for the "
        f"{len(motion.joint_names)} joints of {robot.name}: within limits"
    )
    script = Script("demo", clip.poses)
    return perform(
        stage, announcer, script, clip, robot, preparation.limits, TransitionPlanner(preparation)
    )


def _run_show(
    args: Namespace, stage: NodeContext, announcer: Announcer, preparation: Preparation
) -> Outcome:
    from ..nodes.session import say
    from ..nodes.show import run_show

    robot = preparation.robot
    show = read_show_file(demo_show(args.robot)).complete(actions=())
    motions = [load_motion(entry.motion, robot) for entry in show.entries]
    builder = ClipBuilder(preparation, TransitionPlanner(preparation), say)
    repertoire = builder.repertoire(show, motions)
    # With --loop it stays up, and the keys cue further clips.
    tour = Tour(repertoire.clips, say, finish=None if args.loop else stage.controls.stop)
    return run_show(stage, announcer, repertoire, builder, show.clips, tour)
