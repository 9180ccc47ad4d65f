"""The live node: the socket's frames to a preview, or to a robot."""

from __future__ import annotations

import socket
from contextlib import ExitStack

from ..control.drive.settings import NodeSettings, RosSettings
from ..control.drive.transition_planner import TransitionPlanner
from ..control.live.follower import import_ruckig
from ..control.live.poses import PoseSource, match_sender
from ..control.live.server import SocketServer, address_text, listen
from ..control.live.settings import LiveSettings
from ..control.live.take import TakeRecorder
from ..control.player.moves import Moves
from ..model.errors import SafetyError
from ..model.rig import BoneFrames, Rig
from ..model.robot.limits import Limits
from ..model.robot.model import Robot
from ..trajectory.preparation.preparation import Preparation
from .context import NodeContext, open_context
from .live_modes import Condition, LiveMode, LivePreview, LiveRobot
from .robot_link import RobotLink
from .session import open_session, say


def run_live(
    preparation: Preparation | None, live: LiveSettings, settings: NodeSettings, ros: RosSettings
) -> None:
    """Serve senders until a signal or `~/stop`. With no robot there is no `preparation`.

    Raises InputError, or SafetyError if the robot is absent or ends in a fault.
    """
    robot = preparation.robot if preparation else None
    limits = preparation.limits if preparation else None
    with ExitStack() as stack:
        listener = stack.enter_context(listen(live.host, live.port, live.token))
        session = stack.enter_context(open_session(ros))
        obstacles = preparation.options.obstacles if preparation else None
        context = stack.enter_context(
            open_context(session, robot, settings, limits, None, obstacles)
        )
        if viewer := context.outputs.viewer:
            say(f"watch at {viewer.url}")
            viewer.open_browser()
        known_limits = preparation.known_limits if preparation else None  # as for a clip's poses
        node = _LiveNode(context, robot, known_limits, live, listener)
        stack.push(node.close_take)
        if robot is not None and settings.controllers:
            assert preparation is not None and limits is not None
            import_ruckig()
            planner = TransitionPlanner(preparation)
            link = RobotLink(session, robot, limits, settings, streaming=True)
            if link.connect(robot.joint_names, moving=()):
                for line in (link.describe(), *preparation.lines()):
                    say(line)
                _refuse_legs(preparation, link)
                node.run(LiveRobot(context, link, live, planner))
        else:
            session.wait_for_clock(settings.timeout)
            context.outputs.wait_for_subscribers()
            node.run(LivePreview(context, robot, live))


def _refuse_legs(preparation: Preparation, link: RobotLink) -> None:
    """Raise SafetyError if we would drive a standing robot's legs, unless balance is skipped."""
    if Moves(preparation).legged_body(link.limits.joint_names):
        raise SafetyError(
            f"{preparation.robot.source}: live poses cannot be checked for balance, so its legs "
            'are not driven; hang or support the robot and give `skip="balance"`, or name only '
            "controllers that own no leg"
        )


class _LiveNode:
    """Passes the socket's frames to a mode.

    `begin`, `receive`, `end` and `refused` run on the socket's thread.
    """

    _mode: LiveMode
    _rig: Rig

    def __init__(
        self,
        context: NodeContext,
        robot: Robot | None,
        limits: Limits | None,
        live: LiveSettings,
        listener: socket.socket,
    ) -> None:
        self._context = context
        self._robot = robot
        self._limits = limits
        self._live = live
        self._address = address_text(listener.getsockname())
        self._recorder = TakeRecorder(live.take, self._tell) if live.take else None
        self._server = SocketServer(listener, self, token=live.token, silence=live.silence)
        self._poses: PoseSource | None = None
        self._condition = Condition("", "")
        self._sender = ""
        self._frames = 0
        self._last_refusal = ""

    def run(self, mode: LiveMode) -> None:
        context = self._context
        session = context.session
        self._mode = mode
        self._condition = mode.tick(session.now())
        session.serve("play", mode.play)
        session.serve("pause", mode.pause)
        session.serve("stop", context.controls.stop)
        self._server.start()
        say(f"listening on {self._address}")
        try:
            for now in session.ticks(mode.tick_rate):
                context.status.note = ""  # in case of a stop, which may leave a note of its own
                if context.is_stopping():
                    break
                self._report(mode.tick(now))
        finally:
            try:
                fault = mode.finish()
            finally:
                self._server.close()
        if fault:
            raise SafetyError(fault)
        context.status.report("stopped", sender="", frames=self._frames)

    def close_take(self, error_type: object, *_: object) -> None:
        """Close the recording. Lost frames have been reported, and must not hide another error."""
        if self._recorder:
            self._recorder.close(raising=error_type is None)

    def begin(self, rig: Rig) -> None:
        self._rig = rig
        self._poses = None
        self._sender = rig.source
        self._server.reply("info", self._condition.state, self._condition.message)
        say(f"{rig.source} connected, with {len(rig.bone_names)} bones")
        if self._recorder:
            self._recorder.begin(rig)

    def receive(self, frames: BoneFrames, arrived: float) -> None:
        if self._poses is None:
            self._poses = match_sender(
                self._rig, frames, self._robot, self._limits, self._live, self._warn
            )
            for line in self._poses.summary:
                say(line)
        # A robot heads for the newest pose alone, and fitting the others would only delay it.
        is_skipping = self._live.retarget and isinstance(self._mode, LiveRobot)
        self._mode.take(self._poses.solve(frames[-1:] if is_skipping else frames))
        self._frames += len(frames)
        self._poses.tell_residuals(arrived)
        if self._recorder:
            self._recorder.add(frames, arrived)

    def end(self, reason: str) -> None:
        self._mode.lose_sender(reason)
        self._sender = ""
        say(reason, problem=True)
        if self._recorder:
            self._recorder.end()

    def refused(self, reason: str) -> None:
        cause = reason.partition(": ")[2]  # a sender that keeps trying comes from a new port
        if cause != self._last_refusal:
            self._last_refusal = cause
            say(f"refused {reason}", problem=True)

    def _report(self, condition: Condition) -> None:
        before = self._condition
        self._condition = condition
        is_trouble = bool(condition.fault or condition.warning)
        if condition.message != before.message:
            level = "warning" if is_trouble else "info"
            self._server.reply(level, condition.state, condition.message)
            if is_trouble:
                say(f"warning: {condition.message}", problem=True)
        status = self._context.status
        says_more = not is_trouble and condition.message != condition.state
        status.note = condition.message if says_more else ""
        status.report(
            condition.state,
            fault=condition.fault,
            warning=condition.warning,
            sender=self._sender,
            frames=self._frames,
            **self._mode.figures(),
        )

    def _warn(self, message: str) -> None:
        self._tell("warning", message)

    def _tell(self, level: str, message: str) -> None:
        self._server.reply(level, self._condition.state, message)
        if level == "info":
            say(message)
        else:
            say(f"{level}: {message}", problem=True)
