"""What runs beside a command: robot_state_publisher, RViz and the recorder."""

from __future__ import annotations

import asyncio
import os
import re
import time
from typing import Any

from launch.actions import ExecuteProcess, OpaqueCoroutine
from launch.events import IncludeLaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

from ...control.drive.settings import COMMANDED_PREFIX, NodeSettings, RosSettings
from ...formats.description.urdf import parse_urdf
from ...formats.description.urdf_writer import viewable_description
from ...model.errors import InputError
from ...model.resources import share_folder
from ...model.robot.model import Robot
from ..ros_options import is_true
from .actions import Values, clock_parameter, command_node
from .processes import outlasted, tethered, watched
from .values import recorded_topics, robot_of

DISPLAY_ARGUMENTS = {
    "rviz": ("true", "show the robot in RViz"),
    "record": ("false", "record a rosbag that replays in RViz"),
    "bag": ("", "the folder to record to; by default pose2robo_DATE_TIME"),
}
_TF_RATE = 100.0  # Hz; robot_state_publisher's default of 20 looks jerky


def with_displays(command: str, values: Values, own_robot: bool = False) -> list[Any]:
    """Return the actions for a command that takes `controller`, with its displays and recorder.

    A real robot publishes its own description and TF; with `own_robot` this does it instead.
    """
    is_recorded = is_true("record", values["record"])
    recorder = [_recorder(values)] if is_recorded else []
    needs_robot = is_recorded or is_true("rviz", values["rviz"])
    if needs_robot and values["controller"] and not values["urdf"]:
        return [*recorder, OpaqueCoroutine(coroutine=_once_described, args=[command, values])]
    robot = robot_of(values) if needs_robot and values["urdf"] else None
    return [*recorder, *_displays_and_command(command, values, robot, own_robot)]


def _displays_and_command(
    command: str, values: Values, robot: Robot | None, own_robot: bool = False
) -> list[Any]:
    is_attached = bool(values["controller"])
    actions = []
    subscribers = int(is_true("record", values["record"]))  # that must not miss the first frame
    if robot is not None:
        subscribers += 1
        # On a robot, the commanded tree hangs from the robot's own root.
        world = values["world_frame"] or (robot.root if is_attached else "world")
        values = {**values, "world_frame": world}
        xml = viewable_description(robot)
        if own_robot or not is_attached:
            actions.append(_state_publisher(values, xml))
        if is_attached:
            actions.append(_state_publisher(values, xml, commanded=True))
        if is_true("rviz", values["rviz"]):
            actions.append(_rviz(values, "robot" if is_attached else "preview"))
    values = {**values, "subscribers": values.get("subscribers") or str(subscribers)}
    return [*actions, command_node(command, values)]


async def _once_described(context: Any, command: str, values: Values) -> None:
    """Start the displays and the command once `robot_description` has come.

    The launch must not block meanwhile, since it may be the one that starts the robot.
    """
    from ...nodes.description import read_description

    namespace = f"/{values['namespace'].strip('/')}"
    ros = RosSettings("pose2robo_launch", ("--ros-args", "-r", f"__ns:={namespace}"))
    timeout = float(values["timeout"] or NodeSettings.timeout)
    xml = await asyncio.to_thread(read_description, ros, timeout)
    actions = _displays_and_command(command, values, parse_urdf(xml, "robot_description"))
    await context.emit_event(IncludeLaunchDescription(LaunchDescription(actions)))


def _state_publisher(values: Values, xml: str, commanded: bool = False) -> Any:
    parameters = {
        "robot_description": ParameterValue(xml, value_type=str),
        "publish_frequency": _TF_RATE,
        **clock_parameter(values),
    }
    remappings = []
    if commanded:
        parameters["frame_prefix"] = COMMANDED_PREFIX
        remappings = [(name, f"pose2robo/{name}") for name in ("joint_states", "robot_description")]
    return Node(
        package="robot_state_publisher",
        executable="robot_state_publisher",
        name="commanded_state_publisher" if commanded else None,
        namespace=values["namespace"] or None,
        parameters=[parameters],
        remappings=remappings,
        **tethered(),
    )


def _rviz(values: Values, layout: str) -> Any:
    config = share_folder() / "config" / f"{layout}.rviz"
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=values["namespace"] or None,
        arguments=["-d", str(config), "-f", values["world_frame"]],
        parameters=[clock_parameter(values)],
        **tethered(),
    )


def _recorder(values: Values) -> Any:
    folder = values["bag"] or time.strftime("pose2robo_%Y-%m-%d_%H-%M-%S")
    if os.path.exists(folder):
        raise InputError(f"{folder}: the recorder needs a new folder; choose another with bag:=")
    # A pattern is the one way to name topics that every distro takes.
    pattern = "|".join(map(re.escape, recorded_topics(values)))
    words = ["ros2", "bag", "record", "-o", folder, "-e", f"^({pattern})$"]
    if clock_parameter(values)["use_sim_time"]:
        words.append("--use-sim-time")
    return outlasted(
        ExecuteProcess(cmd=words, name="recorder", **watched("recorder", ends_launch=False))
    )
