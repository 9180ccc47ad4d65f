"""Choose the pose that a rig with IK handles starts in, and what each handle leads.

Blender's IK solves every frame afresh from the joints' own values. From a straight limb it may
bend either way, so each limb starts bent, and a knee is confined to one side of straight.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...authoring.ik.chain import Chain, ChainGoals
from ...authoring.ik.descent import descend, misses
from ...model.arrays import Array
from ...model.geometry.lines import Line
from ...model.geometry.rotations import rotvec_to_matrix, unit
from ...model.geometry.transforms import transform
from ...model.robot.kinematics import axis_lines, jacobian, link_poses
from ...model.robot.model import Robot
from ...model.robot.parts import Joint, Link
from .limbs import FULL_POSE_JOINTS, Limb, Role

_UP = np.array([0.0, 0.0, 1.0])
_AHEAD = np.array([1.0, -0.1, 0.0])  # +X; the -Y decides for a robot that faces that way
_OFF_STOPS = 0.3  # rad between an arm's joints and their limits
_ELBOW_BEND = 0.9  # rad, which leaves a tenth of the reach in hand
_WRIST_BEND = 0.6  # rad
_MIN_DEXTERITY = 0.02
_ANKLE_LEG_BEND = 0.6  # rad, of the knee in the stance
_POINT_LEG_BEND = 1.4  # rad: a leg with no ankle needs more room to step
_DRAWN_BENT = 0.5  # rad: a leg that the description bends this far keeps that pose
_MIN_KNEE_BEND = 0.005  # rad, which keeps Blender's solver off the singularity
_CROUCH_BENDS = np.linspace(0.6, 2.4, 10)  # rad, tried to see which side has more room
_CLEARLY_DEEPER = 2  # of those
_REACHED = 2e-3  # m or rad
_PARALLEL = 0.7  # the cosine between two axes that bend a limb in one plane
_MIN_LEVER = 0.05  # of a limb's length: joints with less do not move its end in that direction
_TIP = "pose2robo handle"


@dataclass(frozen=True, eq=False)
class LimbSetup:
    """What Blender's IK is to do with one limb.

    Attributes:
        limb: The limb.
        led_joints: How many of its joints the handle leads. Any further ones follow their keys.
        free_axes: For the handle's X, Y and Z, whether the limb cannot follow a rotation about it.
        lower, upper: (joints,), the range that IK may use, in rad.
    """

    limb: Limb
    led_joints: int
    free_axes: tuple[bool, ...]
    lower: Array
    upper: Array


class _Knee(NamedTuple):
    """The joint that folds a limb, at the description's zero.

    Attributes:
        place: Its index in the limb.
        straight: Its position in rad when the limb is longest.
        thigh, shin: (3,), from the hip to it, and from it to the ankle.
        axis: Its direction.
    """

    place: int
    straight: float
    thigh: Array
    shin: Array
    axis: Array
    has_ankle: bool

    def lift(self, bend: float) -> Array:
        """Return how far the ankle moves towards the hip when the knee is bent by `bend`."""
        hinge = Line(np.zeros(3), self.axis)
        drawn = hinge.across(self.thigh + self.shin)
        bent = hinge.across(self.thigh + hinge.spin(self.shin, np.array(self.straight + bend)))
        return np.asarray(unit(drawn) * np.linalg.norm(bent) - drawn)

    @property
    def forward_side(self) -> int:
        """The sign of a bend that pushes the knee forwards."""
        return -1 if np.cross(self.axis, self.shin) @ _AHEAD > 0 else 1


def plan_stance(
    tree: Robot, limbs: list[Limb], neutral: Array, knees: str = "AUTO"
) -> tuple[Array, list[LimbSetup]]:
    """Bend the limbs of a neutral pose vector, with the soles flat.

    Args:
        tree: The robot's `rig_tree`.
        limbs: Its limbs.
        neutral: The pose vector for all other joints.
        knees: "FORWARD", "BACKWARD", or "AUTO" for the side that lets the robot crouch deeper.

    Returns:
        The pose vector, and each limb's setup.
    """
    pose = neutral.copy()
    is_biped = sum(limb.role is Role.LEG for limb in limbs) <= 2
    setups = []
    for limb in limbs:
        planner = _LimbPlanner(tree, limb, neutral)
        if limb.role is Role.LEG:
            planner.bend_knee(knees, is_biped)
        elif limb.role is Role.ARM:
            planner.bend_elbow()
        pose[limb.columns] = planner.pose[limb.columns]
        setups.append(planner.setup())
    return pose, setups


class _LimbPlanner:
    def __init__(self, tree: Robot, limb: Limb, neutral: Array) -> None:
        tip = Joint(_TIP, "fixed", limb.link, _TIP, transform(np.eye(3), limb.point), _UP)
        links = [*tree.links.values(), Link(_TIP)]
        self._robot = Robot(tree.name, links, [*tree.joints.values(), tip])
        self._limb = limb
        self._lower = np.array([axis.limits.lower for axis in limb.axes])
        self._upper = np.array([axis.limits.upper for axis in limb.axes])
        self.pose = neutral.copy()

        zero = neutral.copy()
        zero[limb.columns] = 0.0
        at_zero = link_poses(self._robot, zero)
        matrices = dict(zip(self._robot.link_names, at_zero.matrices()[0], strict=True))
        self._tip = matrices[_TIP]
        self._length = limb.length(matrices)
        lines = axis_lines(self._robot, zero, at_zero)
        hinges = [Line(*(part[0] for part in lines[axis.name])) for axis in limb.axes]
        self._knee = _find_knee(hinges, self._tip[:3, 3])

    def bend_elbow(self) -> None:
        """Take an arm off its stops, and out of the straight pose."""
        margin = np.minimum(_OFF_STOPS, (self._upper - self._lower) / 4)
        lower = self._lower + margin
        upper = self._upper - margin
        values = np.clip(0.0, lower, upper)
        elbow = self._knee
        if abs(values[elbow.place] - elbow.straight) < _ELBOW_BEND:
            # Up, away from the table, or else forwards; unless the limits decide.
            side = 1 if np.cross(elbow.axis, elbow.shin) @ (10 * _UP + _AHEAD) > 0 else -1
            bent = elbow.straight + side * _ELBOW_BEND * np.array([1, -1])
            allowed = np.clip(bent, lower[elbow.place], upper[elbow.place])
            values[elbow.place] = max(
                allowed, key=lambda each: round(abs(each - elbow.straight), 3)
            )
        columns = self._limb.columns
        self.pose[columns] = np.clip(values, lower, upper)
        if len(columns) < FULL_POSE_JOINTS:
            return
        # Many wrists are singular at zero too.
        for column, low, high in zip(columns[::-1], lower[::-1], upper[::-1], strict=True):
            for bend in (_WRIST_BEND, -_WRIST_BEND):
                bent = self.pose.copy()
                bent[column] = np.clip(bent[column] + bend, low, high)
                now = self._dexterity(self.pose)
                if now < _MIN_DEXTERITY and self._dexterity(bent) > 2 * now + _MIN_DEXTERITY / 4:
                    self.pose = bent

    def _rates(self, pose: Array) -> Array:
        """Compute the Jacobian (6, joints) of the limb's end, with lengths in limb lengths."""
        rates = jacobian(self._robot, pose, _TIP)[0][:, self._limb.columns]
        return np.asarray(np.vstack([rates[:3] / self._length, rates[3:]]))

    def _dexterity(self, pose: Array) -> float:
        """Measure how far a pose is from a singularity: the Jacobian's least singular value."""
        return float(np.linalg.svd(self._rates(pose), compute_uv=False)[-1])

    def bend_knee(self, knees: str, is_biped: bool) -> None:
        """Stand on a bent leg, with the foot where it is drawn, and keep the knee on that side."""
        knee = self._knee
        side = self._knee_side(knees, is_biped)
        bend = _ANKLE_LEG_BEND if knee.has_ankle else _POINT_LEG_BEND
        if self._drawn_side() == side:
            bend = abs(knee.straight)
        self.pose[self._limb.columns] = self._crouch(side, np.array([bend]))[0][0]
        self._lower, self._upper = self._range_on(side)

    def _drawn_side(self) -> int:
        """Return the side to which the description clearly bends the knee, or else 0."""
        index, straight = self._knee[:2]
        is_allowed = self._lower[index] <= 0 <= self._upper[index]
        return int(np.sign(-straight)) if is_allowed and abs(straight) > _DRAWN_BENT else 0

    def _knee_side(self, knees: str, is_biped: bool) -> int:
        forward = self._knee.forward_side
        depth = {side: int(self._crouch(side, _CROUCH_BENDS)[1].sum()) for side in (-1, 1)}
        if knees != "AUTO":
            asked = forward if knees == "FORWARD" else -forward
            return asked if depth[asked] or not depth[-asked] else -asked
        usual = self._drawn_side() or (forward if is_biped else -forward)
        has_no_room = depth[-usual] and not depth[usual]
        return -usual if has_no_room or depth[-usual] >= depth[usual] + _CLEARLY_DEEPER else usual

    def _range_on(self, side: int) -> tuple[Array, Array]:
        lower = self._lower.copy()
        upper = self._upper.copy()
        index, straight = self._knee[:2]
        edge = np.clip(straight + side * _MIN_KNEE_BEND, lower[index], upper[index])
        (lower if side > 0 else upper)[index] = edge
        return lower, upper

    def _crouch(self, side: int, bends: Array) -> tuple[Array, Array]:
        """Lift the flat foot until the knee has each bend. Returns the joints, and which did it."""
        knee = self._knee
        chain = Chain(self._robot, [_TIP], [knee.has_ankle], self._limb.columns)
        positions = self._tip[:3, 3] + np.array([knee.lift(bend) for bend in bends])
        rotations = np.tile(self._flat_rotation(), (len(bends), 1, 1, 1))
        offsets = chain.offsets(np.tile(self.pose, (len(bends), 1)))
        starts = np.zeros((len(bends), len(self._limb.axes)))
        starts[:, knee.place] = knee.straight + side * bends
        goals = ChainGoals(positions[:, None], rotations, offsets)
        poses, errors = descend(chain, goals, starts, self._range_on(side))
        return poses, misses(errors) < _REACHED

    def _flat_rotation(self) -> Array:
        """Return the foot's rotation as drawn, tilted by as little as makes its sole level."""
        drawn = self._tip[:3, :3]
        if self._limb.normal is None:
            return np.asarray(drawn)
        about = np.cross(drawn @ self._limb.normal, _UP)
        sine = np.linalg.norm(about)
        return np.asarray(rotvec_to_matrix(about * np.arcsin(sine) / max(sine, 1e-12)) @ drawn)

    def setup(self) -> LimbSetup:
        """Decide, in the present pose, what the limb can follow of its handle."""
        limb = self._limb
        moves, rotations = np.split(self._rates(self.pose), 2)
        led_joints = len(limb.axes)
        free_axes: tuple[bool, ...] = (False,) * 3
        if limb.role is Role.LEG:
            free_axes = _free_axes(moves, rotations) if self._knee.has_ankle else (True,) * 3
        elif limb.role is Role.ARM and led_joints < FULL_POSE_JOINTS:
            free_axes = (True,) * 3
            led_joints = next(
                (count for count in range(3, led_joints) if _rank(moves[:, :count]) == 3),
                led_joints,
            )
        return LimbSetup(limb, led_joints, free_axes, self._lower, self._upper)


