"""Solve dumps or .blend files into joint CSVs."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..api.batch import run_batch
from ..api.load import ReadOptions, read_motion, read_solution, retargets
from ..api.output_names import is_folder, make_folder, output_names
from ..formats.base.atomic import all_or_none
from ..formats.tables.joint_csv_writer import write_csv
from ..model.errors import InputError, warn
from .batch import add_jobs_option, batch_report
from .inputs import Inputs
from .options import (
    add_clip_options,
    add_position_limit_option,
    add_rig_options,
    add_solver_options,
)
from .outputs import report_stream
from .progress import progress_bar

if TYPE_CHECKING:
    from ..authoring.solve.clip import Solution
    from ..model.robot.model import Robot


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dumps", nargs="+", metavar="DUMP", help="dumps or .blend files")
    add_rig_options(parser)
    add_clip_options(parser)
    add_position_limit_option(parser)
    add_solver_options(parser)
    parser.add_argument(
        "-o", "--output", required=True, help="the CSV to write; for several clips, a folder"
    )
    parser.add_argument(
        "--root", action=BooleanOptionalAction, help="root columns (default: if mapped or moving)"
    )
    parser.add_argument(
        "--residuals", help="a CSV of what the robot cannot follow; for several clips, a folder"
    )
    add_jobs_option(parser)


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    robot = inputs.robot
    options = inputs.options
    if args.residuals:  # they are wanted most where they are large
        options = replace(options, lossy=True)
    outputs = _targets(args.dumps, args.output, ".csv")
    reports: list[Path | None] = [None] * len(outputs)
    if args.residuals:
        reports = [*_targets(args.dumps, args.residuals, ".residuals.csv")]
    if len(outputs) == 1:
        with progress_bar(Path(args.dumps[0]).name) as progress:
            options = replace(options, progress=progress)
            summary = _solve_one(args.dumps[0], outputs[0], reports[0], robot, options)
        print(summary, end="", file=report_stream(args.output, args.residuals))
        return 0
    tasks = [(*files, robot, options) for files in zip(args.dumps, outputs, reports, strict=True)]
    status = 0
    with batch_report() as report:
        for count, outcome in enumerate(run_batch(_solve_one, tasks, args.jobs), 1):
            report(outcome, count / len(tasks))
            print(outcome.result or "", end="")
            status = max(status, outcome.exit_status)
    return status


def _solve_one(
    clip: str, output: Path, report: Path | None, robot: Robot | None, options: ReadOptions
) -> str:
    """Solve one clip and write its files. Returns the lines that say what was matched."""
    if not retargets(clip, options):
        solution = read_solution(clip, robot, options)
    else:
        try:
            motion = read_motion(clip, robot, options)
        except InputError as not_human:
            if options.retarget:
                raise
            solution = _as_rig_of_the_robot(clip, robot, options, not_human)
        else:
            if report:
                warn(f"{clip}: --residuals has no effect on retargeted motion")
            write_csv(motion, output)
            return ""
    with all_or_none():
        if report:
            solution.residuals.write_csv(report)
        solution.write_csv(output)
    return "".join(f"{clip}: {line}\n" for line in solution.summary)


def _as_rig_of_the_robot(
    clip: str, robot: Robot | None, options: ReadOptions, not_human: InputError
) -> Solution:
    """Solve a file as the robot's own rig, or else raise `not_human`.

    A BVH file mostly holds a person, but a robot's rig can be exported as one too.
    """
    try:
        return read_solution(clip, robot, options)
    except InputError:
        raise not_human from None


def _targets(clips: list[str], output: str, suffix: str) -> list[Path]:
    """Return each clip's output: `output` itself, or a file in that folder named after the clip."""
    if len(clips) == 1 and not is_folder(output):
        return [Path(output)]
    folder = make_folder(output)
    names = output_names({clip: Path(Path(clip).name) for clip in clips}, suffix)
    return [folder / names[clip] for clip in clips]
