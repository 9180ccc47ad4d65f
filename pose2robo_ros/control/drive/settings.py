"""A node's settings, in types that need no ROS."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...model.errors import InputError

AUTO = "auto"
COMMANDED_PREFIX = "commanded/"
_ROS_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


@dataclass(frozen=True)
class RosSettings:
    """How a node starts in ROS.

    Attributes:
        arguments: The command line, from `--ros-args` on.
        parameters: What the node declares, read-only.
    """

    name: str = "pose2robo"
    arguments: tuple[str, ...] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Controller:
    """A controller's name and joints. `joints` is None until it has said which it owns."""

    name: str
    joints: tuple[str, ...] | None = None


@dataclass(frozen=True)
class NodeSettings:
    """The settings of a node that previews or drives a robot.

    Without `controllers` it previews. Times are in seconds, and tolerances in rad.
    """

    controllers: tuple[Controller, ...] = ()
    ignore: tuple[str, ...] = ()
    rate: float = 100.0
    log: str | None = None
    view: bool = False
    world_frame: str = "world"
    timeout: float = 10.0
    stale_after: float = 0.5
    tracking_tolerance: float = 0.15
    goal_tolerance: float = 0.02
    subscribers: int = 0
    # The most seconds that one message covers, and so how long a robot moves on if we die.
    horizon: float = 4.0
    paused: bool = False
    transport: str = AUTO  # for trajectory controllers: action, topic, or the best available
    start_pose: Mapping[str, float] | None = None  # of a robot that sends no joint states


def standin_namespace() -> str:
    """Return a random namespace, which no real robot is in."""
    return f"/pose2robo_standin_{os.urandom(4).hex()}"


def parse_controllers(texts: Iterable[str]) -> tuple[Controller, ...]:
    """Parse controllers written as `NAME`, `NAME,NAME,...` or `NAME=JOINT,JOINT,...`."""
    found: dict[str, Controller] = {}
    for text in texts:
        names, equals, listed = text.partition("=")
        joints = tuple(filter(None, map(str.strip, listed.split(","))))
        if equals and (not joints or len(set(joints)) < len(joints)):
            raise InputError(f'controller "{text}": list each joint once, as NAME=JOINT,JOINT')
        for written in [names] if equals else names.split(","):
            name = written.strip().removesuffix("/joint_trajectory").rstrip("/")
            if not _ROS_NAME.fullmatch(name):
                raise InputError(
                    f'controller "{written}" is not a ROS name; use letters, digits, _ and /'
                )
            if name in found:
                raise InputError(f'controller "{name}" is given twice; remove one')
            found[name] = Controller(name, joints or None)
    if AUTO in found and (len(found) > 1 or found[AUTO].joints):
        raise InputError('controller "auto" stands alone; leave it or the others out')
    return tuple(found.values())
