"""The 3D scene: floor, light, camera, and the commanded and the measured robot."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..motion import Motion
from ..robot.model import Robot
from .figure import Figure, Tint
from .readout import AMBER, BLUE, RED
from .surfaces import Surfaces

LAYOUTS = ("Beside", "Overlaid", "Hidden")
_FIELD_OF_VIEW = 0.5
_UP = np.array([0.0, 0.0, 1.0])
_FRAMING_SAMPLES = 300


class Stage:
    """Set `root`, `layout`, `following` and the figures' joints, then call `draw`."""

    def __init__(
        self, server: Any, robot: Robot, surfaces: Surfaces, motion: Motion | None
    ) -> None:
        self._server, self._robot, self._surfaces = server, robot, surfaces
        self._showing = cache(partial(surfaces.showing, robot))
        self.root: Array | None = None
        self.measured: Figure | None = None
        self.layout = LAYOUTS[0]
        self._measure_up(motion)
        self._world = server.scene.add_frame("/world", show_axes=False)
        self._furnish()
        self.commanded = Figure(server.scene, "/world/commanded", robot, surfaces)
        self._tag = server.scene.add_label("/world/tag", "", visible=False)
        self._captions: list[Any] = []
        self._aim_camera()

    def _measure_up(self, motion: Motion | None) -> None:
        """Find how to stand the robot on the floor, and the room that it takes."""
        robot = self._robot
        poses, roots = robot.neutral()[None], None
        if motion is not None:
            rows = slice(None, None, -(-len(motion) // _FRAMING_SAMPLES))
            poses, roots = robot.poses(motion)[rows], motion.root
            roots = None if roots is None else roots[rows].copy()
        first = self._surfaces.bounds(robot, poses[0])[0]
        bottoms = first[:, 0, 2]
        on_its_base = abs(bottoms[0]) < 0.01 and bottoms.min() > -0.2
        self._standing = np.array([0, 0, 0 if on_its_base else -bottoms.min(), 0, 0, 0, 1.0])
        if roots is None:
            roots = np.tile(self._standing, (len(poses), 1))
        self._middle = (roots[:, :2].min(axis=0) + roots[:, :2].max(axis=0)) / 2
        travel = float(np.ptp(roots[:, :2], axis=0).max())
        roots[:, :2] = 0
        corners = self._surfaces.bounds(robot, poses, roots).reshape(-1, 3)
        low, high = corners.min(axis=0), corners.max(axis=0)
        self._centre, self._top = (low + high) / 2, float(high[2])
        self._size = max(float((high - low).max()), 1e-3)
        if motion is None:  # poses that are yet to come need more room than the one that we know
            self._size *= 1.35
            self._centre[2] += 0.06 * self._size
        # Look at a humanoid from the front, and at an arm or a dog from the side.
        length, width, _ = np.ptp(first.reshape(-1, 3), axis=0)
        bearing = -0.95 if length > width else -0.3
        self._front = np.array([np.cos(bearing), np.sin(bearing), 0.0])
        self._right = np.cross(_UP, self._front)
        self._gap = max(float(np.ptp(corners @ self._right)) * 0.9, self._size * 0.6)
        self._floor_width = 200.0 if motion is None else 2 * travel + 40 * self._size
        self.following = motion is None or travel > self._size / 2

    def _furnish(self) -> None:
        scene = self._server.scene
        # Plain lights and no shadows, since many ROS machines draw without a graphics card.
        scene.configure_environment_map(None)
        scene.configure_default_lights(False, cast_shadow=False)
        scene.add_light_hemisphere(
            "/sky", ground_color=(70, 76, 92), intensity=1.5, position=(0, 0, 1)
        )
        key, rim = (
            self._front - self._right * 0.8 + _UP,
            self._right - self._front * 0.5 + _UP * 0.3,
        )
        scene.add_light_directional("/key", intensity=2.6, position=tuple(key))
        scene.add_light_directional(
            "/rim", color=(170, 205, 255), intensity=1.8, position=tuple(rim)
        )
        backdrop = np.linspace((30, 35, 48), (74, 84, 104), 256)[:, None].repeat(4, axis=1)
        scene.set_background_image(backdrop.astype(np.uint8), format="png")
        cell = 10.0 ** np.round(np.log10(self._size / 10))
        scene.add_grid(
            "/world/floor",
            self._floor_width,
            self._floor_width,
            position=(*np.round(self._middle / cell / 10) * cell * 10, 0),
            cell_size=cell,
            section_size=cell * 5,
            cell_color=(112, 122, 142),
            section_color=(132, 144, 168),
            cell_thickness=0.8,
            section_thickness=1.0,
            fade_distance=11 * self._size,
            fade_strength=2.0,
            shadow_opacity=0.0,
        )

    def _aim_camera(self) -> None:
        wide = self._size if self.measured is None else max(self._size, self._gap * 1.6)
        distance = 0.66 * wide / np.tan(_FIELD_OF_VIEW / 2)
        position = self._centre + (self._front * 0.96 + _UP * 0.28) * distance
        clients = self._server.get_clients().values()
        for camera in (self._server.initial_camera, *(client.camera for client in clients)):
            camera.fov, camera.near = _FIELD_OF_VIEW, self._size / 20
            camera.position, camera.look_at = position, self._centre

    def measured_figure(self) -> Figure:
        """The second robot appears when it is first asked for."""
        if self.measured is None:
            scene = self._server.scene
            self.measured = Figure(scene, "/world/measured", self._robot, self._surfaces)
            self._captions = [
                scene.add_label(f"/world/{name}/caption", name, anchor="bottom-center")
                for name in ("commanded", "measured")
            ]
            self._aim_camera()
        return self.measured

    def draw(self, wrong_now: Mapping[str, str], wrong_sometimes: Iterable[str]) -> None:
        """wrong_now: links to paint red, each with the words to tag it with (worst first)."""
        root = self._standing if self.root is None else self.root
        followed = self.following or self.root is None
        tints: dict[str, Tint] = {}
        for links, tint in ((wrong_sometimes, (AMBER, 0.7)), (wrong_now, (RED, 0.9))):
            tints |= {shown: tint for link in links for shown in self._showing(link)}
        self.commanded.place(root)
        self.commanded.paint(tints)
        gap = self._draw_measured(root)
        middle = np.append(root[:2] if followed else self._middle, 0.0)
        self._world.position = -middle - self._right * gap / 2
        self._draw_tag(wrong_now, root)

    def _draw_tag(self, wrong_now: Mapping[str, str], root: Array) -> None:
        """Only the first gets words: several would cover each other, and the robot."""
        self._tag.visible = bool(wrong_now)
        if wrong_now:
            link, self._tag.text = next(iter(wrong_now.items()))
            spot = self.commanded.link_positions[self._robot.link_index(link)]
            way = 1 if (spot - root[:3]) @ self._right > 0 else -1
            self._tag.anchor = "top-left" if way > 0 else "top-right"
            self._tag.position = spot + (way * self._right * 0.04 - _UP * 0.075) * self._size

    def _draw_measured(self, root: Array) -> float:
        """Returns how far it stands to the side. Joint states hold no root, so it shares one."""
        if self.measured is None:
            return 0.0
        beside = self.layout == "Beside"
        gap = self._gap if beside else 0.0
        self.measured.node.visible = self.layout != "Hidden"
        self.measured.node.position = self._right * gap
        self.measured.place(root)
        tint = (BLUE, 0.5 if beside else 1.0)
        self.measured.paint(dict.fromkeys(self._surfaces.parts, tint), 1.0 if beside else 0.4)
        for caption in self._captions:
            caption.visible = beside
            caption.position = (root[0], root[1], self._top + 0.03 * self._size)
        return gap
