"""Follow a standing robot's centre of mass, ZMP, support and torques through a motion."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.motion import Motion
from ...model.robot.dynamics import GRAVITY
from ...model.robot.kinematics import link_poses
from ..curve.root import root_at
from ..curve.trajectory import Trajectory
from .body import LeggedBody
from .grounding import grounded_root
from .rocking import MAX_ROCK, rocking_angles
from .signals import RATE, continued, held, in_blocks, smoothed
from .support import find_contacts, load_shares, margin_inside, outline, touching_points
from .wrenches import MIN_LIFT, floor_wrenches, joint_torques, link_wrenches, zero_moment_point

MARGINAL = 0.01  # m: nearer to the support's edge, the model cannot tell what the robot will do
SERVO_SECONDS = 0.025  # the time over which servos and soles smooth an impulse

_REST_SAMPLES = 5  # before and after the motion, to catch the jolt of a start or an end at speed
_OVERLAP_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class Balance:
    """A standing robot's state at even steps through a motion. Lengths are in m.

    The world is the clip's, with the floor moved to z = 0.

    Attributes:
        times: (samples,), seconds from the first frame.
        poses: (samples, joints), pose vectors.
        root: (samples, 7), where the feet put the root.
        centre_of_mass: (samples, 3).
        zmp: (samples, 2).
        support: (samples, corners, 2), anticlockwise; corners may repeat.
        margin: (samples,), how far the ZMP is inside the support; negative where it is outside.
        rock: (samples,), the largest angle in rad to which the robot leans in that excursion.
        heading: (samples,), the direction of the nearest edge, in rad from the root's +X towards
            +Y.
        pause_margin: (samples,), the margin of a robot that stops there.
        airborne: (samples,), True where the feet would leave the floor.
        jumping: (samples,), True where the clip itself lifts them off it, whatever the speed.
        torques: (samples, joints), in N m or N, with the legs carrying the robot.
        max_rock: The largest `rock` after which the robot is trusted to settle.
    """

    times: Array
    poses: Array
    root: Array
    centre_of_mass: Array
    zmp: Array
    support: Array
    margin: Array
    rock: Array
    heading: Array
    pause_margin: Array
    airborne: Array
    jumping: Array
    torques: Array
    max_rock: float = MAX_ROCK

    @property
    def tipping(self) -> Array:
        """(samples,): True where the robot does not stay on its feet."""
        settles = (self.rock <= self.max_rock) & (self.pause_margin >= 0)
        return np.asarray(((self.margin < 0) & ~settles) | self.airborne)

    def sample_at(self, seconds: float) -> int:
        """Return the sample nearest to a time from the first frame."""
        return int(np.clip(round(seconds * RATE), 0, len(self.times) - 1))


def sample_times(duration: float) -> Array:
    """Return even times from 0 that cover a duration."""
    return np.arange(int(np.ceil(duration * RATE - 1e-6)) + 1) / RATE


def assess_motion(
    body: LeggedBody, motion: Motion, curve: Trajectory, standing: Mapping[str, float] | None = None
) -> Balance:
    """Assess a motion, with the robot at rest before and after.

    Args:
        body: The robot.
        motion: Gives the planned root, if it has one.
        curve: What a controller runs through the motion's frames.
        standing: Positions of joints that the motion lacks. Any others are at neutral.
    """
    times = sample_times(curve.duration)
    root = root_at(motion, motion.times[0] + times)
    return assess(body, *_sampled(body, curve, times, standing, root))


def assess_move(
    body: LeggedBody,
    move: Trajectory,
    standing: Mapping[str, float] | None = None,
    planned_root: Callable[[Array], Array | None] = lambda _: None,
) -> Balance:
    """Assess a part of a longer path, such as a transition, whose ends may be at speed.

    `planned_root` gives the root's poses at times of `move`, or None if there is no plan.
    """
    times = np.arange(int(move.duration * RATE + 1e-6) + 1) / RATE
    poses, root = _sampled(body, move, times, standing, planned_root(move.times[0] + times))
    return assess(body, poses, root, rests=False)


def _sampled(
    body: LeggedBody,
    curve: Trajectory,
    times: Array,
    standing: Mapping[str, float] | None,
    root: Array | None,
) -> tuple[Array, Array | None]:
    """Sample the pose vectors at these times from the curve's start, and the root's plan if any."""
    robot = body.robot
    poses = robot.poses(Motion(curve.joint_names, times, curve.sample(curve.times[0] + times)))
    driven = robot.leaders(curve.joint_names)
    poses = np.array(poses)
    for column, name in enumerate(robot.joint_names):
        if standing and name in standing and name not in driven:
            poses[:, column] = standing[name]
    base = robot.floating_base
    if root is None and base and robot.axes_of[base.name][0].name in curve.joint_names:
        root = np.tile([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0], (len(times), 1))
    return poses, root


def assess(
    body: LeggedBody, poses: Array, planned_root: Array | None, rests: bool = True
) -> Balance:
    """Assess pose vectors (samples, joints) at `RATE`.

    Args:
        planned_root: (samples, 7), or None to let the feet decide alone.
        rests: Whether the robot is at rest before and after, or else keeps its speed there.
    """
    root, jumping = grounded_root(body, poses, planned_root)
    extended = held if rests else continued
    all_poses = extended(poses, _REST_SAMPLES)
    all_roots = extended(root, _REST_SAMPLES)
    centre, zmp, support, margin, heading, pause_margin, lift, torques = in_blocks(
        lambda rows: _assess_block(body, all_poses[rows], all_roots[rows]),
        len(all_poses),
        _OVERLAP_SAMPLES,
    )
    own = np.arange(len(poses)) + _REST_SAMPLES
    if rests:  # what happens meanwhile is put down to the first or the last frame
        own[0] = margin[: _REST_SAMPLES + 1].argmin()
        own[-1] += margin[own[-1] :].argmin()
    return Balance(
        times=np.arange(len(poses)) / RATE,
        poses=poses,
        root=root,
        centre_of_mass=centre[own],
        zmp=zmp[own],
        support=support[own],
        margin=margin[own],
        rock=rocking_angles(margin, body.height)[own],
        heading=heading[own],
        pause_margin=pause_margin[own],
        airborne=jumping | (lift[own] < MIN_LIFT),
        jumping=jumping,
        torques=torques[own],
    )


def _assess_block(body: LeggedBody, poses: Array, root: Array) -> tuple[Array, ...]:
    links = link_poses(body.robot, poses, root)
    centre = body.centre_of_mass(links)
    needed = smoothed(link_wrenches(body, links, body.link_inertias(links)), SERVO_SECONDS)
    wrench = needed.sum(axis=1)
    contacts = find_contacts(body, links, level=0.0)
    zmp = zero_moment_point(body, wrench, centre, contacts.floor)
    support = touching_points(contacts, body.tolerance)
    margin, direction = margin_inside(support, zmp)
    forward = links.rotations[:, body.robot.link_index(body.base), :, 0]
    heading = direction - np.arctan2(forward[:, 1], forward[:, 0])

    # To stop, a robot must hold its pose, and first push from beyond its capture point.
    velocity = np.gradient(centre[:, :2], axis=0) * RATE
    capture_point = centre[:, :2] + velocity * np.sqrt(body.height / GRAVITY)
    standing, _ = margin_inside(support, centre[:, :2])
    pause_margin = np.minimum(standing, margin_inside(support, capture_point)[0])

    firmness = np.maximum(1 - contacts.heights / body.tolerance, 0.0)
    # So that a mesh's density does not count.
    firmness /= np.bincount(contacts.links)[contacts.links]
    shares = load_shares(contacts.points[..., :2], firmness, zmp, body.height)
    pushes = floor_wrenches(wrench, contacts.points, shares)
    torques = joint_torques(body, poses, links, needed, pushes, contacts.links)
    lift = wrench[:, 2] / (body.mass * GRAVITY)
    return centre, zmp, outline(support), margin, heading, pause_margin, lift, torques
