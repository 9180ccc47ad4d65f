"""A URDF's closed loops, which the format itself cannot express.

They come from the frames that onshape-to-robot names `closing_*_1` and `closing_*_2`, and from our
own <pose2robo> element, which other tools ignore. docs/linkages.md describes both.
"""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np

from ...model.errors import suggest
from ...model.robot.mechanics import Coupling, Loop, Mechanics
from ..base.xml_file import Element
from .urdf_limits import LARGEST_NUMBER, command_interfaces

TAG = "pose2robo"
MAX_LOOPS = 256
_MAX_COEFFICIENTS = 8
# For a hinge, onshape-to-robot adds a second pair of frames along the axis, whose names end in _z.
_CLOSING_FRAME = re.compile(r"(?P<name>closing_.*)_(?P<end>[12])(?P<suffix>_z)?")
_ORIGIN = (0.0, 0.0, 0.0)


def read_mechanics(top: Element, links: Collection[str], joints: Collection[str]) -> Mechanics:
    """Read the loops, couplings, motors and contact exclusions of a <robot>. Raises InputError."""

    def stated(tag: str) -> list[Element]:
        return [element for block in top.all(TAG) for element in block.all(tag)]

    def joints_in(tag: str) -> frozenset[str]:
        return frozenset(_known(element, "joint", joints) for element in stated(tag))

    loops = [_loop(element, links) for element in stated("loop")]
    loops += _closing_frames(links, taken={link for e in loops for link in (e.link1, e.link2)})
    couplings = [_coupling(element, joints) for element in stated("coupling")]
    if len(loops) + len(couplings) > MAX_LOOPS:
        raise top.error(f"it has over {MAX_LOOPS} loops and couplings; is it the right file?")
    passive = joints_in("passive")
    disabled_pairs = frozenset(
        frozenset(_known(element, end, links) for end in ("link1", "link2"))
        for element in stated("disable_collisions")
    )
    return Mechanics(
        tuple(loops),
        tuple(couplings),
        driven=joints_in("driven") or _commanded_joints(top) - passive,
        passive=passive | {name for name in joints if "passive" in name.lower()},
        sprung=joints_in("sprung"),
        drawn=tuple(
            (_known(element, "joint", joints), _numbers(element, "position", 1)[0])
            for element in stated("drawn")
        ),
        disabled_pairs=disabled_pairs,
    )


def _known(element: Element, attribute: str, names: Collection[str]) -> str:
    name = element.required(attribute)
    if name not in names:
        raise element.error(f'<{element.tag}>: there is no "{name}"; {suggest(name, names)}')
    return name


def _numbers(element: Element, attribute: str, count: int) -> tuple[float, ...]:
    values = element.numbers(attribute, (0.0,) * count)
    if np.abs(values).max() > LARGEST_NUMBER:
        raise element.error(f"<{element.tag} {attribute}> must be finite, and of a real size")
    return values


def _loop(element: Element, links: Collection[str]) -> Loop:
    return Loop(
        element.required("name"),
        _known(element, "link1", links),
        _numbers(element, "xyz1", 3),
        _known(element, "link2", links),
        _numbers(element, "xyz2", 3),
    )


def _coupling(element: Element, joints: Collection[str]) -> Coupling:
    terms = []
    for term in element.all("term"):
        count = min(len(term.required("coefficients").split()), _MAX_COEFFICIENTS)
        terms.append((_known(term, "joint", joints), _numbers(term, "coefficients", count)))
    return Coupling(_known(element, "joint", joints), tuple(terms))


def _closing_frames(links: Collection[str], taken: Collection[str]) -> list[Loop]:
    """Pair the closing frames, but for those that a <loop> has already `taken`."""
    loops = []
    for link in links:
        found = _CLOSING_FRAME.fullmatch(link)
        if found and found["end"] == "1" and link not in taken:
            partner = f"{found['name']}_2{found['suffix'] or ''}"
            if partner in links:
                loops.append(Loop(found["name"], link, _ORIGIN, partner, _ORIGIN))
    return loops


def _commanded_joints(top: Element) -> frozenset[str]:
    """Find the joints that ros2_control can command, or that a <transmission> names."""
    commanded = {name for name, interfaces in command_interfaces(top).items() if interfaces}
    for transmission in top.all("transmission"):
        commanded |= {joint.attributes.get("name", "") for joint in transmission.all("joint")}
    return frozenset(commanded)
