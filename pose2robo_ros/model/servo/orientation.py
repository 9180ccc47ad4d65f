"""A PD controller of orientation: torque = kp * log(q^-1 * q_target) - kv * omega."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, frozen
from ..errors import InputError, listing
from ..geometry.rotations import quat_xyzw_to_rotvec, rotvec_to_quat_xyzw, to_wxyz
from ..robot.model import Robot
from .law import log, servo_law
from .link_pair import LinkPair

_INPUT_NAMES = {"rotvec": ("rx", "ry", "rz"), "quat": ("qw", "qx", "qy", "qz")}
_LARGEST_GAIN = 1e150  # whose square is still finite


@dataclass(frozen=True, eq=False)
class ServoReading:
    """What an orientation servo measured and commanded. Vectors are in the child's frame.

    Attributes:
        position: (..., 3), the child's orientation in its parent as a rotation vector, in rad.
        velocity: (..., 3), its angular velocity in rad/s.
        torque: (..., 3), in N m.
        joint_torques: (..., joints) in N m, in the order of the robot's pose vector. Without a
            robot it equals `torque`.
    """

    position: Array
    velocity: Array
    torque: Array
    joint_torques: Array


class OrientationServo:
    """Computes the torque that rotates a child frame to a target orientation, by the shortest way.

    `kp`, `kv`, `max_torque` and `damping_ratio` may be arrays, for a batch of servos.

    Args:
        kp: The stiffness, in N m/rad.
        kv: The damping, in N m s/rad; by default 0.
        max_torque: Bounds the torque's norm, in N m, and keeps its direction.
        damping_ratio: In place of `kv`; 1 is critical damping.
        inertia: The load's, for `damping_ratio`, in kg m^2: a number or a 3x3 tensor.
        inputs: "rotvec" or "quat" to accept only that form of target; by default, either.
        input_range: (low, high), which a target is first clamped to. Each is a number, or one for
            each of the target's components.
        integrating: The target is the rate of change of `setpoint`, in rad/s.

    Raises:
        InputError: If an argument is out of range, or two contradict each other.
    """

    def __init__(
        self,
        kp: ArrayLike = 1.0,
        kv: ArrayLike | None = None,
        max_torque: ArrayLike | None = None,
        *,
        damping_ratio: ArrayLike | None = None,
        inertia: ArrayLike | None = None,
        inputs: str | None = None,
        input_range: tuple[ArrayLike, ArrayLike] | None = None,
        integrating: bool = False,
    ) -> None:
        if kv is not None and damping_ratio is not None:
            raise _error("give kv or damping_ratio, not both")
        if inertia is not None and damping_ratio is None:
            raise _error("inertia only turns damping_ratio into kv; give that too, or neither")
        if inputs is not None and inputs not in _INPUT_NAMES:
            raise _error(f'no inputs "{inputs}"; choose from {listing(_INPUT_NAMES)}')
        if integrating and inputs == "quat":
            raise _error('only a rotation vector can be integrated; use inputs="rotvec"')
        self._kp = _gain(kp, "kp")
        self._kv = _gain(0.0 if kv is None else kv, "kv")
        self._ratio = None if damping_ratio is None else _gain(damping_ratio, "damping_ratio")
        self._inertia = None if inertia is None else _mean_inertia(inertia)
        self._max_torque = _gain(np.inf if max_torque is None else max_torque, "max_torque", np.inf)
        self._inputs = "rotvec" if integrating else inputs
        self._range = None if input_range is None else _bounds(input_range)
        self._integrating = integrating
        self.reset()

    @property
    def kp(self) -> Array:
        """The stiffness, in N m/rad."""
        return self._kp

    @property
    def kv(self) -> Array:
        """The damping, in N m s/rad: as given, or 2 * damping_ratio * sqrt(kp * inertia)."""
        if self._ratio is None:
            return self._kv
        if self._inertia is None:
            raise _error("damping_ratio needs the load; give inertia=, or use between()")
        return np.asarray(2 * self._ratio * np.sqrt(self._kp * self._inertia))

    @property
    def input_names(self) -> tuple[str, ...]:
        """The names of a target's components, in their order."""
        return _INPUT_NAMES[self._inputs or "rotvec"]

    @property
    def neutral(self) -> Array:
        """The input after a reset: no rotation, or when integrating, no change."""
        return np.eye(4)[0] if self._inputs == "quat" else np.zeros(3)

    @property
    def setpoint(self) -> Array:
        """The integrating servo's target: (..., 3), never longer than pi."""
        return self._setpoint

    def reset(self, setpoint: ArrayLike = (0.0, 0.0, 0.0)) -> None:
        """Set the integrating servo's setpoint.

        Args:
            setpoint: A rotation vector (..., 3), in rad.
        """
        self._setpoint = frozen(_shortest(_vectors(setpoint, "setpoint", 3)))

    def torque(
        self,
        quat_wxyz: ArrayLike,
        target: ArrayLike,
        angular_velocity: ArrayLike,
        dt: float | None = None,
    ) -> Array:
        """Compute the torque (..., 3) in N m, in the child's frame. Leading axes broadcast.

        Args:
            quat_wxyz: (..., 4), the child's measured orientation in its parent.
            target: A rotation vector (..., 3) in rad, or a w-first quaternion (..., 4) of any
                scale or sign. A quaternion of zeros means no rotation.
            angular_velocity: (..., 3) in rad/s, in the child's frame.
            dt: Only for an integrating servo: the seconds until the next call.

        Raises:
            InputError: If a shape is wrong, or a number is not finite.
        """
        actual = _measured(quat_wxyz)
        velocity = _vectors(angular_velocity, "angular_velocity", 3)
        command = self._command(target)
        has_valid_dt = dt is not None and 0 <= dt < np.inf
        if not (has_valid_dt if self._integrating else dt is None):
            raise _error("give dt, in seconds from 0, to an integrating servo and to no other")
        if command.shape[-1] == 4:
            wanted = _scaled(command)
            is_zero = ~wanted.any(axis=-1)
            wanted[..., 0] = np.where(is_zero, 1.0, wanted[..., 0])
        else:
            rotvec = self._setpoint if self._integrating else command
            wanted = to_wxyz(rotvec_to_quat_xyzw(rotvec))
        try:
            torque = servo_law(self._kp, self.kv, actual, wanted, velocity)
            size = np.sqrt((torque * torque).sum(axis=-1))
            scale = np.minimum(1.0, self._max_torque / np.maximum(size, 1 / _LARGEST_GAIN))
            torque = torque * scale[..., None]
            if dt is not None:
                self.reset(self._setpoint + dt * command)
        except ValueError as problem:
            raise _error(f"the batch shapes differ ({problem}); make them agree") from problem
        return np.asarray(torque)

    def read(
        self,
        quat_wxyz: ArrayLike,
        target: ArrayLike,
        angular_velocity: ArrayLike,
        dt: float | None = None,
    ) -> ServoReading:
        """Compute the torque, and return it with the measured state as a `ServoReading`.

        Args:
            quat_wxyz, target, angular_velocity, dt: As for `torque`.
        """
        torque = self.torque(quat_wxyz, target, angular_velocity, dt)
        position = log(_measured(quat_wxyz))
        return ServoReading(position, frozen(angular_velocity), torque, torque)

    def between(self, robot: Robot, link: str, reference: str) -> LinkServo:
        """Make a copy of this servo that acts through a robot's joints, as a `LinkServo`.

        A damping ratio with no inertia takes it from the URDF, at the robot's neutral pose.

        Args:
            robot: The robot.
            link: The name of the link to rotate.
            reference: The name of the link that it rotates relative to.

        Raises:
            InputError: If no motor rotates the one link against the other.
        """
        pair = LinkPair(robot, link, reference)
        servo = copy(self)
        if self._ratio is not None and self._inertia is None:
            servo._inertia = pair.inertia(robot.neutral())
        return LinkServo(servo, pair)

    def _command(self, target: ArrayLike) -> Array:
        sizes = (3, 4) if self._inputs is None else (len(self.input_names),)
        command = _vectors(target, "target", *sizes)
        if self._range is None:
            return command
        if self._range.shape[1:] not in ((), command.shape[-1:]):
            count = self._range.shape[1]
            raise _error(f"input_range is for {count} inputs; give a target of as many")
        return np.asarray(np.clip(command, *self._range))


