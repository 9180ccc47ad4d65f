"""Start ROS, and read and declare parameters."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.context import Context
from rclpy.node import Node

from ..model.errors import InputError
from .fastdds import use_prompt_profile


@contextmanager
def ros_node(
    name: str, arguments: Sequence[str], logging: bool = True, **options: Any
) -> Iterator[Any]:
    """Yield a node in a context of its own, which leaves signals alone."""
    use_prompt_profile()
    context = Context()
    try:
        try:
            context.init(["pose2robo", *arguments], initialize_logging=logging)
            node = Node(name, context=context, enable_rosout=logging, **options)
        except Exception as error:  # rclpy's errors share no base class
            problem = re.sub(r",? at \S+:\d+", "", " ".join(str(error).split()))
            raise InputError(
                f"ROS did not start ({problem}); check --ros-args and the ROS_ and RMW_ variables"
            ) from error
        try:
            yield node
        finally:
            node.destroy_node()
    finally:
        context.try_shutdown()


def read_parameters(name: str, arguments: Sequence[str]) -> dict[str, Any]:
    """Return the parameters that these arguments and their files set for this node.

    Only a node can tell, since remapping decides which sections of a file apply. It declares none
    of them: that would publish each value on /parameter_events, even a secret given by mistake.
    """
    with ros_node(name, arguments, logging=False, start_parameter_services=False) as node:
        overrides = node._parameter_overrides
    values = {}
    for key, parameter in overrides.items():
        is_scalar = isinstance(parameter.value, str | int | float | None)
        values[key] = parameter.value if is_scalar else list(parameter.value)
    return values


def declare(node: Any, values: Mapping[str, Any]) -> None:
    """Show settings as read-only parameters."""
    for name, value in values.items():
        if not node.has_parameter(name):
            descriptor = ParameterDescriptor(read_only=True)
            node.declare_parameter(name, _storable(value), descriptor, ignore_override=True)


def _storable(value: Any) -> Any:
    """Convert a value to a parameter: a scalar, or a list of one type.

    None and [] have no type, and become "".
    """
    if isinstance(value, str | int | float):
        return value
    if not value:
        return ""
    if not isinstance(value, list | tuple):
        return str(value)
    if isinstance(value[0], float):
        return list(value)
    return [str(each) for each in value]
