"""A load that the robot carries and that its URDF does not know of."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..errors import InputError, listing
from ..geometry.transforms import transform
from .model import Robot
from .parts import Inertial, Joint, Link

_NAME = "(payload)"
_FEWEST_ARM_JOINTS = 3  # a robot that branches sooner has limbs, and not an arm with fingers
_MAX_FINGER_JOINTS = 4


@dataclass(frozen=True)
class Payload:
    """A point mass that the robot carries.

    Attributes:
        mass: In kg.
        link: The link that carries it. By default, the end of the arm.
        offset: Its x, y and z in that link's frame, in m.
    """

    mass: float
    link: str | None = None
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        if not 0 <= self.mass < np.inf:
            raise InputError(f"the payload is {self.mass:g} kg; it must be 0 or more")
        if np.shape(self.offset) != (3,) or not np.isfinite(self.offset).all():
            raise InputError(f"the payload's offset is {self.offset}; give x, y and z in metres")

    def link_on(self, robot: Robot) -> str:
        """Return the link that carries it. Raises InputError if that is unknown or ambiguous."""
        if self.link is None:
            return _end_of_arm(robot)
        robot.link_index(self.link)
        return self.link

    def description(self, robot: Robot) -> str:
        place = "the origin"
        if any(self.offset):
            place = ", ".join(f"{part:g}" for part in self.offset) + " m in the frame"
        return f'a payload of {self.mass:g} kg at {place} of "{self.link_on(robot)}"'


def carrying(robot: Robot, payload: Payload | None) -> Robot:
    """Return the robot with the payload as one more link, on a fixed joint."""
    if payload is None:
        return robot
    point_mass = Inertial(payload.mass, transform(np.eye(3), payload.offset), np.zeros((3, 3)))
    link = Link(_NAME, point_mass)
    joint = Joint(_NAME, "fixed", payload.link_on(robot), _NAME, np.eye(4), np.eye(3)[0])
    links = [*robot.links.values(), link]
    joints = [*robot.joints.values(), joint]
    return Robot(robot.name, links, joints, robot.path, robot.xml, robot.xacro, robot.mechanics)


def _end_of_arm(robot: Robot) -> str:
    """Find the furthest frame fixed to the last link before the fingers, such as `tool0`."""
    chains = {
        link: [joint for joint in robot.chain(link) if joint.kind != "fixed"]
        for link in robot.links
    }
    inner = {joint for chain in chains.values() for joint in chain[:-1]}
    tips = {chain[-1]: chain for chain in chains.values() if chain and chain[-1] not in inner}
    arm = [joints[0] for joints in zip(*tips.values(), strict=False) if len(set(joints)) == 1]
    finger_joints = max((len(chain) - len(arm) for chain in tips.values()), default=0)
    has_limbs = len(tips) > 1 and (
        len(arm) < _FEWEST_ARM_JOINTS or finger_joints > _MAX_FINGER_JOINTS
    )
    if not arm or has_limbs:
        raise InputError(
            f"{robot.source}: it has no one arm, so say which link carries the payload, as the "
            "`link` of its `Payload` or with --payload-at; its limbs end in "
            f"{listing(joint.child for joint in tips)}"
        )

    def distance_from_wrist(link: str) -> tuple[float, int]:
        chain = robot.chain(link)
        wrist_from_link = np.eye(4)
        for joint in chain[chain.index(arm[-1]) + 1 :]:
            wrist_from_link = wrist_from_link @ joint.parent_from_joint
        return round(float(np.linalg.norm(wrist_from_link[:3, 3])), 6), len(chain)

    return max((link for link, chain in chains.items() if chain == arm), key=distance_from_wrist)
