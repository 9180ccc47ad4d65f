"""A whole clip of a person, fitted onto a humanoid."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from os import PathLike

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, listing, warn
from ...model.geometry.rotations import continuous_quats, matrix_to_quat_xyzw, quat_xyzw_to_matrix
from ...model.motion import Marker, Motion
from ...model.rig import BoneFrames, Rig
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ...trajectory.curve.root import RootCurve
from ...trajectory.curve.through_frames import trajectory_of
from .body_map import BodyMap, read_body_map, save_body_map
from .contact import clip_floors, find_contacts
from .glitches import without_glitches
from .ground import find_grounding
from .guarantee import guaranteed
from .human import Human, Tracks
from .humanoid import Humanoid, prepare_humanoid
from .mechanism import Postures
from .score import Score, collisions, hindrances, measure
from .seed import seed
from .targets import TargetMaker
from .windows import fit_clip

File = str | PathLike[str]

_FIT_RATE = 30.0  # Hz: a person's motion has little above a quarter of this
_OWN_RATES = (20.0, 45.0)  # a clip at such a rate is fitted at its own frames
_POOR_FIT_DEG = 15.0
_LONGEST = 6 * 3600.0  # s


@dataclass(frozen=True, eq=False)
class Retargeting:
    """The best fit of a person's motion on a humanoid, and how close it came."""

    motion: Motion
    score: Score

    def summary(self) -> str:
        return f"{self.motion.source}: {self.score}"


def retarget_clip(
    rig: Rig,
    chunks: Iterable[BoneFrames],
    robot: Robot,
    *,
    limits: Limits | None = None,
    mapping: File | None = None,
    progress: Callable[[float], None] | None = None,
) -> Retargeting:
    """One row for each frame, at its own time. Raises InputError unless both are humanoid."""
    chunks = iter(chunks)
    first = next(chunks)
    human = Human(rig, first, read_body_map(mapping).human)
    humanoid = prepare_humanoid(robot, limits, mapping)
    read = [(frames.numbers, human.tracks(frames)) for frames in chain([first], chunks)]
    numbers = np.concatenate([part for part, _ in read])
    times = (numbers - numbers[0]) / rig.fps
    if times[-1] > _LONGEST:
        raise InputError(f"{rig.source}: lasts {times[-1] / 3600:.3g} hours; check its frame rate")
    knots = _knots(times)
    period = float(knots[1]) if len(knots) > 1 else 1 / _FIT_RATE
    tracks = _resampled(Tracks.join([part for _, part in read]), times, knots)

    tracks, glitches = without_glitches(tracks, period)
    grounding = find_grounding(tracks, human.rest, period)
    tracks = grounding.apply(tracks)
    contacts = find_contacts(tracks, clip_floors(tracks), period)
    targets = TargetMaker(humanoid, human.rest).make(tracks, contacts, period)
    guess = seed(humanoid, targets)
    fitted, crowded = fit_clip(humanoid, targets, guess, period, progress or _ignore)
    final = fitted
    if knots is not times:
        final = guaranteed(humanoid, _interpolated(humanoid, fitted, knots, times), times)

    colliding = collisions(humanoid, fitted.joints, crowded)
    if colliding:
        row = min(colliding)
        warn(
            f"{rig.source}: {listing(colliding[row])} may collide at {knots[row]:.2f} s, where no "
            "way around was found; `pose2robo rehearse` judges the true shapes"
        )
    score = measure(
        humanoid, targets, fitted, period, len(colliding) / len(knots), float(glitches.mean())
    )
    if max(score.leg_deg or 0.0, score.arm_deg or 0.0) > _POOR_FIT_DEG:
        causes = "; ".join(hindrances(humanoid, fitted)) or "the person may be too fast for it"
        warn(f"{rig.source}: the robot's limbs are far from the person's: {causes}")
    markers = [
        Marker(marker.name, float(marker.frame - numbers[0]) / rig.fps)
        for marker in sorted(rig.markers, key=lambda marker: marker.frame)
        if numbers[0] <= marker.frame <= numbers[-1]
    ]
    motion = Motion(
        humanoid.joint_names,
        times,
        humanoid.positions(final.joints),
        root_poses(humanoid, final),
        source=rig.source,
        markers=tuple(markers),
    )
    return Retargeting(motion, score)


def write_body_map(
    rig: Rig, first: BoneFrames, robot: Robot, path: File, mapping: File | None = None
) -> None:
    """Write the parts that were found, to review and to give back as `mapping`."""
    given = read_body_map(mapping)
    human = Human(rig, first, given.human)
    humanoid = prepare_humanoid(robot, None, mapping)
    bones = {part: rig.bone_names[bone] for part, bone in human.bones.items()}
    save_body_map(BodyMap(bones, humanoid.parts, humanoid.hold, given.srdf), path)


def root_poses(humanoid: Humanoid, postures: Postures) -> Array | None:
    """The URDF's root link in the world (frames, 7), or None for a robot without legs."""
    if not humanoid.legs:
        return None
    rotations = postures.rotation @ humanoid.mechanism.upright_from_root
    return np.hstack([postures.position, continuous_quats(matrix_to_quat_xyzw(rotations))])


def _ignore(_: float) -> None:
    return


def _knots(times: Array) -> Array:
    """The evenly spaced times at which the fit is made; `times` itself if they will do."""
    gaps = np.diff(times)
    if not len(gaps) or (np.ptp(gaps) < 1e-6 and _OWN_RATES[0] <= 1 / gaps[0] <= _OWN_RATES[1]):
        return times
    spans = max(round(times[-1] * _FIT_RATE), 1)
    return np.asarray(np.linspace(0.0, times[-1], spans + 1))


def _resampled(tracks: Tracks, times: Array, knots: Array) -> Tracks:
    if knots is times:
        return tracks
    place = np.interp(knots, times, np.arange(len(times)))
    before = np.minimum(place.astype(int), len(times) - 2)

    def blend(values: Array) -> Array:
        part = (place - before).reshape(-1, *[1] * (values.ndim - 1))
        return np.asarray((1 - part) * values[before] + part * values[before + 1])

    return Tracks(
        {part: blend(points) for part, points in tracks.points.items()},
        {part: blend(axes) for part, axes in tracks.axes.items()},
    )


def _interpolated(humanoid: Humanoid, postures: Postures, knots: Array, times: Array) -> Postures:
    motion = Motion(humanoid.limits.joint_names, knots, postures.joints)
    joints = trajectory_of(motion, humanoid.limits).sample(times)
    base = np.hstack([postures.position, matrix_to_quat_xyzw(postures.rotation)])
    base = RootCurve(knots, base).at(times)
    return Postures(base[:, :3], quat_xyzw_to_matrix(base[:, 3:]), joints)
