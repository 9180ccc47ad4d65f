"""Run a show: in RViz, or with controller:= on a robot. With no arguments it is the demo's."""

from pose2robo_ros.cli.launching.actions import describe
from pose2robo_ros.cli.launching.displays import DISPLAY_ARGUMENTS, with_displays
from pose2robo_ros.model.resources import demo_show, demo_urdf


def build(values):
    if not (values["show"] or values["urdf"] or values["controller"]):
        values = {**values, "show": str(demo_show()), "urdf": str(demo_urdf())}
    return with_displays("show", values)


def generate_launch_description():
    return describe("show", build, **DISPLAY_ARGUMENTS)
