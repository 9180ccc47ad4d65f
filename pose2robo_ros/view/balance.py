"""A legged robot's support, centre of mass and zero-moment point (ZMP), in the scene and a tab."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..model.arrays import Array
from ..model.geometry.rotations import to_wxyz
from ..model.geometry.transforms import invert, matrix_to_pose, pose_to_matrix
from ..trajectory.balance.assess import MARGINAL, Balance
from .controls import Later
from .markup import AMBER, BLUE, GREEN, RED, WHITE, Colour, block, colour_key, coloured
from .playhead import Playhead
from .timeline import Timeline, column_peaks, strip

_STANDS, _MARGINAL, _TIPS = range(3)
_COLOURS = (GREEN, AMBER, RED)
_PLAN_PIXELS = 130  # the height of the view from above
_PLAN_MARGIN = 1.3
_MIN_PLAN_REACH = 0.02  # m

# These are parts of the robot's size.
_LINE_THICKNESS = 0.006
_DOT_RADIUS = 0.012


class BalanceMarks:
    """Draws the support's outline, the ZMP, and a plumb line from the centre of mass."""

    def __init__(self, scene: Any, path: str, balance: Balance, size: float) -> None:
        self._balance = balance
        self._grades = _grades(balance)
        self._lift = thickness = _LINE_THICKNESS * size
        self._node = scene.add_frame(path, show_axes=False)
        no_line = np.zeros((1, 2, 3), np.float32)
        self._outlines = [
            scene.add_line_segments(f"{path}/support{grade}", no_line, colour, thickness=thickness)
            for grade, colour in enumerate(_COLOURS)
        ]
        self._plumb = scene.add_line_segments(f"{path}/plumb", no_line, WHITE, thickness=thickness)
        self._centre = scene.add_icosphere(f"{path}/centre", _DOT_RADIUS * size, color=WHITE)
        self._zmp = scene.add_icosphere(f"{path}/zmp", _DOT_RADIUS * size, color=BLUE)

    def draw(self, time: float, root: Array) -> None:
        """Show these seconds of the clip, around a robot that is drawn at this root pose."""
        balance = self._balance
        sample = balance.sample_at(time)
        # The check stands the robot on its feet, which may be elsewhere than the clip's root says.
        pose = matrix_to_pose(pose_to_matrix(root) @ invert(pose_to_matrix(balance.root[sample])))
        self._node.position = pose[:3]
        self._node.wxyz = to_wxyz(pose[3:])
        corners = np.insert(balance.support[sample], 2, self._lift, axis=1)
        for grade, outline in enumerate(self._outlines):
            outline.visible = grade == self._grades[sample]
        edges = np.stack([corners, np.roll(corners, 1, axis=0)], axis=1)
        self._outlines[self._grades[sample]].points = edges.astype(np.float32)
        centre = balance.centre_of_mass[sample]
        self._plumb.points = np.array([[centre, centre * (1, 1, 0)]], np.float32)
        self._centre.position = centre
        self._zmp.position = np.append(balance.zmp[sample], self._lift)


class BalancePanel:
    """The frames that tip, and the support seen from above, where no foot hides it."""

    def __init__(self, gui: Any, balance: Balance, playhead: Playhead, later: Later) -> None:
        self._balance = balance
        self._playhead = playhead
        self._grades = _grades(balance)
        worst = column_peaks(balance.times, self._grades.astype(float), playhead.duration).round()
        layers = [(worst == grade, colour) for grade, colour in enumerate(_COLOURS)]
        self._timeline = Timeline(gui, strip("balance over time", layers), playhead, later)
        self._plan = gui.add_html("")
        meanings = [(GREEN, "stands"), (AMBER, "marginal"), (RED, "tips")]
        gui.add_html(colour_key([*meanings, (WHITE, "centre of mass"), (BLUE, "ZMP")]))

    def draw(self) -> None:
        """Show the playhead's moment."""
        self._timeline.draw()
        sample = self._balance.sample_at(self._playhead.time)
        colour = _COLOURS[self._grades[sample]]
        words = coloured(_in_words(self._balance, sample), colour, "div")
        self._plan.content = block(_from_above(self._balance, sample, colour) + words)


def _grades(balance: Balance) -> Array:
    grades = np.where(balance.margin < MARGINAL, _MARGINAL, _STANDS)
    return np.where(balance.tipping, _TIPS, grades)


def _in_words(balance: Balance, sample: int) -> str:
    if balance.airborne[sample]:
        return "The feet leave the floor."
    margin = balance.margin[sample]
    side = "inside" if margin >= 0 else "outside"
    return f"The ZMP is {abs(margin) * 1000:.0f} mm {side} the support."


def _from_above(balance: Balance, sample: int, colour: Colour) -> str:
    """Draw an SVG around the centre of mass, with the robot's front at the top."""
    centre = balance.centre_of_mass[sample, :2]
    forward = pose_to_matrix(balance.root[sample])[:2, 0]
    heading = np.arctan2(forward[1], forward[0])
    cos, sin = np.cos(heading), np.sin(heading)
    picture_from_world = np.array([[sin, -cos], [-cos, -sin]])  # SVG's x is right, and y down
    in_world = np.vstack([balance.support[sample], balance.zmp[sample]])
    points = (in_world - centre) @ picture_from_world.T
    points /= _PLAN_MARGIN * max(np.abs(points).max(), _MIN_PLAN_REACH)
    corners = " ".join(f"{x:.3f},{y:.3f}" for x, y in points[:-1])
    zmp_x, zmp_y = points[-1]
    return (
        f'<svg role="img" aria-label="the support from above" viewBox="-1 -1 2 2" width="100%" '
        f'height="{_PLAN_PIXELS}" style="display:block;background:#1a1c20">'
        f'<polygon points="{corners}" fill="rgb{colour}" fill-opacity=".25" stroke="rgb{colour}" '
        'stroke-width=".03" stroke-linejoin="round"/>'
        f'<circle r=".08" fill="rgb{WHITE}"/>'
        f'<circle cx="{zmp_x:.3f}" cy="{zmp_y:.3f}" r=".055" fill="rgb{BLUE}"/>'
        f'<text y="-.85" font-size=".16" text-anchor="middle" fill="rgb{WHITE}">front</text></svg>'
    )
