"""Find the frames in which a link is under the floor."""

from __future__ import annotations

import numpy as np

from ..model.motion import Motion
from ..model.robot.model import Robot
from ..trajectory.curve.masks import runs
from ..trajectory.safety.finding import Finding, frame_number
from .surfaces import Surfaces

MAX_SINKING = 0.02  # m: as in a rehearsal, a foot less far under the floor stands on it
_BLOCK = 2000  # frames


def sink_findings(robot: Robot, surfaces: Surfaces, motion: Motion) -> list[Finding]:
    """Return a finding for each run of frames with a link under z = 0, naming the deepest link.

    Only a root pose says where the floor is, so a motion without one has none.
    """
    if motion.root is None:
        return []
    poses = robot.poses(motion)
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(motion), _BLOCK)]
    depths = -np.concatenate(
        [surfaces.bounds(robot, poses[rows], motion.root[rows])[:, :, 0, 2] for rows in blocks]
    )
    deepest = depths.max(axis=1)
    links = list(surfaces.parts)
    findings = []
    for run in runs(deepest > MAX_SINKING):
        row = run.start + int(deepest[run].argmax())
        frame, first, last = map(frame_number, motion.frame_numbers[[row, run.start, run.stop - 1]])
        findings.append(
            Finding(
                joint=None,
                kind="sink",
                frame=frame,
                time=float(motion.times[row] - motion.times[0]),
                value=float(deepest[row]),
                limit=MAX_SINKING,
                first_frame=first,
                last_frame=last,
                unit="m",
                links=(links[depths[row].argmax()],),
            )
        )
    return findings
