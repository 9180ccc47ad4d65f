"""Read the parameters of SMPL, SMPL-H and SMPL-X, as AMASS and the video trackers name them.

Each joint has a rotation against its parent, as a rotation vector or a matrix. With none, the body
is in a T pose with Y up, and faces +Z. The pelvis is at its place in that pose, plus a translation.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import matrix_to_rotvec, rotvec_to_matrix
from ...model.geometry.transforms import transform
from ...model.rig import Rig
from ..base.options import File
from ..learning.named_arrays import NamedArrays
from .node_tree import Z_UP_FROM_Y_UP, composed
from .smpl_skeleton import BODY_JOINTS, HAND_JOINTS, MODEL_OF_COUNT, skeleton

# In each of these, the first key that a file has counts.
_WHOLE_POSES = ("pose_world", "poses", "smpl_poses", "pose_aa", "pred_rotmat", "pose")
_BODY_POSES = ("pose_body", "body_pose")
_ROOT_ROTATIONS = ("root_orient", "global_orient", "Rh")
_TRANSLATIONS = ("trans_world", "trans", "transl", "smpl_trans", "trans_orig", "pred_trans", "Th")
_HAND_POSES = ("left_hand_pose", "right_hand_pose")
_SHAPES = ("betas", "beta", "pred_shape", "shapes")
KEYS = (
    *_WHOLE_POSES,
    *_BODY_POSES,
    *_ROOT_ROTATIONS,
    *_TRANSLATIONS,
    *_HAND_POSES,
    *_SHAPES,
    *("pose_hand", "gender", "smpl_scaling", "surface_model_type"),
)
_BODY = len(BODY_JOINTS)
_HANDS = 2 * len(HAND_JOINTS)
_MAX_ROTATION = 4 * np.pi  # rad; optimisers may leave a vector beyond a full turn, but not far
_MAX_TRAVEL_A_FRAME = 1.0  # m: what is typically more than this is in another unit


def has_parameters(arrays: NamedArrays) -> bool:
    """Tell whether the arrays have the name of SMPL's pose parameters."""
    return arrays.first_of(*_WHOLE_POSES, *_BODY_POSES) is not None


