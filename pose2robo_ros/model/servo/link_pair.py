"""The orientation of one link relative to another, and its Jacobian."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..geometry.rotations import matrix_to_quat_xyzw, rotvec_to_matrix, to_wxyz
from ..robot.dynamics import mass_matrix
from ..robot.model import Axis, Robot


class LinkPair:
    """Computes the orientation of `link` in the frame of `reference`.

    It uses only the joints between the two links, so it is cheap enough for a control loop.

    Raises:
        InputError: If no revolute joint lies between the links, or a passive one does.
    """

    def __init__(self, robot: Robot, link: str, reference: str) -> None:
        self.robot = robot
        self.link = link
        self.reference = reference
        # reference_from_link = fixed[0] @ hinge[0] @ fixed[1] @ ... @ hinge[-1] @ fixed[-1]
        self._fixed = [np.eye(3)]
        self._axes: list[Axis] = []
        directions: list[Array] = []

        def add_hinges(axes: Iterable[Axis], sign: float) -> None:
            for axis in axes:
                if axis.passive:
                    raise InputError(
                        f'{robot.source}: a linkage moves "{axis.name}", and the servo cannot act '
                        "through one; choose links with only motors between them"
                    )
                if not axis.slides:
                    self._axes.append(axis)
                    directions.append(axis.direction * sign)
                    self._fixed.append(np.eye(3))

        above_link = robot.chain(link)
        above_reference = robot.chain(reference)
        # Up from the reference to the link that both hang from, undoing each joint; then down.
        for joint in reversed(above_reference):
            if joint not in above_link:
                add_hinges(reversed(robot.axes_of[joint.name]), -1.0)
                self._fixed[-1] = self._fixed[-1] @ joint.parent_from_joint[:3, :3].T
        for joint in above_link:
            if joint not in above_reference:
                self._fixed[-1] = self._fixed[-1] @ joint.parent_from_joint[:3, :3]
                add_hinges(robot.axes_of[joint.name], 1.0)
        if not self._axes:
            raise InputError(
                f'{robot.source}: no joint turns "{link}" against "{reference}"; choose other links'
            )
        self._directions = np.array(directions)
        self._rows = [list(robot.axes).index(axis.name) for axis in self._axes]

    def measure(self, poses: Array) -> tuple[Array, Array]:
        """Compute the relative orientation and its Jacobian, for pose vectors (..., joints).

        Returns:
            The link in the reference's frame, as a w-first quaternion (..., 4); and the Jacobian
            (..., 3, joints) of their relative angular velocity, in the link's frame.
        """
        angles = self.robot.axis_values(poses)[..., self._rows]
        hinges = rotvec_to_matrix(angles[..., None] * self._directions)
        jacobian = np.zeros((*poses.shape[:-1], 3, poses.shape[-1]))
        here_from_link = self._fixed[-1]
        for index, axis in reversed(list(enumerate(self._axes))):
            jacobian[..., axis.column] += axis.multiplier * self._directions[index] @ here_from_link
            here_from_link = self._fixed[index] @ hinges[..., index, :, :] @ here_from_link
        return to_wxyz(matrix_to_quat_xyzw(here_from_link)), jacobian

    def inertia(self, pose: Array) -> float:
        """Compute the mean inertia against a torque between the links, in kg m^2.

        That is 3 / trace(J M^-1 J^T), with every joint free.

        Raises:
            InputError: If the description gives the moving links no mass.
        """
        _, jacobian = self.measure(pose)
        mass = mass_matrix(self.robot, pose)
        if (np.diag(mass)[jacobian.any(axis=0)] <= 0).any():
            raise InputError(
                f'{self.robot.source}: the links that turn with "{self.link}" have no <inertial>; '
                "add them, or give kp and kv"
            )
        return float(3 / np.trace(jacobian @ np.linalg.pinv(mass, hermitian=True) @ jacobian.T))
