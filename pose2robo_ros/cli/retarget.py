"""Fit human motion onto a humanoid, and say how close it came. Balance is not checked.

The exit status is 1 if a fit is poor. Its CSV is written all the same.
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from ..api.load import read_retargeting
from ..api.output_names import is_folder
from ..model.errors import SafetyError
from .batch import add_jobs_option, batch_report
from .inputs import Inputs
from .options import add_clip_options, add_limit_options, add_robot_options, positive
from .outputs import report_stream
from .progress import progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "clips",
        nargs="+",
        metavar="MOTION",
        help="a person's motion, or folders of it: BVH, glTF, FBX, .blend, a dump, SMPL's "
        "parameters or joint positions",
    )
    parser.add_argument(
        "-o", "--output", required=True, help="the CSV to write; for several clips, a folder"
    )
    add_robot_options(parser, urdf_required=True)
    parser.add_argument("--mapping", help="a body map, as `pose2robo map --retarget` writes one")
    add_limit_options(parser.add_argument_group("limits"))
    person = parser.add_argument_group("the person's file")
    person.add_argument("--fps", type=positive, help="the frame rate, in place of the file's own")
    add_clip_options(person)
    several = parser.add_argument_group("several clips")
    add_jobs_option(several)
    several.add_argument("--redo", action="store_true", help="do not skip clips that are done")
    parser.set_defaults(retarget=True)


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
    result.write_csv(args.output)
    print(result.summary(), file=report_stream(args.output))
    return SafetyError.exit_status if result.score.poor else 0
