"""What a built rig shows: the URDF's shapes on their bones, and the bones' own outlines."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from ...formats.description.collada import read_collada
from ...model.arrays import Array
from ...model.errors import InputError
from ...model.git_lfs import refuse_lfs_pointer
from ...model.robot.meshes import find_mesh
from ...model.robot.model import Robot
from ...model.robot.parts import Shape

_Z_UP = {"forward_axis": "Y", "up_axis": "Z"}
_IMPORTERS = {
    ".stl": lambda path: bpy.ops.wm.stl_import(filepath=path, use_mesh_validate=True, **_Z_UP),
    ".obj": lambda path: bpy.ops.wm.obj_import(filepath=path, **_Z_UP),
    ".ply": lambda path: bpy.ops.wm.ply_import(filepath=path, **_Z_UP),
    ".glb": lambda path: bpy.ops.import_scene.gltf(filepath=path),
    ".gltf": lambda path: bpy.ops.import_scene.gltf(filepath=path),
}
_SHARP_EDGE = 0.6  # rad between faces, above which an edge is not smoothed
_Parts = list[tuple[Any, Array]]  # each mesh, with shape_from_mesh


def attach_shapes(
    armature: Any, robot: Robot, carriers: dict[str, str], links: dict[str, Array], scale: float
) -> list[str]:
    """Parent each link's visuals to its bone. Returns a line for each that was left out."""
    problems = []
    files: dict[str, _Parts] = {}
    has_visuals = any(link.visuals for link in robot.links.values())
    for link in robot.links.values():
        bone = armature.data.bones[carriers[link.name]]
        tail = bone.matrix_local @ Matrix.Translation((0.0, bone.length, 0.0))
        for shape in link.visuals if has_visuals else link.collisions:
            try:
                parts = _parts(robot, shape, files)
            except InputError as error:
                problems.append(f'link "{link.name}": {error}')
                continue
            placed = links[link.name] @ np.diag([scale] * 3 + [1.0]) @ shape.link_from_shape
            for mesh, shape_from_mesh in parts:
                part = bpy.data.objects.new(link.name, mesh)
                armature.users_collection[0].objects.link(part)
                part.parent = armature
                part.parent_type = "BONE"
                part.parent_bone = bone.name
                part.matrix_parent_inverse = tail.inverted() @ Matrix(placed @ shape_from_mesh)
                part.hide_select = True  # so that a click picks the bone
                _paint(part, shape.rgba)
    armature.select_set(True)
    bpy.context.view_layer.objects.active = armature
    return problems


def _parts(robot: Robot, shape: Shape, files: dict[str, _Parts]) -> _Parts:
    if shape.kind != "mesh":
        return [(_primitive(shape), np.eye(4))]
    if shape.mesh not in files:
        path = find_mesh(robot, shape.mesh)
        if path is None:
            raise InputError(
                f'mesh "{shape.mesh}" was not found; keep the URDF inside its package, '
                "or set ROS_PACKAGE_PATH"
            )
        refuse_lfs_pointer(path)
        parts = _collada(path) if path.suffix.lower() == ".dae" else _imported(path)
        if not parts:
            raise InputError(f"{path}: has no faces that Blender can read; export it again")
        files[shape.mesh] = parts
    return [(mesh, np.diag([*shape.size, 1.0]) @ inner) for mesh, inner in files[shape.mesh]]


def _primitive(shape: Shape) -> Any:
    solid = bmesh.new()
    if shape.kind == "box":
        bmesh.ops.create_cube(solid, size=1.0, matrix=Matrix.Diagonal((*shape.size, 1.0)))
    elif shape.kind == "cylinder":
        radii = {"radius1": shape.size[0], "radius2": shape.size[0]}
        bmesh.ops.create_cone(solid, cap_ends=True, segments=32, depth=shape.size[1], **radii)
    else:
        bmesh.ops.create_uvsphere(solid, u_segments=32, v_segments=17, radius=shape.size[0])
        for vertex in solid.verts if shape.kind == "capsule" else ():
            vertex.co.z += np.copysign(shape.size[1] / 2, vertex.co.z)
    mesh = bpy.data.meshes.new(shape.kind)
    solid.to_mesh(mesh)
    solid.free()
    return _smoothed(mesh)


