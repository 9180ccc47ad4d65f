"""The lines of a dump, which are also the lines of the live socket."""

from __future__ import annotations

import json
from itertools import chain
from typing import Any

import numpy as np

from ...model.arrays import Array, frozen
from ...model.errors import InputError, suggest
from ...model.rig import (
    BoneFrames,
    FrameMarker,
    RestClues,
    RestSource,
    Rig,
    RigProperty,
    RotationRange,
)
from ..base.fields import Field

FORMAT = "pose2robo-dump"
VERSION = 1
MAX_LINE_BYTES = 4 << 20
MAX_BONES = 4096
MAX_PROPERTIES = 4096
LARGEST_NUMBER = 1e12
_MIN_VOLUME = 1e-30  # of a rest matrix: far below that of any real scale
IDENTITY = frozen(np.eye(3, 4))


def parse_object(line: bytes, place: str) -> dict[str, Any]:
    """Parse a line as a JSON object. Errors never quote the line, which may hold a token."""
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"{place}: the line is over {MAX_LINE_BYTES >> 20} MiB; is it a dump?")
    try:
        data = json.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{place}: not UTF-8 text; export the dump again") from None
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", "too deep or too long a value")
        raise InputError(
            f"{place}: cut off or not JSON ({problem}); a dump has one whole JSON object "
            "on each line, so export it again"
        ) from None
    if not isinstance(data, dict):
        raise InputError(f"{place}: each line of a dump is a JSON object; export it again")
    return data


def rig_from_header(data: dict[str, Any], source: str, place: str) -> Rig:
    """Return the rig that a header describes, without its `token`. Raises InputError."""
    if data.get("format") != FORMAT:
        raise InputError(f'{place}: not a dump header; a dump begins with {{"format": "{FORMAT}"')
    keys = Field.wrap(data, place, "the header").entries(required=("version",))
    if keys["version"].number() != VERSION:
        raise InputError(
            f"{place}: dump version {keys['version'].number():g}, but this release reads "
            f"{VERSION}; upgrade pose2robo_ros"
        )
    Field(keys, place, "the header").entries(required=("fps", "bones"))
    fps = keys["fps"].number()
    meters_per_unit = keys["meters_per_unit"].number() if "meters_per_unit" in keys else 1.0
    if not (1e-6 <= fps <= 1e6 and 1e-9 <= meters_per_unit <= 1e9):
        raise InputError(f"{place}: fps and meters_per_unit must be above 0, and of a real size")
    bones = [bone.entries(required=("name", "rest")) for bone in keys["bones"].items()]
    if not 0 < len(bones) <= MAX_BONES:
        raise InputError(f"{place}: {len(bones)} bones; a dump has 1 to {MAX_BONES}")
    names = tuple(bone["name"].text() for bone in bones)
    parents = _parents(names, [bone.get("parent") for bone in bones], place)
    rest = _matrices([bone["rest"] for bone in data["bones"]], names, "rest matrix", place)
    with np.errstate(divide="ignore"):  # a nearly flat matrix gets the error below
        volumes = np.linalg.det(rest[..., :3])
    for name, volume in zip(names, volumes, strict=True):
        if volume < _MIN_VOLUME:
            raise InputError(
                f'{place}: bone "{name}" has a flat or mirrored rest matrix; export again'
            )
    return Rig(
        names,
        parents,
        frozen(rest),
        fps,
        meters_per_unit,
        armature=str(data.get("armature") or ""),
        action=str(data.get("action") or ""),
        mapping=data.get("mapping"),
        source=source,
        markers=_markers(keys["markers"]) if "markers" in keys else (),
        properties=_properties(keys["properties"]) if "properties" in keys else (),
        clues={
            name: _clues(bone["clues"])
            for name, bone in zip(names, bones, strict=True)
            if "clues" in bone
        },
    )


def _clues(field: Field) -> RestClues:
    keys = field.entries(required=("source",))
    source = RestSource(keys["source"].choice([each.value for each in RestSource]))
    rows = [item.numbers(5) for item in keys["ranges"].items()] if "ranges" in keys else []
    ranges = tuple(RotationRange(row[:3], row[3], row[4]) for row in rows)
    surface = keys["surface"].numbers(16) if "surface" in keys else ()
    return RestClues(source, ranges, surface)


def _markers(field: Field) -> tuple[FrameMarker, ...]:
    markers = (item.entries(required=("name", "frame")) for item in field.items())
    return tuple(FrameMarker(each["name"].text(), each["frame"].number()) for each in markers)