@dataclass(frozen=True, eq=False)
class LinkServo:
    """An orientation servo between two links, acting through the joints between them."""

    servo: OrientationServo
    pair: LinkPair

    def read(
        self,
        positions: ArrayLike,
        target: ArrayLike,
        velocities: ArrayLike,
        dt: float | None = None,
    ) -> ServoReading:
        """Compute the joint torques that rotate the link to the target.

        Args:
            positions, velocities: (..., joints), in the order of `robot.joint_names`.
            target, dt: As for `OrientationServo.torque`.

        Raises:
            InputError: If a shape is wrong, or a number is not finite.
        """
        count = len(self.pair.robot.joint_names)
        quat_wxyz, jacobian = self.pair.measure(_vectors(positions, "positions", count))
        omega = (jacobian @ _vectors(velocities, "velocities", count)[..., None])[..., 0]
        seen = self.servo.read(quat_wxyz, target, omega, dt)
        joint_torques = (seen.torque[..., None, :] @ jacobian)[..., 0, :]
        return ServoReading(seen.position, seen.velocity, seen.torque, joint_torques)


def _error(problem: str) -> InputError:
    return InputError(f"OrientationServo: {problem}")


def _numbers(values: ArrayLike, name: str) -> Array:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as problem:
        raise _error(f"{name} must be numbers ({problem})") from problem


