"""Where the bones put the pinned links, in the frame of the robot's root link."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..errors import InputError, listing
from ..motion import Motion
from ..rig import BoneFrames
from .bones import displacements, rest_frames
from .solver import Solver


class PinTargets:
    def __init__(self, solver: Solver, links: Sequence[str], source: str) -> None:
        if solver.matched is None:
            raise InputError(f"{source}: --pin needs the rig matched to a --urdf, not projection")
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
                    f'{source}: --pin: link "{link}" has no bone; {listing(bone_of)} have'
                )
            offset = skeleton.origin[link] - skeleton.origin[carriers[0]]
            self._anchors[link] = (bone_of[carriers[0]], offset)
        self._targets: dict[str, list[Array]] = {link: [] for link in links}

    def add(self, frames: BoneFrames) -> None:
        rig, placement = self._matched.rig, self._matched.placement
        root = self._matched.pairing.root_bone
        turned, heads = displacements(rig, frames)
        rest_head = rest_frames(rig)[root, :, 3]
        for link, (bone, offset) in self._anchors.items():
            point = heads[:, bone] + turned[:, bone] @ (placement.scale * placement.turn @ offset)
            at_rest = np.einsum("fij,fi->fj", turned[:, root], point - heads[:, root])
            self._targets[link].append(placement.to_robot(at_rest + rest_head))

    def apply(self, motion: Motion) -> Motion:
        from .pin import pin_links

        targets = {link: np.concatenate(parts) for link, parts in self._targets.items()}
        return pin_links(self._matched.robot, motion, targets)
