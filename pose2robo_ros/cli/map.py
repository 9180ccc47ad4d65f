"""Write how the rig matches the robot, for a person to review, edit and pass back."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from .options import add_rig_options, required_robot


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dump", help="a dump or .blend file")
    add_rig_options(parser, urdf_required=True)
    parser.add_argument("-o", "--output", required=True, help="the mapping to write")
    parser.add_argument(
        "--force", action="store_true", help="write it even if the rest pose seems not the robot's"
    )


def run(args: Namespace) -> int:
    from ..load import solve_dump
    from ..write.mapping import write_mapping

    robot = required_robot(args)
    found = solve_dump(args.dump, robot, mapping=args.mapping, rest=args.rest, force=args.force)
    write_mapping(found.mapping, args.output)
    return 0
