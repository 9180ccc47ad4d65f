"""The whole page: the scene, and the panel beside it. One thread calls all of it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ..control.player.show_control import ShowStatus
from . import markup, readout
from .balance import BalancePanel
from .banner import Banner
from .controls import Later, when_used
from .findings_panel import PresentFinding, add_summary, verdict
from .messages import CommandedPose, OperatorRequest, RunStatus, Setup, Update
from .operator_panel import OperatorPanel
from .person import PersonPanel, fit_headline
from .playback_panel import PlaybackPanel
from .recording_panel import add_recording_panel, largest_difference
from .scene import Arrangement, Scene
from .subjects import ClipSubject, Moment, RunSubject
from .surfaces import Surfaces

_PANEL_SECONDS = 0.1  # between two drawings of the panel
_STOOD_UP = "The robot has no root pose, so the floor is drawn under its lowest point."


class _Panel(Protocol):
    def draw(self) -> None: ...


class Page:
    """The viewer's page. It plays a review's clip, or else shows the run that `take` reports.

    Args:
        later: Has the drawing thread call a function.
        send: Takes the operator's requests to the command.

    Attributes:
        problems: A line for each mesh that could not be read.
    """

    def __init__(
        self,
        server: Any,
        setup: Setup,
        surfaces: Surfaces,
        later: Later,
        send: Callable[[OperatorRequest], None],
    ) -> None:
        self.status = RunStatus()
        self._show: ShowStatus | None = None
        self._server = server
        self._limits = setup.limits.select(setup.robot.joint_names)
        self._run = RunSubject(setup.robot, setup.limits)
        self._clip: ClipSubject | None = None
        self._clip_panels: list[_Panel] = []
        self._seconds_until_panel = 0.0
        review = setup.review
        self._scene = Scene(server, setup.robot, surfaces, review, setup.obstacles)
        self.problems = self._scene.problems
        gui = server.gui
        gui.configure_theme(
            control_layout="collapsible",
            control_width="large",
            dark_mode=True,
            show_logo=False,
            show_share_button=False,
            brand_color=markup.TEAL,
        )
        gui.set_panel_label(Path(review.motion.source).name if review else setup.robot.name)
        top = gui.add_html(markup.STYLE_SHEET).order
        self._banner = Banner(gui, shows_a_run=review is None)
        if review is None:
            if setup.cues is not None:
                self._operator = OperatorPanel(server, top, setup.cues, send)
            self._key = gui.add_html("")
            self._add_measured_controls(gui, later)
            self._add_joints(gui, later)
        else:
            self._clip = ClipSubject(setup.robot, setup.limits, review)
            self._add_clip(gui, self._clip, later)
        if self.problems:
            _add_mesh_problems(gui, self.problems, setup.robot.source)

    def take(self, update: Update) -> None:
        """Take news of the run."""
        if isinstance(update, RunStatus):
            self.status = update
            self._run.take_status(update)
        elif isinstance(update, ShowStatus):
            self._show = update
        elif isinstance(update, CommandedPose):
            self._run.take_commanded(update)
        else:
            self._run.take_measured(update)

    def draw(self, seconds: float) -> None:
        """Move on by this much time, and draw."""
        if self._clip is None:
            moment = self._run.moment()
            flagged_elsewhere: set[str] = set()
        else:
            self._clip.playhead.advance(seconds)
            moment = self._clip.moment()
            flagged_elsewhere = self._clip.flagged_links
        self._seconds_until_panel -= seconds
        with self._server.atomic():
            self._scene.draw(moment, flagged_elsewhere)
            if self._seconds_until_panel <= 0 or self.status.ended:
                self._seconds_until_panel = _PANEL_SECONDS
                self._draw_panel(moment)

    def _add_clip(self, gui: Any, clip: ClipSubject, later: Later) -> None:
        """Add the verdicts, then the controls, and below them the details as tabs."""
        review = clip.review
        motion = review.motion
        playhead = clip.playhead
        panels = self._clip_panels
        gui.add_html(verdict(review))
        if review.person is not None:
            gui.add_html(fit_headline(review.person, motion))
        if review.recording is not None:
            gui.add_html(largest_difference(review.recording))
        gui.add_html(markup.sentences(review.warnings, markup.AMBER))
        panels.append(PlaybackPanel(gui, motion, playhead, later))
        self._key = gui.add_html("")
        tabs = gui.add_tab_group()
        if review.recording is not None:
            with tabs.add_tab("Run"):
                gui.add_html(markup.SPACER)
                panels.append(add_recording_panel(gui, review.recording, playhead, later))
                self._add_measured_controls(gui, later)
        if review.person is not None:
            with tabs.add_tab("Person"):
                gui.add_html(markup.SPACER)
                panels.append(PersonPanel(gui, review.person, motion, playhead, later))
                self._add_arrangement(gui, later, "Person", "person_arrangement")
        with tabs.add_tab("Violations"):
            gui.add_html(markup.SPACER)
            if review.findings:
                panels.append(PresentFinding(gui, review, playhead, later))
            add_summary(gui, review, playhead, later)
        if review.balance is not None:
            with tabs.add_tab("Balance"):
                gui.add_html(markup.SPACER)
                panels.append(BalancePanel(gui, review.balance, playhead, later))
        with tabs.add_tab("Joints"):
            gui.add_html(markup.SPACER)
            self._add_joints(gui, later)

    def _add_measured_controls(self, gui: Any, later: Later) -> None:
        self._difference = gui.add_html("")
        self._arrangement = self._add_arrangement(gui, later, "Measured", "arrangement")
        self._arrangement.visible = False

    def _add_arrangement(self, gui: Any, later: Later, label: str, attribute: str) -> Any:
        """Add a choice that sets this attribute of the scene."""

        def arrange(choice: str) -> None:
            setattr(self._scene, attribute, Arrangement(choice))

        dropdown = gui.add_dropdown(label, [arrangement.value for arrangement in Arrangement])
        when_used(dropdown.on_update, later, arrange)
        return dropdown

    def _add_joints(self, gui: Any, later: Later) -> None:
        self._follow = gui.add_checkbox("Follow the root", self._scene.following, visible=False)
        self._joints = gui.add_html("")
        when_used(self._follow.on_update, later, partial(setattr, self._scene, "following"))

    def _draw_panel(self, moment: Moment) -> None:
        self._banner.draw(self.status, self._show, self._run.peak())
        if self._show is not None:
            self._operator.draw(self._show)
        for panel in self._clip_panels:
            panel.draw()
        self._key.content = self._colour_key(moment)
        self._follow.visible = moment.root is not None
        measured = np.full_like(moment.commanded, np.nan)
        if moment.measured is not None:
            measured = moment.measured
            self._arrangement.visible = True
            self._difference.content = readout.present_difference(
                self._limits, measured, moment.differences
            )
        wrong = {flag.joint for flag in moment.flags if flag.joint}
        self._joints.content = readout.joint_table(self._limits, moment.commanded, measured, wrong)

    def _colour_key(self, moment: Moment) -> str:
        if self._clip is None:
            meanings = [(markup.RED, "past a limit, or off its command")]
        else:
            meanings = [(markup.RED, "wrong now"), (markup.AMBER, "at other frames")]
        if moment.measured is not None:
            meanings.append((markup.BLUE, "measured"))
        if moment.root is not None:
            meanings.append((markup.VIOLET, "under the floor"))
        key = markup.colour_key(meanings)
        if moment.root is None and self._scene.lifts_the_robot:
            key += markup.sentences([_STOOD_UP])
        return key


def _add_mesh_problems(gui: Any, problems: list[str], source: str) -> None:
    """Give each piece of advice once, with a closed list of the meshes that it is for."""
    by_advice: dict[str, list[str]] = {}
    for problem in problems:
        what, _, advice = problem.removeprefix(f"{source}: ").partition("; ")
        by_advice.setdefault(advice, []).append(what)
    for advice, meshes in by_advice.items():
        summary = f"Meshes that could not be read: {len(meshes)}."
        if advice:
            summary += f" For each, {advice}."
        gui.add_html(markup.sentences([summary], markup.AMBER))
        with gui.add_folder("Which", expand_by_default=False):
            gui.add_html(markup.sentences(meshes))
