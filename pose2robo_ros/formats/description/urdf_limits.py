"""A URDF joint's limits, from <limit>, <safety_controller> and <ros2_control>."""

from __future__ import annotations

from dataclasses import replace
from math import inf

from ...model.errors import InputError, warn
from ...model.robot.parts import JointLimits
from ..base.xml_file import Element

LARGEST_NUMBER = 1e12  # beyond any robot, and small enough that products of a few stay finite
_UNKNOWN_SIZES = (0.0, -1.0)  # CAD exporters write 0, and converters from SDFormat -1


def command_interfaces(top: Element) -> dict[str, list[Element]]:
    """Collect each joint's <command_interface> elements, from all <ros2_control> systems."""
    interfaces: dict[str, list[Element]] = {}
    for system in top.all("ros2_control"):
        for joint in system.all("joint"):
            name = joint.attributes.get("name", "").strip()
            interfaces.setdefault(name, []).extend(joint.all("command_interface"))
    return interfaces


def joint_limits(joint: Element, kind: str, interfaces: list[Element]) -> JointLimits:
    """Read a joint's limits, narrowed by its command interfaces. Raises InputError."""
    limit = joint.first("limit")
    limits = JointLimits(
        velocity=_size(limit, "velocity"),
        acceleration=min(_size(limit, "acceleration"), _size(limit, "deceleration")),
        jerk=_size(limit, "jerk"),
        effort=_size(limit, "effort"),
    )
    if kind in ("revolute", "prismatic"):
        lower, upper = _position_range(joint, kind)
        limits = replace(limits, lower=lower, upper=upper)
    for interface in interfaces:
        limits = _tightened(limits, interface)
    return limits


def _size(limit: Element, attribute: str) -> float:
    """Read a rate or effort limit, which is infinite if it is unknown."""
    value = limit.number(attribute, inf)
    if attribute == "deceleration":  # which some write with its sign
        return abs(value) or inf
    if value in _UNKNOWN_SIZES:
        return inf
    if value < 0:
        warn(f'{limit.place}: {attribute}="{value:g}" is taken as {-value:g}; remove the sign')
    return abs(value)


def _position_range(joint: Element, kind: str) -> tuple[float, float]:
    name = joint.required("name")
    limit = joint.first("limit")
    if not limit:
        raise joint.error(f'joint "{name}" is {kind} and has no <limit>; add one')
    lower = limit.number("lower", 0.0)
    upper = limit.number("upper", 0.0)
    if lower > upper or lower > LARGEST_NUMBER or upper < -LARGEST_NUMBER:
        raise limit.error(
            f'joint "{name}": lower {lower:g} to upper {upper:g} leaves it no position; '
            "swap or correct them"
        )
    soft = joint.first("safety_controller")
    soft_lower = max(lower, soft.number("soft_lower_limit", -inf))
    soft_upper = min(upper, soft.number("soft_upper_limit", inf))
    if soft_lower < soft_upper:  # exporters write 0 and 0 for "none"
        return soft_lower, soft_upper
    return lower, upper


def _tightened(limits: JointLimits, interface: Element) -> JointLimits:
    """Narrow a joint's limits by a ros2_control command interface, which cannot widen them."""
    kind = interface.attributes.get("name", "")
    low = _bound(interface, "min", -inf)
    high = _bound(interface, "max", inf)
    if kind == "position":
        limits = replace(limits, lower=max(limits.lower, low), upper=min(limits.upper, high))
        if limits.lower > min(limits.upper, LARGEST_NUMBER) or high < -LARGEST_NUMBER:
            raise interface.error(
                f"min {low:g} and max {high:g} leave the joint no position inside its "
                "<limit>; correct one of them"
            )
    elif kind in ("velocity", "acceleration", "jerk", "effort"):
        size = min(abs(low) or inf, abs(high) or inf, getattr(limits, kind))
        limits = replace(limits, **{kind: size})
    return limits


def _bound(interface: Element, name: str, default: float) -> float:
    for parameter in interface.all("param"):
        if parameter.attributes.get("name") == name:
            try:
                return replace(parameter, attributes={name: parameter.text}).number(name, default)
            except InputError:  # released descriptions have such slips as {2*pi}
                warn(f'{parameter.place}: ignoring {name} "{parameter.text[:40]}": not a number')
    return default
