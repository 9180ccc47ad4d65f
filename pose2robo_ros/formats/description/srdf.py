"""The pairs of links that a MoveIt SRDF says not to test for collision."""

from __future__ import annotations

from os import PathLike

from ...model.errors import listing, warn
from ...model.robot.model import Robot
from .xacro_file import read_description


def read_disabled_pairs(path: str | PathLike[str], robot: Robot) -> set[frozenset[str]]:
    """Read the pairs of links that an SRDF disables. Raises InputError.

    Its rules apply in MoveIt's order: disabled defaults, enabled pairs, disabled pairs.
    """
    top = read_description(path, robot.xacro).top
    if top.tag != "robot" or top.all("link"):
        raise top.error("an SRDF is a <robot> with <disable_collisions>; is it the right file?")

    def pairs(tag: str) -> set[frozenset[str]]:
        return {frozenset(map(each.required, ("link1", "link2"))) for each in top.all(tag)}

    untested = {element.required("link") for element in top.all("disable_default_collisions")}
    by_default = {frozenset((one, link)) for one in untested for link in robot.links}
    named = pairs("disable_collisions")
    disabled = (by_default - pairs("enable_collisions")) | named
    known = {pair for pair in disabled if len(pair) == 2 and pair <= robot.links.keys()}
    if unknown := sorted(untested.union(*named) - robot.links.keys()):
        problem = f"{robot.source} has no links {listing(unknown)}"
        if not known:
            raise top.error(f"{problem}; give the SRDF that belongs to it")
        warn(f"{path}: {problem}; their pairs are left out")
    return known
