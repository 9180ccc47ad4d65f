"""Solve dumps or .blend files into joint CSVs."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from ..errors import InputError, Pose2RoboError
from ..write.atomic import writing
from .options import add_pin_option, add_rig_options, robot_from
from .progress import progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dumps", nargs="+", metavar="DUMP", help="dumps or .blend files")
    add_rig_options(parser)
    add_pin_option(parser)
    parser.add_argument(
        "-o", "--output", required=True, help="the CSV to write; for several clips, a folder"
    )
    parser.add_argument(
        "--root", action=BooleanOptionalAction, help="root columns (default: if mapped or moving)"
    )
    parser.add_argument(
        "--residuals", help="a CSV of what the robot cannot follow; for several clips, a folder"
    )


def run(args: Namespace) -> int:
    from ..load import solve_dump

    robot = robot_from(args)
    outputs = _targets(args.dumps, args.output, ".csv")
    reports = _targets(args.dumps, args.residuals, ".residuals.csv") if args.residuals else None
    status = 0
    for index, dump in enumerate(args.dumps):
        try:
            with progress_bar(Path(dump).name) as progress:
                solution = solve_dump(
                    dump,
                    robot,
                    mapping=args.mapping,
                    rest=args.rest,
                    root=args.root,
                    pin=args.pin,
                    progress=progress,
                )
                if reports:
                    solution.residuals.write_csv(reports[index])
                solution.write_csv(outputs[index])
        except Pose2RoboError as error:
            print(f"error: {error}", file=sys.stderr)
            status = max(status, error.exit_status)
    return status


def _targets(dumps: list[str], output: str, suffix: str) -> list[Path]:
    if len(dumps) == 1 and not output.endswith(("/", os.sep)) and not os.path.isdir(output):
        if os.path.realpath(output) == os.path.realpath(dumps[0]):
            raise InputError(f"{output}: the output would replace the dump; choose another name")
        return [Path(output)]
    if output.lower().endswith(".csv") and not os.path.isdir(output):
        raise InputError(f"{output}: several clips need a folder to write to, not a file")
    stems = [Path(Path(dump).name.removesuffix(".gz")).stem for dump in dumps]
    if len(set(stems)) < len(stems):  # such as take1/clip.jsonl and take2/clip.jsonl
        stems = [f"{Path(d).resolve().parent.name}_{s}" for d, s in zip(dumps, stems, strict=True)]
    for stem in stems:
        if stems.count(stem) > 1:
            raise InputError(f"{output}: two clips would both be {stem}{suffix}; rename one")
    with writing(output):
        os.makedirs(output, exist_ok=True)
    return [Path(output, stem + suffix) for stem in stems]
