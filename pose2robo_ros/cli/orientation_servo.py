"""Drive the three joints of a hip, shoulder or neck by torque, after the player's commanded pose.
When joint states go stale, and when it ends, it leaves zero torque: the limb goes limp."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ..control.drive.settings import parse_controllers
from ..model.errors import InputError, listing, needs
from ..model.servo.group_loop import GroupLoop
from ..model.servo.groups import choose_group
from ..model.servo.orientation import OrientationServo
from .inputs import Inputs
from .options import add_limit_options, add_robot_options, positive


def add_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(node_name="orientation_servo")
    add_robot_options(parser, urdf_required=True)
    add_limit_options(parser)
    parser.add_argument(
        "--controller",
        required=True,
        metavar="NAME[=JOINT,JOINT,JOINT]",
        help="the forward effort controller; list its joints, in its order, if it cannot be asked",
    )
    parser.add_argument("--kp", type=positive, required=True, help="the stiffness, in N m/rad")
    damping = parser.add_mutually_exclusive_group()
    damping.add_argument("--kv", type=positive, help="the damping, in N m s/rad")
    damping.add_argument(
        "--damping-ratio",
        type=positive,
        metavar="X",
        help="in place of --kv, with the URDF's inertias (default 1)",
    )
    parser.add_argument(
        "--max-torque", type=positive, metavar="NM", help="a limit on the servo torque's norm"
    )
    parser.add_argument(
        "--gravity",
        action="store_true",
        help="add the torque that carries the limb; not for a robot that does so itself",
    )
    parser.add_argument(
        "--pose-topic",
        default="pose2robo/joint_states",
        metavar="TOPIC",
        help="the commanded pose (default %(default)s)",
    )
    for name, default, unit, meaning in (
        ("--rate", 250.0, "HZ", "torques sent per second"),
        ("--stale-after", 0.1, "S", "send zero torque when a joint's state is this old"),
        ("--timeout", 10.0, "S", "wait this long for the controller and joint states"),
    ):
        text = f"{meaning} (default %(default)g)"
        parser.add_argument(name, type=positive, default=default, metavar=unit, help=text)


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    robot = inputs.required_robot
    limits = inputs.limits
    controller, *others = parse_controllers([args.controller.removesuffix("/commands")])
    if others:
        raise InputError("--controller: a servo drives one controller; start a node for each")
    ratio = None if args.kv else args.damping_ratio or 1.0
    servo = OrientationServo(args.kp, args.kv, args.max_torque, damping_ratio=ratio)

    def loop_for(joints: tuple[str, ...]) -> GroupLoop:
        if len(joints) != 3:
            raise InputError(
                f'"{controller.name}" owns {listing(joints)}; give the servo a controller '
                "that owns exactly the three joints of one group"
            )
        return GroupLoop(robot, limits, choose_group(robot, joints), servo, args.gravity)

    if controller.joints:
        loop_for(controller.joints)  # refuses bad input before ROS starts
    with needs("standalone", "the orientation servo"):
        from ..nodes.orientation_servo import OrientationServoNode, ServoSettings
        from ..nodes.session import open_session

    settings = ServoSettings(controller, args.pose_topic, args.rate, args.stale_after, args.timeout)
    with open_session(args.ros) as session:
        OrientationServoNode(session, robot, settings, loop_for).run()
    return 0
