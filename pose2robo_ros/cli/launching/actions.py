"""Make a launch file from a command, with a launch argument for each of its options."""

from __future__ import annotations

import sys
from argparse import Action, ArgumentParser
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

from ..ros_options import add_sim_time_option, is_true, options_of
from .processes import outlasted, watched

Values = dict[str, str]  # launch arguments by name; one that is not given is empty


def describe(command: str, build: Callable[[Values], list[Any]], **more: tuple[str, str]) -> Any:
    """Build a launch description whose arguments are the command's options, empty by default.

    `more` adds others, as (default, description). `build` turns the values into actions.
    """
    arguments = {
        name: ("", (action.help or name) % vars(action))
        for name, action in _options(command).items()
    }
    arguments |= {"namespace": ("", "the namespace of every node"), **more}

    def actions(context: Any) -> list[Any]:
        return build({name: context.launch_configurations[name] for name in arguments})

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=actions)])


def command_node(command: str, values: Mapping[str, str]) -> Any:
    """Run a command with those of `values` that are its options. The launch ends when it does.

    When the launch gets SIGTERM, commands are ended in the reverse order of these calls.
    """
    options = _options(command)
    parameters: dict[str, Any] = {
        name: ParameterValue(value, value_type=str)
        for name, value in values.items()
        if value and name in options
    }
    node = Node(
        executable=sys.executable,  # the interpreter that has just imported this package
        exec_name=command,
        arguments=["-m", "pose2robo_ros.cli.launching.command", command],
        namespace=values.get("namespace") or None,
        parameters=[parameters | clock_parameter(values)],
        **watched(command, ends_launch=True),
    )
    return outlasted(node)


def clock_parameter(values: Mapping[str, str]) -> dict[str, bool]:
    return {"use_sim_time": is_true("use_sim_time", values.get("use_sim_time", ""))}


def _options(command: str) -> dict[str, Action]:
    parser = ArgumentParser()
    import_module(f"..{command.replace('-', '_')}", __package__).add_arguments(parser)
    add_sim_time_option(parser)
    return options_of(parser)
