"""What a controller makes of a series of streams, worked out with SciPy."""

import numpy as np
from scipy.interpolate import PPoly

from pose2robo_ros.model.robot.limits import Limits

TICK = 0.002
_ENDS_TO_POWERS = np.linalg.inv(
    [
        [np.polyval(np.polyder(power, order), at) for power in np.eye(6)]
        for at in (0, 1)
        for order in range(3)
    ]
)


def limits_of(velocity=3.0, acceleration=20.0, jerk=200.0, reach=2.0):
    reach, *rates = np.broadcast_arrays(*np.atleast_1d(reach, velocity, acceleration, jerk))
    names = tuple(f"joint{index}" for index in range(len(reach)))
    return Limits(names, -reach, reach, *rates, reach * np.inf, np.zeros(len(reach), bool))


def quintics(times, positions, velocities, accelerations):
    span = np.diff(times)[:, None]
    ends = [
        values[part] * span**order
        for part in (slice(None, -1), slice(1, None))
        for order, values in enumerate((positions, velocities, accelerations))
    ]
    scaled = np.tensordot(_ENDS_TO_POWERS, ends, 1)
    return PPoly(scaled / span ** np.arange(5, -1, -1)[:, None, None], times)


def run_by_controller(sent):
    """Times and positions, where each (time sent, trajectory) takes over where it begins."""
    last = sent[-1][1]
    times = np.arange(sent[0][0], last.times[-1] + 0.02, TICK)
    positions = np.zeros((len(times), len(last.joint_names)))
    ends = [each.times[0] for _, each in sent[1:]] + [np.inf]
    for (_, each), end in zip(sent, ends, strict=True):
        curve = quintics(each.times, each.positions, each.velocities, each.accelerations)
        later = (times >= each.times[0]) & (times < end)
        positions[later] = curve(np.minimum(times[later], each.times[-1]))
    return times, positions


def assert_within(positions, limits):
    assert (positions >= limits.lower - 1e-9).all()
    assert (positions <= limits.upper + 1e-9).all()
    for order, limit in enumerate((limits.velocity, limits.acceleration, limits.jerk), 1):
        assert (np.abs(np.diff(positions, order, axis=0)) / TICK**order <= limit).all(), order
