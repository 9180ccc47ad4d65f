"""Recognise a free-standing legged robot, and find its legs and soles."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ...formats.description.solids import hull_points, load_solids
from ...model.arrays import Array
from ...model.errors import listing
from ...model.robot.inertia import Inertias
from ...model.robot.kinematics import LinkPoses, link_poses
from ...model.robot.model import Robot
from ...model.robot.parts import Joint

Hulls = Mapping[str, tuple[Array, Array]]  # by link: points (n, 3) in its frame, and radii (n,)

_TOUCHING = 0.01  # of the centre of mass's height: what is nearer to the floor bears weight
_FOOT_ZONE = 0.05  # of the robot's height: a limb that ends this low has a foot
_MIN_LEG_JOINTS = 2  # with end stops, which a wheel and its steering lack
_MIN_SOLE_WIDTH = 0.05  # of the centre of mass's height: a narrower foot is a point
_SOLE_FLATNESS = 0.003  # of the same height
_MIN_SOLE_COSINE = 0.7  # a sole faces within 45 degrees of down at rest
_ARM_WORDS = re.compile(r"hand|finger|thumb|grip|wrist|elbow|caster", re.IGNORECASE)
_LEG_WORDS = re.compile(r"leg|foot|toe|ankle|knee|hip|thigh|calf|shin|sole", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Leg:
    """One limb that the robot stands on.

    Attributes:
        foot: The link that touches the floor.
        links: All that the leg's own joints move.
        joints: The driven joints between the body and the foot.
        sole: (n, 3), in the foot's frame: a flat sole's points, or the one tip of a round foot.
        normal: (3,), in the foot's frame: up when the sole is flat. None for a round foot.
    """

    foot: str
    links: tuple[str, ...]
    joints: tuple[str, ...]
    sole: Array
    normal: Array | None


class LeggedBody:
    """A robot's legs, shapes and masses, as arrays in the order of `robot.link_names`.

    Attributes:
        base: The link from which the legs branch.
        height: Of the centre of mass, standing, in m.
        tolerance: The height in m below which a point counts as on the floor.
        masses: (links,), in kg.
        centres, inertias: (links, 3) and (links, 3, 3), in each link's frame.
        carried: (axes, links), 1 where that one of `robot.axes` moves the link.
    """

    def __init__(self, robot: Robot, hulls: Hulls, legs: list[Leg], height: float) -> None:
        self.robot = robot
        self.hulls = hulls
        self.legs = tuple(legs)
        self.height = height
        self.tolerance = _TOUCHING * height
        self.base = _common_ancestor(robot, [leg.foot for leg in legs])
        self.leg_joints = robot.leaders(name for leg in legs for name in leg.joints)
        self.masses, self.centres, self.inertias = _mass_properties(robot)
        self.mass = float(self.masses.sum())
        axis_rows = {name: row for row, name in enumerate(robot.axes)}
        self.carried = np.zeros((len(robot.axes), len(robot.links)))
        for column, link in enumerate(robot.links):
            for joint in robot.chain(link):
                self.carried[[axis_rows[a.name] for a in robot.axes_of[joint.name]], column] = 1.0

    def has_leg_joint(self, joint_names: Iterable[str]) -> bool:
        """Return whether any of these joints moves a leg."""
        return not set(self.leg_joints).isdisjoint(self.robot.leaders(joint_names))

    def link_centres(self, links: LinkPoses) -> Array:
        """Return each link's centre of mass in the world: (frames, links, 3)."""
        return _placed(links, self.centres)

    def centre_of_mass(self, links: LinkPoses) -> Array:
        """Return the whole robot's centre of mass in the world: (frames, 3)."""
        return np.asarray(self.masses @ self.link_centres(links) / self.mass)

    def link_inertias(self, links: LinkPoses) -> Array:
        """Return each link's inertia about its centre, in world axes: (frames, links, 3, 3)."""
        rotations = np.ascontiguousarray(links.rotations)
        back = np.ascontiguousarray(links.rotations.swapaxes(-1, -2))
        return np.asarray(rotations @ self.inertias @ back)

    def sole_points(self, links: LinkPoses, leg: Leg) -> Array:
        """Return a leg's sole in the world: (frames, n, 3)."""
        row = self.robot.link_index(leg.foot)
        rotated = leg.sole @ links.rotations[:, row].swapaxes(1, 2)
        return np.asarray(rotated + links.positions[:, row, None])

    def lowest(self, links: LinkPoses, link: str) -> Array:
        """Return the height of a link's lowest point: (frames,)."""
        return np.asarray(point_heights(self.robot, self.hulls, links, link).min(axis=1))


