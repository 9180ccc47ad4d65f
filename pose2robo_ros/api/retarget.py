"""Retarget a person's motion to a humanoid, and read a motion together with its person."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ..formats.base.atomic import side_path
from ..formats.base.options import File, Progress, ReadOptions
from .load import read_motion, read_retargeting, report_idle_options, retargets
from .readers import reader_for

if TYPE_CHECKING:
    from ..authoring.retarget.clip import Retargeting
    from ..authoring.retarget.report import FitReport
    from ..model.motion import Motion
    from ..model.robot.limits import Limits
    from ..model.robot.model import Robot


def retarget_motion(
    path: File,
    robot: Robot,
    *,
    limits: Limits | None = None,
    mapping: File | None = None,
    action: str | None = None,
    scene: str | None = None,
    armature: str | None = None,
    fps: float | None = None,
    up: str | None = None,
    body_model: File | None = None,
    progress: Progress | None = None,
) -> Retargeting:
    """Fit a person's motion onto a humanoid, and score the fit.

    Args:
        path: A BVH, glTF, FBX or .blend file, a dump, SMPL parameters, or joint positions.
        robot: The humanoid.
        limits: In place of the URDF's.
        mapping: A body map file, which overrides the body parts that are found automatically.
        action, scene, armature: The names of what to read, in a file that has several clips, people
            or rigs.
        fps: The frame rate, in place of the file's own.
        up: For SMPL and joint positions, the axis that points up: "z", "y", or "camera" for -Y.
        body_model: For SMPL, a model's file or a folder of them, for the person's own proportions.
        progress: Called with the fraction that is done, from 0 to 1.

    Returns:
        A `Retargeting`, even if the fit is poor. Then its `score.poor` says why.

    Raises:
        InputError: If the file holds no person, or the robot is not a humanoid.
    """
    options = ReadOptions(
        limits=limits,
        mapping=mapping,
        action=action,
        scene=scene,
        armature=armature,
        fps=fps,
        up=up,
        body_model=body_model,
        progress=progress,
    )
    report_idle_options([path], replace(options, retarget=reader_for(path).bones))
    return read_retargeting(path, robot, options)


def read_motion_and_person(
    path: File, robot: Robot | None, options: ReadOptions
) -> tuple[Motion, FitReport | None]:
    """Read a motion as `read_motion` does, and the person whom it follows, if there is one.

    There is one if the file is retargeted now, or is a CSV that `retarget` wrote and that has not
    been changed since. A poor fit is returned, so that it can be looked at. Raises InputError.
    """
    from ..formats.tables.side_file import read_side_file

    if retargets(path, options):
        retargeting = read_retargeting(path, robot, options)
        if options.say:
            options.say(retargeting.summary())
        return retargeting.motion, retargeting.report
    motion = read_motion(path, robot, options)
    stored = read_side_file(path).retargeting
    if stored is None:
        return motion, None
    from ..authoring.retarget.report import FitReport

    return motion, FitReport.from_json(stored, len(motion), str(side_path(path)))
