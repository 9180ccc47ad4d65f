"""One large move of a ball joint, under a servo for each axis and under the orientation servo."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...model.arrays import Array
from ...model.geometry.rotations import (
    matrix_to_rotvec,
    rotvec_to_matrix,
    rotvec_to_quat_xyzw,
    to_wxyz,
)
from ...model.servo.orientation import OrientationServo
from .model import mujoco

_KP, _KV, _INERTIA = 1.0, 0.2, 0.01  # critically damped
_SECONDS, _STEP = 2.5, 0.001
_AXES = ("1 0 0", "0 1 0", "0 0 1")


@dataclass(frozen=True, eq=False)
class Trial:
    """One servo's move: times in s, and the angles left and travelled in rad, each (steps,)."""

    times: Array
    remaining: Array
    travelled: Array


def run_trials(start: ArrayLike, target: ArrayLike) -> dict[str, Trial]:
    """Simulate each servo between two rotation vectors, with equal gains, by legend label."""
    rotvec = np.asarray(target, dtype=float)
    quat_wxyz = to_wxyz(rotvec_to_quat_xyzw(rotvec))
    return {
        "three servos, one per axis": _run(start, rotvec, None),
        "orientation servo, rotation vector": _run(start, rotvec, rotvec),
        "orientation servo, quaternion": _run(start, rotvec, quat_wxyz),
    }


def _run(start: ArrayLike, target: Array, command: Array | None) -> Trial:
    """Simulate the orientation servo or, with no command, one of MuJoCo's for each axis."""
    servos = [f'<position joint="ball" gear="{axis}" kp="{_KP}" kv="{_KV}"/>' for axis in _AXES]
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><option timestep="{_STEP}"/><worldbody><body><joint name="ball" type="ball"/>'
        f'<inertial pos="0 0 0" mass="1" diaginertia="{_INERTIA} {_INERTIA} {_INERTIA}"/></body>'
        f"</worldbody><actuator>{''.join(servos) * (command is None)}</actuator></mujoco>"
    )
    data, servo = mujoco.MjData(model), OrientationServo(_KP, _KV)
    data.qpos[:] = to_wxyz(rotvec_to_quat_xyzw(start))
    times = np.arange(0.0, _SECONDS, _STEP)
    rotations, speeds = np.empty((len(times), 3, 3)), np.empty(len(times))
    for step in range(len(times)):
        if command is None:
            data.ctrl[:] = target
        else:
            data.qfrc_applied[:] = servo.torque(data.qpos, command, data.qvel)
        speeds[step] = np.linalg.norm(data.qvel)
        mujoco.mj_step(model, data)
        rotations[step] = data.xmat[1].reshape(3, 3)
    remaining = np.linalg.norm(matrix_to_rotvec(rotvec_to_matrix(target).T @ rotations), axis=1)
    return Trial(times, remaining, np.cumsum(speeds) * _STEP)