def point_heights(robot: Robot, hulls: Hulls, links: LinkPoses, link: str) -> Array:
    """Return the height of the underside of each of a link's hull points: (frames, points)."""
    row = robot.link_index(link)
    points, radii = hulls[link]
    return np.asarray(links.rotations[:, row, 2] @ points.T + links.positions[:, row, 2:] - radii)


def find_feet(robot: Robot) -> list[str]:
    """Return the foot of each leg, or nothing for a robot that does not stand on legs.

    Legs are two or more limbs, each with joints of its own, that reach lowest in the neutral pose.
    A link with no hull counts by its origin, so that a foot whose mesh is missing is still found.
    """
    is_bolted = robot.root == "world" and robot.floating_base is None
    if is_bolted or not _has_two_limbs(robot):
        return []
    hulls = hull_points(load_solids(robot)[0])
    links = link_poses(robot, robot.neutral())
    lowest = dict(zip(robot.links, links.positions[0, :, 2].tolist(), strict=True))
    top = max(lowest.values())
    lowest |= {link: float(point_heights(robot, hulls, links, link).min()) for link in hulls}
    shaped = {name for name, link in robot.links.items() if link.visuals or link.collisions}
    lowest = {name: height for name, height in lowest.items() if name in shaped or not shaped}
    bottom = min(lowest.values())
    low = [name for name in lowest if lowest[name] <= bottom + _FOOT_ZONE * (top - bottom)]
    limbs: dict[tuple[Joint, ...], list[str]] = {}
    for name in low:
        limbs.setdefault(_movable_chain(robot, name), []).append(name)
    feet = [_foot_of(limb, limbs, lowest, top - bottom) for limb in limbs if _is_first(limb, limbs)]
    if len(feet) < 2:
        return []
    shared = len(_movable_chain(robot, _common_ancestor(robot, feet)))
    chains = [_movable_chain(robot, foot)[shared:] for foot in feet]
    if not all(map(_is_leg, chains)) or _are_tied_together(robot, chains):
        return []
    return feet


def missing_for_balance(robot: Robot, feet: list[str]) -> str | None:
    """Say what the description lacks that `legged_body` needs, or return None."""
    shaped = {solid.link for solid in load_solids(robot)[0]}
    if bare := [foot for foot in feet if foot not in shaped]:
        return f"no shape of {listing(bare)} could be loaded, so the soles are unknown"
    if not Inertias(robot).usable:
        return "the description gives no masses; give each link an <inertial>"
    return None


def legged_body(robot: Robot, feet: list[str]) -> LeggedBody:
    """Build the body of a robot that has masses, and a shape for each of `feet`."""
    hulls = hull_points(load_solids(robot)[0])
    links = link_poses(robot, robot.neutral())
    masses, centres, _ = _mass_properties(robot)
    floor = min(float(point_heights(robot, hulls, links, foot).min()) for foot in feet)
    height = float(masses @ _placed(links, centres)[0, :, 2] / masses.sum()) - floor
    return LeggedBody(robot, hulls, find_legs(robot, hulls, feet, height), height)


def find_legs(robot: Robot, hulls: Hulls, feet: list[str], height: float) -> list[Leg]:
    """Find the joints and the sole of each foot. `height`, in m, scales what counts as flat."""
    links = link_poses(robot, robot.neutral())
    base = _common_ancestor(robot, feet)
    return [_leg(robot, hulls, links, base, foot, height) for foot in feet]


def _has_two_limbs(robot: Robot) -> bool:
    """Return whether the tree branches into two possible legs.

    If not, no mesh needs to be loaded.
    """
    chains = {_movable_chain(robot, link) for link in robot.links}
    firsts: dict[tuple[Joint, ...], set[Joint]] = {}
    for chain in chains:
        for shared in range(len(chain)):
            if _is_leg(chain[shared:]):
                firsts.setdefault(chain[:shared], set()).add(chain[shared])
    return any(len(joints) > 1 for joints in firsts.values())


def _are_tied_together(robot: Robot, chains: list[tuple[Joint, ...]]) -> bool:
    """Return whether one closed linkage holds all these limbs, as in a delta robot."""
    axes = [
        {axis.name for joint in chain for axis in robot.axes_of[joint.name]} for chain in chains
    ]
    return any(all(own.intersection(each.passive) for own in axes) for each in robot.linkages)


def _movable_chain(robot: Robot, link: str) -> tuple[Joint, ...]:
    return tuple(joint for joint in robot.chain(link) if joint.kind != "fixed")


