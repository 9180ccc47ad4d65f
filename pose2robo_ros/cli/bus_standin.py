"""Emulate a robot's serial servos behind a pseudo-terminal, to try `bus` on, until Ctrl-C."""

from __future__ import annotations

import signal
from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress
from pathlib import Path

from ..control.bus_standin import EmulatedBus
from ..control.bus_standin.made_up import MAKERS, emulated_servos, made_up_calibration
from ..formats.base.atomic import writing
from ..formats.description.calibration import read_calibration, write_calibration
from ..model.errors import InputError
from .inputs import Inputs
from .options import add_robot_options


def add_arguments(parser: ArgumentParser) -> None:
    add_robot_options(parser, urdf_required=True)
    parser.add_argument(
        "--port", required=True, metavar="PATH", help="the link to make, for `bus --port`"
    )
    parser.add_argument(
        "--servos", choices=MAKERS, default="feetech", help="their maker (default %(default)s)"
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--calibration", metavar="FILE", help="be the servos of this calibration")
    source.add_argument("-o", "--output", help="make up a calibration, and write it to this file")


def run(args: Namespace) -> int:
    robot = Inputs(args).required_robot
    link = Path(args.port)
    if link.is_symlink() or link.exists():
        raise InputError(f"{link}: exists; choose another name for the port, or remove it")
    if args.output:
        calibration = tuple(made_up_calibration(robot))
        write_calibration(calibration, robot, args.output, made_up=True)
    else:
        calibration = read_calibration(args.calibration, robot)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the link is removed
    with closing(EmulatedBus(emulated_servos(calibration, args.servos))) as bus:
        with writing(link):
            link.symlink_to(bus.device)
        try:
            print(f"{len(calibration)} emulated servos on {link}", flush=True)
            with suppress(KeyboardInterrupt):
                signal.pause()
        finally:
            link.unlink(missing_ok=True)
    return 0
