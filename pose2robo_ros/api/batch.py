"""Run one function on many clips, on several cores, so that one bad clip loses no other."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..model.errors import Pose2RoboError, Pose2RoboWarning, needs, warn

Task = tuple[Any, ...]  # the function's arguments; the first is the clip
_TASKS_PER_WORKER = 4  # in one round of a joblib that returns its results all at once


@dataclass(frozen=True)
class JobOutcome:
    """How one task ended: with the function's `result`, or with an `error`."""

    task: Task
    result: Any = None
    error: str | None = None
    exit_status: int = 0
    warnings: tuple[str, ...] = ()


def run_batch(
    work: Callable[..., Any], tasks: Sequence[Task], jobs: int | None = None
) -> Iterator[JobOutcome]:
    """Call `work(*task)` for each task, and yield the outcomes in the order of the tasks.

    `jobs` is the number of processes, by default one for each core. Inside
    `joblib.parallel_config`, the work goes to that back end, such as a Dask or Ray cluster. The
    workers' warnings are issued again in this process.
    """
    if jobs == 1 or len(tasks) < 2:
        outcomes: Iterator[JobOutcome] = (_attempt(work, task) for task in tasks)
    else:
        outcomes = _surviving_dead_workers(work, tasks, jobs)
    for outcome in outcomes:
        for message in outcome.warnings:
            warn(message)
        yield outcome


def _surviving_dead_workers(
    work: Callable[..., Any], tasks: Sequence[Task], jobs: int | None
) -> Iterator[JobOutcome]:
    """Run the tasks in workers, and report a task whose worker dies as failed.

    A worker that dies, say for want of memory, takes the pool with it, and any task under way may
    be the cause. So the next one is tried alone before the rest go on together.
    """
    from concurrent.futures import BrokenExecutor

    with needs("standalone", "working on several clips at once"):
        from joblib import effective_n_jobs

    workers = min(effective_n_jobs(jobs or -1), len(tasks))
    done = 0
    alone = False
    while done < len(tasks):
        try:
            for outcome in _in_workers(work, tasks[done : done + 1 if alone else None], workers):
                done += 1
                yield outcome
            alone = False
        except BrokenExecutor:
            if alone:
                error = f"{tasks[done][0]}: its worker died; if memory ran out, split the clip"
                yield JobOutcome(tasks[done], error=error, exit_status=2)
                done += 1
            alone = not alone


def _in_workers(
    work: Callable[..., Any], tasks: Sequence[Task], workers: int
) -> Iterator[JobOutcome]:
    from joblib import Parallel, delayed

    calls = [delayed(_attempt)(work, task) for task in tasks]
    if "return_as" in inspect.signature(Parallel).parameters:
        yield from Parallel(n_jobs=workers, return_as="generator", batch_size=1)(calls)
        return
    # Before joblib 1.3, which rosdep installs on Ubuntu 22.04 and Debian 12, results come only
    # when all are there. Short rounds keep the work that an interruption loses small.
    round_size = workers * _TASKS_PER_WORKER
    for start in range(0, len(calls), round_size):
        yield from Parallel(n_jobs=workers, batch_size=1)(calls[start : start + round_size])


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
