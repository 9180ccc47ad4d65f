"""Give rotations to the bones of a person of whom only the joints' positions are known."""

from __future__ import annotations

from collections.abc import Mapping

from ...model.arrays import Array
from .anatomy import ARM, LEG, SIDES
from .tracks import Tracks
from .vectors import cross, direction, dot, frame_from

_SLIGHT_BEND = 0.3  # the sine of a bend that says as much about the hinge as its usual direction


def axes_from_points(
    tracks: Tracks, palms: Mapping[str, tuple[Array | None, Array | None]]
) -> dict[str, Array]:
    """Return a rotation (frames, 3, 3) for each part of `tracks`, whose own axes are not used.

    A limb's bones lie in the plane in which it bends. A straight limb is taken as not twisted from
    the T pose. The head moves with the chest. `palms` has each side's `Hand.directions`.
    """
    pelvis = frame_from(up=tracks.trunk, left=tracks.across("hip"))
    chest = frame_from(up=tracks.trunk, left=tracks.across("shoulder"))
    axes = {"head": chest}
    for side, outward in zip(SIDES, (chest[..., 1], -chest[..., 1]), strict=True):
        # For each limb: where it points in the T pose, and the axis of its hinge there.
        in_t_pose = {
            LEG: (-pelvis[..., 2], pelvis[..., 1]),
            ARM: (outward, cross(outward, chest[..., 0])),
        }
        for parts, (start, start_hinge) in in_t_pose.items():
            upper, lower = tracks.segments(side, parts)
            usual = _swung(start_hinge, start, upper)
            hinge = direction(cross(upper, lower) + _SLIGHT_BEND * usual)
            first, middle, end = (f"{side}_{part}" for part in parts)
            axes[first] = frame_from(up=upper, left=hinge)
            axes[middle] = axes[end] = frame_from(up=lower, left=hinge)

        ankle, toe, wrist = (f"{side}_{part}" for part in ("ankle", "toe", "wrist"))
        if toe in tracks.points:
            foot = direction(tracks.points[toe] - tracks.points[ankle])
            axes[ankle] = axes[toe] = frame_from(up=foot, left=axes[ankle][..., 1])
        along, normal = palms[side]
        if along is not None:
            axes[wrist] = frame_from(
                up=along, left=axes[wrist][..., 1] if normal is None else normal
            )
    return {part: axes[part] for part in tracks.points}


def _swung(vectors: Array, start: Array, end: Array) -> Array:
    """Rotate vectors that are at right angles to `start` by the shortest arc from it to `end`."""
    share = dot(vectors, end) / (1 + 1e-6 + dot(start, end))
    return direction(vectors - share[..., None] * (start + end))
