"""What is wrong with a clip: where in it, what at the playhead, and the summary."""

from __future__ import annotations

from html import escape
from itertools import groupby
from typing import Any

import numpy as np

from ..model.errors import as_flags
from ..trajectory.safety.finding import Finding
from ..trajectory.safety.summary import Problem, summarise
from .controls import Later, when_used
from .markup import AMBER, DIM, GREEN, RED, SLATE, TEXT, block, coloured, sentences, steady
from .playhead import Playhead
from .review import Review
from .timeline import COLUMNS, Timeline, strip

_DIRECTIONS = {"Previous": -1, "Next": 1}
_OPEN_PROBLEMS = 3  # of each kind; the others are in a closed folder, so every kind is in sight


class PresentFinding:
    """Shows where in the clip the findings lie, and the one at the playhead with its cure."""

    def __init__(self, gui: Any, review: Review, playhead: Playhead, later: Later) -> None:
        self._playhead = playhead
        texts = ["\n".join([each.title, *_explanation(each)]) for each in review.findings]
        # The box is as tall as its longest text can get, with a count of others beside the title.
        self._longest = max(texts, key=len).replace("\n", " (and 99 more here)\n", 1)
        self._timeline = Timeline(gui, _strip(review), playhead, later, playhead.jump_near)
        self._box = gui.add_html("")
        jump = gui.add_button_group("Jump to", tuple(_DIRECTIONS))
        when_used(jump.on_click, later, lambda name: playhead.jump_along(_DIRECTIONS[name]))

    def draw(self) -> None:
        """Show the finding at the playhead."""
        active = self._playhead.active()
        self._timeline.draw()
        inside = coloured("Nothing at this frame.", DIM)
        if active:
            inside = coloured(active[0].title, RED, "b")
            if len(active) > 1:
                inside += f" (and {len(active) - 1} more here)"
            inside += "".join(f"<div>{escape(line)}</div>" for line in _explanation(active[0]))
        self._box.content = block(steady(inside, self._longest))


def verdict(review: Review) -> str:
    """Return the headline. It is green only if all was checked, and nothing is wrong."""
    colour = GREEN if review.is_clean else AMBER
    if review.findings:
        colour = RED
    return block(coloured(review.verdict.capitalize(), colour, "b"))


def add_summary(gui: Any, review: Review, playhead: Playhead, later: Later) -> None:
    """Add each kind's cure, and a button to the worst moment of each joint or pair."""

    def add_problem(problem: Problem) -> None:
        worst = problem.worst
        button = gui.add_button(f"{worst.title}, frame {worst.frame:.10g}", color=SLATE)
        when_used(button.on_click, later, lambda _: playhead.jump_to(worst))
        how_bad = worst.amount() if len(problem.findings) == 1 else f"at worst {worst.amount()}"
        facts = [problem.how_often, how_bad, *problem.other_causes()]
        gui.add_html(sentences([", ".join(facts)], TEXT))

    for kind, of_one_kind in groupby(summarise(review.findings), lambda each: each.worst.kind):
        problems = list(of_one_kind)
        findings = [finding for problem in problems for finding in problem.findings]
        with gui.add_folder(f"{kind} ({len(findings)})"):
            for problem in problems[:_OPEN_PROBLEMS]:
                add_problem(problem)
            if others := problems[_OPEN_PROBLEMS:]:
                with gui.add_folder(f"{len(others)} more", expand_by_default=False):
                    for problem in others:
                        add_problem(problem)
            gui.add_html(sentences(dict.fromkeys(_cure(each) for each in findings)))
    gui.add_html(sentences(map(as_flags, review.notes)))


def _strip(review: Review) -> str:
    motion = review.motion
    places = (motion.times - motion.times[0]) / (motion.duration or 1.0)
    is_wrong = np.zeros(COLUMNS, bool)
    for finding in review.findings:
        ends = np.interp([finding.first_frame, finding.last_frame], motion.frame_numbers, places)
        first, last = np.minimum(ends * COLUMNS, COLUMNS - 1).astype(int)
        is_wrong[first : last + 1] = True
    return strip("violations over time", [(is_wrong, RED)])


def _explanation(finding: Finding) -> list[str]:
    description = as_flags(finding.description())
    if finding.cause:  # its description ends with the cure for that cause
        return [description]
    return [description, _cure(finding)]


def _cure(finding: Finding) -> str:
    return f"Cure: {as_flags(finding.cure)}"
