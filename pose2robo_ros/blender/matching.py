"""Fill the panel's mapping from a URDF, or from a rig built from one."""

from __future__ import annotations

from typing import Any

from ..robot.model import Robot
from ..solve.solver import Solver
from . import session
from .clip import open_clip
from .rig_builder import build_rig
from .settings import settings_of
from .stored import (
    armature_of,
    checked,
    joint_item,
    keep_armature,
    mapping_of,
    required_robot,
    store_mapping,
)


def match(scene: Any, afresh: bool) -> None:
    """Find what the panel leaves open. `afresh` first forgets the bones and the alignment."""
    settings = settings_of(scene)
    robot = required_robot(settings)
    if afresh:
        _forget(settings, robot, keep=("PROJECTED",))
    for name in robot.joint_names:  # listed even if the match fails, to take rest positions
        joint_item(settings, name)
    keep_armature(scene)
    with open_clip(scene) as clip:
        mapping = mapping_of(settings, clip.armature)
        sample, force = clip.glimpse(), settings.other_proportions
        found = Solver(
            clip.rig, robot, mapping=checked(mapping), sample=sample, force=force
        ).mapping
    store_mapping(settings, found)
    held = sum(item.kind == "HELD" for item in settings.joints)
    total = len(settings.joints)
    line = session.phrase("Matched {found} of {total} joints", found=total - held, total=total)
    session.state.say("INFO", line)


def on_new_source(scene: Any) -> None:
    """A URDF or an armature was chosen. A mapping that still fits, or was projected, is kept."""
    if session.state.working or not scene.pose2robo_ros.urdf:
        return
    session.state.messages.clear()
    with session.listening():
        settings = settings_of(scene)
        robot = required_robot(settings)
        if any(item.kind == "PROJECTED" for item in settings.joints):
            return
        if not any(each.type == "ARMATURE" for each in scene.objects):
            session.state.say("INFO", session.phrase("There is no armature yet: press Build Rig"))
            return
        bones = {"", *armature_of(scene).pose.bones.keys()}
        fits = all(item.name in robot.axes and item.bone in bones for item in settings.joints)
        match(scene, afresh=not (fits and settings.root_bone in bones))


def build(scene: Any, meshes: bool, ik: bool) -> None:
    """Build a rig from the chosen URDF, and make it the panel's."""
    settings = settings_of(scene)
    robot = required_robot(settings)
    with session.busy():
        built = build_rig(robot, meshes=meshes, ik=ik)
        settings.armature, settings.action = built.armature, None
    _forget(settings, robot, keep=())
    store_mapping(settings, built.mapping)
    for item in settings.joints:
        item.rest = 0.0
    for problem in built.problems:
        session.state.say("WARNING", problem)
    line = session.phrase("Built a rig with {count} joints", count=len(robot.joint_names))
    session.state.say("INFO", line)


def _forget(settings: Any, robot: Robot, keep: tuple[str, ...]) -> None:
    for index, item in reversed(list(enumerate(settings.joints))):
        if item.kind in keep:
            continue
        if item.name in robot.axes:
            item.kind, item.bone = "EXACT", ""
        else:
            settings.joints.remove(index)
    settings.use_alignment = False
    bones = settings.armature.pose.bones if settings.armature else ()
    if settings.root_link or settings.root_bone not in bones:
        settings.root_bone = settings.root_link = ""
