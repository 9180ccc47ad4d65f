"""Run a robot to try things on. It takes commands as the controllers of ros2_control do, and
publishes joint states, until Ctrl-C."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..control.drive.ownership import check_owners
from ..control.drive.settings import parse_controllers
from ..control.standin import Distro, MockHardware, Rules, Standin, Tolerances, Velocities
from ..control.standin.kinds import ControllerSpec, Kind
from ..formats.bones.mapping import read_rest
from ..model.arrays import Array
from ..model.errors import InputError, listing, needs, suggest
from ..model.robot.model import Robot
from .inputs import Inputs
from .options import add_robot_options, positive

if TYPE_CHECKING:
    from ..analysis.sim.physics import PhysicsRobot

_MIN_CONTROL_RATE = 100.0  # Hz, the controller manager's default
_CONTROLLER_OPTIONS = {
    Kind.TRAJECTORY: (
        "NAME[=JOINT,...]",
        "a trajectory controller; without a list it owns the joints left",
    ),
    Kind.FORWARD: ("NAME[=JOINT,...]", "take these joints' positions, in order, on NAME/commands"),
    Kind.JOINT_COMMANDS: ("TOPIC[=JOINT,...]", "take positions as JointState messages"),
    Kind.GRIPPER: ("NAME=JOINT", "a GripperCommand action"),
    Kind.PARALLEL_GRIPPER: ("NAME=JOINT", "a ParallelGripperCommand action"),
    Kind.EFFORT: (
        "NAME=JOINT,...",
        "with --physics: take these joints' torques, in order, on NAME/commands",
    ),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(node_name="standin")
    add_robot_options(parser, urdf_required=True)
    for kind, (metavar, meaning) in _CONTROLLER_OPTIONS.items():
        parser.add_argument(
            _flag(kind), action="append", default=[], metavar=metavar, help=f"{meaning}; repeatable"
        )
    parser.add_argument("--start", metavar="YAML", help="joint positions to start at")
    parser.add_argument(
        "--rate", type=positive, default=100.0, metavar="HZ", help="of joint states (default 100)"
    )
    parser.add_argument("--physics", action="store_true", help="simulate it in MuJoCo")
    parser.add_argument("--limits", help="with --physics: a limit file, over the URDF's")
    _add_controller_settings(parser)
    _add_flaws(parser)


def _add_controller_settings(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--distro",
        choices=[each.value for each in Distro],
        default=Distro.JAZZY.value,
        help="whose trajectory controller to be; Kilted's is as Jazzy's (default %(default)s)",
    )
    parser.add_argument(
        "--interpolate-from-desired-state",
        action="store_true",
        help="start a trajectory from the last set-point, not from the measured state",
    )
    parser.add_argument(
        "--allow-integration",
        action="store_true",
        help="take points without positions, as allow_integration_in_goal_trajectories does",
    )
    parser.add_argument(
        "--path-tolerance",
        type=positive,
        metavar="RAD",
        help="the controller aborts when a joint is this far from its trajectory",
    )
    parser.add_argument(
        "--speed-scaling",
        type=positive,
        default=1.0,
        metavar="X",
        help="run trajectories at this part of their speed, as a teach pendant can (default 1)",
    )
    parser.add_argument("--no-action", action="store_true", help="take trajectories by topic only")
    parser.add_argument(
        "--inactive",
        action="append",
        default=[],
        metavar="NAME",
        help="leave this controller configured but inactive; repeatable",
    )


def _add_flaws(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--lag", type=positive, metavar="S", help="the joints trail their commands by this long"
    )
    parser.add_argument(
        "--blocked",
        action="append",
        default=[],
        metavar="JOINT",
        help="this joint does not move; repeatable",
    )
    parser.add_argument(
        "--velocities",
        choices=[each.value for each in Velocities],
        default=Velocities.MEASURED.value,
        help="what the joint states have as velocities (default %(default)s)",
    )
    parser.add_argument("--no-states", action="store_true", help="publish no joint states")
    parser.add_argument(
        "--loss",
        type=_share,
        default=0.0,
        metavar="X",
        help="lose this part of the commands that come by topic, from 0 to 1",
    )


def _share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def _flag(kind: Kind) -> str:
    return f"--{kind.value.replace('_', '-')}"


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    specs = _controllers(inputs.required_robot, args)
    standin = _standin(inputs, specs, args)
    with needs("standalone", "the stand-in"):
        from ..nodes.session import open_session
        from ..nodes.standin import StandinNode, StandinSettings

    settings = StandinSettings(
        specs, args.loss, states=not args.no_states, actions=not args.no_action
    )
    with open_session(args.ros) as session:
        StandinNode(session, standin, settings).run(args.rate)
    return 0


def _standin(inputs: Inputs, specs: Sequence[ControllerSpec], args: Namespace) -> Standin:
    robot = inputs.required_robot
    start = _start_pose(robot, args.start)
    path = dict.fromkeys(robot.axes, args.path_tolerance) if args.path_tolerance else {}
    if args.physics and (args.lag or args.blocked):
        raise InputError("--lag and --blocked are for the body without --physics; leave them out")
    standin = Standin(
        robot,
        {spec.name: spec.joints for spec in specs if spec.kind is Kind.TRAJECTORY},
        start,
        rate=max(args.rate, _MIN_CONTROL_RATE),
        speed=args.speed_scaling,
        rules=Rules(
            Distro(args.distro),
            args.interpolate_from_desired_state,
            Tolerances(path),
            args.allow_integration,
        ),
        body=_physics(inputs, start) if args.physics else _mock_hardware(robot, start, args),
        reports=Velocities(args.velocities),
    )
    for spec in specs:
        if spec.kind in (Kind.FORWARD, Kind.JOINT_COMMANDS):
            standin.add_forward(spec.name, spec.joints)
        elif spec.kind in (Kind.GRIPPER, Kind.PARALLEL_GRIPPER):
            standin.add_gripper(spec.name, spec.joints[0])
    switchable = [spec.name for spec in specs if spec.kind is not Kind.EFFORT]
    for name in args.inactive:
        if name not in switchable:
            hint = suggest(name, switchable)
            raise InputError(f'--inactive: no controller is "{name}"; {hint}')
        standin.switch(name, active=False)
    return standin


def _start_pose(robot: Robot, path: str | None) -> Array:
    start = robot.neutral()
    for name, position in (read_rest(path) if path else {}).items():
        robot.check_joint_names([name], str(path))
        if name in robot.joint_names:
            start[robot.joint_names.index(name)] = position
    return start


def _physics(inputs: Inputs, start: Array) -> PhysicsRobot:
    from ..analysis.sim.physics import PhysicsRobot

    return PhysicsRobot(inputs.required_robot, inputs.limits, start)


def _mock_hardware(robot: Robot, start: Array, args: Namespace) -> MockHardware:
    hardware = MockHardware(start, args.lag or 0.0)
    robot.check_joint_names(args.blocked, "--blocked")
    for name in args.blocked:
        hardware.blocked[robot.axes[name].column] = True
    return hardware


def _controllers(robot: Robot, args: Namespace) -> list[ControllerSpec]:
    """List each controller with its joints. One without a list gets those that are left."""
    asked = [(kind, each) for kind in Kind for each in parse_controllers(getattr(args, kind.value))]
    if not asked:
        raise InputError("the stand-in needs a controller; add --controller NAME")
    names = [each.name for _, each in asked]
    for kind, each in asked:
        if names.count(each.name) > 1:
            raise InputError(f'two controllers are named "{each.name}"; rename one')
        if kind is Kind.EFFORT and not (args.physics and each.joints):
            raise InputError(
                "--effort-controller needs --physics, and its joints: NAME=JOINT,JOINT"
            )
        if kind in (Kind.GRIPPER, Kind.PARALLEL_GRIPPER) and len(each.joints or ()) != 1:
            raise InputError(f"a gripper has one joint; write {_flag(kind)} {each.name}=JOINT")
    taken = check_owners(robot, [each for _, each in asked])
    left = tuple(name for name in robot.joint_names if name not in taken)
    unlisted = [(kind, each.name) for kind, each in asked if each.joints is None]
    if len(unlisted) > 1 or (unlisted and not left):
        kind, name = unlisted[-1]
        raise InputError(
            f"which joints belong to {listing([name for _, name in unlisted])}? List them, as in "
            f"{_flag(kind)} {name}=JOINT,JOINT"
        )
    return [ControllerSpec(kind, each.name, each.joints or left) for kind, each in asked]
