"""Follow Blender live, in RViz or with controller:= on a robot. With no arguments it shows the
demo arm."""

from pose2robo_ros.cli.launching.actions import describe
from pose2robo_ros.cli.launching.displays import DISPLAY_ARGUMENTS, with_displays
from pose2robo_ros.model.resources import demo_urdf


def build(values):
    values = {**values, "show_rest": values["show_rest"] or "true"}
    if not (values["urdf"] or values["mapping"] or values["controller"]):
        values = {**values, "urdf": str(demo_urdf())}
    return with_displays("live", values)


def generate_launch_description():
    return describe("live", build, **DISPLAY_ARGUMENTS)
