"""Assign joints to controllers. A controller rejects a message with any more, or fewer."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing
from ...model.robot.model import Robot
from ...trajectory.curve.trajectory import Trajectory
from .settings import Controller

Layout = dict[str, tuple[str, ...]]


def check_owners(robot: Robot, controllers: Sequence[Controller]) -> dict[str, str]:
    """Map each joint to its controller, as far as known. Raises InputError if two own one."""
    owners: dict[str, str] = {}
    for controller in controllers:
        robot.check_joint_names(controller.joints or (), f'controller "{controller.name}"')
        for joint in controller.joints or ():
            if robot.axes[joint].passive:
                raise InputError(
                    f'controller "{controller.name}" owns "{joint}", which its linkage moves; take '
                    "it out of the controller, or list it under `driven` in a mapping (`mapping=`)"
                )
            if owners.setdefault(joint, controller.name) != controller.name:
                both = listing([owners[joint], controller.name])
                raise InputError(f'controllers {both} both own "{joint}"; use only one of them')
    return owners


def layouts(
    robot: Robot,
    controllers: Sequence[Controller],
    wanted: Sequence[str],
    measured: Collection[str],
) -> list[Layout]:
    """List the possible assignments, likeliest first: one, if every controller lists its joints.

    A controller that lists none may own the `wanted` joints that are left, or all `measured` ones
    that are left, or those and their mimic joints. Raises InputError.
    """
    owners = check_owners(robot, controllers)
    known = {each.name: each.joints for each in controllers if each.joints is not None}
    silent = [each.name for each in controllers if each.joints is None]
    if not silent:
        return [known]
    if len(silent) > 1:
        raise InputError(
            f'controllers {listing(silent)} have no "joints" parameter to say which joints each '
            f'owns; list them, as in `controller="{silent[0]}=JOINT,JOINT"`'
        )
    taken = robot.leaders(owners)
    least = [name for name in wanted if name not in taken]
    others = [name for name in robot.joint_names if name in measured and name not in taken]
    more = [*least, *(name for name in others if name not in least)]
    mimics = [
        name
        for name, axis in robot.axes.items()
        if axis.joint.mimic and not axis.passive
        if name in measured and robot.joint_names[axis.column] in more
    ]
    guesses = dict.fromkeys(tuple(guess) for guess in (least, more, more + mimics) if guess)
    if not guesses:
        raise InputError(f'no joint is left for controller "{silent[0]}"; leave it out')
    return [{**known, silent[0]: guess} for guess in guesses]


class JointAssignment:
    """One controller's joints, and how they follow from the joints that the drive commands.

    The drive commands only leaders, and a controller may own mimic joints too.
    """

    def __init__(self, robot: Robot, owned: Sequence[str], commanded: Sequence[str]) -> None:
        axes = [robot.axes[name] for name in owned]
        self.joint_names = tuple(owned)
        self.columns = [commanded.index(robot.leader_of(name)) for name in owned]
        self._multipliers = np.array([axis.multiplier for axis in axes])
        self._offsets = np.array([axis.offset for axis in axes])

    def positions(self, commanded: Array) -> Array:
        """Return the controller's positions for these of the drive's joints."""
        return np.asarray(commanded[..., self.columns] * self._multipliers + self._offsets)

    def leader_values(self, values: Array, count: int, order: int = 0) -> Array:
        """Invert `positions` (order 0), or the same for velocities (order 1).

        The result is over the drive's `count` joints, and NaN for those of other controllers.
        """
        leaders = np.full(count, np.nan)
        offsets = 0.0 if order else self._offsets
        leaders[self.columns] = (values - offsets) / self._multipliers
        return leaders

    def trajectory(self, commanded: Trajectory) -> Trajectory:
        """Return the controller's part of a trajectory of the drive's joints."""
        return Trajectory(
            self.joint_names,
            commanded.times,
            self.positions(commanded.positions),
            commanded.velocities[:, self.columns] * self._multipliers,
            commanded.accelerations[:, self.columns] * self._multipliers,
        )
