"""glTF 2.0 animations (.gltf, .glb, .vrm, .vrma), as the same rig and frames that a dump gives.

The bones are the joints of the skins, or every node where there is no skin. What all the joints
hang from plays the part of Blender's armature object. The rest pose is the skin's bind pose.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing, suggest, warn
from ...model.geometry.rotations import quat_xyzw_to_matrix, slerp, unit
from ...model.geometry.transforms import transform
from ...model.rig import BoneFrames, Rig
from .gltf_buffers import GltfFile, entry
from .node_tree import Z_UP_FROM_Y_UP, composed, distinct, frame_chunks
from .wire import MAX_BONES

MAX_FRAMES = 1_000_000
_DEFAULTS = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
_USUAL_FPS = 30.0
_BAKED_FPS = (10.0, 1000.0)  # keys this close together are frames; others are an animator's keys
_ON_A_FRAME = 0.05  # of a frame: what rounding a key's time can explain
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True, eq=False)
class _Channel:
    """One property of one node. With CUBICSPLINE a key has three rows: in-tangent, value, out."""

    node: int
    path: str
    interpolation: str
    times: Array
    values: Array

    def at(self, times: Array) -> Array:
        # Times are stored in single precision, so a frame may fall just short of its own key.
        before = np.searchsorted(self.times, times + 1e-6 * (1 + np.abs(times)), "right") - 1
        before = before.clip(0)
        after = np.minimum(before + 1, len(self.times) - 1)
        span = (self.times[after] - self.times[before])[:, None]
        part = ((times - self.times[before])[:, None] / np.where(span > 0, span, np.inf)).clip(0, 1)
        if self.interpolation == "STEP":
            return np.asarray(self.values[before])
        if self.interpolation == "CUBICSPLINE":
            into, value, out = self.values[0::3], self.values[1::3], self.values[2::3]
            blend = part**2 * (3 - 2 * part)
            slopes = (1 - part) * out[before] - part * into[after]
            straight = value[before] + blend * (value[after] - value[before])
            return np.asarray(straight + span * part * (1 - part) * slopes)
        if self.path == "rotation":
            return slerp(unit(self.values[before]), unit(self.values[after]), part[:, 0])
        return np.asarray(self.values[before] + part * (self.values[after] - self.values[before]))


@contextmanager
def open_gltf(
    path: str | PathLike[str],
    progress: Callable[[float], None] | None = None,
    action: str | None = None,
    scene: str | None = None,
) -> Iterator[tuple[Rig, Iterator[BoneFrames]]]:
    """The rig, and the frames of the animation named `action`, with Z up. Raises InputError."""
    with _reporting_damage(path):
        file = GltfFile(path)
        tree = _Tree(file, scene, str(path))
        name, channels = _animation(file, tree, action, str(path))
        fps, numbers, times = _frames(channels, str(path))
        rig = Rig(
            tree.bone_names(),
            tree.bone_parents,
            (Z_UP_FROM_Y_UP @ tree.rest())[:, :3],
            fps=fps,
            action=name,
            source=str(path),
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
    """A document that breaks the schema fails wherever it is first used."""
    try:
        with np.errstate(invalid="raise", divide="raise", over="raise"):
            yield
    except _DAMAGE as error:
        problem = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: is not valid glTF ({str(problem)[:200]}); export it again"
        ) from error


class _Tree:
    """`nodes` lists the document's nodes that matter: first the carriers, then the bones."""

    def __init__(self, file: GltfFile, scene: str | None, source: str) -> None:
        self._file = file
        self._all: list[dict[str, Any]] = file.document.get("nodes", [])
        parent_of = self._descend(self._scene_roots(scene, source))
        skins = file.document.get("skins", [])
        joints = {joint for skin in skins for joint in skin["joints"] if joint in parent_of}
        wanted = set(joints or parent_of)
        for node in reversed(parent_of):
            if node in wanted:
                wanted.add(parent_of[node])
        self.nodes = [node for node in parent_of if node in wanted]
        if not 0 < len(self.nodes) <= MAX_BONES:
            raise InputError(
                f"{source}: {len(self.nodes)} bones or nodes; export 1 to {MAX_BONES} of them"
            )
        parents = [parent_of[node] for node in self.nodes]
        self._carriers = 0
        above = -1
        while joints and parents.count(above) == 1 and self.nodes[self._carriers] not in joints:
            above = self.nodes[self._carriers]
            self._carriers += 1
        self._bones = self.nodes[self._carriers :]
        rows = {node: row for row, node in enumerate(self._bones)}
        self.bone_parents = tuple(rows.get(parent_of[node], -1) for node in self._bones)

    def _scene_roots(self, scene: str | None, source: str) -> list[int]:
        scenes = self._file.document.get("scenes", [])
        names = [str(each.get("name", number)) for number, each in enumerate(scenes)]
        if scene is not None and scene not in names:
            raise InputError(f'{source}: no scene "{scene}"; {suggest(scene, names)}')
        if scenes:
            number = self._file.document.get("scene", 0) if scene is None else names.index(scene)
            return list(entry(scenes, number).get("nodes", []))
        children = {child for node in self._all for child in node.get("children", ())}
        return [node for node in range(len(self._all)) if node not in children]

    def _descend(self, roots: list[int]) -> dict[int, int]:
        """Each node's parent, depth-first."""
        parent_of: dict[int, int] = {}
        waiting = [(root, -1) for root in reversed(roots)]
        while waiting:
            node, parent = waiting.pop()
            if node in parent_of:
                raise ValueError(f"node {node} has two parents")
            parent_of[node] = parent
            children = entry(self._all, node).get("children", [])
            waiting += [(child, node) for child in reversed(children)]
        return parent_of

    def bone_names(self) -> tuple[str, ...]:
        """A VRM file says which node is which human bone, and those names are used."""
        names = {node: str(self._all[node].get("name") or f"node_{node}") for node in self._bones}
        extensions = self._file.document.get("extensions", {})
        for key in ("VRM", "VRMC_vrm", "VRMC_vrm_animation"):
            table = extensions.get(key, {}).get("humanoid", {}).get("humanBones", {})
            if isinstance(table, list):  # VRM 0
                table = {bone["bone"]: bone for bone in table}
            names.update({bone.get("node"): str(name) for name, bone in table.items()})
        return distinct([names[node] for node in self._bones])

    def rest(self) -> Array:
        """armature_from_bone (bones, 4, 4). Some exporters leave a pose in the nodes themselves."""
        local = self._local([], np.zeros(1))[0, self._carriers :]
        for skin in self._file.document.get("skins", []):
            if "inverseBindMatrices" not in skin:
                continue
            matrices = self._file.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4)
            bone_from_mesh = dict(zip(skin["joints"], matrices.transpose(0, 2, 1), strict=False))
            for row, (node, parent) in enumerate(zip(self._bones, self.bone_parents, strict=True)):
                if parent >= 0 and {node, self._bones[parent]} <= bone_from_mesh.keys():
                    mesh_from_bone = np.linalg.pinv(bone_from_mesh[node])
                    local[row] = bone_from_mesh[self._bones[parent]] @ mesh_from_bone
        return composed(local, self.bone_parents)

    def pose(self, channels: list[_Channel], times: Array) -> tuple[Array, Array]:
        """world_from_armature (frames, 4, 4) and armature_from_bone (frames, bones, 4, 4)."""
        local = self._local(channels, times)
        world = np.tile(np.eye(4), (len(times), 1, 1))
        for row in range(self._carriers):
            world = world @ local[:, row]
        return world, composed(local[:, self._carriers :], self.bone_parents)

    def _local(self, channels: list[_Channel], times: Array) -> Array:
        rows = {node: row for row, node in enumerate(self.nodes)}
        parts = {}
        for path, default in _DEFAULTS.items():
            still = np.array([self._all[node].get(path, default) for node in self.nodes], float)
            parts[path] = np.tile(still.reshape(len(rows), len(default)), (len(times), 1, 1))
        for channel in channels:
            parts[channel.path][:, rows[channel.node]] = channel.at(times)
        axes = quat_xyzw_to_matrix(parts["rotation"]) * parts["scale"][..., None, :]
        local = transform(axes, parts["translation"])
        animated = {channel.node for channel in channels}
        for node, row in rows.items():
            if "matrix" in self._all[node] and node not in animated:
                local[:, row] = np.array(self._all[node]["matrix"], float).reshape(4, 4).T
        if not np.isfinite(local).all():
            raise ValueError("a node's transform is not finite")
        return local


