"""A running node: its clock, its ticks, its services, and the signals that end it."""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy
from std_srvs.srv import Trigger

from ..control.drive.settings import RosSettings
from ..model.errors import SafetyError
from .parameters import declare, ros_node

# Ctrl-Z is among them: a suspended node could not brake.
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP")
_LATCHED = DurabilityPolicy.TRANSIENT_LOCAL
_LONGEST_SLEEP = 0.05
_MAX_CATCH_UP = 0.5
_LONGEST_READING_NS = 20_000
_MAX_READINGS = 5


def _wall_clock_lead_ns() -> int:
    """The wall clock minus the monotonic one.

    A switch of threads between the two would put a stamp off by milliseconds, which in a
    trajectory is a step of the set-point. So a reading that took long is made again.
    """
    for _ in range(_MAX_READINGS):
        before = time.monotonic_ns()
        wall = time.time_ns()
        if time.monotonic_ns() - before <= _LONGEST_READING_NS:
            break
    return wall - before


class Session:
    """Callbacks run on a thread of their own; the caller's thread runs `ticks`.

    Signals only set `interrupted`, however many come, so that nothing cuts a brake short.
    """

    def __init__(self, node: Any) -> None:
        self.node = node
        self.executor = SingleThreadedExecutor(context=node.context)
        self.executor.add_node(node)
        self.interrupted = 0  # the first signal's number
        self.simulated = bool(node.get_parameter("use_sim_time").value)
        self._clock = node.get_clock()
        self._lock = threading.Lock()
        self._latest = self._rewound = 0.0
        self._failure: Exception | None = None
        self._closing = False
        self._others: list[Any] = []

    def now(self) -> float:
        """Seconds that never go back, even when a simulator is reset."""
        if not self.simulated:
            return time.monotonic()
        with self._lock:
            reading = self.ros_seconds()
            if reading < self._latest:
                self._rewound += self._latest - reading
            self._latest = reading
            return reading + self._rewound

    def ros_seconds(self) -> float:
        return float(self._clock.now().nanoseconds * 1e-9)

    def ros_offset(self) -> float:
        """`now` minus ROS time."""
        return self._rewound if self.simulated else -1e-9 * _wall_clock_lead_ns()

    def stamp_ns(self, at: float | None = None) -> int:
        """ROS time at a moment of `now`'s clock, by default the present."""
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
                time.sleep(0.001 if self.simulated else min(wait, _LONGEST_SLEEP))
                if time.monotonic() - began >= _LONGEST_SLEEP and due > self.now():
                    self._raise_failure()
                    yield last
                    began = time.monotonic()
            self._raise_failure()
            if not catch_up or self.simulated or -wait > _MAX_CATCH_UP:
                count = max(count, int((self.now() - start) * rate + 1e-3))
                due = start + count / rate
            last = due if catch_up else self.now()
            count += 1
            yield last

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """False after this much wall time, or at a signal."""
        deadline = time.monotonic() + seconds
        while not condition():
            self._raise_failure()
            if self.interrupted or time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        return True

    def wait_for_clock(self, seconds: float) -> None:
        """Raises SafetyError if simulated time does not begin."""
        if not self.wait_until(self.ros_seconds, seconds) and not self.interrupted:
            raise SafetyError(
                f"use_sim_time is set, but nothing came on /clock in {seconds:g} s; "
                "start the simulator, or raise --timeout"
            )

    def serve(self, name: str, action: Callable[[], tuple[bool, str]]) -> None:
        """Offer the Trigger service `~/name`. `action` runs on the callback thread."""

        def answer(_: Any, response: Any) -> Any:
            response.success, response.message = action()
            return response

        self.node.create_service(Trigger, f"~/{name}", answer)

    def add_node(self, full_name: str) -> Any:
        """A further node, which ends with the session and takes no remapping."""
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

    def _raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def _spin(self) -> None:
        while not self._closing:
            try:
                self.executor.spin_once(timeout_sec=0.5)
            except Exception as error:  # the ticking thread raises it, and can brake
                if "failed to send response" not in str(error):  # the caller has gone
                    self._failure = error

    @contextmanager
    def _spinning(self) -> Iterator[None]:
        thread = threading.Thread(target=self._spin, name="callbacks", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._closing = True
            self.executor.wake()
            thread.join()
            self.executor.shutdown()
            for node in self._others:
                node.destroy_node()


@contextmanager
def open_session(ros: RosSettings | None = None, signals: bool = True) -> Iterator[Session]:
    """Start the node. On the main thread it takes the signals until it has ended."""
    ros = ros or RosSettings()
    simulated = Parameter("use_sim_time", value=bool(ros.parameters.get("use_sim_time")))
    overrides = [simulated] if "use_sim_time" in ros.parameters else []
    session: Session | None = None
    caught: list[int] = []

    def note(number: int, _: object) -> None:
        caught.append(number)
        if session is not None:
            session.interrupted = caught[0]

    def restore(number: int, handler: Any) -> None:
        # A signal that has ended the node may come again while the process is on its way out.
        signal.signal(number, signal.SIG_IGN if number in caught else handler)

    with ExitStack() as stack:
        if signals and threading.current_thread() is threading.main_thread():
            for number in (getattr(signal, name) for name in _SIGNALS if hasattr(signal, name)):
                before = signal.getsignal(number)
                if before != signal.SIG_IGN or number == signal.SIGINT:  # nohup means it
                    signal.signal(number, note)
                    stack.callback(restore, number, before or signal.SIG_DFL)
        node = stack.enter_context(ros_node(ros.name, ros.arguments, parameter_overrides=overrides))
        declare(node, ros.parameters)
        session = Session(node)
        session.interrupted = caught[0] if caught else 0
        stack.enter_context(session._spinning())
        yield session


def say(line: str, problem: bool = False) -> None:
    """Print at once. A closed terminal must not stop a node that has a robot to brake."""
    with suppress(OSError, ValueError):
        print(line, file=sys.stderr if problem else sys.stdout, flush=True)
