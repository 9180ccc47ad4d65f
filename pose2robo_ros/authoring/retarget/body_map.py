"""The map that says which bone, joint or link is which part of the body."""

from __future__ import annotations

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from ...formats.base.atomic import replacing
from ...formats.base.yaml_file import read_yaml
from ...model.errors import needs
from .human_bones import HUMAN_PARTS
from .robot_parts import ROBOT_PARTS

VERSION = 1
_NOTES = {
    "human": "The bone that begins at each joint: the knee's is the shin.",
    "robot": "The joint at each hip, knee, ankle, shoulder, elbow and wrist, and the link of each\n"
    "# foot, hand and head. Every joint that leads to one of those links follows the person.",
    "hold": "Joints that stay at a position (rad, m), such as `waist_roll: 0`.",
    "srdf": "A MoveIt SRDF: the pairs of links that it disables may touch.",
}


@dataclass(frozen=True)
class BodyMap:
    """The bones, joints and links of the body's parts. Those left out are found automatically."""

    human: dict[str, str] = field(default_factory=dict)
    robot: dict[str, str] = field(default_factory=dict)
    hold: dict[str, float] = field(default_factory=dict)
    srdf: str | None = None


def read_body_map(path: str | PathLike[str] | None) -> BodyMap:
    """Read a body map, or return an empty one for None. Raises InputError."""
    if path is None:
        return BodyMap()
    top = read_yaml(path)
    if "joints" in top.entries():
        raise top.error(
            "this mapping is for an exact solve; `pose2robo map --retarget` writes one for "
            "retargeting"
        )
    keys = top.entries(("version", *_NOTES))
    if "version" in keys and keys["version"].number() != VERSION:
        raise keys["version"].error(f"this release reads version {VERSION}; upgrade pose2robo_ros")
    human = keys["human"].entries(HUMAN_PARTS) if "human" in keys else {}
    robot = keys["robot"].entries(ROBOT_PARTS) if "robot" in keys else {}
    hold = keys["hold"].entries() if "hold" in keys else {}
    srdf = None
    if "srdf" in keys and keys["srdf"].value:
        srdf = str(Path(path).absolute().parent / keys["srdf"].text())
    return BodyMap(
        {part: name.text() for part, name in human.items()},
        {part: name.text() for part, name in robot.items()},
        {joint: position.number() for joint, position in hold.items()},
        srdf,
    )


def save_body_map(body_map: BodyMap, path: str | PathLike[str]) -> None:
    """Write a body map as YAML. Raises InputError."""
    with needs("standalone", "writing YAML"):
        import yaml

    text = f"version: {VERSION}\n"
    for key, note in _NOTES.items():
        section = {key: getattr(body_map, key)}
        if section[key] is None:
            continue
        text += f"\n# {note}\n" + yaml.safe_dump(section, sort_keys=False, allow_unicode=True)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
