"""Protect the files that a command's options name, and read them."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..api.load import read_motion, read_solution, report_idle_options
from ..api.output_names import is_folder
from ..formats.base.options import CHOICES, File, ReadOptions
from ..formats.base.protected import note_input, protecting
from ..model.errors import InputError, warn
from .progress import progress_bar

if TYPE_CHECKING:
    from ..authoring.retarget.report import FitReport
    from ..authoring.solve.clip import Solution
    from ..model.motion import Motion
    from ..model.robot.limits import Limits
    from ..model.robot.model import Robot

# The arguments that name files, in any command. An input that is not listed here is protected too,
# from the moment that it is read.
_CLIPS = ("motion", "motions", "dump", "dumps")
_RUNS = ("run", "measured")
_OTHER_INPUTS = (
    "urdf",
    "mapping",
    "rest",
    "limits",
    "srdf",
    "obstacles",
    "calibration",
    "start",
    "poses",
    "token_file",
    "show",
    "sound",
)
_OUTPUTS = ("output", "plot", "time_map", "residuals", "log", "take")


def protected_files(args: Namespace) -> AbstractContextManager[None]:
    """Return a context for a whole command, in which no output replaces an input or an output."""
    option_of: dict[str, str] = {}
    for name in _OUTPUTS:
        for path in _paths(args, [name]):
            other = option_of.setdefault(os.path.realpath(path), name)
            # `solve` writes its results and its residuals into one folder under different names.
            shared_folder = name == "residuals" and _is_folder_for_several(args, path)
            if other != name and not shared_folder:
                raise InputError(
                    f"{path}: {_flag(other)} and {_flag(name)} must name different files"
                )
    return protecting(_paths(args, _CLIPS + _RUNS + _OTHER_INPUTS), _paths(args, _OUTPUTS))


class Inputs:
    """Reads the files that a command's options name, each when it is first asked for.

    Args:
        robot: A robot from elsewhere, such as `robot_description`, in place of `--urdf`.
        clips: The motion files, if the arguments do not name them.
        rehearses: The command runs a rehearsal, which has a use for `--rest` whatever the motion
            is.
    """

    def __init__(
        self,
        args: Namespace,
        *,
        robot: Robot | None = None,
        clips: Sequence[File] | None = None,
        rehearses: bool = False,
    ) -> None:
        self._args = args
        self._given_robot = robot
        self._clips = _paths(args, _CLIPS) if clips is None else clips
        self._choices = ReadOptions(**{key: getattr(args, key) for key in CHOICES if key in args})
        if self._clips:
            self._report_idle_options(rehearses)

    def _report_idle_options(self, rehearses: bool) -> None:
        runs = _paths(self._args, _RUNS)
        used_elsewhere = ["rest"] if rehearses else []
        if self._option("mapping") and self.robot and self.robot.linkages:
            used_elsewhere.append("mapping")
        if runs:
            report_idle_options([*self._clips, *runs], self._run_options())
            used_elsewhere += ["fps", "topic"]
        report_idle_options(self._clips, self._choices, used_elsewhere)

    def _option(self, name: str, default: Any = None) -> Any:
        return getattr(self._args, name, default)

    @cached_property
    def robot(self) -> Robot | None:
        from ..formats.description.urdf import load_urdf, stated_in, with_linkages

        arguments = dict(text.split(":=", 1) for text in self._option("xacro") or ())
        if self._given_robot is None and self._option("urdf"):
            robot = load_urdf(self._args.urdf, xacro=arguments, mapping=self._option("mapping"))
            _protect_meshes(robot, _paths(self._args, _OUTPUTS))
            return robot
        if arguments and not self._option("urdf"):
            warn("--xacro has no effect without --urdf")
        if self._given_robot is not None and self._option("mapping"):
            return with_linkages(self._given_robot, stated_in(self._args.mapping))
        return self._given_robot

    @property
    def required_robot(self) -> Robot:
        if self.robot is None:
            raise InputError("this needs the robot; give its URDF with --urdf")
        return self.robot

    @cached_property
    def limits(self) -> Limits:
        """The robot's limits, with `--limits` and `--limit-scale` applied."""
        from ..formats.description.limits import load_limits

        return load_limits(
            self.required_robot,
            self._option("limits"),
            scale=self._option("limit_scale", 1.0),
            trust_limits=self._option("trust_limits", False),
        )

    @cached_property
    def rest(self) -> dict[str, float] | None:
        from ..formats.bones.mapping import read_rest

        if not self._option("rest"):
            return None
        rest = read_rest(self._args.rest)
        if self.robot is not None:
            self.robot.check_joint_names(list(rest), self._args.rest)
        return rest

    @cached_property
    def options(self) -> ReadOptions:
        """The options for the functions of `api.load`. They can be sent to other processes."""
        limits = self._option("limits")
        if limits and self.robot is not None:
            limits = self.limits
        root = self._option("root")
        force = self._option("force", False)
        clamps = self._option("clamp", False)  # which would hide angles that are in degrees
        return replace(
            self._choices, limits=limits, root=root, force=force, strict_unit=clamps, say=_say
        )

    def motion(self, path: File | None = None, **changes: Any) -> Motion:
        """Read the command's motion, or `path`. `changes` are fields of `ReadOptions`."""
        return self._read(path or self._clips[0], replace(self.options, **changes))

    def motion_and_person(self) -> tuple[Motion, FitReport | None]:
        """Read the command's motion, and the person whom it follows if it was retargeted."""
        from ..api.retarget import read_motion_and_person

        path = self._clips[0]
        with progress_bar(Path(path).name) as progress:
            options = replace(self.options, progress=progress)
            return read_motion_and_person(path, self.robot, options)

    def run(self, path: File) -> Motion:
        """Read a recording of the motion, as `load_motion(measured=True)` does."""
        return self._read(path, self._run_options())

    def solution(self, path: File | None = None) -> Solution:
        path = path or self._clips[0]
        with progress_bar(Path(path).name) as progress:
            return read_solution(path, self.robot, replace(self.options, progress=progress))

    def _run_options(self) -> ReadOptions:
        return ReadOptions(fps=self._choices.fps, topic=self._choices.topic, measured=True)

    def _read(self, path: File, options: ReadOptions) -> Motion:
        with progress_bar(Path(path).name) as progress:
            return read_motion(path, self.robot, replace(options, progress=progress))


def _protect_meshes(robot: Robot, outputs: list[str]) -> None:
    """Note the robot's meshes as inputs, even where a command does not open them."""
    from ..model.robot.meshes import find_mesh

    replaced = {Path(path).resolve().suffix.lower() for path in outputs if os.path.isfile(path)}
    for link in robot.links.values():
        for shape in (*link.visuals, *link.collisions):
            may_be_hit = shape.mesh and Path(shape.mesh).suffix.lower() in replaced
            if may_be_hit and (path := find_mesh(robot, shape.mesh)):
                note_input(path)


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def _paths(args: Namespace, names: Sequence[str]) -> list[str]:
    paths = []
    for name in names:
        value = getattr(args, name, None)
        values = value if isinstance(value, list) else [value]
        paths += [path for path in values if path and isinstance(path, str)]
    return paths


def _is_folder_for_several(args: Namespace, path: str) -> bool:
    return is_folder(path) or len(_paths(args, _CLIPS)) > 1


def _flag(name: str) -> str:
    return "-o" if name == "output" else f"--{name.replace('_', '-')}"
