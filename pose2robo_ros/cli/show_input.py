"""Read a show's file and all its clips, for `show` and `check`."""

from __future__ import annotations

from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..api.readers import reader_for
from ..control.player.show_file import Entry, ShowFile, read_show_file
from ..model.errors import InputError, suggest
from ..model.motion import Motion
from ..model.robot.model import Robot
from .inputs import Inputs

if TYPE_CHECKING:
    from ..blender.headless import ExportedClip


def read_show(
    args: Namespace, path: str, robot: Robot | None = None, rehearses: bool = False
) -> tuple[ShowFile, list[Motion], Inputs]:
    """The show, the motion of each of its entries, and the command's other inputs."""
    show = read_show_file(path)
    paths = [entry.motion for entry in show.entries]
    if show.actions is not None:
        paths.append(show.actions)
    inputs = Inputs(args, robot=robot, clips=paths, rehearses=rehearses)
    with ExitStack() as stack:
        exported = _export_actions(args, show, stack)
        show = show.complete(exported[show.actions] if show.actions else ())
        motions = [_motion(entry, exported, inputs) for entry in show.entries]
    return show, motions, inputs


def _export_actions(
    args: Namespace, show: ShowFile, stack: ExitStack
) -> dict[Path, dict[str, ExportedClip]]:
    """Blender starts once for each file, and not once for each action."""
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
            open_blend_actions(path, each, scene=args.scene, armature=args.armature)
        )
        for path, each in names.items()
    }


def _motion(entry: Entry, exported: dict[Path, dict[str, ExportedClip]], inputs: Inputs) -> Motion:
    if entry.action is None:
        return inputs.motion(entry.motion)
    if entry.motion not in exported:
        if "action" not in reader_for(entry.motion).options:
            raise entry.place.error(f"{entry.motion} has no actions; leave `action` out")
        return inputs.motion(entry.motion, action=entry.action)
    clips = exported[entry.motion]
    if entry.action not in clips:
        hint = suggest(entry.action, clips)
        raise entry.place.error(f'{entry.motion} has no action "{entry.action}"; {hint}')
    clip = clips[entry.action]
    source = f"{entry.motion} ({entry.action})"
    try:
        return replace(inputs.motion(clip.dump, root=clip.root), source=source)
    except InputError as error:
        raise InputError(str(error).replace(str(clip.dump), source)) from None
