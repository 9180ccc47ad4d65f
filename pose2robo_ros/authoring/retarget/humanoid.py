"""A robot seen as a humanoid: its limbs, the directions that follow a person's, its bounds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from ...formats.description.srdf import read_disabled_pairs
from ...model.arrays import Array
from ...model.errors import InputError, listing
from ...model.geometry.rotations import continuous_quats, matrix_to_quat_xyzw
from ...model.robot.limits import Limits, robot_limits
from ...model.robot.model import Robot
from .anatomy import SIDES, SITES
from .body_map import read_body_map
from .mechanism import Mechanism, Postures
from .robot_fingers import RobotFingers
from .robot_parts import END_PARTS, LIMB_PARTS, ZeroPose, find_parts, upright_from_root, zero_pose
from .shapes import Rod, Shapes
from .sites import Site, find_sites
from .vectors import FORWARD, LEFT, UP, cross, direction, length, perpendicular

if TYPE_CHECKING:
    from ...trajectory.collision.checker import CollisionChecker

_LEG_OVER_ARM = 1.6  # a person's, to give a robot without legs a size
_RELAXED_BEND = 0.3  # rad, of a knee or an elbow


@dataclass(frozen=True, eq=False)
class Limb:
    """An arm or a leg. Vectors are those of the zero pose, and so also in each body's own frame.

    Attributes:
        name: Such as `left_leg`.
        bodies, points: The hip, the knee and the ankle, as bodies and as points in their frames.
        base, end: The body that it hangs from, and the foot or the hand.
        hinge: The axis about which the knee bends.
        lower: The direction of the shin.
        columns: The joints from its base down to the knee, which aim its two segments.
    """

    name: str
    bodies: Array
    points: Array
    base: int
    end: int
    hinge: Array
    lower: Array
    columns: list[int]
    length: float

    @property
    def sites(self) -> list[int]:
        """Its two contact sites, as indices into `SITES`: its end, and its knee or elbow."""
        side, kind = self.name.split("_")
        _, middle, _, end = LIMB_PARTS[kind]
        return [SITES.index(f"{side}_{end}"), SITES.index(f"{side}_{middle}")]


class Humanoid:
    """A robot with its limbs found, ready for the fit. Raises InputError if it is no humanoid.

    `chosen`, `hold` and `srdf` are those of a body map.

    A segment joins points of two bodies, and an axis is fixed in one body. `directions` names the
    segments and then the axes. `size` is the length of a leg, which makes lengths comparable.
    `base_height` is that of the base above the floor, for a robot on wheels. Otherwise it is None.
    """

    def __init__(
        self,
        robot: Robot,
        limits: Limits,
        chosen: dict[str, str] | None = None,
        hold: dict[str, float] | None = None,
        srdf: str | None = None,
    ) -> None:
        self.robot = robot
        self._srdf = srdf
        self.hold = hold or {}
        zero = zero_pose(robot)
        self.parts = find_parts(robot, zero, chosen or {})
        ends = [name for part, name in self.parts.items() if part.endswith(END_PARTS)]
        if linked := [link for link in ends if robot.linkages_above(link)]:
            raise InputError(
                f"{robot.source}: closed linkages move {listing(linked)}, and retargeting needs "
                "open limbs; give a description of the robot with serial joints in their place"
            )
        self.all_limits = limits.select(robot.joint_names, robot.source)
        self.held = self._held_positions()
        locked = self.all_limits.upper - self.all_limits.lower < 1e-6
        self.mechanism = mechanism = Mechanism(
            robot,
            zero,
            upright_from_root(zero, self.parts),
            ends,
            self.held,
            [*self.hold, *np.array(robot.joint_names)[locked]],
            floats="left_foot" in self.parts,
        )
        if not mechanism.joint_names:
            raise InputError(f"{robot.source}: all its joints are held or locked; free some")
        self.limits = limits.select(mechanism.joint_names, robot.source)
        self.relaxed = np.clip(0.0, self.limits.lower, self.limits.upper)
        self.legs = self._limbs("leg", zero)
        self.arms = self._limbs("arm", zero)
        self.limbs = self.legs + self.arms
        self.size = self.legs[0].length if self.legs else _LEG_OVER_ARM * self.arms[0].length
        self.point_bodies = np.concatenate([limb.bodies for limb in self.limbs])
        self.points = np.concatenate([limb.points for limb in self.limbs])
        segments = self._segments()
        axes = self._axes()
        self.directions = (*segments, *axes)
        self.segments = np.array(list(segments.values()))  # as sums of `points`
        self.axis_bodies = np.array([body for body, _ in axes.values()])
        self.axis_vectors = np.array([vector for _, vector in axes.values()])
        bases = [set(mechanism.columns_to(limb.base)) for limb in self.limbs]
        self.trunk_columns = sorted(set().union(*bases))
        self.shapes = Shapes(
            robot,
            mechanism,
            self.size,
            feet=[leg.end for leg in self.legs],
            hands=[arm.end for arm in self.arms],
            rods=self._rods(),
            free_poses=np.array([np.clip(0.0, self.limits.lower, self.limits.upper), self.relaxed]),
            may_touch=read_disabled_pairs(srdf, robot) if srdf else (),
        )
        self.sites: dict[int, Site] = {}
        if self.legs:
            self.sites = find_sites(mechanism, self.shapes.hulls, self.limbs, self.size)
        self.base_height = None if self.legs else self._height_on_wheels()
        taken = {*mechanism.joint_names, *self.hold}
        self.fingers = RobotFingers(robot, zero, self.all_limits, self._palms(), taken)

    @cached_property
    def checker(self) -> CollisionChecker:
        """The collision check on the true shapes. Most clips never need it, so it is made late."""
        from ...trajectory.collision.checker import CollisionChecker

        return CollisionChecker(self.robot, self._srdf)

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The joints of a result. Wheels and the joints of a floating base are left out."""
        return tuple(
            name
            for name, endless in zip(
                self.robot.joint_names, self.all_limits.continuous, strict=True
            )
            if name in self.mechanism.joint_names
            or name in self.hold
            or not (endless or self.robot.axes[name].joint.kind in ("floating", "planar"))
        )

    def positions(self, joints: Array) -> Array:
        """Turn the mechanism's joints (frames, joints) into values of `joint_names`."""
        names = self.joint_names
        positions = np.tile([self.held[name] for name in names], (len(joints), 1))
        positions[:, [names.index(name) for name in self.mechanism.joint_names]] = joints
        return positions

    def root_poses(self, postures: Postures) -> Array | None:
        """Return the URDF's root link in the world (frames, 7), or None if there are no legs."""
        if not self.legs:
            return None
        rotations = postures.rotation @ self.mechanism.upright_from_root
        return np.hstack([postures.position, continuous_quats(matrix_to_quat_xyzw(rotations))])

    def bodies_of_limb(self, limb: Limb) -> Array:
        """Flag the bodies that share with the limb's end an axis that its base lacks."""
        moves = self.mechanism.moves
        return np.asarray(moves @ (moves[limb.end] - moves[limb.base]) > 0)

    def directions_of_limb(self, limb: Limb) -> list[int]:
        """List the rows of `directions` that belong to a limb, with its foot or hand."""
        prefixes = (limb.name, SITES[limb.sites[0]])
        return [row for row, name in enumerate(self.directions) if name.startswith(prefixes)]

    def _palms(self) -> dict[str, tuple[str, Array]]:
        """Return each hand's link, and the way that its palm faces in the root link's frame."""
        upright_from_root = self.mechanism.upright_from_root
        return {
            side: (self.parts[f"{side}_hand"], sign * arm.hinge @ upright_from_root)
            for side, sign, arm in zip(SIDES, (1.0, -1.0), self.arms, strict=False)
        }

    def _height_on_wheels(self) -> float | None:
        """Find the base's height above the floor. Without wheels it may be mounted anywhere."""
        hulls = self.shapes.hulls
        at_rest = self.mechanism.place_joints(self.relaxed[None])
        _, rows, points = hulls.lowest_points(at_rest, np.inf)
        wheels = [self._is_wheel(hulls.links[row]) for row in rows]
        return -float(points[wheels, 2].min()) if any(wheels) else None

    def _is_wheel(self, link: str) -> bool:
        """Tell a wheel by its name, since a wheel's joint is often fixed."""
        return "wheel" in link.lower() and self.mechanism.body_of_link[link] == 0

    def _held_positions(self) -> dict[str, float]:
        limits = self.all_limits
        neutral = np.clip(0.0, limits.lower, limits.upper)
        for name, position in self.hold.items():
            own = limits.select([name], "the map's hold")
            if not own.lower[0] <= position <= own.upper[0]:
                raise InputError(
                    f'the map holds "{name}" at {position:g}, outside its range of '
                    f"{own.lower[0]:g} to {own.upper[0]:g}; correct it"
                )
        return dict(zip(limits.joint_names, neutral.tolist(), strict=True)) | self.hold

    def _limbs(self, kind: str, zero: ZeroPose) -> list[Limb]:
        end_links = [self.parts.get(f"{side}_{LIMB_PARTS[kind][3]}", "") for side in SIDES]
        if not all(end_links):
            return []
        first, second = (self.robot.chain(link) for link in end_links)
        shared = [joint.child for joint in first if joint in second]
        base = self.mechanism.body_of_link[shared[-1]] if shared else 0
        return [self._limb(side, kind, base, zero) for side in SIDES]

    def _limb(self, side: str, kind: str, base: int, zero: ZeroPose) -> Limb:
        mechanism = self.mechanism
        *joints, end_link = (self.parts.get(f"{side}_{part}", "") for part in LIMB_PARTS[kind])
        end = mechanism.body_of_link[end_link]
        on_the_way = {
            axis.name
            for joint in self.robot.chain(end_link)
            for axis in self.robot.axes_of[joint.name]
        }
        for name in filter(None, joints):
            if name not in on_the_way:
                raise InputError(
                    f'{self.robot.source}: "{name}" does not lead to "{end_link}"; correct the '
                    f"{side} {kind} in the map"
                )
        bodies = [mechanism.body_of_axis[name] if name else end for name in joints]
        places = []
        for name in joints:
            link = self.robot.axes[name].joint.child if name else end_link
            places.append(mechanism.upright_from_link[link][:3, 3])
        if not joints[2]:  # no wrist: the segment ends where the limb does
            beyond = zero.beyond[zero.node_of_link[end_link]]
            places[2] = places[2] + mechanism.upright_from_root @ beyond
        upper, lower = np.diff(places, axis=0)
        if min(length(upper), length(lower)) < 1e-4:
            raise InputError(
                f"{self.robot.source}: is not a humanoid: its {side} {kind} has no two segments. "
                "Name its joints under `robot` in a `mapping=` file"
            )
        knee = self.robot.axes[joints[1]]
        axis = mechanism.upright_from_link[knee.joint.child][:3, :3] @ knee.direction
        hinge = self._bending_axis(knee.name, axis, upper, lower, kind)
        above = set(mechanism.columns_to(base))
        return Limb(
            f"{side}_{kind}",
            np.array(bodies),
            np.array(places) - mechanism.origins[bodies],
            base,
            end,
            hinge,
            direction(lower),
            [column for column in mechanism.columns_to(bodies[1]) if column not in above],
            float(length(upper) + length(lower)),
        )

    def _bending_axis(self, name: str, axis: Array, upper: Array, lower: Array, kind: str) -> Array:
        """Return the joint's axis, signed to the side with more room, and set its relaxed bend."""
        natural = axis @ cross(upper, -FORWARD if kind == "leg" else FORWARD)
        sign = -1.0 if natural < 0 else 1.0
        if name in self.mechanism.joint_names:
            column = self.mechanism.joint_names.index(name)
            low, high = self.limits.lower[column], self.limits.upper[column]
            upper, lower = perpendicular(upper, axis), perpendicular(lower, axis)
            straight = np.arctan2(cross(lower, upper) @ axis, lower @ upper)
            lopsided = min(high - straight, np.pi) - min(straight - low, np.pi)
            if abs(lopsided) > 2 * _RELAXED_BEND:
                sign = np.sign(lopsided)
            self.relaxed[column] = np.clip(straight + sign * _RELAXED_BEND, low, high)
        return np.asarray(sign * axis)

    def _segments(self) -> dict[str, Array]:
        hips, knees, ankles = (np.eye(len(self.points))[row::3] for row in range(3))
        segments = {}
        for row, limb in enumerate(self.limbs):
            segments[f"{limb.name}_upper"] = knees[row] - hips[row]
            segments[f"{limb.name}_lower"] = ankles[row] - knees[row]
        if self.legs and self.arms:
            segments["trunk"] = (hips[2] + hips[3] - hips[0] - hips[1]) / 2
        return segments

    def _axes(self) -> dict[str, tuple[int, Array]]:
        axes = {f"{limb.name}_hinge": (int(limb.bodies[1]), limb.hinge) for limb in self.limbs}
        for side, leg in zip(SIDES, self.legs, strict=False):
            axes[f"{side}_foot_up"] = (leg.end, UP)
            axes[f"{side}_foot_forward"] = (leg.end, FORWARD)
            axes["hips"] = (leg.base, LEFT)
        for side, arm in zip(SIDES, self.arms, strict=False):
            axes["shoulders"] = (arm.base, LEFT)
            if arm.end != arm.bodies[1]:
                axes[f"{side}_hand_along"] = (arm.end, arm.lower)
                axes[f"{side}_hand_normal"] = (arm.end, arm.hinge)
        if not (self.legs and self.arms):
            axes["trunk"] = (self.limbs[0].base, UP)
        if "head" in self.parts:
            head = self.mechanism.body_of_link[self.parts["head"]]
            axes["head_up"] = (head, UP)
            axes["head_forward"] = (head, FORWARD)
        return axes

    def _rods(self) -> list[Rod]:
        """Make stand-ins for the trunk and the limbs, should their shapes be missing."""
        origins = self.mechanism.origins
        rods = []
        for limb in self.limbs:
            hip, knee, ankle = limb.points + origins[limb.bodies]
            thigh = self.mechanism.parents[limb.bodies[1]]
            radius = 0.06 * limb.length
            rods.append(Rod(thigh, (2 * hip + knee) / 3, knee, radius))
            rods.append(Rod(int(limb.bodies[1]), knee, (knee + 4 * ankle) / 5, radius))
        if self.legs and self.arms:
            hips, shoulders = self._middle(self.legs), self._middle(self.arms)
            left, right = (origins[arm.bodies[0]] for arm in self.arms)
            width = float(length(left - right))
            rods.append(Rod(self.arms[0].base, (2 * hips + shoulders) / 3, shoulders, width / 4))
        return rods

    def _middle(self, pair: Sequence[Limb]) -> Array:
        places = [self.mechanism.origins[limb.bodies[0]] + limb.points[0] for limb in pair]
        return np.asarray(np.mean(places, axis=0))

    @property
    def mid_hip(self) -> Array:
        """The point between the hips, in the base's frame at the zero pose."""
        return self._middle(self.legs)

    @property
    def mid_shoulder(self) -> Array:
        """The point between the shoulders, in the base's frame at the zero pose."""
        return self._middle(self.arms)


def prepare_humanoid(
    robot: Robot, limits: Limits | None = None, mapping: str | PathLike[str] | None = None
) -> Humanoid:
    """Make a `Humanoid`, or reuse the last one, since reading meshes is slow. Raises InputError."""
    body_map = read_body_map(mapping)
    chosen = tuple(body_map.robot.items())
    return _prepared(robot, limits, chosen, tuple(body_map.hold.items()), body_map.srdf)


@lru_cache(maxsize=1)
def _prepared(
    robot: Robot,
    limits: Limits | None,
    chosen: tuple[tuple[str, str], ...],
    hold: tuple[tuple[str, float], ...],
    srdf: str | None,
) -> Humanoid:
    return Humanoid(robot, limits or robot_limits(robot), dict(chosen), dict(hold), srdf)
