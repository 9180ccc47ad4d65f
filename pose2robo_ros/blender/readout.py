"""Each joint's value in the pose on screen, against its limits."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, field
from typing import Any

from ..errors import Pose2RoboError
from ..geometry.turns import SLACK
from ..mapping import Mapping, ProjectedJoint
from ..robot.model import Robot
from ..solve.projection import below_threshold
from ..solve.solver import Solver
from .sampling import current_pose, fingerprint, rig_of
from .settings import settings_of
from .stored import armature_of, checked, mapping_of, robot_of, with_keyed_turns


@dataclass(frozen=True)
class Reading:
    value: float
    lower: float = -math.inf
    upper: float = math.inf
    slides: bool = False

    @property
    def outside(self) -> bool:
        return not self.lower - SLACK <= self.value <= self.upper + SLACK

    @property
    def fraction(self) -> float:
        """Of the way from the lower limit to the upper; without limits, of a turn."""
        if not 0 < self.upper - self.lower < math.inf:
            return (self.value / math.tau + 0.5) % 1.0
        return min(max((self.value - self.lower) / (self.upper - self.lower), 0.0), 1.0)

    def text(self, value: float, degrees: bool) -> str:
        if self.slides:
            return f"{value:.3f} m"
        return (
            f"{round(math.degrees(value), 1) + 0:.1f}°" if degrees else f"{round(value, 3) + 0:.3f}"
        )


@dataclass
class Readout:
    """A solver is kept for as long as the rig, the robot and the mapping stay the same."""

    readings: dict[str, Reading] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    _key: object = None
    _solver: Solver | str = ""

    def update(self, scene: Any) -> None:
        self.readings, self.problems = {}, []
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # matching and exporting report them
                self._read(scene)
        except Pose2RoboError as error:
            self.problems = [str(error)]

    def _read(self, scene: Any) -> None:
        settings = settings_of(scene)
        if not settings.joints:
            return
        armature, robot = armature_of(scene), robot_of(settings)
        mapping = with_keyed_turns(mapping_of(settings, armature), settings, armature)
        if (key := (fingerprint(armature, scene), robot, mapping)) != self._key:
            self._key, self._solver = key, _solver_or_problem(armature, scene, robot, mapping)
        if isinstance(self._solver, str):
            self.problems = [self._solver]
            return
        self._solver.reset()
        solved = self._solver.step(current_pose(armature, scene))
        values = dict(zip(self._solver.joint_names, solved.positions[0].tolist(), strict=True))
        self.problems = solved.warnings
        if robot is None:
            for joint in mapping.joints:
                if isinstance(joint, ProjectedJoint):
                    column = solved.positions[:, self._solver.joint_names.index(joint.name)]
                    wrapped = below_threshold(column, joint.threshold_deg)
                    self.readings[joint.name] = Reading(float(wrapped[0]))
            return
        for name, axis in robot.axes.items():
            leader = values.get(robot.joint_names[axis.column])
            value = values.get(
                name, None if leader is None else axis.multiplier * leader + axis.offset
            )
            if value is not None:
                limits = axis.limits
                self.readings[name] = Reading(value, limits.lower, limits.upper, axis.slides)


def _solver_or_problem(
    armature: Any, scene: Any, robot: Robot | None, mapping: Mapping
) -> Solver | str:
    try:
        return Solver(rig_of(armature, scene), robot, mapping=checked(mapping))
    except Pose2RoboError as error:
        return str(error)


shown = Readout()
