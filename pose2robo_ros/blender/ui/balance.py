"""Show the last check's balance: the support, the centre of mass and the ZMP in the viewport."""

# mypy: disable-error-code="untyped-decorator"
from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...model.arrays import Array
from ...model.geometry.transforms import invert, pose_to_matrix
from ...model.motion import Motion
from ...trajectory.balance.assess import MARGINAL, Balance
from ...trajectory.curve.masks import runs
from ..session import phrase

_STABLE = (0.2, 0.85, 0.3)
_NEAR_EDGE = (1.0, 0.7, 0.1)
_TIPPING = (1.0, 0.15, 0.1)
_CENTRE = (0.3, 0.7, 1.0)
_FILL_OPACITY = 0.25
_LINE_PIXELS = 2.5
_MARK_SIZE = 0.04  # of the centre of mass's height
_TRAIL_FRAMES = 15  # of the ZMP, before and after the current frame


@dataclass(frozen=True, eq=False)
class FrameBalance:
    """The balance on each frame of a clip. Points are in the scene's world and units.

    Attributes:
        frames: (frames,), their numbers.
        support: (frames, corners, 3).
        centre_of_mass, below_centre, zmp: (frames, 3). The last two are on the floor.
        margin: (frames,), how far the ZMP is inside the support, in m.
        tipping: (frames,), True where the robot does not stay on its feet.
    """

    frames: Array
    support: Array
    centre_of_mass: Array
    below_centre: Array
    zmp: Array
    margin: Array
    tipping: Array

    def row_at(self, frame: float) -> int:
        """Return the row of a frame, or of the clip's nearer end."""
        return int(np.abs(self.frames - frame).argmin())

    def tipping_runs(self) -> list[tuple[int, int]]:
        """List the first and the last frame of each run that tips."""
        return [
            (int(self.frames[run.start]), int(self.frames[run.stop - 1]))
            for run in runs(self.tipping)
        ]

    def verdict(self, row: int) -> tuple[str, str]:
        """Say how the robot stands in one row, with Blender's report level."""
        centimetres = abs(100 * self.margin[row])
        if self.margin[row] >= 0:
            text = phrase("The ZMP is {cm:.1f} cm inside the support", cm=centimetres)
        else:
            text = phrase("The ZMP is {cm:.1f} cm outside the support", cm=centimetres)
        if self.tipping[row]:
            return "ERROR", text
        return "WARNING" if self.margin[row] < MARGINAL else "INFO", text


_by_scene: dict[str, FrameBalance] = {}
_handlers: list[Any] = []


def shown(scene: Any) -> FrameBalance | None:
    """Return what the last check of this scene found, if it assessed the balance."""
    return _by_scene.get(scene.name_full)


def clear(scene: Any) -> None:
    """Forget a scene's balance."""
    _by_scene.pop(scene.name_full, None)


def show(scene: Any, balance: Balance, motion: Motion, root: Array, meters_per_unit: float) -> None:
    """Keep a motion's balance, placed under the rig, whose root link has these poses (frames, 7).

    The assessment puts the robot where its feet would take it, which need not be where the rig is.
    """
    times = motion.times - motion.times[0]
    samples = np.array([balance.sample_at(time) for time in times])
    # A frame stands for the samples up to halfway to its neighbours, so that no tip is lost.
    rows = np.rint(np.interp(balance.times, times, np.arange(len(times)))).astype(int)
    tipping = balance.tipping[samples]
    tipping[rows[balance.tipping]] = True
    scene_from_floor = pose_to_matrix(root) @ invert(pose_to_matrix(balance.root[samples]))

    def placed(points: Array) -> Array:
        """Take points (frames, n, 2 or 3) into the scene. With two coordinates, z is 0."""
        axes = scene_from_floor[:, :3, : points.shape[-1]]
        moved = points @ axes.swapaxes(1, 2) + scene_from_floor[:, None, :3, 3]
        return np.asarray(moved / meters_per_unit)

    centre = balance.centre_of_mass[samples, None]
    _by_scene[scene.name_full] = FrameBalance(
        frames=motion.frame_numbers,
        support=placed(balance.support[samples]),
        centre_of_mass=placed(centre)[:, 0],
        below_centre=placed(centre[..., :2])[:, 0],
        zmp=placed(balance.zmp[samples, None])[:, 0],
        margin=balance.margin[samples],
        tipping=tipping,
    )


def _draw() -> None:
    import gpu  # late: without a window, Blender has no shaders
    from gpu_extras.batch import batch_for_shader

    context = bpy.context
    balance = shown(context.scene)
    if balance is None or not context.space_data.overlay.show_overlays:
        return
    row = balance.row_at(context.scene.frame_current)
    level, _ = balance.verdict(row)
    colour = {"INFO": _STABLE, "WARNING": _NEAR_EDGE, "ERROR": _TIPPING}[level]
    corners = balance.support[row]
    centre = balance.centre_of_mass[row]
    size = _MARK_SIZE * np.linalg.norm(centre - balance.below_centre[row])
    cross = size * np.array([sign * axis for axis in np.eye(3) for sign in (-1, 1)])
    trail = balance.zmp[max(row - _TRAIL_FRAMES, 0) : row + _TRAIL_FRAMES + 1]
    angles = np.linspace(0, 2 * np.pi, 17)
    ring = size * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])

    def paint(shader: Any, kind: str, points: Array, rgba: tuple[float, ...]) -> None:
        shader.bind()
        shader.uniform_float("color", rgba)
        batch_for_shader(shader, kind, {"pos": points.tolist()}).draw(shader)

    gpu.state.blend_set("ALPHA")
    fan = [[corners[0], *corners[at : at + 2]] for at in range(1, len(corners) - 1)]
    plain = gpu.shader.from_builtin("UNIFORM_COLOR")
    paint(plain, "TRIS", np.reshape(fan, (-1, 3)), (*colour, _FILL_OPACITY))
    lines = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    lines.bind()
    lines.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    lines.uniform_float("lineWidth", _LINE_PIXELS)
    paint(lines, "LINE_STRIP", np.vstack([corners, corners[:1]]), (*colour, 1.0))
    paint(lines, "LINE_STRIP", trail, (*colour, 0.5))
    paint(lines, "LINE_STRIP", balance.zmp[row] + ring, (*colour, 1.0))
    plumb_line = [centre, balance.below_centre[row]]
    paint(lines, "LINES", np.vstack([centre + cross, *plumb_line]), (*_CENTRE, 1.0))
    gpu.state.blend_set("NONE")


@bpy.app.handlers.persistent
def _loading(*_: object) -> None:
    _by_scene.clear()


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))
    bpy.app.handlers.load_pre.append(_loading)


def unregister() -> None:
    bpy.app.handlers.load_pre.remove(_loading)
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    _by_scene.clear()
