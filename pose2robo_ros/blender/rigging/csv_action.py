"""Import a joint CSV as a new action on the panel's rig."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...authoring.solve.bones import ARMATURE
from ...authoring.solve.rig_extras import property_index
from ...authoring.solve.solver import Solver
from ...formats.tables.joint_csv import read_joint_csv
from ...formats.tables.side_file import read_side_file
from ...model.arrays import Array
from ...model.errors import InputError, listing, warn
from ...model.geometry.transforms import interpolate_poses
from ...model.geometry.turns import TURN, wrapped
from ...model.mapping import PropertyJoint
from ...model.motion import Motion
from ...model.rig import Rig
from ...model.robot.limits import robot_limits
from ...model.robot.model import Robot
from ...trajectory.curve.jumps import wraps
from .. import session
from ..description import robot_of
from ..scene import actions
from ..scene.clip import open_clip
from ..scene.frame_range import time_stretch
from ..scene.object_rest import basis_at_rest, store_rest
from ..scene.rig_choice import is_armature
from ..scene.sampling import Sampler
from ..settings import settings_of
from ..stored import SOURCE, assembly_of, checked, mapping_of
from . import keying
from .bone_motion import Poser, root_pose, steps_by_bone
from .limb_switch import limbs_of, switch_path

LAST_FRAME = 1_048_574  # Blender's
_NOTICEABLE = 2e-3  # rad or m
_MAX_VERIFIED_FRAMES = 200
_SAME_RATE = 1e-6  # relative: Blender keeps a rate such as 29.97 in single precision
_FRAME_ROUNDING = 1e-6  # a motion that ends on a frame must not gain another


def import_csv(scene: Any, path: str, degrees: bool) -> None:
    settings = settings_of(scene)
    sampler = Sampler(assembly_of(scene), scene)
    robot = robot_of(settings)
    solver = Solver(sampler.rig, robot, mapping=checked(mapping_of(settings, sampler.assembly)))
    motion = _read_on_frames(path, robot, degrees, scene, sampler.rig.fps)
    _compare_columns(motion, solver, robot)
    transforms = _transforms(scene, sampler, solver, motion)

    key_frames = motion.frame_numbers / time_stretch(scene)
    main = sampler.assembly.main_object
    values = _property_values(scene, sampler, solver, motion)
    blocks = [*(target.id_data for target in transforms), *(block for block, _ in values)]
    owners = list(dict.fromkeys(blocks)) or [main]
    with session.busy():
        for target in transforms:
            if target == target.id_data and not is_armature(target):
                store_rest(target, basis_at_rest(target))  # or the new keys would change it
        action, *_ = [keying.new_action(owner, Path(path).stem) for owner in owners]
        for target, (matrices, eulers) in transforms.items():
            keying.key_transform(target, matrices, key_frames, eulers)
        _key_limb_switches(transforms, key_frames[:1])
        for (block, data_path), column in values.items():
            actions.add_curve(block, data_path, 0, "Properties", key_frames, column)
        for marker in motion.markers:
            frame = np.interp(marker.time, motion.times, key_frames)
            action.pose_markers.new(marker.name).frame = round(float(frame))
        settings.action = action if settings.action and owners == [main] else None
        settings.slot = ""
        scene.frame_end = max(scene.frame_end, int(motion.frame_numbers[-1]))
        scene.frame_set(scene.frame_current)
    _verify(scene, sampler.rig, solver, motion)
    line = session.phrase(
        'Imported {count} frames as "{name}"', count=len(motion), name=action.name
    )
    session.state.say("INFO", line)


def _transforms(
    scene: Any, sampler: Sampler, solver: Solver, motion: Motion
) -> dict[Any, tuple[Array, Array | None]]:
    """Compute the `matrix_basis` of each bone or object to key, and its Euler angles if known."""
    rig = sampler.rig
    owners = sampler.owners()
    # `matrix_basis` is `before @ change @ after`, for a change from rest in the rig bone's frame.
    after = np.linalg.pinv(sampler.unscaling)
    at_rest = [np.eye(4) if each != each.id_data else basis_at_rest(each) for each in owners]
    before = np.array(at_rest) @ sampler.unscaling
    shown = np.array([owner.matrix_basis for owner in owners])
    bone_steps = steps_by_bone(rig, solver, motion)
    poser = Poser(rig, bone_steps, np.linalg.pinv(before) @ shown @ sampler.unscaling, len(motion))
    keyed = list(bone_steps)
    transforms: dict[Any, tuple[Array, Array | None]] = {}
    if motion.root is not None:
        tracker = solver.root
        main = sampler.assembly.main_object
        movable = is_armature(main) and main in sampler.assembly.tops
        if tracker is None or (tracker.bone == ARMATURE and not movable):
            warn(f"{motion.source}: its root columns are left out; choose a Root Bone to have them")
        else:
            travel = root_pose(tracker, motion.root, sampler.current(scene).world[0])
            if tracker.bone == ARMATURE:
                transforms[main] = (travel, None)
            else:
                poser.known[tracker.bone] = travel
                keyed.append(tracker.bone)
    keyed += _carry_ik_handles(owners, poser, keyed)
    for bone in keyed:
        change = keying.basis_for(owners[bone], bone, rig, poser)
        eulers = None
        if np.allclose(at_rest[bone][:3, :3], np.eye(3)):
            eulers = keying.whole_turn_eulers(bone_steps.get(bone), rig.rest[bone, :, :3])
        transforms[owners[bone]] = (before[bone] @ change @ after[bone], eulers)
    return transforms


def _property_values(
    scene: Any, sampler: Sampler, solver: Solver, motion: Motion
) -> dict[tuple[Any, str], Array]:
    """Compute the values of each property that stands for a joint, by its holder and path."""
    values = {}
    for joint in solver.mapping.joints:
        if isinstance(joint, PropertyJoint) and joint.name in motion.joint_names and joint.scale:
            index = property_index(sampler.rig, joint.property, SOURCE)
            source = sampler.assembly.properties[index]
            positions = motion.positions[:, motion.joint_names.index(joint.name)]
            from_offset = positions - (joint.offset or 0)
            values[source.block(scene), source.path] = from_offset / joint.scale
    return values


def _read_on_frames(
    path: str, robot: Robot | None, degrees: bool, scene: Any, fps: float
) -> Motion:
    """Read a CSV, and resample it to the scene's frames if it has times or another rate."""
    with session.quietly():  # reading the CSV says the same
        stored_fps = read_side_file(path).fps
    motion = read_joint_csv(path, robot, fps=None if stored_fps else fps, degrees=degrees)
    if motion.frames is not None and not stored_fps:
        line = session.phrase("The file has no rate, so it takes the scene's {fps:g} fps", fps=fps)
        session.state.say("INFO", line)
    same_rate = math.isclose(stored_fps or fps, fps, rel_tol=_SAME_RATE)
    frames = motion.frames if same_rate else None
    span = math.ceil(motion.duration * fps - _FRAME_ROUNDING)
    ends = [scene.frame_start + span] if frames is None else frames[[0, -1]]
    if np.abs(ends).max() > LAST_FRAME:
        raise InputError(f"{path}: it runs past Blender's frame {LAST_FRAME:,}; shorten it")
    if frames is not None:
        return motion
    steps = np.arange(span + 1.0)
    times = motion.times[0] + steps / fps
    positions = _without_wraps(motion, robot).positions_at(times)
    root = None if motion.root is None else interpolate_poses(motion.times, motion.root, times)
    frames = scene.frame_start + steps
    return replace(motion, times=times, positions=positions, root=root, frames=frames)


