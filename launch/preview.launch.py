"""Show a motion in RViz, with no robot. With no arguments it shows the demo."""

from pose2robo_ros.cli.launching.actions import describe
from pose2robo_ros.cli.launching.displays import DISPLAY_ARGUMENTS, with_displays
from pose2robo_ros.cli.launching.values import or_demo
from pose2robo_ros.model.errors import InputError


def build(values):
    if values["controller"]:
        raise InputError("a preview drives no robot; use play.launch.py with controller:=")
    return with_displays("play", or_demo(values))


def generate_launch_description():
    return describe("play", build, **DISPLAY_ARGUMENTS)
