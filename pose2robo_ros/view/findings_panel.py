"""What is wrong with a clip: where in it, what at the playhead, and the summary."""

from __future__ import annotations

from html import escape
from itertools import groupby
from typing import Any

from ..trajectory.safety.finding import Finding
from ..trajectory.safety.summary import Problem, summarise
from .controls import Later, when_used
from .markup import DIM, GREEN, RED, TEXT, WHITE, block, coloured, mark, sentences, steady, track
from .playhead import Playhead
from .review import Review

_DIRECTIONS = {"Previous": -1, "Next": 1}
_OPEN_PROBLEMS = 3  # of each kind; the others are in a closed folder, so every kind is in sight
_BUTTON_COLOUR = (66, 71, 82)


class PresentFinding:
    """Where in the clip the findings lie, and the one at the playhead with its cure."""

    def __init__(self, gui: Any, review: Review, playhead: Playhead, later: Later) -> None:
        self._playhead = playhead
        frames = review.motion.frame_numbers
        self._first_frame = float(frames[0])
        self._frame_span = float(frames[-1] - frames[0]) or 1.0
        runs = {
            (round(self._place(each.first_frame), 2), round(self._place(each.last_frame), 2))
            for each in review.findings
        }
        self._marks = "".join(mark(start, end, RED) for start, end in sorted(runs))
        texts = ["\n".join([each.title, *_explanation(each)]) for each in review.findings]
        # The box is as tall as its longest text can get, with a count of others beside the title.
        self._longest = max(texts, key=len).replace("\n", " (and 99 more here)\n", 1)
        self._timeline = gui.add_html("")
        self._box = gui.add_html("")
        jump = gui.add_button_group("Jump to", tuple(_DIRECTIONS))
        when_used(jump.on_click, later, lambda name: playhead.jump_along(_DIRECTIONS[name]))

    def draw(self) -> None:
        active = self._playhead.active()
        here = self._place(self._playhead.frame)
        self._timeline.content = block(track(self._marks + mark(here, here, WHITE)))
        inside = coloured("Nothing at this frame.", DIM)
        if active:
            inside = coloured(active[0].title, RED, "b")
            if len(active) > 1:
                inside += f" (and {len(active) - 1} more here)"
            inside += "".join(f"<div>{escape(line)}</div>" for line in _explanation(active[0]))
        self._box.content = block(steady(inside, self._longest))

    def _place(self, frame: float) -> float:
        return (frame - self._first_frame) / self._frame_span


def verdict(review: Review) -> str:
    return block(coloured(review.verdict.capitalize(), RED if review.findings else GREEN, "b"))


def add_summary(gui: Any, review: Review, playhead: Playhead, later: Later) -> None:
    """For each kind its cure, and a button to the worst moment of each joint or pair."""

    def add_problem(problem: Problem) -> None:
        worst = problem.worst
        button = gui.add_button(f"{worst.title}, frame {worst.frame:.10g}", color=_BUTTON_COLOUR)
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
            gui.add_html(sentences(dict.fromkeys(f"Cure: {each.cure}" for each in findings)))
    gui.add_html(sentences(review.notes))


def _explanation(finding: Finding) -> list[str]:
    if finding.cause:  # its description ends with the cure for that cause
        return [finding.description()]
    return [finding.description(), f"Cure: {finding.cure}"]
