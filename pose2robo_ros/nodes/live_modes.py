"""The live node's two modes: a preview, and a robot that follows."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..control.drive.drive import Phase
from ..control.drive.transition_planner import TransitionPlanner
from ..control.live.control import LiveControl, LiveState
from ..control.live.pace import STEP
from ..control.live.poses import PoseBatch
from ..control.live.settings import LiveSettings
from ..model.arrays import Array
from ..model.errors import InputError, listing, warn
from ..model.robot.model import Robot
from ..trajectory.safety.moves import DEFAULTS
from .context import NodeContext
from .robot_link import RobotLink

_MEANINGS = {
    LiveState.ARMED: "armed; waiting for a frame, and for the robot to stand still",
    LiveState.APPROACHING: "moving gently to the pose",
    LiveState.FOLLOWING: "following",
}
_PAUSED = "paused"
_NOTICEABLY_LATE = 4  # changes in a row; the last one that was sent rides out fewer


@dataclass(frozen=True)
class Condition:
    """A mode's status: `state` is the word on `diagnostics`, and `message` is for the sender."""

    state: str
    message: str
    warning: str = ""
    fault: str = ""


class LiveMode(Protocol):
    """What the live node does with poses: preview them, or drive a robot.

    `take` and `lose_sender` are called on the socket's thread, `play` and `pause` on the callbacks'
    thread, and the others on the node's own.
    """

    tick_rate: float  # Hz

    def take(self, poses: PoseBatch) -> None: ...

    def lose_sender(self, reason: str) -> None: ...

    def play(self) -> tuple[bool, str]: ...

    def pause(self) -> tuple[bool, str]: ...

    def tick(self, now: float) -> Condition: ...

    def figures(self) -> dict[str, float]:
        """Return further values for `diagnostics` and the page."""

    def finish(self) -> str:
        """Come to rest, and return the current fault, if any."""


class LivePreview:
    """Publishes each pose at once on the socket's thread, as a hand-over would only delay it."""

    tick_rate = 20.0

    def __init__(self, context: NodeContext, robot: Robot | None, live: LiveSettings) -> None:
        self._session = context.session
        self._outputs = context.outputs
        self._paused = False
        self._lock = threading.Lock()
        self._at_rest: tuple[tuple[str, ...], Array] | None = None  # shown until the first frame
        if robot is not None and (live.show_rest or context.settings.view):
            pose = dict(zip(robot.joint_names, robot.neutral(), strict=True))
            pose.update((name, value) for name, value in (live.rest or {}).items() if name in pose)
            self._at_rest = (robot.joint_names, np.array(list(pose.values())))

    def take(self, poses: PoseBatch) -> None:
        if self._paused:
            return
        with self._lock:
            self._at_rest = None
        for row, positions in enumerate(poses.positions):
            root = None if poses.roots is None else poses.roots[row]
            self._outputs.show(self._session.now(), poses.joint_names, positions, root)

    def lose_sender(self, reason: str) -> None:
        """Do nothing, so that the last pose stays on show."""

    def play(self) -> tuple[bool, str]:
        self._paused = False
        return True, "preview"

    def pause(self) -> tuple[bool, str]:
        self._paused = True
        return True, _PAUSED

    def tick(self, now: float) -> Condition:
        with self._lock:
            if self._at_rest is not None:
                self._outputs.show(now, *self._at_rest, logged=False)
        if self._paused:
            return Condition(_PAUSED, "paused; call ~/play to go on")
        return Condition("preview", "previewing; no robot is attached")

    def figures(self) -> dict[str, float]:
        return {}

    def finish(self) -> str:
        return ""


