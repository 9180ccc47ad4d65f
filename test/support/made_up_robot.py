"""A robot, its controller and the network to it, on a clock of the test's own.

The controller follows joint_trajectory_controller's source, and shares no code with the drive. The
robot is a `drive.link.Link`, and stamps its messages with the product's own `Command`.
"""

from collections import deque

import numpy as np

from pose2robo_ros.control.drive.command import Handover
from pose2robo_ros.control.drive.feedback import Feedback
from pose2robo_ros.control.drive.link import Reference, TransportProperties
from pose2robo_ros.control.drive.settings import NodeSettings

CYCLE = 0.01
EPOCH = 5000.0  # the robot's stamps are this far ahead of the test's clock


class Controller:
    """`rules` is "jazzy", which joins a past stamp midway, or "lyrical", which queues."""

    def __init__(self, position, speed=1.0, rules="jazzy"):
        self.reference = np.array(position, dtype=float)
        self.velocity = np.zeros(len(position))
        self.speed, self._rules = speed, rules
        self._running = self._queued = None
        self._time = 0.0

    @property
    def is_running(self):
        return self._running is not None

    def offer(self, stamp, times, points, now):
        """`points` is (3, n, joints). Call it just before `update`."""
        if stamp is not None and stamp + times[-1] < now:
            return
        if self._rules == "lyrical":
            self._queued = (max(stamp, now), times, points)
            return
        self._time = 0.0 if stamp is None else now - stamp
        if self._time < times[0]:
            own = np.stack(
                [self.reference + CYCLE * self.velocity, self.velocity, 0 * self.velocity]
            )
            times, points = np.r_[self._time, times], np.concatenate([own[:, None], points], 1)
        self._running = (times, points)
        self._time -= CYCLE * self.speed

    def hold(self, position):
        self._running = self._queued = None
        self.reference, self.velocity = np.array(position), 0 * self.velocity

    def update(self, now):
        self._time += CYCLE * self.speed
        if self._queued and now >= self._queued[0] - 1e-9:
            self._time, self._running = now - self._queued[0], self._queued[1:]
            self._queued = None
        if self._running:
            times, points = self._running
            time = np.clip(self._time, times[0], times[-1])
            span = min(times.searchsorted(time, "right"), len(times) - 1) - 1
            self.reference, self.velocity = _quintic(
                times[span : span + 2], points[:, span : span + 2], time
            )


def _quintic(times, ends, time):
    """Position and velocity, by de Casteljau's algorithm."""
    length = times[1] - times[0]
    (p0, p1), (v0, v1), (a0, a1) = ends * length ** np.arange(3)[:, None, None]
    first = [p0, p0 + v0 / 5, p0 + 2 * v0 / 5 + a0 / 20]
    controls = np.array([*first, p1 - 2 * v1 / 5 + a1 / 20, p1 - v1 / 5, p1])
    part = (time - times[0]) / length
    while len(controls) > 2:
        controls = controls[:-1] + part * (controls[1:] - controls[:-1])
    step = controls[1] - controls[0]
    return controls[0] + part * step, 5 * step / length


class Wire:
    """Messages keep their order, as in DDS. At most two in a row are lost."""

    def __init__(self, random, most_delay=0.0, loss=0.0):
        self.most_delay, self.loss, self.cut = most_delay, loss, False
        self._random, self._lost, self._messages = random, 0, deque()

    def put(self, now, message, extra_delay=0.0):
        self._lost = self._lost + 1 if self._lost < 2 and self._random.random() < self.loss else 0
        if not (self._lost or self.cut):
            delay = 1e-3 + self._random.random() * self.most_delay + extra_delay
            self._messages.append((now + delay, message))

    @property
    def is_empty(self):
        return not self._messages

    def take(self, now):
        while self._messages and self._messages[0][0] <= now:
            yield self._messages.popleft()[1]


