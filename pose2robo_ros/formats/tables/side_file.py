"""Read and write a joint CSV's side file, which holds its frame rate, unit and markers.

The CSV itself must stay as Pose2RoboAction writes it, so these lie beside it in a small JSON file.
"""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ..base.atomic import replacing, side_path
from ..base.fields import Field
from ..base.options import File
from ..base.text import read_text

FORMAT = "pose2robo-csv"
VERSION = 1
MAX_BYTES = 16 << 20
_FINGERPRINT_BYTES = 1 << 20
_SAMPLE_ROWS = 16
_SAME_NUMBER = 1e-5  # the CSV has six decimals

Sample = tuple[str, float, float]


@dataclass(frozen=True)
class SideFile:
    """The content of a side file.

    Attributes:
        markers: Each a name and a value of the CSV's first column, so that rows may be cut off.
        degrees: The joints that are written in degrees. None where the unit was not stored.
        joints: The names of a headerless CSV's joints.
        samples: Some cells, each as its joint, the first column's value, and its own.
        retargeting: The person whom a retargeted clip follows, as `FitReport.to_json` gives it.
        was_edited: The CSV's bytes have changed since.
        is_stale: It may be another clip by now.
    """

    fps: float | None = None
    markers: tuple[tuple[str, float], ...] = ()
    degrees: tuple[str, ...] | None = None
    joints: tuple[str, ...] = ()
    samples: tuple[Sample, ...] = ()
    retargeting: Mapping[str, Any] | None = None
    was_edited: bool = False
    is_stale: bool = False

    def compared_with(self, clock: Array, written: dict[str, Array]) -> SideFile:
        """Clear `is_stale` if most samples are still in these columns: the CSV was only edited."""
        same = []
        for joint, at, value in self.samples:
            row = int(np.abs(clock - at).argmin())
            if joint in written and abs(clock[row] - at) < _SAME_NUMBER:
                same.append(abs(written[joint][row] - value) < _SAME_NUMBER)
        return replace(self, is_stale=self.is_stale and 2 * sum(same) <= len(same))


def samples_of(clock: Array, joints: tuple[str, ...], written: Array) -> tuple[Sample, ...]:
    """Choose cells that identify this clip: in some rows, the one that has moved most."""
    samples = []
    rows = np.unique(np.linspace(0, len(clock) - 1, _SAMPLE_ROWS).astype(int))
    for row in rows if joints else ():
        moved = np.abs(written[row] - written[0])
        column = int(moved.argmax())
        if moved[column] > _SAME_NUMBER:  # many clips share their rest pose
            value = round(float(written[row, column]), 6)
            samples.append((joints[column], round(float(clock[row]), 6), value))
    return tuple(samples)


def fingerprint(path: File) -> str:
    """Return a file's size and a checksum of its start, which tell it from another file."""
    with open(path, "rb") as file:
        checksum = zlib.crc32(file.read(_FINGERPRINT_BYTES))
    return f"{os.path.getsize(path)}-{checksum:08x}"


def write_side_file(side: SideFile, csv_path: File, csv_draft: File) -> None:
    """Write the side file of the CSV that is in `csv_draft` and will go to `csv_path`."""
    if not os.path.isfile(csv_draft):  # a pipe cannot have a side file
        return
    content = {
        "format": FORMAT,
        "version": VERSION,
        "csv": fingerprint(csv_draft),
        "fps": side.fps,
        "degrees": side.degrees,
        "joints": side.joints or None,
        "markers": [{"name": name, "at": at} for name, at in side.markers] or None,
        "samples": side.samples or None,
        "retargeting": side.retargeting,
    }
    lines = [
        f' "{key}": {json.dumps(value)}' for key, value in content.items() if value is not None
    ]
    with replacing(side_path(csv_path)) as draft:
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="ascii")


def read_side_file(csv_path: File) -> SideFile:
    """Read a CSV's side file, or return an empty one if there is none. Raises InputError."""
    path = side_path(csv_path)
    if not os.path.isfile(path) or not os.path.isfile(csv_path):
        return SideFile()
    try:
        data = json.loads(read_text(path, MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not JSON ({error}); remove it, and pass `fps=`") from error
    entries = Field.wrap(data, str(path)).entries(required=("format", "version"))
    entries["format"].choice([FORMAT])
    if entries["version"].number() != VERSION:
        raise InputError(f"{path}: written by a later release; upgrade pose2robo_ros")
    changed = "csv" in entries and entries["csv"].value != fingerprint(csv_path)
    return SideFile(
        fps=_rate(entries.get("fps")),
        markers=tuple(map(_marker, _items(entries.get("markers")))),
        degrees=_names(entries["degrees"]) if "degrees" in entries else None,
        joints=_names(entries.get("joints")),
        samples=tuple(map(_sample, _items(entries.get("samples")))),
        retargeting=None if changed else data.get("retargeting"),
        was_edited=changed,
        is_stale=changed,
    )


def _items(field: Field | None) -> list[Field]:
    return [] if field is None else field.items()


def _names(field: Field | None) -> tuple[str, ...]:
    return tuple(item.text() for item in _items(field))


def _rate(field: Field | None) -> float | None:
    if field is None:
        return None
    if field.number() <= 0:
        raise field.error("fps must be above 0")
    return field.number()


def _marker(field: Field) -> tuple[str, float]:
    marker = field.entries(required=("name", "at"))
    return str(marker["name"].value), marker["at"].number()


def _sample(field: Field) -> Sample:
    if len(field.items()) != 3:
        raise field.error("a sample must be a joint's name and two numbers; remove it")
    joint, at, value = field.items()
    return joint.text(), at.number(), value.number()
