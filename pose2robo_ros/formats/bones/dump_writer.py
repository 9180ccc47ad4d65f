"""The lines of a dump, for a file or the live socket."""

from __future__ import annotations

import gzip
import json
from collections.abc import Iterable
from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np

from ...model.rig import BoneFrames, RestClues, Rig
from ..base.atomic import replacing
from .wire import FORMAT, VERSION

_NUMBER = "%.9g"  # nine digits keep Blender's floats exactly
_MATRIX = "[" + ",".join([_NUMBER] * 12) + "]"
_GZIP_LEVEL = 6  # zlib's own default; Python's is the slowest


def header_line(rig: Rig, token: str = "", *, replies: bool = False) -> bytes:
    """Return a dump's first line. `token` and `replies` are for the socket, never for a file."""
    header: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "fps": rig.fps,
        "meters_per_unit": rig.meters_per_unit,
    }
    optional = {
        "armature": rig.armature,
        "action": rig.action,
        "mapping": rig.mapping,
        "markers": [asdict(marker) for marker in rig.markers],
        "properties": [asdict(each) for each in rig.properties],
        "token": token,
        "replies": replies,
    }
    header.update({key: value for key, value in optional.items() if value})
    header["bones"] = [
        {
            "name": name,
            "parent": None if parent < 0 else rig.bone_names[parent],
            "rest": [float(f"{value:.9g}") for value in rest.ravel()],
        }
        for name, parent, rest in zip(rig.bone_names, rig.parents, rig.rest, strict=True)
    ]
    for bone in header["bones"]:
        if bone["name"] in rig.clues:
            bone["clues"] = _clue_entries(rig.clues[bone["name"]])
    return json.dumps(header, separators=(",", ":")).encode() + b"\n"


def _clue_entries(clues: RestClues) -> dict[str, Any]:
    entries = {
        "source": clues.source.value,
        "ranges": [[*each.axis, each.lower, each.upper] for each in clues.ranges],
        "surface": clues.surface,
    }
    return {key: value for key, value in entries.items() if value}


def frame_lines(frames: BoneFrames) -> bytes:
    """Return the frames as lines of a dump."""
    count, bones = frames.pose.shape[:2]
    template = f'{{"frame":%.15g,"world":{_MATRIX},"pose":[{",".join([_MATRIX] * bones)}]'
    columns = [
        frames.numbers,
        frames.world.reshape(count, 12),
        frames.pose.reshape(count, 12 * bones),
    ]
    if frames.values is not None:
        template += f',"values":[{",".join([_NUMBER] * frames.values.shape[1])}]'
        columns.append(frames.values)
    if frames.turn_hints is not None:
        hinted = np.flatnonzero(frames.turn_hints.any(axis=(0, 2)))
        hint = f"[%d,{_NUMBER},{_NUMBER},{_NUMBER}]"
        template += f',"turn_hints":[{",".join([hint] * len(hinted))}]'
        for bone in hinted:
            columns += [np.full(count, bone), frames.turn_hints[:, bone]]
    text = (template + "}\n") * count % tuple(np.column_stack(columns).ravel().tolist())
    return text.replace("nan", "NaN").replace("inf", "Infinity").encode()


def write_dump(rig: Rig, chunks: Iterable[BoneFrames], path: str | PathLike[str]) -> None:
    """Write a rig and its frames as a dump, gzipped if the name ends in `.gz`."""
    with replacing(path) as draft, open(draft, "wb") as raw:
        packed = str(path).lower().endswith(".gz")
        # With no name and no date in it, the same clip gives the same bytes.
        opened = gzip.GzipFile("", "wb", _GZIP_LEVEL, raw, mtime=0) if packed else raw
        with opened as file:
            file.write(header_line(rig))
            for frames in chunks:
                file.write(frame_lines(frames))
