"""Find and choose the three-axis group that an orientation servo drives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix

from ..errors import InputError, suggest
from ..robot.ball import Ball, ball_of, independent_balls
from ..robot.model import Robot


@dataclass(frozen=True)
class Group:
    """Three joints whose axes meet, so that they act as a ball joint.

    Attributes:
        name: What a user calls it.
        joint_names: The joints, in the order of the robot's controller.
        columns: Their places in the pose vector.
        link: The link that they rotate.
        reference: The link that it rotates against.
    """

    name: str
    joint_names: tuple[str, ...]
    columns: tuple[int, ...]
    link: str
    reference: str


def find_groups(robot: Robot) -> list[Group]:
    """List the robot's three-axis groups."""
    return [_group(robot, ball, ball.joint_names) for ball in independent_balls(robot)]


def choose_group(robot: Robot, words: Sequence[str]) -> Group:
    """Choose one three-axis group.

    Args:
        robot: The robot.
        words: The group's name; or three consecutive joints, whose order is kept; or nothing, if
            the robot has only one group.

    Raises:
        InputError: If there is no such group.
    """
    if len(words) == 3:
        robot.check_joint_names(words, "group")
        try:
            return _group(robot, ball_of(robot, words), words)
        except InputError as error:
            raise InputError(f"{robot.source}: no three-axis group: {error}") from None
    groups = {group.name: group for group in find_groups(robot)}
    if not words and len(groups) == 1:
        return next(iter(groups.values()))
    name = " ".join(words)
    if name in groups:
        return groups[name]
    hint = suggest(name, groups) if groups else "it has none that we can find"
    asked = f'no three-axis group "{name}"' if words else "name a three-axis group"
    raise InputError(f"{robot.source}: {asked}, or else three joints; {hint}")


def _group(robot: Robot, ball: Ball, joint_names: Sequence[str]) -> Group:
    """Make a group. Its name is its joints' common prefix if no other joint has it, or its link."""
    name = commonprefix(list(joint_names)).rstrip("_-./ ")  # noqa: RUF071 (they are no paths)
    if not name or sum(other.startswith(name) for other in robot.axes) != 3:
        name = ball.link
    columns = tuple(robot.axes[joint].column for joint in joint_names)
    return Group(name, tuple(joint_names), columns, ball.link, ball.reference)
