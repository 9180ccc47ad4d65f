"""The settings that the live node has in addition to a player's."""

from __future__ import annotations

from collections import abc
from dataclasses import dataclass, field

from ...model.mapping import RigMapping


@dataclass(frozen=True)
class LiveSettings:
    """The live node's settings.

    Attributes:
        silence: The seconds without a frame after which the robot is disarmed.
        take: The dump to record to.
        mapping, rest: For a rig of the robot.
        body_map: For a person's rig, with `retarget`.
    """

    host: str = "127.0.0.1"
    port: int = 47800
    token: str = field(default="", repr=False)
    silence: float = 0.5
    armed: bool = False
    predict: bool = True
    show_rest: bool = False
    take: str | None = None
    mapping: RigMapping | None = None
    rest: abc.Mapping[str, float] | None = None
    retarget: bool = False
    body_map: str | None = None