def _is_first(limb: tuple[Joint, ...], limbs: Mapping[tuple[Joint, ...], list[str]]) -> bool:
    """Return whether no other low body lies between this one and the root."""
    return not any(limb[:length] in limbs for length in range(len(limb)))


def _foot_of(
    limb: tuple[Joint, ...],
    limbs: Mapping[tuple[Joint, ...], list[str]],
    lowest: Mapping[str, float],
    robot_height: float,
) -> str:
    """Find the first link of a limb that reaches the floor: the heel, and not a toe."""
    names = [name for other in limbs if other[: len(limb)] == limb for name in limbs[other]]
    floor = min(lowest[name] for name in names)
    return next(name for name in names if lowest[name] <= floor + _SOLE_FLATNESS * robot_height)


def _is_leg(joints: tuple[Joint, ...]) -> bool:
    """Tell a leg from a wheel, a finger or an arm that hangs."""
    names = " ".join(f"{joint.name} {joint.child}" for joint in joints)
    if _LEG_WORDS.search(names):
        return len(joints) >= _MIN_LEG_JOINTS
    with_stops = [joint for joint in joints if joint.kind != "continuous"]
    return len(with_stops) >= _MIN_LEG_JOINTS and not _ARM_WORDS.search(names)


def _common_ancestor(robot: Robot, links: list[str]) -> str:
    ancestor = robot.root
    for joints in zip(*map(robot.chain, links), strict=False):
        if len(set(joints)) > 1:
            break
        ancestor = joints[0].child
    return ancestor


def _leg(robot: Robot, hulls: Hulls, links: LinkPoses, base: str, foot: str, height: float) -> Leg:
    own = _movable_chain(robot, foot)[len(_movable_chain(robot, base)) :]
    moved = tuple(link for link in robot.links if own[0] in robot.chain(link))
    axes = {axis.name for joint in own for axis in robot.axes_of[joint.name]}
    for linkage in robot.linkages:
        if axes.intersection(linkage.passive):
            axes.update(linkage.driven)
    joints = tuple(name for name in robot.joint_names if name in axes)

    # The sole may be spread over several links, such as a heel, its pads and a toe.
    world_from_foot = links.matrices(robot.link_index(foot))[0]
    parts = [link for link in moved if link in hulls and own[-1] in robot.chain(link)]
    points = []
    for link in parts:
        foot_from_link = np.linalg.solve(world_from_foot, links.matrices(robot.link_index(link))[0])
        points.append(hulls[link][0] @ foot_from_link[:3, :3].T + foot_from_link[:3, 3])
    radii = np.concatenate([hulls[link][1] for link in parts])
    return Leg(
        foot, moved, joints, *_sole(np.vstack(points), radii, world_from_foot[2, :3], height)
    )


def _sole(points: Array, radii: Array, up: Array, height: float) -> tuple[Array, Array | None]:
    """Find the widest flat face: it points down at rest, or along one of the foot's own axes."""

    def underside(normal: Array) -> Array:
        surface = points - radii[:, None] * normal
        levels = surface @ normal
        return np.asarray(surface[levels <= levels.min() + _SOLE_FLATNESS * height])

    def width(normal: Array) -> float:
        face = underside(normal) - underside(normal).mean(axis=0)
        across = np.linalg.eigh(face.T @ face)[1][:, 1]
        return float(np.ptp(face @ across))

    axes = [axis for axis in (*np.eye(3), *-np.eye(3)) if axis @ up > _MIN_SOLE_COSINE]
    normal = max([*axes, up], key=width)
    if width(normal) >= _MIN_SOLE_WIDTH * height:
        return underside(normal), normal
    tip = np.argmin(points @ up - radii)
    if radii[tip]:
        return points[tip][None], None  # a ball rolls under its centre
    return underside(up).mean(axis=0)[None], None


def _mass_properties(robot: Robot) -> tuple[Array, Array, Array]:
    masses = np.zeros(len(robot.links))
    centres = np.zeros((len(robot.links), 3))
    inertias = np.zeros((len(robot.links), 3, 3))
    for link, inertial in Inertias(robot).usable.items():
        row = robot.link_index(link)
        axes = inertial.link_from_centre[:3, :3]
        masses[row] = inertial.mass
        centres[row] = inertial.link_from_centre[:3, 3]
        inertias[row] = axes @ inertial.inertia @ axes.T
    return masses, centres, inertias


def _placed(links: LinkPoses, points: Array) -> Array:
    """Transform one point of each link (links, 3) into the world."""
    return np.asarray(links.positions + np.einsum("flij,lj->fli", links.rotations, points))
