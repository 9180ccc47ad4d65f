"""Check a command's outputs before its work, and keep its report out of them."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from typing import TextIO

from ..api.output_names import is_folder
from ..formats.base.atomic import require_writable
from ..formats.base.output_kinds import JOINT_CSV, LOG
from ..formats.base.protected import require_no_input

_OUTPUTS = ("output", "plot", "time_map", "residuals", "log", "take")
_CLIP_LISTS = ("dumps", "clips")


def require_writable_outputs(command: str, args: Namespace) -> None:
    """Raise InputError for an output that cannot be written, or that would replace other work."""
    clips = [clip for name in _CLIP_LISTS for clip in getattr(args, name, ())]
    makes_folders = len(clips) > 1 or any(map(os.path.isdir, clips))
    for name in _OUTPUTS:
        path = getattr(args, name, None)
        if not isinstance(path, str) or not path or makes_folders or (clips and is_folder(path)):
            continue
        require_no_input(path)
        if name == "log":
            require_writable(path, LOG, JOINT_CSV)
        # Other commands are too quick to need this.
        elif name == "output" and command == "retarget":
            require_writable(path, JOINT_CSV)
        elif name != "take" or not os.path.exists(path):  # a take goes beside an earlier one
            require_writable(path)


def report_stream(*outputs: str | None) -> TextIO:
    """Return the stream for a command's report, which must not enter an `-o /dev/stdout`."""
    if any(output and _is_standard_output(output) for output in outputs):
        return sys.stderr
    return sys.stdout


def _is_standard_output(path: str) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(sys.stdout.fileno()))
    except OSError:  # no such file, or a standard output that is no file, as in a notebook
        return False