def _animation(
    file: GltfFile, tree: _Tree, action: str | None, source: str
) -> tuple[str, list[_Channel]]:
    """Without `action`, the first animation that moves a bone."""
    nodes = set(tree.nodes)

    def moves_bone(channel: dict[str, Any]) -> bool:
        return channel["target"].get("node") in nodes and channel["target"]["path"] in _DEFAULTS

    animations = file.document.get("animations", [])
    names = distinct([str(each.get("name") or number) for number, each in enumerate(animations)])
    usable = {
        name: animation
        for name, animation in zip(names, animations, strict=True)
        if any(map(moves_bone, animation["channels"]))
    }
    if not usable:
        raise InputError(f"{source}: no animation moves a bone; export it with its animation")
    if action is None:
        action = next(iter(usable))
        if len(usable) > 1:
            warn(f'{source}: has {listing(usable)}; "{action}" is used, or choose with --action')
    if action not in usable:
        raise InputError(f'{source}: no animation "{action}"; {suggest(action, usable)}')
    channels = []
    for channel in filter(moves_bone, usable[action]["channels"]):
        sampler = entry(usable[action]["samplers"], channel["sampler"])
        interpolation = sampler.get("interpolation", "LINEAR")
        times = file.accessor(sampler["input"])[:, 0]
        values = file.accessor(sampler["output"])
        rows_a_key = {"STEP": 1, "LINEAR": 1, "CUBICSPLINE": 3}[interpolation]
        if len(values) != rows_a_key * len(times) or not len(times) or (np.diff(times) < 0).any():
            raise ValueError("a channel's times do not rise, or do not match its values")
        target = channel["target"]
        channels.append(_Channel(target["node"], target["path"], interpolation, times, values))
    return action, channels


