"""Write a motion as a rosbag, or as another tool's motion file."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from ..analysis.export.formats import FORMATS, export_motion
from ..formats.base.options import QUATERNION_ORDERS
from ..model.robot.orders import ORDERS
from .inputs import Inputs
from .options import add_motion_options, positive
from .outputs import report_stream
from .progress import progress_bar
from .safety_options import add_safety_options, given_safety_options


def add_arguments(parser: ArgumentParser) -> None:
    add_motion_options(parser, urdf_required=True)
    add_safety_options(
        parser, "For play_motion2 and pwm, which move a robot. Others take only limits."
    )
    group = parser.add_argument_group("the export")
    group.add_argument("--format", required=True, choices=FORMATS, type=_format_name)
    group.add_argument("-o", "--output", required=True, help="the file, or the bag's folder")
    group.add_argument(
        "--rate",
        type=positive,
        metavar="HZ",
        help="default: 30 for unitree, 50 for beyondmimic, mjlab and pwm, else the motion's own",
    )
    for what in ("joint", "body"):
        group.add_argument(
            f"--{what}-order",
            metavar="ORDER",
            help=f"{', '.join(ORDERS)}, or {what} names, in a file or with commas between "
            "(default: the tool's own order)",
        )
    group.add_argument(
        "--com-velocity",
        action=BooleanOptionalAction,
        help="give each body's linear velocity at its centre of mass, and not at its link's origin "
        "(default: yes for beyondmimic and amp, no for mjlab)",
    )
    group.add_argument(
        "--quaternion-order",
        choices=QUATERNION_ORDERS,
        help="in an .npz file: wxyz, or xyzw for Isaac Lab 3 (needed for amp; otherwise wxyz)",
    )
    group.add_argument(
        "--name",
        help="of a play_motion2 motion (default: the file's name), or a pwm header's namespace",
    )
    group.add_argument("--calibration", metavar="FILE", help="for pwm: each servo's pulse widths")


def _format_name(text: str) -> str:
    return text.lower().replace("-", "_")


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    motion = inputs.motion(strict_unit=True)
    with progress_bar(args.output) as progress:
        done = export_motion(
            motion,
            inputs.required_robot,
            args.format,
            args.output,
            rate=args.rate,
            joint_order=args.joint_order,
            body_order=args.body_order,
            com_velocity=args.com_velocity,
            quaternion_order=args.quaternion_order,
            name=args.name,
            calibration=args.calibration,
            limits=inputs.limits,
            progress=progress,
            **given_safety_options(args, inputs.required_robot),
        )
    report = report_stream(args.output)
    pace = "the motion's own times" if done.rate is None else f"{done.rate:g} Hz"
    if args.format == "play_motion2":
        pace = f"which it stops; {motion.duration:.3f} s became {done.duration:.3f} s"
    print(f"{args.output}: {done.frames} frames at {pace}", file=report)
    if done.body_names:
        print(f"quaternions are {args.quaternion_order or 'wxyz'}", file=report)
    for what, names in (("joints", done.joint_names), ("bodies", done.body_names)):
        if names and args.format != "pwm":  # which goes by the servos' IDs
            print(f"{len(names)} {what}, in this order: {', '.join(names)}", file=report)
    return 0
