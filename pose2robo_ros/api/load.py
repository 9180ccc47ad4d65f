"""Load a `Motion` from any file that we read, solving or retargeting it if it holds bones."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING

from ..formats.base.frame_rate import checked_fps
from ..formats.base.options import CHOICES, Progress
from ..formats.base.options import File as File
from ..formats.base.options import ReadOptions as ReadOptions
from ..model.errors import InputError, SafetyError, warn
from .readers import reader_for

if TYPE_CHECKING:
    from ..authoring.retarget.clip import Retargeting
    from ..authoring.solve.clip import Solution
    from ..model.motion import Motion
    from ..model.rig import BoneFrames, Rig
    from ..model.robot.limits import Limits
    from ..model.robot.model import Robot


def report_idle_options(
    paths: Sequence[File], options: ReadOptions, used_elsewhere: Collection[str] = ()
) -> None:
    """Warn of each given option that has no effect on any of these files.

    An option that would shape the angles of a rig is an error, since the result would not be the
    one that was asked for.
    """
    chosen = [name for name in CHOICES if name in options.given() and name not in used_elsewhere]
    if not chosen or not paths:
        return
    readers = [reader_for(path) for path in paths]
    for name in chosen:
        if name == "fps" and any(retargets(path, options) for path in paths):
            continue
        if any(name in reader.options for reader in readers):
            if name == "rest" and all(retargets(path, options) for path in paths):
                warn(f"{paths[0]}: `rest=` has no effect on retargeting")
            continue
        if name in ("mapping", "rest", "pin"):
            raise InputError(
                f"{paths[0]}: holds no bones, so `{name}=` does not apply and would have no "
                "effect; leave it out"
            )
        warn(f"{paths[0]}: `{name}=` has no effect on {readers[0].kind}")


def open_bones(
    path: File, options: ReadOptions | None = None
) -> AbstractContextManager[tuple[Rig, Iterator[BoneFrames]]]:
    """Open a file of bones, as its rig and its frames in chunks. Raises InputError."""
    reader = reader_for(path)
    if not reader.bones:
        raise InputError(
            f"{path}: {reader.kind} holds no bones; name an animation, such as a .blend file or "
            "a dump. `check`, `fit`, `play` and `export` take this file as it is"
        )
    opened: AbstractContextManager[tuple[Rig, Iterator[BoneFrames]]] = reader.call(
        path, options=options or ReadOptions()
    )
    return opened


def read_solution(path: File, robot: Robot | None, options: ReadOptions) -> Solution:
    """Solve a file of bones. Without a robot, the one that the file names is taken."""
    from ..authoring.solve.clip import solve_clip
    from ..formats.bones.mapping import read_mapping, read_rest
    from ..formats.description.urdf import load_urdf, with_linkages
    from ..model.robot.rig_tree import posable_joints

    if options.retarget:
        raise InputError(
            f"{path}: `retarget=True` gives no mapping or residuals; use `pose2robo retarget`"
        )
    mapping = None if options.mapping is None else read_mapping(options.mapping)
    rest = None if options.rest is None else read_rest(options.rest)
    with open_bones(path, options) as (rig, chunks):
        if robot is None and rig.urdf:
            robot = load_urdf(rig.urdf, mapping=options.mapping)
        if robot and mapping and with_linkages(robot, mapping.linkages) is not robot:
            raise InputError(
                f"{options.mapping}: it states linkages that the robot was read without; give "
                "this mapping to `load_urdf` too"
            )
        if rest is not None and robot is not None:
            robot.check_joint_names(sorted(rest.keys() - posable_joints(robot)), str(options.rest))
        return solve_clip(
            rig,
            chunks,
            robot,
            mapping=mapping,
            rest=rest,
            root=rig.root if options.root is None else options.root,
            pin=options.pin,
            force=options.force,
            lossy=options.lossy,
            limits=_limits(options, robot),
        )


def retargets(path: File, options: ReadOptions) -> bool:
    """Return whether the file's bones are a human's, and not a rig of the robot."""
    reader = reader_for(path)
    return reader.human or (reader.bones and options.retarget)


def read_retargeting(path: File, robot: Robot | None, options: ReadOptions) -> Retargeting:
    """Retarget a file of a person's bones, however poor the fit. Raises InputError."""
    from ..authoring.retarget.clip import retarget_clip

    if robot is None:
        raise InputError(f"{path}: human motion needs a robot to adapt to; give `robot=`")
    if options.pin:
        warn(f"{path}: `pin=` has no effect on retargeting")
    limits = _limits(options, robot)
    with open_bones(path, replace(options, progress=None)) as (rig, chunks):
        if options.fps is not None:
            rig = replace(rig, fps=checked_fps(options.fps, path))
        return retarget_clip(
            rig, chunks, robot, limits=limits, mapping=options.mapping, progress=options.progress
        )


