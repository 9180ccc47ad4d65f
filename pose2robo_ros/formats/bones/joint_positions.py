"""Read a person's joint positions, an array (frames, joints, 3) in any unit, as bones.

The file may name its joints. Otherwise their number suggests the usual orders, and an order counts
only if the data bears it out: its limbs must keep their lengths, and have a person's proportions.
"""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing
from ...model.geometry.transforms import transform
from ...model.rig import Rig
from ..learning.array_files import ONLY_ARRAY
from ..learning.named_arrays import NamedArrays
from .node_tree import distinct
from .smpl_skeleton import BODY_JOINTS, BOTH_HANDS

_POSITIONS = (
    *("global_joint_positions", "joint_positions", "posed_joints", "joints", "joints3d"),
    *("joints_3d", "keypoints3d", "keypoints_3d", "positions", "reconstruction", ONLY_ARRAY),
)
_NAMES = ("joint_names", "keypoint_names", "names")
KEYS = (*_POSITIONS, *_NAMES)
_LIMBS = (("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist"))
_MIN_JOINTS = 12
_MAX_WAVER = 0.2  # of a segment's length: its median deviation, or its difference from its twin
_SEGMENT_RATIOS = (0.6, 1.5)  # of a limb's lower segment to its upper one
_ARM_OVER_LEG = (0.45, 0.95)


def _order(**places: int | tuple[int, int]) -> dict[int, str]:
    """Name the rows of an array. A pair gives the rows of the left and the right joint."""
    names = {}
    for joint, rows in places.items():
        if isinstance(rows, int):
            names[rows] = joint
        else:
            names |= {rows[0]: f"left_{joint}", rows[1]: f"right_{joint}"}
    return names


_FACE = ("jaw", "left_eye", "right_eye")
# Each order, and the numbers of joints that it comes with. Rows that it does not name are unused.
_ORDERS = {
    "SMPL": ((22, 24, 29, 45), dict(enumerate(BODY_JOINTS))),
    "SMPL-H": ((52, 73), dict(enumerate((*BODY_JOINTS, *BOTH_HANDS)))),
    "SMPL-X": ((55, 127, 144), dict(enumerate((*BODY_JOINTS, *_FACE, *BOTH_HANDS)))),
    "Human3.6M": (
        (17,),
        _order(hip=(4, 1), knee=(5, 2), ankle=(6, 3), head=10)
        | _order(shoulder=(11, 14), elbow=(12, 15), wrist=(13, 16)),
    ),
    "COCO": (
        (17,),
        _order(shoulder=(5, 6), elbow=(7, 8), wrist=(9, 10))
        | _order(hip=(11, 12), knee=(13, 14), ankle=(15, 16)),
    ),
    "OpenPose": (
        (25, 49),
        _order(shoulder=(5, 2), elbow=(6, 3), wrist=(7, 4))
        | _order(hip=(12, 9), knee=(13, 10), ankle=(14, 11), toe=(19, 22)),
    ),
    "Kinect": (
        (25,),
        _order(head=3, shoulder=(4, 8), elbow=(5, 9), wrist=(6, 10))
        | _order(hip=(12, 16), knee=(13, 17), ankle=(14, 18), toe=(15, 19)),
    ),
    "MediaPipe": (
        (33,),
        _order(shoulder=(11, 12), elbow=(13, 14), wrist=(15, 16), pinky=(17, 18), index=(19, 20))
        | _order(hip=(23, 24), knee=(25, 26), ankle=(27, 28), toe=(31, 32)),
    ),
}


def has_positions(arrays: NamedArrays) -> bool:
    """Tell whether there is an array of points (frames, joints, 3) under one of the usual names."""
    return _key_of_positions(arrays) is not None


def _key_of_positions(arrays: NamedArrays) -> str | None:
    for key in _POSITIONS:
        shape: tuple[int, ...] = getattr(arrays.values.get(key), "shape", ())
        if len(shape) == 3 and shape[1] >= _MIN_JOINTS and shape[2] == 3:
            return key
    return None


class PositionClip:
    """A clip of joint positions. Raises InputError.

    Attributes:
        rig: A bone for each joint, with no parent and no rotation. It rests in the first frame.
    """

    def __init__(self, arrays: NamedArrays) -> None:
        key = _key_of_positions(arrays) or ""
        self._points = arrays.numbers(key, (None, None, 3)).astype(float)
        count = self._points.shape[1]
        names = arrays.names(*_NAMES) or _usual_names(self._points, arrays.source)
        if len(names) != count:
            raise InputError(f"{arrays.source}: names {len(names)} joints but has {count}; fix it")
        rest = self.poses(slice(1))[0, :, :3]
        self.rig = Rig(distinct(names), (-1,) * count, rest, has_rotations=False)

    def __len__(self) -> int:
        return len(self._points)

    def poses(self, rows: slice) -> Array:
        """Return the bones' poses (frames, bones, 4, 4) in these frames."""
        return transform(np.eye(3), self._points[rows])


def _usual_names(points: Array, source: str) -> tuple[str, ...]:
    count = points.shape[1]
    tried = {name: order for name, (counts, order) in _ORDERS.items() if count in counts}
    fitting = [order for order in tried.values() if _is_a_person(points, order)]
    if len(fitting) != 1:
        raise InputError(
            f"{source}: its {count} joints have no names, and are not clearly in the order of "
            f"{listing(tried or _ORDERS)}; save them with their names, as in "
            "numpy.savez(path, joint_positions=points, joint_names=names, fps=30)"
        )
    return tuple(fitting[0].get(row, f"point {row}") for row in range(count))


def _is_a_person(points: Array, order: dict[int, str]) -> bool:
    """Test whether the limbs, in this order of joints, are rigid, symmetric and in proportion."""
    row_of = {name: row for row, name in order.items()}
    rows = [
        [[row_of[f"{side}_{x}"] for x in limb] for limb in _LIMBS] for side in ("left", "right")
    ]
    lengths = np.linalg.norm(np.diff(points[:, np.array(rows)], axis=3), axis=4)
    usual = np.median(lengths, axis=0)  # (sides, limbs, segments)
    if not usual.min() > 0:
        return False
    wavering = np.median(np.abs(lengths - usual), axis=0) / usual
    uneven = np.abs(usual[0] / usual[1] - 1)
    ratios = usual[..., 1] / usual[..., 0]
    leg, arm = usual.sum(axis=(0, 2))
    return bool(
        max(2 * wavering.max(), uneven.max()) < _MAX_WAVER
        and _SEGMENT_RATIOS[0] < ratios.min() <= ratios.max() < _SEGMENT_RATIOS[1]
        and _ARM_OVER_LEG[0] < arm / leg < _ARM_OVER_LEG[1]
    )
