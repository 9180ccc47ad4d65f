"""Jacobians of a floating robot, by the root's position and rotation and by some of its joints."""

from __future__ import annotations

from copy import copy

import numpy as np

from ...model.arrays import Array
from ...model.robot.kinematics import LinkPoses
from .body import LeggedBody
from .wrenches import axis_arrays, axis_coupling

ROOT_UNKNOWNS = 6  # a translation, then a rotation about the base link, both in world axes


class Twists:
    """How a unit change of each unknown moves the links that it carries.

    A twist is an angular velocity, and the velocity of the point at the world's origin. There is
    one for each of the root's unknowns, and for each axis that the joints in `columns` move.

    Args:
        inertias: `body.link_inertias(links)`.

    Attributes:
        axis_origins, axis_directions: (samples, axes, 3), of all of `robot.axes`.
    """

    def __init__(
        self, body: LeggedBody, poses: Array, links: LinkPoses, inertias: Array, columns: list[int]
    ) -> None:
        self._body = body
        self._centres = body.link_centres(links)
        self._inertias = inertias.reshape(len(poses), -1, 9)
        self.axis_origins, self.axis_directions, slides = axis_arrays(body.robot, poses, links)
        coupling = axis_coupling(body.robot, poses)[..., columns]
        moved = np.flatnonzero(coupling.any(axis=-1).reshape(-1, len(slides)).any(axis=0))

        base = links.positions[:, [body.robot.link_index(body.base)] * ROOT_UNKNOWNS]
        world_axes = np.tile(np.eye(3), (len(poses), 2, 1))
        origins = np.concatenate([base, self.axis_origins[:, moved]], axis=1)
        directions = np.concatenate([world_axes, self.axis_directions[:, moved]], axis=1)
        sliding = np.r_[[True] * 3, [False] * 3, slides[moved]][:, None]
        self._angular = np.where(sliding, 0.0, directions)
        self._linear = np.where(sliding, directions, np.cross(origins, directions))
        self._carried = np.vstack([np.ones((ROOT_UNKNOWNS, len(body.masses))), body.carried[moved]])

        shape = (ROOT_UNKNOWNS + len(moved), ROOT_UNKNOWNS + len(columns))
        self._coupling = np.zeros((*coupling.shape[:-2], *shape))
        self._coupling[..., :ROOT_UNKNOWNS, :ROOT_UNKNOWNS] = np.eye(ROOT_UNKNOWNS)
        self._coupling[..., ROOT_UNKNOWNS:, ROOT_UNKNOWNS:] = coupling[..., moved, :]

    def at(self, samples: Array) -> Twists:
        """Return the same for these samples only."""
        part = copy(self)
        part._centres = self._centres[samples]
        part._inertias = self._inertias[samples]
        part._angular = self._angular[samples]
        part._linear = self._linear[samples]
        part.axis_origins = self.axis_origins[samples]
        part.axis_directions = self.axis_directions[samples]
        if self._coupling.ndim == 3:  # a linkage's changes with the pose
            part._coupling = self._coupling[samples]
        return part

    def of_point(self, link: int, point: Array) -> Array:
        """Return the Jacobian (samples, 6, unknowns) of a point on a link: linear, then angular."""
        linear = self._linear + np.cross(self._angular, point[:, None])
        both = np.concatenate([linear, self._angular], axis=-1) * self._carried[:, link, None]
        return np.asarray(both.swapaxes(1, 2) @ self._coupling)

    def momentum(self, point: Array, among: Array) -> tuple[Array, Array]:
        """Return the linear momentum of some links, and their angular momentum about a point.

        Args:
            point: (samples, 3).
            among: (links,), 1 for each link that counts.

        Returns:
            Two arrays (samples, 3, unknowns), for a unit speed of each unknown.
        """
        carried = self._carried * among
        masses = carried * self._body.masses
        levers = self._centres - point[:, None]
        shape = (len(point), len(carried), 3, 3)
        outer = (levers[..., None] * levers[..., None, :]).reshape(len(point), -1, 9)
        spread = (masses @ outer).reshape(shape)
        inertias = (carried @ self._inertias).reshape(shape) - spread
        inertias += np.trace(spread, axis1=2, axis2=3)[..., None, None] * np.eye(3)
        moments = masses @ levers

        at_point = self._linear + np.cross(self._angular, point[:, None])
        linear = masses.sum(axis=1)[:, None] * at_point + np.cross(self._angular, moments)
        angular = np.einsum("faij,faj->fai", inertias, self._angular) + np.cross(moments, at_point)
        return linear.swapaxes(1, 2) @ self._coupling, angular.swapaxes(1, 2) @ self._coupling
