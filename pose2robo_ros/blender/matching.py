"""Fill the panel's mapping from a URDF, or from a rig built from one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..authoring.solve.solver import Solver
from ..model.errors import InputError
from ..model.robot.model import Robot
from ..model.robot.rig_tree import posable_joints
from . import session
from .description import convert_to_urdf, required_robot, source_format
from .rigging.rig_builder import build_rig
from .scene.clip import open_clip
from .scene.object_rest import store_rest
from .scene.rig_choice import NoRigError
from .settings import settings_of
from .stored import assembly_of, checked, joint_item, keep_armature, mapping_of, store_mapping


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
        solver = Solver(
            clip.rig,
            robot,
            mapping=checked(mapping_of(settings, clip.sampler.assembly)),
            sample=clip.sparse_frames(),
            force=settings.other_proportions,
        )
    store_mapping(settings, solver.mapping)
    held = sum(item.kind == "HELD" for item in settings.joints)
    total = len(settings.joints)
    line = session.phrase("Matched {found} of {total} joints", found=total - held, total=total)
    for each in (line, *solver.summary):
        session.state.say("INFO", each)


def on_new_description(scene: Any) -> None:
    """Convert and match the robot, once the user has chosen its file or its arguments."""
    _react(scene, expand)


def on_new_source(scene: Any) -> None:
    """Match the robot, once the user has chosen an armature."""
    _react(scene, _match_if_it_can)


def _react(scene: Any, reaction: Callable[[Any], None]) -> None:
    if session.state.working or not scene.pose2robo_ros.urdf:
        return
    session.state.messages.clear()
    with session.listening():
        reaction(scene)


def expand(scene: Any) -> None:
    """Turn the robot's description into a URDF if it is xacro or MJCF, and match it."""
    if source_format(settings_of(scene)):
        convert_to_urdf(settings_of(scene))
    _match_if_it_can(scene)


def _match_if_it_can(scene: Any) -> None:
    """Match the robot if there is a rig. A mapping that fits, or was projected, is kept."""
    settings = settings_of(scene)
    robot = required_robot(settings)
    if any(item.kind == "PROJECTED" for item in settings.joints):
        return
    try:
        with session.quietly():
            bones = {"", *assembly_of(scene).bones()}
    except NoRigError:
        session.state.say("INFO", session.phrase("There is no armature yet: press Build Rig"))
        return
    axes = posable_joints(robot)
    fits = all(item.name in axes and item.bone in bones for item in settings.joints)
    match(scene, afresh=not (fits and settings.root_bone in bones))


def set_rest_pose(scene: Any) -> None:
    """Take the pose that the rig's objects have now as their rest pose."""
    objects = [part.obj for part in assembly_of(scene).parts if part.is_bone]
    if not objects:
        raise InputError("the rig has only bones; use Blender's Apply Pose as Rest Pose on those")
    for obj in objects:
        store_rest(obj, obj.matrix_basis)
    settings_of(scene).use_alignment = False  # it was found for the rest pose before
    line = session.phrase("Stored the rest pose of {count} objects", count=len(objects))
    session.state.say("INFO", line)


def build(scene: Any, meshes: bool, ik: bool, knees: str) -> None:
    """Build a rig from the chosen URDF, and make it the panel's."""
    settings = settings_of(scene)
    robot = required_robot(settings)
    with session.busy():
        built = build_rig(robot, meshes=meshes, ik=ik, knees=knees)
        settings.armature = built.armature
        settings.action = None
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
            item.kind = "EXACT"
            item.bone = ""
        else:
            settings.joints.remove(index)
    settings.use_alignment = False
    if settings.root_link or settings.root_bone not in assembly_of(settings.id_data).bones():
        settings.root_bone = settings.root_link = ""
