"""glTF 2.0 animations (.gltf, .glb, .vrm, .vrma), as the same rig and frames that a dump gives.

In a skinned rig the bones are the skins' joints, what they all hang from plays the part of
Blender's armature object, and the rest pose is the bind pose. In a rig of plain nodes every node is
a bone. Those have no rest pose, only the pose that they were saved in.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, suggest
from ...model.geometry.rotations import nearest_rotation, quat_xyzw_to_matrix
from ...model.geometry.transforms import transform
from ...model.rig import BoneFrames, RestClues, RestSource, Rig
from .gltf_animation import Channel, chosen_animation, frame_times
from .gltf_buffers import GltfFile, entry
from .gltf_meshes import node_surfaces
from .node_tree import Z_UP_FROM_Y_UP, composed, distinct, frame_chunks
from .wire import MAX_BONES

_DEFAULTS = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
_SAME_SCALE = 0.01  # relative
_SAME_PLACE = 1e-4  # m
_ROUNDING = 1e-6
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


@contextmanager
def open_gltf(
    path: str | PathLike[str],
    progress: Callable[[float], None] | None = None,
    action: str | None = None,
    scene: str | None = None,
) -> Iterator[tuple[Rig, Iterator[BoneFrames]]]:
    """Open a glTF file as a rig and its frames in chunks, with Z up. Raises InputError.

    `action` and `scene` name the animation and the scene. `progress` hears the share that is read.
    """
    with _reporting_damage(path):
        file = GltfFile(path)
        parent_of = _scene_tree(file, scene, str(path))
        name, channels = chosen_animation(file, _rig_nodes(file, parent_of), action, str(path))
        tree = _Tree(file, parent_of, channels, str(path))
        channels = [channel for channel in channels if channel.node in tree.nodes]
        fps, numbers, times = frame_times(channels, str(path))
        rest = Z_UP_FROM_Y_UP @ tree.rest()
        rig = Rig(
            tree.bone_names(),
            tree.bone_parents,
            rest[:, :3],
            fps=fps,
            action=name,
            source=str(path),
            clues=tree.clues(channels, rest),
        )

    def chunks() -> Iterator[BoneFrames]:
        for rows in frame_chunks(len(times), len(tree.nodes), progress):
            with _reporting_damage(path):
                world, pose = tree.pose(channels, times[rows])
            world = Z_UP_FROM_Y_UP @ world @ Z_UP_FROM_Y_UP.T
            yield BoneFrames(numbers[rows], world[:, :3], (Z_UP_FROM_Y_UP @ pose)[:, :, :3])

    yield rig, chunks()


@contextmanager
def _reporting_damage(path: str | PathLike[str]) -> Iterator[None]:
    """Turn the error that a broken document raises, wherever it is used, into an InputError."""
    try:
        with np.errstate(invalid="raise", divide="raise", over="raise"):
            yield
    except _DAMAGE as error:
        problem = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: is not valid glTF ({str(problem)[:200]}); export it again"
        ) from error


def _scene_tree(file: GltfFile, scene: str | None, source: str) -> dict[int, int]:
    """Return the parent of each node in the scene, or -1. Parents come before their children."""
    nodes = file.document.get("nodes", [])
    parent_of: dict[int, int] = {}
    waiting = [(root, -1) for root in reversed(_scene_roots(file, scene, source))]
    while waiting:
        node, parent = waiting.pop()
        if node in parent_of:
            raise ValueError(f"node {node} has two parents")
        parent_of[node] = parent
        children = entry(nodes, node).get("children", [])
        waiting += [(child, node) for child in reversed(children)]
    return parent_of


def _scene_roots(file: GltfFile, scene: str | None, source: str) -> list[int]:
    scenes = file.document.get("scenes", [])
    names = [str(each.get("name", number)) for number, each in enumerate(scenes)]
    if scene is not None and scene not in names:
        raise InputError(f'{source}: no scene "{scene}"; {suggest(scene, names)}')
    if scenes:
        number = file.document.get("scene", 0) if scene is None else names.index(scene)
        return list(entry(scenes, number).get("nodes", []))
    nodes = file.document.get("nodes", [])
    children = {child for node in nodes for child in node.get("children", ())}
    return [node for node in range(len(nodes)) if node not in children]


def _rig_nodes(file: GltfFile, parent_of: dict[int, int]) -> set[int]:
    """Return the nodes that can be links: all but cameras, lights and skinned meshes."""

    def is_staging(node: dict[str, Any]) -> bool:
        is_light = "KHR_lights_punctual" in node.get("extensions", ())
        return "camera" in node or "skin" in node or is_light

    links = {node for node in parent_of if not is_staging(file.document["nodes"][node])}
    return _with_ancestors(links, parent_of)


def _with_ancestors(nodes: Collection[int], parent_of: dict[int, int]) -> set[int]:
    found = set(nodes)
    for node in reversed(parent_of):
        if node in found:
            found.add(parent_of[node])
    return found - {-1}


class _Tree:
    """The nodes of a glTF scene that make up the rig.

    `nodes` lists the document's nodes that matter: first the carriers, then the bones.
    """

    def __init__(
        self, file: GltfFile, parent_of: dict[int, int], channels: list[Channel], source: str
    ) -> None:
        self._file = file
        self._all: list[dict[str, Any]] = file.document.get("nodes", [])
        self._parent_of = parent_of
        skins = file.document.get("skins", [])
        joints = {joint for skin in skins for joint in skin["joints"] if joint in parent_of}
        self._joints = joints
        self._unbound: set[int] = set()  # joints whose bind pose `rest` found to be unusable
        wanted = _with_ancestors(joints, parent_of)
        # One plain node above the joints is their armature. Any more are a rig of their own, and
        # the skin is then only a part of it, such as a hose.
        animated = {channel.node for channel in channels}
        plain = animated - joints
        self._is_skinned = bool(animated & joints) and len(plain) <= 1 and plain <= wanted
        if not self._is_skinned:
            wanted |= _rig_nodes(file, parent_of)
        self.nodes = [node for node in parent_of if node in wanted]
        if not 0 < len(self.nodes) <= MAX_BONES:
            raise InputError(
                f"{source}: {len(self.nodes)} bones or nodes; export 1 to {MAX_BONES} of them"
            )
        parents = [parent_of[node] for node in self.nodes]
        self._carriers = 0
        above = -1
        while self._is_skinned and parents.count(above) == 1:
            above = self.nodes[self._carriers]
            if above in joints:
                break
            self._carriers += 1
        self._bones = self.nodes[self._carriers :]
        rows = {node: row for row, node in enumerate(self._bones)}
        self.bone_parents = tuple(rows.get(parent_of[node], -1) for node in self._bones)

    def bone_names(self) -> tuple[str, ...]:
        """Return the nodes' names, or in a VRM file those of the human bones that they are.

        Where each link is an armature of one bone, as Phobos makes them, the armature names it.
        """
        names = {node: str(self._all[node].get("name") or f"node_{node}") for node in self._bones}
        for skin in self._file.document.get("skins", []):
            joint, *others = skin["joints"]
            if not others and names.get(joint) == "Bone" and self._parent_of[joint] >= 0:
                armature = self._parent_of[joint]
                names[joint] = str(self._all[armature].get("name") or "Bone")
                names[armature] = "Armature"
        extensions = self._file.document.get("extensions", {})
        for key in ("VRM", "VRMC_vrm", "VRMC_vrm_animation"):
            table = extensions.get(key, {}).get("humanoid", {}).get("humanBones", {})
            if isinstance(table, list):  # VRM 0
                table = {bone["bone"]: bone for bone in table}
            names.update({bone.get("node"): str(name) for name, bone in table.items()})
        return distinct([names[node] for node in self._bones])

    def clues(self, channels: list[Channel], rest: Array) -> dict[str, RestClues]:
        """Return the bones' meshes, placed by `rest` (bones, 4, 4), and mark the plain nodes.

        A plain node that rotates, and was saved askew, is in some unknown pose.
        """
        surfaces = self._surfaces(rest)
        turning = {each.node for each in channels if each.path == "rotation" and each.changes()}
        rotations = nearest_rotation(self._saved()[self._carriers :, :3, :3])
        is_square = np.abs(rotations).max(axis=1).min(axis=1) > 1 - _ROUNDING
        clues = {}
        for name, node, square in zip(self.bone_names(), self._bones, is_square, strict=True):
            source = RestSource.BONE
            if node not in self._joints or node in self._unbound:
                source = RestSource.GUESS if node in turning and not square else RestSource.OBJECT
            surface = tuple(surfaces[node].ravel().tolist()) if node in surfaces else ()
            if surface or source is not RestSource.BONE:
                clues[name] = RestClues(source, surface=surface)
        return clues

    def _surfaces(self, rest: Array) -> dict[int, Array]:
        """Return the moments of the meshes on each bone's node; none if they are damaged."""
        rig_from_node = dict(zip(self._bones, rest, strict=True))
        carrier_of = {node: node for node in self._bones}
        try:
            for node, parent in self._parent_of.items():
                if node not in carrier_of and parent in carrier_of:
                    carrier_of[node] = carrier_of[parent]
                    local = _local_transforms(self._all, [node], [], np.zeros(1))[0, 0]
                    rig_from_node[node] = rig_from_node[parent] @ local
            return node_surfaces(self._file, rig_from_node, carrier_of)
        except (InputError, *_DAMAGE):  # the motion does not need them
            return {}

    def rest(self) -> Array:
        """Return armature_from_bone (bones, 4, 4), in the bind pose where the bones have one."""
        local = self._saved()[self._carriers :]
        for skin in self._file.document.get("skins", []):
            if "inverseBindMatrices" not in skin:
                continue
            matrices = self._file.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4)
            bone_from_mesh = dict(zip(skin["joints"], matrices.transpose(0, 2, 1), strict=False))
            for row, node in enumerate(self._bones):
                if node not in bone_from_mesh:
                    continue
                mesh_from_bone = np.linalg.pinv(bone_from_mesh[node])
                parent = self._parent_of[node]
                if parent in bone_from_mesh:
                    local[row] = bone_from_mesh[parent] @ mesh_from_bone
                elif self._is_skinned and parent not in self._joints:
                    bound = self._root_at_bind(parent, mesh_from_bone, local[row])
                    if self._is_displaced(parent, bound, local[row]):
                        self._unbound.add(node)
                    else:
                        local[row] = bound
        return composed(local, self.bone_parents)

    def _root_at_bind(self, parent: int, mesh_from_bone: Array, saved: Array) -> Array:
        """Return a skin's top joint in its bind pose, as its parent sees it.

        Exporters give bind poses in the world or in the armature, so the one nearer to the saved
        pose is taken. If neither has its scale, the mesh has its own space, and shows nothing.
        """
        rows = {node: row for row, node in enumerate(self.nodes)}
        worlds = composed(self._saved(), [rows.get(self._parent_of[node], -1) for node in rows])
        world_from_parent = worlds[rows[parent]] if parent in rows else np.eye(4)
        options = [np.linalg.pinv(world_from_parent) @ mesh_from_bone, mesh_from_bone]
        scale = np.linalg.norm(saved[:3, :3])
        options = [
            each
            for each in options
            if abs(np.linalg.norm(each[:3, :3]) - scale) < _SAME_SCALE * scale
        ]
        return min(options, key=lambda each: float(np.abs(each - saved).sum()), default=saved)

    def _is_displaced(self, armature: int, bound: Array, saved: Array) -> bool:
        """Return whether the bind pose of an armature that rides on another is out of place.

        Blender writes it in the world of the current frame, which the file does not record.
        """
        is_nested = not self._joints.isdisjoint(_with_ancestors([armature], self._parent_of))
        return is_nested and not np.allclose(bound[:3, 3], saved[:3, 3], atol=_SAME_PLACE)

    def _saved(self) -> Array:
        """Return parent_from_node (nodes, 4, 4) as the file has them, with no animation."""
        return np.asarray(_local_transforms(self._all, self.nodes, [], np.zeros(1))[0])

    def pose(self, channels: list[Channel], times: Array) -> tuple[Array, Array]:
        """Return world_from_armature (frames, 4, 4), armature_from_bone (frames, bones, 4, 4)."""
        local = _local_transforms(self._all, self.nodes, channels, times)
        world = np.tile(np.eye(4), (len(times), 1, 1))
        for row in range(self._carriers):
            world = world @ local[:, row]
        return world, composed(local[:, self._carriers :], self.bone_parents)


def _local_transforms(
    described: list[dict[str, Any]], nodes: list[int], channels: list[Channel], times: Array
) -> Array:
    """Return parent_from_node (times, nodes, 4, 4) for some of the `described` nodes."""
    rows = {node: row for row, node in enumerate(nodes)}
    parts = {}
    for path, default in _DEFAULTS.items():
        still = np.array([described[node].get(path, default) for node in nodes], float)
        parts[path] = np.tile(still.reshape(len(rows), len(default)), (len(times), 1, 1))
    for channel in channels:
        parts[channel.path][:, rows[channel.node]] = channel.at(times)
    axes = quat_xyzw_to_matrix(parts["rotation"]) * parts["scale"][..., None, :]
    local = transform(axes, parts["translation"])
    animated = {channel.node for channel in channels}
    for node, row in rows.items():
        if "matrix" in described[node] and node not in animated:
            local[:, row] = np.array(described[node]["matrix"], float).reshape(4, 4).T
    if not np.isfinite(local).all():
        raise ValueError("a node's transform is not finite")
    return local
