"""Prepare clips and shows for one robot, and play them in this process.

`play`, `show` and the demo use this directly. `connect` uses it in a process of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING

from ..control.drive.settings import NodeSettings, RosSettings
from ..control.player.builder import ClipBuilder, ClipOptions, preview_without_robot
from ..control.player.show_file import ShowFile
from ..formats.base.options import File
from ..formats.description.urdf import parse_urdf
from ..model.errors import InputError, SafetyError, needs
from ..model.motion import Motion
from ..model.robot.model import Robot
from ..model.robot.payload import carrying
from ..trajectory.preparation.preparation import Preparation
from ..trajectory.safety.moves import DEFAULTS

if TYPE_CHECKING:
    from ..nodes.performance import Performance
    from ..nodes.session import Session

_FIRST_STATE_SECONDS = 2.0  # after which a clip is checked without the robot's present pose
_OTHER_STATES_SECONDS = 0.15  # for further publishers, since the slowest send at 10 Hz


class Performer:
    """A ROS node that makes performances. Use it in a `with` block, which ends the node.

    Args:
        ros: The node's name, arguments and parameters.
        is_command: Print plain lines on the terminal, in place of ROS's console output.
    """

    def __init__(self, ros: RosSettings, is_command: bool = True) -> None:
        self._ros = ros
        self._is_command = is_command
        self._at_end = ExitStack()

    def __enter__(self) -> Performer:
        return self

    def __exit__(self, *error: object) -> None:
        self._at_end.__exit__(*error)  # type: ignore[arg-type]

    @cached_property
    def session(self) -> Session:
        """The node, which starts when it is first used."""
        with needs("standalone", "playing over ROS 2"):
            from ..nodes.session import open_session

        return self._at_end.enter_context(
            open_session(self._ros, signals=False, is_command=self._is_command)
        )

    def find_robot(self, given: Robot | None, settings: NodeSettings) -> Robot | None:
        """Return the given robot, or else that on `robot_description` if one is to be driven.

        For a robot that is driven the node starts now, so that it is found while clips load.
        """
        if not settings.controllers:
            return given
        session = self.session
        if given is not None:
            return given
        from ..nodes.description import wait_for_description

        return parse_urdf(wait_for_description(session, settings.timeout), "robot_description")

    def play(
        self,
        name: str,
        motion: Motion,
        preparation: Preparation | None,
        settings: NodeSettings,
        options: ClipOptions,
        sound: File | None = None,
        loop: bool = False,
    ) -> Performance:
        """Check one motion, or fit it, and return the performance that plays it.

        Args:
            name: What the events and the status call the clip.
            motion: The clip.
            preparation: The robot's. A preview can do without.
            settings: With controllers it drives a robot, and without it previews.
            options: How the motion is changed first.
            sound: A sound file that starts with the first frame.
            loop: Repeat it until it is stopped.

        Raises:
            InputError: If an argument is wrong.
            SafetyError: If the robot must not perform it.
        """
        sound_path = None if sound is None else Path(sound)
        if preparation is None:
            if options.fit:
                raise InputError("`fit=True` needs the robot; give `urdf=`")
            library = preview_without_robot(name, motion, options.speed, sound_path, loop)
            return self._performance()(self.session, library, settings)
        standing = self._standing([motion], preparation, settings)
        builder = ClipBuilder(preparation, replace(options, ignore=settings.ignore), _say, standing)
        if settings.controllers:
            library = builder.single(name, motion, sound_path, loop)
            _say(DEFAULTS)
        else:
            library = builder.preview(name, motion, sound_path, loop)
        return self._performance()(self.session, library, settings, builder.moves, standing)

    def show(
        self,
        show: ShowFile,
        motions: list[Motion],
        preparation: Preparation,
        settings: NodeSettings,
        options: ClipOptions,
    ) -> Performance:
        """Check and fit a show's clips, and return the performance that runs it.

        `show` and `motions` come from `read_show`. The rest is as for `play`.
        """
        standing = self._standing(motions, preparation, settings)
        builder = ClipBuilder(preparation, replace(options, ignore=settings.ignore), _say, standing)
        library = builder.show(show, motions)
        return self._performance()(self.session, library, settings, builder.moves, standing)

    @staticmethod
    def _performance() -> type[Performance]:
        with needs("standalone", "playing over ROS 2"):
            from ..nodes.performance import Performance

        return Performance

    def _standing(
        self, motions: Iterable[Motion], preparation: Preparation, settings: NodeSettings
    ) -> dict[str, float]:
        """Locate the joints that a motion lacks, since collisions and torque depend on them."""
        robot = preparation.robot
        robot.check_joint_names(settings.ignore, "`ignore=`")
        lacking = set(robot.leaders(settings.ignore))
        for motion in motions:
            robot.check_joint_names(motion.joint_names, motion.source)
            lacking |= set(robot.joint_names) - set(robot.leaders(motion.joint_names))
        does_matter = preparation.checks or preparation.limits.constraints
        if not (settings.controllers and lacking and does_matter):
            return {}
        known = settings.start_pose
        if known is None:
            known = self._measure(sorted(lacking), robot, settings.timeout)
        return {name: known[name] for name in lacking if name in known}

    def _measure(self, wanted: list[str], robot: Robot, timeout: float) -> dict[str, float]:
        from ..nodes.joint_states import JointStateListener

        session = self.session
        with session.scope():
            listener = JointStateListener(session, robot.joint_names)

            def heard() -> dict[str, float]:
                pose = zip(robot.joint_names, listener.latest.positions.tolist(), strict=True)
                return {name: position for name, position in pose if isfinite(position)}

            if session.wait_until(heard, min(timeout, _FIRST_STATE_SECONDS)):
                session.wait_until(lambda: heard().keys() >= set(wanted), _OTHER_STATES_SECONDS)
            return heard()


def rehearsal_check(
    preparation: Preparation, rest: Mapping[str, float] | None = None
) -> Callable[[Motion], None]:
    """Make a function for `ClipOptions.rehearse`, which refuses a motion that fails in physics."""

    def require_rehearsal(motion: Motion) -> None:
        from ..analysis.sim.rehearsal.rehearse import rehearse

        options = preparation.options
        robot = carrying(preparation.robot, options.payload)
        report = rehearse(motion, robot, preparation.known_limits, srdf=options.srdf, rest=rest)
        for line in report.lines():
            _say(line)
        if not report.ok:
            raise SafetyError(
                f"{motion.source}: it fails in rehearsal, so nothing was sent; change the frames "
                "listed"
            )

    return require_rehearsal


def clip_name(path: File) -> str:
    """Return what a clip is called after its file: the name up to its first dot."""
    return Path(path).name.partition(".")[0]


def _say(line: str) -> None:
    from ..nodes.log import say

    say(line)
