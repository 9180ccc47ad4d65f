"""Choose a glTF file's animation, and read its channels and its frame rate."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing, suggest
from ...model.geometry.rotations import slerp, unit
from ...model.signals import smoothstep
from .gltf_buffers import GltfFile, entry
from .node_tree import distinct

MAX_FRAMES = 1_000_000
_PATHS = ("translation", "rotation", "scale")
_POINTER = re.compile(r"/nodes/(\d{1,9})/(\w+)")
_USUAL_FPS = 30.0
_BAKED_FPS = (10.0, 1000.0)  # keys this close together are frames; others are an animator's keys
_ON_A_FRAME = 0.05  # of a frame: what rounding a key's time can explain
_SAME_VALUE = 1e-5


@dataclass(frozen=True, eq=False)
class Channel:
    """One property of one node. With CUBICSPLINE a key has three rows: in-tangent, value, out."""

    node: int
    path: str
    interpolation: str
    times: Array
    values: Array

    def changes(self) -> bool:
        """Return whether the keys differ by more than rounding."""
        values = self.values
        if self.interpolation == "CUBICSPLINE":
            if np.abs([values[0::3], values[2::3]]).max() > _SAME_VALUE:
                return True
            values = values[1::3]
        return bool(np.ptp(values, axis=0).max() > _SAME_VALUE)

    def at(self, times: Array) -> Array:
        """Return the property's values (times, width) at these seconds."""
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
            slopes = (1 - part) * out[before] - part * into[after]
            straight = value[before] + smoothstep(part) * (value[after] - value[before])
            return np.asarray(straight + span * part * (1 - part) * slopes)
        if self.path == "rotation":
            return slerp(unit(self.values[before]), unit(self.values[after]), part[:, 0])
        return np.asarray(self.values[before] + part * (self.values[after] - self.values[before]))


def chosen_animation(
    file: GltfFile, nodes: Collection[int], action: str | None, source: str
) -> tuple[str, list[Channel]]:
    """Return the name of the animation of these nodes, and its channels. Raises InputError.

    Without `action` it is the only one that moves. Blender by default writes one animation for
    each object, and those are played together.
    """
    animations = file.document.get("animations", [])
    names = distinct([str(each.get("name") or number) for number, each in enumerate(animations)])
    usable = {
        name: animation
        for name, animation in zip(names, animations, strict=True)
        if any(_target(channel, nodes) for channel in animation["channels"])
    }
    if not usable:
        raise InputError(f"{source}: no animation moves a bone; export it with its animation")
    if action is not None:
        if action not in usable:
            raise InputError(f'{source}: no animation "{action}"; {suggest(action, usable)}')
        return action, _channels(file, usable[action], nodes)

    takes = {name: _channels(file, animation, nodes) for name, animation in usable.items()}
    moving = {name: take for name, take in takes.items() if any(each.changes() for each in take)}
    for candidates in (takes, moving):
        if len(candidates) == 1 or _one_for_each_object(file, list(candidates.values())):
            return next(iter(candidates)), [each for take in candidates.values() for each in take]
    raise InputError(
        f"{source}: has the animations {listing(moving or takes)}; choose one with `action=`"
    )


def _one_for_each_object(file: GltfFile, takes: list[list[Channel]]) -> bool:
    """Return whether each take is for an object of its own. A skin's joints are one object."""
    skins = file.document.get("skins", [])
    first_joint = {joint: skin["joints"][0] for skin in skins for joint in skin["joints"]}
    objects = []
    for take in takes:
        animated = {channel.node for channel in take}
        armatures = {first_joint[node] for node in animated if node in first_joint}
        objects.append(armatures or animated)
    each_has_one = all(len(own) == 1 for own in objects)
    return bool(takes) and each_has_one and len(set().union(*objects)) == len(takes)


def _target(channel: dict[str, Any], nodes: Collection[int]) -> tuple[int, str] | None:
    """Return the node and the part of its transform that a channel moves, if it is of `nodes`."""
    target = channel["target"]
    node, path = target.get("node"), target["path"]
    if path == "pointer":
        found = _POINTER.fullmatch(target["extensions"]["KHR_animation_pointer"]["pointer"])
        if not found:
            return None
        node, path = int(found[1]), found[2]
    return (node, path) if node in nodes and path in _PATHS else None


def _channels(file: GltfFile, animation: dict[str, Any], nodes: Collection[int]) -> list[Channel]:
    channels = []
    for channel in animation["channels"]:
        target = _target(channel, nodes)
        if target is None:
            continue
        sampler = entry(animation["samplers"], channel["sampler"])
        interpolation = sampler.get("interpolation", "LINEAR")
        times = file.accessor(sampler["input"])[:, 0]
        values = file.accessor(sampler["output"])
        rows_a_key = {"STEP": 1, "LINEAR": 1, "CUBICSPLINE": 3}[interpolation]
        if len(values) != rows_a_key * len(times) or not len(times) or (np.diff(times) < 0).any():
            raise ValueError("a channel's times do not rise, or do not match its values")
        channels.append(Channel(*target, interpolation, times, values))
    return channels


def frame_times(channels: list[Channel], source: str) -> tuple[float, Array, Array]:
    """Return the frame rate, and each frame's number and time. glTF has only the keys' times."""
    start = min(float(channel.times[0]) for channel in channels)
    end = max(float(channel.times[-1]) for channel in channels)
    fps = _baked_rate(max((channel.times for channel in channels), key=len))
    count = int(np.ceil((end - start) * fps - _ON_A_FRAME)) + 1
    if count > MAX_FRAMES:
        raise InputError(f"{source}: more than {MAX_FRAMES:,} frames; split the animation")
    steps = np.arange(float(count))
    return fps, round(start * fps) + steps, start + steps / fps


def _baked_rate(times: Array) -> float:
    """Return the rate at which these keys were sampled, though an exporter dropped some."""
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
