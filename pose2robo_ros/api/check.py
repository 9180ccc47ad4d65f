"""Check a motion for a robot, and fit it: what `pose2robo check` and `pose2robo fit` do."""

from __future__ import annotations

from typing import Any

from ..formats.base.options import File
from ..formats.description.urdf import load_urdf
from ..model.errors import InputError
from ..model.motion import Motion
from ..model.robot.limits import Limits
from ..model.robot.model import Robot
from ..trajectory.fit import fit
from ..trajectory.fit.result import Fit
from ..trajectory.preparation.options import SafetyOptions
from ..trajectory.preparation.preparation import Preparation
from ..trajectory.safety import check
from ..trajectory.safety.report import Report


def prepare(robot: Robot | File, **options: Any) -> Preparation:
    """Load a robot's limits and shapes once, to check or fit many motions.

    Args:
        robot: The robot, or the path of its URDF, xacro or MJCF file.
        **options: `limits` (a limit file), `limit_scale`, `trust_limits`, `skip`, `torque`,
            `torque_margin`, `payload`, `srdf`, `obstacles`, `servo_sag` and `ignore_root`, as on
            the command line. With none, all that can be known is checked.

    Returns:
        An object with `check(motion)` and `fit(motion)`, and with the `robot` and its `limits`.

    Raises:
        InputError: If a file or an option is wrong.
    """
    if not isinstance(robot, Robot):
        robot = load_urdf(robot)
    return Preparation(robot, SafetyOptions(**options))


def check_motion(motion: Motion, limits: Limits | Robot, **options: Any) -> Report:
    """Check a motion's limits, torque, collisions and balance, between its frames too.

    Args:
        motion: The motion, with any of the robot's joints.
        limits: From `load_limits`, or the robot itself. Limits that were built by hand belong to
            no robot, so only they are checked.
        **options: As for `prepare`, such as `skip=["torque"]`.

    Returns:
        The report. It is `ok` if nothing is violated.

    Raises:
        InputError: If an option is wrong, or the robot lacks one of the motion's joints.
    """
    if isinstance(limits, Limits) and limits.robot is None and not options:
        return check.check_motion(motion, limits)
    return _preparation(limits, options).check(motion)


def fit_motion(
    motion: Motion,
    limits: Limits | Robot,
    *,
    rate: float = 100.0,
    clamp: bool = False,
    smooth: float | None = None,
    balance: bool = False,
    **options: Any,
) -> Fit:
    """Slow a motion wherever it breaks a limit, so that it passes `check_motion`.

    Args:
        motion: The motion, with any of the robot's joints.
        limits: As for `check_motion`.
        rate: Rows a second of the result's `motion`.
        clamp: Round positions into their limits.
        smooth: First remove jitter above this frequency, in Hz.
        balance: First change the motion so that a legged robot stays up.
        **options: As for `prepare`.

    Returns:
        The fitted `motion`, and the new time of each authored frame.

    Raises:
        InputError: If an argument is wrong.
        SafetyError: For what slowing cannot cure, such as a collision.
    """
    if isinstance(limits, Limits) and limits.robot is None and not (options or balance):
        return fit.fit_motion(motion, limits, rate=rate, clamp=clamp, smooth=smooth)
    preparation = _preparation(limits, options)
    return preparation.fit(
        motion, rate=rate, clamp=clamp, smooth=smooth, balance=balance, for_file=True
    )


def _preparation(limits: Limits | Robot, options: dict[str, Any]) -> Preparation:
    if isinstance(limits, Robot):
        return prepare(limits, **options)
    if limits.robot is None:
        raise InputError("these options need the robot; get the limits from `load_limits`")
    return Preparation(limits.robot, SafetyOptions(**options), known_limits=limits)
