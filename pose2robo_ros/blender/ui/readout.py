"""Each joint's value in the pose on screen, against its limits."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field
from typing import Any

from ...authoring.solve.projection import below_threshold
from ...authoring.solve.solver import Solver
from ...model.errors import Pose2RoboError
from ...model.geometry.turns import SLACK
from ...model.mapping import ProjectedJoint, RigMapping
from ...model.rig import Rig
from ...model.robot.model import Robot
from ..description import robot_of
from ..scene.assembly import Assembly
from ..scene.sampling import Sampler, fingerprint
from ..session import quietly
from ..settings import settings_of
from ..stored import assembly_of, checked, mapping_of, with_keyed_turns

_SLOW_SECONDS = 0.01  # of processor time: more than this in each redraw would slow playback
_REUSE_FACTOR = 20


@dataclass(frozen=True)
class JointReading:
    value: float
    lower: float = -math.inf
    upper: float = math.inf
    slides: bool = False

    @property
    def outside(self) -> bool:
        return not self.lower - SLACK <= self.value <= self.upper + SLACK

    @property
    def fraction(self) -> float:
        """The value's place between its limits, from 0 to 1; without limits, within a turn."""
        if not 0 < self.upper - self.lower < math.inf:
            return (self.value / math.tau + 0.5) % 1.0
        return min(max((self.value - self.lower) / (self.upper - self.lower), 0.0), 1.0)

    def text(self, value: float, degrees: bool) -> str:
        if self.slides:
            return f"{value:.3f} m"
        # Adding 0 turns a rounded -0.0 into 0.0.
        if degrees:
            return f"{round(math.degrees(value), 1) + 0:.1f}°"
        return f"{round(value, 3) + 0:.3f}"


@dataclass
class Readout:
    """Solves the pose on screen. It keeps its solver while rig, robot and mapping stay the same."""

    readings: dict[str, JointReading] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    has_objects: bool = False
    has_several_parts: bool = False
    _assembly: Assembly | None = None
    _assembly_due: float = 0.0
    _key: object = None
    _sampler: Sampler | None = None
    _solver: Solver | str = ""

    def update(self, scene: Any) -> None:
        self.readings = {}
        self.problems = []
        try:
            with quietly():  # matching and exporting report the warnings
                self._read(scene)
        except Pose2RoboError as error:
            self.problems = [str(error)]

    def _assembly_of(self, scene: Any) -> Assembly:
        """Find the rig's objects. In a very large scene, the result is reused between redraws."""
        start = time.monotonic()
        if self._assembly is None or start > self._assembly_due or not self._assembly.exists(scene):
            busy_since = time.thread_time()
            self._assembly = assembly_of(scene)
            seconds = time.thread_time() - busy_since
            self._assembly_due = start + seconds * _REUSE_FACTOR if seconds > _SLOW_SECONDS else 0.0
        return self._assembly

    def _read(self, scene: Any) -> None:
        settings = settings_of(scene)
        if not settings.joints:
            return
        assembly = self._assembly_of(scene)
        self.has_objects = any(part.is_bone for part in assembly.parts)
        self.has_several_parts = not assembly.is_one_armature
        robot = robot_of(settings)
        mapping = with_keyed_turns(mapping_of(settings, assembly), settings, assembly)
        key = fingerprint(assembly, scene), robot, mapping
        if key != self._key or self._sampler is None:
            self._sampler = Sampler(assembly, scene)
            self._solver = _solver_or_problem(self._sampler.rig, robot, mapping)
            self._key = key
        if isinstance(self._solver, str):
            self.problems = [self._solver]
            return
        self._solver.reset()
        solved = self._solver.step(self._sampler.current(scene))
        values = dict(zip(self._solver.joint_names, solved.positions[0].tolist(), strict=True))
        self.problems = solved.warnings
        if robot is None:
            for joint in mapping.joints:
                if isinstance(joint, ProjectedJoint):
                    column = solved.positions[:, self._solver.joint_names.index(joint.name)]
                    wrapped = below_threshold(column, joint.threshold_deg)
                    self.readings[joint.name] = JointReading(float(wrapped[0]))
            return
        pose = [values.get(name, 0.0) for name in robot.joint_names]
        for (name, axis), follows in zip(robot.axes.items(), robot.axis_values(pose), strict=True):
            value = values.get(name)
            if value is None and robot.leader_of(name) in values:
                value = float(follows)
            if value is not None:
                limits = axis.limits
                self.readings[name] = JointReading(value, limits.lower, limits.upper, axis.slides)


def _solver_or_problem(rig: Rig, robot: Robot | None, mapping: RigMapping) -> Solver | str:
    try:
        return Solver(rig, robot, mapping=checked(mapping))
    except Pose2RoboError as error:
        return str(error)


shown = Readout()
