"""Build from the panel's settings the same `Preparation` that `pose2robo check` uses."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..model.errors import listing, warn
from ..model.robot.limits import ORDERS, Limits, robot_limits
from ..trajectory.preparation.options import SafetyOptions
from ..trajectory.preparation.preparation import Preparation
from .description import full_path, required_robot
from .scene.sampling import as_typed

_ROUNDING = 1e-6  # relative


def preparation_of(settings: Any) -> Preparation:
    """Load the robot's limits and shapes as the command does, with the panel's options.

    Limits that are typed in the panel can only tighten it, since no command knows of them. So
    the panel never passes a clip that `pose2robo check` refuses with the same files.
    """
    files = {"limits": settings.limit_file, "srdf": settings.srdf, "obstacles": settings.obstacles}
    paths: dict[str, Any] = {key: full_path(path) for key, path in files.items() if path}
    skip = [name.lower().replace("_", "-") for name in settings.skip]
    preparation = Preparation(required_robot(settings), SafetyOptions(skip=skip, **paths))
    preparation.limits = _tightened(preparation, settings)
    return preparation


def _tightened(preparation: Preparation, settings: Any) -> Limits:
    limits = preparation.limits
    names = limits.joint_names
    known = preparation.known_limits.completed_by(robot_limits(preparation.robot)).select(names)
    rates: dict[str, Any] = {}
    for kind in ORDERS[1:]:
        own = np.array([as_typed(getattr(settings.joints.get(name), kind, 0.0)) for name in names])
        default = np.where(np.isinf(getattr(known, kind)), as_typed(getattr(settings, kind, 0)), 0)
        typed = np.where(own > 0, own, default)
        in_force = getattr(limits, kind)
        rates[kind] = np.where(typed > 0, np.minimum(typed, in_force), in_force)
        if looser := [names[row] for row in np.flatnonzero(typed > in_force * (1 + _ROUNDING))]:
            warn(
                f"the {kind} typed for {listing(looser)} is not used, since a robot would be held "
                "to a lower limit; give the real limits in a Limit File, here and to the commands"
            )
    return replace(limits, **rates)