def _smoothed(mesh: Any) -> Any:
    mesh.shade_smooth()
    mesh.set_sharp_from_angle(angle=_SHARP_EDGE)
    return mesh


def _collada(path: Path) -> _Parts:
    """Load a COLLADA file with our own reader, since Blender 5 has none."""
    parts = []
    for surface in read_collada(path):
        mesh = bpy.data.meshes.new(path.stem)
        mesh.from_pydata(surface.vertices.tolist(), [], surface.faces.tolist())
        mesh.validate()
        if surface.rgba:
            mesh.materials.append(_material(surface.rgba))
        parts.append((_smoothed(mesh), np.eye(4)))
    return parts


def _imported(path: Path) -> _Parts:
    if path.suffix.lower() not in _IMPORTERS:
        raise InputError(f"{path}: not a mesh format that is read; convert it to STL or OBJ")
    before = set(bpy.data.objects)
    try:
        _IMPORTERS[path.suffix.lower()](str(path))
        bpy.context.view_layer.update()
        return [
            (part.data, np.array(part.matrix_world))
            for part in bpy.data.objects
            if part not in before and part.type == "MESH" and part.data.polygons
        ]
    except (RuntimeError, AttributeError) as error:  # the importer failed, or is switched off
        reason = str(error).strip().splitlines()[-1]
        raise InputError(f"{path}: Blender cannot read it ({reason}); export it again") from error
    finally:
        bpy.data.batch_remove(set(bpy.data.objects) - before)


def _paint(part: Any, rgba: tuple[float, ...] | None) -> None:
    """Give a part the URDF's colour, unless its mesh has materials, as RViz does."""
    if rgba and not any(part.data.materials):
        if not part.data.materials:
            part.data.materials.append(None)
        part.material_slots[0].link = "OBJECT"
        part.material_slots[0].material = _material(rgba)


def _material(rgba: tuple[float, ...]) -> Any:
    colour = np.clip(rgba, 0.0, 1.0)
    name = "Robot #" + bytes(round(255 * part) for part in colour).hex()
    if name not in bpy.data.materials:
        material = bpy.data.materials.new(name)
        material.diffuse_color = colour
        for node in material.node_tree.nodes if material.node_tree else ():
            if node.type == "BSDF_PRINCIPLED":
                node.inputs["Base Color"].default_value = colour
    return bpy.data.materials[name]


def widget(kind: str) -> Any:
    """Get the outline that stands for a bone: "turn", "slide", "base" or "handle"."""
    name = f"WGT-pose2robo-{kind}"
    if name not in bpy.data.objects:
        circle = [(np.sin(angle), np.cos(angle)) for angle in np.linspace(0, 2 * np.pi, 33)]
        square = [(0.5, 0.5), (0.5, -0.5), (-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)]
        strokes: dict[str, list[list[tuple[float, float, float]]]] = {
            "turn": [[(0, 0, 1.25), *((x, 0, z) for x, z in circle)]],
            "slide": [[(0, -0.5, 0), (0, 0.5, 0), (0.1, 0.3, 0), (-0.1, 0.3, 0), (0, 0.5, 0)]],
            "base": [[(x, y, 0) for x, y in circle], [(1, 0, 0), (1.25, 0, 0)]],
            "handle": [[(x, y, z) for x, y in square] for z in (-0.5, 0.5)]
            + [[(x, y, -0.5), (x, y, 0.5)] for x, y in square[:4]],
        }
        points: list[tuple[float, float, float]] = []
        edges = []
        for stroke in strokes[kind]:
            edges += [(len(points) + at, len(points) + at + 1) for at in range(len(stroke) - 1)]
            points += stroke
        mesh = bpy.data.meshes.new(name)
        mesh.from_pydata(points, edges, [])
        bpy.data.objects.new(name, mesh)
    return bpy.data.objects[name]
