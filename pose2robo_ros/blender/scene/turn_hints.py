"""Find rotations of half a turn or more in one frame, which keys show and poses do not.

The result is `BoneFrames.turn_hints`. A jump in a channel is not always motion: baked keys wrap
from 180 degrees to -180, and a cycle starts again. Such a jump is told by the steps beside it,
which it continues if it is taken the short way round.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...model.arrays import Array
from ...model.geometry.rotations import matrix_to_rotvec, nearest_rotation, rotvec_to_matrix
from ...model.geometry.turns import wrapped
from ...model.rig import Rig

_LARGE_STEP = np.radians(170)  # a little under half a turn, where rounding could flip the direction
_JITTER = np.radians(10)  # how far baked keys may step across 180 degrees, from standing still
_UNSEEN = np.radians(1)  # a jump this near to whole turns shows nothing on the screen
_AGREEMENT = 0.1  # rad between a keyed step and the pose's, beyond which a constraint has overruled
_OFF_AXIS = 0.02  # rad
_MAX_QUATERNION_STEP = np.radians(270)  # a larger one is taken for a change of sign alone
_TINY = 1e-12  # so that no rotation divides by zero


@dataclass(frozen=True, eq=False)
class Channels:
    """What the rotation channels of a rig's bones mean.

    Attributes:
        axes: (bones, 3, 3), as columns: what each channel rotates about, in the armature at rest.
        is_euler, is_quaternion: (bones,). Any other bone has an axis and an angle.
        copied: For each bone, those whose rotation a constraint of it copies.
    """

    axes: Array
    is_euler: Array
    is_quaternion: Array
    copied: Sequence[Sequence[int]]


def quaternion_vectors(wxyz: Array) -> Array:
    """Convert to rotation vectors of up to a whole turn, so that the quaternion's sign counts."""
    sines = np.linalg.norm(wxyz[..., 1:], axis=-1, keepdims=True)
    angles = 2 * np.arctan2(sines, wxyz[..., :1])
    return np.asarray(wxyz[..., 1:] * angles / np.maximum(sines, _TINY))


def axis_angle_vectors(angle_xyz: Array) -> Array:
    lengths = np.linalg.norm(angle_xyz[..., 1:], axis=-1, keepdims=True)
    return np.asarray(angle_xyz[..., 1:] * angle_xyz[..., :1] / np.maximum(lengths, _TINY))


