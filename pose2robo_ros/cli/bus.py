"""Run Feetech STS or Dynamixel X servos as a trajectory controller with joint states, until
Ctrl-C. The robot then holds its pose."""

from __future__ import annotations

import gc
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing

from ..control.bus.cycle import DEFAULT_RATE, STALE_AFTER, BusCycle
from ..control.bus.port import SerialPort
from ..control.bus.servos import ServoBus
from ..control.drive.log import CsvLog
from ..control.drive.settings import AUTO, parse_controllers
from ..formats.description.calibration import read_calibration
from ..model.errors import InputError, listing, needs
from .inputs import Inputs
from .options import Options, add_robot_options, positive


def add_port_options(parser: Options) -> None:
    parser.add_argument(
        "--port", required=True, metavar="DEVICE", help="the adapter, such as /dev/ttyACM0"
    )
    parser.add_argument("--baud", type=int, help="the servos' baud rate (default: it is found)")


def add_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(node_name="bus")
    add_robot_options(parser, urdf_required=True)
    parser.add_argument("--limits", help="a limit file, whose accelerations it brakes with")
    servos = parser.add_argument_group("the servos")
    add_port_options(servos)
    servos.add_argument(
        "--calibration", required=True, metavar="FILE", help="LeRobot's, or that of `calibrate`"
    )
    servos.add_argument(
        "--release",
        action="store_true",
        help="switch the torque off, and only measure; the robot falls unless you support it",
    )
    servos.add_argument(
        "--stale-after",
        type=positive,
        default=STALE_AFTER,
        metavar="S",
        help="brake when a servo has not answered for this long (default %(default)s)",
    )
    node = parser.add_argument_group("the controller")
    node.add_argument(
        "--controller", default="servos", metavar="NAME", help="its name (default %(default)s)"
    )
    node.add_argument(
        "--rate",
        type=positive,
        metavar="HZ",
        help=f"of goals and joint states (default {DEFAULT_RATE:g}, or what the baud rate allows)",
    )
    node.add_argument("--log", metavar="CSV", help="record the measured positions as a joint CSV")


def run(args: Namespace) -> int:
    name = _controller_name(args.controller)
    if args.use_sim_time:
        raise InputError("real servos run on real time; leave out --use-sim-time")
    inputs = Inputs(args)
    robot = inputs.required_robot
    calibration = read_calibration(args.calibration, robot)
    with needs("standalone", "the servo bus"):
        from ..nodes.bus import BusNode
        from ..nodes.session import open_session, say

    with ExitStack() as stack:
        port = stack.enter_context(closing(SerialPort(args.port)))
        bus = ServoBus(port, robot, calibration, args.baud, args.release)
        cycle = BusCycle(bus, robot, inputs.limits, name, args.rate, args.stale_after)
        log = stack.enter_context(closing(CsvLog(args.log))) if args.log else None
        session = stack.enter_context(open_session(args.ros))
        say(f"{len(bus.servos)} {bus.protocol.name} servos, {port.baud} baud, {cycle.rate:g} Hz")
        if without := [joint for joint in robot.joint_names if joint not in bus.joint_names]:
            say(f"no servo is calibrated for {listing(without)}")
        if not args.release:
            cycle.hold()
        node = BusNode(session, cycle, log)
        gc.freeze()  # a garbage collection of all imported objects would delay several goals
        node.drive()
    return 0


def _controller_name(text: str) -> str:
    controller, *others = parse_controllers([text])
    if others or controller.joints or controller.name == AUTO:
        raise InputError(
            f'--controller "{text}": give one name of your choice, such as "arm"; it owns the '
            "calibration's joints"
        )
    return controller.name
