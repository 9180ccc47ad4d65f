"""The pairs of links that a MoveIt SRDF says not to test for collision."""

from __future__ import annotations

from os import PathLike

from ..errors import listing, warn
from ..robot.model import Robot
from .text import read_text
from .urdf import MOST_BYTES
from .xml_file import parse_xml


def read_disabled_pairs(path: str | PathLike[str], robot: Robot) -> set[frozenset[str]]:
    """In MoveIt's order: disabled defaults, enabled pairs, disabled pairs. Raises InputError."""
    top = parse_xml(read_text(path, MOST_BYTES), str(path))
    if top.tag != "robot" or top.all("link"):
        raise top.error("an SRDF is a <robot> with <disable_collisions>; is it the right file?")
    if any(child.tag.startswith("xacro:") for child in top.children):
        raise top.error("this SRDF has xacro macros; expand it first, with: xacro FILE -o OUT.srdf")

    def pairs(tag: str) -> set[frozenset[str]]:
        return {frozenset(map(each.required, ("link1", "link2"))) for each in top.all(tag)}

    loners = {element.required("link") for element in top.all("disable_default_collisions")}
    by_default = {frozenset((loner, link)) for loner in loners for link in robot.links}
    named = pairs("disable_collisions")
    disabled = (by_default - pairs("enable_collisions")) | named
    known = {pair for pair in disabled if len(pair) == 2 and pair <= robot.links.keys()}
    if unknown := sorted(loners.union(*named) - robot.links.keys()):
        problem = f"{robot.source} has no links {listing(unknown)}"
        if not known:
            raise top.error(f"{problem}; give the SRDF that belongs to it")
        warn(f"{path}: {problem}; their pairs are left out")
    return known
