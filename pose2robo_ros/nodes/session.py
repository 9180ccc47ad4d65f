"""A running node: its clock, its ticks, its services, and the signals that end it."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from rclpy.action import ActionServer
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy
from std_srvs.srv import Trigger

from ..control.drive.settings import RosSettings
from ..model.errors import SafetyError
from .callbacks import Callbacks
from .log import logging_through
from .log import say as say
from .parameters import declare, ros_node

# Ctrl-Z is among them: a suspended node could not brake.
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP")
_LATCHED = DurabilityPolicy.TRANSIENT_LOCAL
_MAX_SLEEP = 0.05
_MAX_CATCH_UP = 0.5
_MAX_READING_NS = 20_000
_MAX_READINGS = 5
# A command prints its lines itself, without ROS's prefixes.
_NO_CONSOLE = ("--ros-args", "--disable-stdout-logs", "--")


def _wall_clock_lead_ns() -> int:
    """Measure the wall clock minus the monotonic one.

    A switch of threads between the two would put a stamp off by milliseconds, which in a
    trajectory is a step of the set-point. So a reading that took long is made again.
    """
    for _ in range(_MAX_READINGS):
        before = time.monotonic_ns()
        wall = time.time_ns()
        if time.monotonic_ns() - before <= _MAX_READING_NS:
            break
    return wall - before


class Session:
    """A running node. Its callbacks have threads of their own; the caller's thread runs `ticks`.

    Attributes:
        node: The rclpy node.
        executor: Runs its callbacks, but for those of `listen`.
        listen: Subscribes to a topic that has many messages a second; see `Callbacks.listen`.
        interrupted: The number of the first signal that came since `take_signals`, or 0.
        simulated: Whether its time comes from /clock.
        started_at: When it began to look for other nodes, on the monotonic clock.
    """

    def __init__(self, node: Any, after_end: ExitStack) -> None:
        self.node = node
        self._after_end = after_end
        self._callbacks = Callbacks(node)
        self.executor = self._callbacks.executor
        self.listen = self._callbacks.listen
        self.interrupted = 0
        self.started_at = time.monotonic()
        self.simulated = bool(node.get_parameter("use_sim_time").value)
        self._clock = node.get_clock()
        self._lock = threading.Lock()
        self._latest = self._rewound = 0.0
        self._others: list[Any] = []
        self._signals: list[int] | None = None  # those that came, once they are taken
        self._callbacks.start()

    def now(self) -> float:
        """Return the time in seconds. It never goes back, even when a simulator is reset."""
        if not self.simulated:
            return time.monotonic()
        with self._lock:
            reading = self.ros_seconds()
            if reading < self._latest:
                self._rewound += self._latest - reading
            self._latest = reading
            return reading + self._rewound

    def ros_seconds(self) -> float:
        """Return ROS time in seconds."""
        return float(self._clock.now().nanoseconds * 1e-9)

    def ros_offset(self) -> float:
        """Return `now` minus ROS time."""
        return self._rewound if self.simulated else -1e-9 * _wall_clock_lead_ns()

    def stamp_ns(self, at: float | None = None) -> int:
        """Return ROS time at a moment of `now`'s clock, by default the present."""
        if at is None:
            return int(self._clock.now().nanoseconds)
        if self.simulated:
            return round((at - self._rewound) * 1e9)
        return round(at * 1e9) + _wall_clock_lead_ns()

    def ticks(self, rate: float, catch_up: bool = False) -> Iterator[float]:
        """Yield the time at `rate`, for ever, against absolute deadlines.

        With `catch_up` it is each tick's due time, and late ticks are not dropped. In a long wait
        (a low rate, a paused simulator) the last time comes again, so that signals are seen.
        """
        start = last = self.now()
        count = 0
        while True:
            due, began = start + count / rate, time.monotonic()
            while (wait := due - self.now()) > 1e-6:
                time.sleep(0.001 if self.simulated else min(wait, _MAX_SLEEP))
                if time.monotonic() - began >= _MAX_SLEEP and due > self.now():
                    self._callbacks.raise_failure()
                    yield last
                    began = time.monotonic()
            self._callbacks.raise_failure()
            if not catch_up or self.simulated or -wait > _MAX_CATCH_UP:
                count = max(count, int((self.now() - start) * rate + 1e-3))
                due = start + count / rate
            last = due if catch_up else self.now()
            count += 1
            yield last

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Wait for a condition. Returns False after this much wall time, or at a signal."""
        deadline = time.monotonic() + seconds
        while not condition():
            self._callbacks.raise_failure()
            if self.interrupted or time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        return True

    def wait_for_clock(self, seconds: float) -> None:
        """Wait for simulated time to begin, if that is used. Raises SafetyError."""
        if not self.wait_until(self.ros_seconds, seconds) and not self.interrupted:
            raise SafetyError(
                f"use_sim_time is set, but nothing came on /clock in {seconds:g} s; "
                "start the simulator, or raise `timeout=`"
            )

    def serve(self, name: str, action: Callable[[], tuple[bool, str]]) -> None:
        """Offer the Trigger service `~/name`. `action` runs on the callback thread."""

        def answer(_: Any, response: Any) -> Any:
            response.success, response.message = action()
            return response

        self.node.create_service(Trigger, f"~/{name}", answer)

    def add_node(self, full_name: str) -> Any:
        """Make a further node, which ends with the session and takes no remapping."""
        namespace, _, name = full_name.rpartition("/")
        self._others.append(
            Node(
                name,
                namespace=namespace or "/",
                context=self.node.context,
                use_global_arguments=False,
                enable_rosout=False,
            )
        )
        self.executor.add_node(self._others[-1])
        return self._others[-1]

    def is_matched(self, publisher: Any) -> bool:
        """Whether every subscriber that is known would get a message now."""
        known = self.node.get_subscriptions_info_by_topic(publisher.topic_name)
        compatible = [each for each in known if each.qos_profile.durability != _LATCHED]
        return bool(publisher.get_subscription_count() >= max(len(compatible), 1))

    def flush(self, *publishers: Any, seconds: float = 1.0) -> None:
        """Wait until subscribers have what was published; ending the node would lose it."""
        deadline = time.monotonic() + seconds
        for publisher in publishers:
            publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0.01)))

    def take_signals(self) -> None:
        """Have each signal that would end the process only set `interrupted`, until the node ends.

        So nothing cuts a brake short. Only the main thread can do this; on another it does nothing.
        """
        if self._signals is not None or threading.current_thread() is not threading.main_thread():
            return
        caught = self._signals = []

        def note(number: int, _: object) -> None:
            caught.append(number)
            self.interrupted = caught[0]

        def restore(number: int, handler: Any) -> None:
            # A signal that has ended the node may come again while the process is on its way out.
            signal.signal(number, signal.SIG_IGN if number in caught else handler)

        for number in (getattr(signal, name) for name in _SIGNALS if hasattr(signal, name)):
            before = signal.getsignal(number)
            # A signal that nohup ignores stays ignored.
            if before != signal.SIG_IGN or number == signal.SIGINT:
                signal.signal(number, note)
                self._after_end.callback(restore, number, before or signal.SIG_DFL)

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Destroy, at the block's end, all publishers, services and the like that it has made."""
        before = {id(entity): entity for entity, _ in self._entities()}
        try:
            yield
        finally:
            self._callbacks.stop()
            for entity, destroy in self._entities():
                if id(entity) not in before:
                    destroy(entity)
            self._callbacks.start()

    def _entities(self) -> list[tuple[Any, Callable[[Any], object]]]:
        """List the node's entities, each with the function that destroys it."""
        node = self.node
        # The node's other waitables are the event handlers that go with publishers and subscribers.
        actions = [each for each in node.waitables if isinstance(each, ActionServer)]
        kinds = (
            (actions, ActionServer.destroy),
            (node.timers, node.destroy_timer),
            (node.subscriptions, node.destroy_subscription),
            (node.clients, node.destroy_client),
            (node.services, node.destroy_service),
            (node.publishers, node.destroy_publisher),
        )
        return [(entity, destroy) for entities, destroy in kinds for entity in entities]

    def _close(self) -> None:
        self._callbacks.close()
        for node in self._others:
            node.destroy_node()


@contextmanager
def open_session(
    ros: RosSettings | None = None, signals: bool = True, is_command: bool = True
) -> Iterator[Session]:
    """Start a node, which lives as long as the block.

    Args:
        ros: Its name, arguments and parameters.
        signals: Call `Session.take_signals` at once.
        is_command: Print plain lines on the terminal, in place of ROS's console output.

    Raises:
        InputError: If ROS does not start.
    """
    ros = ros or RosSettings()
    simulated = Parameter("use_sim_time", value=bool(ros.parameters.get("use_sim_time")))
    overrides = [simulated] if "use_sim_time" in ros.parameters else []
    arguments = (*_NO_CONSOLE, *ros.arguments) if is_command else ros.arguments
    with ExitStack() as after_end, ExitStack() as stack:
        node = stack.enter_context(ros_node(ros.name, arguments, parameter_overrides=overrides))
        declare(node, ros.parameters)
        session = Session(node, after_end)
        stack.callback(session._close)
        if signals:
            session.take_signals()
        with logging_through(node.get_logger(), is_command):
            yield session
