"""What a joint CSV has no place for: its frame rate and its markers.

The CSV itself must stay as Pose2RoboAction writes it, so these lie beside it in a small JSON file.
"""

from __future__ import annotations

import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path

from ...model.errors import InputError, warn
from ..base.fields import Field
from ..base.text import read_text

FORMAT = "pose2robo-csv"
VERSION = 1
MAX_BYTES = 16 << 20
_FINGERPRINT_BYTES = 1 << 20


@dataclass(frozen=True)
class SideFile:
    """markers: each a name and a value of the CSV's first column, so that rows may be cut off."""

    fps: float | None = None
    markers: tuple[tuple[str, float], ...] = ()


def side_path(csv_path: str | os.PathLike[str]) -> Path:
    return Path(f"{os.path.realpath(csv_path)}.pose2robo.json")


def fingerprint(csv_path: str | os.PathLike[str]) -> str:
    """Tells a CSV from another that was later saved under its name."""
    with open(csv_path, "rb") as file:
        checksum = zlib.crc32(file.read(_FINGERPRINT_BYTES))
    return f"{os.path.getsize(csv_path)}-{checksum:08x}"


def read_side_file(csv_path: str | os.PathLike[str]) -> SideFile:
    """Empty if there is none. Raises InputError."""
    path = side_path(csv_path)
    if not os.path.isfile(path) or not os.path.isfile(csv_path):
        return SideFile()
    try:
        data = json.loads(read_text(path, MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not JSON ({error}); remove it, and pass --fps") from error
    entries = Field.wrap(data, str(path)).entries(required=("format", "version"))
    entries["format"].choice([FORMAT])
    if entries["version"].number() != VERSION:
        raise InputError(f"{path}: written by a later release; upgrade pose2robo_ros")
    side = SideFile(_rate(entries.get("fps")), _markers(entries.get("markers")))
    changed = "csv" in entries and entries["csv"].value != fingerprint(csv_path)
    if changed and side != SideFile():
        what = "markers" if side.fps is None else f"rate of {side.fps:g} fps"
        warn(
            f"{csv_path}: has changed since {path.name} was written, but still takes its {what} "
            "from there; if it is another clip now, remove that file"
        )
    return side


def _rate(field: Field | None) -> float | None:
    if field is None:
        return None
    if field.number() <= 0:
        raise field.error("fps must be above 0")
    return field.number()


def _markers(field: Field | None) -> tuple[tuple[str, float], ...]:
    markers = []
    for item in field.items() if field else ():
        marker = item.entries(required=("name", "at"))
        markers.append((str(marker["name"].value), marker["at"].number()))
    return tuple(markers)
