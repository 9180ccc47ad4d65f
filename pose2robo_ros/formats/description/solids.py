"""Load the shapes that stand for each link in a collision or on the floor, with NumPy alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from ...model.arrays import Array, frozen
from ...model.errors import InputError, MissingDependencyError, listing
from ...model.robot.meshes import find_mesh
from ...model.robot.model import Robot
from ...model.robot.parts import Shape
from .mesh import load_mesh
from .mesh_part import joined

_RIM_POINTS = 48  # around each end of a cylinder
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_BLOCK_EXTENTS = 1 << 17  # extents computed at once, which fit in the processor's cache
_HASH_WEIGHTS = np.array([73856093, 19349663, 83492791], np.uint32)
_MESH_SOLIDS: WeakKeyDictionary[Robot, dict[tuple[str, Shape], Solid]] = WeakKeyDictionary()


def spread_directions(count: int) -> Array:
    """Spread `count` unit vectors evenly over a sphere, and add the six along the axes."""
    heights = (np.arange(count // 2) + 0.5) / (count // 2)
    angles = _GOLDEN_ANGLE * np.arange(len(heights))
    radii = np.sqrt(1 - heights**2)
    upper = np.stack([radii * np.cos(angles), radii * np.sin(angles), heights], axis=1)
    half = np.vstack([upper, np.eye(3)])
    return frozen(np.vstack([half, -half]))


DIRECTIONS = spread_directions(500)  # the second half is opposite to the first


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
        """Its convex hull, as points (n, 3) in the shape's frame and a radius that pads them.

        A mesh's points are its furthest vertices along each of `DIRECTIONS`.
        """
        kind = self.shape.kind
        size = self.shape.size
        if kind == "mesh":
            return _extreme_points(self.vertices), 0.0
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
    """Choose each link's collision shapes. The end of a limb that has none uses its visuals."""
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
    """Load each link's `shapes`, by default those of `shapes_of`.

    Returns the solids, and a sentence for everything that therefore cannot be checked.
    """
    if shapes is None:
        shapes = shapes_of(robot)
    solids, problems = read_solids(robot, shapes)
    return solids, problems + shapeless_notes(robot, shapes)


def read_solids(
    robot: Robot, shapes: Mapping[str, Sequence[Shape]]
) -> tuple[list[Solid], list[str]]:
    """Load each link's `shapes`. Returns the solids, and why any others could not be loaded."""
    solids = []
    nothing = np.zeros((0, 3))
    missing: dict[str, str] = {}
    unreadable: dict[str, str] = {}
    for link, shape in ((name, each) for name in shapes for each in shapes[name]):
        if shape.kind != "mesh":
            if min(shape.size) > 0:
                solids.append(Solid(link, shape, nothing, nothing))
        elif find_mesh(robot, shape.mesh) is None:
            missing[link] = shape.mesh
        else:
            try:
                solids.append(_mesh_solid(robot, link, shape))
            except (InputError, MissingDependencyError) as error:
                unreadable[link] = str(error)
    problems = []
    if missing:
        problems.append(
            f"collisions of {listing(missing)}: missing meshes, such as "
            f'"{next(iter(missing.values()))}"; put them beside the URDF, or add the folder that '
            "holds their package to ROS_PACKAGE_PATH"
        )
    if unreadable:
        problems.append(f"collisions of {listing(unreadable)}: {next(iter(unreadable.values()))}")
    return solids, problems


def _mesh_solid(robot: Robot, link: str, shape: Shape) -> Solid:
    """Load a mesh, once for each robot: collisions, balance and retargeting all ask for it."""
    loaded = _MESH_SOLIDS.setdefault(robot, {})
    if (link, shape) not in loaded:
        mesh = joined(load_mesh(robot, shape, textures=False))
        loaded[link, shape] = Solid(link, shape, mesh.vertices, mesh.faces)
    return loaded[link, shape]


def shapeless_notes(robot: Robot, shapes: Mapping[str, Sequence[Shape]]) -> list[str]:
    """Say which links the description gives no shape to collide with."""
    if not any(shapes.values()):
        return ["collisions: the URDF has no <collision> or <visual> shapes"]
    if bare := [name for name, link in robot.links.items() if link.visuals and not shapes[name]]:
        return [f"collisions of {listing(bare)}: they have no <collision> shape"]
    return []


def hull_points(solids: Sequence[Solid]) -> dict[str, tuple[Array, Array]]:
    """Give each link's hull as points (n, 3) in its own frame, and the radius (n,) around each."""
    points: dict[str, list[Array]] = {}
    radii: dict[str, list[float]] = {}
    for solid in solids:
        own, radius = solid.outline
        link_from_shape = solid.shape.link_from_shape
        in_link = own @ link_from_shape[:3, :3].T + link_from_shape[:3, 3]
        points.setdefault(solid.link, []).append(in_link)
        radii.setdefault(solid.link, []).extend([radius] * len(own))
    return {link: (np.vstack(points[link]), np.array(radii[link])) for link in points}


def _extreme_points(vertices: Array) -> Array:
    """Pick the vertices that are furthest along any of `DIRECTIONS`."""
    vertices = _with_few_repeats(vertices)
    half = DIRECTIONS[: len(DIRECTIONS) // 2].astype(np.float32)
    columns = np.ascontiguousarray(vertices.T, np.float32)
    count = max(_BLOCK_EXTENTS // len(vertices), 1)
    kept = []
    for start in range(0, len(half), count):
        extents = half[start : start + count] @ columns
        kept += [extents.argmax(axis=1), extents.argmin(axis=1)]
    return np.asarray(vertices[np.unique(np.concatenate(kept))])


def _with_few_repeats(vertices: Array) -> Array:
    """Drop most repeats, of which an STL file has five in six. Hashing is faster than sorting."""
    bits = np.ascontiguousarray(vertices, np.float32).view(np.uint32)
    keys = bits @ _HASH_WEIGHTS
    slots = (keys % np.uint32(len(vertices) | 1)).astype(np.intp)
    rows = np.arange(len(vertices))
    table = np.zeros(len(vertices) + 1, np.intp)
    table[slots] = rows
    holders = table[slots]
    differs = bits != bits.take(holders, axis=0)
    return np.asarray(vertices[(holders == rows) | differs[:, 0] | differs[:, 1] | differs[:, 2]])
