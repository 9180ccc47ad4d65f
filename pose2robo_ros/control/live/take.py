"""Record what a sender sends as a dump, in the timing in which it arrived."""

from __future__ import annotations

import gzip
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from ...formats.base.atomic import replacing, writing
from ...formats.base.protected import require_no_input
from ...formats.bones.dump_writer import frame_lines, header_line
from ...model.errors import InputError
from ...model.rig import BoneFrames, FrameMarker, Rig

_SHORTEST_GAP = 1e-5  # s between two frames; still apart in a timed CSV
_LONGEST_STEP = 0.25  # s of the sender's timeline; a longer step is a jump, not playback


class TakeRecorder:
    """Records each connection to a file, which starts at its first frame.

    A thread of its own does the writing. `tell` is called on that thread, with a level and a
    message about each file.
    """

    def __init__(self, path: str | os.PathLike[str], tell: Callable[[str, str], None]) -> None:
        _require_writable(Path(path))
        self._paths = _unused_paths(Path(path))
        self._tell = tell
        self._worker = ThreadPoolExecutor(1, "live take")
        self._take: _Take | None = None
        self._failure: InputError | None = None

    def begin(self, rig: Rig) -> None:
        self.end()
        self._take = _Take(rig)

    def add(self, frames: BoneFrames, arrived: float) -> None:
        if self._take is not None:
            self._worker.submit(self._write_frames, self._take, frames, arrived)

    def end(self) -> None:
        if self._take is not None:
            self._worker.submit(self._write_markers, self._take)
        self._take = None

    def close(self, raising: bool = True) -> None:
        """Finish the file. Raises InputError if frames or markers were lost."""
        self.end()
        self._worker.shutdown()
        if self._failure and raising:
            raise self._failure

    def _write_frames(self, take: _Take, frames: BoneFrames, arrived: float) -> None:
        if take.is_broken:
            return
        lines = frame_lines(take.renumbered(frames, arrived))
        try:
            if take.path:
                _append(take.path, _packed(take.path, lines))
                return
            path = next(self._paths)
            with replacing(path) as draft:
                draft.write_bytes(take.header(path, ()) + _packed(path, lines))
            take.path = path
            self._tell("info", f"recording the take to {path}")
        except InputError as error:
            take.is_broken = True
            self._failure = error
            self._tell("warning", f"the take ends here: {error}")

    def _write_markers(self, take: _Take) -> None:
        """Rewrite the file's header with the markers, whose times are known only at the end."""
        if take.path is None or not take.markers or not take.path.is_file():
            return
        try:
            with (
                replacing(take.path) as draft,
                take.path.open("rb") as old,
                draft.open("wb") as new,
            ):
                new.write(take.header(take.path, tuple(take.markers)))
                old.seek(len(take.header(take.path, ())))
                shutil.copyfileobj(old, new)
        except InputError as error:
            self._failure = error
            self._tell("warning", f"the take has its frames, but not its markers: {error}")


class _Take:
    """One connection's frames. `markers` are those passed so far, on the take's own clock."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.path: Path | None = None
        self.is_broken = False
        self.markers: list[FrameMarker] = []
        self._first_time: float | None = None
        self._last_time = -np.inf
        # The last frame's number, on the sender's timeline and in the take.
        self._last_sent = -np.inf
        self._last_number = -np.inf

    def header(self, path: Path, markers: tuple[FrameMarker, ...]) -> bytes:
        return _packed(path, header_line(replace(self._rig, markers=markers)))

    def renumbered(self, frames: BoneFrames, arrived: float) -> BoneFrames:
        """Number the frames from 1 by their arrival. Those that came together are spread back."""
        fps = self._rig.fps
        last_time = max(arrived, self._last_time + _SHORTEST_GAP * len(frames))
        gap = min((last_time - self._last_time) / len(frames), 1 / fps)
        times = last_time - gap * np.arange(len(frames))[::-1]
        self._last_time = last_time
        if self._first_time is None:
            self._first_time = times[0]
        numbers = 1 + (times - self._first_time) * fps
        for sent, number in zip(frames.numbers.tolist(), numbers.tolist(), strict=True):
            self._note_markers(sent, number)
        return replace(frames, numbers=numbers)

    def _note_markers(self, sent: float, number: float) -> None:
        """Record each marker that the timeline has run forwards over, or jumped onto."""
        step = sent - self._last_sent
        is_jump = abs(step) > _LONGEST_STEP * self._rig.fps
        for marker in self._rig.markers:
            if is_jump and marker.frame == sent:
                self.markers.append(FrameMarker(marker.name, number))
            elif not is_jump and self._last_sent < marker.frame <= sent:
                part_past = (sent - marker.frame) / step
                passed = number - part_past * (number - self._last_number)
                self.markers.append(FrameMarker(marker.name, passed))
        self._last_sent = sent
        self._last_number = number


def _unused_paths(first: Path) -> Iterator[Path]:
    """Yield those of `take.jsonl`, `take-2.jsonl` and so on that hold nothing yet."""
    if not first.is_file() or first.stat().st_size == 0:
        yield first
    ending = "".join(first.suffixes[-2:]) if _is_gzipped(first) else first.suffix
    stem = first.name.removesuffix(ending)
    for number in count(2):
        later = first.with_name(f"{stem}-{number}{ending}")
        if not later.exists():
            yield later


def _require_writable(path: Path) -> None:
    """Raise InputError now, and not at the first frame."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file")
    require_no_input(path)
    is_device = path.exists() and not path.is_file()
    if not is_device:
        with writing(path):
            tempfile.TemporaryFile(dir=path.parent).close()


def _is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _packed(path: Path, lines: bytes) -> bytes:
    """Gzip lines if the path asks for it, as a whole member that survives a killed run."""
    return gzip.compress(lines, 1, mtime=0) if _is_gzipped(path) else lines


def _append(path: Path, data: bytes) -> None:
    """Append all of the data or none, so that a full disk leaves no half of a line."""
    with writing(path), open(path, "ab", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        try:
            while data:
                written = file.write(data)
                data = data[written:]
        except OSError:
            file.truncate(size)
            raise
