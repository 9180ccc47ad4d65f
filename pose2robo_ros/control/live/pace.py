"""The limits that a follower plans within, and the linear tracker that it uses inside them."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array

STEP = 0.01  # s between a plan's samples
LONGEST_STOP = 2.0  # s: a joint is kept slow enough for this, so that trajectories are short
_HEADROOM = 0.995  # for times rounded to nanoseconds
_BANDWIDTH = 15.0  # rad/s: a faster tracker would follow the steps between frames
_MAX_JERK_DEMAND = 2.0  # times the limit: beyond that, the error is too large for a linear tracker


class Pace:
    """The limits that ruckig plans within."""

    def __init__(self, velocity: Array, acceleration: Array, jerk: Array) -> None:
        self.acceleration = acceleration * _HEADROOM
        # A ramp of acceleration that is shorter than a step would be lost between the samples.
        self.jerk = np.minimum(jerk * _HEADROOM, self.acceleration / STEP)
        # A stop takes at most v / a + a / j. Each term gets half of LONGEST_STOP.
        stoppable = np.minimum(self.acceleration, self.jerk * LONGEST_STOP / 2) * LONGEST_STOP / 2
        self.velocity = np.minimum(velocity * _HEADROOM, stoppable)

    def lead(self, velocities: Array, seconds: float) -> Array:
        """Return how far a joint gets if it keeps these velocities for `seconds`, and stops."""
        # A target that outruns the joint leaves it behind anyway: aim at it, not ahead of it.
        # So the speed that counts falls from the limit to 0 as the target's rises to twice that.
        speeds = np.abs(velocities)
        speeds = np.maximum(np.minimum(speeds, 2 * self.velocity - speeds), 0)
        # A jerk-limited stop is symmetric, so it covers half of the speed times its duration.
        ramp_seconds = np.minimum(self.acceleration / self.jerk, np.sqrt(speeds / self.jerk))
        deceleration = np.maximum(ramp_seconds * self.jerk, 1e-12)
        stop_seconds = ramp_seconds + speeds / deceleration
        return np.asarray(np.sign(velocities) * speeds * (seconds + stop_seconds / 2))

    def track(self, state: Array, target: Array, steps: int) -> tuple[Array, Array]:
        """Simulate a linear tracker that follows a parabola.

        The jerk is w^3 e + 3 w^2 e' + 3 w e'' for the error e, which so decays with a triple pole
        at -w. On a smooth motion that needs little more acceleration than the motion's own.

        Args:
            state: (3, joints), the position, velocity and acceleration to begin in.
            target: The same of the parabola, at that moment.
            steps: How many of `STEP` to simulate.

        Returns:
            The states (steps + 1, 3, joints), and a mask of the joints that stay within the limits.
        """
        gains = np.array([[_BANDWIDTH**3], [3 * _BANDWIDTH**2], [3 * _BANDWIDTH]])
        coast = np.array([[1, STEP, STEP**2 / 2], [0, 1, STEP], [0, 0, 1]])
        by_jerk = np.array([[STEP**3 / 6], [STEP**2 / 2], [STEP]])
        is_near = np.abs((gains * (target - state)).sum(axis=0)) <= _MAX_JERK_DEMAND * self.jerk
        states = [state]
        for _ in range(steps):
            demand = (gains * (target - states[-1])).sum(axis=0)
            states.append(coast @ states[-1] + by_jerk * demand.clip(-self.jerk, self.jerk))
            target = coast @ target
        result = np.array(states)
        velocities = result[:, 1]
        accelerations = result[:, 2]
        # A joint gains this much more speed while its acceleration is ramped to 0.
        peaks = velocities + accelerations * np.abs(accelerations) / (2 * self.jerk)
        fits = np.maximum(np.abs(velocities), np.abs(peaks)) <= self.velocity
        fits &= np.abs(accelerations) <= self.acceleration
        return result, is_near & fits.all(axis=0)
