"""Retarget many clips into a folder, skipping those that are done, and keep their scores."""

from __future__ import annotations

import hashlib
import os
import pickle
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from .. import __version__
from ..authoring.retarget.humanoid import prepare_humanoid
from ..authoring.retarget.score_table import FILE_NAME, ScoreTable
from ..formats.base.atomic import require_writable, writing
from ..formats.base.options import File, ReadOptions
from ..formats.base.output_kinds import JOINT_CSV
from ..formats.base.text import reading
from ..formats.description.limits import load_limits
from ..formats.tables.side_file import fingerprint
from ..model.errors import InputError, SafetyError
from ..model.robot.limits import Limits
from ..model.robot.model import Robot
from .batch import JobOutcome, run_batch
from .load import read_retargeting
from .output_names import make_folder, output_names
from .readers import READERS, reader_for


@dataclass(frozen=True)
class RetargetedFolder:
    """The result of `retarget_folder`. Clips are identified by their paths.

    Attributes:
        outputs: Each clip's joint CSV, for those that were retargeted now or earlier.
        skipped: The clips that were done already.
        failed: Each failed clip's error message.
        poor: For each clip whose fit is poor, the reason.
        scores: Each clip's row of the table, as text.
        table: The path of `scores.csv`.
        exit_status: The command's exit status, which is that of the worst clip.
    """

    outputs: dict[str, Path]
    skipped: tuple[str, ...]
    failed: dict[str, str]
    poor: dict[str, str]
    scores: dict[str, dict[str, str]]
    table: Path
    exit_status: int

    def summary(self) -> str:
        """Return a line for each poor fit, and one with the counts."""
        marks = "".join(f"{clip}: POOR FIT: {why}\n" for clip, why in self.poor.items())
        return marks + (
            f"{len(self.outputs) - len(self.skipped)} retargeted, {len(self.skipped)} skipped as "
            f"done, {len(self.failed)} failed, {len(self.poor)} poor; each clip's errors in "
            f"degrees and other scores: {self.table}"
        )


def retarget_folder(
    clips: File | Sequence[File],
    robot: Robot,
    output: File,
    *,
    limits: Limits | None = None,
    jobs: int | None = None,
    redo: bool = False,
    on_clip: Callable[[JobOutcome, float], None] | None = None,
    **options: Any,
) -> RetargetedFolder:
    """Retarget many clips to a humanoid, and write a joint CSV for each and `scores.csv`.

    Args:
        clips: A folder, or several files and folders. Subfolders are mirrored in the output.
        robot: The humanoid.
        output: The folder to write to. It may hold other clips' results, and another run may be
            writing to it. A clip whose name is taken there gets another.
        limits: In place of the URDF's.
        jobs: The number of processes. By default, one for each core.
        redo: Also retarget the clips whose input, settings and output have not changed.
        on_clip: Called as each clip ends, with its outcome and the fraction of the work that is
            done. The outcome's `task[0]` is the clip, and its `error` is a message or None.
        **options: `mapping`, `action` and the other options of `retarget_motion`, for every clip.

    Returns:
        A `RetargetedFolder`. A clip that fails is listed there, and does not affect the others.

    Raises:
        InputError: If there are no clips, the robot is not a humanoid, or the folder cannot be
            written.
    """
    limits = limits or load_limits(robot)
    chosen = replace(ReadOptions(**options), limits=limits, progress=None, say=None)
    prepare_humanoid(robot, limits, chosen.mapping)  # refuses another robot once, not for each clip
    places = _find_clips([clips] if isinstance(clips, str | os.PathLike) else clips)
    folder = make_folder(output)
    table = ScoreTable(folder)
    settings = _settings_digest(robot, limits, chosen)
    fingerprints = {clip: _input_fingerprint(clip, settings) for clip in places}
    names = _claim_outputs(table, places, fingerprints)
    done = {clip for clip in places if not redo and table.is_done(names[clip], fingerprints[clip])}

    setup = pickle.dumps((robot, chosen))
    tasks = [(clip, folder / names[clip], setup) for clip in places if clip not in done]
    failed = {}
    status = 0
    for count, outcome in enumerate(run_batch(_retarget_one, tasks, jobs), 1):
        clip = outcome.task[0]
        if outcome.error:
            failed[clip] = outcome.error
            table.add(clip, names[clip], {"error": outcome.error})
        else:
            table.add(clip, names[clip], outcome.result | {"fingerprint": fingerprints[clip]})
        status = max(status, outcome.exit_status)
        if on_clip:
            on_clip(outcome, count / len(tasks))
    table.tidy()
    scores = {clip: table.row(names[clip]) for clip in places}
    poor = {clip: row["poor"] for clip, row in scores.items() if row.get("poor")}
    if poor:
        status = max(status, SafetyError.exit_status)
    return RetargetedFolder(
        outputs={clip: folder / names[clip] for clip in places if clip not in failed},
        skipped=tuple(clip for clip in places if clip in done),
        failed=failed,
        poor=poor,
        scores=scores,
        table=table.path,
        exit_status=status,
    )


