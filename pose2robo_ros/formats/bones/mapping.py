"""Mapping and rest-pose files."""

from __future__ import annotations

import json
from collections import abc
from os import PathLike

from ...model.errors import InputError
from ...model.mapping import (
    ROOT_COLUMNS,
    Alignment,
    ExactJoint,
    HeldJoint,
    JointEntry,
    ProjectedJoint,
    PropertyJoint,
    RigMapping,
    Root,
)
from ..base.fields import Field
from ..base.yaml_file import read_yaml
from .mapping_linkages import SECTIONS, read_linkages

VERSION = 1
_REST_EXAMPLE = """'{"elbow": 1.57}'"""
_AXIS_KEYS = ("reference_i", "active_j", "normal_k")
_PROJECTION_KEYS = ("name", "base_bone", "target_bone", *_AXIS_KEYS)


def read_mapping(path: str | PathLike[str]) -> RigMapping:
    """Read a mapping file. Raises InputError with the file and the line."""
    return _mapping(read_yaml(path), str(path))


def mapping_from_data(data: object, source: str) -> RigMapping:
    """Read a mapping from plain data, as a dump's header carries it. Raises InputError."""
    return _mapping(Field.wrap(data, source), source)


def read_rest(rest: str | PathLike[str] | abc.Mapping[str, float]) -> dict[str, float]:
    """Read joint positions by name, in rad or m. Raises InputError.

    `rest` is a YAML file, a dictionary, or the JSON text that the solver's messages print.
    """
    if isinstance(rest, abc.Mapping):
        return _positions(Field.wrap(dict(rest), "`rest=`"))
    text = str(rest)
    if not (text.startswith("{") and text.endswith("}")):
        return _positions(read_yaml(rest))
    try:
        return _positions(Field.wrap(json.loads(text), "`rest=`"))
    except ValueError as error:
        raise InputError(
            f"`rest=`: {text} is not valid JSON ({error}); write it as {_REST_EXAMPLE}, with both "
            "kinds of quotes, or save it in a YAML file"
        ) from error


def _positions(field: Field) -> dict[str, float]:
    return {name: value.number() for name, value in field.entries().items()}


def _mapping(top: Field, source: str) -> RigMapping:
    version = top.entries().get("version")
    if version and version.number() != VERSION:
        raise version.error(
            f"mapping version {version.value}, but this release reads {VERSION}; "
            "upgrade pose2robo_ros"
        )
    keys = top.entries(("version", "unit", "root", "joints", "alignment", "rest", *SECTIONS))
    if not keys.keys() - {"version"}:
        raise top.error("the mapping is empty; give it `joints` or a `root`")
    joints: dict[str, JointEntry] = {}
    for item in keys["joints"].items() if "joints" in keys else ():
        joint = _joint(item)
        if joint.name in joints:
            first = joints[joint.name].place
            raise item.error(f'duplicate joint "{joint.name}", first at {first}; rename one')
        joints[joint.name] = joint
    return RigMapping(
        tuple(joints.values()),
        _root(keys["root"]) if "root" in keys and keys["root"].value is not None else None,
        keys["unit"].choice(("radian", "degree")) if "unit" in keys else "radian",
        _alignment(keys["alignment"]) if "alignment" in keys else None,
        _positions(keys["rest"]) if "rest" in keys else None,
        source,
        read_linkages(keys),
    )


def _joint(item: Field) -> JointEntry:
    keys = item.entries(required=("name",))
    name = keys["name"].text()
    try:
        if "bone" in keys:
            item.entries(("name", "bone"))
            return ExactJoint(name, keys["bone"].text(), item.place)
        if "hold" in keys:
            item.entries(("name", "hold"))
            return HeldJoint(name, keys["hold"].number(), item.place)
        if "property" in keys:
            item.entries(("name", "property", "scale", "offset"))
            numbers = {key: keys[key].number() for key in ("scale", "offset") if key in keys}
            return PropertyJoint(name, keys["property"].text(), **numbers, place=item.place)
        return _projected_joint(name, item)
    except InputError as error:
        raise InputError(f'{error} (joint "{name}")') from None


def _projected_joint(name: str, item: Field) -> ProjectedJoint:
    optional = ("initial_angle_deg", "reverse", "threshold_deg")
    other_kinds = ("bone", "hold", "property")  # listed so that a misspelt one is suggested
    keys = item.entries(_PROJECTION_KEYS + optional + other_kinds, _PROJECTION_KEYS)
    i, j, k = (keys[key].choice(("X", "Y", "Z")) for key in _AXIS_KEYS)
    return ProjectedJoint(
        name,
        keys["base_bone"].text(),
        keys["target_bone"].text(),
        i,
        j,
        k,
        keys["initial_angle_deg"].number() if "initial_angle_deg" in keys else 0.0,
        keys["reverse"].flag() if "reverse" in keys else False,
        keys["threshold_deg"].number() if "threshold_deg" in keys else 180.0,
        item.place,
    )


def _positive(field: Field) -> float:
    if field.number() <= 0:
        raise field.error(f"{field.key} must be above 0")
    return field.number()


def _root(field: Field) -> Root:
    allowed = ("bone", "euler_correction_deg", "columns", "link", "travel_scale")
    keys = field.entries(allowed, ("bone",))
    link = keys["link"].text() if "link" in keys else None
    correction = keys.get("euler_correction_deg")
    if link and correction:
        raise correction.error("a root with a `link` takes no Euler correction; remove one of them")
    columns: tuple[str, ...] = ROOT_COLUMNS
    if "columns" in keys:
        columns = tuple(item.text() for item in keys["columns"].items())
        if len(columns) != 7 or len(set(columns)) != 7:
            raise keys["columns"].error(
                "columns must be 7 different names: x, y, z, qx, qy, qz, qw"
            )
    return Root(
        None if link and keys["bone"].value is None else keys["bone"].text(),
        correction.numbers(3) if correction else (0.0, 0.0, 0.0),
        columns,
        link,
        _positive(keys["travel_scale"]) if "travel_scale" in keys else 1.0,
        field.place,
    )


def _alignment(field: Field) -> Alignment:
    keys = field.entries(("turn_deg", "scale", "offset"))
    return Alignment(
        keys["turn_deg"].numbers(3) if "turn_deg" in keys else None,
        _positive(keys["scale"]) if "scale" in keys else None,
        keys["offset"].numbers(3) if "offset" in keys else None,
    )
