"""Give each limb of a built rig a handle, and Blender's IK to follow it.

Only bones, constraints and simple drivers are used, so the rig works without the extension and
with scripts disabled. A handle's rest pose is the stance, with the armature's axes.

IK moves a hidden copy of the limb, which the joints' bones then follow. Blender's IK limits must
include the rest pose. The copy rests in the stance, so it can keep any range, such as a
quadruped's knee's, which excludes the joint's zero.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from mathutils import Matrix

from ...model.arrays import Array
from ...model.geometry.transforms import invert, transform
from .drivers import make_plain
from .limbs import Role
from .shapes import widget
from .stance import LimbSetup

SWITCH = "IK"  # on a handle: 1 while it leads its limb, and 0 while the joints' keys do
STANCE_MARK = "pose2robo_stance"  # on a bone of the copy: its joint's position at rest, in rad
HANDLE_COLOUR = "THEME09"
_SWITCH_KEY = f'["{SWITCH}"]'
_MECHANISM = "Mechanism"
_MINOR_WEIGHT = 0.01  # the least that Blender allows
_SOLE_MARGIN = 1.2


class LimbHandle:
    """The bones of one limb's IK. It is made in Edit Mode, and finished by `constrain`.

    Args:
        armature: The armature object.
        setup: The limb.
        carriers: The name of the bone that carries each link.
        at_rest, in_stance: armature_from_link of each link, in scene units.
        scale: Scene units in a metre.
        length: Of a bone, in scene units.
        rides_body: Parent the handle to the limb's base. Otherwise it stays where it is put.
    """

    def __init__(
        self,
        armature: Any,
        setup: LimbSetup,
        carriers: dict[str, str],
        at_rest: dict[str, Array],
        in_stance: dict[str, Array],
        scale: float,
        length: float,
        *,
        rides_body: bool,
    ) -> None:
        self._armature = armature
        self._setup = setup
        limb = setup.limb
        end = in_stance[limb.link]
        placed = transform(np.eye(3), end[:3] @ [*(scale * limb.point), 1.0])
        self.floor = placed[2, 3] - scale * limb.radius
        self._footprint = None
        if limb.sole is not None:
            self._footprint = np.ptp(limb.sole @ end[:3, :3].T, axis=0) * scale / length

        base = limb.axes[0].joint.parent
        rest_from_stance = at_rest[base] @ invert(in_stance[base])
        parent = carriers[base]
        self._copies = {}
        for axis in limb.axes:
            link = axis.joint.child
            joint = armature.data.edit_bones[carriers[link]]
            moved = rest_from_stance @ in_stance[link] @ invert(at_rest[link])
            matrix = moved @ np.array(joint.matrix)
            parent = add_bone(armature, f"MCH-ik.{joint.name}", matrix, length, parent)
            self._copies[carriers[link]] = parent
        on_body = rest_from_stance @ placed
        # IK turns this bone freely about the axes that the limb lacks, such as a foot's roll. The
        # goal is then exactly reachable, and no other joint is bent to make up for that axis.
        self._pivot = add_bone(armature, f"MCH-pivot.{limb.link}", on_body, length, parent)
        self._tip = add_bone(armature, f"MCH-tip.{limb.link}", on_body, length, self._pivot, length)
        where, carrier = (on_body, carriers[base]) if rides_body else (placed, None)
        self._handle = add_bone(armature, f"IK.{limb.link}", where, length, carrier)

    def constrain(self, stance: Array) -> None:
        """Add the IK, outside Edit Mode. `stance` is the robot's pose vector."""
        setup = self._setup
        posed = self._armature.pose.bones
        tip = posed[self._tip]
        pivot = posed[self._pivot]
        handle = posed[self._handle]
        handle[SWITCH] = starts = 0.0 if setup.limb.role is Role.NECK else 1.0
        handle.id_properties_ui(SWITCH).update(
            min=0.0, max=1.0, default=starts, description="1: this handle leads. 0: the joints do"
        )
        handle.property_overridable_library_set(_SWITCH_KEY, True)
        for index, column in enumerate(setup.limb.columns):
            self._link_copy(index, float(stance[column]), handle)

        leads_rotation = not all(setup.free_axes)
        hide_mechanism(self._armature, [tip, pivot])
        _free_for_ik(tip, (False,) * 3)
        _free_for_ik(pivot, setup.free_axes if leads_rotation else (False,) * 3)
        solver = add_ik(tip, handle, len(setup.limb.axes) + 2)
        solver.use_rotation = leads_rotation
        if setup.limb.role is Role.NECK:  # where the head looks matters more than where it is
            solver.weight = _MINOR_WEIGHT
        _drive(solver.driver_add("influence"), "value", handle, _SWITCH_KEY)
        self._style(handle, leads_rotation)

    def _link_copy(self, index: int, stance: float, handle: Any) -> None:
        """Start one joint's copy from the joint's own value, and let the joint follow it in IK."""
        setup = self._setup
        names = list(self._copies.items())[index]
        joint, copy = (self._armature.pose.bones[name] for name in names)
        copy.rotation_mode = joint.rotation_mode
        copy.bone[STANCE_MARK] = stance
        hide_mechanism(self._armature, [copy])
        _free_for_ik(copy, (False, index < setup.led_joints, False))
        limit_ik(copy, setup.lower[index] - stance, setup.upper[index] - stance)
        limits = setup.limb.axes[index].limits
        value = "value"
        if limits.upper - limits.lower < math.tau:
            value = f"clamp(value, {limits.lower!r}, {limits.upper!r})"
        seed = copy.driver_add("rotation_euler", 1)
        _drive(seed, f"{value} - ({stance!r})", joint, ".rotation_euler[1]")
        follow = joint.constraints.new("COPY_TRANSFORMS")
        follow.name = "Follow IK"
        follow.target = self._armature
        follow.subtarget = copy.name
        _drive(follow.driver_add("influence"), "value > 0", handle, _SWITCH_KEY)

    def _style(self, handle: Any, leads_rotation: bool) -> None:
        handle.rotation_mode = "XYZ"
        handle.lock_rotation = (not leads_rotation,) * 3
        handle.lock_scale = (True,) * 3
        handle.color.palette = HANDLE_COLOUR
        handle.custom_shape = widget("handle")
        sizes = np.ones(3)
        if self._footprint is not None:
            sizes = _SOLE_MARGIN * self._footprint * [1, 1, 0]
        # A handle that leads nothing vanishes, so that nobody keys it in vain.
        for curve, size in zip(handle.driver_add("custom_shape_scale_xyz"), sizes, strict=True):
            _drive(curve, f"value * {size:.4f}", handle, _SWITCH_KEY)


