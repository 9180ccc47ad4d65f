"""Retarget a whole clip of a person to a humanoid: the steps from bones to a scored motion."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...formats.base.options import File
from ...formats.tables.joint_csv_writer import CsvLayout, write_csv
from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import matrix_to_quat_xyzw, quat_xyzw_to_matrix
from ...model.motion import Marker, Motion
from ...model.rig import BoneFrames, Rig
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ...trajectory.curve.masks import runs, widened
from ...trajectory.curve.root import RootCurve
from ...trajectory.curve.through_frames import trajectory_of
from .body_map import BodyMap, read_body_map, save_body_map
from .contact import clip_floors, find_contacts
from .fingers import with_fingers
from .glitches import without_glitches
from .ground import find_grounding
from .guarantee import guaranteed
from .human import Human
from .humanoid import Humanoid, prepare_humanoid
from .mechanism import Postures
from .report import FitReport
from .score import Reference, Score, measure
from .seed import seed
from .signals import resampled
from .targets import TargetMaker, base_rotations
from .tracks import Tracks
from .windows import fit_clip

_FIT_RATE = 30.0  # Hz: a person's motion has little above a quarter of this
_OWN_RATES = (20.0, 45.0)  # a clip at such a rate is fitted at its own frames
_MAX_DURATION = 6 * 3600.0  # s


@dataclass(frozen=True, eq=False)
class Retargeting:
    """The best fit of a person's motion on a humanoid.

    Attributes:
        motion: The robot's motion, with one row for each frame of the source.
        report: The person beside it, and the error in each frame.
        corrections: What was corrected in the source, such as a camera's tilt, in words.
    """

    motion: Motion
    report: FitReport
    corrections: tuple[str, ...] = ()

    @property
    def score(self) -> Score:
        """How close the fit came. `score.poor` is empty unless it is a poor fit."""
        return self.report.score

    def summary(self) -> str:
        """Return the corrections and the score, as the command prints them."""
        return "\n".join(f"{self.motion.source}: {x}" for x in (*self.corrections, self.score))

    def write_csv(self, path: File) -> None:
        """Write the motion as a joint CSV, with the report in its side file.

        Args:
            path: The file to write.

        Raises:
            InputError: If it cannot be written.
        """
        write_csv(self.motion, path, CsvLayout(retargeting=self.report.to_json()))


def retarget_clip(
    rig: Rig,
    chunks: Iterable[BoneFrames],
    robot: Robot,
    *,
    limits: Limits | None = None,
    mapping: File | None = None,
    progress: Callable[[float], None] | None = None,
) -> Retargeting:
    """Fit a person's frames onto a humanoid, at their own times.

    Args:
        limits: In place of the URDF's.
        mapping: A body map, which overrides the parts that are found.
        progress: Is called with the share that is done, from 0 to 1.

    Raises InputError unless the rig is a person's and the robot a humanoid.
    """
    human, numbers, tracks, closures = _read(rig, chunks, mapping)
    humanoid = prepare_humanoid(robot, limits, mapping)
    times = (numbers - numbers[0]) / rig.fps
    if times[-1] > _MAX_DURATION:
        raise InputError(
            f"{rig.source}: lasts {times[-1] / 3600:.3g} hours; give its true rate with `fps=`"
        )
    knots = _knots(times)
    period = float(knots[1]) if len(knots) > 1 else 1 / _FIT_RATE

    tracks, glitches = without_glitches(tracks.resampled(times, knots), period)
    grounding = find_grounding(tracks, human.rest, period)
    tracks = grounding.apply(tracks)
    contacts = find_contacts(tracks, clip_floors(tracks), period)
    targets = TargetMaker(humanoid, human).make(tracks, contacts, period)
    postures, crowded = fit_clip(humanoid, targets, seed(humanoid, targets), period, progress)
    if knots is not times:
        postures = guaranteed(humanoid, _interpolated(humanoid, postures, knots, times), times)
    motion = Motion(
        humanoid.joint_names,
        times,
        humanoid.positions(postures.joints),
        humanoid.root_poses(postures),
        source=rig.source,
        markers=_markers(rig, numbers),
    )
    motion = with_fingers(humanoid, motion, closures)

    reference = Reference(
        times,
        targets.resampled(knots, times),
        resampled(grounding.airborne, knots, times),
        resampled(glitches, knots, times),
        grounding.climbs,
    )
    collisions = _collisions(humanoid, motion, postures, resampled(crowded, knots, times))
    score, errors = measure(humanoid, postures, reference, collisions)
    points = _at_the_robot(humanoid, tracks.resampled(knots, times), postures)
    report = FitReport(score, points, errors, reference.glitches)
    return Retargeting(motion, report, grounding.corrections if humanoid.legs else ())


def write_body_map(
    rig: Rig, first: BoneFrames, robot: Robot, path: File, mapping: File | None = None
) -> None:
    """Write the parts that were found as a body map, to review and to give back as `mapping`."""
    given = read_body_map(mapping)
    human = Human(rig, first, given.human)
    humanoid = prepare_humanoid(robot, None, mapping)
    bones = {part: rig.bone_names[bone] for part, bone in human.bones.items()}
    save_body_map(BodyMap(bones, humanoid.parts, humanoid.hold, given.srdf), path)


def _read(
    rig: Rig, chunks: Iterable[BoneFrames], mapping: File | None
) -> tuple[Human, Array, Tracks, Array]:
    """Return the person, and their frame numbers, tracks and finger closures in all frames."""
    chunks = iter(chunks)
    first = next(chunks, None)
    if first is None:
        raise InputError(f"{rig.source}: there are no frames; export at least one")
    human = Human(rig, first, read_body_map(mapping).human)
    read = [
        (each.numbers, human.tracks(each), human.closures(each)) for each in chain([first], chunks)
    ]
    numbers, tracks, closures = zip(*read, strict=True)
    return human, np.concatenate(numbers), Tracks.join(tracks), np.concatenate(closures)


def _markers(rig: Rig, numbers: Array) -> tuple[Marker, ...]:
    return tuple(
        Marker(marker.name, float(marker.frame - numbers[0]) / rig.fps)
        for marker in rig.markers
        if numbers[0] <= marker.frame <= numbers[-1]
    )


def _knots(times: Array) -> Array:
    """Choose the evenly spaced times at which the fit is made: `times` itself if they will do."""
    gaps = np.diff(times)
    if not len(gaps) or (np.ptp(gaps) < 1e-6 and _OWN_RATES[0] <= 1 / gaps[0] <= _OWN_RATES[1]):
        return times
    spans = max(round(times[-1] * _FIT_RATE), 1)
    return np.asarray(np.linspace(0.0, times[-1], spans + 1))


def _interpolated(humanoid: Humanoid, postures: Postures, knots: Array, times: Array) -> Postures:
    motion = Motion(humanoid.limits.joint_names, knots, postures.joints)
    joints = trajectory_of(motion, humanoid.limits).sample(times)
    base = np.hstack([postures.position, matrix_to_quat_xyzw(postures.rotation)])
    base = RootCurve(knots, base).at(times)
    return Postures(base[:, :3], quat_xyzw_to_matrix(base[:, 3:]), joints)


def _collisions(
    humanoid: Humanoid, motion: Motion, postures: Postures, crowded: Array
) -> dict[int, tuple[str, str]]:
    """Name two links for each row in which any collide.

    The fit's hulls contain the true shapes. So only where they overlap is the full check needed.
    """
    overlapping = np.zeros(len(motion), dtype=bool)
    overlapping[humanoid.shapes.overlapping(postures.joints, crowded)] = True
    poses = humanoid.robot.poses(motion)
    links = {}
    for run in runs(widened(overlapping, 1)):
        for contact in humanoid.checker.contacts(poses[run]):
            for row in range(round(contact.first), round(contact.last) + 1):
                links[run.start + row] = contact.pair
    return links


def _at_the_robot(humanoid: Humanoid, tracks: Tracks, postures: Postures) -> dict[str, Array]:
    """Scale the person to the robot, and move them to where `FitReport.points` has them."""
    points = humanoid.size * tracks.stacked
    if humanoid.legs:
        shift = postures.rotation @ humanoid.mid_hip - humanoid.size * tracks.middle("hip")
        shift[:, 2] = 0.0
        points += shift[:, None]
    else:
        points -= humanoid.size * tracks.middle("shoulder")[:, None]
        points = points @ base_rotations(humanoid, tracks) + humanoid.mid_shoulder
        points = points @ humanoid.mechanism.upright_from_root
    return dict(zip(tracks.points, points.swapaxes(0, 1), strict=True))
