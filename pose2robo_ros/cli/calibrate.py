"""Find a robot's serial servos, and each one's joint, zero, direction and range, while you move
the limp robot by hand. It writes the calibration file for `bus`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import closing

from ..control.bus.guided_calibration import GuidedCalibration
from ..control.bus.port import SerialPort
from ..formats.base.atomic import require_writable
from ..formats.base.output_kinds import CALIBRATION
from ..formats.description.calibration import write_calibration
from ..model.errors import InputError, listing
from .bus import add_port_options
from .inputs import Inputs
from .options import add_robot_options


def add_arguments(parser: ArgumentParser) -> None:
    add_robot_options(parser, urdf_required=True)
    add_port_options(parser)
    parser.add_argument("-o", "--output", required=True, help="the calibration, a YAML file")


def run(args: Namespace) -> int:
    robot = Inputs(args).required_robot
    require_writable(args.output, CALIBRATION)
    with closing(SerialPort(args.port)) as port:
        servos = GuidedCalibration(port, robot, _ask, print, args.baud).run()
    write_calibration(servos, robot, args.output)
    print(f"{args.output}: {len(servos)} servos; the robot is still limp")
    calibrated = {servo.joint for servo in servos}
    if without := [joint for joint in robot.joint_names if joint not in calibrated]:
        print(f"without a servo: {listing(without)}")
    return 0


def _ask(request: str) -> str:
    try:
        return input(f"\n{request}\n")
    except EOFError:
        raise InputError("the input ended before the calibration; run it in a terminal") from None