def _retarget_one(clip: str, output: Path, setup: bytes) -> dict[str, object]:
    """Write one clip's CSV, and return its cells of the score table."""
    with writing(output):
        output.parent.mkdir(parents=True, exist_ok=True)
    require_writable(output, JOINT_CSV)
    result = read_retargeting(clip, *_unpacked(setup))
    result.write_csv(output)
    size = {"frames": len(result.motion), "seconds": result.motion.duration}
    return size | asdict(result.score) | {"checksum": ScoreTable.checksum(output)}


@lru_cache(maxsize=1)
def _unpacked(setup: bytes) -> tuple[Robot, ReadOptions]:
    """Return the same objects for all of a worker's clips, so that it reads the meshes once."""
    robot, options = pickle.loads(setup)
    return robot, options


def _find_clips(paths: Sequence[File]) -> dict[str, Path]:
    """Return each clip once, with its place in the output folder."""
    suffixes = tuple(end for reader in READERS if reader.bones for end in reader.suffixes.split())
    found: dict[str, tuple[str, Path]] = {}
    for path in paths:
        inside = {os.fspath(path): Path(Path(path).name)}
        if os.path.isdir(path):
            inside = {
                str(file): file.relative_to(path)
                for file in sorted(Path(path).rglob("*"))
                if file.name.lower().endswith(suffixes)
                and not file.name.startswith(".")
                and _may_hold_bones(file)
            }
        if not inside:
            raise InputError(f"{path}: holds no clips; they end in {', '.join(suffixes)}")
        for clip, place in inside.items():
            found.setdefault(os.path.realpath(clip), (clip, place))
    if not found:
        raise InputError("there are no clips to retarget; name a file or a folder")
    return dict(found.values())


def _may_hold_bones(file: Path) -> bool:
    """Return whether a file may be a clip, unlike a dataset's other arrays such as shape.npz."""
    try:
        return reader_for(file).bones
    except InputError:  # a damaged clip gets a row with its error; a foreign array is no clip
        return file.suffix.lower() not in (".npy", ".pt")


def _claim_outputs(
    table: ScoreTable, places: dict[str, Path], fingerprints: dict[str, str]
) -> dict[str, str]:
    """Return each clip's output: its earlier one, or a free name, which is entered in the table."""
    with table.editing():
        names = table.outputs_of(fingerprints)
        new = {clip: place for clip, place in places.items() if clip not in names}
        names |= output_names(new, taken=[FILE_NAME, *table.outputs])
        for clip, name in names.items():
            table.claim(clip, name)
    return names


def _settings_digest(robot: Robot, limits: Limits, options: ReadOptions) -> bytes:
    """Return a hash of all that shapes a result, but for the clip."""
    digest = hashlib.sha256(repr((__version__, robot.xml)).encode())
    for values in (limits.lower, limits.upper, limits.velocity, limits.acceleration, limits.jerk):
        digest.update(values.tobytes())
    for name, value in replace(options, limits=None).given().items():
        digest.update(name.encode())
        if isinstance(value, str | os.PathLike) and os.path.isfile(value):
            with reading(value):
                digest.update(Path(value).read_bytes())
        else:
            digest.update(str(value).encode())
    return digest.digest()


def _input_fingerprint(clip: str, settings: bytes) -> str:
    """Return a hash of the settings and of the clip's size, date and first bytes."""
    try:
        stamp = f"{fingerprint(clip)} {os.stat(clip).st_mtime_ns}".encode()
    except OSError:
        return "missing"  # its reader will say so
    return "h" + hashlib.sha256(settings + stamp).hexdigest()[:15]  # never taken for a number