def _limits(options: ReadOptions, robot: Robot | None) -> Limits | None:
    from ..formats.description.limits import load_limits

    if options.limits is None:
        return None
    if not isinstance(options.limits, str | os.PathLike):
        # The scale is there to slow a motion. A reader that kept it would change the path.
        return options.limits.scaled(1 / options.limits.scale)
    if robot is None:
        warn(f"{options.limits}: `limits=` has no effect without `robot=`")
        return None
    return load_limits(robot, options.limits)


def read_motion(path: File, robot: Robot | None, options: ReadOptions) -> Motion:
    """Read a motion to be timed, in any format. Raises InputError, also for an unknown rate."""
    motion = _read(path, robot, options)
    motion.require_rate()
    return motion


def _read(path: File, robot: Robot | None, options: ReadOptions) -> Motion:
    reader = reader_for(path)
    if retargets(path, options):
        retargeting = read_retargeting(path, robot, options)
        if retargeting.score.poor:
            raise SafetyError(
                f"{path}: the robot follows this person poorly: {retargeting.score.poor}. To use "
                "the fit all the same, write it to a CSV with `pose2robo retarget`"
            )
        if options.say:
            options.say(retargeting.summary())
        motion = retargeting.motion
    elif reader.bones:
        solution = read_solution(path, robot, options)
        if options.say and solution.left_out:
            options.say(f"{path}: {solution.left_out}")
        motion = solution.motion
    else:
        if "limits" in reader.options:
            options = replace(options, limits=_limits(options, robot))
        motion = reader.call(path, robot, options=options)
    is_timed_csv = "degrees" in reader.options and motion.frames is None
    # When a run is compared with a clip, the option may be meant for the clip.
    if "fps" in options.given() and is_timed_csv and not options.measured:
        warn(f"{path}: `fps=` has no effect on a CSV that has times")
    if robot is not None:
        robot.check_joint_names(motion.joint_names, motion.source)
    return motion


def solve_dump(
    path: File,
    robot: Robot | None = None,
    *,
    mapping: File | None = None,
    rest: File | Mapping[str, float] | None = None,
    root: bool | None = None,
    pin: Sequence[str] = (),
    force: bool = False,
    lossy: bool = False,
    action: str | None = None,
    scene: str | None = None,
    armature: str | None = None,
    limits: Limits | None = None,
    progress: Progress | None = None,
) -> Solution:
    """Solve an animated rig of the robot for its joint positions, frame by frame.

    Args:
        path: A .blend, FBX, glTF or BVH file, or a dump of bone poses from the Blender extension.
        robot: By default, the one that the file names. A mapping that only projects bones onto axes
            needs none.
        mapping: A mapping file, which says which bone drives which joint. By default they are
            matched automatically.
        rest: The joint positions in the rig's rest pose, in rad or m: a YAML file, or by name.
        root: Whether the motion gets the root's pose. By default it does if that is mapped or
            moves.
        pin: Links that must follow their bones' positions. The angles are corrected by IK.
        force: Accept a rest pose that seems not to be the robot's.
        lossy: Accept bones that move in ways that the robot cannot, and take its nearest poses.
        action, scene, armature: The names of what to read, in a file that has several.
        limits: In place of the URDF's, for choosing among joint angles that give the same pose.
        progress: Called with the fraction that is done, from 0 to 1.

    Returns:
        A `Solution`: the motion, and the mapping that gave it.

    Raises:
        InputError: If the file holds no bones, the rig cannot be matched to the robot, or its
            motion contradicts the match.
    """
    options = ReadOptions(
        mapping=mapping,
        rest=rest,
        root=root,
        pin=pin,
        force=force,
        lossy=lossy,
        action=action,
        scene=scene,
        armature=armature,
        limits=limits,
        progress=progress,
    )
    report_idle_options([path], options)
    return read_solution(path, robot, options)


