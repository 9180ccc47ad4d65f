"""The show's node: it takes cues, runs `show.player` at its ticks, and publishes what that does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from std_msgs.msg import String

from ..control.drive.controls import RequestedState
from ..control.drive.drive import Drive
from ..control.drive.sender import Timing
from ..control.player.cues import Cues
from ..control.player.events import Announcer
from ..control.player.keyboard import keyboard
from ..control.player.planner import Planner
from ..control.player.preview_drive import PreviewDrive
from ..control.player.repertoire import ClipBuilder, ClipLibrary
from ..control.player.show_file import Entry
from ..control.player.show_player import ShowPlayer
from ..control.player.states import PlayerState
from ..model.errors import SafetyError
from .performance import Outcome, connect, outcome_of, prepare, run_on_robot
from .robot_link import RobotLink
from .session import say
from .stage import NodeContext

# The most that one message covers. It bounds the work for a cue, however long the clips are, and
# how long the robot of a killed node goes on.
_HORIZON = 10.0  # s
_CUE_DEPTH = 50

Director = Callable[[ShowPlayer, Cues], None]
"""Called at each tick, to give cues of its own."""


def run_show(
    stage: NodeContext,
    announcer: Announcer,
    repertoire: ClipLibrary,
    builder: ClipBuilder,
    entries: Sequence[Entry] | None,
    director: Director | None = None,
) -> Outcome:
    """Until it is stopped. Raises SafetyError, after braking, if a fault stands then.

    With `entries`, those clips can be cued, and the show outlives a fault. With None it is the loop
    of `play`, which ends at a fault.
    """
    session = stage.session
    cues = Cues({entry.name: entry.when_busy for entry in entries or ()}, stage.controls)
    if entries is not None:
        _serve_cues(stage, cues, entries)
    prepare(stage)
    resident = entries is not None
    link = None

    def run(drive: Drive | PreviewDrive) -> ShowPlayer:
        others = None if link is None else link.standing()
        planner = Planner(
            repertoire.clips, repertoire.idle, drive.limits, builder.own_moves, others
        )
        player = ShowPlayer(planner, cues, drive, stage.controls, announcer, resident)
        with closing(player), _keys(stage, cues, entries) as take_keys:
            for now, is_shown in stage.drive_ticks(drive):
                take_keys()
                if director is not None:
                    director(player, cues)
                _tick(stage, player, link, now, is_shown, resident)
                if player.has_ended:
                    break
        return player

    if stage.settings.controllers:
        link = RobotLink(session, builder.robot, builder.limits, stage.settings)
        if not connect(stage, link, repertoire.joint_names, repertoire.moving):
            return Outcome(PlayerState.STOPPED, session.interrupted)
        return run_on_robot(stage, link, run, Timing(horizon=_HORIZON))

    session.wait_for_clock(stage.settings.timeout)
    stage.outputs.wait_for_subscribers()
    limits = builder.limits.select(repertoire.joint_names)
    player = run(PreviewDrive(limits, repertoire.first_pose(limits), session.now))
    if player.fault:
        raise SafetyError(player.fault)
    return outcome_of(stage, player)


def _tick(
    stage: NodeContext,
    player: ShowPlayer,
    link: RobotLink | None,
    now: float,
    is_shown: bool,
    lives_on: bool,
) -> None:
    before = player.state
    player.step()
    pose = player.pose(now)
    drive = player.drive
    measured = None if link is None else link.measured
    if is_shown or player.has_ended:
        clip_time = player.file_time(now)
        stage.outputs.show(
            now, pose.joint_names, pose.positions, pose.root, measured, clip_time=clip_time
        )
    values: dict[str, Any] = {"clip": player.clip, "frame": pose.frame, "progress": player.progress}
    if isinstance(drive, Drive):
        stage.outputs.show_tracking(measured, drive.monitor)
        values |= {"speed_scaling": drive.speed, "tracking_error": drive.monitor.worst}
    has_failed = player.state is PlayerState.FAILED
    if lives_on or not has_failed:
        stage.status.report(player.state.value, fault=player.fault, **values)
    if lives_on and has_failed and before is not PlayerState.FAILED:
        say(f"error: {player.fault}\nnothing moves until ~/play is called", problem=True)


def _serve_cues(stage: NodeContext, cues: Cues, entries: Sequence[Entry]) -> None:
    for entry in entries:
        stage.session.serve(f"cue/{entry.service}", partial(_take_cue, cues, entry.name))
    stage.session.node.create_subscription(
        String, "~/cue", lambda message: _take_cue(cues, message.data.strip()), _CUE_DEPTH
    )


def _take_cue(cues: Cues, name: str) -> tuple[bool, str]:
    taken, answer = cues.cue(name)
    say(answer if taken else f"warning: {answer}", problem=not taken)
    return taken, answer


@contextmanager
def _keys(
    stage: NodeContext, cues: Cues, entries: Sequence[Entry] | None
) -> Iterator[Callable[[], None]]:
    """A function that acts on the keys that were pressed in the terminal."""
    if entries is None:
        yield lambda: None
        return
    clips = {entry.key: entry.name for entry in entries if entry.key}
    controls = stage.controls
    with keyboard() as pressed:
        if pressed is not None:
            listed = "".join(f"[{key}] {name}  " for key, name in clips.items())
            say(f"keys: {listed}[space] pause or play  [Ctrl-C] stop")

        def take_keys() -> None:
            for key in pressed() if pressed else "":
                if key in clips:
                    _take_cue(cues, clips[key])
                elif key == " " and controls.wish is RequestedState.PLAY:
                    controls.pause()
                elif key == " ":
                    controls.play()

        yield take_keys
