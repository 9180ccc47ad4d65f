"""Measure how far a recorded run is from its clip, or a log from its own commands."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from ..analysis.compare.motions import compare_motions
from ..model.errors import InputError, as_flags
from .inputs import Inputs
from .options import Options, add_motion_options, positive


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's options."""
    add_motion_options(parser)
    run_argument = parser.add_argument(
        "run",
        metavar="[run]",
        help="a log of play or live, a rosbag or a joint CSV; without it, the motion is a log",
    )
    run_argument.required = False  # with nargs="?", no option could stand between the two files
    group = parser.add_argument_group("comparison")
    add_timing_options(group)
    group.add_argument(
        "--tolerance",
        type=positive,
        metavar="RAD",
        help="exit with 1 unless the whole clip was followed within this (rad or m)",
    )
    group.add_argument("--json", action="store_true", help="print the result as JSON")


def add_timing_options(group: Options) -> None:
    """Add the options that place a run which is no log of `play`."""
    group.add_argument(
        "--offset", type=float, metavar="S", help="when the clip starts in the run (default: found)"
    )
    group.add_argument(
        "--speed",
        type=positive,
        metavar="X",
        help="at which the clip was played (default 1); a log of play needs neither option",
    )


def run(args: Namespace) -> int:
    """Run the command, and return its exit status."""
    inputs = Inputs(args)
    motion = inputs.motion()
    if args.run is None and motion.measured is None:
        raise InputError(
            f"{args.motion}: has no measured columns to compare its commands with; name a run "
            "after it, or record one with `play --controller NAME --log FILE`"
        )
    result = compare_motions(
        motion,
        inputs.run(args.run or args.motion),
        inputs.robot,
        offset=args.offset,
        speed=args.speed or 1.0,
        tolerance=args.tolerance,
    )
    text = as_flags("\n".join(result.lines()))
    print(json.dumps(result.to_json()) if args.json else text)
    return 0 if result.ok else 1
