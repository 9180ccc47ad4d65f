"""Write a motions file for PAL Robotics' play_motion2.

That player checks nothing. Since 1.8.1 it also sends every point with zero velocity and
acceleration, so the controller stops at each.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

from ...formats.base.atomic import replacing
from ...formats.tables.decimals import number_lines
from ...model.arrays import Array
from ...model.motion import Motion
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.fit.stop_and_go import stop_and_go
from ...trajectory.preparation.preparation import Preparation
from ...trajectory.safety.check import check_motion

# play_motion2 lengthens this when the robot is far from the first pose; 0 would be a step.
APPROACH_SECONDS = 0.5


def checked_curve(motion: Motion, preparation: Preparation) -> Trajectory:
    """Return the motion's curve, or raise SafetyError if it breaks a known limit or collides.

    Torque and the assumed limits are left to `runnable_poses`, which times each move for them.
    """
    check_motion(motion, preparation.known_limits).require()
    report = preparation.check(motion)
    incurable = [finding for finding in report.violations if not finding.is_cured_by_slowing]
    replace(report, violations=tuple(incurable)).require()
    return report.trajectory


def runnable_poses(curve: Trajectory, times: Array, preparation: Preparation) -> Trajectory:
    """Choose and time poses so that play_motion2 keeps the limits, and check what it will run.

    Raises:
        SafetyError: If a straight move between two of the poses fails the check.
    """
    poses = stop_and_go(curve, times, preparation.limits.select(curve.joint_names))
    report = preparation.check_move(poses)
    replace(report, source="the poses for play_motion2").require()
    return poses


def write_play_motion2(
    name: str, joints: Sequence[str], times: Array, positions: Array, path: str | PathLike[str]
) -> None:
    """Write one motion: `positions` (points, joints) in rad or m, at `times` in s from 0.

    Names are quoted and numbers have decimals, because ROS types a parameter by its look.
    """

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
