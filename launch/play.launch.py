"""Play a motion on a robot. Without controller:= the robot is the stand-in, and with no
arguments the motion is the demo."""

from pose2robo_ros.cli.launching.actions import command_node, describe
from pose2robo_ros.cli.launching.displays import DISPLAY_ARGUMENTS, with_displays
from pose2robo_ros.cli.launching.values import on_standin, or_demo


def build(values):
    if values["controller"]:
        return with_displays("play", values)
    robot, values = on_standin(or_demo(values))
    return [command_node("standin", robot), *with_displays("play", values, own_robot=True)]


def generate_launch_description():
    return describe("play", build, **DISPLAY_ARGUMENTS)
