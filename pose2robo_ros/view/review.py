"""Turn what the limit check and a rehearsal found into what the viewer shows."""

from __future__ import annotations

from ..motion import Motion
from ..robot.limits import Limits, robot_limits
from ..robot.model import Robot
from ..safety.check import check_motion
from .clip import Clip, Finding


def review(
    motion: Motion,
    robot: Robot,
    limits: Limits | None = None,
    *,
    measured: Motion | None = None,
) -> Clip:
    """The motion with its violations. `measured` is shown beside it, on the same clock."""
    report = check_motion(motion, limits or robot_limits(robot))
    findings = tuple(
        Finding(
            f"{violation.joint}: {violation.kind}",
            violation.line().removeprefix(f"{violation.joint}: "),
            (robot.axes[violation.joint].joint.child,),
            violation.frame,
            violation.first_frame,
            violation.last_frame,
        )
        for violation in report.violations
    )
    return Clip(motion, findings, measured, (*report.notes, *report.unchecked_lines()))
