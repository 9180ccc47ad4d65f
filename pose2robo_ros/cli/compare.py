"""Measure how far a recorded run is from its clip, after finding where in it the clip starts."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from ..analysis.compare.motions import compare_motions
from .inputs import Inputs
from .options import add_motion_options, positive


def add_arguments(parser: ArgumentParser) -> None:
    add_motion_options(parser)
    parser.add_argument("run", help="a rosbag, a log of play or live, or any joint CSV")
    parser.add_argument(
        "--offset", type=float, metavar="S", help="when the clip starts in the run (default: found)"
    )
    parser.add_argument(
        "--speed", type=positive, default=1.0, metavar="X", help="at which the clip was played"
    )
    parser.add_argument(
        "--tolerance",
        type=positive,
        metavar="RAD",
        help="exit with 1 unless the whole clip was followed within this (rad or m)",
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    result = compare_motions(
        inputs.motion(),
        inputs.run(args.run),
        inputs.robot,
        offset=args.offset,
        speed=args.speed,
        tolerance=args.tolerance,
    )
    print(json.dumps(result.to_json()) if args.json else "\n".join(result.lines()))
    return 0 if result.ok else 1
