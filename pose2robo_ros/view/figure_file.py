"""A matplotlib figure that becomes a file, with no display and no global state."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError, listing, needs
from ..write.atomic import replacing

_SUFFIXES = (".png", ".svg", ".pdf")


@contextmanager
def figure_file(path: str | PathLike[str], width: float, height: float) -> Iterator[Any]:
    """Yield a figure of this size in inches, and write it if the block succeeds."""
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"{path}: is no kind of picture that we draw; use {listing(_SUFFIXES)}")
    with needs("plot", f"{path}: drawing a plot"):
        from matplotlib.figure import Figure
    figure = Figure(figsize=(width, height), dpi=110, constrained_layout=True)
    yield figure
    with replacing(path) as draft:
        figure.savefig(draft, format=suffix[1:])
