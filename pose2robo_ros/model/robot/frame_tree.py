"""The forward kinematics of a tree of frames. All other kinematics is built on it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..geometry.rotations import basis_about
from ..geometry.transforms import transform
from .axes import Axis
from .tree import Tree

# Takes the flattened outer product of two vectors to their cross product.
CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)
_MANY_POSES = 200  # from here on, fewer multiplications matter more than fewer NumPy calls


class FrameTree:
    """Frames that each rotate about, or slide along, one direction relative to their parent.

    By Rodrigues' formula, a node's transform at the value q is a sum of four constant matrices,
    weighted by 1, cos q, sin q and q. So one matrix product gives the transforms of all nodes.

    Args:
        parents: For each node, the index of an earlier node, or -1 for the base.
        parent_from_node: (nodes, 4, 4), each node's transform at the value 0.
        directions: (nodes, 3) unit vectors in the nodes' own frames. Zero for a fixed node.
        slides: (nodes,), true where a node slides and false where it rotates.
    """

    def __init__(
        self,
        parents: Sequence[int],
        parent_from_node: ArrayLike,
        directions: ArrayLike,
        slides: ArrayLike,
    ) -> None:
        self.parents = list(parents)
        along = np.reshape(directions, (-1, 3))
        is_slide = np.reshape(slides, (-1, 1)).astype(bool)
        self._placements = np.reshape(parent_from_node, (-1, 4, 4))
        self._directions = along
        self._slides = is_slide[:, 0]
        skew = np.cross(np.eye(3), np.where(is_slide, 0.0, along)[:, None])
        terms = np.zeros((len(along), 4, 4, 4))
        terms[:, 1, :3, :3] = -skew @ skew
        terms[:, 0] = np.eye(4) - terms[:, 1]
        terms[:, 2, :3, :3] = skew
        terms[:, 3, :3, 3] = along * is_slide
        self._terms = (self._placements[:, None] @ terms).reshape(-1, 4, 16)

    def frames(self, values: Array, world_from_base: Array | None = None) -> Array:
        """Compute every node's pose.

        Args:
            values: (nodes,) for one pose or (poses, nodes), in rad or m.
            world_from_base: (4, 4) or (poses, 4, 4). None is the identity.

        Returns:
            world_from_node, as (nodes, 4, 4) or (nodes, poses, 4, 4).
        """
        if values.ndim == 2 and len(values) >= _MANY_POSES:
            return self._frames_of_many(values, world_from_base)
        by_node = values.T
        weights = np.empty((*by_node.shape, 4))
        weights[..., 0] = 1.0
        weights[..., 1] = np.cos(by_node)
        weights[..., 2] = np.sin(by_node)
        weights[..., 3] = by_node
        frames = weights.reshape(len(by_node), -1, 4) @ self._terms
        frames = frames.reshape(*by_node.shape, 4, 4)
        # For one pose, `dot` on plain matrices takes half the time of `matmul`.
        is_single = values.size == len(by_node)
        product = np.ndarray.dot if is_single else np.matmul
        nodes = list(frames.reshape(-1, 4, 4) if is_single else frames)
        if is_single and world_from_base is not None:
            world_from_base = world_from_base.reshape(4, 4)
        for node, parent in zip(nodes, self.parents, strict=True):
            above = world_from_base if parent < 0 else nodes[parent]
            if above is not None:
                node[...] = product(above, node)
        return np.asarray(frames)

    def _frames_of_many(self, values: Array, world_from_base: Array | None) -> Array:
        """Compute the same with the poses last in memory, so that each step is a long vector."""
        base = np.eye(4) if world_from_base is None else world_from_base
        base = np.broadcast_to(base, (len(values), 4, 4)).transpose(1, 2, 0)[:3].copy()
        by_node = np.ascontiguousarray(values.T)
        frames = np.empty((len(by_node), 4, 4, len(values)))
        frames[:, 3] = np.eye(4)[3, :, None]
        for node, parent in enumerate(self.parents):
            frame = frames[node, :3]
            above = base if parent < 0 else frames[parent, :3]
            np.matmul(self._placements[node].T, above, out=frame)
            direction = self._directions[node]
            if self._slides[node]:
                frame[:, 3] += direction @ frame[:, :3] * by_node[node]
            elif direction.any():
                _rotate(frame[:, :3], direction.tolist(), by_node[node])
        return frames.transpose(0, 3, 1, 2)


def _rotate(rotations: Array, direction: list[float], angles: Array) -> None:
    """Rotate matrices (3, 3, poses) in place about one of their own directions."""
    is_coordinate_axis = direction.count(0.0) == 2
    if not is_coordinate_axis:
        basis = basis_about(direction)
        aligned = basis.T @ rotations
        _rotate(aligned, [0.0, 0.0, 1.0], angles)
        rotations[...] = basis @ aligned
        return
    along = next(index for index, part in enumerate(direction) if part)
    # One tangent of the half angle is cheaper than a sine and a cosine.
    tangent = np.tan(angles * (direction[along] / 2))
    one_plus_cos = 2 / (1 + tangent * tangent)
    sin = tangent * one_plus_cos
    cos = one_plus_cos - 1
    x = rotations[:, (along + 1) % 3]
    y = rotations[:, (along + 2) % 3]
    x_sin = x * sin
    x *= cos
    x += y * sin
    y *= cos
    y -= x_sin


class Branches(NamedTuple):
    """The part of a robot that leads to some links.

    The nodes of `frames` are `axes`, each in a frame whose Z is the axis, and then the links.
    `above` is (axes, links): 1 where that axis moves that link, and 0 elsewhere.
    """

    frames: FrameTree
    axes: list[Axis]
    above: Array


def branches_to(tree: Tree, links: Sequence[str], moving: Collection[str]) -> Branches:
    """Lay out the axes above `links`. Those that are not named in `moving` are fixed at zero."""
    node_of: dict[str, int] = {}
    axis_nodes: list[tuple[int, Array]] = []
    link_nodes: list[tuple[int, Array]] = []
    nodes_above: list[list[int]] = []
    for link in links:
        parent = -1
        parent_from_here = np.eye(4)
        nodes_above.append([])
        for joint in tree.chain(link):
            parent_from_here = parent_from_here @ joint.parent_from_joint
            for axis in tree.axes_of[joint.name]:
                if axis.name not in moving:
                    continue
                here_from_node = transform(basis_about(axis.direction), np.zeros(3))
                if axis.name not in node_of:
                    node_of[axis.name] = len(axis_nodes)
                    axis_nodes.append((parent, parent_from_here @ here_from_node))
                parent = node_of[axis.name]
                parent_from_here = here_from_node.T
                nodes_above[-1].append(parent)
        link_nodes.append((parent, parent_from_here))

    axes = [tree.axes[name] for name in node_of]
    nodes = axis_nodes + link_nodes
    directions = np.zeros((len(nodes), 3))
    directions[: len(axes), 2] = 1.0
    slides = [axis.slides for axis in axes] + [False] * len(links)
    above = np.zeros((len(axes), len(links)))
    for tip, rows in enumerate(nodes_above):
        above[rows, tip] = 1.0
    parents = [parent for parent, _ in nodes]
    frames = FrameTree(parents, [placement for _, placement in nodes], directions, slides)
    return Branches(frames, axes, above)
