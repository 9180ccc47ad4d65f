"""What the live node is told beyond what a player is."""

from __future__ import annotations

from collections import abc
from dataclasses import dataclass, field

from ...model.mapping import RigMapping


@dataclass(frozen=True)
class LiveSettings:
    """silence: seconds without a frame that disarm. take: the dump to record to.

    `mapping` and `rest` apply to a rig of the robot, and `body_map` to a person's with `retarget`.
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