def _frames(channels: list[_Channel], source: str) -> tuple[float, Array, Array]:
    """The frame rate, and each frame's number and time. glTF has only the times of keys."""
    start = min(float(channel.times[0]) for channel in channels)
    end = max(float(channel.times[-1]) for channel in channels)
    fps = _baked_rate(max((channel.times for channel in channels), key=len))
    count = int(np.ceil((end - start) * fps - _ON_A_FRAME)) + 1
    if count > MAX_FRAMES:
        raise InputError(f"{source}: more than {MAX_FRAMES:,} frames; split the animation")
    steps = np.arange(float(count))
    return fps, round(start * fps) + steps, start + steps / fps


def _baked_rate(times: Array) -> float:
    """The rate at which these keys were sampled, some of which an exporter may have dropped."""
    gaps = np.diff(np.unique(times))
    if len(gaps) < 2 or not _BAKED_FPS[0] * 0.99 < 1 / gaps.min() < _BAKED_FPS[1] * 1.01:
        return _USUAL_FPS
    period = gaps[gaps < 1.5 * gaps.min()].mean()
    fps = float(np.round(gaps / period).sum() / gaps.sum())
    for rate in (float(round(fps)), fps):
        frames = (times - times[0]) * rate
        if np.abs(frames - np.round(frames)).max() < _ON_A_FRAME:
            return rate
    return max(_USUAL_FPS, float(round(1 / np.median(gaps))))
