"""Where the commanded pose goes: joint states, root pose, TF, the CSV log and the viewer."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from geometry_msgs.msg import PoseStamped

from ..control.drive.log import CsvLog
from ..control.drive.log_rows import NO_ROOT, LogRows
from ..control.drive.measured import Measured
from ..control.drive.monitor import TrackingMonitor
from ..control.drive.settings import COMMANDED_PREFIX, NodeSettings
from ..model.arrays import Array
from ..model.errors import warn
from ..model.robot.model import Robot
from .graph import LATE_MATCH_SECONDS, RemoteParameters, node_name
from .joint_states import JointStatePublisher
from .messages import pose_message, transform_message
from .session import Session

if TYPE_CHECKING:
    from ..view.viewer import Viewer

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # the ROS wheels lack it
    TFMessage = None

# A node with Fast DDS's defaults greets a new one at once, but that greeting is often lost. It
# sends the next within 3 s, and its subscriptions up to a second later. Until then nothing shows
# that it exists, however many others have been found.
_DISCOVERY_SECONDS = 4.0
_SETTLE_SECONDS = 0.4
_LONGEST_WAIT_SECONDS = _DISCOVERY_SECONDS + LATE_MATCH_SECONDS  # if subscribers keep coming


class Outputs:
    """With a robot attached, `joint_states` and the plain TF frames are the robot's own."""

    def __init__(
        self,
        session: Session,
        robot: Robot | None,
        settings: NodeSettings,
        log: CsvLog | None,
        viewer: Viewer | None,
    ) -> None:
        self._session = session
        self._created_at = time.monotonic()
        self._robot = robot
        self._settings = settings
        self.log = log
        self.viewer = viewer
        self._rows = None if log is None else LogRows(log)
        self._attached = bool(settings.controllers)
        depth = int(min(max(100, settings.rate), 2000))
        topic = "~/joint_states" if self._attached else "joint_states"
        self._joints = JointStatePublisher(session, topic, depth)
        self._root = session.node.create_publisher(PoseStamped, "~/root_pose", depth)
        self._tf = TFMessage and session.node.create_publisher(TFMessage, "/tf", 100)
        self._world = settings.world_frame
        prefix = COMMANDED_PREFIX if self._attached else ""
        self._base = prefix + (robot.root if robot else "base_link")
        self._all_names = tuple(robot.axes) if robot else ()
        self._names: Sequence[str] | None = None
        self._columns: list[int] = []

    def wait_for_subscribers(self) -> None:
        """Wait until those that are expected can hear the first pose, and in a preview all."""
        expected = self._settings.subscribers
        matched = self._joints.publisher.get_subscription_count
        came = self._session.wait_until(lambda: matched() >= expected, self._settings.timeout)
        if not came and not self._session.interrupted:
            warn(f"only {matched()} of {expected} subscribers came in time; starting all the same")
        if not self._attached:
            self._wait_until_heard(not_before=self._created_at + _DISCOVERY_SECONDS)
        elif expected:
            self._wait_until_heard(not_before=self._created_at)
        topic = self._joints.publisher.topic_name
        if not self._attached and self._session.node.count_publishers(topic) > 1:
            warn(
                f"another node publishes {topic} too, so a display will flicker between the two; "
                "stop it, or move the preview with --ros-args -r __ns:=/preview"
            )

    def _count_subscribers(self) -> int:
        return int(
            self._joints.publisher.get_subscription_count() + self._root.get_subscription_count()
        )

    def _wait_until_heard(self, not_before: float) -> None:
        """Until no more subscribers turn up, and each of them knows of us as we know of it."""
        node = self._session.node
        topics = (self._joints.publisher.topic_name, self._root.topic_name)
        questions: dict[str, RemoteParameters] = {}
        count = 0
        changed_at = time.monotonic()

        def is_heard() -> bool:
            nonlocal count, changed_at
            if (total := self._count_subscribers()) != count:
                count = total
                changed_at = time.monotonic()
            names = {
                node_name(each) for t in topics for each in node.get_subscriptions_info_by_topic(t)
            }
            for name in names - questions.keys():
                questions[name] = RemoteParameters(node, name, ("use_sim_time",))
            answered = [questions[name].poll() is not None for name in names]
            patience = _SETTLE_SECONDS if all(answered) else LATE_MATCH_SECONDS
            has_settled = count == 0 or time.monotonic() - changed_at > patience
            return has_settled and time.monotonic() >= not_before

        self._session.wait_until(is_heard, _LONGEST_WAIT_SECONDS)

    def show(
        self,
        at: float,
        joint_names: Sequence[str],
        positions: Array,
        root: Array | None = None,
        measured: Measured | None = None,
        logged: bool = True,
        clip_time: float | None = None,
    ) -> None:
        """Send one pose everywhere, without blocking. `at` is on the session's clock.

        With a URDF the names are among `robot.joint_names`; the message then has every joint,
        with those not named at their measured or neutral positions. `clip_time` is for the log:
        see `LogRows.add`.
        """
        names, values = joint_names, positions
        if self._robot is not None:
            names = self._all_names
            values = self._robot.axis_values(self._pose(joint_names, positions, measured))
        stamp = self._joints.publish(at, names, values)
        if root is not None:
            self._root.publish(pose_message(stamp, self._world, root))
        if self._tf and self._base != self._world and (root is not None or self._robot):
            pose = NO_ROOT if root is None else root
            transform = transform_message(stamp, self._world, self._base, pose)
            self._tf.publish(TFMessage(transforms=[transform]))
        if self._rows is not None and logged:
            self._rows.add(at, joint_names, positions, root, measured, clip_time)
        if self.viewer is not None:
            self.viewer.show(names, values, root)

    def show_tracking(self, measured: Measured | None, watch: TrackingMonitor) -> None:
        """Show the measured robot on the page, with the very errors that the watch judges."""
        if self.viewer is not None and measured is not None:
            errors = dict(zip(watch.limits.joint_names, watch.errors.tolist(), strict=True))
            error = np.array([errors.get(name, np.nan) for name in measured.joint_names])
            positions = measured.positions
            self.viewer.show_measured(measured.joint_names, positions, positions - error)

    def close(self) -> None:
        if self._rows is not None:
            self._rows.close()
        self._session.flush(self._joints.publisher, self._root)

    def _pose(self, names: Sequence[str], positions: Array, measured: Measured | None) -> Array:
        assert self._robot is not None
        if names != self._names:
            self._names = names
            self._unnamed = self._robot.neutral()
            self._columns = [self._robot.joint_names.index(name) for name in names]
        pose = self._unnamed.copy()
        if measured is not None and len(names) < len(pose):
            for name, value in zip(measured.joint_names, measured.positions, strict=True):
                if np.isfinite(value) and name in self._robot.joint_names:
                    pose[self._robot.axes[name].column] = value
        pose[self._columns] = positions
        return pose
