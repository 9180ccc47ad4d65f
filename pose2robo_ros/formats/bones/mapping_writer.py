"""A mapping as plain data, and as YAML for a person to edit."""

from __future__ import annotations

from dataclasses import fields
from os import PathLike
from typing import Any

from ...model.errors import needs
from ...model.mapping import RigMapping
from ..base.atomic import replacing
from .mapping import VERSION

_NOTES = {
    "alignment": "How the robot lies in the armature: an XYZ Euler, units per metre, its origin.",
    "rest": "Joint positions (rad, m) when the armature is at rest; the others are 0.",
    "root": "The bone that carries the robot's base; null is the armature object.",
    "joints": "Joints that name one bone share its motion. `hold: VALUE` keeps a joint still.",
}


def _changed_fields(entry: Any) -> dict[str, Any]:
    values = {
        field.name: getattr(entry, field.name)
        for field in fields(entry)
        if field.compare and getattr(entry, field.name) != field.default
    }
    return {key: _as_lists(value) for key, value in values.items()}


def _as_lists(value: Any) -> Any:
    return list(map(_as_lists, value)) if isinstance(value, tuple) else value


def mapping_to_data(mapping: RigMapping) -> dict[str, Any]:
    """Convert a mapping to the plain data that `mapping_from_data` reads. Defaults are left out."""
    data: dict[str, Any] = {"version": VERSION, "unit": mapping.unit}
    if mapping.alignment is not None:
        data["alignment"] = _changed_fields(mapping.alignment)
    if mapping.rest is not None:
        data["rest"] = dict(mapping.rest)
    if mapping.root is not None:
        data["root"] = _changed_fields(mapping.root)
    if stated := mapping.linkages:
        data["loops"] = [_changed_fields(loop) for loop in stated.loops]
        data["driven"] = list(stated.driven)
        data["differentials"] = [_changed_fields(each) for each in stated.differentials]
    data["joints"] = [_changed_fields(joint) for joint in mapping.joints]
    return data


def write_mapping(mapping: RigMapping, path: str | PathLike[str]) -> None:
    """Write a mapping as YAML, with a comment above each section.

    Args:
        mapping: A `RigMapping`, such as `solve_dump(...).mapping`.
        path: The file to write.

    Raises:
        InputError: If it cannot be written.
    """
    with needs("standalone", "writing YAML"):
        import yaml

    parts = []
    for key, value in mapping_to_data(mapping).items():
        note = f"\n# {_NOTES[key]}\n" if key in _NOTES else ""
        flow = None if key in _NOTES else False
        style = {"sort_keys": False, "allow_unicode": True, "width": 200}
        parts.append(note + yaml.safe_dump({key: value}, default_flow_style=flow, **style))  # type: ignore[call-overload]
    with replacing(path) as draft:
        draft.write_text("".join(parts), encoding="utf-8")
