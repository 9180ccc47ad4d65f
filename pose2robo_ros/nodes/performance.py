"""Run the player as a node: find the robot, step the player at each tick, and publish its pose."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from trajectory_msgs.msg import JointTrajectory

from ..control.drive.controls import Controls, RequestedState
from ..control.drive.drive import Drive
from ..control.drive.monitor import Cause
from ..control.drive.sender import Timing
from ..control.drive.settings import NodeSettings
from ..control.player.clip import limits_of
from ..control.player.events import Announcer
from ..control.player.library import ClipLibrary
from ..control.player.moves import Moves
from ..control.player.planner import Planner
from ..control.player.player import Player
from ..control.player.preview import PreviewDrive, UncheckedPlanner
from ..control.player.show_control import ShowControl
from ..control.player.sound import SoundPlayer
from ..control.player.states import PlayerState
from ..model.errors import SafetyError, warn
from ..model.motion import Motion
from ..trajectory.curve.through_frames import trajectory_of
from .context import NodeContext, open_context
from .events import open_announcer
from .log import say
from .messages import trajectory_message
from .play_motion import serving_play_motion
from .robot_link import RobotLink
from .session import Session
from .show_inputs import serve_controls, terminal_keys

_UNWATCHED_SECONDS = 0.25  # between two poses that only the status needs


@dataclass(frozen=True)
class Outcome:
    """How a performance ended, if it ended with no fault.

    Attributes:
        state: Done or stopped.
        signal: The number of the signal that stopped it, or 0.
        tracking_error: The robot's greatest distance from the path, in rad.
        logged_rows: How many rows the log has.
    """

    state: PlayerState
    signal: int = 0
    tracking_error: float = 0.0
    logged_rows: int = 0


class Performance:
    """One clip or show, on a robot or as a preview. Nothing moves until `run` is called.

    Args:
        session: The node. What the performance adds to it is removed at its end.
        library: What is played.
        settings: With controllers it drives a robot, and without it previews.
        moves: The robot's. None only for a preview that has no robot.
        standing: Where the clips were checked with the joints that they lack.

    Attributes:
        control: Cues, pauses and stops it, from any thread.
        on_tick: Functions that are called with the time of each tick, before the player steps.
        last_pose: Where the driven joints were last told to be.

    Raises:
        InputError: If a sound cannot be read.
    """

    _context: NodeContext
    _announcer: Announcer

    def __init__(
        self,
        session: Session,
        library: ClipLibrary,
        settings: NodeSettings,
        moves: Moves | None = None,
        standing: Mapping[str, float] | None = None,
    ) -> None:
        self.control = ShowControl(library, Controls(), say)
        self.on_tick: list[Callable[[float], None]] = []
        self.last_pose: dict[str, float] = {}
        self._session = session
        self._library = library
        self._settings = settings
        self._moves = moves
        self._standing = standing or {}
        self._sounds = SoundPlayer(library.sounds)
        self._link: RobotLink | None = None
        self._tracking_error = 0.0
        if settings.paused:
            self.control.controls.pause()

    def run(self) -> Outcome:
        """Play until the end or a stop. However it ends, the robot is at rest.

        On the main thread it takes the process's signals, so that each of them brakes.

        Raises:
            InputError: If the controllers do not suit the clips, or the log cannot be written.
            SafetyError: If there is no robot, or if a fault stands at the end.
        """
        try:
            with ExitStack() as stack:
                self._open(stack)
                state = self._run_and_end_cues()
        finally:
            self.control.cues.finish_all()
        log = self._context.outputs.log
        rows = 0 if log is None else log.rows
        return Outcome(state, self._session.interrupted, self._tracking_error, rows)

    def _open(self, stack: ExitStack) -> None:
        session = self._session
        session.take_signals()
        stack.enter_context(session.scope())
        robot = limits = obstacles = None
        if self._moves is not None:
            robot = self._moves.preparation.robot
            limits = self._moves.preparation.limits
            obstacles = self._moves.preparation.options.obstacles
        self._context = stack.enter_context(
            open_context(session, robot, self._settings, limits, self.control, obstacles)
        )
        self._announcer = stack.enter_context(open_announcer(session, self._sounds))
        serve_controls(session, self.control, self._library.entries)
        if self._library.is_show:
            stack.enter_context(serving_play_motion(session, self.control))

    def _run_and_end_cues(self) -> PlayerState:
        context = self._context
        context.status.report(PlayerState.WAITING.value)
        try:
            state = self._on_robot() if self._settings.controllers else self._preview()
        except Exception as error:
            self.control.cues.finish_all(fault=str(error) or type(error).__name__)
            raise
        self.control.cues.finish_all()
        if state is not PlayerState.DONE:
            state = PlayerState.STOPPED
        context.status.report(state.value)
        return state

    def _preview(self) -> PlayerState:
        context = self._context
        library = self._library
        context.wait_for_page()
        if library.unchecked is not None:
            _publish_whole_clip(self._session, library.unchecked)
        self._session.wait_for_clock(self._settings.timeout)
        context.outputs.wait_for_subscribers()
        tick_time = 0.0

        def ticks() -> Iterator[tuple[float, bool]]:
            """Yield each tick's due time as the player's clock, so that none is late or lost."""
            nonlocal tick_time
            for now in self._session.ticks(self._settings.rate, catch_up=True):
                is_new = now != tick_time
                if context.is_stopping() and not is_new:
                    return
                tick_time = now
                yield now, is_new

        planner: Planner | UncheckedPlanner
        if library.unchecked is None:
            assert self._moves is not None
            limits = self._moves.preparation.limits.select(library.joint_names)
            planner = Planner(library, self._moves, limits)
            drive = PreviewDrive(limits, library.first_pose(limits), lambda: tick_time)
        else:
            planner = UncheckedPlanner(library)
            no_joints = limits_of(library.unchecked, None).select(())
            drive = PreviewDrive(no_joints, np.zeros(0), lambda: tick_time)
        controls = self.control.controls
        player = Player(planner, self.control.cues, drive, controls, self._announcer, patience=None)
        self._play(player, ticks())
        if player.fault:
            raise SafetyError(player.fault)
        return player.state

    def _on_robot(self) -> PlayerState:
        """Play with a new drive, and again if the controller's joints were guessed wrongly."""
        assert self._moves is not None
        context = self._context
        preparation = self._moves.preparation
        limits = preparation.limits_at(self._standing)
        link = self._link = RobotLink(self._session, preparation.robot, limits, self._settings)
        context.wait_for_page()
        if not link.connect(self._library.joint_names, self._library.moving, self._is_cancelled):
            return PlayerState.STOPPED
        context.outputs.wait_for_subscribers()
        while True:
            say(link.describe())
            drive = Drive(link, self._settings, Timing(horizon=self._settings.horizon))
            player = self._drive(link, drive, self._moves)
            if drive.fault is None:
                self._tracking_error = drive.monitor.worst
                return player.state
            if drive.fault.cause is not Cause.IGNORED:
                raise SafetyError(player.fault)
            if context.is_stopping() or not link.try_next_layout(drive.monitor.unmoved):
                raise SafetyError(player.fault + link.advice())
            warn("the controller does not list its joints, and ignored us; trying with more joints")

    def _is_cancelled(self) -> bool:
        self._context.status.report(PlayerState.WAITING.value)
        return self._context.is_stopping()

    def _drive(self, link: RobotLink, drive: Drive, moves: Moves) -> Player:
        def standing() -> dict[str, float]:
            measured = {name: at for name, at in link.standing().items() if isfinite(at)}
            known = {**self._standing, **measured}
            return {name: at for name, at in known.items() if name not in drive.limits.joint_names}

        planner = Planner(self._library, moves, drive.limits, standing)
        player = Player(planner, self.control.cues, drive, self.control.controls, self._announcer)
        try:
            self._play(player, self._context.drive_ticks(drive))
        except Exception:
            self._context.come_to_rest(drive)
            raise
        finally:
            link.flush()
            commanded = drive.commanded(drive.now()).tolist()
            self.last_pose = dict(zip(drive.limits.joint_names, commanded, strict=True))
        return player

    def _play(self, player: Player, ticks: Iterator[tuple[float, bool]]) -> None:
        with ExitStack() as stack:
            stack.enter_context(closing(player))
            hooks = list(self.on_tick)
            if self._library.is_show and (keys := stack.enter_context(terminal_keys(self.control))):
                hooks.append(keys)
            publish_at = -inf
            for now, is_shown in ticks:
                for hook in hooks:
                    hook(now)
                before = player.state
                player.step(may_start=self._hold_controllers(player))
                is_due = now >= publish_at or player.state is not before or player.has_ended
                if is_due or self._context.outputs.is_watched:
                    self._publish(player, now, is_shown or player.has_ended)
                    publish_at = now + _UNWATCHED_SECONDS
                self.control.observe(player)
                if player.has_ended:
                    break
                if player.state is PlayerState.FAILED and before is not PlayerState.FAILED:
                    say(f"error: {player.fault}\nnothing moves until ~/play is called", True)

    def _hold_controllers(self, player: Player) -> bool:
        """Let go of the controllers while a show is paused. Returns whether they are ours."""
        link = self._link
        if link is None or not self._library.is_show:
            return True
        if self.control.controls.requested is not RequestedState.PLAY:
            if player.state in (PlayerState.PAUSED, PlayerState.FAILED):
                link.let_go()
            return False
        try:
            return link.take_back()
        except SafetyError as error:
            player.drive.fail(str(error))
            return False

    def _publish(self, player: Player, now: float, is_shown: bool) -> None:
        context = self._context
        drive = player.drive
        pose = player.pose(now)
        measured = None if self._link is None else self._link.measured
        if is_shown:
            clip_time = player.file_time(now) if context.outputs.log else None
            context.outputs.show(
                now, pose.joint_names, pose.positions, pose.root, measured, clip_time=clip_time
            )
        values: dict[str, Any] = {"clip": player.clip, "frame": pose.frame}
        if isinstance(drive, Drive):
            context.outputs.show_tracking(measured, drive.monitor)
            values |= {"speed_scaling": drive.speed, "tracking_error": drive.monitor.worst}
        if self._library.is_show or player.state is not PlayerState.FAILED:
            # A fault that ends the run is reported by the context, with its whole message.
            context.status.report(
                player.state.value, fault=player.fault, progress=player.progress, **values
            )


def _publish_whole_clip(session: Session, motion: Motion) -> None:
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = session.node.create_publisher(JointTrajectory, "~/joint_trajectory", latched)
    times = motion.times - motion.times[0]
    velocities = trajectory_of(motion).sample(times, 1) if motion.joint_names else None
    publisher.publish(trajectory_message(motion.joint_names, times, motion.positions, velocities))
