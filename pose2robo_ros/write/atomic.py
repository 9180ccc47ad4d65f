"""Write a file whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError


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
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{os.urandom(4).hex()}.{target.name[-100:]}")
        try:
            draft.touch(exist_ok=False)
            yield draft
            if target.exists():
                draft.chmod(target.stat().st_mode)
            os.replace(draft, target)
        finally:
            with suppress(OSError):
                draft.unlink()
