"""Measure a glTF file's meshes, which show how a joint rests where the nodes do not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.geometry.surface_moments import surface_moments
from .gltf_buffers import GltfFile, entry

MAX_MESH_VALUES = 10_000_000  # larger meshes are not read
_TRIANGLES = 4  # a primitive's mode
_RIGID = 0.999  # the weight of a vertex that one joint carries alone


def node_surfaces(
    file: GltfFile, rig_from_node: dict[int, Array], carrier_of: dict[int, int]
) -> dict[int, Array]:
    """Return the `surface_moments` that each bone's node carries, in the rig's space at rest.

    Meshes that are compressed, very large, or bent by several joints are left out.

    Args:
        rig_from_node: For the bones, and the nodes that ride on them.
        carrier_of: Their bones' nodes.
    """
    nodes = file.document.get("nodes", [])
    primitives = [
        (number, primitive)
        for number, node in enumerate(nodes)
        if "mesh" in node and (number in carrier_of or "skin" in node)
        for primitive in entry(file.document["meshes"], node["mesh"])["primitives"]
        if primitive.get("mode", _TRIANGLES) == _TRIANGLES and _is_plain(primitive)
    ]
    if sum(_size(file, primitive) for _, primitive in primitives) > MAX_MESH_VALUES:
        return {}
    surfaces: dict[int, Array] = {}
    for number, primitive in primitives:
        vertices = file.accessor(primitive["attributes"]["POSITION"])
        corners = np.arange(len(vertices))
        if "indices" in primitive:
            corners = file.accessor(primitive["indices"])[:, 0].astype(int)
        faces = corners[: len(corners) // 3 * 3].reshape(-1, 3)
        pieces = [(number, np.eye(4), faces)]
        if "skin" in nodes[number]:
            pieces = list(_rigid_pieces(file, nodes[number]["skin"], primitive, faces))
        for node, node_from_mesh, own_faces in pieces:
            if node in carrier_of:
                rig_from_mesh = rig_from_node[node] @ node_from_mesh
                used, renumbered = np.unique(own_faces, return_inverse=True)
                points = vertices[used] @ rig_from_mesh[:3, :3].T + rig_from_mesh[:3, 3]
                moments = surface_moments(points, renumbered.reshape(-1, 3))
                surfaces[carrier_of[node]] = surfaces.get(carrier_of[node], 0.0) + moments
    return surfaces


def _is_plain(primitive: dict[str, Any]) -> bool:
    is_packed = "KHR_draco_mesh_compression" in primitive.get("extensions", ())
    return "POSITION" in primitive["attributes"] and not is_packed


def _size(file: GltfFile, primitive: dict[str, Any]) -> int:
    """Return about how many numbers must be read: eleven for a vertex, one for a corner."""
    accessors = file.document["accessors"]
    size = 11 * int(entry(accessors, primitive["attributes"]["POSITION"])["count"])
    if "indices" in primitive:
        size += int(entry(accessors, primitive["indices"])["count"])
    return size


def _rigid_pieces(
    file: GltfFile, skin_index: int, primitive: dict[str, Any], faces: Array
) -> Iterator[tuple[int, Array, Array]]:
    """Yield each joint's node, its inverse bind matrix, and the faces that it carries alone."""
    skin = entry(file.document["skins"], skin_index)
    attributes = primitive["attributes"]
    if "inverseBindMatrices" not in skin or "WEIGHTS_0" not in attributes:
        return
    bone_from_mesh = file.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
    weights = file.accessor(attributes["WEIGHTS_0"])
    heaviest = weights.argmax(axis=1)[:, None]
    joints = np.take_along_axis(file.accessor(attributes["JOINTS_0"]), heaviest, 1)[:, 0]
    joints = np.where(weights.max(axis=1) > _RIGID, joints, -1).astype(int)[faces]
    owners = np.where(np.ptp(joints, axis=1) == 0, joints[:, 0], -1)
    for joint in np.unique(owners[owners >= 0]).tolist():
        yield entry(skin["joints"], joint), bone_from_mesh[joint], faces[owners == joint]
