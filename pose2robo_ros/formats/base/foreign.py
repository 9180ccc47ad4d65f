"""Recognise common formats that we do not read, and say how to convert each."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ...model.errors import InputError
from .text import encoding_of, reading

LEROBOT_CURE = "give each joint a column, named as LeRobot's meta/info.json names it"
_THROUGH_BLENDER = "import it into Blender, and save a .blend file"
_AS_CSV = "write its times and joint positions to a CSV"
_FOREIGN = (
    ((".urdf", ".xacro", ".srdf", ".xml"), "a robot's description", "give a URDF as `robot=`"),
    ((".xlsx", ".xls", ".ods", ".numbers"), "a workbook", "save the sheet as CSV"),
    ((".bag",), "a ROS 1 bag", "convert it with `rosbags-convert`, or use `rostopic echo -b -p`"),
    ((".parquet",), "a Parquet table", _AS_CSV),
    ((".h5", ".hdf5"), "an HDF5 file", _AS_CSV),
    ((".mat",), "a MATLAB file", _AS_CSV),
    ((".npy",), "a NumPy array that is not a person's (frames, joints, 3)", _AS_CSV),
    ((".pt", ".pth"), "a PyTorch file without SMPL's parameters", _AS_CSV),
    ((".c3d", ".trc"), "a recording of optical markers", "solve it to a skeleton, and save BVH"),
    ((".amc", ".asf"), "Acclaim motion capture", "convert it to BVH"),
    ((".dae", ".abc", ".usd", ".usda", ".usdc", ".usdz", ".vmd"), "a 3D scene", _THROUGH_BLENDER),
    ((".ma", ".mb", ".max", ".c4d"), "another animation program's scene", "export FBX or glTF"),
    ((".stl", ".obj", ".ply"), "a mesh", "name the animation"),
    ((".mp4", ".mov", ".avi", ".webm", ".gif"), "a video", "name the animation"),
    ((".zip", ".tar", ".tgz", ".7z", ".rar", ".zstd", ".zst"), "an archive", "unpack it"),
)
_LIST_OF_NUMBERS = r"""(?:^|[,;\t])"?[\[(] *[-+]?\d[-+.eE\d]*,? +[-+]?\d"""
# Tables that hold joint positions, but not in a column for each joint: how their first lines look,
# what they are, and the cure.
_OTHER_TABLES = (
    (
        rf"\A.*\b(action|observation\.state)\b.*\n.*{_LIST_OF_NUMBERS}",
        "LeRobot's episode, with a list of numbers in each cell",
        LEROBOT_CURE,
    ),
    (
        rf"\A.*\b(joint_)?positions?\b.*\n.*{_LIST_OF_NUMBERS}",
        "its positions are a list of numbers in one cell",
        "give each joint a column with its name, or read the bag that it was made from",
    ),
    (
        r"""\A(?=(.*[,;\t])?[ "]*(name|joint|joint_name)[ "]*[,;\t\n]).*\bposition""",
        "its joints are named in a column, not in the header",
        "give each joint a column with its name and each time one row, as a pivot table does",
    ),
    (
        r"\A\W*(__)?time\W+/.*\n(.*\n){0,9}.*,,",
        "PlotJuggler's export, with no column such as /joint_states/elbow/position",
        "export a topic of joint states",
    ),
)
_HEADER_BYTES = 1 << 16
_GZIP = b"\x1f\x8b"
_BLANKS_AND_MARKS = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"


def refuse_unless_dump(path: str | os.PathLike[str], known_suffixes: list[str]) -> None:
    """Raise InputError for a file with an unknown suffix, unless it begins as a dump does."""
    start = _first_bytes(path).lstrip(_BLANKS_AND_MARKS)
    if not start or start.startswith((b"{", _GZIP)):
        return
    suffix = Path(path).suffix.lower()
    for suffixes, kind, cure in _FOREIGN:
        if suffix in suffixes:
            raise InputError(f"{path}: {kind}, which pose2robo does not read as a motion; {cure}")
    raise InputError(
        f"{path}: not a format that pose2robo reads; it knows a motion by the ending of its name: "
        f"{', '.join(known_suffixes)}"
    )


def refuse_other_table(path: str | os.PathLike[str]) -> None:
    """Raise InputError, naming the layout, if a table has a known one that we do not read."""
    text = first_text(path)
    for pattern, kind, cure in _OTHER_TABLES:
        if re.search(pattern, text, re.IGNORECASE | re.MULTILINE):
            raise InputError(f"{path}: {kind}; {cure}")


def first_text(path: str | os.PathLike[str]) -> str:
    """Return enough of a text file to hold its header, with plain line ends."""
    start = _first_bytes(path)
    return "\n".join(start.decode(encoding_of(start), "replace").splitlines())


def _first_bytes(path: str | os.PathLike[str]) -> bytes:
    if not os.path.isfile(path):
        return b""  # a pipe can be read only once, and a missing file is the reader's to report
    with reading(path), open(path, "rb") as file:
        return file.read(_HEADER_BYTES)
