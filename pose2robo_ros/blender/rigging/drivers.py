"""Drivers from one joint's bone to another's, which Blender evaluates with scripts disabled."""

from __future__ import annotations

from typing import Any

from ...model.robot.model import Axis


def channel_of(axis: Axis) -> str:
    """Name the pose bone's property that holds this axis's value."""
    return "location" if axis.slides else "rotation_euler"


def follow_joint(curve: Any, bone: str, axis: Axis) -> None:
    """Give a driver's curve the variable `leader`: the value of this bone's joint, after IK."""
    variable = curve.driver.variables.new()
    variable.name = "leader"
    variable.type = "TRANSFORMS"
    target = variable.targets[0]
    target.id = curve.id_data
    target.bone_target = bone
    target.transform_type = "LOC_Y" if axis.slides else "ROT_Y"
    target.transform_space = "LOCAL_SPACE"


def make_plain(curve: Any) -> None:
    """Empty a new driver's curve, whose two default keys would snap values near 0 and 1."""
    for modifier in curve.modifiers[:]:
        curve.modifiers.remove(modifier)
    curve.keyframe_points.clear()
