"""Write xacro or MJCF as a plain URDF whose meshes are found from any folder. Needs no ROS."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from .inputs import Inputs
from .options import add_robot_options
from .outputs import report_stream


def add_arguments(parser: ArgumentParser) -> None:
    add_robot_options(parser, urdf_required=True)
    parser.add_argument(
        "--mapping", help="a mapping file, whose linkages are written into the URDF"
    )
    parser.add_argument("-o", "--output", required=True, help="the URDF to write")


def run(args: Namespace) -> int:
    from ..formats.base.atomic import replacing
    from ..formats.base.output_kinds import URDF_LABEL
    from ..formats.description.urdf_writer import viewable_description

    robot = Inputs(args).required_robot
    with replacing(args.output) as draft:
        draft.write_text(f"{viewable_description(robot)}\n{URDF_LABEL}\n", encoding="utf-8")
    summary = f"{args.output}: {len(robot.links)} links, {len(robot.axes)} movable joints"
    print(summary, file=report_stream(args.output))
    return 0
