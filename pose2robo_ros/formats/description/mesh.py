"""Read a URDF's mesh files into triangles.

STL, OBJ and COLLADA need NumPy alone. PLY, glTF and OFF need trimesh.
"""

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
from .obj import read_obj
from .stl import read_stl

_READERS = {".stl": read_stl, ".dae": read_collada, ".obj": read_obj}
_SUFFIXES = (*_READERS, ".ply", ".glb", ".gltf", ".off")
_Y_UP_SUFFIXES = (".glb", ".gltf")
_Z_UP_FROM_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
_MAX_COORDINATE = 1e9  # m


def load_mesh(robot: Robot, shape: Shape, textures: bool = True) -> list[MeshPart]:
    """Load a mesh shape's triangles in the shape's own frame, with the URDF's scale applied.

    Raises InputError if the file is missing or unreadable, and MissingDependencyError if its format
    needs trimesh.

    Args:
        textures: Whether to open the images that colour it.
    """
    path = find_mesh(robot, shape.mesh)
    if path is None:
        raise InputError(
            f'{robot.source}: mesh "{shape.mesh}" was not found; put it beside the URDF, '
            "or add the folder that holds its package to ROS_PACKAGE_PATH"
        )
    scale = np.diag([*shape.size, 1.0])
    return [part.transformed(scale) for part in read_mesh(path, textures)]


def read_mesh(path: Path, textures: bool = True) -> list[MeshPart]:
    """Read a mesh file as RViz does. Arguments and errors are those of `load_mesh`.

    A COLLADA file's unit applies and its up axis does not. glTF is rotated from Y up to Z up.
    """
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"{path}: is no mesh that we read; convert it to {listing(_SUFFIXES)}")
    refuse_lfs_pointer(path)
    try:
        parts = _READERS.get(suffix, _read_with_trimesh)(path)
    except (ValueError, IndexError, OverflowError) as error:
        raise _unreadable(path, str(error)[:200]) from error
    if not parts:
        raise _unreadable(path, "it holds no triangles")
    for part in parts:
        if not -_MAX_COORDINATE < part.vertices.min() <= part.vertices.max() < _MAX_COORDINATE:
            raise _unreadable(path, "a vertex is not a finite number of sane size")
        if part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
            raise _unreadable(path, "a face names a vertex that does not exist")
    if suffix in _Y_UP_SUFFIXES:
        parts = [part.transformed(_Z_UP_FROM_Y_UP) for part in parts]
    if textures:
        parts = [_in_its_textures_colour(part, path.parent) for part in parts]
    return parts


def _unreadable(path: Path, problem: str) -> InputError:
    return InputError(f"{path}: cannot be read ({problem}); export the mesh again")


def _read_with_trimesh(path: Path) -> list[MeshPart]:
    with needs("view", f"{path}: reading a mesh that is not STL, OBJ or COLLADA"):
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
    """Silence trimesh, which logs tracebacks for textures and normals that we do not use."""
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
    """Compute one colour for a part: its material's, times the mean of its texture."""
    if visual is None or not visual.defined:
        return None
    material = getattr(visual, "material", None)
    rgba = np.array((material or visual).main_color, float) / 255
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image is not None:
        rgba[:3] *= _mean_rgb(image)
    return tuple(rgba.tolist())


def _in_its_textures_colour(part: MeshPart, folder: Path) -> MeshPart:
    """Give a part the mean colour of its texture. An unreadable texture is ignored."""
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
