"""The threads on which a node's callbacks run."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation

_FOR_EVER = -1
_CALLER_HAS_GONE = "failed to send response"


class _NotForTheExecutor(ReentrantCallbackGroup):  # type: ignore[misc]
    """A callback group whose members no executor waits for."""

    def can_execute(self, entity: Any) -> bool:
        return False


class Callbacks:
    """Runs a node's callbacks, from `start` until `stop`.

    An executor serves all but the subscriptions made with `listen`. Those have a thread that waits
    for them alone, because rclpy's executor goes through all of a node's services, clients and
    timers twice for each message. At the rate of joint states, that takes a quarter of a core.

    Attributes:
        executor: For further nodes, and for the futures that callbacks await.
    """

    def __init__(self, node: Any) -> None:
        self.executor = SingleThreadedExecutor(context=node.context)
        self.executor.add_node(node)
        self._node = node
        self._streams: list[Any] = []
        self._streams_changed = GuardCondition(None, None, context=node.context)
        self._threads: list[threading.Thread] = []
        self._is_running = False
        self._failure: Exception | None = None

    def listen(self, kind: Any, topic: str, callback: Callable[[Any], None], qos: Any) -> Any:
        """Subscribe to a topic that has many messages a second. Returns the subscription."""
        subscription = self._node.create_subscription(
            kind, topic, callback, qos, callback_group=_NotForTheExecutor()
        )
        self._streams = [*self._streams, subscription]
        self._streams_changed.trigger()
        return subscription

    def start(self) -> None:
        """Start the threads. Subscriptions that were destroyed while they stood are forgotten."""
        existing = list(self._node.subscriptions)
        self._streams = [stream for stream in self._streams if stream in existing]
        self._is_running = True
        self._threads = [
            threading.Thread(target=self._spin, name="callbacks", daemon=True),
            threading.Thread(target=self._read_streams, name="streams", daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """End the threads, once the callbacks that are running have returned."""
        self._is_running = False
        self.executor.create_task(lambda: None)  # `spin_once` returns only after some work
        self._streams_changed.trigger()
        for thread in self._threads:
            thread.join()

    def close(self) -> None:
        """Stop for good."""
        self.stop()
        self.executor.shutdown()
        self._streams_changed.destroy()

    def raise_failure(self) -> None:
        """Raise what a callback has raised, on the caller's thread, which can brake the robot."""
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def _spin(self) -> None:
        while self._is_running:
            try:
                self.executor.spin_once()
            except Exception as error:
                if _CALLER_HAS_GONE not in str(error):
                    self._failure = error

    def _read_streams(self) -> None:
        while self._is_running:
            try:
                self._read_until_changed(self._streams)
            except Exception as error:
                self._failure = error

    def _read_until_changed(self, streams: list[Any]) -> None:
        context = self._node.context.handle
        with ExitStack() as in_use:
            for handle in (context, *(stream.handle for stream in streams)):
                in_use.enter_context(handle)
            wait_set = rclpy_implementation.WaitSet(len(streams), 1, 0, 0, 0, 0, context)
            while self._is_running and streams is self._streams:
                wait_set.clear_entities()
                wait_set.add_guard_condition(self._streams_changed.handle)
                for stream in streams:
                    wait_set.add_subscription(stream.handle)
                wait_set.wait(_FOR_EVER)
                for index, stream in enumerate(streams):
                    if wait_set.is_ready("subscription", index):
                        _deliver(stream)


def _deliver(stream: Any) -> None:
    taken = stream.handle.take_message(stream.msg_type, stream.raw)
    if taken is not None:
        stream.callback(taken[0])
