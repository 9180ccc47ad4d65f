"""What an output's name means: a file, a folder, or the command's own standard output."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from ..model.errors import InputError


def is_folder(output: str) -> bool:
    """It is one already, or its name asks for one."""
    return output.endswith(("/", os.sep)) or os.path.isdir(output)


def require_folder(output: str) -> None:
    """For several clips. Any name may become their folder, unless it is plainly a file's."""
    if output.lower().endswith(".csv") and not is_folder(output):
        raise InputError(f"{output}: several clips need a folder to write to, not a file")


def report_stream(*outputs: str | None) -> TextIO:
    """Where a command says what it did. With `-o /dev/stdout`, that must not enter the result."""
    if any(output and _is_standard_output(output) for output in outputs):
        return sys.stderr
    return sys.stdout


def _is_standard_output(path: str) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(sys.stdout.fileno()))
    except OSError:  # no such file, or a standard output that is no file, as in a notebook
        return False
