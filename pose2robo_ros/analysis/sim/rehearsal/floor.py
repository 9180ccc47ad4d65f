"""Find where a motion's own root puts a legged robot under the floor, or leaves it hanging."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ....model.arrays import Array
from ....model.robot.dynamics import GRAVITY
from ....model.robot.kinematics import link_poses
from ....trajectory.balance.body import LeggedBody
from ....trajectory.balance.signals import in_blocks
from ....trajectory.curve.masks import runs
from ....trajectory.safety.finding import Finding
from .report import FLOOR_TOLERANCE
from .samples import Samples, rates

_SHORTEST_HOVER = 0.1  # s: a shorter time in the air has too few frames to show a fall
_HOVER_LIFT = 0.5  # of its weight: a robot in the air that needs more is hanging, not falling


@dataclass(frozen=True, eq=False)
class Clearance:
    """Where the motion puts the robot against the floor.

    Attributes:
        links: The links that have a shape.
        heights: (samples, links), of each link's lowest point above the floor, in m.
        lift: (samples,), the upward force that the motion needs, as a part of the robot's weight.
    """

    links: tuple[str, ...]
    heights: Array
    lift: Array

    @property
    def lowest(self) -> Array:
        """(samples,): the height of the whole robot's lowest point."""
        return np.asarray(self.heights.min(axis=1))


def find_clearance(body: LeggedBody, samples: Samples, floor: float) -> Clearance:
    """Measure the robot against a floor at this height, in m."""

    def measure(rows: slice) -> tuple[Array, Array]:
        root = None if samples.root is None else samples.root[rows]
        links = link_poses(body.robot, samples.poses[rows], root)
        heights = np.column_stack([body.lowest(links, link) for link in body.hulls])
        return heights - floor, body.centre_of_mass(links)[:, 2:]

    heights, centre = in_blocks(measure, len(samples.times))
    _, rising = rates(samples.times, np.diff(centre, axis=0))
    return Clearance(tuple(body.hulls), heights, 1 + rising[:, 0] / GRAVITY)


def sinking_findings(samples: Samples, clearance: Clearance) -> list[Finding]:
    """Report each run of frames in which a link is under the floor."""
    return [
        replace(finding, links=(link,))
        for link, heights in zip(clearance.links, clearance.heights.T, strict=True)
        for finding in samples.findings("sink", np.maximum(-heights, 0.0), FLOOR_TOLERANCE)
    ]


def floating_findings(samples: Samples, clearance: Clearance) -> list[Finding]:
    """Report each run of frames in which the robot is in the air and does not fall."""
    lowest = clearance.lowest
    findings = []
    for run in runs(lowest > FLOOR_TOLERANCE):
        lasts = np.ptp(samples.times[run]) >= _SHORTEST_HOVER or len(lowest[run]) == len(lowest)
        # The median leaves out the frames that straddle the take-off and the landing.
        if lasts and np.median(clearance.lift[run]) > _HOVER_LIFT:
            link = clearance.links[clearance.heights[run][lowest[run].argmax()].argmin()]
            finding = samples.finding("float", lowest, FLOOR_TOLERANCE, run)
            findings.append(replace(finding, links=(link,)))
    return findings
