"""Write a link's pose in the world through a motion, as time,x,y,z,qx,qy,qz,qw."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..formats.tables.joint_csv_writer import write_table
from ..model.geometry.rotations import continuous_quats
from ..model.geometry.transforms import matrix_to_pose
from ..model.robot.kinematics import link_path
from .inputs import Inputs
from .options import add_motion_options


def add_arguments(parser: ArgumentParser) -> None:
    add_motion_options(parser, urdf_required=True)
    parser.add_argument("--link", required=True, help="the link to follow")
    parser.add_argument("-o", "--output", required=True, help="the CSV to write")


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    motion = inputs.motion(strict_unit=True)
    poses = matrix_to_pose(link_path(inputs.required_robot, motion, args.link))
    write_table(
        args.output,
        ("time", "x", "y", "z", "qx", "qy", "qz", "qw"),
        [motion.times - motion.times[0], poses[:, :3], continuous_quats(poses[:, 3:])],
    )
    return 0
