"""Copy numbers out of Blender on each of some frames, with as little Python a frame as can be."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...model.arrays import Array
from .assembly import Assembly


class BoneRecording:
    """Reads values from Blender on many frames.

    Each `of_` method returns an empty table with a row for each frame, and `run` fills them.

    Blender's attributes are slow to look up, so that is done once, before the first frame.
    """

    def __init__(self, frame_count: int) -> None:
        self._frame_count = frame_count
        self._readers: list[tuple[Callable[[Any], object], Any]] = []

    def of_bones(self, armature: Any, key: str, width: int) -> Array:
        """Record a property of every pose bone, as (frames, bones, width)."""
        table = np.empty((self._frame_count, len(armature.pose.bones), width), np.float32)
        rows = table.reshape(self._frame_count, table[0].size)
        self._readers.append((partial(armature.pose.bones.foreach_get, key), rows))
        return table

    def of_object(self, obj: Any, key: str, width: int) -> Array:
        """Record a property of an object, as (frames, 1, width)."""
        table = np.empty((self._frame_count, 1, width), np.float32)
        view = getattr(obj, key)

        def read(row: Array) -> None:
            row[0] = view[:]

        self._readers.append((read, table))
        return table

    def of_properties(self, assembly: Assembly, scene: Any) -> Array | None:
        """Record the rig's properties, as (frames, properties). Returns None if there are none."""
        if not assembly.properties:
            return None
        table = np.empty((self._frame_count, len(assembly.properties)))
        getters = [
            partial(each.block(scene).path_resolve, each.path) for each in assembly.properties
        ]

        def read(row: Array) -> None:
            row[:] = [get() for get in getters]

        self._readers.append((read, table))
        return table

    def world_of(self, obj: Any) -> list[Any]:
        """Record an object's `matrix_world`, in a list."""
        matrices: list[Any] = []
        copy = obj.matrix_world.copy  # the matrix is a view, which this reads afresh
        self._readers.append((lambda _: matrices.append(copy()), range(self._frame_count)))
        return matrices

    def run(self, frames: Sequence[float], go_to: Callable[[float], None] | None) -> None:
        """Fill the tables, going to each frame with `go_to`. Without it, read the scene as is."""
        readers = self._readers
        for row, frame in enumerate(frames):
            if go_to:
                go_to(frame)
            for read, table in readers:
                read(table[row])
