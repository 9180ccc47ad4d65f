"""The option and the progress report of a command that works on many clips."""

from __future__ import annotations

from argparse import ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..api.batch import JobOutcome
from ..model.errors import as_flags
from .options import Options
from .progress import print_above_bar, progress_bar


def add_jobs_option(parser: Options) -> None:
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


@contextmanager
def batch_report() -> Iterator[Callable[[JobOutcome, float], None]]:
    """Yield a function to call with each outcome and the share of the clips that is done."""
    with progress_bar("clips") as progress:

        def report(outcome: JobOutcome, done: float) -> None:
            if outcome.error:
                print_above_bar(f"error: {as_flags(outcome.error)}")
            progress(done)

        yield report
