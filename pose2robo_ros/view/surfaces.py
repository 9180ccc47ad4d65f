"""What to draw for each link: its meshes and primitives, or a stand-in for those it lacks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import trimesh

from ..formats.description.mesh import load_mesh
from ..formats.description.mesh_part import MeshPart, joined
from ..model.arrays import Array
from ..model.errors import Pose2RoboError
from ..model.geometry.rotations import basis_about
from ..model.geometry.transforms import transform
from ..model.robot.kinematics import link_poses
from ..model.robot.model import Robot
from ..model.robot.parts import Shape

GREY = (0.72, 0.74, 0.78, 1.0)
_DARK = (0.25, 0.28, 0.33, 1.0)
_CREASE_RAD = 0.6  # faces that meet at a greater angle keep a sharp edge
_SIDES = 40  # of a cylinder
_STICK_RADIUS = 0.02  # of the size of the whole robot


@dataclass(frozen=True, eq=False)
class Surfaces:
    """The meshes of a robot.

    Attributes:
        parts: For each link that shows anything, one part per colour, in the link's frame.
        problems: A line for each mesh that could not be read.
    """

    parts: dict[str, list[MeshPart]]
    problems: list[str]

    @cached_property
    def _outermost(self) -> Array:
        """(links with parts, directions, 3): each link's furthest vertex in each direction.

        These few points stand in for the whole mesh wherever only its extent matters.
        """
        directions = np.array(list(product((-1.0, -0.4, 0.0, 0.4, 1.0), repeat=3)))
        outermost = []
        for parts in self.parts.values():
            vertices = np.concatenate([part.vertices for part in parts])
            outermost.append(vertices[[(vertices @ each).argmax() for each in directions]])
        return np.array(outermost)

    def bounds(self, robot: Robot, poses: Array, root: Array | None = None) -> Array:
        """Return each link's lowest and highest corner in the world: (frames, links, 2, 3)."""
        links = link_poses(robot, poses, root)
        boxes = []
        for link, points in zip(self.parts, self._outermost, strict=True):
            row = robot.link_index(link)
            placed = links.rotations[:, row] @ points.T + links.positions[:, row, :, None]
            boxes.append(np.stack([placed.min(axis=2), placed.max(axis=2)], axis=1))
        return np.stack(boxes, axis=1)

    def bottoms(self, robot: Robot, rotations: Array, positions: Array) -> Array:
        """Return the least z of each link with parts, given every link's pose."""
        rows = [robot.link_index(link) for link in self.parts]
        heights = np.einsum("lpk,lk->lp", self._outermost, rotations[rows, 2])
        return np.asarray(heights.min(axis=1) + positions[rows, 2])

    def showing(self, robot: Robot, link: str) -> set[str]:
        """Find the link, or if it has no shape (as inside a hip), the nearest that have one."""
        found = set()
        waiting = [link]
        while waiting:
            name = waiting.pop()
            if name in self.parts:
                found.add(name)
            else:
                waiting += [joint.child for joint in robot.joints_below[name]]
        above = [joint.parent for joint in robot.chain(link) if joint.parent in self.parts]
        return found or set(above[-1:])


def robot_surfaces(robot: Robot, as_obstacles: bool = False) -> Surfaces:
    """Load what to draw for each link.

    A link whose visual cannot be read is drawn by its collision shapes, or else as a stick.
    With `as_obstacles`, each link is drawn by the shapes that the collision check tests.
    """
    loaded: dict[tuple[str, tuple[float, ...], str], list[MeshPart]] = {}
    problems: dict[str, None] = {}  # a set that keeps its order

    def drawn(shapes: tuple[Shape, ...]) -> list[MeshPart]:
        parts = []
        for shape in shapes:
            key = (shape.kind, shape.size, shape.mesh)
            if key not in loaded:
                try:
                    loaded[key] = _shape_parts(robot, shape)
                except Pose2RoboError as error:
                    loaded[key] = []
                    problems[str(error)] = None
            for part in loaded[key]:
                coloured = replace(part, rgba=part.rgba or shape.rgba or GREY)
                parts.append(coloured.transformed(shape.link_from_shape))
        return parts

    has_visuals = any(link.visuals for link in robot.links.values())
    origins = link_poses(robot, robot.neutral()).positions[0]
    thickness = _STICK_RADIUS * (float(np.linalg.norm(np.ptp(origins, axis=0))) or 1.0)
    surfaces = {}
    for name, link in robot.links.items():
        if as_obstacles:
            if parts := drawn(link.collisions or link.visuals):
                surfaces[name] = _joined_by_colour(parts)
        elif link.visuals or not has_visuals:
            parts = drawn(link.visuals) or drawn(link.collisions) or _stick(robot, name, thickness)
            surfaces[name] = _joined_by_colour(parts)
    return Surfaces(surfaces, list(problems))


def _shape_parts(robot: Robot, shape: Shape) -> list[MeshPart]:
    if shape.kind == "mesh":
        meshes = load_mesh(robot, shape)
        return [_creased(trimesh.Trimesh(part.vertices, part.faces), part.rgba) for part in meshes]
    return [_primitive(shape.kind, shape.size)] if shape.size[0] > 0 else []


def _primitive(
    kind: str, size: tuple[float, ...], rgba: tuple[float, ...] | None = None
) -> MeshPart:
    if kind == "box":
        mesh = trimesh.creation.box(size)
    elif kind == "sphere":
        mesh = trimesh.creation.icosphere(3, size[0])
    elif kind == "capsule":
        mesh = trimesh.creation.capsule(size[1], size[0], (_SIDES // 2, _SIDES))
    else:
        mesh = trimesh.creation.cylinder(size[0], size[1], _SIDES)
    return _creased(mesh, rgba)


def _creased(mesh: Any, rgba: tuple[float, ...] | None) -> MeshPart:
    """Give each sharp edge its own vertices, since the browser smooths across shared ones."""
    if len(mesh.faces):
        mesh = trimesh.graph.smooth_shade(mesh, angle=_CREASE_RAD, facet_minarea=None)
    faces = np.array(mesh.faces, dtype=int).reshape(-1, 3)
    return MeshPart(np.array(mesh.vertices).reshape(-1, 3), faces, rgba)


def _stick(robot: Robot, link: str, radius: float) -> list[MeshPart]:
    parts = [_primitive("sphere", (radius * 1.4,), _DARK)]
    for joint in robot.joints_below[link]:
        end = joint.parent_from_joint[:3, 3]
        if (length := float(np.linalg.norm(end))) > radius:
            rod = _primitive("cylinder", (radius, length), GREY)
            parts.append(rod.transformed(transform(basis_about(end), end / 2)))
    return parts


def _joined_by_colour(parts: list[MeshPart]) -> list[MeshPart]:
    colours = dict.fromkeys(part.rgba for part in parts)
    return [joined([part for part in parts if part.rgba == rgba]) for rgba in colours]
