"""Write a file whole or not at all, and never over a file of another kind."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from ...model.errors import InputError
from .output_kinds import require_replaceable, require_same_kind
from .protected import require_no_input

_MAX_NAME_LETTERS = 100  # a draft's name keeps at most this much of its target's name
# Inside `all_or_none`: the finished drafts, each with the path that it is to replace.
_waiting: ContextVar[list[tuple[Path, Path]] | None] = ContextVar("waiting", default=None)


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn an OSError inside the block into an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}); "
            "choose a file in a folder that exists and that you may write to"
        ) from error


def side_path(path: str | os.PathLike[str]) -> Path:
    """Return the path of a file's side file, which describes it and so goes when it is replaced."""
    return Path(f"{os.path.realpath(path)}.pose2robo.json")


def require_writable(path: str | os.PathLike[str], *kinds: str) -> None:
    """Raise InputError now, before the work, if `replacing` would raise it afterwards."""
    with writing(path):
        if os.path.exists(path):
            require_replaceable(path, kinds or None)
        if os.path.isfile(path) or not os.path.exists(path):
            folder = os.path.dirname(os.path.realpath(path))
            if not os.path.isdir(folder):
                raise OSError(f"there is no folder {folder}")
            if not os.access(folder, os.W_OK):
                raise OSError("its folder is read-only")


@contextmanager
def replacing(path: str | os.PathLike[str], *kinds: str) -> Iterator[Path]:
    """Yield a draft file that takes the place of `path` only if the block succeeds.

    A file that is already there must be one of these `output_kinds`, or if none is given, of the
    finished draft's kind. Raises InputError if it is not, or is read-only, or is an input.
    """
    with writing(path):
        if os.path.exists(path) and not os.path.isfile(path):
            yield Path(path)  # a pipe or a device cannot be replaced, and a folder fails to open
            return
        require_no_input(path)
        require_writable(path, *kinds)
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{os.urandom(4).hex()}.{target.name[-_MAX_NAME_LETTERS:]}")
        waiting = _waiting.get()
        try:
            draft.touch(exist_ok=False)
            yield draft
            if not kinds:
                require_same_kind(path, draft)
            if waiting is None:
                _put_in_place(draft, target)
            else:
                waiting.append((draft, target))
        except BaseException:
            _discard(draft)
            raise


@contextmanager
def all_or_none() -> Iterator[None]:
    """Make the files that are written inside the block appear together, if it succeeds."""
    if _waiting.get() is not None:
        yield
        return
    waiting: list[tuple[Path, Path]] = []
    token = _waiting.set(waiting)
    try:
        yield
        # Side files have the longer names. They go last, as replacing a file removes its old one.
        for draft, target in sorted(waiting, key=lambda pair: len(pair[1].name)):
            with writing(target):
                _put_in_place(draft, target)
    finally:
        _waiting.reset(token)
        for draft, _ in waiting:
            _discard(draft)


def _put_in_place(draft: Path, target: Path) -> None:
    if target.exists():
        draft.chmod(target.stat().st_mode)
    os.replace(draft, target)
    if os.path.isfile(side_path(target)):
        side_path(target).unlink()


def _discard(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()
