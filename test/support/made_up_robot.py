"""A robot, its controller and the network to it, on a clock of the test's own.

The controller follows joint_trajectory_controller's source, and shares no code with the drive. The
robot is a `DriveLink`, and composes its messages with the product's own `Channel`.
"""

from collections import deque
from functools import partial

import numpy as np

from pose2robo_ros.control.drive.channel import Channel, ControllerTraits, Report
from pose2robo_ros.control.drive.feedback import Feedback
from pose2robo_ros.control.drive.handover import RELATIVE_POINTS, Handover
from pose2robo_ros.control.drive.link import TransportProperties
from pose2robo_ros.control.drive.settings import NodeSettings

CYCLE = 0.01
EPOCH = 5000.0  # the robot's stamps are this far ahead of the test's clock


class Controller:
    """`rules` is "jazzy", which joins a past stamp midway, or "lyrical", which queues.

    `output` looks one cycle ahead of `reference`. `written` is what the hardware has by now: the
    last output, or the reference if it is as Humble's and never `looks_ahead`.
    """

    def __init__(self, position, speed=1.0, rules="jazzy", looks_ahead=True):
        self._looks_ahead = looks_ahead and rules == "jazzy"
        self.speed, self._rules = speed, rules
        self.velocity = np.zeros(len(position))
        self.time, self._now = 0.0, 1.0
        self.hold(np.array(position, dtype=float))

    @property
    def is_running(self):
        return self._running is not None

    def offer(self, stamp_ns, times, points, now):
        """`points` is (3, n, joints), with NaN for positions to integrate. Call `update` next."""
        stamp = stamp_ns * 1e-9 if stamp_ns else now
        if stamp + times[-1] < now:
            return
        if self._rules == "lyrical":
            self._queued = (max(stamp, now), times, points)
            return
        self.stamp_ns = stamp_ns or round(now * 1e9)
        self.time = now - stamp
        if self.time < times[0]:
            own = np.stack([self.output, self._output_velocity, 0 * self.velocity])
            is_relative = np.isnan(points[0, 0]).any()
            times = np.r_[self.time - CYCLE * is_relative, times]
            points = np.concatenate([own[:, None], points], 1)
            for row in np.flatnonzero(np.isnan(points[0, :, 0])):
                mean = points[1, row - 1 : row + 1].mean(axis=0)
                points[0, row] = points[0, row - 1] + mean * (times[row] - times[row - 1])
        self._running = (times, points)
        self.time -= CYCLE * self.speed

    def hold(self, position):
        self._running = self._queued = None
        self.reference = self.output = self.written = np.array(position)
        self.velocity = self._output_velocity = 0 * self.velocity
        self.time, self.stamp_ns = 0.0, round(self._now * 1e9) + 7

    def update(self, now):
        self._now = now
        self.time += CYCLE * self.speed
        if self._queued and now >= self._queued[0] - 1e-9:
            self.time, self._running = now - self._queued[0], self._queued[1:]
            self._queued = None
        self.written = self.output
        if self._running:
            self.reference, self.velocity = self._sample(self.time)
            self.output, self._output_velocity = self._sample(self.time + CYCLE)
        if not self._looks_ahead:
            self.written = self.reference

    def _sample(self, time):
        times, points = self._running
        if time >= times[-1]:
            return points[0, -1], points[1, -1]
        time = max(time, times[0])
        span = times.searchsorted(time, "right") - 1
        return _quintic(times[span : span + 2], points[:, span : span + 2], time)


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
        self._held = 0.0

    def hold_next(self, seconds):
        """The next message takes this much longer, and those behind it wait."""
        self._held = seconds

    def put(self, now, message, extra_delay=0.0):
        extra_delay, self._held = extra_delay + self._held, 0.0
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

    `split` gives the joints from that one on to a second controller. A controller that `reports`
    is as Jazzy's latest, with the settings for a `relative` handover.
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
        reports_time=True,
        relative=True,
        split=None,
        goal_tolerances=0.0,
        stamped=True,
        velocities=False,
        sampled=False,
    ):
        self.limits, self.monitored = limits, np.ones(len(start), dtype=bool)
        notice = 0.03 * (rules == "lyrical")
        self.properties = TransportProperties(max_points, not sampled, notice, sampled)
        self._feedback = Feedback(limits, settings or NodeSettings())
        is_first = np.arange(len(start)) < (split or len(start))
        masks = [is_first, ~is_first] if split else [is_first]
        self.controllers = [
            Controller(start, speed, rules, reports and reports_speed) for _ in masks
        ]
        self.controller = self.controllers[0]
        self._states = [None] * len(masks)
        obstacle = "" if relative else "set its parameters"
        traits = ControllerTraits(
            "arm", rules == "lyrical", CYCLE, lambda: obstacle, 0.0, goal_tolerances
        )
        self.channels = [
            Channel(traits, mask, self.clock, partial(self._states.__getitem__, index))
            for index, mask in enumerate(masks * (not sampled))
        ]
        self._masks = masks
        random = np.random.default_rng(seed)
        self.to_robot, self.from_robot = Wire(random, delay, loss), Wire(random, delay, loss)
        self.body = lambda reference: reference
        self.sense = lambda position: [position]
        self.position = np.array(start, dtype=float)
        self.clock_error, self.problem = 0.0, ""
        self.building_cycles, self.seconds_per_point = 0, 0.0
        self._reports, self._stamped, self._velocities = reports, stamped, velocities
        self._reports_speed, self._reports_time = reports_speed, reports_time
        self._cycles = 0
        self.trace, self.sent = [], []
        for _ in range(20 + 100 * (delay > 0)):
            self.advance()

    def advance(self):
        self._cycles += 1
        now = self.now()
        robot_time = now + EPOCH + self.clock_error
        for controller, *message in self.to_robot.take(now):
            controller.offer(*message, robot_time)
        for controller in self.controllers:
            controller.update(robot_time)
        self.trace.append(np.select(self._masks, [each.written for each in self.controllers]))
        before, self.position = self.position, self.body(self.trace[-1])
        velocity = (self.position - before) / CYCLE if self._velocities else ()
        for count, seen in enumerate(self.sense(self.position.copy())):
            stamp = (robot_time + count * 1e-6) * self._stamped
            self.from_robot.put(now - 1e-3, (seen, velocity, stamp))
        for seen, velocity, stamp in self.from_robot.take(now + 1e-9):
            self._feedback.add(now, self.limits.joint_names, seen, velocity, stamp, -EPOCH)
        if self._reports:
            at = now if self.clock.offset is None else robot_time + self.clock.offset
            pairs = zip(self.controllers, self._masks, strict=True)
            self._states[:] = [self._report(at, *pair) for pair in pairs]

    def _report(self, at, controller, mask):
        values = (controller.reference, controller.velocity, controller.output)
        own = [np.where(mask, each, np.nan) for each in values]
        if not self._reports_speed:
            return Report(at, *own)
        stamp_ns = controller.stamp_ns if self._reports_time else None
        return Report(at, *own, controller.speed, stamp_ns, controller.time)

    def deactivate(self):
        """The controllers take and report nothing more."""
        self._reports, self.to_robot.cut = False, True
        self._states[:] = [None] * len(self._states)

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

    # What follows is the DriveLink.

    @property
    def clock(self):
        return self._feedback.clock

    def now(self):
        return 100.0 + self._cycles * CYCLE

    def reading(self):
        return self._feedback.reading

    def send(self, command):
        for _ in range(self.building_cycles):
            self.advance()
        now = self.now()
        if now > command.deadline:
            return False
        self.sent += [command] * (not command.repeated)
        for channel, controller in zip(self.channels, self.controllers, strict=False):
            message = channel.compose(command, now)
            if message is None:
                continue
            times, points = message.trajectory.times, message.trajectory.points.copy()
            if message.handover is Handover.RELATIVE:
                points[0, :RELATIVE_POINTS] = np.nan
            stamp_ns = channel.dispatch(message, now, now + CYCLE, command.repeated)
            on_wire = (controller, stamp_ns, times, points)
            self.to_robot.put(now, on_wire, self.seconds_per_point * len(times))
        return True

    def stream(self, command, time, path):
        if self.properties.sampled:
            self.controller.hold(command.sample(float(time)))

    def fault(self):
        return self.problem

    def reset(self, position):
        self.problem = ""

    def explain(self):
        return ""
