"""A progress bar that appears only on a terminal, and only once the work proves long."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_QUIET_SECONDS = 0.4


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the part done, from 0 to 1."""
    due = time.monotonic() + _QUIET_SECONDS
    bar: Any = None

    def show(done: float) -> None:
        nonlocal bar
        if bar is None:
            if time.monotonic() < due or not sys.stderr.isatty():
                return
            from tqdm import tqdm

            shape = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
            bar = tqdm(desc=label, total=1.0, initial=done, leave=False, bar_format=shape)
        bar.update(min(done, 1.0) - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()


def print_above_bar(line: str) -> None:
    """Print a line to standard error without tearing a progress bar that is shown there."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        tqdm.write(line, file=sys.stderr)
    else:
        print(line, file=sys.stderr)
