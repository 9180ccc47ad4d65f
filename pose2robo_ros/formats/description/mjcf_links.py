"""The bodies, joints and shapes of a compiled MuJoCo model, as a URDF's links and joints.

A URDF has one joint above each link, at the link's origin. A body may have several, anywhere. So
links with no mass are put between them, and each body's own link keeps the body's frame.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import quat_xyzw_to_matrix, rotvec_to_matrix, to_xyzw
from ...model.geometry.transforms import invert, transform
from .xml_text import element, origin

# The values of MuJoCo's mjtJoint and mjtGeom.
FREE, BALL, SLIDE, HINGE = range(4)
_SPHERE, _CAPSULE, _ELLIPSOID, _CYLINDER, _BOX, _MESH, _SDF = range(2, 9)
WORLD = 0
_BALL_AXES = {"yaw": (0, 0, 1), "pitch": (0, 1, 0), "roll": (1, 0, 0)}  # as a spherical joint's
_SHOWN_GROUPS = 3  # MuJoCo's viewer hides the geoms of this group and above
_MESH_SUFFIXES = (".stl", ".obj")
_DEFAULT_RGBA = (0.5, 0.5, 0.5, 1.0)  # a geom of this colour takes its material's


class JointExtras(NamedTuple):
    """What actuators and equalities add to a joint: its effort limit (0: none) and a <mimic>."""

    effort: float
    mimic: list[str]


def placement(position: Array, quat_wxyz: Array) -> Array:
    """Convert MuJoCo's `pos` and `quat` to a transform (4, 4)."""
    return transform(quat_xyzw_to_matrix(to_xyzw(quat_wxyz)), position)


