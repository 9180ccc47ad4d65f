"""Write a matplotlib figure to a file, with no display and no global state."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from ..formats.base.atomic import replacing
from ..model.errors import InputError, needs

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
_DOTS_PER_INCH = 100


@contextmanager
def figure_file(
    path: str | PathLike[str], width: float, height: float, *, automatic_layout: bool = True
) -> Iterator[Any]:
    """Yield a figure of this size in inches, and write it if the block succeeds.

    The file's ending chooses the format. The automatic layout is slow with dozens of plots.
    """
    file_format = Path(path).suffix.lower().lstrip(".")
    if file_format not in _FORMATS:
        raise InputError(f"{path}: cannot tell the kind of picture; end it in .png, .svg or .pdf")
    with needs("plot", f"{path}: drawing a plot"):
        from matplotlib.figure import Figure
    figure = Figure((width, height), dpi=_DOTS_PER_INCH, constrained_layout=automatic_layout)
    yield figure
    with replacing(path) as draft:
        figure.savefig(draft, format=file_format)


def literal(text: str) -> str:
    """Escape text, so that matplotlib shows it as it is.

    Otherwise it reads $ as mathematics, and leaves out of a legend what begins with _.
    """
    escaped = text.replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped
