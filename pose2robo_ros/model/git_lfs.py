"""Detect Git LFS pointers: the short texts that stand for large files in a clone without LFS."""

from __future__ import annotations

import os

from .errors import InputError

_POINTER_START = b"version https://git-lfs"


def refuse_lfs_pointer(path: str | os.PathLike[str]) -> None:
    """Raise InputError if the file is a pointer, and OSError if it cannot be read."""
    if not os.path.isfile(path):
        return  # a pipe can be read only once, and a missing file is its reader's to report
    with open(path, "rb") as file:
        start = file.read(len(_POINTER_START))
    if start == _POINTER_START:
        raise InputError(
            f"{path}: a Git LFS pointer, not the file itself; "
            "install git-lfs, and run `git lfs pull` in that clone"
        )
