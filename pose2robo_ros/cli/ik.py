"""Find the joints that take links along paths such as `fk` writes, and write a timed joint CSV."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..authoring.ik.reach import TOLERANCE, solve_ik
from ..formats.bones.mapping import read_rest
from ..formats.tables.joint_csv_writer import write_csv
from ..formats.tables.link_csv import read_link_csvs
from ..model.errors import InputError
from .inputs import Inputs
from .options import add_robot_options, positive
from .progress import progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "poses", nargs="+", help="a CSV for each link: time,x,y,z and, if wanted, qx,qy,qz,qw"
    )
    add_robot_options(parser, urdf_required=True)
    parser.add_argument("--mapping", help="a mapping file that states the robot's linkages")
    parser.add_argument("--limits", help="a limit file, whose position limits the joints keep to")
    parser.add_argument(
        "--link",
        action="append",
        required=True,
        help="the link that follows a file; give one for each file, in the same order",
    )
    parser.add_argument("--start", help="joint positions to begin nearest to (YAML)")
    parser.add_argument(
        "--position-only", action="store_true", help="leave the links' orientations free"
    )
    parser.add_argument(
        "--tolerance",
        type=positive,
        default=TOLERANCE,
        help=f"the largest miss, in m and in rad (default {TOLERANCE:g})",
    )
    parser.add_argument("-o", "--output", required=True, help="the CSV to write")


def run(args: Namespace) -> int:
    if len(args.link) != len(args.poses) or len(set(args.link)) != len(args.link):
        raise InputError(
            f"{len(args.poses)} file(s) but {len(set(args.link))} different link(s); "
            "give one --link for each file, in the same order"
        )
    inputs = Inputs(args)
    robot = inputs.required_robot
    start = read_rest(args.start) if args.start else None
    robot.check_joint_names(list(start or ()), args.start)
    times, paths = read_link_csvs(args.poses)
    targets = {
        link: path[:, :3] if args.position_only and link != robot.root else path
        for link, path in zip(args.link, paths, strict=True)
    }
    with progress_bar("ik") as progress:
        motion = solve_ik(
            robot,
            times,
            targets,
            start=start,
            limits=inputs.limits if args.limits else None,
            tolerance=args.tolerance,
            source=", ".join(args.poses),
            progress=progress,
        )
    write_csv(motion, args.output)
    return 0
