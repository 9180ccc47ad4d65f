"""The options that say how to read a table or an array of joint positions."""

from __future__ import annotations

from argparse import ArgumentParser

from ..formats.base.options import QUATERNION_ORDERS
from ..model.robot.orders import ORDERS


def add_table_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "tables, recordings and arrays (an error says when to use one)"
    )
    group.add_argument(
        "--fps", type=float, help="the rate of a file that counts frames (default: the stored one)"
    )
    group.add_argument("--degrees", action="store_true", help="the CSV's angles are in degrees")
    group.add_argument(
        "--percent",
        action="store_true",
        help="the CSV's values run from -100 to 100 over each joint's range, as LeRobot's can",
    )
    group.add_argument(
        "--columns", metavar="PATTERN", help="the CSV's columns of positions, such as left/NAME_cmd"
    )
    group.add_argument("--episode", type=int, metavar="N", help="which of LeRobot's episodes")
    group.add_argument(
        "--input-joint-order",
        metavar="ORDER",
        help=f"of unnamed joints: {', '.join(ORDERS)}, or names, in a file or with commas between",
    )
    group.add_argument(
        "--input-quaternion-order", choices=QUATERNION_ORDERS, help="of the root's quaternion"
    )
    group.add_argument("--topic", help="which of a recording's topics has the joint states")
