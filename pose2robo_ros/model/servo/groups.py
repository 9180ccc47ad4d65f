"""The ball joint that a servo drives, with its joints in the order of the robot's controller."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix

from ..errors import InputError, suggest
from ..robot.ball import Ball, ball_of, independent_balls
from ..robot.model import Robot


@dataclass(frozen=True)
class Group:
    """`joint_names` turn `link` in the frame of `reference`. `columns` index the pose vector."""

    name: str
    joint_names: tuple[str, ...]
    columns: tuple[int, ...]
    link: str
    reference: str


def find_groups(robot: Robot) -> list[Group]:
    return [_group(robot, ball, ball.joint_names) for ball in independent_balls(robot)]


def choose_group(robot: Robot, words: Sequence[str]) -> Group:
    """By its name, or by three joints that follow one another, kept in the order given.

    With no words, the robot's only group. Raises InputError.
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
    """Launch files name a group by the letters, and not the words, that its joints share."""
    name = commonprefix(list(joint_names)).rstrip("_-./ ")  # noqa: RUF071 (they are no paths)
    if not name or sum(other.startswith(name) for other in robot.axes) != 3:
        name = ball.link
    columns = tuple(robot.axes[joint].column for joint in joint_names)
    return Group(name, tuple(joint_names), columns, ball.link, ball.reference)
