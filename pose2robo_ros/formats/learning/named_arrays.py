"""Read the arrays of an .npz file or a pickle, each as the type and shape that is expected."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from os import PathLike
from tokenize import TokenError
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ..base.text import reading
from ..tables.table import LARGEST_NUMBER

MAX_UNPACKED_BYTES = 2 << 30
MAX_PACKING_RATIO = 200
MAX_LISTED_NUMBERS = 10_000_000
_FREE_UNPACKED_BYTES = 64 << 20
_DAMAGED_ARCHIVE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_DAMAGED_HEADER = (ValueError, TypeError, SyntaxError, TokenError, MemoryError, OverflowError)


@dataclass(frozen=True)
class NamedArrays:
    """A file's arrays. `values` has every key of the file, and None for those not wanted."""

    source: str
    values: dict[str, Any]

    def first_of(self, *keys: str) -> str | None:
        return next((key for key in keys if self.values.get(key) is not None), None)

    def numbers(self, key: str, shape: tuple[int | None, ...]) -> Array:
        """Return a finite array of this shape, in which None is any length above 0."""
        value = self.values.get(key)
        if isinstance(value, list | tuple):
            value = _array_of_lists(value, len(shape))
        if not isinstance(value, np.ndarray | int | float):
            value = None
        array = np.asarray(value)
        if not shape and array.size == 1:
            array = array.reshape(())
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        if array.dtype.kind not in "fiu" or not fits or not array.size:
            lengths = ", ".join(str(length or "any") for length in shape)
            raise InputError(f'{self.source}: "{key}" must be numbers of shape ({lengths})')
        if not -LARGEST_NUMBER < array.min() <= array.max() < LARGEST_NUMBER:
            raise InputError(f'{self.source}: "{key}" holds NaN or a huge number; correct it')
        return array

    def names(self, *keys: str) -> tuple[str, ...]:
        """Return the names under the first of these keys that the file has."""
        key = self.first_of(*keys)
        if key is None:
            return ()
        names = self.values[key]
        if isinstance(names, np.ndarray) and names.dtype.kind in "SU" and names.itemsize:
            names = np.atleast_1d(names).tolist()
        if not isinstance(names, list | tuple) or not all(
            isinstance(n, str | bytes) for n in names
        ):
            raise InputError(f'{self.source}: "{key}" must be a list of names')
        return tuple(name if isinstance(name, str) else name.decode("latin-1") for name in names)


def read_npz_arrays(path: str | PathLike[str], wanted: Collection[str]) -> NamedArrays:
    """Read the wanted arrays. Raises InputError, also for Python objects, which are pickles."""
    with opened_archive(path, ".npz file") as archive:
        entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
        values: dict[str, Any] = dict.fromkeys(entries)
        entries = {key: entry for key, entry in entries.items() if key in wanted}
        require_small(entries.values(), path)
        for key, entry in entries.items():
            with archive.open(entry) as member:
                values[key] = np.load(member, allow_pickle=False)
    return NamedArrays(str(path), values)


@contextmanager
def opened_archive(path: str | PathLike[str], kind: str) -> Iterator[zipfile.ZipFile]:
    """Open a zip file of arrays. Damage that the block meets in it raises InputError."""
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            yield archive
    except (*_DAMAGED_ARCHIVE, *_DAMAGED_HEADER) as error:
        raise InputError(
            f"{path}: not a whole {kind} of plain arrays ({str(error)[:100]}); "
            "save it again with numpy.savez, with numbers and names only"
        ) from error


def require_small(entries: Collection[zipfile.ZipInfo], path: str | PathLike[str]) -> None:
    """Raise InputError if these members of a zip file unpack to too many bytes."""
    packed = sum(entry.compress_size for entry in entries)
    most = min(MAX_UNPACKED_BYTES, _FREE_UNPACKED_BYTES + MAX_PACKING_RATIO * packed)
    if sum(entry.file_size for entry in entries) > most:
        raise InputError(f"{path}: unpacks to over {most >> 20} MiB; split the clip")


def _array_of_lists(value: Any, dimensions: int) -> Array | None:
    """Turn pickled lists into an array. They may share their rows, so the size is checked first."""
    shape = []
    level = [value]
    for _ in range(max(1, dimensions)):
        if not all(isinstance(row, list | tuple) and len(row) == len(level[0]) for row in level):
            return None
        shape.append(len(level[0]))
        if not 0 < prod(shape) <= MAX_LISTED_NUMBERS:
            return None
        level = [item for row in level for item in row]
    if not all(isinstance(item, float | int) for item in level):
        return None
    return np.array(level).reshape(shape)
