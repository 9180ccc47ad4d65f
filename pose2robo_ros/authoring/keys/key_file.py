"""Read a key file into a `Motion`: key poses, joint tracks and link tracks."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike

import numpy as np

from ...formats.base.fields import Field
from ...formats.base.yaml_file import read_yaml
from ...model.arrays import Array
from ...model.errors import InputError, suggest
from ...model.motion import Marker, Motion
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from ..ik.reach import reach
from ..solve.linkages import motors_of
from .curves import sample_times
from .subjects import Key, Subject, Subjects, Value, sample, spatial_value
from .values import Values, read_interpolation, timed_entries

VERSION = 1
DEFAULT_RATE = 100.0
MAX_RATE = 1000.0
MAX_FRAMES = 1_000_000
MAX_CELLS = 50_000_000
_SECTIONS = ("joints", "balls", "poses", "keys", "tracks", "links", "markers")
_UNITS = ("radian", "degree", "radians", "degrees", "rad", "deg")

Pose = dict[str, Value]


def read_keys(
    path: str | PathLike[str], robot: Robot | None = None, limits: Limits | None = None
) -> Motion:
    """Read a key file, and sample it into a motion. Raises InputError or SafetyError.

    Link tracks and joints with several axes need the robot. Link tracks keep `limits`.

    Raises InputError, and SafetyError for a target out of reach or a ball beyond its limits.
    """
    return _KeyFile(read_yaml(path), robot, str(path)).motion(limits)


class _KeyFile:
    def __init__(self, top: Field, robot: Robot | None, source: str) -> None:
        self._robot = robot
        self._source = source
        self._neutral = robot.tree_poses(robot.neutral()) if robot else np.zeros(0)
        self._no_keys_error = top.error(
            "there are no `keys`, `tracks` or `links`; add some, or check that this is a key file"
        )
        self._check_kind_of_file(top)
        given = top.entries(("version", "unit", "interpolation", "rate", *_SECTIONS))
        self._read_settings(given)
        parts = {name: given.get(name, Field(None, source, name)) for name in _SECTIONS}
        self._subjects = Subjects(robot, self._values, parts["balls"])
        self._order = self._vector_order(parts["joints"])
        self._poses = {name: self._pose(field) for name, field in parts["poses"].entries().items()}
        self._key_poses: list[tuple[Key, Pose]] = []
        if parts["keys"].value is not None:
            for time, interpolation, field in timed_entries(parts["keys"], self._interpolation):
                key = Key(time, interpolation, Value(None), field.place)
                self._key_poses.append((key, self._key_pose(field)))
        self._tracks = {
            name: self._track(name, field) for name, field in parts["tracks"].entries().items()
        }
        self._links = {
            name: self._link_track(name, field) for name, field in parts["links"].entries().items()
        }
        self._markers = tuple(
            Marker(name.text(), Field(time, name.place, "the time").number())
            for time, name in parts["markers"].entries().items()
        )

    def _check_kind_of_file(self, top: Field) -> None:
        version = top.entries().get("version")
        if version and version.number() != VERSION:
            raise version.error(
                f"key file version {version.value}, but this release reads {VERSION}; "
                "upgrade pose2robo_ros"
            )
        # `Track` is a slip in a key file, which gets its own message later.
        singulars = {name.lower().rstrip("s") for name in top.entries()}
        if not singulars & {"key", "track", "link"}:
            raise self._no_keys_error

    def _read_settings(self, given: dict[str, Field]) -> None:
        unit = None
        if "unit" in given:
            unit = "degree" if given["unit"].choice(_UNITS).startswith("deg") else "radian"
        self._values = Values(unit)
        self._interpolation = "cubic"
        if "interpolation" in given:
            self._interpolation = read_interpolation(given["interpolation"])
        self._rate = given["rate"].number() if "rate" in given else DEFAULT_RATE
        if not 0 < self._rate <= MAX_RATE:
            raise given["rate"].error(f"rate must be above 0 and at most {MAX_RATE:g} Hz")

    def _vector_order(self, field: Field) -> list[str]:
        names = []
        for item in field.items():
            self._subjects.named(item.text(), item)
            if item.text() in names:
                raise item.error(f'joint "{item.text()}" is listed twice; remove one')
            names.append(item.text())
        return names or list(self._robot.joint_names if self._robot else ())

    def _pose(self, field: Field) -> Pose:
        if not isinstance(field.value, list):
            entries = field.entries()
        elif not self._order:
            raise field.error(
                "a pose written as a list needs an order; add `joints` or pass `robot=`"
            )
        elif len(field.value) != len(self._order):
            raise field.error(
                f"{field.key} has {len(field.value)} values for {len(self._order)} joints; give "
                "one for each, or list the joints that it is for under `joints`"
            )
        else:
            pairs = zip(self._order, field.value, strict=True)
            entries = {name: replace(item, key=name) for name, item in pairs}
        return {name: self._subjects.value(name, value) for name, value in entries.items()}

    def _key_pose(self, field: Field) -> Pose:
        if isinstance(field.value, dict | list):
            return self._pose(field)
        if field.text() not in self._poses:
            hint = suggest(field.text(), self._poses) if self._poses else "define it under `poses`"
            raise field.error(f'no pose "{field.text()}"; {hint}')
        return self._poses[field.text()]

    def _track(self, name: str, field: Field) -> list[Key]:
        self._subjects.named(name, field)
        return [
            Key(time, interpolation, self._subjects.value(name, value), value.place)
            for time, interpolation, value in timed_entries(field, self._interpolation)
        ]

    def _link_track(self, name: str, field: Field) -> list[Key]:
        if self._robot is None:
            raise field.error("a link's track needs the robot; pass `robot=`")
        if name not in self._robot.links:
            hint = suggest(name, self._robot.links)
            raise field.error(f'{self._robot.source} has no link "{name}"; {hint}')
        keys = [
            Key(time, interpolation, spatial_value(value, self._values), value.place)
            for time, interpolation, value in timed_entries(field, self._interpolation)
        ]
        if all(key.value.numbers is None for key in keys):
            raise field.error(f'link "{name}" has no position; give a key its `xyz`')
        return keys

    def _keyed(self) -> dict[str, Subject]:
        """List the subjects that get a curve. Key poses may give a ball's hinges one by one."""
        wholes = self._subjects.wholes
        places = {name: key.place for key, pose in self._key_poses for name in pose}
        # Key poses that name only some axes of a spherical joint still move it as a ball.
        for name, whole in wholes.items():
            is_urdf_ball = whole.ball and self._robot and name in self._robot.joints
            in_poses = places.keys() & whole.joint_names
            if is_urdf_ball and in_poses and not self._tracks.keys() & whole.joint_names:
                places.setdefault(name, self._source)
        places |= {name: keys[0].place for name, keys in self._tracks.items()}
        owners = self._owners(places)
        return {
            name: wholes.get(name, Subject("single", (name,)))
            for name in places
            if owners.get(name, name) == name
        }

    def _owners(self, places: dict[str, str]) -> dict[str, str]:
        """Map each joint to the ball or the track that moves it. Raises InputError."""
        wholes = self._subjects.wholes
        claims = [(name, wholes[name].joint_names) for name in places if name in wholes]
        claims += [(name, (name,)) for name in places if name in self._tracks.keys() - wholes]
        owners: dict[str, str] = {}
        for name, joints in claims:
            for joint in joints:
                if owners.setdefault(joint, name) != name:
                    raise InputError(
                        f'{places[name]}: "{name}" and "{owners[joint]}" both move "{joint}"; '
                        "key one of them"
                    )
        return owners

    def _keys_of(self, name: str, subject: Subject) -> list[Key]:
        """Gather a subject's keys: its track's, and those of key poses outside that track."""
        track = self._tracks.get(name, [])
        keys = []
        for key, pose in self._key_poses:
            has_parts = bool(pose.keys() & subject.joint_names)
            if name in pose and has_parts and len(subject.joint_names) > 1:
                raise InputError(f'{key.place}: "{name}" is given whole and in parts; keep one')
            is_named = name in pose or has_parts
            if track and (not is_named or track[0].time <= key.time <= track[-1].time):
                continue
            keys.append(key._replace(value=self._value_in(pose, name, subject)))
        return sorted(keys + track, key=lambda key: key.time)

    def _value_in(self, pose: Pose, name: str, subject: Subject) -> Value:
        """Read a subject's value in a pose. What the pose leaves out is neutral."""
        positions = np.zeros(len(subject.joint_names))
        for at, joint in enumerate(subject.joint_names):
            if joint in pose:
                positions[at : at + 1] = pose[joint].numbers
            elif self._robot:
                positions[at] = self._neutral[self._robot.tree.axes[joint].column]
        from_parts = subject.value_of(positions)
        whole = pose.get(name, Value(None))
        return Value(
            from_parts.numbers if whole.numbers is None else whole.numbers,
            from_parts.quat if whole.quat is None else whole.quat,
        )

    def _times(self, width: int) -> Array:
        keys = [key for key, _ in self._key_poses]
        keys += [key for track in [*self._tracks.values(), *self._links.values()] for key in track]
        last = max(keys, key=lambda key: key.time)
        frames = last.time * self._rate + len({key.time for key in keys})
        if frames > MAX_FRAMES or frames * width > MAX_CELLS:
            raise Field(None, last.place).error(
                f"{last.time:g} s at {self._rate:g} Hz is more than {MAX_FRAMES:,} frames or "
                f"{MAX_CELLS:,} values; times are in seconds: correct them, or lower `rate`"
            )
        return sample_times([key.time for key in keys], self._rate)

    def motion(self, limits: Limits | None) -> Motion:
        """Sample every curve, and solve the link tracks within `limits`."""
        robot = self._robot
        keyed = self._keyed()
        if not keyed and not self._links:
            raise self._no_keys_error
        times = self._times(sum(len(subject.joint_names) for subject in keyed.values()))
        columns: dict[str, Array] = {}
        for name, subject in keyed.items():
            positions = subject.positions(self._keys_of(name, subject), times)
            columns.update(zip(subject.joint_names, positions.T, strict=True))
        table = np.reshape(list(columns.values()), (len(columns), len(times))).T
        motion = Motion(tuple(columns), times, table, source=self._source, markers=self._markers)
        if robot is None:
            return motion
        motion = motors_of(robot, motion, limits)
        if self._links:
            targets = {
                link: np.hstack([part for part in sample(keys, times) if part is not None])
                for link, keys in self._links.items()
            }
            held = [joint for name in self._tracks for joint in keyed[name].joint_names]
            for linkage in robot.linkages:  # a track of a passive joint holds its motors
                if set(held) & set(linkage.passive):
                    held += linkage.driven
            motion = reach(
                robot,
                motion,
                targets,
                held=held,
                guided=set(motion.joint_names) - set(held),
                limits=limits,
            )
        for limit in self._subjects.limits:
            ball = [robot.tree.axes[name].column for name in limit.ball.joint_names]
            limit.require(robot.tree_poses(robot.poses(motion))[:, ball], times)
        return motion.select([name for name in robot.joint_names if name in motion.joint_names])
