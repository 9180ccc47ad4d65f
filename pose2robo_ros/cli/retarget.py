"""Fit human motion onto a humanoid, and say how close it came. Balance is not judged."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ..api.load import read_retargeting
from ..api.output_names import is_folder
from ..formats.tables.joint_csv_writer import write_csv
from .batch import add_jobs_option, batch_report
from .inputs import Inputs
from .options import add_clip_options, add_limit_options, add_robot_options
from .outputs import report_stream
from .progress import progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "clips",
        nargs="+",
        metavar="MOTION",
        help="BVH, glTF, FBX or .blend files or dumps of a person, or folders of them",
    )
    add_robot_options(parser, urdf_required=True)
    add_limit_options(parser)
    parser.add_argument("--mapping", help="a body map, as `pose2robo map --retarget` writes one")
    add_clip_options(parser)
    parser.add_argument(
        "-o", "--output", required=True, help="the CSV to write; for several clips, a folder"
    )
    add_jobs_option(parser)
    parser.add_argument("--redo", action="store_true", help="do not skip clips that are done")


def run(args: Namespace) -> int:
    one_clip = len(args.clips) == 1 and not os.path.isdir(args.clips[0])
    inputs = Inputs(args, clips=args.clips if one_clip else [])
    robot = inputs.required_robot
    options = replace(inputs.options, limits=inputs.limits)
    if not one_clip or is_folder(args.output):
        from ..api.dataset import retarget_folder

        with batch_report() as report:
            choices = options.given() | {"jobs": args.jobs, "redo": args.redo}
            done = retarget_folder(args.clips, robot, args.output, on_clip=report, **choices)
        print(done.summary())
        return done.exit_status
    (clip,) = args.clips
    with progress_bar(Path(clip).name) as progress:
        result = read_retargeting(clip, robot, replace(options, progress=progress))
    write_csv(result.motion, args.output)
    print(result.summary(), file=report_stream(args.output))
    return 0
