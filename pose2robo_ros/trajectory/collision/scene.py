"""The geometry of a collision check: which solids overlap in a pose, or along a path."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...formats.description.solids import Solid
from ...model.arrays import Array
from ...model.robot.kinematics import axis_lines, link_poses
from ...model.robot.model import Robot
from .box_tree import BoxTrees, roots_of
from .penetration import penetration
from .triangles import encloses, normals_of, surface_of

RESOLUTION = 0.002  # m: a pose is passed over if it is this near to one that is tested
_SIZE_PER_MARGIN = 3.0  # for boxes smaller than this, a shorter stretch of the path gains more
_MAX_CONTACT_REACH = 0.03  # m that a pair may move between two contacts that are taken as one
_BLOCK_POSES = 1024  # that are placed at once, which bounds the memory
_LEVER_STRIDE = 4  # poses between two measurements of the lever arms
_LEVER_SLACK = 1.05  # for what a lever arm may grow in between


class Scene:
    """A robot's solids, followed by those of obstacles that are fixed to its root link.

    Throughout, `pairs` is (2, n): numbers of solids. `transforms` is (n, 3, 4): the frame of each
    pair's second solid in that of its first. Lengths are in m.
    """

    def __init__(self, robot: Robot, solids: Sequence[Solid], obstacles: Sequence[Solid]) -> None:
        self.robot = robot
        self.solids = [*solids, *obstacles]
        carriers = [solid.link for solid in solids] + [robot.root] * len(obstacles)
        self._link_rows = [robot.link_index(link) for link in carriers]
        self._link_from_solid = np.array([solid.shape.link_from_shape for solid in self.solids])
        surfaces = [surface_of(solid) for solid in self.solids]
        self._trees = BoxTrees(surfaces)
        self._surfaces = np.split(self._trees.triangles, np.cumsum([len(s) for s in surfaces])[:-1])
        self._bounds = self._trees.boxes[: len(surfaces)]
        self._radii = np.linalg.norm(self._bounds[:, 4], axis=1)
        self.thicknesses = 2 * self._bounds[:, 4].min(axis=1)  # of each solid's bounding box
        self._tips = np.array([_tips(*each) for each in zip(surfaces, self._bounds, strict=True)])
        self._slides = np.array([axis.slides for axis in robot.axes.values()], bool)
        chains = [set(robot.chain(link)) for link in carriers]
        self._moved_by = np.array(
            [[axis.joint in chain for axis in robot.axes.values()] for chain in chains], bool
        )

    def axes_between(self, pairs: Array) -> Array:
        """Mark (n, axes) the robot's axes that move one solid of each pair against the other."""
        return np.asarray(self._moved_by[pairs[0]] ^ self._moved_by[pairs[1]])

    def frames(self, poses: Array) -> Array:
        """Place every solid (poses, solids, 3, 4) in the root link's frame."""
        links = link_poses(self.robot, poses)
        frames = links.rotations[:, self._link_rows] @ self._link_from_solid[:, :3]
        frames[..., 3] += links.positions[:, self._link_rows]
        return np.asarray(frames)

    def transforms(self, poses: Array, pairs: Array) -> Array:
        """Give the transforms of pairs, each in its own pose vector (n, joints)."""
        blocks = [
            slice(start, start + _BLOCK_POSES) for start in range(0, len(poses), _BLOCK_POSES)
        ]
        return np.concatenate(
            [
                relative(self.frames(poses[block]), np.arange(len(poses[block])), pairs[:, block])
                for block in blocks
            ]
        )

    def may_meet(self, frames: Array, pairs: Array, margins: Array) -> Array:
        """Mark (poses, n) where the spheres around two solids come within `margins` (n,)."""
        centres = self._centres(frames)
        distances = np.linalg.norm(centres[:, pairs[0]] - centres[:, pairs[1]], axis=2)
        return np.asarray(distances <= self._radii[pairs].sum(axis=0) + margins)

    def overlap(self, pairs: Array, transforms: Array, margin: float | Array = 0.0) -> Array:
        """Test (n,) whether solids come within `margin`, or one lies inside the other."""
        crossing = self._crossing(pairs, transforms, margin)[0] >= 0
        crossing[~crossing] = self._nested(pairs[:, ~crossing], transforms[~crossing])
        return np.asarray(crossing)

    def depths(self, pairs: Array, transforms: Array) -> tuple[Array, Array]:
        """Find how deep (n,) the solids' hulls overlap, and the second's way out (n, 3)."""
        depths = np.zeros(len(transforms))
        directions = np.zeros((len(transforms), 3))
        for first, second in set(zip(*pairs.tolist(), strict=True)):
            own = (pairs[0] == first) & (pairs[1] == second)
            found = penetration(self.solids[first], self.solids[second], transforms[own])
            depths[own], directions[own] = found
        return depths, directions

    def parted_by(self, pairs: Array, transforms: Array, ways_out: Array, shifts: Array) -> Array:
        """Test (n,) whether a shift of this length parts solids that overlap.

        The hulls of concave parts overlap far deeper than their surfaces do. So the shift is tried
        along the hulls' way out, and both ways across two triangles that meet.
        """
        triangles = self._trees.triangles[self._crossing(pairs, transforms, 0.0)]
        normals = [normals_of(triangles[0]), normals_of(triangles[1] @ _transposed(transforms))]
        directions = np.stack([ways_out, *normals, *np.negative(normals)])
        shifted = np.tile(transforms, (len(directions), 1, 1))
        shifted[..., 3] += (directions * shifts[:, None]).reshape(-1, 3)
        overlaps = self.overlap(np.tile(pairs, len(directions)), shifted)
        return np.asarray(~overlaps.reshape(len(directions), -1).all(axis=0))

    def sweep(self, poses: Array, pairs: Array, margins: Array) -> Array:
        """Find where solids come within `margins` (n,) along a path of closely spaced poses.

        Returns (3, found): a column of `pairs`, and the first and last pose of a stretch in which
        that pair moves so little that the pose in the middle stands for it.

        The path is halved again and again for each pair. Boxes that are further apart in the
        middle of a stretch than they can travel in it are dropped, and both halves go on with the
        boxes that are left. A short stretch with a contact at both ends is taken as one contact.
        """
        frames = self.frames(poses)
        travel = self._travel(poses, frames, pairs)
        count = pairs.shape[1]
        # The last pose is tested by itself, or many tiny moves in a row could pass through a link.
        end = len(poses) - 1
        spans = {(0, max(end - 1, 0)), (end, end)}
        stretches = np.hstack(
            [[np.arange(count), *np.repeat([span], count, 0).T] for span in spans]
        )
        front = roots_of(pairs[:, stretches[0]])
        short = []  # stretches that need no more halving: their fronts, transforms and themselves
        in_contact = [stretches[:, :0]]
        while front.size:
            rows, first, last = stretches
            middle = (first + last) // 2
            before = travel[middle, rows] - travel[first, rows]
            reach = np.maximum(before, travel[last, rows] - travel[middle, rows])
            transforms = _by_element(relative(frames, middle, pairs[:, rows]))
            is_short = reach <= RESOLUTION
            is_done = is_short[front[0]]
            short.append((front[:, is_done], transforms, stretches))
            min_sizes = _SIZE_PER_MARGIN * reach
            front = self._trees.narrow(
                front[:, ~is_done], transforms, reach + margins[rows], min_sizes
            )
            is_tried = reach <= _MAX_CONTACT_REACH
            meets = self._meet_at_both_ends(
                front[:, is_tried[front[0]]], frames, pairs[:, rows], stretches, margins[rows]
            )
            in_contact.append(stretches[:, meets])
            front, stretches = _halved(front[:, ~meets[front[0]]], stretches, middle)
        crossing = np.hstack(
            [self._crossing_stretches(short, margins), _single_poses(np.hstack(in_contact))]
        )
        return np.hstack([crossing, self._nested_stretches(frames, pairs, crossing)])

    def _meet_at_both_ends(
        self, front: Array, frames: Array, pairs: Array, stretches: Array, margins: Array
    ) -> Array:
        """Mark the stretches at whose first and last poses a quick search finds a contact."""
        meets = np.zeros(len(margins), bool)
        for poses in stretches[1:]:
            if not front.size:
                break
            transforms = _by_element(relative(frames, poses, pairs))
            found = self._trees.meeting_triangles(front, transforms, margins, exhaustive=False)
            meets = found[0] >= 0
            front = front[:, meets[front[0]]]
        return meets

    def _crossing_stretches(self, short: list[tuple[Array, Array, Array]], margins: Array) -> Array:
        """Keep the short stretches of `sweep` in which the surfaces meet, testing all at once."""
        fronts, transforms, stretches = zip(*short, strict=True)
        offset = 0
        for front, own in zip(fronts, stretches, strict=True):
            front[0] += offset
            offset += own.shape[1]
        joined = np.hstack(stretches)
        triangles = self._trees.meeting_triangles(
            np.hstack(fronts), np.concatenate(transforms, axis=2), margins[joined[0]]
        )
        return np.asarray(joined[:, triangles[0] >= 0])

    def _nested_stretches(self, frames: Array, pairs: Array, crossing: Array) -> Array:
        """Find the poses in which one solid is wholly inside another, as `sweep` returns them.

        It gets in or out only by crossing the surface, so one test holds until the next crossing.
        """
        count = pairs.shape[1]
        # Between the end of one crossing, or the path's start, and the next crossing or its end.
        begins = np.hstack([[range(count), [0] * count], [crossing[0], crossing[2] + 1]])
        ends = np.hstack([[range(count), [len(frames)] * count], crossing[:2]])
        rows, first = begins[:, np.lexsort(begins[::-1])]
        stop = ends[1, np.lexsort(ends[::-1])]
        rows, first, stop = (each[first < stop] for each in (rows, first, stop))
        transforms = relative(frames, (first + stop) // 2, pairs[:, rows])
        found = [
            (rows[index], pose, pose)
            for index in np.flatnonzero(self._nested(pairs[:, rows], transforms))
            for pose in range(first[index], stop[index])
        ]
        return np.array(found, int).reshape(-1, 3).T

    def _crossing(self, pairs: Array, transforms: Array, margin: float | Array) -> Array:
        margins = np.full(len(transforms), margin)
        return self._trees.meeting_triangles(roots_of(pairs), _by_element(transforms), margins)

    def _nested(self, pairs: Array, transforms: Array) -> Array:
        """Test (n,) whether one solid is inside the other, given that their surfaces are apart."""
        offsets = transforms[:, None, :, 3]
        second_in_first = self._tips[pairs[1]] @ _transposed(transforms) + offsets
        first_in_second = (self._tips[pairs[0]] - offsets) @ transforms[..., :3]
        nested = np.zeros(len(transforms), bool)
        for outer, tips in zip(pairs, (second_in_first, first_in_second), strict=True):
            boxes = self._bounds[outer]
            in_box = np.abs((tips - boxes[:, 3:4]) @ _transposed(boxes[:, :3])) <= boxes[:, 4:]
            for index in np.flatnonzero(in_box.all(axis=(1, 2))):
                nested[index] |= encloses(self._surfaces[outer[index]], tips[index, 0])
        return nested

    def _centres(self, frames: Array) -> Array:
        """Place the centre (poses, solids, 3) of each solid's bounding box."""
        offsets = np.einsum("psij,sj->psi", frames[..., :3], self._bounds[:, 3])
        return np.asarray(frames[..., 3] + offsets)

    def _travel(self, poses: Array, frames: Array, pairs: Array) -> Array:
        """Bound (poses, n) how much the distance of each pair can have changed since the start.

        A rotation changes it by at most the angle times the distance of the nearest points from
        the axis. Either solid's point will do, as they differ only along the gap.
        """
        values = self.robot.axis_values(poses)
        travelled = np.cumsum(np.abs(np.diff(values, axis=0, prepend=values[:1])), axis=0)
        if not travelled.any():
            return np.zeros((len(poses), pairs.shape[1]))
        samples = np.r_[0 : len(poses) : _LEVER_STRIDE, -1]
        lines = axis_lines(self.robot, poses[samples], link_poses(self.robot, poses[samples]))
        points, directions = np.array([lines[name] for name in self.robot.axes]).transpose(
            1, 2, 0, 3
        )
        centres = self._centres(frames[samples])
        # The squared distance (samples, solids, axes) of each centre from each axis.
        along = centres @ _transposed(directions) - (points * directions).sum(axis=2)[:, None]
        squares = (centres**2).sum(axis=2)[..., None] + (points**2).sum(axis=2)[:, None]
        squares -= 2 * centres @ _transposed(points) + along**2
        levers = _LEVER_SLACK * (np.sqrt(np.abs(squares).max(axis=0)) + self._radii[:, None])
        levers[:, self._slides] = 1.0
        return np.asarray(travelled @ (levers[pairs].min(axis=0) * self.axes_between(pairs)).T)


def relative(frames: Array, poses: Array, pairs: Array) -> Array:
    """Give the transforms (n, 3, 4) of pairs, each in its own pose (n,) of `Scene.frames`."""
    first, second = frames[poses, pairs]
    second[..., 3] -= first[..., 3]
    return np.asarray(_transposed(first) @ second)


def _transposed(matrices: Array) -> Array:
    """Transpose the first three columns of each matrix."""
    return matrices[..., :3].transpose(0, 2, 1)


def _by_element(transforms: Array) -> Array:
    """Lay transforms out as `BoxTrees` takes them."""
    return np.ascontiguousarray(transforms.transpose(1, 2, 0), np.float32)


def _tips(surface: Array, box: Array) -> Array:
    """Pick the six corners of a surface that touch its bounding box."""
    points = surface.reshape(-1, 3)
    extents = box[:3] @ points.T
    return np.asarray(points[np.r_[extents.argmin(axis=1), extents.argmax(axis=1)]])


def _single_poses(stretches: Array) -> Array:
    """Divide stretches (3, n) into stretches of one pose each."""
    rows, first, last = stretches
    counts = last + 1 - first
    poses = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    return np.array([np.repeat(rows, counts), poses, poses])


def _halved(front: Array, stretches: Array, middle: Array) -> tuple[Array, Array]:
    """Halve the stretches that still have boxes, and give both halves those boxes."""
    kept, queries = np.unique(front[0], return_inverse=True)
    rows, first, last = stretches[:, kept]
    halves = np.hstack([[rows, first, middle[kept]], [rows, middle[kept] + 1, last]])
    return np.vstack([np.r_[queries, queries + len(kept)], np.tile(front[1:], 2)]), halves
