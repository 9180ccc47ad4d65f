"""Tell which of our outputs a file is, so that an output replaces only one of its own kind."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from ...model.errors import InputError

JOINT_CSV = "a joint CSV"
LOG = "a log of a run"
CALIBRATION = "a calibration of servos"
MADE_UP_CALIBRATION = "a calibration of emulated servos"
URDF_LABEL = "<!-- Expanded by pose2robo -->"
_ENDS_BYTES = 1 << 19  # of a file's start and of its end: they hold its header, index and labels
_SIGNATURE_BYTES = 4

# We write every number with six decimals, but for whole frames. A table that was typed, saved
# from a spreadsheet or stamped with the date is someone's own.
_CELLS = rb"(?:,(?:-?\d+\.\d{6}|nan|))*\r?\n"
_FIRST_ROW = rb"-?\d{1,7}(?:\.\d{6})?" + _CELLS
_REST_OF_HEADER = rb'(?:"[^"]*"|[^"\n])*\n' + _FIRST_ROW
# What each kind matches from its first byte on. The first that fits counts.
_KINDS = {
    LOG: rb'time,(?=.*( measured"?|,clip time)[,\r\n])' + _REST_OF_HEADER,
    "a link's path": rb"time,x,y,z,qx,qy,qz,qw\r?\n" + _FIRST_ROW,
    "a time map": rb"frame,authored_time,time\r?\n" + _FIRST_ROW,
    "a table of residuals": rb'frame(?=,.* stretch"?\r?\n)' + _REST_OF_HEADER,
    JOINT_CSV: rb"(?:frame|time)(?=[,\r\n])(?!.*/position[,\r\n])" + _REST_OF_HEADER,
    "a Unitree clip": rb"-?\d+\.\d{6}" + _CELLS,
    "a table of scores": rb"(?:\xef\xbb\xbf)?clip,output,",
    "a mapping": rb"version: \d+\r?\n(?:unit: \w+\r?\n)?\r?\n# ",
    CALIBRATION: rb"# Servo calibration by pose2robo\r?\n",
    MADE_UP_CALIBRATION: rb"# Made-up calibration by pose2robo\b",
    "a header of pulse widths": rb"// Exported by pose2robo\b",
    "a file of pulse widths": rb"(?s)<.{3}>[<\n].*\n\Z",
    "a play_motion2 file": rb'(?s)/\*\*:.*description: "Exported by pose2robo"\s*\Z',
    "an expanded URDF": rb"(?s).*" + URDF_LABEL.encode() + rb"\s*\Z",
    "an exported .npz file": rb"(?s)PK.{28}fps\.npy(?=.*(joint|dof)_names\.npy).*body_names\.npy",
    "a Blender extension": rb"(?s)PK(?=.*blender_manifest\.toml).*pose2robo_ros/",
    "a plot": rb"(?s)(?:\x89PNG|%PDF|<\?xml.{0,400}<svg).*[Mm]atplotlib",
}


def require_replaceable(path: str | os.PathLike[str], kinds: Collection[str] | None = None) -> None:
    """Raise InputError if `path` is a read-only file, or holds anything but one of these kinds."""
    if not os.path.isfile(path):
        return
    require_not_read_only(path)
    if kinds is not None and os.path.getsize(path):
        found = kind_of(path)
        if found not in kinds:
            raise _other_kind(path, found)


def require_not_read_only(path: str | os.PathLike[str]) -> None:
    # Renaming a draft over a file ignores the file's permissions, and so does root.
    if not os.stat(path).st_mode & 0o222 or not os.access(path, os.W_OK):
        raise InputError(f"{path}: is read-only, so it is not replaced; choose another name")


def require_same_kind(path: str | os.PathLike[str], draft: Path) -> None:
    """Raise InputError if `path` holds another kind of file than the finished `draft`."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    found = kind_of(path)
    # Formats that carry no label of ours, such as a dump or a JPEG, go by their first bytes.
    if found != kind_of(draft) or (found is None and _signature(path) != _signature(draft)):
        raise _other_kind(path, found)


def kind_of(path: str | os.PathLike[str]) -> str | None:
    """Return which of our outputs a file is, in words, or None."""
    ends = ends_of(path)
    return next((kind for kind, pattern in _KINDS.items() if re.match(pattern, ends)), None)


def ends_of(path: str | os.PathLike[str]) -> bytes:
    """Return a file without its middle, if it is large."""
    with open(path, "rb") as file:
        start = file.read(_ENDS_BYTES)
        file.seek(max(len(start), os.path.getsize(path) - _ENDS_BYTES))
        return start + file.read()


def _signature(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    return start[:2] if start.startswith(b"\x1f\x8b") else start  # gzip's flags vary


def _other_kind(path: str | os.PathLike[str], found: str | None) -> InputError:
    what = (
        "no earlier output of this kind"
        if found is None
        else f"{found}, not an output of this kind"
    )
    return InputError(
        f"{path}: exists and is {what}, so it is not replaced; choose another name, or remove it"
    )
