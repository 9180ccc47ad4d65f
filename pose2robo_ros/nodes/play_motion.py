"""Serve a show as PAL's play_motion2 serves its motions, for behaviour trees and other clients."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.task import Future

from ..control.player.cues import Cue, CueOutcome
from ..control.player.show_control import ShowControl
from ..model.errors import Pose2RoboError, warn
from .log import worded
from .session import Session

_ACTION = "play_motion2"
_RESULT_SECONDS = 1.0  # for the results of the last goals to be made
_DELIVERY_SECONDS = 0.1  # and for them to go out


@contextmanager
def serving_play_motion(session: Session, control: ShowControl) -> Iterator[None]:
    """Offer the action and its services during the block, if play_motion2_msgs is installed.

    End the show's cues before the block ends, so that each open goal gets its result.
    """
    try:
        from play_motion2_msgs import action, srv
    except ImportError:
        server = None
    else:
        server = _PlayMotionServer(session, control, action, srv)
    try:
        yield
    finally:
        if server is not None:
            server.wait_for_results()


class _PlayMotionServer:
    """Serves each goal as a cue. The callbacks run on the executor's thread."""

    def __init__(self, session: Session, control: ShowControl, action: Any, srv: Any) -> None:
        self._control = control
        self._executor = session.executor
        self._result_type = action.PlayMotion2.Result
        self._cues: dict[bytes, Cue] = {}  # by the id of each open goal
        self._last_result_at = 0.0
        node = session.node
        node.create_service(srv.ListMotions, f"{_ACTION}/list_motions", self._list_motions)
        node.create_service(srv.IsMotionReady, f"{_ACTION}/is_motion_ready", self._is_ready)
        self._server = ActionServer(
            node,
            action.PlayMotion2,
            _ACTION,
            self._execute,
            goal_callback=self._answer,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
        )

    def wait_for_results(self) -> None:
        deadline = time.monotonic() + _RESULT_SECONDS
        while time.monotonic() < deadline:
            if not self._cues and time.monotonic() > self._last_result_at + _DELIVERY_SECONDS:
                return
            time.sleep(0.01)

    def _list_motions(self, _: Any, response: Any) -> Any:
        response.motion_keys = list(self._control.keys)
        return response

    def _is_ready(self, request: Any, response: Any) -> Any:
        response.is_ready = not self._control.cues.refusal(request.motion_key)
        return response

    def _answer(self, goal: Any) -> Any:
        """Accept a goal, unless its cue would be refused.

        `skip_planning` is ignored: the way to a clip is always checked.
        """
        if refusal := self._control.cues.refusal(goal.motion_name):
            warn(refusal)
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _accept(self, handle: Any) -> None:
        name = handle.request.motion_name
        try:
            cue = self._control.cue(name)
        except Pose2RoboError as refusal:  # the show may have changed since the goal was accepted
            cue = Cue(name)
            cue.ended.set_exception(refusal)
        self._cues[_goal_id(handle)] = cue
        handle.execute()

    def _cancel(self, handle: Any) -> Any:
        cue = self._cues.get(_goal_id(handle))
        if cue is None:
            return CancelResponse.REJECT
        self._control.cues.cancel(cue)
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        cue = self._cues[_goal_id(handle)]
        ended = Future(executor=self._executor)

        def wake(_: object) -> None:
            ended.set_result(None)
            self._executor.wake()

        cue.ended.add_done_callback(wake)
        await ended
        error = _error_of(cue)
        if not error:
            handle.succeed()
        elif handle.is_cancel_requested and cue.ended.exception() is None:
            handle.canceled()
        else:
            handle.abort()
        self._last_result_at = time.monotonic()
        del self._cues[_goal_id(handle)]
        return self._result_type(success=not error, error=error)


def _goal_id(handle: Any) -> bytes:
    return bytes(handle.goal_id.uuid)


def _error_of(cue: Cue) -> str:
    """Say why a cue that has ended was not played to its end. Empty if it was."""
    if fault := cue.ended.exception():
        return worded(str(fault))
    outcome = cue.ended.result()
    return "" if outcome is CueOutcome.DONE else f'"{cue.name}" was {outcome.value}'
