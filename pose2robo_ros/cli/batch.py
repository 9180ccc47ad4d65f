"""Run one piece of work on many clips, on several cores, so that one bad clip loses no other."""

from __future__ import annotations

import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..model.errors import Pose2RoboError, Pose2RoboWarning, needs

Task = tuple[Any, ...]  # the work's arguments; the first is the clip


@dataclass(frozen=True)
class JobOutcome:
    """`result` is what the work returned, or None where it failed with `error`."""

    task: Task
    result: Any = None
    error: str | None = None
    exit_status: int = 0
    warnings: tuple[str, ...] = ()


def add_jobs_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        type=_count,
        metavar="N",
        help="work on this many clips at once (default: one for each core)",
    )


def _count(text: str) -> int:
    if text != "-1" and not (text.isdecimal() and int(text) > 0):  # -1 is joblib's "all cores"
        raise ArgumentTypeError(f'"{text}" is not a whole number above 0')
    return int(text)


def run_batch(
    work: Callable[..., Any], tasks: Sequence[Task], jobs: int | None = None
) -> Iterator[JobOutcome]:
    """Call `work(*task)` for each task, and yield the outcomes in the order of the tasks.

    Warnings and errors are printed here, above a progress bar. Inside `joblib.parallel_config`,
    the work goes to that back end, such as a Dask or Ray cluster.
    """
    from tqdm import tqdm

    hidden = len(tasks) < 2 or not sys.stderr.isatty()
    with tqdm(total=len(tasks), unit="clip", leave=False, disable=hidden) as bar:
        for outcome in _outcomes(work, tasks, jobs):
            for warning in outcome.warnings:
                bar.write(f"warning: {warning}", file=sys.stderr)
            if outcome.error:
                bar.write(f"error: {outcome.error}", file=sys.stderr)
            bar.update()
            yield outcome


def _outcomes(
    work: Callable[..., Any], tasks: Sequence[Task], jobs: int | None
) -> Iterator[JobOutcome]:
    if jobs == 1 or len(tasks) < 2:
        yield from (_attempt(work, task) for task in tasks)
        return
    from concurrent.futures import BrokenExecutor

    with needs("standalone", "working on several clips at once"):
        from joblib import Parallel, delayed, effective_n_jobs

    workers = min(effective_n_jobs(jobs or -1), len(tasks))

    def in_workers(some: Sequence[Task]) -> Iterator[JobOutcome]:
        pool = Parallel(n_jobs=workers, return_as="generator", batch_size=1)
        yield from pool(delayed(_attempt)(work, task) for task in some)

    # A worker that dies, say for want of memory, takes the pool with it, and any task under way
    # may be the cause. So the next one is tried alone before the rest go on together.
    done = 0
    alone = False
    while done < len(tasks):
        try:
            for outcome in in_workers(tasks[done : done + 1] if alone else tasks[done:]):
                done += 1
                yield outcome
            alone = False
        except BrokenExecutor:
            if alone:
                error = f"{tasks[done][0]}: its worker died; if memory ran out, split the clip"
                yield JobOutcome(tasks[done], error=error, exit_status=2)
                done += 1
            alone = not alone


def _attempt(work: Callable[..., Any], task: Task) -> JobOutcome:
    result = None
    error = None
    status = 0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Pose2RoboWarning)
        try:
            result = work(*task)
        except Pose2RoboError as refusal:
            error = str(refusal)
            status = refusal.exit_status
        except BrokenPipeError:
            raise
        except Exception as fault:  # a fault of ours must not cost the other clips
            error = f"{task[0]}: failed unexpectedly ({fault!r}); please report this"
            status = 2
    return JobOutcome(task, result, error, status, tuple(str(each.message) for each in caught))
