"""The table of the formats that hold a motion, and the choice of one for a file.

A new format is one new file and one line in `READERS`.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ..formats.base import signatures
from ..formats.base.foreign import first_text, refuse_unless_dump
from ..formats.base.options import BONE_OPTIONS, File, ReadOptions
from ..formats.base.text import reading
from ..model.git_lfs import refuse_lfs_pointer


@dataclass(frozen=True)
class Reader:
    """One format. Its function is imported on first use, so that no command pays for the others.

    Attributes:
        kind: What messages call such a file.
        suffixes: The endings of its name, with spaces between.
        function: `module:name`. One that gives joints is `(path, robot, **options) -> Motion`. One
            that gives `bones` is a context manager `(path, **options)` for a rig and its frames in
            chunks.
        takes: The fields of `ReadOptions` that the function has as keywords, with spaces between.
            Only those that the caller has set are passed.
        human: The bones are always a human's, so they are retargeted.
        begins: A regular expression for the file's first text, where formats share a suffix.
        holds: `module:name` of a function that tests the file, where binary formats share a suffix.
        recorded: It holds what a robot did.
    """

    kind: str
    suffixes: str
    function: str
    takes: str = ""
    bones: bool = False
    human: bool = False
    begins: str = ""
    holds: str = ""
    recorded: bool = False

    @property
    def options(self) -> set[str]:
        """All the options that have an effect on such a file."""
        return {*self.takes.split(), *(BONE_OPTIONS if self.bones else ())}

    def call(self, *arguments: object, options: ReadOptions) -> Any:
        keywords = {
            key: value for key, value in options.given().items() if key in self.takes.split()
        }
        return _imported(self.function)(*arguments, **keywords)

    def fits(self, path: File) -> bool:
        """Test whether a file is in this format, by its name and if need be its content."""
        if not Path(path).name.lower().endswith(tuple(self.suffixes.split())):
            return False
        if self.holds:
            return bool(_imported(self.holds)(path))
        return not self.begins or bool(re.search(self.begins, first_text(path)))


def _imported(function: str) -> Any:
    module, name = function.split(":")
    return getattr(import_module(f"..{module}", __package__), name)


_TEXT = ".csv .tsv .txt"
_BLENDER = "action scene armature progress"
_ARRAYS = "fps input_joint_order input_quaternion_order"
_TABLE = f"{_ARRAYS} degrees percent columns episode measured strict_unit"
_GLTF = ".gltf .glb .vrm .vrma"
_YAML = ".yaml .yml"


def _echo(suffixes: str, function: str, begins: str) -> Reader:
    return Reader("an echo of a topic", suffixes, function, begins=begins, recorded=True)


_DUMP = Reader("a dump", ".jsonl .jsonl.gz", "formats.bones.dump:open_dump", "progress", bones=True)
_BAG = Reader(
    "a rosbag", ".mcap .db3", "formats.recordings.bag:read_bag", "topic progress", recorded=True
)
# The first that fits is taken.
READERS = (
    _DUMP,
    _BAG,
    Reader("a .blend file", ".blend", "blender.headless:open_blend", _BLENDER, bones=True),
    Reader("an FBX file", ".fbx", "blender.headless:open_blend", _BLENDER, bones=True),
    Reader("a BVH file", ".bvh", "formats.bones.bvh:open_bvh", "progress", bones=True, human=True),
    Reader(
        "a glTF file", _GLTF, "formats.bones.gltf:open_gltf", "action scene progress", bones=True
    ),
    Reader(
        "PlotJuggler's CSV",
        _TEXT,
        "formats.recordings.plotjuggler:read_plotjuggler",
        "topic",
        begins=signatures.PLOTJUGGLER,
        recorded=True,
    ),
    _echo(_TEXT, "formats.recordings.topic_echo:read_ros1_echo", signatures.ROS1_CSV),
    _echo(_TEXT, "formats.recordings.topic_echo:read_ros2_echo", signatures.ROS2_CSV),
    _echo(f"{_TEXT} {_YAML}", "formats.recordings.topic_echo:read_yaml_echo", signatures.ROS_YAML),
    Reader("a CSV", _TEXT, "formats.tables.joint_csv:read_joint_csv", _TABLE),
    Reader(
        "a person's arrays",
        ".npz .npy .pkl .pickle .pt",
        "formats.bones.person_arrays:open_person_arrays",
        "action fps up body_model progress",
        bones=True,
        human=True,
        holds="formats.bones.person_arrays:holds_a_person",
    ),
    Reader("an .npz file", ".npz", "formats.learning.learning:read_npz", _ARRAYS),
    Reader("a pickle", ".pkl .pickle", "formats.learning.learning:read_pickle", _ARRAYS),
    Reader("a key file", _YAML, "authoring.keys.key_file:read_keys", "limits"),
)


def reader_for(path: File) -> Reader:
    """Choose a file's reader by its name. Raises InputError for a format that we do not read."""
    if os.path.isdir(path):
        return _BAG
    with reading(path):
        refuse_lfs_pointer(path)
    for reader in READERS:
        if reader.fits(path):
            return reader
    suffixes = dict.fromkeys(suffix for reader in READERS for suffix in reader.suffixes.split())
    refuse_unless_dump(path, list(suffixes))
    return _DUMP
