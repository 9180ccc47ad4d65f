"""Write a timed CSV of the same path that breaks no limit, slowed only where it must be."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..formats.base.atomic import all_or_none
from ..formats.tables.joint_csv_writer import write_csv
from ..model.errors import as_flags
from .inputs import Inputs
from .options import add_fit_options, add_motion_options, positive
from .outputs import report_stream
from .safety_options import add_safety_options, preparation_from


def add_arguments(parser: ArgumentParser) -> None:
    add_motion_options(parser, urdf_required=True)
    add_safety_options(parser)
    parser.add_argument("-o", "--output", required=True, help="the CSV to write")
    parser.add_argument(
        "--rate", type=positive, default=100.0, metavar="HZ", help="rows a second (default 100)"
    )
    add_fit_options(parser)
    parser.add_argument("--time-map", metavar="FILE", help="write each frame's new time, as CSV")
    parser.add_argument("--plot", metavar="FILE", help="draw each joint before and after")


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    preparation = preparation_from(args, inputs.required_robot)
    fit = preparation.fit(
        inputs.motion(),
        rate=args.rate,
        clamp=args.clamp,
        smooth=args.smooth,
        balance=args.balance,
        for_file=True,
    )
    with all_or_none():
        write_csv(fit.motion, args.output)
        if args.time_map:
            fit.write_time_map(args.time_map)
        if args.plot:
            from ..view.plots import plot_fit

            plot_fit(fit, preparation.limits, args.plot)
    print(as_flags("\n".join(fit.lines())), file=report_stream(args.output, args.time_map))
    return 0
