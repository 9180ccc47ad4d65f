"""Run a motion in physics: torques against effort limits, tracking, self-collisions and balance."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from ..model.errors import as_flags
from .inputs import Inputs
from .options import add_limit_options, add_motion_options, positive
from .progress import progress_bar
from .safety_options import add_payload_options, add_servo_sag_option, loaded_robot


def add_arguments(parser: ArgumentParser) -> None:
    add_motion_options(parser, urdf_required=True)
    robot = parser.add_argument_group("robot")
    add_limit_options(robot)
    add_payload_options(robot)
    robot.add_argument("--srdf", help="a MoveIt SRDF, whose disabled collision pairs are ignored")
    simulation = parser.add_argument_group("simulation")
    floor = simulation.add_mutually_exclusive_group()
    floor.add_argument(
        "--floor", type=float, default=0.0, metavar="Z", help="the floor's height in m (default 0)"
    )
    floor.add_argument("--no-floor", action="store_true", help="the robot hangs from its root")
    add_servo_sag_option(simulation)
    simulation.add_argument(
        "--tolerance",
        type=positive,
        default=0.05,
        metavar="RAD",
        help="the tracking error allowed (default 0.05; a tenth of it, in m, for a slide)",
    )
    simulation.add_argument(
        "--orientation-servo",
        action="store_true",
        help="drive each three-axis group (hip, shoulder, neck) by the orientation servo",
    )
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print the report as JSON")
    output.add_argument("--plot", metavar="FILE", help="draw the report: a .png, .svg or .pdf")


def run(args: Namespace) -> int:
    from ..analysis.sim.rehearsal.rehearse import rehearse

    inputs = Inputs(args, rehearses=True)
    robot = loaded_robot(args, inputs.required_robot)
    limits = inputs.limits
    motion = inputs.motion()
    with progress_bar("rehearsing") as progress:
        report = rehearse(
            motion,
            robot,
            limits,
            srdf=args.srdf,
            rest=inputs.rest,
            floor=None if args.no_floor else args.floor,
            tolerance=args.tolerance,
            servo_sag=args.servo_sag,
            orientation_servo=args.orientation_servo,
            progress=progress,
        )
    text = as_flags("\n".join(report.lines(table=True)))
    print(json.dumps(report.to_json()) if args.json else text)
    if args.plot:
        from ..view.rehearsal_plot import plot_rehearsal

        plot_rehearsal(report, args.plot)
    return 0 if report.ok else 1
