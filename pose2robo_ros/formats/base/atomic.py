"""Write a file whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from ...model.errors import InputError
from .protected import require_no_input

_MAX_NAME_LETTERS = 100  # of its target's that a draft keeps, so that its own is not too long
# Inside `all_or_none`: the finished drafts, each with the path that it is to replace.
_waiting: ContextVar[list[tuple[Path, Path]] | None] = ContextVar("waiting", default=None)


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn the system's refusal into our error."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}); "
            "choose a file in a folder that exists and that you may write to"
        ) from error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft file that takes the place of `path` only if the block succeeds."""
    with writing(path):
        if os.path.exists(path) and not os.path.isfile(path):
            yield Path(path)  # a pipe or a device cannot be replaced, and a folder fails to open
            return
        require_no_input(path)
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{os.urandom(4).hex()}.{target.name[-_MAX_NAME_LETTERS:]}")
        waiting = _waiting.get()
        try:
            draft.touch(exist_ok=False)
            yield draft
            if waiting is None:
                _put_in_place(draft, target)
            else:
                waiting.append((draft, target))
        except BaseException:
            _discard(draft)
            raise


@contextmanager
def all_or_none() -> Iterator[None]:
    """The files that are written inside the block appear together, and only if it succeeds."""
    if _waiting.get() is not None:
        yield
        return
    waiting: list[tuple[Path, Path]] = []
    token = _waiting.set(waiting)
    try:
        yield
        for draft, target in waiting:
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


def _discard(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()
