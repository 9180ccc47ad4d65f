"""Interpret the launch arguments. Nothing here imports launch."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping

from ...control.drive.settings import parse_controllers, standin_namespace
from ...model.errors import InputError
from ...model.resources import demo_clip, demo_urdf
from ...model.robot.model import Robot
from ..inputs import Inputs

# The robot's own topics, and those of our node. None of them takes commands.
_RECORDED = (
    "joint_states",
    "robot_description",
    "diagnostics",
    "pose2robo/joint_states",
    "pose2robo/robot_description",
    "pose2robo/root_pose",
    "pose2robo/events",
    "pose2robo/joint_trajectory",
    "pose2robo/sent_trajectory",
)


def robot_of(values: Mapping[str, str]) -> Robot:
    """Load the robot that `urdf:=` and `xacro:=` name."""
    words = values.get("xacro", "").split()
    for word in words:
        if ":=" not in word:
            raise InputError(f'xacro has "{word}"; write xacro:="NAME:=VALUE NAME:=VALUE"')
    return Inputs(Namespace(urdf=values["urdf"], xacro=words)).required_robot


def or_demo(values: Mapping[str, str]) -> dict[str, str]:
    """Return the values, with the demo's clip and robot if they name neither."""
    if values["motion"] or values["urdf"]:
        return dict(values)
    return {**values, "motion": str(demo_clip()), "urdf": str(demo_urdf())}


def on_standin(values: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Return the stand-in's arguments, and `values` changed so that they drive it."""
    driving = {
        **values,
        # Whatever the namespace, no real controller has this name.
        "controller": f"{standin_namespace()}/controller",
        "namespace": values["namespace"] or "standin",
    }
    shared = ("urdf", "xacro", "controller", "namespace", "use_sim_time")
    return {name: driving.get(name, "") for name in shared}, driving


def recorded_topics(values: Mapping[str, str]) -> list[str]:
    """List the full names of the topics to record.

    Replaying a topic that a controller listens on would drive the robot. So the topics are listed
    one by one, less any that is given as a controller: a board without feedback may take its
    commands on `joint_states`.
    """
    namespace = f"/{values['namespace'].strip('/')}".rstrip("/")

    def resolved(name: str) -> str:
        return name if name.startswith("/") else f"{namespace}/{name}"

    driven = [resolved(each.name) for each in parse_controllers(values["controller"].split())]
    commands = {*driven, *(f"{name}/joint_trajectory" for name in driven)}
    topics = ["/tf", "/tf_static", *map(resolved, _RECORDED)]
    return [topic for topic in topics if topic not in commands]