def _without_wraps(motion: Motion, robot: Robot | None) -> Motion:
    """Unwrap the angles. A robot's speed limits tell a fast rotation from a wrap."""
    if robot is None or not set(motion.joint_names) <= set(robot.axes):
        return replace(motion, positions=np.unwrap(motion.positions, axis=0))
    limits = robot_limits(robot).select(motion.joint_names)
    positions = motion.positions.copy()
    positions[1:] -= TURN * wraps(motion.times, motion.positions, limits).cumsum(axis=0)
    return replace(motion, positions=positions)


def _compare_columns(motion: Motion, solver: Solver, robot: Robot | None) -> None:
    known = {*solver.joint_names, *(joint.name for joint in solver.mapping.joints)}
    unknown = [name for name in motion.joint_names if name not in known]
    if robot is not None and solver.matched:
        robot.check_joint_names(motion.joint_names, motion.source)
    elif len(unknown) == len(motion.joint_names) and motion.root is None:
        raise InputError(
            f"{motion.source}: none of its columns is in the panel's joints, "
            f"{listing(sorted(known))}; is it this robot's?"
        )
    elif unknown:
        warn(f"{motion.source}: {listing(unknown)} are not in the panel's joints, and are left out")


def _carry_ik_handles(owners: list[Any], poser: Poser, keyed: list[int]) -> list[int]:
    """Put each handle where the limb's tip goes. The keyed joints then already solve its IK."""
    handles: list[int] = []
    for armature in filter(is_armature, {owner.id_data for owner in owners}):
        for limb in limbs_of(armature):
            handles.append(owners.index(limb.handle))
            joint, copy, pivot = map(owners.index, (limb.joints[-1], limb.copies[-1], limb.pivot))
            joint_from_end = np.linalg.solve(poser.rest[copy], poser.rest[pivot])
            poser.known[handles[-1]] = poser.pose(joint) @ joint_from_end
    for tip, owner in enumerate(owners):
        for ik in owner.constraints:
            if ik.type != "IK" or ik.target != owner.id_data:
                continue
            target = ik.target.pose.bones.get(ik.subtarget)
            is_movable = target and not all(target.lock_location)
            if is_movable and (handle := owners.index(target)) not in keyed + handles:
                poser.known[handle] = poser.motion(tip) @ poser.rest[handle]
                handles.append(handle)
    return handles


