"""What stands in for the drive when there is no robot, so that a preview is the same show."""

from __future__ import annotations

from collections.abc import Callable

from ...model.arrays import Array
from ...model.robot.limits import Limits
from ...trajectory.curve.trajectory import Trajectory
from ...trajectory.safety.braking import Stop, stop_along
from ...trajectory.safety.splice import clear_of_points, spliced, standstill
from ..drive.drive import Phase
from ..drive.monitor import Fault
from ..drive.sender import MEMORY, Timing


class PreviewDrive:
    """As `Drive`, for a robot that is exactly where it is told to be."""

    speed = 1.0

    def __init__(self, limits: Limits, position: Array, clock: Callable[[], float]) -> None:
        self.limits = limits
        self.now = clock
        self.phase = Phase.IDLE
        self.fault: Fault | None = None
        self.arrived = False
        self.path = standstill(limits.joint_names, position, -MEMORY, 0.0)
        self._began = clock()
        self._stop: Stop | None = None

    @property
    def time(self) -> float:
        return self.now() - self._began

    @property
    def path_time(self) -> float:
        return self.path_time_at(self.now())

    def path_time_at(self, now: float) -> float:
        time = min(now - self._began, float(self.path.times[-1]))
        if self._stop is None or time < self._stop.trajectory.times[0]:
            return time
        return float(self._stop.time_map.clip_time(time))

    def commanded(self, now: float) -> Array:
        return self.path.sample(float(now - self._began))

    def await_start_pose(self) -> Array | None:
        return self.path.positions[-1] if self.phase is Phase.IDLE else None

    def start(self, trajectory: Trajectory) -> bool:
        self.path = trajectory
        self.phase = Phase.DRIVING
        self.arrived = False
        self._began = self.now()
        self._stop = None
        return True

    def earliest_change(self) -> float:
        return clear_of_points(self.path, self.time + Timing.planning)

    def change(self, trajectory: Trajectory, can_wait: bool = False) -> bool:
        """No message travels, so `can_wait` makes no difference."""
        if self.phase is not Phase.DRIVING or trajectory.times[0] < self.time:
            return False
        self.path = spliced(self.path, trajectory, self.time - MEMORY)
        return True

    def brake(self) -> None:
        if self.phase is Phase.DRIVING:
            self._stop = stop_along(self.path, clear_of_points(self.path, self.time), self.limits)
            self.path = spliced(self.path, self._stop.trajectory, self.time - MEMORY)
            self.phase = Phase.BRAKING

    def fail(self, problem: str) -> None:
        self.fault = self.fault or Fault(problem)
        self.brake()

    def step(self) -> None:
        if self.phase is not Phase.IDLE and self.time >= self.path.times[-1]:
            self.arrived = self.phase is Phase.DRIVING
            self.phase = Phase.IDLE
