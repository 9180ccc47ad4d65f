"""A motions file for PAL Robotics' play_motion2."""

from __future__ import annotations

import json
from collections.abc import Sequence
from os import PathLike

from ...formats.base.atomic import replacing
from ...formats.tables.decimals import number_lines
from ...model.arrays import Array

# play_motion2 lengthens this when the robot is far from the first pose; 0 would be a step.
APPROACH_SECONDS = 0.5


def write_play_motion2(
    name: str, joints: Sequence[str], times: Array, positions: Array, path: str | PathLike[str]
) -> None:
    """Names are quoted and numbers have decimals, because ROS types a parameter by its look."""

    def quoted(value: str | list[str]) -> str:
        return json.dumps(value, ensure_ascii=False)

    def flat(table: Array) -> str:
        rows = number_lines(table).decode().replace(",", ", ").splitlines()
        return "[\n" + ",\n".join(f"          {row}" for row in rows) + "]"

    # The node is `play_motion2_mgr`, and `play_motion2` in older releases; `/**` suits both.
    text = f"""\
/**:
  ros__parameters:
    motions:
      {quoted(name)}:
        joints: {quoted(list(joints))}
        positions: {flat(positions)}
        times_from_start: {flat(times[:, None] + APPROACH_SECONDS)}
        meta:
          name: {quoted(name)}
          usage: "animation"
          description: "Exported by pose2robo"
"""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
