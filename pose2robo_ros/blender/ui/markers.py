"""Show a check's violations as timeline markers."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from ...trajectory.safety.finding import Finding
from ...trajectory.safety.report import Report
from ...trajectory.safety.summary import summarise
from .. import session
from ..session import phrase

PREFIX = "⚠ "  # tells our markers from the animator's
_MAX_LINES = 6


def ours(scene: Any) -> list[Any]:
    return [marker for marker in scene.timeline_markers if marker.name.startswith(PREFIX)]


def animators_own(scene: Any) -> list[Any]:
    return [marker for marker in scene.timeline_markers if not marker.name.startswith(PREFIX)]


def clear(scene: Any) -> None:
    for marker in ours(scene):
        scene.timeline_markers.remove(marker)


def show(scene: Any, report: Report) -> None:
    """Report a check, and mark the worst frame of each run with its worst violation."""
    clear(scene)
    by_frame: dict[int, list[Finding]] = defaultdict(list)
    for violation in report.violations:
        by_frame[round(violation.frame)].append(violation)
    for frame, (worst, *others) in by_frame.items():
        more = f" +{len(others)}" if others else ""
        scene.timeline_markers.new(f"{PREFIX}{worst.subject} {worst.kind}{more}", frame=frame)
    if report.ok:
        session.state.say("INFO", phrase("The clip is within the limits"))
    else:
        line = phrase("Violations: {count}, marked in the timeline", count=len(report.violations))
        session.state.say("WARNING", line)
    problems = summarise(report.violations)[:_MAX_LINES]
    for problem in problems:
        session.state.say("WARNING", f"{problem.worst.line()} ({problem.how_often})")
    for problem in problems:
        session.state.say("INFO", f"cure for {problem.worst.kind}: {problem.worst.cure}")
    for line in report.closing_lines():
        is_refusal = any(refusal in line for refusal in report.robot_refusals)
        session.state.say("WARNING" if is_refusal else "INFO", line)
