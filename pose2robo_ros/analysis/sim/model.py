"""A MuJoCo model of a `Robot`: a body for each link, and a hinge or a slide for each axis."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...formats.description.mjcf import silenced_mujoco
from ...model.arrays import Array
from ...model.errors import InputError, MissingDependencyError, needs
from ...model.geometry.rotations import matrix_to_quat_xyzw, to_wxyz
from ...model.robot.dynamics import GRAVITY
from ...model.robot.inertia import Inertias, has_mass
from ...model.robot.model import Robot
from ...model.robot.parts import Inertial

with needs("physics", "physics"):
    import mujoco

__all__ = ["Model", "ModelBuilder", "has_mass", "mujoco", "placement", "quietly"]

if tuple(map(int, mujoco.__version__.split(".")[:2])) < (3, 15):
    raise MissingDependencyError(
        f"physics needs MuJoCo 3.15 or later, not {mujoco.__version__}; run: pip install -U mujoco"
    )

# MuJoCo refuses a moving body with no mass, so those get too little to notice.
_MIN_MASS = 1e-9
_MIN_INERTIA = 1e-12
_MIN_ARMATURE = 1e-6


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the warnings of MuJoCo and NumPy, which a simulation that diverges would set off."""
    with silenced_mujoco(), np.errstate(invalid="ignore", over="ignore"):
        yield


def placement(matrix: Array) -> dict[str, Array]:
    """Convert a (4, 4) transform to MuJoCo's `pos` and `quat`."""
    return {"pos": matrix[:3, 3], "quat": to_wxyz(matrix_to_quat_xyzw(matrix[:3, :3]))}


class ModelBuilder:
    """An `MjSpec` of the bare mechanism, to add shapes or servos to before it is compiled.

    With `free_root`, the root link floats; otherwise it is fixed to the world.

    Attributes:
        bodies, joints: The spec's elements, by the names of links and of axes.
    """

    def __init__(self, robot: Robot, *, free_root: bool) -> None:
        self.robot = robot
        self.spec = mujoco.MjSpec()
        self.spec.compiler.degree = False
        self.spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
        self.spec.option.gravity = (0.0, 0.0, -GRAVITY)
        self.bodies = {robot.root: self.spec.worldbody.add_body()}
        self.joints: dict[str, Any] = {}
        if free_root:
            self.bodies[robot.root].add_joint(
                type=mujoco.mjtJoint.mjJNT_FREE, armature=_MIN_ARMATURE
            )
        inertias = Inertias(robot).usable
        for name in robot.links:
            if joint := robot.joint_above.get(name):
                parent = self.bodies[joint.parent]
                self.bodies[name] = parent.add_body(**placement(joint.parent_from_joint))
                for axis in robot.axes_of[joint.name]:
                    kinds = mujoco.mjtJoint
                    self.joints[axis.name] = self.bodies[name].add_joint(
                        name=f"axis {len(self.joints)}",
                        type=kinds.mjJNT_SLIDE if axis.slides else kinds.mjJNT_HINGE,
                        axis=axis.direction,
                        armature=_MIN_ARMATURE,
                    )
            self.bodies[name].name = f"link {len(self.bodies)}"
            _set_inertia(self.bodies[name], inertias.get(name))

    def compile(self) -> Model:
        """Compile the model. Raises InputError if MuJoCo refuses it."""
        try:
            return Model(self, self.spec.compile())
        except ValueError as error:
            problem = " ".join(str(error).split())
            raise InputError(
                f"{self.robot.source}: MuJoCo cannot build this robot ({problem}); correct the URDF"
            ) from error


class Model:
    """A compiled model with its `MjData`.

    Attributes:
        body_ids: By link name.
        dofs, places: Where each of `robot.axes` is in qvel and in qpos.
        coupling: (dofs, joints): takes the pose vector's rates to qvel; its transpose brings
            MuJoCo's forces back, each mimic joint's onto its leader.
    """

    def __init__(self, builder: ModelBuilder, model: Any) -> None:
        self.robot = builder.robot
        self.model = model
        self.data = mujoco.MjData(model)
        self.body_ids = {name: int(body.id) for name, body in builder.bodies.items()}
        ids = [builder.joints[name].id for name in self.robot.axes]
        self.dofs = model.jnt_dofadr[ids]
        self.places = model.jnt_qposadr[ids]
        self.coupling = np.zeros((model.nv, len(self.robot.joint_names)))
        for dof, axis in zip(self.dofs, self.robot.axes.values(), strict=True):
            self.coupling[dof, axis.column] = axis.multiplier

    def qpos(self, poses: Array, root: Array | None = None) -> Array:
        """Convert pose vectors (..., joints) and root poses (..., 7) to MuJoCo's (..., nq)."""
        result = np.tile(self.model.qpos0, (*poses.shape[:-1], 1))
        result[..., self.places] = self.robot.axis_values(poses)
        if root is not None:
            result[..., :3] = root[..., :3]
            result[..., 3:7] = to_wxyz(root[..., 3:])
        return result


def _set_inertia(body: Any, inertial: Inertial | None) -> None:
    """Set a body's mass and principal moments, in which MuJoCo allows no rounding error."""
    body.explicitinertial = True
    if inertial is None:
        inertial = Inertial(_MIN_MASS, np.eye(4), np.zeros((3, 3)))
    moments, axes = np.linalg.eigh(inertial.inertia)
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    moments = np.maximum(moments, _MIN_INERTIA)
    moments[:2] += max(0.0, moments[2] * (1 + 1e-12) - moments[:2].sum()) / 2
    link_from_axes = inertial.link_from_centre.copy()
    link_from_axes[:3, :3] = link_from_axes[:3, :3] @ axes
    body.mass = max(inertial.mass, _MIN_MASS)
    body.inertia = moments
    body.ipos, body.iquat = placement(link_from_axes).values()
