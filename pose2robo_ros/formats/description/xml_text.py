"""Write the XML elements of a URDF as text."""

from __future__ import annotations

import html
from collections.abc import Iterable

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import matrix_to_rpy
from ...model.robot.mechanics import Coupling, Loop

_DECIMALS = 14  # drops the rounding noise of a rotation, and nothing else


def element(tag: str, children: Iterable[str] = (), /, **attributes: object) -> str:
    """Write one element. An attribute is text, a number, numbers, or None to leave it out."""
    written = "".join(
        f' {name}="{_value(value)}"' for name, value in attributes.items() if value is not None
    )
    inside = "\n".join(children).replace("\n", "\n  ")
    if not inside:
        return f"<{tag}{written}/>"
    return f"<{tag}{written}>\n  {inside}\n</{tag}>"


def _value(value: object) -> str:
    if isinstance(value, str):
        return html.escape(value)
    return " ".join(f"{number + 0.0:.15g}" for number in np.ravel(np.asarray(value, dtype=float)))


def origin(matrix: Array) -> str:
    """Write a transform (4, 4) as an <origin>."""
    rpy = matrix_to_rpy(matrix[:3, :3])
    return element("origin", xyz=matrix[:3, 3].round(_DECIMALS), rpy=rpy.round(_DECIMALS))


def loop_element(loop: Loop) -> str:
    """Write a <loop> of the <pose2robo> element."""
    ends = {"link1": loop.link1, "xyz1": loop.point1, "link2": loop.link2, "xyz2": loop.point2}
    return element("loop", name=loop.name, **ends)


def coupling_element(coupling: Coupling) -> str:
    """Write a <coupling> of the <pose2robo> element."""
    terms = [element("term", joint=name, coefficients=each) for name, each in coupling.terms]
    return element("coupling", terms, joint=coupling.joint)
