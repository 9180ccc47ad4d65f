"""Read a URDF's mesh files into triangles: COLLADA by our reader, the others by trimesh."""

from __future__ import annotations

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...model.errors import InputError, listing, needs
from ...model.robot.meshes import find_mesh, refuse_lfs_pointer
from ...model.robot.model import Robot
from ...model.robot.parts import Shape
from ..base.text import read_bytes
from .collada import read_collada
from .mesh_part import MAX_BYTES, MeshPart

_SUFFIXES = (".stl", ".dae", ".obj", ".ply", ".glb", ".gltf", ".off")
_LARGEST_COORDINATE = 1e9  # m


def load_mesh(robot: Robot, shape: Shape, extra: str = "view") -> list[MeshPart]:
    """A mesh shape's triangles in the shape's own frame, with the URDF's scale applied.

    Raises InputError if the file is missing or unreadable. `extra` is the pip extra to name if
    trimesh is missing.
    """
    path = find_mesh(robot, shape.mesh)
    if path is None:
        raise InputError(
            f'{robot.source}: mesh "{shape.mesh}" was not found; put it beside the URDF, '
            "or add the folder that holds its package to ROS_PACKAGE_PATH"
        )
    scale = np.diag([*shape.size, 1.0])
    return [part.transformed(scale) for part in read_mesh(path, extra)]


def read_mesh(path: Path, extra: str = "view") -> list[MeshPart]:
    """As RViz does, this applies a COLLADA file's unit and ignores its up axis."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"{path}: is no mesh that we read; convert it to {listing(_SUFFIXES)}")
    refuse_lfs_pointer(path)
    if suffix == ".dae":
        parts = [_in_its_textures_colour(part, path.parent) for part in read_collada(path)]
    else:
        parts = _read_with_trimesh(path, extra)
    if not parts:
        raise _unreadable(path, "it holds no triangles")
    for part in parts:
        if not (np.abs(part.vertices) < _LARGEST_COORDINATE).all():
            raise _unreadable(path, "a vertex is not a finite number of sane size")
        if part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
            raise _unreadable(path, "a face names a vertex that does not exist")
    return parts


def _unreadable(path: Path, problem: str) -> InputError:
    return InputError(f"{path}: cannot be read ({problem}); export the mesh again")


def _read_with_trimesh(path: Path, extra: str) -> list[MeshPart]:
    with needs(extra, f"{path}: reading a mesh"):
        import trimesh
    content = read_bytes(path, MAX_BYTES)
    if b"\0" not in content:  # a text format, in which trimesh misreads lines that end in CR
        content = b"\n".join(content.splitlines())
    try:
        with _quietly():
            scene = trimesh.load(
                io.BytesIO(content),
                file_type=path.suffix.lower()[1:],
                resolver=trimesh.resolvers.FilePathResolver(str(path)),  # never a network
                force="scene",
                process=False,
            )
            return list(_parts(scene))
    except Exception as error:  # the parsers raise whatever a damaged file happens to cause
        problem = " ".join(str(error).split())[:200] or type(error).__name__
        raise _unreadable(path, problem) from error


@contextmanager
def _quietly() -> Iterator[None]:
    """trimesh logs tracebacks for textures and normals that we do not use."""
    log = logging.getLogger("trimesh")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        log.setLevel(level)


def _parts(scene: Any) -> Iterator[MeshPart]:
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        mesh = scene.geometry[name]
        if len(getattr(mesh, "faces", ())) == 0:
            continue
        part = MeshPart(np.array(mesh.vertices, float), np.array(mesh.faces), _colour(mesh.visual))
        yield part.transformed(matrix)


def _colour(visual: Any) -> tuple[float, ...] | None:
    """One colour for a part: its material's, times the mean of its texture."""
    if visual is None or not visual.defined:
        return None
    material = getattr(visual, "material", None)
    rgba = np.array((material or visual).main_color, float) / 255
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image is not None:
        rgba[:3] *= _mean_rgb(image)
    return tuple(rgba.tolist())


def _in_its_textures_colour(part: MeshPart, folder: Path) -> MeshPart:
    """A texture that cannot be read costs only its colour."""
    if not part.texture:
        return part
    try:
        from PIL import Image

        with _quietly(), Image.open(folder / part.texture) as image:
            return replace(part, rgba=(*_mean_rgb(image), 1.0))
    except Exception:  # Pillow is absent, or raises whatever a damaged file happens to cause
        return part


def _mean_rgb(image: Any) -> list[float]:
    thumbnail = np.asarray(image.convert("RGB").resize((8, 8)))
    return [float(channel) for channel in thumbnail.mean(axis=(0, 1)) / 255]
