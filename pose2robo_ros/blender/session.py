"""The panel's transient state, which no file stores: progress, and the last action's messages."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy

from ..model.errors import Pose2RoboError, Pose2RoboWarning, as_flags

# The package's messages name command-line options. These are the panel's names for them.
_IN_PANEL_WORDS = {
    r"--rest pose": "Rest Positions",
    r"--rest": "the joints' Rest Position",
    r"write a --mapping": "choose the bones in the Joints panel",
    r"a --mapping of": "a list of",
    r"a --mapping": "the panel",
    r"see `map --force`": "tick Other Proportions",
    r"pass --urdf": "choose a URDF",
    r"--urdf": "a URDF",
    r"with --armature": "in the panel",
    r" in the extension\b": "",
    r"--xacro": "the Xacro Argument",
    r"see --limits": "a Limit File can give one",
    r"--limits": "a Limit File",
    r"with --srdf": "as the SRDF",
    r"give --skip ([\w-]+)": r"choose \1 under Skip",
    r"--skip ([\w-]+)": r"\1 under Skip",
    r"with --lossy": "by pressing Match",
    r"--root\b": "Root Columns",
    r"pass --degrees": "tick Degrees",
    r"leave out --degrees": "untick Degrees",
}


def in_panel_words(text: str) -> str:
    text = as_flags(text)
    for pattern, words in _IN_PANEL_WORDS.items():
        text = re.sub(pattern, words, text)
    return text


@dataclass
class PanelState:
    """What the panel shows of the last action.

    Attributes:
        messages: (Blender's report level, text).
        working: How many `busy` blocks are open.
    """

    messages: list[tuple[str, str]] = field(default_factory=list)
    progress: float | None = None
    working: int = 0

    def say(self, level: str, text: str) -> None:
        text = in_panel_words(text)
        if (level, text) not in self.messages:
            self.messages.append((level, text))

    @property
    def failed(self) -> bool:
        return any(level == "ERROR" for level, _ in self.messages)


state = PanelState()


@contextmanager
def busy() -> Iterator[None]:
    """Suspend sending and matching, while the scene shows poses that nobody asked to see."""
    state.working += 1
    try:
        yield
    finally:
        state.working -= 1


@contextmanager
def quietly() -> Iterator[None]:
    """Silence our warnings, for work that reports them elsewhere."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Pose2RoboWarning)
        yield


@contextmanager
def listening() -> Iterator[None]:
    """Turn our warnings and errors into the panel's messages."""
    problem = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Pose2RoboWarning)
        try:
            yield
        except Pose2RoboError as error:
            problem = str(error)
    for warning in caught:
        if warning.category is Pose2RoboWarning:
            state.say("WARNING", str(warning.message))
    if problem:
        state.say("ERROR", problem)


def conclude(operator: Any) -> set[str]:
    """Report the messages, and give the operator's result."""
    for level, text in state.messages:
        operator.report({level}, text)
    redraw(("UI", "WINDOW"))
    return {"CANCELLED" if state.failed else "FINISHED"}


def redraw(regions: tuple[str, ...] = ("UI",)) -> None:
    """Have these kinds of region drawn again, in every 3D viewport."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type in regions:
                    region.tag_redraw()


def phrase(english: str, **values: object) -> str:
    """Translate a text into the interface's language, and fill in its values."""
    return str(bpy.app.translations.pgettext_iface(english)).format(**values)
