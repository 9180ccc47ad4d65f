"""Inverse kinematics: the joints that take links along paths."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import continuous_quats, matrix_to_quat_xyzw, quat_xyzw_to_matrix
from ...model.geometry.turns import wrapped
from ...model.motion import Motion
from ...model.robot.limits import Limits, robot_limits
from ...model.robot.model import Robot
from .chain import Chain, ChainGoals
from .closed import branches
from .descent import descend, misses
from .linked import LinkedTask
from .outcome import solved_path
from .task import Task

TOLERANCE = 5e-5  # m and rad
_POSE_WIDTH = 7  # a target with an orientation; one without has 3 numbers
_LARGEST_NUMBER = 1e9
_ROUGHLY_MET = 1e-3  # by a closed form, which takes 1.5708 for a right angle
_EXACTLY_MET = 1e-9
_SAME_SOLUTION = 1e-6  # rad
_ON_A_LIMIT = 1e-10  # rad


def solve_ik(
    robot: Robot,
    times: ArrayLike,
    targets: Mapping[str, ArrayLike],
    *,
    start: Mapping[str, float] | None = None,
    tolerance: float = TOLERANCE,
    limits: Limits | None = None,
    source: str = "targets",
    progress: Callable[[float], None] | None = None,
) -> Motion:
    """Solve inverse kinematics for paths of links, within the joint limits and with no jump.

    Args:
        robot: The robot.
        times: (frames,), in seconds, strictly increasing.
        targets: For each link's name, (frames, 3) positions or (frames, 7) poses as x, y, z, qx,
            qy, qz, qw, in m in the world. A target for the root link becomes the motion's root.
        start: Joint positions by name, to begin nearest to. Joints that move no target stay there.
        tolerance: The largest error allowed, in m and in rad.
        limits: In place of the URDF's.
        source: The motion's name in messages.
        progress: Called with the fraction that is done, from 0 to 1.

    Returns:
        The `Motion`.

    Raises:
        InputError: If a name or a shape is wrong.
        SafetyError: If a target is out of reach, or a joint would have to jump.
    """
    start = start or {}
    robot.check_joint_names(list(start), "the start pose")
    start_pose = robot.poses(Motion(tuple(start), np.zeros(1), np.array([list(start.values())])))
    if limits is not None:
        own = limits.select(robot.joint_names)
        start_pose = np.clip(start_pose, own.lower, own.upper)
    poses = np.tile(start_pose, (np.size(times), 1))
    still = Motion(robot.joint_names, np.asarray(times, dtype=float), poses, source=source)
    guided = robot.joint_names if start else ()
    return reach(
        robot, still, targets, guided=guided, tolerance=tolerance, limits=limits, progress=progress
    )


def reach(
    robot: Robot,
    motion: Motion,
    targets: Mapping[str, ArrayLike],
    *,
    held: Collection[str] = (),
    guided: Collection[str] = (),
    tolerance: float = TOLERANCE,
    limits: Limits | None = None,
    progress: Callable[[float], None] | None = None,
) -> Motion:
    """Change or add the joints above each link, so that a motion meets `targets`.

    The motion's own root pose is kept and plays no part. Other arguments are as for `solve_ik`.

    Args:
        held: Joints that keep the motion's values.
        guided: Joints that stay as near to them as they can.
    """
    paths = {link: _checked(link, path, motion) for link, path in targets.items()}
    root = motion.root
    if robot.root in paths:
        root, paths = _seen_from_root(paths.pop(robot.root), paths)
    poses = robot.poses(motion)
    names = list(motion.joint_names)
    groups = _groups(robot, list(paths), held)
    for index, (links, columns) in enumerate(groups):

        def report(part: float, done: int = index) -> None:
            if progress:
                progress((done + part) / len(groups))

        if any(robot.linkages_above(link) for link in links):
            free = [robot.joint_names[column] for column in columns]
            own_paths = {link: paths[link] for link in links}
            own_limits = limits or robot_limits(robot)
            linked = LinkedTask(robot, motion, own_paths, free, own_limits, tolerance)
            poses = linked.solve(poses, report)
            names += [name for name in free if name not in names]
            continue
        oriented = [_has_orientation(paths[link]) for link in links]
        chain = Chain(robot, links, oriented, columns, limits)
        goals = _goals(chain, [paths[link] for link in links], poses)
        is_guided = np.array([name in guided for name in chain.names], dtype=bool)
        posture = np.where(is_guided, poses[:, columns], _comfortable(chain))
        posture_moves = bool(np.ptp(posture, axis=0).any())
        task = Task(chain, goals, motion.times, posture, posture_moves, tolerance, report)
        poses[:, columns] = solved_path(task, motion, has_start=bool(is_guided.any()))
        names += [name for name in chain.names if name not in names]
    solved = {column for _, columns in groups for column in columns}
    positions = np.empty((len(motion), len(names)))
    has_passive = any(robot.axes[name].passive for name in names)
    passive = dict(zip(robot.axes, robot.axis_values(poses).T, strict=True)) if has_passive else {}
    for at, name in enumerate(names):
        axis = robot.axes[name]
        if axis.passive and axis.column in solved:
            positions[:, at] = passive[name]
        elif axis.column in solved:
            positions[:, at] = poses[:, axis.column] * axis.multiplier + axis.offset
        else:
            positions[:, at] = motion.positions[:, at]
    return replace(motion, joint_names=tuple(names), positions=positions, root=root)


def closed_form_ik(
    robot: Robot, link: str, target: ArrayLike, *, within_limits: bool = True
) -> Array:
    """Find every solution of the inverse kinematics for one target, to within 1e-9.

    Solutions that differ by whole turns count as one. At a singularity, which has infinitely many,
    a few of them are returned.

    Args:
        robot: The robot.
        link: The name of the link to place.
        target: A position (3,) in m, or a pose (7,) as x, y, z, qx, qy, qz, qw, in the root link's
            frame.
        within_limits: Leave out the solutions that break a position limit.

    Returns:
        Pose vectors (solutions, joints). Joints that do not move the link are at `robot.neutral()`.

    Raises:
        InputError: If the chain has no closed form.
    """
    one = Motion((), np.zeros(1), np.zeros((1, 0)), source="target")
    path = _checked(link, np.asarray(target)[None], one)
    if robot.linkages_above(link):
        raise InputError(f'{robot.source}: a linkage moves "{link}"; use solve_ik')
    ((_, columns),) = _groups(robot, [link], held=())
    chain = Chain(robot, [link], [_has_orientation(path)], columns)
    goals = _goals(chain, [path], robot.neutral()[None])
    found = branches(chain, goals)
    if found is None:
        raise InputError(
            f'{robot.source}: the joints above "{link}" have no closed form for this kind of '
            "target; use solve_ik"
        )
    endless = np.full(len(columns), np.inf)
    unbounded = (-endless, endless)
    poses, errors = descend(chain, goals.at(0), found[:, 0], unbounded, rounds=0)
    poses = poses[misses(errors) < _ROUGHLY_MET]
    poses, errors = descend(chain, goals.at(0), poses, unbounded, precision=1e-13)
    kept = _distinct(chain, poses[misses(errors) < _EXACTLY_MET], within_limits)
    solutions = np.tile(robot.neutral(), (len(kept), 1))
    solutions[:, chain.columns] = np.reshape(kept, (len(kept), len(chain.columns)))
    return solutions


def _distinct(chain: Chain, poses: Array, within_limits: bool) -> list[Array]:
    """Keep each solution once, shifted by whole turns into the limits if it can be."""
    kept: list[Array] = []
    for pose in poses:
        if any(np.abs(wrapped(pose - other)).max() <= _SAME_SOLUTION for other in kept):
            continue
        shifted = chain.shifted(pose[None], np.zeros_like(pose))[0]
        clipped = np.clip(shifted, chain.lower, chain.upper)
        if np.abs(clipped - shifted).max() < _ON_A_LIMIT:
            kept.append(clipped)
        elif not within_limits:
            kept.append(pose)
    return kept


def _has_orientation(path: Array) -> bool:
    return bool(path.shape[1] == _POSE_WIDTH)


def _checked(link: str, target: ArrayLike, motion: Motion) -> Array:
    path = np.asarray(target, dtype=float)
    where = f'{motion.source}: the target of "{link}"'
    if path.shape not in ((len(motion), 3), (len(motion), _POSE_WIDTH)):
        raise InputError(f"{where} has shape {path.shape}, not ({len(motion)}, 3 or 7)")
    bad = ~(np.abs(path) < _LARGEST_NUMBER).all(axis=1)
    if _has_orientation(path):
        bad |= np.abs(path[:, 3:]).max(axis=1) < 1 / _LARGEST_NUMBER
    if bad.any():
        frame = motion.frame_numbers[bad.argmax()]
        raise InputError(f"{where} at frame {frame:g} is not finite, or has a zero quaternion")
    return path


def _seen_from_root(root: Array, paths: dict[str, Array]) -> tuple[Array, dict[str, Array]]:
    """Return the root's poses (frames, 7), and the other paths in its frame."""
    quats = np.tile([0.0, 0.0, 0.0, 1.0], (len(root), 1))
    if _has_orientation(root):
        quats = root[:, 3:]
    root_from_world = quat_xyzw_to_matrix(quats).swapaxes(1, 2)
    local = {}
    for link, path in paths.items():
        parts = [(root_from_world @ (path[:, :3] - root[:, :3])[..., None])[..., 0]]
        if _has_orientation(path):
            parts.append(matrix_to_quat_xyzw(root_from_world @ quat_xyzw_to_matrix(path[:, 3:])))
        local[link] = np.hstack(parts)
    quats = continuous_quats(quats / np.linalg.norm(quats, axis=1, keepdims=True))
    return np.hstack([root[:, :3], quats]), local


