"""Where the commanded pose goes: joint states, root pose, TF, the CSV log and the viewer."""

from __future__ import annotations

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
from ..model.errors import listing, warn
from ..model.robot.model import Robot
from .joint_states import JointStatePublisher
from .messages import pose_message, transform_message
from .preview import DISCOVERY_SECONDS, RobotLookout, wait_until_heard
from .session import Session

if TYPE_CHECKING:
    from ..view.viewer import Viewer

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # the ROS wheels lack it
    TFMessage = None

_COMMANDED_TOPIC = "~/joint_states"


class Outputs:
    """Publishes, logs and shows poses.

    `joint_states` and the plain TF frames belong to the robot, if one is driven or merely running.
    The poses then go to `~/joint_states`, and to frames that begin with `commanded/`.
    """

    def __init__(
        self,
        session: Session,
        robot: Robot | None,
        settings: NodeSettings,
        log: CsvLog | None,
        viewer: Viewer | None,
    ) -> None:
        self._session = session
        self._robot = robot
        self._settings = settings
        self.log = log
        self.viewer = viewer
        self._rows = None if log is None else LogRows(log)
        is_driving = bool(settings.controllers)
        depth = self._depth = int(min(max(100, settings.rate), 2000))
        topic = _COMMANDED_TOPIC if is_driving else "joint_states"
        self._joints = JointStatePublisher(session, topic, depth)
        self._lookout: RobotLookout | None = None
        if not is_driving:
            self._lookout = RobotLookout(session, self._joints.publisher.topic_name)
        self._root = session.node.create_publisher(PoseStamped, "~/root_pose", depth)
        self._tf = TFMessage and session.node.create_publisher(TFMessage, "/tf", 100)
        self._world = settings.world_frame
        prefix = COMMANDED_PREFIX if is_driving else ""
        self._base = prefix + (robot.root if robot else "base_link")
        self._all_names = tuple(robot.axes) if robot else ()
        self._names: Sequence[str] | None = None
        self._columns: list[int] = []

    def wait_for_subscribers(self) -> None:
        """Wait until those that are expected can hear the first pose, and in a preview all."""
        session = self._session
        expected = self._settings.subscribers
        matched = self._joints.publisher.get_subscription_count
        came = session.wait_until(lambda: matched() >= expected, self._settings.timeout)
        if not came and not session.interrupted:
            warn(f"only {matched()} of {expected} subscribers came in time; starting all the same")
        publishers = (self._joints.publisher, self._root)
        lookout = self._lookout
        if lookout is None:
            if expected:
                wait_until_heard(session, publishers, not_before=0.0)
            return
        wait_until_heard(session, publishers, not_before=session.started_at + DISCOVERY_SECONDS)
        session.wait_until(self._may_publish, self._settings.timeout)
        if lookout.previews and not lookout.robots:
            warn(
                f"another preview publishes {self._joints.publisher.topic_name} too, so a display "
                "will flicker between the two; stop it, or move one with --ros-args -r __ns:=/other"
            )

    def _may_publish(self) -> bool:
        """Whether `_joints` may be used now. A preview that meets a robot moves aside for good."""
        lookout = self._lookout
        if lookout is None or lookout.is_free():
            return True
        if not lookout.robots:
            return False
        taken = self._joints.publisher
        self._joints = JointStatePublisher(self._session, _COMMANDED_TOPIC, self._depth)
        self._base = COMMANDED_PREFIX + self._base
        self._lookout = None
        warn(
            f"{listing(lookout.robots)} publishes {taken.topic_name}, as a running robot does, so "
            f"the preview is on {self._joints.publisher.topic_name} and moves nothing; to drive "
            'the robot, add `controller="auto"`'
        )
        self._session.node.destroy_publisher(taken)
        return True

    @property
    def is_watched(self) -> bool:
        """Whether a pose would reach anyone. A preview is always taken to be watched."""
        if self.log is not None or self.viewer is not None or not self._settings.controllers:
            return True
        publishers = (self._joints.publisher, self._root, self._tf)
        return any(each and each.get_subscription_count() for each in publishers)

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
        if self._may_publish():
            self._publish(at, names, values, root)
        if self._rows is not None and logged:
            self._rows.add(at, joint_names, positions, root, measured, clip_time)
        if self.viewer is not None:
            self.viewer.show(names, values, root)

    def show_tracking(self, measured: Measured | None, watch: TrackingMonitor) -> None:
        """Show the measured robot on the page, with the errors that the monitor found."""
        if self.viewer is not None and measured is not None:
            errors = dict(zip(watch.limits.joint_names, watch.errors.tolist(), strict=True))
            error = np.array([errors.get(name, np.nan) for name in measured.joint_names])
            positions = measured.positions
            self.viewer.show_measured(measured.joint_names, positions, positions - error)

    def close(self) -> None:
        """Write the log's last rows, and see the last poses delivered."""
        if self._rows is not None:
            self._rows.close()
        self._session.flush(self._joints.publisher, self._root)

    def _publish(self, at: float, names: Sequence[str], values: Array, root: Array | None) -> None:
        stamp = self._joints.publish(at, names, values)
        if root is not None:
            self._root.publish(pose_message(stamp, self._world, root))
        if self._tf and self._base != self._world and (root is not None or self._robot):
            pose = NO_ROOT if root is None else root
            transform = transform_message(stamp, self._world, self._base, pose)
            self._tf.publish(TFMessage(transforms=[transform]))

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
