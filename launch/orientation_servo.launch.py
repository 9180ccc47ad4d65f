"""Drive one three-axis group by the orientation servo.

Without controller:= the robot is the physics stand-in, and a player performs motion:= on it.
With no arguments that is the demo humanoid, with its left shoulder on the servo.
"""

from pose2robo_ros.cli.launching.actions import command_node, describe
from pose2robo_ros.cli.launching.servo import standin_commands
from pose2robo_ros.control.drive.settings import standin_namespace


def build(values):
    if values["controller"]:
        return [command_node("orientation-servo", values)]
    commands = standin_commands(values, standin_namespace())
    return [command_node(command, options) for command, options in commands.items()]


def generate_launch_description():
    return describe(
        "orientation-servo",
        build,
        group=("", "on the stand-in: the group's name, or its three joints"),
        motion=("", "on the stand-in: a motion to play over and over"),
    )