def _find_knee(hinges: list[Line], tip: Array) -> _Knee:
    """Find the joint with the longest levers to both ends, and the hip and ankle in its plane."""

    def shorter_lever(index: int) -> float:
        return min(hinges[index].distance(hinges[0].point), hinges[index].distance(tip))

    index = max(range(len(hinges)), key=shorter_lever)
    knee = hinges[index]
    in_plane = [abs(hinge.direction @ knee.direction) > _PARALLEL for hinge in hinges]
    hips = [hinges[other].point for other in range(index) if in_plane[other]]
    ankles = [hinges[other].point for other in range(index + 1, len(hinges)) if in_plane[other]]
    thigh = knee.point - (hips[-1] if hips else hinges[0].point)
    shin = (ankles[0] if ankles else tip) - knee.point
    return _Knee(index, float(knee.angle(shin, thigh)), thigh, shin, knee.direction, bool(ankles))


def _rank(moves: Array) -> int:
    return int(np.linalg.matrix_rank(moves, _MIN_LEVER))


def _free_axes(moves: Array, rotations: Array) -> tuple[bool, ...]:
    """Find the axes about which a foot cannot rotate while its sole stays in place.

    Both arguments are (3, joints), of the Jacobian. A leg of five joints usually lacks roll.
    """
    in_place = np.linalg.svd(moves)[2][_rank(moves) :].T
    possible, sizes, _ = np.linalg.svd(rotations @ in_place)
    count = int((sizes > _MIN_LEVER).sum())
    followed = np.argsort(-np.linalg.norm(possible[:, :count], axis=1))[:count]
    return tuple(axis not in followed for axis in range(3))
