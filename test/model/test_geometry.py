"""Our NumPy-only rotations, with SciPy as the oracle."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from pose2robo_ros.model.geometry import rotations
from pose2robo_ros.model.geometry.hinges import hinge_angles
from pose2robo_ros.model.geometry.transforms import interpolate_poses


@pytest.fixture
def turns():
    """Random ones, and those at or near no turn, a half turn and gimbal lock."""
    axes = rotations.unit(np.random.default_rng(0).normal(size=(40, 3)))
    rotvecs = [axes * angle for angle in (0, 1e-9, 0.5, 2.0, np.pi - 1e-7)]
    locked = Rotation.from_euler("xyz", [[0.3, np.pi / 2, 1.0], [0.3, -np.pi / 2, 1.0]])
    return Rotation.from_rotvec(np.concatenate([*rotvecs, locked.as_rotvec()]))


def test_conversions(turns):
    matrices = turns.as_matrix()
    for found in (
        rotations.quat_xyzw_to_matrix(-3 * turns.as_quat()),
        rotations.rotvec_to_matrix(turns.as_rotvec()),
        Rotation.from_quat(rotations.matrix_to_quat_xyzw(matrices)).as_matrix(),
        Rotation.from_quat([rotations.matrix_to_quat_xyzw(m) for m in matrices]).as_matrix(),
        Rotation.from_rotvec(rotations.matrix_to_rotvec(matrices)).as_matrix(),
        Rotation.from_euler("xyz", rotations.matrix_to_rpy(matrices)).as_matrix(),
        rotations.rpy_to_matrix(rotations.matrix_to_rpy(matrices)),
        rotations.nearest_rotation(matrices * [2, 3, 4]),
    ):
        np.testing.assert_allclose(found, matrices, atol=1e-12)


def test_poses_are_interpolated_the_short_way(turns):
    keys, times, at = turns[80:120], np.arange(40.0) ** 2, np.linspace(0, 39**2, 300)
    signs = np.where(np.arange(40) % 3, 1, -1)[:, None]
    found = interpolate_poses(
        times, np.hstack([times[:, None] * [1, 2, 3], keys.as_quat() * signs]), at
    )
    np.testing.assert_allclose(found[:, :3], at[:, None] * [1, 2, 3], atol=1e-9)
    expected = Slerp(times, keys)(at).as_matrix()
    np.testing.assert_allclose(Rotation.from_quat(found[:, 3:]).as_matrix(), expected, atol=1e-9)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("seed", range(5))
def test_hinge_angles_rebuild_the_rotation_about_any_axes(count, seed):
    random = np.random.default_rng(seed)
    axes = rotations.unit(random.normal(size=(count, 3)))
    if count == 3 and seed < 2:  # equal angles between neighbours: these can lock
        axes[2] = axes[0] * (1, -1)[seed]

    def product(angles):
        result = Rotation.identity(len(angles))
        for axis, angle in zip(axes, angles.T, strict=True):
            result = result * Rotation.from_rotvec(angle[:, None] * axis)
        return result.as_matrix()

    angles = random.uniform(-3, 3, (100, count))
    angles[:30, count // 2] *= 10.0 ** -np.linspace(1, 12, 30)
    found = hinge_angles(product(angles), axes, [-np.inf] * count, [np.inf] * count)
    np.testing.assert_allclose(product(found), product(angles), atol=3e-4 if count == 3 else 1e-12)
