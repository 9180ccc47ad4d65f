"""The whole page: the stage, and the panel beside it. One thread calls all of it."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..robot.limits import Limits
from ..robot.model import Robot
from . import readout
from .clip import Clip, Playhead, sample
from .clip_panel import ClipPanel, Later, when_used
from .stage import LAYOUTS, Stage
from .surfaces import Surfaces

_PANEL_SECONDS = 0.1
_ROUNDING = 1e-5  # a joint at its stop is not past it


class Page:
    """With a clip it plays that; without, it shows the poses that `take` is given."""

    def __init__(
        self,
        server: Any,
        robot: Robot,
        limits: Limits,
        surfaces: Surfaces,
        clip: Clip | None,
        later: Later,
    ) -> None:
        self._server, self._robot, self._clip = server, robot, clip
        self._limits = limits.select(robot.joint_names)
        self._stage = stage = Stage(server, robot, surfaces, clip.motion if clip else None)
        self._marked = {link for found in clip.findings for link in found.links} if clip else set()
        self._panel_due = 0.0
        gui = server.gui
        gui.configure_theme(
            control_layout="collapsible",
            control_width="large",
            dark_mode=True,
            show_logo=False,
            show_share_button=False,
            brand_color=readout.TEAL,
        )
        gui.set_panel_label(Path(clip.motion.source).name if clip else robot.name)
        if clip:
            self._playhead = Playhead(clip)
            self._panel = ClipPanel(gui, clip, self._playhead, later)
        with gui.add_folder("Robot"):
            self._layout = gui.add_dropdown("Measured", LAYOUTS, visible=False)
            self._tracking = gui.add_html("")
            self._follow = gui.add_checkbox("Follow the root", stage.following, visible=False)
            self._joints = gui.add_html("")
        when_used(self._layout.on_update, later, partial(setattr, stage, "layout"))
        when_used(self._follow.on_update, later, partial(setattr, stage, "following"))
        if surfaces.problems:
            with gui.add_folder(f"Meshes that could not be read ({len(surfaces.problems)})"):
                gui.add_html(readout.sentences(surfaces.problems, readout.AMBER))

    def take(
        self, measured: bool, names: tuple[str, ...], positions: Array, root: Array | None
    ) -> None:
        if measured:
            self._stage.measured_figure().set_joints(names, positions)
            return
        self._stage.commanded.set_joints(names, positions)
        if root is None or (root.shape == (7,) and np.isfinite(root).all() and root[3:].any()):
            self._stage.root = root

    def draw(self, seconds: float) -> None:
        """Move on by this much time."""
        if self._clip:
            self._playhead.advance(seconds)
            for motion in (self._clip.motion, self._clip.measured):
                if motion is not None:
                    measured = motion is not self._clip.motion
                    self.take(measured, motion.joint_names, *sample(motion, self._playhead.time))
        wrong = self._wrong_links()
        self._panel_due -= seconds
        with self._server.atomic():
            self._stage.draw(wrong, self._marked)
            if self._panel_due <= 0:
                self._panel_due = _PANEL_SECONDS
                self._draw_panel(wrong)

    def _child_of(self, joint: str) -> str:
        return self._robot.axes[joint].joint.child

    def _wrong_links(self) -> dict[str, str]:
        wrong: dict[str, str] = {}
        if self._clip:
            for found in self._playhead.active():
                for link in found.links:
                    wrong.setdefault(link, found.title)
            return wrong
        pose, limits = self._stage.commanded.pose, self._limits
        outside = (pose < limits.lower - _ROUNDING) | (pose > limits.upper + _ROUNDING)
        names = [limits.joint_names[row] for row in np.flatnonzero(outside)]
        return {self._child_of(name): f"{name}: position" for name in names}

    def _draw_panel(self, wrong_links: dict[str, str]) -> None:
        stage, limits, measured = self._stage, self._limits, None
        if self._clip:
            self._panel.draw()
        if stage.measured:
            measured = np.where(stage.measured.known, stage.measured.pose, np.nan)
            self._tracking.content = readout.tracking(limits, stage.commanded.pose, measured)
        self._layout.visible = stage.measured is not None
        self._follow.visible = stage.root is not None
        wrong = [name for name in limits.joint_names if self._child_of(name) in wrong_links]
        self._joints.content = readout.joint_table(limits, stage.commanded.pose, measured, wrong)