class LiveRobot:
    """Drives a robot. It shares one `LiveControl` among the three threads, under a lock."""

    tick_rate = 1 / STEP

    def __init__(
        self, context: NodeContext, link: RobotLink, live: LiveSettings, planner: TransitionPlanner
    ) -> None:
        self._context = context
        self._link = link
        self._control = LiveControl(
            link,
            context.settings,
            live.silence,
            live.predict,
            collision=lambda move, clearance: planner.collision(move, link.standing(), clearance),
        )
        self._lock = threading.Lock()
        self._names: tuple[str, ...] = ()
        self._root: Array | None = None
        self._heard_at = -np.inf  # in wall time
        self._show_at = -np.inf
        self._has_warned_of_lateness = False
        limits = link.limits
        unknown = np.isinf(limits.velocity + limits.acceleration + limits.jerk)
        if names := [limits.joint_names[row] for row in np.flatnonzero(unknown)]:
            warn(f"some limits of {listing(names, 3)} are unknown (see --limits): {DEFAULTS}")
        if live.armed:
            self.play()

    def take(self, poses: PoseBatch) -> None:
        names = poses.joint_names
        newest = poses.positions[-1]
        if ignored := self._context.settings.ignore:
            newest = np.where([name in ignored for name in names], np.nan, newest)
        if names != self._names and not set(names).intersection(self._link.limits.joint_names):
            raise InputError(
                f"the sender drives {listing(names)}, but {self._link.describe()}; "
                "correct the mapping or --controller"
            )
        with self._lock:
            self._control.aim(float(poses.numbers[-1]), names, newest)
            self._names = names
            self._heard_at = time.monotonic()
            self._root = None if poses.roots is None else poses.roots[-1]

    def lose_sender(self, reason: str) -> None:
        with self._lock:
            self._control.lose_sender(reason)

    def play(self) -> tuple[bool, str]:
        with self._lock:
            return self._control.arm()

    def pause(self) -> tuple[bool, str]:
        with self._lock:
            self._control.disarm(_PAUSED)
        return True, "disarmed"

    def tick(self, now: float) -> Condition:
        with self._lock:
            was_waiting = self._control.state is LiveState.ARMED
            self._control.step(quiet=time.monotonic() - self._heard_at)
            if was_waiting and self._control.state is LiveState.APPROACHING:
                self._heard_at = time.monotonic()  # the lock kept frames out during the check
            condition = self._condition()
        if self._control.late_changes >= _NOTICEABLY_LATE and not self._has_warned_of_lateness:
            self._has_warned_of_lateness = True
            warn("this machine is too busy to stream on time, so the robot may hesitate")
        if now >= self._show_at - STEP / 2:
            self._show_at = max(self._show_at + 1 / self._context.settings.rate, now)
            self._show(now)
        return condition

    def figures(self) -> dict[str, float]:
        drive = self._control.drive
        return {"tracking_error": drive.monitor.worst, "speed_scaling": drive.speed}

    def finish(self) -> str:
        drive = self._control.drive
        self._context.controls.stop()
        try:
            for now, _ in self._context.drive_ticks(drive):
                self.pause()
                self.tick(now)
                if drive.phase is Phase.IDLE:
                    break
        finally:
            self._link.flush()
        return self._control.fault

    def _show(self, now: float) -> None:
        """Publish the commanded pose, also before the first frame. The log begins at that frame."""
        drive = self._control.drive
        outputs = self._context.outputs
        measured = self._link.measured
        names = drive.limits.joint_names
        outputs.show(now, names, drive.commanded(now), self._root, measured, bool(self._names))
        outputs.show_tracking(measured, drive.monitor)

    def _condition(self) -> Condition:
        control = self._control
        state = control.state.value
        if control.state is LiveState.DISARMED:
            message = f"disarmed: {control.reason}; call ~/play to arm the robot"
            if control.reason in (_PAUSED, LiveControl.NEVER_ARMED):
                return Condition(state, message)
            return Condition(state, message, warning=message, fault=control.fault)
        if control.hindrance:
            message = f"the robot stops short of the pose: {control.hindrance}"
            return Condition(state, f"{state}, but {message}", message)
        if control.beyond_limits:
            message = f"the pose is beyond the limits of {listing(control.beyond_limits)}"
            return Condition(state, f"{state}, but {message}", message)
        return Condition(state, _MEANINGS[control.state])
