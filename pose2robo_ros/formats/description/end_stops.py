"""Read Franka's `position_based_velocity_limits`, from a URDF or from its limit file."""

from __future__ import annotations

from dataclasses import astuple
from math import isfinite

from ...model.errors import InputError
from ...model.robot.end_stops import EndStops
from ...model.robot.model import Robot
from ..base.fields import Field
from ..base.xml_file import parse_xml

END_STOP_KEY = "position_based_velocity_limits"
_KEYS = ("velocity_offset", "deceleration_limit")


def end_stops_in_urdf(robot: Robot) -> dict[str, EndStops]:
    """Read them for each joint of the URDF that has them. Raises InputError."""
    if END_STOP_KEY not in robot.xml:
        return {}
    stops = {}
    for joint in parse_xml(robot.xml, robot.source).all("joint"):
        for element in joint.all(END_STOP_KEY):
            limit = joint.first("limit")
            ends = [limit.number(end, 0.0) for end in ("lower", "upper")]
            rates = [element.number(key, 0.0) for key in _KEYS]
            if any(rates):  # a macro writes zeros for a robot that has no such limits
                stops[joint.required("name")] = _checked(EndStops(*ends, *rates), element.place)
    return stops


def end_stops_in_file(entry: Field) -> EndStops:
    """Read them from one joint's entry in Franka's `joint_limits.yaml`. Raises InputError."""
    values = entry.value["limit"].entries() | entry.value[END_STOP_KEY].entries(_KEYS)
    wanted = ("lower", "upper", *_KEYS)
    for key in wanted:
        if key not in values:
            raise entry.error(f"{END_STOP_KEY} needs {key}; add it")
    return _checked(EndStops(*(values[key].number() for key in wanted)), entry.place)


def _checked(stops: EndStops, place: str) -> EndStops:
    is_finite = all(map(isfinite, astuple(stops)))
    if not (is_finite and stops.deceleration > 0 and stops.velocity_offset >= 0):
        raise InputError(
            f"{place}: {END_STOP_KEY} needs a deceleration_limit above 0, and a velocity_offset "
            "of 0 or more; correct them"
        )
    return stops
