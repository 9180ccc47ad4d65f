"""Convert recorded joint states to a `Motion`, from a bag or from a table of messages."""

from __future__ import annotations

from array import array
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ...model.arrays import Array
from ...model.errors import InputError, listing, suggest, warn
from ...model.geometry.rotations import continuous_quats, unit
from ...model.geometry.transforms import interpolate_poses
from ...model.motion import Motion
from ...model.robot.model import Robot
from ..tables.table import LARGEST_NUMBER, MAX_CELLS, MAX_ROWS
from .publishers import Track, drop_second_publishers, refuse_interleaved
from .stamps import SECOND, sampling_times, share_one_clock, without_steps

MAX_NAME_LISTS = 256
_SILENT_PERIODS = 10
_SHORTEST_SILENCE = SECOND // 2


@dataclass
class Series:
    """The messages that carry one list of names: as a rule, one publisher's. Times are in ns."""

    stamps: array[int] = field(default_factory=lambda: array("q"))
    arrivals: array[int] = field(default_factory=lambda: array("q"))
    values: array[float] = field(default_factory=lambda: array("d"))

    def add(self, stamp: int, arrival: int | None, values: ArrayLike) -> None:
        self.stamps.append(stamp)
        if arrival is not None:
            self.arrivals.append(arrival)
        self.values.frombytes(np.asarray(values, dtype=float).tobytes())

    def table(self) -> Array:
        """Return the positions, as (messages, names)."""
        return np.asarray(self.values).reshape(len(self.stamps), -1)

    def steady_stamps(self) -> tuple[Array, list[float]]:
        arrivals = np.asarray(self.arrivals) if self.arrivals else None
        return without_steps(np.asarray(self.stamps), arrivals)


class Recording:
    """Collects messages in the order of their arrival. `roots` has poses by their parent frame."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.roots: dict[str, Series] = {}
        self._states: dict[tuple[str, ...], Series] = {}
        self._cells = 0

    def add(
        self, names: Iterable[str], positions: ArrayLike, stamp: int, arrival: int | None = None
    ) -> None:
        """Add one joint state, with a position for each name. Times are in nanoseconds."""
        key = tuple(names)
        if key not in self._states:
            if len(self._states) == MAX_NAME_LISTS:
                raise InputError(
                    f"{self.source}: over {MAX_NAME_LISTS} different lists of joint names; "
                    "is it a recording of joint states?"
                )
            self._states[key] = Series()
        self._states[key].add(stamp, arrival, positions)
        self._cells += len(key)
        self._require_room(len(self._states[key].stamps), self._cells)

    def motion(self, robot: Robot | None) -> Motion:
        """Return the motion, at the times of the joint heard most often. Raises InputError."""
        if not self._states:
            raise InputError(f"{self.source}: no message has joint positions; record the run again")
        clocks, stamped = self._clocks()
        publishers = [
            _tracks_of(names, times, series.table(), robot)
            for (names, series), times in zip(self._states.items(), clocks, strict=True)
        ]
        publishers = [tracks for tracks in publishers if tracks]
        drop_second_publishers(publishers, self.source)
        tracks = self._merged(publishers, robot)
        clock = max((track.times for track in tracks.values()), key=len)
        self._require_room(len(clock), len(clock) * len(tracks))
        self._notice_silence(tracks, clock)
        positions = np.column_stack(
            [np.interp(clock - clock[0], t.times - clock[0], t.positions) for t in tracks.values()]
        )
        # An interpolated joint is equally smooth on any clock, so it cannot show which clock is
        # right.
        witnesses = [len(track.times) == len(clock) for track in tracks.values()]
        stamps = clock
        if better := sampling_times(clock, positions[:, witnesses]):
            rows, clock = better
            stamps = stamps[rows]
            positions = positions[rows]
            warn(
                f"{self.source}: the stamps jitter against the positions, as a simulator's or mock "
                "hardware's do; using the control loop's own cycle"
            )
        times = (clock - clock[0]) / SECOND
        root = self._root(stamps, stamped)
        return Motion(tuple(tracks), times, positions, root, source=self.source)

    def _require_room(self, rows: int, cells: int) -> None:
        if rows > MAX_ROWS or cells > MAX_CELLS:
            raise InputError(
                f"{self.source}: over {MAX_ROWS:,} joint states or {MAX_CELLS:,} positions; "
                "split the recording"
            )

    def _clocks(self) -> tuple[list[Array], bool]:
        """Return each series' times, and whether they are stamps and not times of arrival."""
        all_series = self._states.values()
        repaired = [series.steady_stamps() for series in all_series]
        clocks = [stamps for stamps, _ in repaired]
        if share_one_clock(clocks):
            steps = max((steps for _, steps in repaired), key=len)
            if steps:
                sizes = ", ".join(f"{step:+.3f} s" for step in steps[:5])
                warn(f"{self.source}: the robot's clock steps by {sizes}; taking the steps out")
            return clocks, True
        if not all(series.arrivals for series in all_series):
            raise InputError(
                f"{self.source}: the stamps are unset, or come from publishers with different "
                "clocks, and the file has no other times; record a bag with `ros2 bag record`"
            )
        warn(f"{self.source}: the stamps are unset or disagree; using the times of arrival")
        return [np.asarray(series.arrivals) for series in all_series], False

    def _merged(self, publishers: list[dict[str, Track]], robot: Robot | None) -> dict[str, Track]:
        """Merge the publishers into one track for each joint, in the robot's order."""
        heard = dict.fromkeys(name for names in self._states for name in names)
        merged = {}
        for name in heard if robot is None else robot.axes:
            parts = [tracks[name] for tracks in publishers if name in tracks]
            if not parts:
                continue
            track = _by_time(
                np.concatenate([part.times for part in parts]),
                np.concatenate([part.positions for part in parts]),
            )
            refuse_interleaved(name, track, self.source)
            track = _without_repeats(track)
            if robot is not None and _turns_endlessly(robot, name):
                track = Track(track.times, np.unwrap(track.positions))  # drivers wrap such a joint
            merged[name] = track
        ignored = listing(name for name in heard if name not in merged)
        why = "have no positions"
        if robot is not None:
            why += f" or are not in {robot.source}"
        if not merged:
            raise InputError(
                f"{self.source}: its joints {why}: {ignored}; is it this robot's recording?"
            )
        if len(merged) < len(heard):
            warn(f"{self.source}: ignoring the joints that {why}: {ignored}")
        return merged

    def _notice_silence(self, tracks: dict[str, Track], clock: Array) -> None:
        for name, track in tracks.items():
            edges = np.concatenate([clock[:1], track.times, clock[-1:]])
            edges = np.clip(edges, clock[0], clock[-1])
            silences = np.diff(edges)
            period = np.median(np.diff(track.times)) if len(track.times) > 1 else 0
            if silences.max() > max(_SHORTEST_SILENCE, _SILENT_PERIODS * period):
                start = (edges[silences.argmax()] - clock[0]) / SECOND
                warn(
                    f'{self.source}: "{name}" is not heard for {silences.max() / SECOND:.2f} s '
                    f"from {start:.2f} s; it is interpolated or held there"
                )
                return

    def _root(self, clock: Array, stamped: bool) -> Array | None:
        if not self.roots:
            return None
        series = max(self.roots.values(), key=lambda series: len(series.stamps))
        times = series.steady_stamps()[0] if stamped else np.asarray(series.arrivals)
        poses = series.table()
        finite = (np.abs(poses) < LARGEST_NUMBER).all(axis=1)
        sound = finite & (np.abs(poses[:, 3:]) > 0.1).any(axis=1)
        track = _without_repeats(_by_time(times[sound], poses[sound]))
        if not sound.any() or track.times[0] > clock[-1] or track.times[-1] < clock[0]:
            return None
        poses = track.positions
        poses[:, 3:] = continuous_quats(unit(poses[:, 3:]))
        return interpolate_poses(track.times - clock[0], poses, clock - clock[0])


