"""Real ROS for tests: commands as processes, and a node that watches them.

`pytest_plugins = ["ros_harness"]` brings the `ros` fixture, which skips without rclpy. Each test
has a namespace of its own, so that tests never hear each other. PYTEST_DONT_REWRITE
"""

import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

PATIENCE = 40.0


def wait_for(condition, what="the condition", seconds=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.01)
    return value


def seconds(stamp):
    return stamp.sec + stamp.nanosec * 1e-9


def table(states, names, field="position"):
    """JointState messages as stamps (n,) and values (n, names)."""
    states = list(states)
    values = [[getattr(s, field)[s.name.index(name)] for name in names] for s in states]
    return np.array([seconds(s.header.stamp) for s in states]), np.array(values)


def finish(handle):
    """A goal's end, with `status` and `result`."""
    future = handle.get_result_async()
    wait_for(future.done, "the goal's result")
    return future.result()


def _qos(depth, latched):
    from rclpy.qos import DurabilityPolicy, QoSProfile

    durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, durability=durability)


class Process:
    """Output goes to files, so that it can be read while the process runs."""

    def __init__(self, words, stem, **options):
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with open(self._out, "w") as out, open(self._err, "w") as err:
            self.popen = subprocess.Popen(
                [str(word) for word in words],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                **options,
            )

    @property
    def out(self):
        return self._out.read_text()

    @property
    def err(self):
        return self._err.read_text()

    @property
    def running(self):
        return self.popen.poll() is None

    def signal(self, number):
        self.popen.send_signal(number)

    def wait_for(self, condition, what="the condition"):
        """As `wait_for`, but it fails at once, with the output, if the process ends first."""
        wait_for(lambda: condition() or not self.running, what)
        value = condition()
        assert value, f"it ended before {what}:\n{self.out}\n{self.err}"
        return value

    def says(self, text):
        self.wait_for(lambda: text in self.out + self.err, repr(text))

    def answers(self, publisher, message, text):
        """Publish until it says the text: a best-effort subscriber may lose the first messages."""
        self.wait_for(lambda: publisher.publish(message) or text in self.out + self.err, repr(text))

    def wait(self, seconds=PATIENCE):
        """The exit status."""
        try:
            status = self.popen.wait(seconds)
        except subprocess.TimeoutExpired:
            pytest.fail(f"it still ran after {seconds} s:\n{self.out}\n{self.err}")
        assert "Traceback" not in self.err, self.err
        return status


class Ros:
    def __init__(self, folder):
        from rclpy.context import Context
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.node import Node

        from pose2robo_ros.nodes.fastdds import use_prompt_profile

        use_prompt_profile()
        self.folder, self.namespace = folder, f"/test_{os.urandom(4).hex()}"
        self._processes = []
        self._clients = {}
        self._heard = {}
        self._context = Context()
        self._context.init([], initialize_logging=False)
        self.node = Node(
            "watcher", namespace=self.namespace, context=self._context, enable_rosout=False
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self):
        while not self._closing:
            self._executor.spin_once(timeout_sec=0.1)

    def run(self, *words, **options):
        """Start any program. It is ended at the end of the test."""
        options.setdefault("cwd", self.folder)
        options["env"] = {**os.environ, "ROS_LOG_DIR": str(self.folder), **options.get("env", {})}
        self._processes.append(Process(words, self.folder / f"p{len(self._processes)}", **options))
        return self._processes[-1]

    def start(self, *words, **options):
        """Start `pose2robo WORDS` in the test's namespace."""
        inside = ["--ros-args", "-r", f"__ns:={self.namespace}"]
        return self.run(sys.executable, "-m", "pose2robo_ros", *words, *inside, **options)

    def standin(self, urdf, *words, **options):
        """Start the stand-in; the result's `states` fills with its joint states."""
        from sensor_msgs.msg import JointState

        states = self.listen(JointState, "joint_states")
        words = words or ("--controller", "arm")
        process = self.start("standin", "--urdf", urdf, *words, **options)
        process.states = states
        process.wait_for(lambda: states, "the stand-in's joint states")
        return process

    def listen(self, kind, topic, latched=False, raw=False):
        """A list that fills with the topic's messages, or with `raw` their bytes."""
        messages = []
        qos = _qos(5000, latched)
        self.node.create_subscription(kind, topic, lambda each: messages.append(each), qos, raw=raw)
        return messages

    def overhear(self, kind, topic):
        """The one list of a topic's raw messages that `next_message` reads and empties."""
        if topic not in self._heard:
            self._heard[topic] = self.listen(kind, topic, raw=True)
        return self._heard[topic]

    def next_message(self, kind, topic):
        """One message that arrives after this call."""
        from rclpy.serialization import deserialize_message

        messages = self.overhear(kind, topic)
        messages.clear()
        return deserialize_message(wait_for(lambda: messages, f"a message on {topic}")[-1], kind)

    def publisher(self, kind, topic, latched=False):
        """A publisher, once it has a subscriber."""
        publisher = self.node.create_publisher(kind, topic, _qos(10, latched))
        wait_for(publisher.get_subscription_count, f"a subscriber to {topic}")
        return publisher

    def request(self, kind, service, request):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        client = self._clients[service]
        wait_for(client.service_is_ready, f"the service {service}")
        future = client.call_async(request)
        wait_for(future.done, f"an answer from {service}")
        return future.result()

    def send_goal(self, kind, action, goal, **options):
        """The goal's handle, once it has been accepted or rejected. `finish` gives its result."""
        from rclpy.action import ActionClient

        if action not in self._clients:
            self._clients[action] = ActionClient(self.node, kind, action)
        client = self._clients[action]
        wait_for(client.server_is_ready, f"the action {action}")
        future = client.send_goal_async(goal, **options)
        wait_for(future.done, f"an answer from {action}")
        return future.result()

    def without(self, package):
        """An `env` for `start`, in which this Python package seems not to be installed."""
        folder = self.folder / f"without_{package}"
        folder.mkdir(exist_ok=True)
        (folder / "sitecustomize.py").write_text(f"import sys\nsys.modules[{package!r}] = None\n")
        paths = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        return {"PYTHONPATH": os.pathsep.join(paths)}

    def call(self, service):
        """Call a Trigger service, such as "pose2robo/pause"; the answer has success and message."""
        from std_srvs.srv import Trigger

        return self.request(Trigger, service, Trigger.Request())

    def close(self):
        for process in self._processes:
            process.popen.terminate()  # a killed node leaves its shared memory behind
        for process in self._processes:
            try:
                process.popen.wait(5)
            except subprocess.TimeoutExpired:
                process.popen.kill()
                process.popen.wait()
        self._closing = True
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()


@pytest.fixture
def ros(tmp_path):
    pytest.importorskip("rclpy")
    harness = Ros(tmp_path)
    yield harness
    harness.close()
