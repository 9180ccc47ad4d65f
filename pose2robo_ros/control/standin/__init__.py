"""A stand-in for a robot under ros2_control, with no clock and no ROS.

It keeps the real controllers' rules, the inconvenient ones too. It shares no code with the sender
on purpose: it must be able to disagree.
"""

from .forward import ForwardController
from .gripper import GripperController
from .hardware import MockHardware, Velocities
from .outcome import GoalOutcome, GoalState
from .robot import Standin
from .trajectory import Goal, Point
from .trajectory_controller import Distro, Rules, Tolerances, TrajectoryController

__all__ = [
    "Distro",
    "ForwardController",
    "Goal",
    "GoalOutcome",
    "GoalState",
    "GripperController",
    "MockHardware",
    "Point",
    "Rules",
    "Standin",
    "Tolerances",
    "TrajectoryController",
    "Velocities",
]
