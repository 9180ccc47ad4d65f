"""The skeleton of SMPL, SMPL-H and SMPL-X: of ordinary proportions, or from the user's body model.

The models may not be redistributed. Retargeting follows only the directions of the limbs, so a
symmetric skeleton in each model's T pose, rounded to half a centimetre, does nearly as well.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ..base.options import File
from ..learning.array_files import read_array_groups

# In the order of the pose parameters.
BODY_JOINTS = (
    *("pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2"),
    *("left_ankle", "right_ankle", "spine3", "left_foot", "right_foot", "neck"),
    *("left_collar", "right_collar", "head", "left_shoulder", "right_shoulder"),
    *("left_elbow", "right_elbow", "left_wrist", "right_wrist"),
)
_BODY_PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19)
_FINGERS = ("index", "middle", "pinky", "ring", "thumb")
HAND_JOINTS = tuple(f"{finger}{number}" for finger in _FINGERS for number in (1, 2, 3))
BOTH_HANDS = tuple(f"{side}_{joint}" for side in ("left", "right") for joint in HAND_JOINTS)
MODEL_OF_COUNT = {22: "smpl", 24: "smpl", 52: "smplh", 55: "smplx"}

# From each joint's parent, in cm, on the left: X is left, Y up and Z forward.
_SMPL = {
    "pelvis": (0, -22.5, 3),
    "hip": (7, -9, -0.5),
    "knee": (3.5, -38, -0.5),
    "ankle": (-1.5, -40, -4.5),
    "foot": (2.5, -5, 12),
    "spine1": (0, 11, -2.5),
    "spine2": (0, 13.5, 0),
    "spine3": (0, 5.5, 2.5),
    "neck": (0, 21.5, -4.5),
    "head": (0, 6.5, 5),
    "collar": (8, 12, -3.5),
    "shoulder": (9.5, 3, -1),
    "elbow": (25.5, -1.5, -2.5),
    "wrist": (25, 1, 0),
}
# SMPL-X has its hips and shoulders elsewhere, so its upper arms slope.
_SMPL_X = _SMPL | {
    "pelvis": (0, -35, 1),
    "hip": (6, -10, -2.5),
    "knee": (5, -37, -1),
    "ankle": (-3, -40.5, -2.5),
    "foot": (4.5, -6, 11.5),
    "neck": (0, 16.5, -3),
    "head": (0, 16, 2),
    "collar": (4.5, 8.5, -1),
    "shoulder": (11, 5.5, -1.5),
    "elbow": (26, -6, -3.5),
    "wrist": (25, 1, -1),
}
# For each finger: its knuckle from the wrist, and each of its segments.
_HAND = {
    "index": ((10, -1, 2), (2.5, 0, 0)),
    "middle": ((11, -0.5, -0.5), (2.5, 0, -0.5)),
    "pinky": ((8.5, -1.5, -4.5), (1.5, 0, -1)),
    "ring": ((9.5, -1, -2.5), (2.5, 0, -0.5)),
    "thumb": ((4, -2, 2.5), (2, 0, 2)),
}
_MODEL_KEYS = ("v_template", "shapedirs", "J_regressor")


def skeleton(
    model: str, has_hands: bool, body_model: File | None, gender: str, betas: Array
) -> tuple[tuple[str, ...], tuple[int, ...], Array]:
    """Return the joints' names, their parents, and their offsets (joints, 3) from them in m.

    The body comes first. With `has_hands`, both hands' joints follow it, and then the fingertips.

    Args:
        model: "smpl", "smplh" or "smplx".
        body_model: The model's file, or a folder of them from which `model` and `gender` choose.
        betas: The person's shape coefficients, which only a body model has a use for.
    """
    names = [*BODY_JOINTS, *(BOTH_HANDS if has_hands else ())]
    parents = list(_BODY_PARENTS)
    for name in names[len(parents) :]:
        wrist = names.index(f"{name.split('_')[0]}_wrist")
        parents.append(wrist if name.endswith("1") else len(parents) - 1)
    offsets = np.array([_ordinary_offset(name, model) for name in names])
    if body_model is not None:
        points = _model_joints(_model_file(Path(body_model), model, gender), model, betas)
        hands = points[-len(BOTH_HANDS) :] if len(points) > len(BOTH_HANDS) else points[:0]
        points = np.vstack([points[: len(BODY_JOINTS)], hands])[: len(names)]
        offsets[0] = points[0]
        offsets[1 : len(points)] = points[1:] - points[parents[1 : len(points)]]
    last_joints = [row for row, name in enumerate(names) if name in BOTH_HANDS and "3" in name]
    names += [names[row].replace("3", "4") for row in last_joints]
    return tuple(names), (*parents, *last_joints), np.vstack([offsets, offsets[last_joints]])


def _ordinary_offset(name: str, model: str) -> Array:
    side, _, joint = name.rpartition("_")
    if joint in HAND_JOINTS:
        knuckle, segment = _HAND[joint[:-1]]
        offset = knuckle if joint.endswith("1") else segment
    else:
        offset = (_SMPL_X if model == "smplx" else _SMPL)[joint]
    return np.asarray(np.multiply(offset, (-0.01 if side == "right" else 0.01, 0.01, 0.01)))


def _model_file(path: Path, model: str, gender: str) -> Path:
    """Choose a file in a folder that is laid out as the `smplx` package or AMASS has it."""
    if not path.is_dir():
        return path
    gender = gender.lower() or "neutral"
    stems = (f"{model}_{gender}".upper(), f"{gender}/model")
    for folder in (path / model, path):
        for name in (stem + suffix for stem in stems for suffix in (".npz", ".pkl")):
            if (folder / name).is_file():
                return folder / name
    raise InputError(
        f"{path}: has no {stems[0]}.npz or .pkl; give the file itself as `body_model=`"
    )


def _model_joints(path: Path, model: str, betas: Array) -> Array:
    """Compute the joints (joints, 3) of the model's T pose, for a body of this shape."""
    arrays = read_array_groups(path, _MODEL_KEYS).get("")
    if arrays is None or not all(map(arrays.first_of, _MODEL_KEYS)):
        raise InputError(
            f"{path}: is no SMPL body model, which has {', '.join(_MODEL_KEYS)}; give a file such "
            "as SMPLX_NEUTRAL.npz as `body_model=`, or leave that out"
        )
    vertices = arrays.numbers("v_template", (None, 3))
    shapes = arrays.numbers("shapedirs", (len(vertices), 3, None))
    regressor = arrays.numbers("J_regressor", (None, len(vertices)))
    found = MODEL_OF_COUNT.get(len(regressor))
    if found is None or (found == "smplx") != (model == "smplx"):  # SMPL-H has SMPL's body
        raise InputError(
            f"{path}: has {len(regressor)} joints, but the clip's parameters are those of "
            f"{model.upper()}; give that model as `body_model=`, or leave that out"
        )
    used = min(len(betas), shapes.shape[2])
    return np.asarray(regressor @ (vertices + shapes[..., :used] @ betas[:used]))
