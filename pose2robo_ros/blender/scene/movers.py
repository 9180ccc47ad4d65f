"""What moves an object: its keys, and the keys of all that it follows.

A "block" is one of Blender's data-blocks: an object, a mesh's shape keys, a curve, a scene.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np

from ...model.arrays import Array
from . import actions

_SAME_VALUE = 1e-7  # keys that differ by less than this hold still


def constraints_of(obj: Any) -> list[Any]:
    """List the enabled constraints of an object and of its bones."""
    bones = obj.pose.bones if obj.pose else ()
    every = [*obj.constraints, *(each for bone in bones for each in bone.constraints)]
    return [constraint for constraint in every if constraint.enabled]


def targets_of(constraint: Any) -> list[Any]:
    found = [getattr(constraint, key, None) for key in ("target", "pole_target")]
    found += [each.target for each in getattr(constraint, "targets", ())]
    return [target for target in found if target]


def drivers_of(block: Any) -> list[Any]:
    data = getattr(block, "animation_data", None)
    return [curve for curve in data.drivers if not curve.mute] if data else []


def with_all_followed(blocks: Iterable[Any]) -> list[Any]:
    """List these blocks, and all that they follow through parents, constraints and drivers."""
    found = list(dict.fromkeys(blocks))
    seen = set(found)
    for block in found:  # the list grows as it is walked
        for followed in _followed_by(block):
            if followed is not None and followed not in seen:
                seen.add(followed)
                found.append(followed)
    return found


def _followed_by(block: Any) -> Iterator[Any]:
    for curve in drivers_of(block):
        for variable in curve.driver.variables:
            yield from (target.id for target in variable.targets)
    if not isinstance(block, bpy.types.Object):
        return
    yield block.parent
    for constraint in constraints_of(block):
        yield from targets_of(constraint)
    if block.type in ("ARMATURE", "CURVE"):
        yield block.data
    if block.type == "CURVE":  # a path or a Spline IK curve, bent by shape keys or hooks
        yield block.data.shape_keys
        yield from (getattr(modifier, "object", None) for modifier in block.modifiers)


def playing_strips(block: Any) -> list[Any]:
    """List the NLA strips that the timeline plays."""
    data = getattr(block, "animation_data", None)
    if not data or not data.use_nla:
        return []
    tracks = [track for track in data.nla_tracks if track.is_solo]
    tracks = tracks or [track for track in data.nla_tracks if not track.mute]
    return [strip for track in tracks for strip in track.strips if not strip.mute]


def strip_curves(strip: Any) -> list[Any]:
    inner = [curve for each in strip.strips for curve in strip_curves(each)]
    return [*actions.assigned_curves(strip), *inner]


def action_curves(block: Any) -> list[Any]:
    """List the curves of the active action. A solo NLA track silences them."""
    data = getattr(block, "animation_data", None)
    if not data or (data.use_nla and any(track.is_solo for track in data.nla_tracks)):
        return []
    return actions.assigned_curves(data)


def playing_curves(block: Any) -> list[Any]:
    below = [curve for strip in playing_strips(block) for curve in strip_curves(strip)]
    return [*action_curves(block), *below]


def keys_of(curve: Any) -> Array:
    """Read a curve's keys as (keys, 2): frame and value."""
    points = curve.keyframe_points or curve.sampled_points
    keys = np.empty((len(points), 2), np.float32)
    points.foreach_get("co", keys.ravel())
    return keys


def changing_span(curve: Any) -> tuple[float, float] | None:
    """Find the frames of the keys between which a curve changes, or None if it never does."""
    keys = keys_of(curve)
    changes = np.flatnonzero(np.abs(np.diff(keys[:, 1])) > _SAME_VALUE)
    if not len(changes):
        return None
    return float(keys[changes[0], 0]), float(keys[changes[-1] + 1, 0])


def goes_on_beyond_keys(curve: Any) -> bool:
    """Return whether a modifier or the extrapolation moves the curve where it has no keys."""
    kinds = {modifier.type for modifier in curve.modifiers if not modifier.mute}
    if kinds & {"GENERATOR", "FNGENERATOR", "NOISE", "ENVELOPE"}:
        return True
    repeats = "CYCLES" in kinds or curve.extrapolation == "LINEAR"
    return repeats and changing_span(curve) is not None


def changes(curve: Any) -> bool:
    return changing_span(curve) is not None or goes_on_beyond_keys(curve)


def follows_the_clock(block: Any) -> bool:
    """Return whether a driver, a path or the physics moves the block with no keys at all."""
    for curve in drivers_of(block):
        driver = curve.driver
        if driver.type == "SCRIPTED" and re.search(r"\bframe(_current\w*)?\b", driver.expression):
            return True
        paths = [target.data_path for variable in driver.variables for target in variable.targets]
        if any(path.startswith("frame_") for path in paths):
            return True
    body = getattr(block, "rigid_body", None)
    return bool(body and body.type == "ACTIVE" and not body.kinematic)


def anything_moves(blocks: Iterable[Any]) -> bool:
    """Return whether these blocks, or any that they follow, change over time."""
    for block in with_all_followed(blocks):
        if follows_the_clock(block) or any(map(changes, playing_curves(block))):
            return True
        if len(playing_strips(block)) > 1:  # still poses, one after another
            return True
    return False
