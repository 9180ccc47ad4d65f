"""List where a motion breaks a position, velocity, acceleration or jerk limit."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from ..safety.check import check_motion
from .options import add_limit_options, add_motion_options, limits_from, motion_from, required_robot

_MOST_LINES = 40


def add_arguments(parser: ArgumentParser) -> None:
    add_motion_options(parser, urdf_required=True)
    add_limit_options(parser)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "--all", action="store_true", help=f"list more than the worst {_MOST_LINES}"
    )
    parser.add_argument("--plot", metavar="FILE", help="draw each joint against its limits")


def run(args: Namespace) -> int:
    robot = required_robot(args)
    limits = limits_from(args, robot)
    motion = motion_from(args, robot)
    report = check_motion(motion, limits)
    if args.plot:
        from ..view.plots import plot_check

        plot_check(motion, report, limits, args.plot)
    if args.json:
        print(json.dumps(report.to_json()))
    else:
        print("\n".join(report.lines(None if args.all else _MOST_LINES)))
    return 0 if report.ok else 1
