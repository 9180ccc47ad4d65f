"""Read a show's file and all its clips, for `show` and `check`."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..control.player.show_file import Entry, ShowFile, read_show_file
from ..formats.base.options import File, ReadOptions
from ..model.errors import InputError, suggest
from ..model.motion import Motion
from ..model.robot.model import Robot
from .load import read_motion, report_idle_options
from .readers import reader_for

if TYPE_CHECKING:
    from ..blender.headless import ExportedClip

    Exported = dict[Path, dict[str, ExportedClip]]


def read_show(
    path: File, robot: Robot, options: ReadOptions, used_elsewhere: Collection[str] = ()
) -> tuple[ShowFile, list[Motion]]:
    """Read a show, and the motion of each of its `entries`.

    Args:
        path: The show's YAML file.
        robot: The robot that the clips are solved for.
        options: They apply to every clip.
        used_elsewhere: Options that are not to be warned of if no clip has a use for them.

    Raises:
        InputError: If the show or one of its clips cannot be read.
    """
    show = read_show_file(path)
    paths = [entry.motion for entry in show.entries]
    if show.actions is not None:
        paths.append(show.actions)
    report_idle_options(paths, options, used_elsewhere)
    motions = []
    with ExitStack() as stack:
        exported = _export_actions(show, options, stack)
        show = show.complete(exported[show.actions] if show.actions else ())
        for entry in show.entries:
            motions.append(_motion(entry, exported, robot, replace(options, progress=None)))
            if options.progress:
                options.progress(len(motions) / len(show.entries))
    return show, motions


def _export_actions(show: ShowFile, options: ReadOptions, stack: ExitStack) -> Exported:
    """Export the actions of each .blend file, with one start of Blender for all of them."""
    from ..blender.headless import open_blend_actions

    wanted: dict[Path, list[str]] = {}
    for entry in show.entries:
        if entry.action and entry.motion.suffix.lower() == ".blend":
            wanted.setdefault(entry.motion, []).append(entry.action)
    names: dict[Path, list[str] | None] = {path: sorted(set(each)) for path, each in wanted.items()}
    if show.actions is not None:
        names[show.actions] = None
    return {
        path: stack.enter_context(
            open_blend_actions(path, each, scene=options.scene, armature=options.armature)
        )
        for path, each in names.items()
    }


def _motion(entry: Entry, exported: Exported, robot: Robot, options: ReadOptions) -> Motion:
    if entry.action is None:
        return read_motion(entry.motion, robot, options)
    if entry.motion not in exported:
        if "action" not in reader_for(entry.motion).options:
            raise entry.place.error(f"{entry.motion} has no actions; leave `action` out")
        return read_motion(entry.motion, robot, replace(options, action=entry.action))
    clips = exported[entry.motion]
    if entry.action not in clips:
        hint = suggest(entry.action, clips)
        raise entry.place.error(f'{entry.motion} has no action "{entry.action}"; {hint}')
    clip = clips[entry.action]
    source = f"{entry.motion} ({entry.action})"
    try:
        motion = read_motion(clip.dump, robot, replace(options, root=clip.root))
    except InputError as error:
        raise InputError(str(error).replace(str(clip.dump), source)) from None
    return replace(motion, source=source)
