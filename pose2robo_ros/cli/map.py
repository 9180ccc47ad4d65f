"""Write how the rig matches the robot, for a person to review, edit and pass back."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..api.load import open_bones, retargets
from ..model.errors import InputError
from .inputs import Inputs
from .options import add_clip_options, add_position_limit_option, add_rig_options
from .outputs import report_stream


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dump", help="a dump, a .blend file, or a human's motion")
    add_rig_options(parser, urdf_required=True)
    add_clip_options(parser)
    add_position_limit_option(parser)
    parser.add_argument("-o", "--output", required=True, help="the mapping to write")
    parser.add_argument(
        "--force",
        action="store_true",
        help="write the best match even if the rig's shape or motion contradicts it",
    )
    parser.set_defaults(lossy=True)  # a mapping is wanted most where the match is in doubt


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    if retargets(args.dump, inputs.options):
        from ..authoring.retarget.clip import write_body_map

        with open_bones(args.dump, inputs.options) as (rig, chunks):
            first = next(chunks, None)
        if first is None:
            raise InputError(f"{args.dump}: there are no frames; export at least one")
        write_body_map(rig, first, inputs.required_robot, args.output, args.mapping)
    else:
        from ..formats.bones.mapping_writer import write_mapping

        solution = inputs.solution()
        write_mapping(solution.mapping, args.output)
        for line in solution.summary:
            print(f"{args.dump}: {line}", file=report_stream(args.output))
    return 0
