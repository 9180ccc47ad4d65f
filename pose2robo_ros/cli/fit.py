"""Write a timed CSV of the same path that breaks no limit, slowed only where it must be."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..formats.base.atomic import all_or_none
from ..formats.tables.joint_csv_writer import write_csv
from ..trajectory.fit.fit import fit_motion
from .inputs import Inputs
from .options import add_fit_options, add_limit_options, add_motion_options, positive
from .outputs import report_stream
from .torque import add_torque_options, torque_advice, torque_from


def add_arguments(parser: ArgumentParser) -> None:
    add_motion_options(parser, urdf_required=True)
    add_limit_options(parser)
    add_torque_options(parser)
    parser.add_argument("-o", "--output", required=True, help="the CSV to write")
    parser.add_argument(
        "--rate", type=positive, default=100.0, metavar="HZ", help="rows a second (default 100)"
    )
    add_fit_options(parser)
    parser.add_argument("--time-map", metavar="FILE", help="write each frame's new time, as CSV")
    parser.add_argument("--plot", metavar="FILE", help="draw each joint before and after")


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    robot = inputs.required_robot
    limits = torque_from(args, robot, inputs.limits)
    motion = inputs.motion()
    fit = fit_motion(motion, limits, rate=args.rate, clamp=args.clamp, smooth=args.smooth)
    with all_or_none():
        write_csv(fit.motion, args.output)
        if args.time_map:
            fit.write_time_map(args.time_map)
        if args.plot:
            from ..view.plots import plot_fit

            plot_fit(fit, limits, args.plot)
    advice = [f"note: {note}" for note in torque_advice(robot, limits, motion.joint_names)]
    print("\n".join(fit.lines() + advice), file=report_stream(args.output, args.time_map))
    return 0
