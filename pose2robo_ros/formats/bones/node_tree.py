"""What BVH and glTF share: a tree of nodes with local transforms, in a world whose Y is up."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...model.arrays import Array, frozen

Z_UP_FROM_Y_UP = frozen([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
_CHUNK_MATRICES = 65_536


def composed(parent_from_node: Array, parents: Sequence[int]) -> Array:
    """Compose local transforms (..., nodes, 4, 4) to global ones. Parents come first."""
    top_from_node = np.array(parent_from_node)
    for node, parent in enumerate(parents):
        if parent >= 0:
            above = top_from_node[..., parent, :, :]
            top_from_node[..., node, :, :] = above @ parent_from_node[..., node, :, :]
    return top_from_node


def frame_chunks(
    frames: int, nodes: int, progress: Callable[[float], None] | None
) -> Iterator[slice]:
    """Yield runs of frames whose matrices take a few megabytes."""
    size = max(1, _CHUNK_MATRICES // nodes)
    for start in range(0, frames, size):
        stop = min(start + size, frames)
        yield slice(start, stop)
        if progress:
            progress(stop / frames)


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """Make names unique by adding `.001`, `.002` and so on, as Blender does."""
    taken: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for name in names:
        free = name
        while free in taken:
            repeats[name] = repeats.get(name, 0) + 1
            free = f"{name}.{repeats[name]:03}"
        taken[free] = None
    return tuple(taken)
