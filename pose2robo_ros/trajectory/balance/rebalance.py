"""Attempt to make a clip stand at one pace and stride: plan the feet, and solve the body."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import continuous_quats
from ...model.motion import Motion
from ...model.robot.kinematics import link_poses
from ...model.robot.limits import Limits
from ..curve.root import RootCurve
from ..curve.trajectory import Trajectory
from .assess import Balance
from .body import LeggedBody
from .footsteps import FootPath, find_stance, one_step_at_a_time, plan_foot
from .separation import Clash
from .signals import RATE, minimum_jerk, smoothed
from .support import load_shares
from .whole_body import Solution, planned_sole, solve_whole_body
from .wrenches import floor_wrenches, joint_torques, link_wrenches, zero_moment_point

# In s. An end in motion gets a ramp, which adds half its length, and a hold.
_RAMP = 0.7
_HOLD = 0.6
_ALL_FEET_DOWN = 0.45  # of that hold
_SHORT_HOLD = 0.16  # at an end that is at rest
_RESTING_SPEED = 0.15  # rad/s, of the fastest leg joint
_PATH_SECONDS = 0.5  # over which the base's path is averaged, to shorten the stride
_TORQUE_SECONDS = 0.02  # over which the offsets against sag are averaged


@dataclass(frozen=True, eq=False)
class Attempt:
    """A balanced version of a clip, at even samples.

    Attributes:
        motion: What to command, with the planned root.
        clip_times: (samples,), where in the clip each sample is.
        foot_error: (samples,), in m.
        lost_steps: The clip's time of each step left out.
    pace, stride: what it was made with; see `Rebalancer.attempt`.
    """

    motion: Motion
    clip_times: Array
    foot_error: Array
    lost_steps: tuple[float, ...]
    pace: Array
    stride: float


class Rebalancer:
    """Computes balanced versions of one clip, each at a given pace and stride.

    Args:
        curve: The curve of the clip's joints, from time 0.
        balance: The clip's assessment.
        sag: The position error in rad at which a servo gives its full effort.
    """

    def __init__(
        self, body: LeggedBody, limits: Limits, curve: Trajectory, balance: Balance, sag: float
    ) -> None:
        self._body = body
        self._limits = limits.select(body.robot.joint_names)
        self._curve = curve
        self._times = balance.times
        self._sag = sag
        self._root = RootCurve(balance.times, balance.root)
        self._stance = find_stance(body, link_poses(body.robot, balance.poses, balance.root))
        names = body.robot.joint_names
        is_overloaded = np.abs(balance.torques).max(axis=0) > self._limits.effort
        self._overloaded = [names[column] for column in np.flatnonzero(is_overloaded)]
        self._leg_columns = [names.index(name) for name in body.leg_joints]
        near_ends = np.clip([0, 2, -3, -1], -len(balance.times), len(balance.times) - 1)
        first, second, last_but_one, last = balance.poses[near_ends][:, self._leg_columns]
        speeds = np.abs([second - first, last - last_but_one]).max(axis=1) * RATE / 2
        self._moving_ends = speeds > _RESTING_SPEED

    def attempt(self, pace: Array, stride: float, clashes: Sequence[Clash] = ()) -> Attempt:
        """Balance the clip, slowed by `pace` (samples,) and with its steps scaled by `stride`.

        To avoid `clashes`, the joints of an arm may change too.
        """
        body = self._body
        robot = body.robot
        clip_times = self._clip_times(pace)
        times = np.arange(len(clip_times)) / RATE
        names = self._curve.joint_names
        poses = robot.poses(Motion(names, times, self._curve.sample(clip_times)))
        root = self._root.at(clip_times)
        links = link_poses(robot, poses, root)

        samples = np.rint(clip_times * RATE).astype(int)
        stance = self._stance[samples]
        stance[times < _ALL_FEET_DOWN] |= self._moving_ends[0]
        stance[times > times[-1] - _ALL_FEET_DOWN] |= self._moving_ends[1]
        stance, lost = one_step_at_a_time(body, stance, pace[samples])

        path = smoothed(links.positions[:, robot.link_index(body.base)], _PATH_SECONDS)
        shift = (stride - 1) * (path - path[0]) * [1.0, 1.0, 0.0]
        root[:, :3] += shift
        feet = [
            plan_foot(body, leg, links, own, shift)
            for leg, own in zip(body.legs, stance.T, strict=True)
        ]
        apart = _samples_of_clashes(clashes, clip_times)
        joints = self.free_joints([link for pair in apart for link in pair])
        solution = solve_whole_body(body, self._limits, joints, poses, root, feet, apart)

        legs = self._leg_columns
        commands = np.array(solution.poses)
        commands[:, legs] += self._sag_offsets(solution, feet)[:, legs]
        columns = [robot.joint_names.index(name) for name in joints]
        own = self._limits.select(joints)
        commands[:, columns] = np.clip(commands[:, columns], own.lower, own.upper)
        commands[:2] = commands[2]
        commands[-2:] = commands[-3]
        values = dict(zip(robot.axes, robot.axis_values(commands).T, strict=True))
        names = tuple(dict.fromkeys([*names, *body.leg_joints]))
        root = np.hstack([solution.root[:, :3], continuous_quats(solution.root[:, 3:])])
        motion = Motion(names, times, np.column_stack([values[name] for name in names]), root)
        lost_steps = tuple(clip_times[lost].tolist())
        return Attempt(motion, clip_times, solution.foot_error, lost_steps, pace, stride)

    def free_joints(self, clashing_links: Sequence[str] = ()) -> list[str]:
        """List what may change: the legs, and above them only what is overloaded or collides."""
        robot = self._body.robot
        joints = [joint for link in clashing_links for joint in robot.chain(link)]
        in_the_way = robot.leaders(
            axis.name for joint in joints for axis in robot.axes_of[joint.name]
        )
        above_legs = {*self._overloaded, *in_the_way}.intersection(self._curve.joint_names)
        return [name for name in robot.joint_names if name in {*above_legs, *self._body.leg_joints}]

    def _clip_times(self, pace: Array) -> Array:
        """Return where in the clip each new sample is: held, eased in, slowed, eased out, held."""
        slowed = np.r_[0.0, np.cumsum(pace[1:] + pace[:-1]) / (2 * RATE)]
        ramps = np.minimum(_RAMP * self._moving_ends, slowed[-1])
        times = np.arange(np.ceil((slowed[-1] + ramps.sum() / 2) * RATE - 1e-6) + 1) / RATE
        midway = (times[1:] + times[:-1]) / 2
        speed = np.ones(len(midway))
        for ramp, from_end in zip(ramps, (midway, times[-1] - midway), strict=True):
            speed *= minimum_jerk(from_end / ramp) if ramp else 1.0
        eased = np.r_[0.0, np.cumsum(speed)]
        eased *= slowed[-1] / max(eased[-1], 1.0)
        holds = np.rint(np.where(self._moving_ends, _HOLD, _SHORT_HOLD) * RATE).astype(int)
        return np.pad(np.interp(eased, slowed, self._times), holds, mode="edge")

    def _sag_offsets(self, solution: Solution, feet: Sequence[FootPath]) -> Array:
        """Return by how much each servo must be commanded beyond its angle, to give its torque."""
        body = self._body
        links = solution.links
        needed = smoothed(link_wrenches(body, links, body.link_inertias(links)), _TORQUE_SECONDS)
        wrench = needed.sum(axis=1)
        zmp = zero_moment_point(body, wrench, body.centre_of_mass(links), np.zeros(len(wrench)))
        legs_and_paths = list(zip(body.legs, feet, strict=True))
        points = np.concatenate([planned_sole(*each) for each in legs_and_paths], axis=1)
        points[..., 2] = 0.0
        sizes = np.array([len(leg.sole) for leg in body.legs])
        firmness = np.repeat(
            np.column_stack([path.firmness for path in feet]) / sizes, sizes, axis=1
        )
        rows = np.repeat([body.robot.link_index(leg.foot) for leg in body.legs], sizes)
        shares = load_shares(points[..., :2], firmness + 1e-12, zmp, body.height)
        pushes = floor_wrenches(wrench, points, shares)
        torques = joint_torques(body, solution.poses, links, needed, pushes, rows)
        loads = np.clip(smoothed(torques, _TORQUE_SECONDS) / self._limits.effort, -1.0, 1.0)
        return np.asarray(self._sag * self._limits.per_radian * loads)


def _samples_of_clashes(
    clashes: Sequence[Clash], clip_times: Array
) -> dict[tuple[str, ...], Array]:
    """Return for each pair of links the samples that lie in one of its clashes."""
    masks: dict[tuple[str, ...], Array] = {}
    for clash in clashes:
        inside = (clash.start <= clip_times) & (clip_times <= clash.stop)
        masks[clash.links] = inside | masks.get(clash.links, False)
    return {pair: np.flatnonzero(mask) for pair, mask in masks.items()}
