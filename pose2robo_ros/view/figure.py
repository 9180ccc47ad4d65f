"""One robot in viser's scene."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..geometry.rotations import matrix_to_quat_xyzw
from ..motion import Motion
from ..robot.kinematics import link_poses
from ..robot.model import Robot
from .surfaces import GREY, Surfaces

Colour = tuple[int, int, int]
# A colour, and how much of it to mix into a link's own.
Tint = tuple[Colour, float]
_BLACK = 42  # true black takes no light, and would show no shape


class Figure:
    """Scene nodes are numbered, not named after links: a slash in a name would nest them."""

    def __init__(self, scene: Any, path: str, robot: Robot, surfaces: Surfaces) -> None:
        self.robot = robot
        self.pose = robot.neutral()
        self.known = np.zeros(len(self.pose), dtype=bool)
        self.link_positions = np.zeros((len(robot.links), 3))
        self.node = scene.add_frame(path, show_axes=False)
        self._frames: dict[int, Any] = {}
        self._meshes: list[tuple[str, Any, Array, float]] = []
        self._look: object = None
        self._placed: object = None
        for link, parts in surfaces.parts.items():
            row = robot.link_index(link)
            self._frames[row] = scene.add_frame(f"{path}/{row}", show_axes=False)
            for index, part in enumerate(parts):
                rgba = np.clip(part.rgba or GREY, 0, 1)
                mesh = scene.add_mesh_simple(
                    f"{path}/{row}/{index}",
                    part.vertices.astype(np.float32),
                    part.faces.astype(np.uint32),
                    side="double",
                    cast_shadow=False,
                    receive_shadow=False,
                )
                # Exporters write an alpha of 0 for opaque as often as for invisible.
                alpha = float(rgba[3]) or 1.0
                self._meshes.append((link, mesh, _BLACK + rgba[:3] * (255 - _BLACK), alpha))
        self.paint({})

    def set_joints(self, names: Sequence[str], positions: Array) -> None:
        """Other joints keep their values. Unknown names and values that are NaN are left out."""
        given = {
            name: value
            for name, value in zip(names, positions.tolist(), strict=False)
            if name in self.robot.axes and abs(value) < 1e9
        }
        motion = Motion(tuple(given), np.zeros(1), np.array([list(given.values())]))
        columns = [self.robot.axes[name].column for name in given]
        self.pose[columns] = self.robot.poses(motion)[0, columns]
        self.known[columns] = True

    def place(self, root: Array) -> None:
        if (state := (self.pose.tobytes(), root.tobytes())) == self._placed:
            return
        self._placed = state
        links = link_poses(self.robot, self.pose, root[None])
        self.link_positions = links.positions[0]
        quats_wxyz = np.roll(matrix_to_quat_xyzw(links.rotations[0]), 1, axis=1)
        for row, frame in self._frames.items():
            frame.position, frame.wxyz = self.link_positions[row], quats_wxyz[row]

    def paint(self, tints: Mapping[str, Tint], opacity: float = 1.0) -> None:
        if (look := (dict(tints), opacity)) == self._look:
            return
        self._look = look
        for link, mesh, own, alpha in self._meshes:
            colour, share = tints.get(link, ((0, 0, 0), 0.0))
            mesh.color = tuple(int(part) for part in own + (np.array(colour) - own) * share)
            mesh.opacity = None if alpha * opacity == 1 else alpha * opacity