def add_bone(
    armature: Any, name: str, matrix: Array, length: float, parent: str | None, back: float = 0.0
) -> str:
    """Add a bone that deforms nothing, in Edit Mode, and return the name that Blender gave it.

    Its head lies `back` before the origin of `matrix`, along Y.
    """
    edit_bones = armature.data.edit_bones
    bone = edit_bones.new(name)
    bone.tail = (0.0, length, 0.0)
    bone.matrix = Matrix(matrix @ transform(np.eye(3), [0.0, -back, 0.0]))
    bone.parent = edit_bones[parent] if parent else None
    bone.use_deform = False
    return str(bone.name)


def add_ik(tip: Any, target: Any, chain_count: int) -> Any:
    """Make a pose bone's tail follow the head of another, and return the constraint."""
    solver = tip.constraints.new("IK")
    solver.target = target.id_data
    solver.subtarget = target.name
    solver.chain_count = chain_count
    solver.use_stretch = False
    return solver


def hide_mechanism(armature: Any, bones: Sequence[Any]) -> None:
    """Lock pose bones that are not the animator's to move, and put them out of sight."""
    collections = armature.data.collections
    mechanism = collections.get(_MECHANISM) or collections.new(_MECHANISM)
    mechanism.is_visible = False
    for bone in bones:
        mechanism.assign(bone.bone)
        bone.rotation_mode = "XYZ" if bone.rotation_mode == "QUATERNION" else bone.rotation_mode
        bone.lock_location = bone.lock_rotation = bone.lock_scale = (True,) * 3


def limit_ik(bone: Any, lower: float, upper: float) -> None:
    """Confine IK on a pose bone's Y to a range in rad. Blender ends it at half a turn each way."""
    bone.use_ik_limit_y = bool(upper - lower < math.tau)
    bone.ik_min_y = lower
    bone.ik_max_y = upper


def _free_for_ik(bone: Any, axes: Sequence[bool]) -> None:
    bone.lock_ik_x, bone.lock_ik_y, bone.lock_ik_z = (not is_free for is_free in axes)


def _drive(curve: Any, expression: str, bone: Any, key: str) -> None:
    """Give a driver's curve an expression of `value`, which is a property of a pose bone."""
    variable = curve.driver.variables.new()
    variable.name = "value"
    variable.targets[0].id = bone.id_data
    variable.targets[0].data_path = bone.path_from_id() + key
    curve.driver.expression = expression
    make_plain(curve)
