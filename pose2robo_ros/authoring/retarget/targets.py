"""Work out what the robot is to follow: directions, the path of the hips, and footholds.

Bones point and roll as their rigger liked, so the axes that matter, such as a sole's normal, have
to be found within each bone. A standing rest pose gives them. The motion itself corrects them, or
gives them where the rest pose is of no use: a planted foot is flat, and a knee is a hinge.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from ...model.arrays import Array
from .anatomy import ARM, LEG, SIDES
from .contact import Contacts
from .human import Human
from .humanoid import Humanoid
from .signals import resampled
from .tracks import Tracks
from .vectors import (
    FORWARD,
    UP,
    angle_between,
    cross,
    direction,
    dot,
    frame_from,
    length,
    perpendicular,
    unrotated,
)

# The cost of a squared radian of error, by the end of a direction's name.
_WEIGHTS = {
    "leg_upper": 1.1,
    "leg_lower": 1.1,
    "arm_upper": 1.15,
    "arm_lower": 1.15,
    "trunk": 1.5,
    "hips": 0.3,
    "shoulders": 0.15,
    "hinge": 0.01,
    "foot_up": 0.04,
    "foot_forward": 0.04,
    "hand_along": 0.016,
    "hand_normal": 0.016,
    "head_up": 0.03,
    "head_forward": 0.03,
}
_FLAT_FOOT_WEIGHT = 0.2
_FLAT = (np.radians(8), np.radians(22))  # a planted foot within the first is laid flat
_REST_SECONDS = 0.1  # a rest pose counts as much as this much motion
_HEEL_DOWN = 0.02  # leg lengths
_STRAIGHT_LIMB = 0.3  # the sine of the bend below which a limb's plane is poorly known
_PIVOTING = 1.0  # rad/s


@dataclass(frozen=True, eq=False)
class Targets:
    """What the robot is to follow in a run of frames.

    Attributes:
        directions: (frames, directions, 3), in the order of `Humanoid.directions`.
        weights: (frames, directions), the cost of a squared radian of error.
        travel: (frames, 3), the middle of the hips, at the robot's size.
        pelvis, chest: (frames, 3, 3), their rotations, to seed the fit.
        still, grounded, on_toe, heights: As in `Contacts`; heights at the robot's size.
        steady: (frames, 2), from 0 to 1: a still foot does not pivot either.
    """

    directions: Array
    weights: Array
    travel: Array
    pelvis: Array
    chest: Array
    still: Array
    grounded: Array
    on_toe: Array
    heights: Array
    steady: Array

    def __len__(self) -> int:
        return len(self.travel)

    def __getitem__(self, frames: slice | Array) -> Targets:
        return Targets(*(getattr(self, field.name)[frames] for field in fields(self)))

    def resampled(self, times: Array, wanted: Array) -> Targets:
        """Interpolate the targets from their `times` to the `wanted` ones."""
        return Targets(*(resampled(getattr(self, f.name), times, wanted) for f in fields(self)))

    def replaced(self, frames: Array, other: Targets) -> Targets:
        """Return these targets, with those of `other` in the flagged frames."""
        rows = np.arange(len(self))
        return Targets.join([self, other])[np.where(frames, len(self) + rows, rows)]

    @staticmethod
    def join(parts: Sequence[Targets]) -> Targets:
        """Put runs of frames one after another."""
        names = [field.name for field in fields(Targets)]
        return Targets(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def base_rotations(humanoid: Humanoid, tracks: Tracks) -> Array:
    """Return the frames (frames, 3, 3) of the person that a robot without legs takes for its base.

    The person is seen from the hips, or from the chest if the robot has no waist to bend.
    """
    if humanoid.limits.slides[humanoid.trunk_columns].all():
        return frame_from(up=tracks.trunk, left=tracks.across("shoulder"))
    return frame_from(up=UP, left=tracks.across("hip"))


class TargetMaker:
    """Turns a person's tracks into targets for a humanoid.

    It keeps what it learns of the bones' axes, so a live link can call it frame by frame.
    """

    def __init__(self, humanoid: Humanoid, human: Human) -> None:
        self._humanoid = humanoid
        self._sums: dict[str, Array] = {}
        self._known: set[str] = set()
        self._weights = np.array(
            [
                next(weight for end, weight in _WEIGHTS.items() if name.endswith(end))
                for name in humanoid.directions
            ]
        )
        if human.rest is not None:
            self._learn_from_rest(human.rest)
        self._sums |= human.hand_axes
        self._known |= human.hand_axes.keys()

    def _learn_from_rest(self, rest: Tracks) -> None:
        """Learn the axes from a T or an A pose.

        In it, knees bend backward, elbows bend forward, and thumbs point forward.
        """

        def learn(name: str, bone: str, vector: Array, final: bool = False) -> None:
            self._sums[name] = _REST_SECONDS * unrotated(rest.axes[bone], direction(vector))[0]
            if final:
                self._known.add(name)

        for side in SIDES:
            thigh, shin = rest.segments(side, LEG)
            upper, lower = rest.segments(side, ARM)
            elbow = cross(upper, FORWARD) + cross(upper, lower)
            learn(f"{side}_leg_hinge", f"{side}_hip", cross(FORWARD, thigh))
            learn(f"{side}_arm_hinge", f"{side}_shoulder", elbow)
            # A foot rolls out with its leg, in a rest pose whose legs are apart.
            learn(f"{side}_foot_up", f"{side}_ankle", -perpendicular(thigh + shin, FORWARD))
            learn(f"{side}_foot_forward", f"{side}_ankle", FORWARD, final=True)
            learn(f"{side}_hand_along", f"{side}_wrist", lower, final=True)
            learn(f"{side}_hand_normal", f"{side}_wrist", perpendicular(elbow, lower), final=True)
        if "head" in rest.axes:
            learn("head_up", "head", UP, final=True)
            learn("head_forward", "head", FORWARD, final=True)

    def _axis(self, name: str, bone: Array, evidence: Array, period: float) -> Array:
        """Return the bone's axis that `evidence` (frames, 3) has been on average, in the world."""
        if name not in self._known:
            in_bone = unrotated(bone, evidence).sum(axis=0) * period
            self._sums[name] = self._sums.get(name, 0.0) + in_bone
        return np.asarray(bone @ direction(self._sums[name]))

    def make(self, tracks: Tracks, contacts: Contacts, period: float) -> Targets:
        """Make the targets of frames that are `period` seconds apart."""
        humanoid = self._humanoid
        found = {
            "trunk": tracks.trunk,
            "hips": tracks.across("hip"),
            "shoulders": tracks.across("shoulder"),
        }
        chest = frame_from(up=found["trunk"], left=found["shoulders"])
        pelvis = frame_from(up=found["trunk"], left=found["hips"])
        found["head_forward"], found["head_up"] = chest[..., 0], chest[..., 2]
        for name in ("head_forward", "head_up") if "head" in tracks.axes else ():
            found[name] = self._axis(name, tracks.axes["head"], found[name], period)
        weights = np.tile(self._weights, (len(chest), 1))
        steady = np.zeros_like(contacts.on_toe)
        for column, side in enumerate(SIDES):
            found |= self._limb(tracks, side, "leg", found["hips"], period)
            found |= self._limb(tracks, side, "arm", -found["shoulders"], period)
            hand = tracks.axes[f"{side}_wrist"]
            for name, like in (("hand_along", "arm_lower"), ("hand_normal", "arm_hinge")):
                name = f"{side}_{name}"
                found[name] = self._axis(name, hand, found[f"{side}_{like}"], period)
            along, normal = found[f"{side}_hand_along"], found[f"{side}_hand_normal"]
            found[f"{side}_hand_normal"] = direction(perpendicular(normal, along))
            if humanoid.legs:
                up, forward, flat = self._foot(tracks, side, found, contacts, period)
                found[f"{side}_foot_up"], found[f"{side}_foot_forward"] = up, forward
                weights[:, humanoid.directions.index(f"{side}_foot_up")] += _FLAT_FOOT_WEIGHT * flat
                turning = cross(forward, np.concatenate([forward[:1], forward[:-1]]))[:, 2] / period
                steady[:, column] = contacts.still[:, column] / (1 + (turning / _PIVOTING) ** 4)
        directions = np.stack([found[name] for name in humanoid.directions], axis=1)
        travel = humanoid.size * tracks.middle("hip")
        if not humanoid.legs:
            seen_from = base_rotations(humanoid, tracks)
            directions = directions @ seen_from
            chest = seen_from.transpose(0, 2, 1) @ chest
            pelvis = np.broadcast_to(np.eye(3), chest.shape)
            travel = np.tile((humanoid.base_height or 0.0) * UP, (len(travel), 1))
        heights = humanoid.size * np.where(contacts.grounded, 0.0, contacts.heights)
        return Targets(
            directions,
            weights,
            travel,
            pelvis,
            chest,
            contacts.still,
            contacts.grounded,
            contacts.on_toe,
            heights,
            steady,
        )

    def _limb(
        self, tracks: Tracks, side: str, kind: str, usual_hinge: Array, period: float
    ) -> dict[str, Array]:
        parts = LEG if kind == "leg" else ARM
        name = f"{side}_{kind}"
        upper, lower = tracks.segments(side, parts)
        bend = cross(upper, lower)
        evidence = bend * length(bend)[:, None] + 1e-3 * usual_hinge
        in_bone = self._axis(f"{name}_hinge", tracks.axes[f"{side}_{parts[0]}"], evidence, period)
        # A limb that is bent a little backward still has the same hinge.
        clearly_bent = np.interp(length(bend), (_STRAIGHT_LIMB, 2 * _STRAIGHT_LIMB), (0.0, 1.0))
        bend *= np.maximum(dot(direction(bend), in_bone), clearly_bent)[:, None]
        hinge = direction(bend + _STRAIGHT_LIMB * in_bone)
        return {f"{name}_upper": upper, f"{name}_lower": lower, f"{name}_hinge": hinge}

    def _foot(
        self, tracks: Tracks, side: str, found: dict[str, Array], contacts: Contacts, period: float
    ) -> tuple[Array, Array, Array]:
        """Return the sole's normal, where the foot points, and how flat it is from 0 to 1."""
        column = SIDES.index(side)
        foot = tracks.axes[f"{side}_ankle"]
        shin = -found[f"{side}_leg_lower"]
        grounded = contacts.grounded[:, column]
        heel_down = np.exp(-((contacts.heel_heights[:, column] / _HEEL_DOWN) ** 2))
        stands = grounded * heel_down * (shin[:, 2] > np.cos(np.radians(35)))
        up = self._axis(f"{side}_foot_up", foot, stands[:, None] * UP + 1e-4 * shin, period)
        ahead = cross(found[f"{side}_leg_hinge"], up)
        if f"{side}_toe" in tracks.points:
            ahead = 0.01 * ahead + tracks.points[f"{side}_toe"] - tracks.points[f"{side}_ankle"]
        forward = self._axis(f"{side}_foot_forward", foot, ahead, period)
        flat = grounded * np.interp(angle_between(up, UP), _FLAT, (1.0, 0.0))
        up = direction(up + flat[:, None] * (UP - up))
        return up, direction(perpendicular(forward, up)), flat
