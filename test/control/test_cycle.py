import numpy as np
import pytest
from play_bench import FULL_LIMITS, ROBOT
from show_bench import sampled

from pose2robo_ros import fit_motion
from pose2robo_ros.control.player.cycle import closed_cycle, cyclic_clip, repeated
from pose2robo_ros.trajectory.curve.peaks import is_within
from pose2robo_ros.trajectory.preparation.preparation import Preparation


def looped(motion, fit=None):
    cycle = closed_cycle(motion, FULL_LIMITS)
    preparation = Preparation(ROBOT, limits=FULL_LIMITS)
    return cycle and cyclic_clip(cycle, motion.joint_names, preparation, {}, fit)


def assert_runs_through_its_seam(curve):
    np.testing.assert_array_equal(curve.points[1:, 0], curve.points[1:, -1])
    assert is_within(repeated(curve, 3), FULL_LIMITS.select(curve.joint_names))


@pytest.mark.parametrize("phase", [0.0, 1.0, np.pi / 2])
@pytest.mark.parametrize("seconds", [2.0, 2.0 - 1 / 30], ids=["closed", "last frame left out"])
def test_a_cycle_keeps_its_frames_and_its_period(seconds, phase):
    motion = sampled(seconds, shoulder=lambda t: 0.3 * np.sin(np.pi * t + phase))
    curve = looped(motion).curve
    assert curve.duration == pytest.approx(2.0, abs=1e-9)
    np.testing.assert_allclose(curve.sample(motion.times), motion.positions, atol=2e-6)
    assert_runs_through_its_seam(curve)


def test_a_wheel_gains_a_turn_in_each_pass():
    curve = looped(sampled(4.0, wrist=lambda t: np.pi / 2 * t)).curve
    assert repeated(curve, 3).positions[-1, 0] == pytest.approx(6 * np.pi)
    assert_runs_through_its_seam(curve)


@pytest.mark.parametrize(
    "shoulder",
    [
        lambda t: 0.3 * np.sin(np.pi * t) + 0.02 * t,
        lambda t: 0.3 * np.sin(np.pi * t) + 0.1 * t * (2 - t),
    ],
    ids=["a gap", "a corner"],
)
def test_what_is_nearly_a_cycle_is_blended_only_near_its_seam(shoulder):
    motion = sampled(2.0, shoulder=shoulder)
    curve = looped(motion).curve
    change = np.abs(curve.sample(motion.times) - motion.positions)[:, 0]
    assert curve.duration == pytest.approx(2.0) and 0.005 < change.max() < 0.05
    assert change[15:46].max() < 1e-5
    assert_runs_through_its_seam(curve)


@pytest.mark.parametrize(
    "shoulder", [lambda t: 0.02 * t, lambda t: np.sin(t), lambda t: t * (2 - t)]
)
def test_any_other_clip_is_no_cycle(shoulder):
    assert closed_cycle(sampled(2.0, shoulder=shoulder), FULL_LIMITS) is None


def test_a_cycle_that_is_too_fast_is_fitted_without_coming_to_rest():
    motion = sampled(1.0, shoulder=lambda t: 0.5 * np.sin(2 * np.pi * t))
    assert looped(motion) is None
    clip = looped(motion, lambda each: fit_motion(each, FULL_LIMITS))
    assert 1.5 < clip.curve.duration < 2.2 and clip.curve.velocities[0, 0] > 1.5
    assert clip.authored_time(clip.curve.duration) == pytest.approx(1.0, abs=0.02)
    assert_runs_through_its_seam(clip.curve)