def _properties(field: Field) -> tuple[RigProperty, ...]:
    if len(field.items()) > MAX_PROPERTIES:
        raise field.error(f"{len(field.items())} properties; a dump has {MAX_PROPERTIES} at most")
    found: dict[str, RigProperty] = {}
    for item in field.items():
        entries = item.entries(required=("name",))
        name = entries["name"].text()
        if name in found:
            raise field.error(f'two properties are named "{name}"; rename one')
        found[name] = RigProperty(name, "fraction" in entries and entries["fraction"].flag())
    return tuple(found.values())


def _parents(names: tuple[str, ...], fields: list[Field | None], place: str) -> tuple[int, ...]:
    index: dict[str, int] = {}
    for name in names:
        if name in index:
            raise InputError(f'{place}: two bones are named "{name}"; rename one')
        index[name] = len(index)
    parents = []
    for name, field in zip(names, fields, strict=True):
        parent = None if field is None or field.value is None else field.text()
        if parent is not None and parent not in index:
            hint = suggest(parent, names)
            raise InputError(f'{place}: bone "{name}" has the unknown parent "{parent}"; {hint}')
        parents.append(-1 if parent is None else index[parent])
    # Each pass doubles how far up the tree `above` looks. Only a cycle never reaches the top.
    above = np.array([*parents, -1])
    for _ in range(len(names).bit_length()):
        above = above[above]
    if above.max() >= 0:
        raise InputError(f'{place}: bone "{names[above.max()]}" is its own ancestor; export again')
    return tuple(parents)


def frame_from_line(data: dict[str, Any], rig: Rig, place: str) -> BoneFrames:
    """Parse one frame's line, as a batch of one. Raises InputError."""
    if "frame" not in data or not isinstance(data.get("pose"), list):
        raise InputError(f'{place}: a frame line needs "frame" and a "pose" list; export it again')
    number = data["frame"]
    if type(number) not in (int, float) or not abs(number) < LARGEST_NUMBER:
        raise InputError(f'{place}: "frame" must be a finite number; export the dump again')
    if len(data["pose"]) != len(rig.bone_names):
        raise InputError(
            f"{place}: frame {number:g} has {len(data['pose'])} bones, but the header has "
            f"{len(rig.bone_names)}; export the dump again"
        )
    world = data.get("world")
    rows = [*data["pose"], IDENTITY.ravel().tolist() if world is None else world]
    matrices = _matrices(rows, rig.bone_names, f"matrix at frame {number:g}", place)
    return BoneFrames(
        np.array([float(number)]),
        matrices[None, -1],
        matrices[None, :-1],
        _property_values(data.get("values"), rig, place),
        _turn_hints(data.get("turn_hints"), rig, place),
    )


def _property_values(row: object, rig: Rig, place: str) -> Array | None:
    if not rig.properties:
        return None
    values = _numbers([row], len(rig.properties))
    if values is None:
        raise InputError(
            f'{place}: "values" must be {len(rig.properties)} finite numbers, one for each of the '
            "header's properties; look for a broken driver, and export again"
        )
    return values[None]


def _turn_hints(rows: object, rig: Rig, place: str) -> Array | None:
    """Return the hints of all bones, from rows of a bone's index and its rotation vector."""
    if not rows:
        return None
    table = _numbers(rows, 4) if isinstance(rows, list) else None
    if table is None or not np.isin(table[::4], range(len(rig.bone_names))).all():
        raise InputError(
            f'{place}: each of "turn_hints" must be the index of a bone and 3 finite numbers; '
            "export the dump again"
        )
    table = table.reshape(-1, 4)
    hints = np.zeros((1, len(rig.bone_names), 3))
    hints[0, table[:, 0].astype(int)] = table[:, 1:]
    return hints


def _matrices(rows: list[Any], bones: tuple[str, ...], what: str, place: str) -> Array:
    """Parse rows of 12 finite numbers. A row beyond the bones is the armature object's."""
    values = _numbers(rows, 12)
    if values is None:
        bad = next(at for at, row in enumerate(rows) if _numbers([row], 12) is None)
        owner = f'bone "{bones[bad]}"' if bad < len(bones) else '"world"'
        raise InputError(
            f"{place}: {owner}: the {what} must be 12 finite numbers (no NaN); "
            "look for a zero scale or a broken driver, and export again"
        )
    return values.reshape(-1, 3, 4)


def _numbers(rows: list[Any], width: int) -> Array | None:
    """Return the rows end to end, or None unless each is `width` finite numbers."""
    try:
        if set(map(len, rows)) != {width}:
            return None
        flat = list(chain.from_iterable(rows))
        if not set(map(type, flat)) <= {float, int}:
            return None
        values = np.fromiter(flat, float, len(flat))
    except (TypeError, OverflowError):
        return None
    return values if np.abs(values).max() < LARGEST_NUMBER else None
