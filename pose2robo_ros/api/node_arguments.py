"""Turn the arguments of `connect`, `play` and `show` into the calls that the commands make too."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from math import inf
from typing import TYPE_CHECKING, Any

from ..control.drive.settings import AUTO, NodeSettings, RosSettings, parse_controllers
from ..control.player.builder import ClipOptions
from ..formats.base.options import CHOICES, File, ReadOptions
from ..formats.base.protected import protecting
from ..formats.bones.mapping import read_rest
from ..formats.description.urdf import load_urdf
from ..model.errors import InputError, Pose2RoboError, listing, suggest
from ..model.motion import Motion
from ..model.robot.model import Robot
from ..trajectory.preparation.options import SafetyOptions
from ..trajectory.preparation.preparation import Preparation
from .load import read_motion, report_idle_options
from .performer import Performer, clip_name, rehearsal_check
from .shows import read_show

if TYPE_CHECKING:
    from ..nodes.performance import Performance

_SAFETY_OPTIONS = [option.name for option in fields(SafetyOptions)]
_RUN_SETTINGS = ["paused", "log", "view", "ignore"]  # each `play` or `show` has its own
_NODE_SETTINGS = [
    setting.name
    for setting in fields(NodeSettings)
    if setting.name not in ("controllers", *_RUN_SETTINGS)
]
_CLIP_OPTIONS = ["speed", "fit", "clamp", "smooth", "balance", "rehearse"]
_SINGLE_CLIP = ["name", "sound", "loop"]
_TRANSPORTS = (AUTO, "action", "topic")


class ConnectedRobot:
    """A node, and the robot that it drives or previews.

    Attributes:
        description: The robot. None for a preview without one.
    """

    def __init__(
        self, performer: Performer, settings: NodeSettings, preparation: Preparation | None
    ) -> None:
        self._performer = performer
        self._settings = settings
        self._preparation = preparation
        self.description = None if preparation is None else preparation.robot

    @classmethod
    @contextmanager
    def open(
        cls,
        controllers: list[str],
        urdf: Robot | File | None,
        ros_args: list[str],
        options: dict[str, Any],
    ) -> Iterator[ConnectedRobot]:
        """Start the node, and load the robot with its limits and shapes. See `connect`."""
        loading, clock, safety, node = _sorted(
            options, ["xacro"], ["use_sim_time"], _SAFETY_OPTIONS, _NODE_SETTINGS
        )
        settings = _node_settings(controllers, node)
        safety_options = SafetyOptions(**safety)
        robot = urdf if urdf is None or isinstance(urdf, Robot) else load_urdf(urdf, **loading)
        ros = RosSettings(arguments=tuple(ros_args), parameters=clock)
        with Performer(ros, is_command=False) as performer:
            performer.session.take_signals()
            robot = performer.find_robot(robot, settings)
            preparation = None
            if robot is not None:
                preparation = Preparation(robot, safety_options, on_robot=bool(controllers))
            elif safety_options != SafetyOptions():
                raise InputError("limits and checks need the robot; give `urdf=`")
            yield cls(performer, settings, preparation)

    @property
    def is_interrupted(self) -> bool:
        """Whether a signal has asked this process to end."""
        return bool(self._performer.session.interrupted)

    def prepare(self, source: File | Motion, is_show: bool, options: dict[str, Any]) -> Performance:
        """Load and check a clip or a show. See `Connection.play` and `Connection.show`."""
        inputs = [] if isinstance(source, Motion) else [source]
        if self._preparation is not None:
            safety = self._preparation.options
            named = (self._preparation.robot.path, safety.limits, safety.srdf, safety.obstacles)
            inputs += [path for path in named if path]
        with protecting(inputs, [options["log"]] if options.get("log") else []):
            return self._prepare(source, is_show, options)

    def perform(self, performance: Performance) -> str:
        """Run a performance, and return its last state."""
        from ..nodes.log import log_error

        try:
            return performance.run().state.value
        except Pose2RoboError as error:
            log_error(error)
            raise
        finally:
            # A robot that sends no joint states begins the next run where this one has left it.
            if self._settings.start_pose is not None:
                start_pose = {**self._settings.start_pose, **performance.last_pose}
                self._settings = replace(self._settings, start_pose=start_pose)

    def _prepare(
        self, source: File | Motion, is_show: bool, options: dict[str, Any]
    ) -> Performance:
        preparation = self._preparation
        single, changes, run, reading = _sorted(
            options, [] if is_show else _SINGLE_CLIP, _CLIP_OPTIONS, _RUN_SETTINGS, CHOICES
        )
        ignore = run.pop("ignore", ())
        ignore = (ignore,) if isinstance(ignore, str) else tuple(ignore)
        settings = replace(self._settings, ignore=ignore, **run)
        rehearses = changes.pop("rehearse", False)
        if preparation is None and (is_show or settings.view or rehearses):
            raise InputError("this needs the robot; give `urdf=` to `connect`")
        if preparation is not None and rehearses:
            rest = read_rest(reading["rest"]) if reading.get("rest") else None
            changes["rehearse"] = rehearsal_check(preparation, rest)
        clip_options = ClipOptions(**changes)
        limits = None if preparation is None else preparation.known_limits
        read_options = ReadOptions(**reading, limits=limits, strict_unit=clip_options.clamp)
        used_elsewhere = ["rest"] if rehearses else []

        if isinstance(source, Motion):
            if unused := reading.keys() - set(used_elsewhere):
                raise InputError(f"`{min(unused)}=` is for reading a file; leave it out")
            motion = source
            name = clip_name(motion.source)
        elif is_show and preparation is not None:
            show, motions = read_show(source, preparation.robot, read_options, used_elsewhere)
            return self._performer.show(show, motions, preparation, settings, clip_options)
        else:
            report_idle_options([source], read_options, used_elsewhere)
            motion = read_motion(source, self.description, read_options)
            name = clip_name(source)
        name = single.pop("name", name)
        return self._performer.play(name, motion, preparation, settings, clip_options, **single)


def _node_settings(controllers: list[str], given: dict[str, Any]) -> NodeSettings:
    for name, value in given.items():
        is_amount = isinstance(getattr(NodeSettings, name), float)
        if is_amount and not (isinstance(value, int | float) and 0 < value < inf):
            raise InputError(f"`{name}=` is {value!r}; it must be a number above 0")
    if given.get("transport", AUTO) not in _TRANSPORTS:
        raise InputError(f"`transport=` must be one of {listing(_TRANSPORTS)}")
    if isinstance(given.get("start_pose"), str | os.PathLike):
        given["start_pose"] = read_rest(given["start_pose"])
    return NodeSettings(controllers=parse_controllers(controllers), **given)


def _sorted(options: dict[str, Any], *groups: Collection[str]) -> list[dict[str, Any]]:
    """Sort keyword arguments into these groups of names. Raises InputError for any other."""
    known = [name for group in groups for name in group]
    for name in options:
        if name not in known:
            raise InputError(f'there is no argument "{name}"; {suggest(name, known)}')
    return [{name: options[name] for name in group if name in options} for group in groups]
