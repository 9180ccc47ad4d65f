"""Correct solved angles so that chosen links go where their bones do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing
from ...model.motion import Motion
from ...model.rig import BoneFrames
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ..ik.reach import reach
from .bones import displacements, rest_frames
from .solver import Solver


class PinTargets:
    """Collects where the bones put the pinned links, in the frame of the robot's root link."""

    def __init__(self, solver: Solver, links: Sequence[str], source: str) -> None:
        if solver.matched is None:
            raise InputError(f"{source}: `pin=` needs a matched rig, not projection")
        self._matched = matched = solver.matched
        skeleton = matched.skeleton
        bone_of = {group.link: group.bone for group in matched.pairing.groups}
        self._anchors: dict[str, tuple[int, Array]] = {}
        for link in links:
            matched.robot.link_index(link)
            # A tool tip or a sole has no bone, but is fixed to a link that has.
            carriers = [
                other
                for other in (link, *skeleton.above[link], *bone_of)
                if other in bone_of and skeleton.body[other] == skeleton.body[link]
            ]
            if not carriers:
                raise InputError(
                    f'{source}: `pin=`: link "{link}" has no bone; {listing(bone_of)} have'
                )
            offset = skeleton.position[link] - skeleton.origin[carriers[0]]
            self._anchors[link] = (bone_of[carriers[0]], offset)
        self._targets: dict[str, list[Array]] = {link: [] for link in links}

    def add(self, frames: BoneFrames) -> None:
        """Record where the pinned links must be on these frames."""
        rig, placement = self._matched.rig, self._matched.placement
        root = self._matched.pairing.root_bone
        rotations, heads = displacements(rig, self._matched.on_joints(frames))
        root_at_rest = rest_frames(rig)[root, :, 3]
        for link, (bone, offset) in self._anchors.items():
            lever = placement.scale * placement.rotation @ offset
            point = heads[:, bone] + rotations[:, bone] @ lever
            from_root = np.einsum("fij,fi->fj", rotations[:, root], point - heads[:, root])
            self._targets[link].append(placement.to_robot(from_root + root_at_rest))

    def apply(self, motion: Motion, limits: Limits | None) -> Motion:
        """Return the motion with the links on their targets. Raises SafetyError if out of reach."""
        targets = {link: np.concatenate(parts) for link, parts in self._targets.items()}
        return pin_links(self._matched.linked_robot, motion, targets, limits)


def pin_links(
    robot: Robot, motion: Motion, targets: Mapping[str, Array], limits: Limits | None = None
) -> Motion:
    """Change the motion's angles as little as will put each link on its positions.

    Only joints that the motion has, and that lie above a pinned link, change.

    Raises SafetyError where a target is out of reach.

    Args:
        targets: (frames, 3) for each link, in the root link's frame.
    """
    robot.check_joint_names(motion.joint_names, motion.source)
    moving = robot.leaders(motion.joint_names)
    for link in targets:
        if robot.joints_moving(link).isdisjoint(moving):
            raise InputError(
                f'{motion.source}: none of its joints moves "{link}"; pin a hand or a foot'
            )
    held = [name for name in robot.joint_names if name not in moving]
    return reach(robot, motion, targets, held=held, guided=robot.joint_names, limits=limits)