class SmplClip:
    """A clip of SMPL's parameters. Raises InputError.

    Its skeleton is that of `body_model` if one is given, and otherwise of ordinary proportions.

    Attributes:
        rig: The bones, whose rest pose has Z up. The frames keep the file's own axes.
    """

    def __init__(self, arrays: NamedArrays, body_model: File | None) -> None:
        self._arrays = arrays
        self._rotvecs, model = self._pose()
        self._translations = self._translation()
        gender = "".join(arrays.names("gender")[:1])
        has_hands = self._rotvecs.shape[1] > _BODY
        names, parents, self._offsets = skeleton(
            model, has_hands, body_model, gender, self._shape()
        )
        rest = Z_UP_FROM_Y_UP @ composed(transform(np.eye(3), self._offsets), parents)
        self.rig = Rig(names, parents, rest[:, :3])

    def __len__(self) -> int:
        return len(self._rotvecs)

    def poses(self, rows: slice) -> Array:
        """Compute the bones' poses (frames, bones, 4, 4) in these frames."""
        rotvecs = self._rotvecs[rows]
        fingertips = len(self._offsets) - rotvecs.shape[1]
        rotations = rotvec_to_matrix(np.pad(rotvecs, ((0, 0), (0, fingertips), (0, 0))))
        local = transform(rotations, self._offsets)
        local[:, 0, :3, 3] += self._translations[rows]
        return composed(local, self.rig.parents)

    def _pose(self) -> tuple[Array, str]:
        """Return the rotation vectors of the body and of any hands, and the model's name."""
        arrays = self._arrays
        root_key = arrays.first_of(*_ROOT_ROTATIONS)
        if key := arrays.first_of(*_WHOLE_POSES):
            whole = self._rotations(key, tuple(MODEL_OF_COUNT))
            model = MODEL_OF_COUNT[whole.shape[1]]
            parts = [whole[:, :_BODY]]
            if whole.shape[1] >= _BODY + _HANDS:
                parts.append(whole[:, -_HANDS:])
            if root_key and key != "pose_world":
                parts[0][:, :1] = self._rotations(root_key, (1,), len(whole))
            return np.hstack(parts), model

        key = arrays.first_of(*_BODY_POSES) or ""
        body = self._rotations(key, (_BODY - 1, _BODY + 1))
        if root_key is None:
            raise InputError(f'{arrays.source}: has "{key}" but no "global_orient"; add it')
        root = self._rotations(root_key, (1,), len(body))
        model = "smplx" if body.shape[1] == _BODY - 1 else "smpl"
        stated = [name for name in arrays.names("surface_model_type") if name in ("smplh", "smplx")]
        return np.hstack([root, body[:, : _BODY - 1], *self._hands(len(body))]), [*stated, model][0]

    def _hands(self, frames: int) -> list[Array]:
        """Return the fingers' rotations. Hands that are given as principal components have none."""
        for keys in (("pose_hand",), _HAND_POSES):
            joints = _HANDS // len(keys)
            sizes = [getattr(self._arrays.values.get(key), "size", 0) for key in keys]
            if all(size in (3 * joints * frames, 9 * joints * frames) for size in sizes):
                return [self._rotations(key, (joints,), frames) for key in keys]
        return []

    def _rotations(self, key: str, joints: tuple[int, ...], frames: int | None = None) -> Array:
        """Read rotation vectors (frames, joints, 3), for one of these numbers of `joints`."""
        values = self._per_frame(key, frames)
        are_matrices = values.ndim > 2 and values.shape[-2:] == (3, 3)
        if values[0].size not in [count * (9 if are_matrices else 3) for count in joints]:
            widths = " or ".join(str(3 * count) for count in joints)
            raise InputError(
                f'{self._arrays.source}: "{key}" has the shape {values.shape}, which is not '
                f"SMPL's; it needs a row for each frame with {widths} numbers, or 3 by 3 matrices"
            )
        if are_matrices:
            return matrix_to_rotvec(values.reshape(len(values), -1, 3, 3))
        if np.abs(values).max() > _MAX_ROTATION:
            raise InputError(
                f'{self._arrays.source}: "{key}" reaches {np.abs(values).max():.0f}, so it holds '
                "no rotation vectors in radians; convert it"
            )
        return values.reshape(len(values), -1, 3)

    def _per_frame(self, key: str, frames: int | None) -> Array:
        dimensions = max(getattr(self._arrays.values[key], "ndim", 2), 2)
        return self._arrays.numbers(key, (frames, *[None] * (dimensions - 1))).astype(float)

    def _translation(self) -> Array:
        """Return (frames, 3) in m. Without any, the contacts with the floor give the path."""
        arrays = self._arrays
        key = arrays.first_of(*_TRANSLATIONS)
        if key is None:
            return np.zeros((len(self), 3))
        path = self._per_frame(key, len(self)).reshape(len(self), -1)
        if arrays.first_of("smpl_scaling"):  # AIST++ scales the body and not its path
            path /= max(float(arrays.numbers("smpl_scaling", ())), 1e-9)
        steps = np.abs(np.diff(path, axis=0, prepend=path[:1])).max(axis=1)
        if path.shape[1] != 3 or np.median(steps) > _MAX_TRAVEL_A_FRAME:
            raise InputError(f'{arrays.source}: "{key}" must be x, y and z in metres; convert it')
        return path

    def _shape(self) -> Array:
        """Return the shape coefficients. A tracker has them for each frame, and they waver."""
        key = self._arrays.first_of(*_SHAPES)
        if key is None:
            return np.zeros(0)
        dimensions = getattr(self._arrays.values[key], "ndim", 1)
        betas = self._arrays.numbers(key, (None,) * max(dimensions, 1))
        return np.asarray(betas.reshape(-1, betas.shape[-1]).mean(axis=0))
