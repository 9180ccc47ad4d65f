"""A solved clip, and how it is written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np

from ...formats.tables.joint_csv_writer import CsvLayout, write_csv
from ...model.errors import warn
from ...model.mapping import ProjectedJoint, RigMapping
from ...model.motion import Motion
from ...model.robot.model import Robot
from .projection import below_threshold
from .residuals import Residuals


@dataclass(frozen=True, eq=False)
class Solution:
    """A rig's animation as joint positions, with the mapping that gave them.

    Attributes:
        motion: Continuous and in SI units. The mapping's thresholds and unit affect only the CSV.
        mapping: The `RigMapping` that was given or found.
        residuals: The `Residuals`, which are the part of the animation that the robot cannot
            follow.
        layout: The units and root columns that the mapping asks of the CSV.
        summary: A few lines on what was matched.
        left_out: The line that names joints with no bone and moving bones with no joint, or "".
    """

    motion: Motion
    mapping: RigMapping
    residuals: Residuals
    layout: CsvLayout
    summary: tuple[str, ...] = ()
    left_out: str = ""

    def write_csv(self, path: str | PathLike[str]) -> None:
        """Write the motion as a joint CSV, in the mapping's units.

        Args:
            path: The file to write.
        """
        write_csv(_wrapped_at_thresholds(self.motion, self.mapping), path, self.layout)


def csv_layout(mapping: RigMapping, joint_names: Sequence[str], robot: Robot | None) -> CsvLayout:
    """Return the units and root columns that the mapping asks of the CSV."""
    layout = CsvLayout()
    if mapping.unit == "degree":
        angles = [name for name in joint_names if robot is None or not robot.axes[name].slides]
        layout = replace(layout, in_degrees=frozenset(angles))
    if mapping.root:
        layout = replace(layout, root_columns=mapping.root.columns)
    return layout


def _wrapped_at_thresholds(motion: Motion, mapping: RigMapping) -> Motion:
    """Wrap the projected joints as Pose2RoboAction writes them."""
    projected = [joint for joint in mapping.joints if isinstance(joint, ProjectedJoint)]
    if not projected:
        return motion
    positions = motion.positions.copy()
    for joint in projected:
        column = motion.joint_names.index(joint.name)
        positions[:, column] = below_threshold(positions[:, column], joint.threshold_deg)
        whole_turns = positions[:, column] - motion.positions[:, column]
        jumps = motion.frame_numbers[1:][np.abs(np.diff(whole_turns)) > np.pi]
        if len(jumps):
            frames = ", ".join(f"{frame:g}" for frame in jumps[:5])
            warn(
                f'{motion.source}: joint "{joint.name}" jumps by a full turn in the CSV at frame '
                f"{frames}, where it passes its threshold of {joint.threshold_deg:g} degrees; move "
                "threshold_deg out of its range, or play the dump, which has no jump"
            )
    return replace(motion, positions=positions)
