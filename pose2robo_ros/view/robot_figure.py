"""One robot in viser's scene."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model.arrays import Array
from ..model.geometry.rotations import matrix_to_quat_xyzw, to_wxyz
from ..model.robot.kinematics import link_poses
from ..model.robot.model import Robot
from .markup import Colour
from .surfaces import GREY, Surfaces

Tint = tuple[Colour, float]  # a colour, and how much of it to mix into a link's own
_NO_TINT: Tint = ((0, 0, 0), 0.0)
_DARKEST = 42  # of 255: true black takes no light, and would show no shape


@dataclass(frozen=True, eq=False)
class _Mesh:
    link: str
    handle: Any
    rgb: Array
    alpha: float


class RobotFigure:
    """Draws a robot under the node `path`.

    Attributes:
        link_positions: Each link's origin, as of the last `place`.
        bottoms: The least z of each link that has parts.
    """

    def __init__(self, scene: Any, path: str, robot: Robot, surfaces: Surfaces) -> None:
        self._robot = robot
        self._surfaces = surfaces
        self.link_positions = np.zeros((len(robot.links), 3))
        self.bottoms = np.zeros(len(surfaces.parts))
        self.node = scene.add_frame(path, show_axes=False)
        self._frames: dict[str, Any] = {}
        self._meshes: list[_Mesh] = []
        self._painted_as: object = None
        self._placed_as: object = None
        for link, parts in surfaces.parts.items():
            # Nodes are numbered, not named after links: a slash in a name would nest them.
            link_path = f"{path}/{robot.link_index(link)}"
            self._frames[link] = scene.add_frame(link_path, show_axes=False)
            for index, part in enumerate(parts):
                handle = scene.add_mesh_simple(
                    f"{link_path}/{index}",
                    part.vertices.astype(np.float32),
                    part.faces.astype(np.uint32),
                    side="double",
                    cast_shadow=False,
                    receive_shadow=False,
                )
                rgba = np.clip(part.rgba or GREY, 0, 1)
                rgb = _DARKEST + rgba[:3] * (255 - _DARKEST)
                # Exporters write an alpha of 0 for opaque as often as for invisible.
                self._meshes.append(_Mesh(link, handle, rgb, float(rgba[3]) or 1.0))
        self.paint({})

    def place(self, pose: Array, root: Array) -> None:
        """Move it to a pose vector and a root pose. Its linkages are closed."""
        state = (pose.tobytes(), root.tobytes())
        if state == self._placed_as:
            return
        self._placed_as = state
        links = link_poses(self._robot, pose, root[None])
        self.link_positions = links.positions[0]
        self.bottoms = self._surfaces.bottoms(self._robot, links.rotations[0], links.positions[0])
        quats_wxyz = to_wxyz(matrix_to_quat_xyzw(links.rotations[0]))
        for link, frame in self._frames.items():
            row = self._robot.link_index(link)
            frame.position = self.link_positions[row]
            frame.wxyz = quats_wxyz[row]

    def hide(self, links: Collection[str]) -> None:
        """Hide these links, and show all others."""
        for link, frame in self._frames.items():
            frame.visible = link not in links

    def paint(self, tints: Mapping[str, Tint], opacity: float = 1.0) -> None:
        """Tint these links, and give all others their own colours."""
        look = (dict(tints), opacity)
        if look == self._painted_as:
            return
        self._painted_as = look
        for mesh in self._meshes:
            colour, share = tints.get(mesh.link, _NO_TINT)
            mixed = mesh.rgb + (np.array(colour) - mesh.rgb) * share
            mesh.handle.color = tuple(int(channel) for channel in mixed)
            alpha = mesh.alpha * opacity
            mesh.handle.opacity = alpha if alpha < 1 else None