class MadeUpRobot:
    """`trace` is the controller's set-point at each cycle, and `sent` each new command.

    `body` turns the set-point into the true pose. `sense` turns that into the positions of any
    number of joint states. `clock_error` is added to the robot's clock. A command takes
    `building_cycles` before it can leave, and `seconds_per_point` on its way.
    """

    def __init__(
        self,
        limits,
        start,
        settings=None,
        *,
        seed=0,
        delay=0.0,
        loss=0.0,
        max_points=2000,
        speed=1.0,
        rules="jazzy",
        reports=False,
        reports_speed=True,
        stamped=True,
        velocities=False,
        sampled=False,
    ):
        self.limits, self.monitored = limits, np.ones(len(start), dtype=bool)
        notice = 0.03 * (rules == "lyrical")
        self.properties = TransportProperties(max_points, not sampled, notice, sampled)
        self.controller = Controller(start, speed, rules)
        self._handover = Handover.QUEUE if rules == "lyrical" else Handover.JOIN
        self._handover = self._handover if stamped else Handover.ON_ARRIVAL
        self._feedback = Feedback(limits, settings or NodeSettings())
        random = np.random.default_rng(seed)
        self.to_robot, self.from_robot = Wire(random, delay, loss), Wire(random, delay, loss)
        self.body = lambda reference: reference
        self.sense = lambda position: [position]
        self.position = np.array(start, dtype=float)
        self.clock_error, self.problem, self.abandoned = 0.0, "", False
        self.building_cycles, self.seconds_per_point = 0, 0.0
        self._reports, self._stamped, self._velocities = reports, stamped, velocities
        self._reports_speed = reports_speed
        self._reference, self._cycles = None, 0
        self.trace, self.sent = [], []
        for _ in range(20 + 100 * (delay > 0)):
            self.advance()

    def advance(self):
        self._cycles += 1
        now = self.now()
        robot_time = now + EPOCH + self.clock_error
        for message in self.to_robot.take(now):
            self.controller.offer(*message, robot_time)
        self.controller.update(robot_time)
        self.trace.append(self.controller.reference)
        before, self.position = self.position, self.body(self.controller.reference)
        velocity = (self.position - before) / CYCLE if self._velocities else ()
        for count, seen in enumerate(self.sense(self.position.copy())):
            stamp = (robot_time + count * 1e-6) * self._stamped
            self.from_robot.put(now - 1e-3, (seen, velocity, stamp))
        for seen, velocity, stamp in self.from_robot.take(now + 1e-9):
            self._feedback.add(now, self.limits.joint_names, seen, velocity, stamp, -EPOCH)
        if self._reports:
            controller = self.controller
            moving = controller.velocity.any()
            speed = controller.speed if self._reports_speed else None
            self._reference = Reference(now, controller.reference, moving, speed)

    def peak(self, order):
        return np.abs(np.diff(self.trace, order, axis=0)).max(axis=0) / CYCLE**order

    def assert_within_limits(self, jerk=True):
        limits, trace = self.limits, np.array(self.trace)
        assert (trace >= np.minimum(limits.lower, trace[0]) - 3e-5).all()
        assert (trace <= np.maximum(limits.upper, trace[0]) + 3e-5).all()
        for order in (1, 2, 3)[: 2 + jerk]:
            assert (self.peak(order) <= limits.rate(order) * 1.002).all(), (order, self.peak(order))

    def assert_at_rest(self):
        """And so it stays, with no sender."""
        before = self.trace[-1]
        for _ in range(150):
            self.advance()
        np.testing.assert_allclose(self.trace[-1], before, atol=1e-9)

    # What follows is the Link.

    @property
    def clock(self):
        return self._feedback.clock

    def now(self):
        return 100.0 + self._cycles * CYCLE

    def reading(self):
        return self._feedback.reading

    def reference(self):
        return self._reference

    def send(self, command):
        for _ in range(self.building_cycles):
            self.advance()
        now = self.now()
        if now > command.deadline:
            return False
        trajectory, origin = command.timed(self._handover, now)
        self.sent += [command] * (not command.repeated)
        if not (self.abandoned or self.properties.sampled):
            start = command.start(self._handover, origin, now + CYCLE)
            stamp = None if start is None else self.clock.stamp(start)
            message = (stamp, trajectory.times - origin, trajectory.points)
            self.to_robot.put(now, message, self.seconds_per_point * len(trajectory.times))
        return True

    def stream(self, command, time):
        if self.properties.sampled:
            self.controller.hold(command.sample(float(time)))

    def fault(self):
        return self.problem

    def give_up(self, joint_names, reason):
        self.abandoned, self.problem = True, reason

    def reset(self, position):
        self.abandoned, self.problem = False, ""

    def explain(self):
        return ""