def _vectors(values: ArrayLike, name: str, *sizes: int) -> Array:
    array = _numbers(values, name)
    if array.ndim == 0 or array.shape[-1] not in sizes:
        wanted = " or ".join(map(str, sizes))
        raise _error(f"{name} has shape {array.shape}; its last axis must have {wanted} numbers")
    if not np.isfinite(array).all():
        raise _error(f"{name} must be finite")
    return array


def _gain(values: ArrayLike, name: str, most: float = _LARGEST_GAIN) -> Array:
    array = frozen(_numbers(values, name))
    if not ((array >= 0) & (array <= most)).all():
        raise _error(f"{name} must be a number from 0 up, not {values!r}")
    return array


def _bounds(input_range: tuple[ArrayLike, ArrayLike]) -> Array:
    try:
        low, high = np.broadcast_arrays(*(_numbers(end, "input_range") for end in input_range))
        if low.shape in ((), (3,), (4,)) and (low <= high).all():
            return frozen([low, high])
    except (TypeError, ValueError):
        pass
    raise _error("input_range must be (low, high) with low <= high: numbers, or one for each input")


def _mean_inertia(inertia: ArrayLike) -> float:
    """Compute the harmonic mean of the principal moments, as MuJoCo takes it."""
    array = _numbers(inertia, "inertia")
    if array.shape in ((), (3, 3)) and np.isfinite(array).all():
        moments = np.linalg.eigvalsh(array if array.ndim else array * np.eye(3))
        if moments[0] > 0:
            return float(3 / (1 / moments).sum())
    raise _error("inertia must be a number above 0, or a positive definite 3x3 tensor")


def _scaled(quat: Array) -> Array:
    """Scale a quaternion so that its largest component is 1, and no product overflows."""
    largest = np.abs(quat).max(axis=-1, keepdims=True)
    return np.asarray(quat / np.where(largest == 0, 1.0, largest))


def _measured(quat_wxyz: ArrayLike) -> Array:
    quat = _vectors(quat_wxyz, "quat_wxyz", 4)
    if not quat.any(axis=-1).all():
        raise _error("quat_wxyz is zero, which is no orientation; identity is (1, 0, 0, 0)")
    return _scaled(quat)


def _shortest(rotvec: Array) -> Array:
    return quat_xyzw_to_rotvec(rotvec_to_quat_xyzw(rotvec))
