"""The shapes that stand for each link in a collision or on the floor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.spatial import ConvexHull

from ...model.arrays import Array
from ...model.errors import InputError, listing
from ...model.robot.meshes import find_mesh
from ...model.robot.model import Robot
from ...model.robot.parts import Shape
from .mesh import load_mesh
from .mesh_part import joined

_THINNEST = 1e-4  # m: what a flat mesh is thickened to, so that it has a hull
_RIM_POINTS = 48  # around each end of a cylinder
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


@dataclass(frozen=True, eq=False)
class Solid:
    """A primitive, or a mesh with `vertices` (n, 3) in the shape's frame and `faces` (m, 3)."""

    link: str
    shape: Shape
    vertices: Array
    faces: Array

    @property
    def is_mesh(self) -> bool:
        return self.shape.kind == "mesh"

    @cached_property
    def outline(self) -> tuple[Array, float]:
        """Points (n, 3) in the shape's frame and a radius: padded by it, they span its hull."""
        kind = self.shape.kind
        size = self.shape.size
        if kind == "mesh":
            return _hull(self.vertices), 0.0
        if kind == "box":
            return _CORNERS * size, 0.0
        if kind == "sphere":
            return np.zeros((1, 3)), size[0]
        ends = np.array([[0, 0, -size[1] / 2], [0, 0, size[1] / 2]])
        if kind == "capsule":
            return ends, size[0]
        angles = np.linspace(0, 2 * np.pi, _RIM_POINTS, endpoint=False)
        rim = size[0] * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
        return (ends[:, None] + rim).reshape(-1, 3), 0.0


def shapes_of(robot: Robot) -> dict[str, tuple[Shape, ...]]:
    """Each link's collision shapes. The end of a limb that has none is given its visual ones."""
    bare = dict.fromkeys(robot.links, True)  # whether neither it nor any link below it has any
    chosen = {}
    for name, link in reversed(robot.links.items()):
        bare[name] = bare[name] and not link.collisions
        chosen[name] = link.visuals if bare[name] else link.collisions
        if joint := robot.joint_above.get(name):
            bare[joint.parent] = bare[joint.parent] and bare[name]
    return {name: chosen[name] for name in robot.links}


def load_solids(
    robot: Robot, shapes: Mapping[str, Sequence[Shape]] | None = None
) -> tuple[list[Solid], list[str]]:
    """The solids of each link's `shapes`, or of `shapes_of`, and what is left unjudged."""
    solids = []
    notes = []
    nothing = np.zeros((0, 3))
    missing: dict[str, str] = {}
    unreadable: dict[str, str] = {}
    if shapes is None:
        shapes = shapes_of(robot)
    for link, shape in ((name, each) for name in shapes for each in shapes[name]):
        if shape.kind != "mesh":
            if min(shape.size) > 0:
                solids.append(Solid(link, shape, nothing, nothing))
        elif find_mesh(robot, shape.mesh) is None:
            missing[link] = shape.mesh
        else:
            try:
                mesh = joined(load_mesh(robot, shape, "physics"))
            except InputError as error:
                unreadable[link] = str(error)
                continue
            solids.append(Solid(link, shape, mesh.vertices, mesh.faces))
    if missing:
        notes.append(
            f"collisions of {listing(missing)}: missing meshes, such as "
            f'"{next(iter(missing.values()))}"; put them beside the URDF, or add the folder that '
            "holds their package to ROS_PACKAGE_PATH"
        )
    notes += [f'collisions of "{link}": {problem}' for link, problem in unreadable.items()]
    if not any(shapes.values()):
        notes.append("collisions: the URDF has no <collision> or <visual> shapes")
    elif bare := [name for name, link in robot.links.items() if link.visuals and not shapes[name]]:
        notes.append(f"collisions of {listing(bare)}: they have no <collision> shape")
    return solids, notes


def _hull(vertices: Array) -> Array:
    # An STL file repeats each vertex about six times, and one sort finds the repeats.
    vertices = vertices[np.unique(vertices @ (1.0, np.pi, np.e), return_index=True)[1]]
    offsets = vertices - vertices.mean(axis=0)
    normal = np.linalg.eigh(offsets.T @ offsets)[1][:, 0]
    if np.ptp(offsets @ normal) < _THINNEST:
        vertices = (vertices[:, None] + _THINNEST * _CORNERS).reshape(-1, 3)
    return np.asarray(vertices[ConvexHull(vertices).vertices])