def _key_limb_switches(transforms: dict[Any, tuple[Array, Array | None]], frame: Array) -> None:
    """Key a limb as FK if the file has it where its IK cannot go, such as a knee past straight."""
    for armature in {target.id_data for target in transforms}:
        for limb in limbs_of(armature):
            fits = True
            for bone in limb.joints:
                if bone in transforms and (eulers := transforms[bone][1]) is not None:
                    lower, upper = limb.ik_range(bone)
                    fits &= lower <= eulers[:, 1].min() and eulers[:, 1].max() <= upper
            if not fits:
                path = switch_path(limb)
                actions.add_curve(armature, path, 0, limb.handle.name, frame, np.zeros(1))


def _verify(scene: Any, rig: Rig, solver: Solver, motion: Motion) -> None:
    """Play the new action, and warn where constraints or drivers keep it from the file."""
    rows = np.flatnonzero(motion.frame_numbers % 1 == 0)
    names = [name for name in motion.joint_names if name in solver.joint_names]
    if not (names and len(rows)):
        return
    wanted = motion.select(names).positions
    extremes = rows[np.concatenate([wanted[rows].argmin(axis=0), wanted[rows].argmax(axis=0)])]
    rows = np.union1d(rows[:: len(rows) // _MAX_VERIFIED_FRAMES + 1], extremes)
    frames = motion.frame_numbers[rows].astype(int).tolist()
    with session.quietly(), open_clip(scene) as clip:
        if clip.rig.bone_names != rig.bone_names:  # an object has become a joint, or ceased to
            return
        shown = solver.step(clip.sampler.sample(scene, frames)).positions
    misses = np.abs(wrapped(shown[:, list(map(solver.joint_names.index, names))] - wanted[rows]))
    if misses.max() > _NOTICEABLE:
        row, column = np.unravel_index(misses.argmax(), misses.shape)
        off = [
            name for name, miss in zip(names, misses.max(axis=0), strict=True) if miss > _NOTICEABLE
        ]
        warn(
            f"{motion.source}: the rig does not show {listing(off)} as the file has them "
            f'("{names[column]}" is {misses.max():.3f} off at frame {frames[row]}); a limit, '
            "a constraint or a missing bone holds them back"
        )
