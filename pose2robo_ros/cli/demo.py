"""Play a bundled clip on the bundled stand-in robot over ROS 2, and log it. It stays on this
machine, in a namespace of its own, so it cannot move a real robot."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ..api.load import load_motion
from ..api.performer import Performer
from ..api.shows import read_show
from ..control.drive.settings import Controller, NodeSettings, standin_namespace
from ..control.player.builder import ClipOptions
from ..control.player.states import PlayerState
from ..control.player.tour import Tour
from ..control.standin import Standin
from ..formats.base.options import ReadOptions
from ..formats.description.urdf import load_urdf
from ..model.errors import InputError, needs
from ..model.resources import DEMO_ROBOTS, demo_clip, demo_show, demo_urdf, share_folder
from ..trajectory.preparation.options import SafetyOptions
from ..trajectory.preparation.preparation import Preparation
from .node_options import add_output_options

if TYPE_CHECKING:
    from ..nodes.performance import Performance

_CONTROLLER = "controller"


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("--robot", choices=DEMO_ROBOTS, default="arm", help="(default arm)")
    parser.add_argument("--show", action="store_true", help="run a show: an idle, and clips on cue")
    parser.add_argument("--loop", action="store_true", help="go on until Ctrl-C")
    add_output_options(parser)
    parser.set_defaults(log="pose2robo_demo.csv")


def run(args: Namespace) -> int:
    """Run the command, and return its exit status."""
    if args.use_sim_time:
        raise InputError("the demo has no /clock; leave out use_sim_time")
    with needs("standalone", "the demo"):
        from ..nodes import demo
        from ..nodes.log import say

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
        stale_after=2.0,  # a busy machine is no fault of this robot's
    )
    standin = Standin(robot, {_CONTROLLER: robot.joint_names}, robot.neutral())
    with demo.running_standin(standin, ros), Performer(ros) as performer:
        performer.find_robot(robot, settings)
        prepare = _show if args.show else _clip
        outcome = prepare(args, performer, preparation, settings).run()
    ending = "arrived at the last pose" if outcome.state is PlayerState.DONE else "is at rest"
    say(f"the stand-in kept within {outcome.tracking_error:.1g} rad of the path, and {ending}")
    if outcome.logged_rows:
        say(f"wrote {outcome.logged_rows} rows of commanded and measured positions to {args.log}")
    if not args.view:
        say("to watch it in a browser: pose2robo demo --view")
    return 0


def _clip(
    args: Namespace, performer: Performer, preparation: Preparation, settings: NodeSettings
) -> Performance:
    from ..nodes.log import say

    robot = preparation.robot
    motion = load_motion(demo_clip(args.robot), robot)
    say(
        f"solved {len(motion)} Blender frames ({motion.duration:.1f} s) for the "
        f"{len(motion.joint_names)} joints of {robot.name}"
    )
    return performer.play("demo", motion, preparation, settings, ClipOptions(), loop=args.loop)


def _show(
    args: Namespace, performer: Performer, preparation: Preparation, settings: NodeSettings
) -> Performance:
    show, motions = read_show(demo_show(args.robot), preparation.robot, ReadOptions())
    performance = performer.show(show, motions, preparation, settings, ClipOptions(fit=True))
    # With --loop it stays up, and the keys cue further clips.
    performance.on_tick.append(Tour(performance.control, then_stop=not args.loop))
    return performance
