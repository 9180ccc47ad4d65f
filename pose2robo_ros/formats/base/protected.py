"""Keep a command's outputs from replacing its inputs.

While a command runs, every file that it reads is noted here, also those that it finds by itself:
a xacro include, a mesh, the URDF that a .blend file names. Every writer asks before it replaces a
file. Outside a command nothing is protected, so a program may rewrite a file that it has loaded.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ...model.errors import InputError

File = str | os.PathLike[str]


@dataclass
class _CommandFiles:
    outputs: tuple[File, ...]
    inputs: set[Path] = field(default_factory=set)


_running: list[_CommandFiles] = []


@contextmanager
def protecting(inputs: Iterable[File], outputs: Iterable[File]) -> Iterator[None]:
    """Protect these inputs, and all that is read inside the block. Raises InputError."""
    _running.append(_CommandFiles(tuple(outputs)))
    try:
        for path in inputs:
            note_input(path)
        yield
    finally:
        _running.pop()


def note_input(path: File) -> None:
    """Protect a file. Raises InputError if the running command names it as an output."""
    if not _running:
        return
    command = _running[-1]
    for output in command.outputs:
        if _is_part_of(output, path):
            raise _refusal(output, path)
    command.inputs.add(Path(os.path.abspath(path)))


def require_no_input(output: File) -> None:
    """Raise InputError if replacing this file or folder would destroy an input."""
    if not _running or not os.path.exists(output):
        return
    for path in tuple(_running[-1].inputs):
        if _is_part_of(output, path) or _is_part_of(path, output):
            raise _refusal(output, path)


def _is_part_of(part: File, whole: File) -> bool:
    """Return whether `part` is `whole` under any name, or a file inside it, as in a bag."""
    if not (os.path.isfile(part) or os.path.isdir(part)) or not os.path.exists(whole):
        return False  # a terminal or a pipe may well serve both ways
    if not os.path.isdir(whole):
        return os.path.samefile(part, whole)
    resolved = Path(os.path.realpath(part))
    return any(os.path.samefile(candidate, whole) for candidate in (resolved, *resolved.parents))


def _refusal(output: File, path: File) -> InputError:
    return InputError(f"{output}: writing it would replace an input ({path}); choose another name")
