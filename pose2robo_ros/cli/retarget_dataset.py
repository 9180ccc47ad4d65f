"""`retarget` on many clips: name their outputs, skip those that are done, and keep the scores."""

from __future__ import annotations

import hashlib
import os
import pickle
from argparse import Namespace
from collections import Counter
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from .. import __version__
from ..api.load import ReadOptions, read_retargeting
from ..api.readers import READERS
from ..authoring.retarget.score_table import FILE_NAME, ScoreTable
from ..formats.base.atomic import writing
from ..formats.base.text import reading
from ..formats.tables.joint_csv_writer import write_csv
from ..model.errors import InputError
from ..model.robot.limits import Limits
from ..model.robot.model import Robot
from .batch import run_batch
from .outputs import require_folder


def retarget_dataset(args: Namespace, robot: Robot, options: ReadOptions) -> int:
    """Returns the exit status: that of the worst clip."""
    require_folder(args.output)
    folder = Path(args.output)
    outputs = _output_names(_clips(args.clips), reserved=FILE_NAME)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    table = ScoreTable(folder)
    settings = _settings_digest(robot, options)
    fingerprints = {clip: _fingerprint(clip, settings) for clip in outputs}
    setup = pickle.dumps((robot, options))
    tasks = [
        (clip, folder / name, setup)
        for clip, name in outputs.items()
        if args.redo or not table.is_done(name, fingerprints[clip])
    ]
    failed = []
    for outcome in run_batch(_retarget_one, tasks, args.jobs):
        clip = outcome.task[0]
        row = {"clip": clip, "output": outputs[clip], "error": outcome.error}
        if outcome.error:
            failed.append(outcome.exit_status)
        else:
            row |= outcome.result | {"fingerprint": fingerprints[clip]}
        table.add(row)
    table.save()
    print(
        f"{len(tasks) - len(failed)} retargeted, {len(outputs) - len(tasks)} skipped as done, "
        f"{len(failed)} failed; each clip's errors in degrees and other scores: {table.path}"
    )
    return max(failed, default=0)


def _retarget_one(clip: str, output: Path, setup: bytes) -> dict[str, object]:
    result = read_retargeting(clip, *_unpacked(setup))
    with writing(output):
        output.parent.mkdir(parents=True, exist_ok=True)
    write_csv(result.motion, output)
    return {"frames": len(result.motion), "seconds": result.motion.duration} | asdict(result.score)


@lru_cache(maxsize=1)
def _unpacked(setup: bytes) -> tuple[Robot, ReadOptions]:
    """The same objects for all of a worker's clips, so that it reads the meshes only once."""
    robot, options = pickle.loads(setup)
    return robot, options


def _clips(paths: list[str]) -> dict[str, Path]:
    """Each clip, and its place in the output folder. A folder stands for all the clips below it."""
    suffixes = tuple(end for reader in READERS if reader.bones for end in reader.suffixes.split())
    clips = {}
    for path in paths:
        if not os.path.isdir(path):
            clips[path] = Path(Path(path).name)
            continue
        inside = {
            str(file): file.relative_to(path)
            for file in sorted(Path(path).rglob("*"))
            if file.name.lower().endswith(suffixes) and not file.name.startswith(".")
        }
        if not inside:
            raise InputError(f"{path}: holds no clips; they end in {', '.join(suffixes)}")
        clips |= inside
    return clips


def _output_names(clips: dict[str, Path], reserved: str) -> dict[str, str]:
    """Clips with one name are told apart by their folders, or else by their formats."""
    plain = {clip: Path(str(place).removesuffix(".gz")) for clip, place in clips.items()}
    names = {clip: place.with_suffix(".csv").as_posix() for clip, place in plain.items()}
    for with_format in (False, True):
        counts = Counter([*names.values(), reserved])
        for clip, place in plain.items():
            if counts[names[clip]] > 1:
                stem = place.name if with_format else place.stem
                folder = Path(clip).resolve().parent.name
                names[clip] = place.with_name(f"{folder}_{stem}.csv").as_posix()
    name, count = Counter(names.values()).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} clips would be written to {name}; rename them")
    return names


def _settings_digest(robot: Robot, options: ReadOptions) -> bytes:
    """All but the clip that shapes a result."""
    assert isinstance(options.limits, Limits)
    limits = options.limits
    choices = (__version__, robot.xml, options.action, options.scene, options.armature)
    digest = hashlib.sha256(repr(choices).encode())
    for values in (limits.lower, limits.upper, limits.velocity, limits.acceleration, limits.jerk):
        digest.update(values.tobytes())
    if options.mapping:
        with reading(options.mapping):
            digest.update(Path(options.mapping).read_bytes())
    return digest.digest()


def _fingerprint(clip: str, settings: bytes) -> str:
    """Changes with the settings, and with the clip's size or date."""
    try:
        status = os.stat(clip)
    except OSError:
        return "missing"  # its reader will say so
    stamp = f"{status.st_size} {status.st_mtime_ns}".encode()
    return "h" + hashlib.sha256(settings + stamp).hexdigest()[:15]  # never taken for a number
