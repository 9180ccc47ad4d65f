"""A client for actions whose goals replace each other.

It calls an action's services directly. rclpy's own client also takes every status message, which
lists each goal of the last quarter of an hour, and it keeps waiting for results that never come.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from ..graph import Graph
from ..session import Session
from .base import Endpoint

_ABORTED, _CANCELED = 6, 5  # action_msgs/GoalStatus
_FLUSH_SECONDS = 1.0


def control_action(name: str) -> Any:
    """Return this action type of control_msgs, or None: the ROS wheels lack them all."""
    try:
        return getattr(import_module("control_msgs.action"), name, None)
    except ImportError:
        return None


def action_endpoint(graph: Graph, action: str, type_name: str) -> Endpoint | None:
    """Return the endpoint of an action, if it is served and its type is installed."""
    action = graph.resolve(action)
    if not graph.has_action(action, f"control_msgs/action/{type_name}"):
        return None
    return Endpoint(action, action.rpartition("/")[0]) if control_action(type_name) else None


class Goals:
    """Sends goals, of which only the newest counts. The callbacks run on the session's thread.

    `on_abort` gets the result of a goal that the server ended, or that someone else cancelled.
    """

    def __init__(
        self,
        session: Session,
        action: str,
        action_type: Any,
        on_rejection: Callable[[], None],
        on_abort: Callable[[Any], None],
    ) -> None:
        self._types = action_type.Impl
        create = session.node.create_client
        self._goals = create(self._types.SendGoalService, f"{action}/_action/send_goal")
        self._results = create(self._types.GetResultService, f"{action}/_action/get_result")
        self._cancels = create(self._types.CancelGoalService, f"{action}/_action/cancel_goal")
        self._on_rejection = on_rejection
        self._on_abort = on_abort
        self._lock = threading.Lock()
        self._newest: Any = None  # the ids of the last goal that was sent, and that was accepted
        self._accepted: Any = None
        self._answer: Any = None  # the futures of the newest goal
        self._result: Any = None
        self._has_ended = threading.Event()
        self._has_ended.set()

    def is_ready(self) -> bool:
        """Whether a goal would now reach the server."""
        return bool(self._goals.service_is_ready() and self._results.service_is_ready())

    @property
    def is_answered(self) -> bool:
        return self._answer is None or bool(self._answer.done())

    def send(self, goal: Any) -> None:
        """Send a goal, without waiting for the answer."""
        request = self._types.SendGoalService.Request(goal=goal)
        request.goal_id.uuid = list(os.urandom(16))
        with self._lock:
            self._newest = request.goal_id
            self._has_ended.clear()
            if self._result is not None:
                self._results.remove_pending_request(self._result)
                self._result = None
            self._answer = self._goals.call_async(request)
        self._answer.add_done_callback(partial(self._take_answer, request.goal_id))

    def cancel(self) -> None:
        """Cancel the last goal that was accepted."""
        if self._accepted is not None:
            request = self._types.CancelGoalService.Request()
            request.goal_info.goal_id = self._accepted
            self._cancels.call_async(request)

    def flush(self) -> None:
        """Wait until the newest goal has been accepted or rejected, for a second at most."""
        deadline = time.monotonic() + _FLUSH_SECONDS
        while not self.is_answered and time.monotonic() < deadline:
            time.sleep(0.005)

    def wait_for_result(self, seconds: float) -> None:
        """Wait until the newest goal has ended, and its abort has been reported."""
        self._has_ended.wait(seconds)

    def _take_answer(self, goal_id: Any, future: Any) -> None:
        if not future.result().accepted:
            if goal_id is self._newest:  # an older one may have expired on its way
                self._on_rejection()
                self._has_ended.set()
            return
        with self._lock:
            self._accepted = goal_id
            if goal_id is not self._newest:
                return
            request = self._types.GetResultService.Request(goal_id=goal_id)
            self._result = result = self._results.call_async(request)
        result.add_done_callback(partial(self._take_result, goal_id))

    def _take_result(self, goal_id: Any, future: Any) -> None:
        response = future.result()
        if goal_id is not self._newest:
            return
        if response and response.status in (_ABORTED, _CANCELED):
            self._on_abort(response.result)
        self._has_ended.set()
