"""Read groups of named arrays from .npz, .npy, pickle and PyTorch files, without running them."""

from __future__ import annotations

import io
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ...model.errors import InputError
from ..base.options import File
from ..base.text import read_bytes
from .named_arrays import NamedArrays, opened_archive, read_npz_arrays, require_small
from .pickled import MAX_BYTES, plain_data, unpickled

ONLY_ARRAY = "arr_0"  # the name of an .npy file's array; `numpy.savez` names its first one so
_MAX_GROUPS = 100_000


def read_array_groups(path: File, wanted: Collection[str]) -> dict[str, NamedArrays]:
    """Read the `wanted` arrays of a file, whose suffix tells its format. Raises InputError.

    Returns those at the top as the group "", and each dictionary there as a group of its own.
    """
    suffix = Path(path).suffix.lower()
    if suffix == ".npz":
        return {"": read_npz_arrays(path, wanted)}
    if suffix == ".npy":
        top = _read_npy(path)
    elif suffix in (".pt", ".pth"):
        top = _read_torch(path)
    else:
        top = unpickled(read_bytes(path, MAX_BYTES), path)
    if not isinstance(top, dict):
        top = {ONLY_ARRAY: top}
    groups = {"": top} | {name: own for name, own in top.items() if isinstance(own, dict)}
    if len(groups) > _MAX_GROUPS:
        raise InputError(f"{path}: holds over {_MAX_GROUPS:,} clips; split it")
    return {
        name: NamedArrays(
            str(path), {key: plain_data(own[key], path) for key in wanted if key in own}
        )
        for name, own in groups.items()
    }


def _read_npy(path: File) -> Any:
    """Return the array, or the dictionary that `numpy.save` pickled in place of one."""
    file = io.BytesIO(read_bytes(path, MAX_BYTES))
    try:
        formats: Any = np.lib.format  # which has no types
        is_first_version = formats.read_magic(file) == (1, 0)
        header = (
            formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
        )
        shape, fortran, dtype = header(file)
        if not dtype.hasobject:
            return np.frombuffer(file.read(), dtype).reshape(shape, order="F" if fortran else "C")
    except ValueError as error:
        raise InputError(f"{path}: not a whole .npy file ({error}); save it again") from error
    items = plain_data(unpickled(file.read(), path), path)
    return items[0] if isinstance(items, list) and len(items) == 1 else None


def _read_torch(path: File) -> Any:
    """Read what `torch.save` wrote: a zip file of a pickle, and of each tensor's bytes."""
    with opened_archive(path, "PyTorch file") as archive:
        require_small(archive.infolist(), path)
        members = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    storages = {name.removeprefix("data/"): data for name, data in members.items()}
    return unpickled(members.get("data.pkl", b""), path, storages)
