"""Name the outputs of several clips that go into one folder."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from ..formats.base.atomic import writing
from ..formats.base.options import File
from ..model.errors import InputError


def is_folder(output: File) -> bool:
    """Return whether an output is a folder already, or its name asks for one."""
    return os.fspath(output).endswith(("/", os.sep)) or os.path.isdir(output)


def make_folder(output: File) -> Path:
    """Create the folder for several outputs. Raises InputError if its name is plainly a file's."""
    if os.fspath(output).lower().endswith(".csv") and not is_folder(output):
        raise InputError(f"{output}: several clips need a folder to write to, not a file")
    with writing(output):
        os.makedirs(output, exist_ok=True)
    return Path(output)


def output_names(
    clips: Mapping[str, Path], suffix: str = ".csv", taken: Collection[str] = ()
) -> dict[str, str]:
    """Return a different name inside the output folder for each clip.

    `clips` maps each clip's path to its place, such as `day1/walk.bvh`, which gives
    `day1/walk.csv`. Where that is another clip's too, or is `taken`, the name of the clip's folder
    goes before it, then its format after it, and at last a number. Letter case tells no names
    apart, as on Windows and macOS.
    """
    choices = {clip: _choices(clip, place) for clip, place in clips.items()}
    used = {name.casefold() for name in taken}
    names = {}
    while choices:
        wishes = {clip: stems.pop(0) + suffix for clip, stems in choices.items()}
        counts = Counter(name.casefold() for name in wishes.values())
        for clip, name in wishes.items():
            is_contested = counts[name.casefold()] > 1 or name.casefold() in used
            if is_contested and choices[clip]:
                continue
            names[clip] = _numbered(name, suffix, used)
            used.add(names[clip].casefold())
            del choices[clip]
    return {clip: names[clip] for clip in clips}


def _choices(clip: str, place: Path) -> list[str]:
    """Return a clip's names without their suffix, the plainest first."""
    place = place.with_name(place.name.removesuffix(".gz") or place.name)
    folder = Path(clip).resolve().parent.name
    stems = (place.stem, f"{folder}_{place.stem}", f"{folder}_{place.name}")
    return [(place.parent / stem).as_posix() for stem in stems]


def _numbered(name: str, suffix: str, used: Collection[str]) -> str:
    stem = name.removesuffix(suffix)
    number = 1
    while name.casefold() in used:
        number += 1
        name = f"{stem}_{number}{suffix}"
    return name