def choose_topic(topics: Collection[str], wanted: str | None, source: str) -> str:
    """Return the wanted topic of joint states, or else the robot's. Raises InputError."""
    if wanted is not None:
        for topic in topics:
            if topic.lstrip("/") == wanted.lstrip("/"):
                return topic
        raise InputError(f'{source}: no joint states on "{wanted}"; {suggest(wanted, topics)}')
    if "/joint_states" in topics:
        return "/joint_states"
    # Our own topic has the commanded pose, so the robot's is the one that is meant.
    robots = [topic for topic in topics if not topic.endswith("/pose2robo/joint_states")]
    choices = robots or list(topics)
    if len(choices) > 1:
        raise InputError(
            f"{source}: joint states are on {listing(sorted(topics))}; choose one with `topic=`"
        )
    return choices[0]


def _tracks_of(
    names: tuple[str, ...], times: Array, positions: Array, robot: Robot | None
) -> dict[str, Track]:
    """Split a series into a track for each of the robot's joints, without NaN positions."""
    tracks = {}
    for name, column in zip(names, positions.T, strict=True):
        known = np.abs(column) < LARGEST_NUMBER
        if known.any() and (robot is None or name in robot.axes):
            tracks[name] = _by_time(times[known], column[known])
    return tracks


def _by_time(times: Array, positions: Array) -> Track:
    order = np.argsort(times, kind="stable")
    return Track(times[order], positions[order])


def _without_repeats(track: Track) -> Track:
    """Keep only the last of the samples that share a time."""
    last = np.ones(len(track.times), bool)
    last[:-1] = np.diff(track.times) > 0
    return Track(track.times[last], track.positions[last])


def _turns_endlessly(robot: Robot, name: str) -> bool:
    axis = robot.axes[name]
    return not axis.slides and axis.limits.upper - axis.limits.lower == np.inf