def _groups(
    robot: Robot, links: Sequence[str], held: Collection[str]
) -> list[tuple[list[str], list[int]]]:
    """Group the links that share a free joint, each group with its joints' columns."""
    fixed = {robot.joint_names.index(name) for name in robot.leaders(held)}
    groups: list[tuple[list[str], list[int]]] = []
    for link in links:
        members = [link]
        columns = set(map(robot.joint_names.index, robot.joints_moving(link))) - fixed
        overlapping = [group for group in groups if columns.intersection(group[1])]
        for other_links, other_columns in overlapping:
            groups.remove((other_links, other_columns))
            members = other_links + members
            columns.update(other_columns)
        groups.append((members, sorted(columns)))
    return groups


def _goals(chain: Chain, paths: Sequence[Array], poses: Array) -> ChainGoals:
    rotations = np.tile(np.eye(3), (len(poses), len(paths), 1, 1))
    for index, path in enumerate(paths):
        if _has_orientation(path):
            rotations[:, index] = quat_xyzw_to_matrix(path[:, 3:])
    return ChainGoals(np.stack([path[:, :3] for path in paths], 1), rotations, chain.offsets(poses))


def _comfortable(chain: Chain) -> Array:
    """Choose the pose nearest to zero that is well inside the limits, as a slightly bent knee."""
    margin = np.minimum((chain.upper - chain.lower) / 4, 1.0)
    return np.asarray(np.clip(0.0, chain.lower + margin, chain.upper - margin))
