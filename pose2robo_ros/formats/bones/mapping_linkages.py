"""The sections of a mapping file that state linkages: `loops`, `driven` and `differentials`."""

from __future__ import annotations

import numpy as np

from ...model.mapping import Differential, StatedLinkages, StatedLoop
from ..base.fields import Field

SECTIONS = ("loops", "driven", "differentials")


def read_linkages(keys: dict[str, Field]) -> StatedLinkages | None:
    """Read those sections from a mapping's top level, if it has any. Raises InputError."""
    present = [keys[name] for name in SECTIONS if name in keys]
    if not present:
        return None
    items = {name: keys[name].items() if name in keys else [] for name in SECTIONS}
    return StatedLinkages(
        loops=tuple(map(_loop, items["loops"])),
        driven=tuple(item.text() for item in items["driven"]),
        differentials=tuple(map(_differential, items["differentials"])),
        place=keys.get("driven", present[0]).place,
    )


def _loop(item: Field) -> StatedLoop:
    allowed = ("name", "link1", "link2", "xyz1", "xyz2", "axis", "weld")
    keys = item.entries(allowed, required=("link1", "link2"))
    vectors = {name: keys[name].numbers(3) for name in ("xyz1", "xyz2", "axis") if name in keys}
    if "axis" in vectors and not any(vectors["axis"]):
        raise keys["axis"].error("the axis is zero; give the hinge's direction in link1")
    origin = (0.0, 0.0, 0.0)
    return StatedLoop(
        keys["link1"].text(),
        keys["link2"].text(),
        xyz1=vectors.get("xyz1", origin),
        # With no point given, the two links are frames that meet.
        xyz2=vectors.get("xyz2", None if "xyz1" in vectors else origin),
        axis=vectors.get("axis"),
        weld="weld" in keys and keys["weld"].flag(),
        name=keys["name"].text() if "name" in keys else "",
        place=item.place,
    )


def _differential(item: Field) -> Differential:
    keys = item.entries(("joints", "motors", "ratios"), required=("joints", "motors"))
    joints = tuple(each.text() for each in keys["joints"].items())
    motors = tuple(each.text() for each in keys["motors"].items())
    count = len(joints)
    if not count or len(motors) != count or len({*joints, *motors}) != 2 * count:
        raise item.error("a differential needs as many `motors` as `joints`, all named differently")
    ratios = Differential.ratios
    if "ratios" in keys:
        ratios = tuple(row.numbers(count) for row in keys["ratios"].items())
    if len(ratios) != count or np.linalg.matrix_rank(ratios) < count:
        raise item.error(
            f"`ratios` needs a row of {count} numbers for each motor, and no row may follow from "
            "the others; each motor's position is its row times the joints' positions"
        )
    return Differential(joints, motors, ratios, item.place)
