"""Self-collisions. MuJoCo finds convex hulls that overlap; FCL then tests the true triangles."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ...formats.description.solids import Solid, shapes_of
from ...model.arrays import Array
from ...model.geometry.turns import TURN
from ...model.robot.model import Robot
from .exact_solid import ExactSolid
from .model import Sketch, mujoco, placement

GRAZE = 0.001  # m: a smaller gap at rest is a touch, and a smaller overlap is no collision
_STRIDE = 0.03  # rad: the most that a joint turns between two looks
_STRIDE_METRES = 0.005
_MAX_LOOKS = 32  # between two samples
_MAX_BRUSH = 0.02  # m
_BRUSH_ALLOWANCE = 1.5  # times the deepest brush that was seen
_LOOKS_IN_A_TURN = 65
_WHOLE_TURN = 6.28  # rad, as URDFs round it
_NUDGE = 2e-5  # m

Pair = tuple[str, str]
_Rows = tuple[int, int]  # two solids


class Collider:
    """The `disabled` pairs of links and the two sides of each joint are never tested.

    reach: the gap, in m, up to which `hull_gaps` reports.
    touching: the pairs that touch in the rest pose.
    ignored: further pairs that are not tested. At first these are the touching ones.
    """

    def __init__(
        self,
        robot: Robot,
        solids: Sequence[Solid],
        rest: Array,
        disabled: Collection[frozenset[str]] = (),
        reach: float = GRAZE,
    ) -> None:
        self._robot = robot
        self._rest = rest
        self._solids = [ExactSolid(solid) for solid in solids]
        sketch = Sketch(robot, free_root=False)
        flags = mujoco.mjtDisableBit
        sketch.spec.option.disableflags |= flags.mjDSBL_FILTERPARENT | flags.mjDSBL_MULTICCD
        geoms = [_add_geom(sketch, solid, row, reach) for row, solid in enumerate(solids)]
        for first, second in {*disabled, *map(frozenset, _joined(robot))}:
            sketch.spec.add_exclude(
                bodyname1=sketch.bodies[first].name, bodyname2=sketch.bodies[second].name
            )
        self._built = sketch.compile()
        self._row_of_geom = {self._built.model.geom(name).id: row for row, name in enumerate(geoms)}
        self._nested_last_time: dict[_Rows, bool] = {}
        self.ignored: set[Pair] = set()
        self.touching = {
            self._links(rows)
            for rows, gap in self._near(self._built.qpos(rest)).items()
            if gap < GRAZE and self._really_touch(rows)
        }
        self.ignored = set(self.touching)

    def hull_gaps(self, pose: Array) -> dict[Pair, float]:
        """The gap between the hulls of each pair within reach; negative where they overlap."""
        gaps: dict[Pair, float] = {}
        for rows, gap in self._near(self._built.qpos(pose)).items():
            pair = self._links(rows)
            gaps[pair] = min(gap, gaps.get(pair, gap))
        return gaps

    def overlaps(self, pose: Array) -> dict[Pair, float]:
        """The pairs that collide in one pose vector, and how deep their hulls overlap."""
        self._nested_last_time = {}
        return self._overlaps(self._built.qpos(pose))

    def sweep(self, poses: Array) -> dict[Pair, Array]:
        """For each pair that collides, the depth (samples,) of its overlap around each sample."""
        places = self._built.qpos(poses)
        strides = np.full(places.shape[1], _STRIDE)
        slides = [axis.slides for axis in self._robot.axes.values()]
        strides[self._built.places[slides]] = _STRIDE_METRES
        steps = np.diff(places, axis=0, prepend=places[:1])
        looks = np.ceil(np.abs(steps / strides).max(axis=1, initial=0.0).clip(0, _MAX_LOOKS))
        depths: dict[Pair, Array] = {}

        def record(sample: int, found: dict[Pair, float]) -> None:
            for pair, depth in found.items():
                if pair not in depths:
                    depths[pair] = np.zeros(len(poses))
                depths[pair][sample] = max(depths[pair][sample], depth)

        found = self.overlaps(poses[0])
        for sample, count in enumerate(looks.astype(int).tolist()):
            if count == 0:  # nothing has moved
                record(sample, found)
            for to_go in reversed(range(count)):
                found = self._overlaps(places[sample] - steps[sample] * (to_go / count))
                record(sample - 1 if 2 * to_go > count else sample, found)
        return depths

    def columns_between(self, pair: Pair) -> list[int]:
        """The places in the pose vector of the joints that move one link against the other."""
        first, second = (set(self._robot.chain(link)) for link in pair)
        joints = first ^ second
        return sorted(axis.column for joint in joints for axis in self._robot.axes_of[joint.name])

    def brush_depth(self, pair: Pair) -> float:
        """The overlap that is a flaw of the shapes, as between a UR5's forearm and its wrist.

        A joint made to turn right round does not carry one close neighbour through another.
        """
        between = self.columns_between(pair)
        if len(between) != 2:
            return 0.0
        deepest = 0.0
        for column in between:
            axis = self._robot.axes[self._robot.joint_names[column]]
            if not axis.slides and axis.limits.upper - axis.limits.lower > _WHOLE_TURN:
                poses = np.tile(self._rest, (_LOOKS_IN_A_TURN, 1))
                poses[:, column] += np.linspace(0.0, TURN, len(poses))
                deepest = max(deepest, float(np.max(self.sweep(poses).get(pair, 0.0))))
        return _BRUSH_ALLOWANCE * deepest if deepest < _MAX_BRUSH else 0.0

    def _links(self, rows: _Rows) -> Pair:
        return self._solids[rows[0]].solid.link, self._solids[rows[1]].solid.link

    def _near(self, qpos: Array) -> dict[_Rows, float]:
        """Move to this pose. The gaps between hulls that are close; negative if they overlap."""
        model = self._built.model
        data = self._built.data
        data.qpos[:] = qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        gaps: dict[_Rows, float] = {}
        for geoms, gap in zip(data.contact.geom.tolist(), data.contact.dist.tolist(), strict=True):
            first, second = sorted(self._row_of_geom[geom] for geom in geoms)
            if self._links((first, second)) not in self.ignored:
                gaps[first, second] = min(gap, gaps.get((first, second), gap))
        return gaps

    def _overlaps(self, qpos: Array) -> dict[Pair, float]:
        """For a pose that is close to the last one that was asked about."""
        # One mesh gets into or out of another only by crossing it, so the costly test is kept.
        known = self._nested_last_time
        nested = self._nested_last_time = {}
        found: dict[Pair, float] = {}
        for rows, gap in self._near(qpos).items():
            if gap >= -GRAZE:
                continue
            if self._has_mesh(rows):
                first, second = self._placed(rows)
                if not first.crosses(second):
                    nested[rows] = known[rows] if rows in known else _are_nested(first, second)
            if nested.get(rows, True):
                pair = self._links(rows)
                found[pair] = max(-gap, found.get(pair, 0.0))
        return found

    def _really_touch(self, rows: _Rows) -> bool:
        if not self._has_mesh(rows):
            return True
        first, second = self._placed(rows)
        is_close = first.crosses(second) or first.distance_to(second) < GRAZE
        return is_close or _are_nested(first, second)

    def _has_mesh(self, rows: _Rows) -> bool:
        return any(self._solids[row].solid.is_mesh for row in rows)

    def _placed(self, rows: _Rows) -> list[ExactSolid]:
        """By their links' poses, since MuJoCo moves a mesh's own frame to its centre."""
        data = self._built.data
        solids = [self._solids[row] for row in rows]
        for each in solids:
            body = self._built.body_ids[each.solid.link]
            each.place(data.xmat[body].reshape(3, 3), data.xpos[body])
        return solids


def _are_nested(first: ExactSolid, second: ExactSolid) -> bool:
    return first.contains(second) or second.contains(first)


def _add_geom(sketch: Sketch, solid: Solid, row: int, reach: float) -> str:
    name = f"solid {row}"
    size = solid.shape.size
    geom = sketch.bodies[solid.link].add_geom(
        name=name,
        type=getattr(mujoco.mjtGeom, f"mjGEOM_{solid.shape.kind.upper()}"),
        margin=reach,
        **placement(solid.shape.link_from_shape),
    )
    # MuJoCo 3.15 misses hulls whose centres coincide, so each is moved a hair in its own way.
    geom.pos = geom.pos + _NUDGE * np.sin((row + 1) * np.array([1.0, 2.3, 3.7]))
    if solid.is_mesh:
        shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # a tiny volume is then no error
        sketch.spec.add_mesh(name=name, uservert=solid.outline[0].ravel(), inertia=shell)
        geom.meshname = name
    elif solid.shape.kind == "box":
        geom.size = np.divide(size, 2)
    else:
        geom.size = (size[0], size[-1] / 2, 0.0)
    return name


def _joined(robot: Robot) -> Iterator[Pair]:
    """Each link that has a shape, with the shaped link that it hangs from.

    Where that place is taken by a bare frame, it hangs from the shaped links fixed to that frame.
    """
    shapes = shapes_of(robot)
    body_of = {robot.root: robot.root}
    for link in robot.link_names[1:]:
        joint = robot.joint_above[link]
        body_of[link] = body_of[joint.parent] if joint.kind == "fixed" else link
    shaped = [link for link in robot.links if shapes[link]]
    for link in shaped:
        above = [joint.parent for joint in reversed(robot.chain(link))]
        for parent in above:
            body = body_of[parent]
            direct = [other for other in above if body_of[other] == body and shapes[other]]
            fixed = [other for other in shaped if body_of[other] == body != body_of[link]]
            if neighbours := direct[:1] or fixed:
                yield from ((neighbour, link) for neighbour in neighbours)
                break
