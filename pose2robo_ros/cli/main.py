"""Choose a command, run it, and turn what it raises into a line and an exit status."""

from __future__ import annotations

import argparse
import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from .. import __version__
from ..model.errors import Pose2RoboError, Pose2RoboWarning, as_flags
from .progress import print_above_bar

COMMANDS = {
    "demo": "play the bundled clip on the bundled stand-in robot",
    "solve": "turn dumps or .blend files into joint CSVs",
    "map": "write how the rig matches the robot, to review and edit",
    "retarget": "fit human motion onto a humanoid",
    "check": "list what breaks a limit",
    "fit": "slow a motion only where it breaks a limit",
    "play": "play a motion over ROS 2, in RViz or on a robot",
    "show": "stay up, loop an idle, and play clips on cue",
    "live": "follow Blender live over ROS 2",
    "standin": "run a robot to try things on",
    "bus": "run serial servos as a ROS 2 controller",
    "calibrate": "find each serial servo's joint, zero, direction and range",
    "bus-standin": "emulate serial servos to try things on",
    "rehearse": "run a motion in physics",
    "view": "show a motion in a browser",
    "fk": "write a link's path through a motion",
    "ik": "find the joints that take a link along a path",
    "export": "write a rosbag or another tool's motion file",
    "compare": "measure how far a recorded run is from its clip",
    "orientation-servo": "drive a three-axis group by torque over ROS 2",
    "servo-plot": "plot per-axis servos against the orientation servo",
    "urdf": "expand a xacro file to a plain URDF",
    "blender-extension": "build the zip that Blender installs",
}
ROS_COMMANDS = ("demo", "play", "show", "live", "standin", "bus", "orientation-servo")


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pose2robo",
        description="Make a robot perform a Blender animation.",
        epilog="commands:\n" + "".join(f"  {name:19}{does}\n" for name, does in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pose2robo {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="one of those below")
    return parser


def _dispatch(words: list[str]) -> int:
    name = _overview().parse_args(words[:1]).command
    from .inputs import protected_files  # only now, so that --help needs no NumPy
    from .outputs import require_writable_outputs

    command = import_module(f".{name.replace('-', '_')}", __package__)
    parser = argparse.ArgumentParser(
        prog=f"pose2robo {name}", description=command.__doc__, allow_abbrev=False
    )
    command.add_arguments(parser)
    if name in ROS_COMMANDS:
        from .ros_options import parse_with_ros_args

        args = parse_with_ros_args(parser, words[1:])
    else:
        args = parser.parse_args(words[1:])
    with protected_files(args):
        require_writable_outputs(name, args)
        return int(command.run(args))


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print_above_bar(f"warning: {as_flags(str(message))}")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status.

    That is 0 when done, 1 when the motion or the robot failed a check, and 2 on bad input.
    """
    # Our matrices are small: a pool of BLAS threads only costs start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if argv is None:  # the process is ours, and not that of a program that calls us
        # Python's final garbage collection, as it exits, would take a tenth of a short solve.
        atexit.register(gc.freeze)
    with warnings.catch_warnings():
        warnings.simplefilter("always", Pose2RoboWarning)
        warnings.showwarning = _show_warning
        try:
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
        except Pose2RoboError as error:
            print(f"error: {as_flags(str(error))}", file=sys.stderr)
            return error.exit_status
        except KeyboardInterrupt:
            return 130
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