def load_motion(
    path: File,
    robot: Robot | None = None,
    *,
    mapping: File | None = None,
    rest: File | Mapping[str, float] | None = None,
    fps: float | None = None,
    degrees: bool = False,
    percent: bool = False,
    columns: str | None = None,
    episode: int | None = None,
    input_joint_order: str | Sequence[str] | None = None,
    input_quaternion_order: str | None = None,
    measured: bool = False,
    topic: str | None = None,
    pin: Sequence[str] = (),
    retarget: bool = False,
    lossy: bool = False,
    action: str | None = None,
    scene: str | None = None,
    armature: str | None = None,
    up: str | None = None,
    body_model: File | None = None,
    limits: Limits | None = None,
    progress: Progress | None = None,
) -> Motion:
    """Read a motion from a file in any supported format. Bones are solved or retargeted.

    Args:
        path: A joint CSV, a log, a recording, a learning tool's arrays, a key file, or a file of
            bones.
        robot: Needed to solve bones, to identify unnamed joints and to check the units.
        mapping, rest, pin, lossy: For a rig, as in `solve_dump`.
        fps: The frame rate of a file that counts frames, in place of the stored one. With neither,
            the motion's `rate_is_known` is False and whatever depends on timing refuses it.
        degrees: A CSV's angles are in degrees. A unit that the file states takes precedence.
        percent: A CSV's values run from -100 to 100 over each joint's range, and a gripper's from 0
            to 100. A unit that the file states takes precedence.
        columns: The pattern of a CSV's position columns, such as `"left/NAME_cmd"`.
        episode: The number of the episode, in a LeRobot dataset.
        input_joint_order: The order of joints that the file does not name: `"urdf"`,
            `"depth-first"`, `"breadth-first"`, or a list of names.
        input_quaternion_order: `"wxyz"` or `"xyzw"`, where the file does not show it.
        measured: From a log, return the measured positions in place of the commanded ones. The
            commands also have them, as their `measured` attribute.
        topic: The topic to read, in a recording that has several.
        retarget: The bones are a person's, to be retargeted to the robot.
        action, scene, armature: The names of what to read, in a file that has several.
        up, body_model: For a person's arrays, as in `retarget_motion`.
        limits: In place of the URDF's, for choosing among joint angles that give the same pose.
        progress: Called with the fraction that is done, from 0 to 1.

    Returns:
        The `Motion`, in s, rad and m.

    Raises:
        InputError: If the file is bad, or leaves a unit or an order in doubt. The message then
            names the argument that settles it.
        SafetyError: If the robot follows a person poorly, or cannot reach a key file's targets.
    """
    options = ReadOptions(
        mapping=mapping,
        rest=rest,
        fps=fps,
        degrees=degrees,
        percent=percent,
        columns=columns,
        episode=episode,
        input_joint_order=input_joint_order,
        input_quaternion_order=input_quaternion_order,
        measured=measured,
        topic=topic,
        pin=pin,
        retarget=retarget,
        lossy=lossy,
        up=up,
        body_model=body_model,
        action=action,
        scene=scene,
        armature=armature,
        limits=limits,
        progress=progress,
    )
    report_idle_options([path], options)
    motion = _read(path, robot, options)
    try:
        motion.require_rate()
    except InputError as unknown_rate:
        warn(f"{unknown_rate}. Until then its times are only nominal")
    return motion


def has_measurements(path: File) -> bool:
    """Return whether the file holds what a robot did: a recording, or a log of a real run."""
    from ..formats.tables.joint_csv import has_measured_columns

    reader = reader_for(path)
    if "measured" in reader.options:
        return has_measured_columns(path)
    return reader.recorded
