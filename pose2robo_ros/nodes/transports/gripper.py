"""Gripper actions. A goal is one position.

A controller of ros2_control writes it at once, so the motion goes as a goal every 50 ms. Any other
server, such as Franka's or xArm's, runs each goal as a blocking move or grasp at its own speed, so
it gets one goal for each stroke. A gripper that stalls holds something, which is no fault.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from ...control.drive.strokes import Strokes
from ...model.arrays import Array
from ...model.errors import warn
from ...trajectory.curve.trajectory import Trajectory
from ..graph import Graph
from ..session import Session
from .base import Endpoint, Transport
from .goals import Goals, action_endpoint, control_action

_GOAL_SECONDS = 0.05
_ACTIONS = ("gripper_cmd", "gripper_action")  # ros2_control's, and Franka's and xArm's
_GRASP_FORCE = 20.0  # N: holds a light object, and does not crush a finger
_MIN_STROKE = 0.01  # rad, or the like in m
_STROKE_SECONDS = 3.0  # that the node waits at its end for the last stroke's result


class GripperAction(Transport):
    """Sends a gripper's joint as GripperCommand goals."""

    kind = "gripper action"
    parameters = ("joint", "joint_names")
    monitored = False
    type_name: ClassVar[str] = "GripperCommand"

    def __init__(self, session: Session, endpoint: Endpoint) -> None:
        super().__init__(session, endpoint)
        self._type = control_action(self.type_name)
        self._goals = Goals(session, endpoint.name, self._type, self._rejected, self._aborted)
        self._position = np.nan
        self._sent_at = -np.inf
        self._strokes: Strokes | None = None  # None for a controller of ros2_control
        self._warnings: set[str] = set()

    @classmethod
    def find(cls, graph: Graph, controller: str) -> Endpoint | None:
        found = (action_endpoint(graph, f"{controller}/{name}", cls.type_name) for name in _ACTIONS)
        return next(filter(None, found), None)

    def is_matched(self) -> bool:
        return self._goals.is_ready()

    def joints(self) -> tuple[str, ...] | None:
        if joint := self.settings.get("joint"):
            return (joint,)
        return tuple(self.settings.get("joint_names", ()))[:1] or None

    def begin(self, position: Array) -> None:
        super().begin(position)
        self._position = float(position[0])  # so that a grip is kept until the motion opens it
        if "joint" not in self.settings:
            assignment = self.assignment
            leaders = assignment.joints.leader_values(position, len(assignment.driven))
            column = assignment.joints.columns[0]
            min_stroke = _MIN_STROKE * float(assignment.limits.per_radian[0])
            self._strokes = Strokes(column, float(leaders[column]), min_stroke)

    def stream(self, position: Array, is_final: bool) -> None:
        now = self.session.now()
        is_due = is_final or now - self._sent_at >= _GOAL_SECONDS
        if self._strokes is None and is_due and abs(position[0] - self._position) > 1e-9:
            self._send(float(position[0]))

    def look_ahead(self, path: Trajectory, time: float) -> None:
        goal = None if self._strokes is None else self._strokes.next_goal(path, time)
        if goal is not None:
            pose = np.full(len(path.joint_names), goal)
            self._send(float(self.assignment.joints.positions(pose)[0]))

    def flush(self) -> None:
        self._goals.flush()
        if self._strokes is not None:
            self._goals.wait_for_result(_STROKE_SECONDS)

    def _send(self, position: float) -> None:
        self._position = position
        self._sent_at = self.session.now()
        self._goals.send(self._goal(position))

    def _goal(self, position: float) -> Any:
        goal = self._type.Goal()
        goal.command.position = position
        # A controller on an effort interface applies no more than this, even if it is 0.
        effort = float(self.assignment.limits.effort[0])
        if self._strokes is not None:
            effort = min(effort, _GRASP_FORCE)
        goal.command.max_effort = effort if np.isfinite(effort) else 0.0
        return goal

    def _rejected(self) -> None:
        self.fault = f"{self.endpoint.node} rejected a goal; see that it is active"

    def _aborted(self, result: Any) -> None:
        problem = f"{self.endpoint.node} stalled, so the gripper may be holding something"
        if not result.stalled:
            problem = (
                f"{self.endpoint.node} aborted its move to {self._position:.3g}: something is in "
                "the gripper, or it needs homing; see its log"
            )
        if problem not in self._warnings:
            self._warnings.add(problem)
            warn(problem)


class ParallelGripperAction(GripperAction):
    """Sends a gripper's joint as ParallelGripperCommand goals."""

    type_name = "ParallelGripperCommand"

    def _goal(self, position: float) -> Any:
        goal = self._type.Goal()
        goal.command.name = list(self.assignment.joints.joint_names[:1])
        goal.command.position = [position]
        return goal