class TurnCounter:
    """Follows a rig's channels through frames that come in order, in batches of any size."""

    def __init__(self, rig: Rig, channels: Channels) -> None:
        self._rig = rig
        self._channels = channels
        self._earlier = np.empty((0, len(rig.bone_names), 3))  # the last two frames' vectors
        self._last_pose: Array | None = None
        self._total = np.zeros((len(rig.bone_names), 3))

    def hints(self, vectors: Array, pose: Array) -> Array | None:
        """Compute turn hints from `vectors` (frames, bones, 3): Euler angles or rotation vectors.

        They may go one frame further than `pose`, which tells a wrap more surely.
        """
        known = len(self._earlier)
        track = np.concatenate([self._earlier, vectors])
        steps = np.diff(track, axis=0)
        added = None
        # No vector can be long unless one of its three numbers is.
        if steps.size and max(steps.max(), -steps.min()) > _LARGE_STEP / np.sqrt(3):
            added = np.zeros((len(pose), *self._total.shape))
            for index, bone in np.argwhere(np.linalg.norm(steps, axis=-1) > _LARGE_STEP):
                row = index + 1 - known
                if 0 <= row < len(pose):
                    before = pose[row - 1] if row else self._last_pose
                    poses = np.array([before, pose[row]])
                    self._add_step(track[:, bone], index, bone, poses, added[row])
        self._earlier = track[: known + len(pose)][-2:]
        self._last_pose = pose[-1]
        if added is None or not added.any():
            return np.tile(self._total, (len(pose), 1, 1)) if self._total.any() else None
        hints = self._total + added.cumsum(axis=0)
        self._total = hints[-1].copy()
        return np.asarray(hints)

    def _add_step(self, track: Array, index: int, bone: int, poses: Array, added: Array) -> None:
        step = self._keyed_step(track, index, bone)
        if step is None:
            return
        angle = float(np.linalg.norm(step))
        others = 0.0  # what the bone's other Euler channels add to the pose's step
        if self._channels.is_euler[bone]:
            others = np.abs(track[index + 1] - track[index] - step).sum()
        shown = np.linalg.norm(matrix_to_rotvec(self._posed_step(bone, poses)))
        if abs(shown - abs(_short_way(angle))) > _AGREEMENT + others:
            return
        hint = self._channels.axes[bone] @ step
        added[bone] = hint
        self._pass_on(bone, hint, poses, added)

    def _keyed_step(self, track: Array, index: int, bone: int) -> Array | None:
        """Return the step after `track[index]`, if it is large, about one axis, and no wrap."""
        ends = track[index : index + 2]
        step = ends[1] - ends[0]
        if self._channels.is_euler[bone]:
            sizes = np.abs(step)
            if np.sort(sizes)[1] > np.pi / 2:  # the other Euler angles of the same pose
                return None
            direction = np.eye(3)[sizes.argmax()]
        else:
            direction = step / np.linalg.norm(step)
            if np.linalg.norm(np.cross(ends, direction), axis=1).max() > _OFF_AXIS:
                return None
        first = max(index - 1, 0)
        angles = np.diff(track[first : index + 3] @ direction)
        if self._channels.is_quaternion[bone]:
            angles = 2 * wrapped(angles / 2)  # a quaternion repeats after two turns
            if abs(angles[index - first]) > _MAX_QUATERNION_STEP:
                return None
        angle = angles[index - first]
        within_half_turn = np.abs(ends @ direction).max() <= np.pi + _UNSEEN
        allowance = _JITTER if within_half_turn else _UNSEEN
        if abs(angle) < _LARGE_STEP or _is_wrap(angle, np.delete(angles, index - first), allowance):
            return None
        return np.asarray(angle * direction)

    def _posed_step(self, bone: int, poses: Array) -> Array:
        """Compute a bone's rotation against its parent between two poses, in the axes at rest."""
        parent = self._rig.parents[bone]
        motion = self._from_rest(bone, poses)
        if parent >= 0:
            motion = self._from_rest(parent, poses).swapaxes(1, 2) @ motion
        return np.asarray(motion[1] @ motion[0].T)

    def _from_rest(self, bone: int, poses: Array) -> Array:
        at_rest = nearest_rotation(self._rig.rest[bone, :, :3])
        return np.asarray(nearest_rotation(poses[:, bone, :, :3]) @ at_rest.T)

    def _pass_on(self, source: int, hint: Array, poses: Array, added: Array) -> None:
        """Give the hint to the bones that copy the source, if they are seen to do so."""
        reached = [source]
        for copied in reached:
            for bone, sources in enumerate(self._channels.copied):
                if copied not in sources or bone in reached:
                    continue
                reached.append(bone)
                if self._rig.parents[bone] in reached:  # it inherits the rotation from its parent
                    continue
                posed = self._posed_step(bone, poses)
                for signed in (hint, -hint):
                    miss = matrix_to_rotvec(posed @ rotvec_to_matrix(signed).T)
                    if np.linalg.norm(miss) < _AGREEMENT:
                        added[bone] = signed
                        break


def _short_way(angle: float) -> float:
    return float(wrapped(np.array([angle]))[0])


def _is_wrap(angle: float, neighbours: Array, allowance: float) -> bool:
    if abs(angle) <= np.pi or np.any(neighbours * np.sign(angle) > np.pi):  # a fast spin
        return False
    short = _short_way(angle)
    ordinary = neighbours[np.abs(neighbours) < np.pi]
    return abs(short) <= allowance or bool(np.any(np.abs(short - ordinary) <= np.abs(ordinary)))
