"""List where a motion breaks a limit, overloads a motor, collides or loses its balance."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from ..control.player.show_file import is_show_file
from ..model.errors import InputError, as_flags
from .inputs import Inputs
from .options import add_fit_options, add_motion_options
from .safety_options import add_safety_options, preparation_from

_MAX_LINES = 40


def add_arguments(parser: ArgumentParser) -> None:
    add_motion_options(parser, urdf_required=True)
    add_safety_options(parser)
    add_fit_options(parser.add_argument_group("for a show", "Its clips are fitted as `show` does."))
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--all", action="store_true", help=f"list more than the worst {_MAX_LINES}")
    parser.add_argument("--plot", metavar="FILE", help="draw each joint against its limits")


def run(args: Namespace) -> int:
    if is_show_file(args.motion):
        from .check_show import check_show

        return check_show(args)
    for option in ("clamp", "smooth", "balance"):
        if getattr(args, option):
            raise InputError(f"--{option} changes a motion; use `pose2robo fit --{option}`")
    inputs = Inputs(args)
    preparation = preparation_from(args, inputs.required_robot)
    motion = inputs.motion()
    report = preparation.check(motion)
    if args.plot:
        from ..view.plots import plot_check

        plot_check(motion, report, preparation.limits, args.plot)
    if args.json:
        print(json.dumps(report.to_json()))
    else:
        print(as_flags("\n".join(report.lines(None if args.all else _MAX_LINES))))
    return 0 if report.ok else 1