class Links:
    """The robot within a model, which may also hold a floor, furniture and loose objects.

    Attributes:
        link_of: The link's name for each of the robot's bodies, by id.
        axes_of: The names of the URDF's joints for each of the robot's joints, by id.
    """

    def __init__(self, model: Any, meshes: list[tuple[Path | None, Any]], source: str) -> None:
        self._model = model
        self._meshes = meshes
        self.source = source
        self._link_names = {model.body(body).name for body in range(1, model.nbody)}
        self._joint_names = {model.joint(joint).name for joint in range(model.njnt)}
        self.link_of = {
            body: (body and model.body(body).name) or self._new_link(f"body_{body}" if body else "")
            for body in self._robot_bodies()
        }
        self.root = min(self.link_of)
        self.axes_of: dict[int, list[str]] = {}
        for joint in range(model.njnt):
            body = int(model.jnt_bodyid[joint])
            if body in self.link_of and model.jnt_type[joint] != FREE:
                name = model.joint(joint).name or self._new_joint(f"{self.link_of[body]}_joint")
                self.axes_of[joint] = [name]
                if model.jnt_type[joint] == BALL:
                    self.axes_of[joint] = [self._new_joint(f"{name}/{part}") for part in _BALL_AXES]

    def _robot_bodies(self) -> list[int]:
        """Choose the tree with the most joints. If it is fixed, other fixed trees belong to it."""
        model = self._model
        is_free = model.jnt_type == FREE
        tops = model.body_rootid[model.jnt_bodyid]
        counts = np.bincount(tops[~is_free], minlength=model.nbody)
        if not counts.any():
            raise InputError(
                f"{self.source}: no body has a hinge, a slide or a ball joint; "
                "give the file that holds the robot, or the scene that includes it"
            )
        main = int(counts.argmax())
        chosen = [main]
        if main not in tops[is_free]:
            chosen = [top for top in np.flatnonzero(counts).tolist() if top not in tops[is_free]]
            is_at_origin = np.allclose(self._parent_from_body(main), np.eye(4), rtol=0, atol=1e-12)
            if len(chosen) > 1 or model.body_jntnum[main] or not is_at_origin:
                chosen.append(WORLD)
        return [body for body in range(model.nbody) if model.body_rootid[body] in chosen]

    def _new_link(self, name: str) -> str:
        return _unused(name or "world", self._link_names)

    def _new_joint(self, name: str) -> str:
        return _unused(name, self._joint_names)

    def _parent_from_body(self, body: int) -> Array:
        return placement(self._model.body_pos[body], self._model.body_quat[body])

    def elements(self, extras: Callable[[int], JointExtras]) -> Iterator[str]:
        """Write every <link> and <joint>. The joints keep MuJoCo's order."""
        model = self._model
        for body, link in self.link_of.items():
            yield element("link", self._contents(body), name=link)
            if body != self.root:
                yield from self._joints_above(body, extras)
            for site in np.flatnonzero(model.site_bodyid == body):
                if name := model.site(site).name:
                    frame = self._new_link(f"{name}_site" if name in self._link_names else name)
                    yield element("link", name=frame)
                    at = placement(model.site_pos[site], model.site_quat[site])
                    yield self._fixed_joint(link, frame, at)

    def _fixed_joint(self, parent: str, child: str, parent_from_child: Array) -> str:
        name = self._new_joint(f"{child}_frame")
        return element("joint", _ends(parent, child, parent_from_child), name=name, type="fixed")

    def _joints_above(self, body: int, extras: Callable[[int], JointExtras]) -> Iterator[str]:
        model = self._model
        parent = self.link_of[int(model.body_parentid[body])]
        link = self.link_of[body]
        parent_from_body = self._parent_from_body(body)
        joints = np.flatnonzero(model.jnt_bodyid == body).tolist()
        for joint in joints:
            body_from_joint = transform(np.eye(3), model.jnt_pos[joint])
            parent_from_joint: Array = (
                parent_from_body @ body_from_joint @ self._undo_reference(joint)
            )
            directions = [model.jnt_axis[joint]]
            if model.jnt_type[joint] == BALL:
                directions = list(_BALL_AXES.values())
            for name, direction in zip(self.axes_of[joint], directions, strict=True):
                child = link
                if name != self.axes_of[joints[-1]][-1] or model.jnt_pos[joint].any():
                    child = self._new_link(f"{name}_link")
                    yield element("link", name=child)
                parts = [*_ends(parent, child, parent_from_joint), element("axis", xyz=direction)]
                yield self._movable_joint(joint, name, parts, extras(joint))
                parent = child
                parent_from_joint = np.eye(4)
            parent_from_body = invert(body_from_joint)
        if parent != link:
            yield self._fixed_joint(parent, link, parent_from_body)

    def _undo_reference(self, joint: int) -> Array:
        """Compute the motion from the pose as drawn, where a joint is at `ref`, to its zero."""
        model = self._model
        back = -model.qpos0[model.jnt_qposadr[joint]] * model.jnt_axis[joint]
        if model.jnt_type[joint] == HINGE:
            return transform(rotvec_to_matrix(back), np.zeros(3))
        if model.jnt_type[joint] == SLIDE:
            return transform(np.eye(3), back)
        return np.eye(4)

    def _movable_joint(self, joint: int, name: str, parts: list[str], extras: JointExtras) -> str:
        model = self._model
        kind = "continuous"
        lower = upper = None
        if model.jnt_limited[joint]:
            kind = "revolute"
            lower, upper = model.jnt_range[joint]
            if model.jnt_type[joint] == BALL:  # its range is the largest angle of rotation
                lower = -upper
        if model.jnt_type[joint] == SLIDE:
            kind = "prismatic"
            if lower is None:
                lower, upper = -np.inf, np.inf
        dof = model.jnt_dofadr[joint]
        # MJCF has no velocity limit, and a URDF writes 0 for one that is unknown.
        limit = element("limit", lower=lower, upper=upper, effort=extras.effort, velocity=0)
        dynamics = element(
            "dynamics",
            damping=model.dof_damping[dof],
            friction=model.dof_frictionloss[dof],
            armature=model.dof_armature[dof],
        )
        return element("joint", [*parts, limit, dynamics, *extras.mimic], name=name, type=kind)

    def _contents(self, body: int) -> Iterator[str]:
        """Write a body's inertia and shapes. The world's are the scene, and not the robot."""
        model = self._model
        if body == WORLD:
            return
        if model.body_mass[body] > 0:
            moments = dict(zip(("ixx", "iyy", "izz"), model.body_inertia[body], strict=True))
            parts = [
                origin(placement(model.body_ipos[body], model.body_iquat[body])),
                element("mass", value=model.body_mass[body]),
                element("inertia", ixy=0, ixz=0, iyz=0, **moments),
            ]
            yield element("inertial", parts)
        for geom in np.flatnonzero(model.geom_bodyid == body):
            is_paired = geom in model.pair_geom1 or geom in model.pair_geom2
            collides = model.geom_contype[geom] or model.geom_conaffinity[geom] or is_paired
            for link_from_shape, form in self._forms(geom):
                shape = [origin(link_from_shape), element("geometry", [form])]
                if model.geom_group[geom] < _SHOWN_GROUPS:
                    yield element("visual", [*shape, self._material(geom)])
                if collides:
                    yield element("collision", shape)

    def _material(self, geom: int) -> str:
        model = self._model
        rgba = model.geom_rgba[geom]
        if model.geom_matid[geom] >= 0 and np.allclose(rgba, _DEFAULT_RGBA):
            rgba = model.mat_rgba[model.geom_matid[geom]]
        name = "rgba_" + "".join(f"{round(255 * part):02x}" for part in rgba.tolist())
        return element("material", [element("color", rgba=rgba.astype(float).round(4))], name=name)

    def _forms(self, geom: int) -> Iterator[tuple[Array, str]]:
        """Express a geom in the shapes that ROS knows, each with its place in the link."""
        model = self._model
        kind = model.geom_type[geom]
        size = model.geom_size[geom]
        link_from_geom = placement(model.geom_pos[geom], model.geom_quat[geom])
        if kind in (_MESH, _SDF):
            mesh = model.geom_dataid[geom]
            file, scale = self._meshes[mesh]
            if file is not None and file.suffix.lower() in _MESH_SUFFIXES:
                # MuJoCo has moved the mesh onto its principal axes, and the geom along with it.
                file_from_geom = placement(model.mesh_pos[mesh], model.mesh_quat[mesh])
                form = element("mesh", filename=file.as_uri(), scale=scale)
                yield link_from_geom @ invert(file_from_geom), form
            else:
                centre, half_size = model.geom_aabb[geom].reshape(2, 3)
                box = element("box", size=2 * half_size)
                yield link_from_geom @ transform(np.eye(3), centre), box
        elif kind == _BOX:
            yield link_from_geom, element("box", size=2 * size)
        elif kind == _SPHERE:
            yield link_from_geom, element("sphere", radius=size[0])
        elif kind == _CYLINDER:
            yield link_from_geom, element("cylinder", radius=size[0], length=2 * size[1])
        elif kind == _CAPSULE:
            yield from _capsule(link_from_geom, size[0], size[1])
        elif kind == _ELLIPSOID:  # as the smallest capsule around it
            _, middle, longest = np.sort(size)
            along_longest = transform(np.roll(np.eye(3), int(size.argmax()) + 1, 0), np.zeros(3))
            yield from _capsule(link_from_geom @ along_longest, middle, longest - middle)


def _capsule(
    link_from_centre: Array, radius: float, half_length: float
) -> Iterator[tuple[Array, str]]:
    """Build a capsule along Z from a cylinder and two spheres, since RViz knows no capsule."""
    if half_length:
        yield link_from_centre, element("cylinder", radius=radius, length=2 * half_length)
    for end in sorted({-half_length, half_length}):
        yield link_from_centre @ transform(np.eye(3), (0, 0, end)), element("sphere", radius=radius)


def _ends(parent: str, child: str, parent_from_child: Array) -> list[str]:
    return [element("parent", link=parent), element("child", link=child), origin(parent_from_child)]


def _unused(name: str, taken: set[str]) -> str:
    """Lengthen a name until it is not among `taken`, and add it there."""
    while name in taken:
        name += "_"
    taken.add(name)
    return name
