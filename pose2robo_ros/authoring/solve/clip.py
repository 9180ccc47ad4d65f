"""Solve a whole clip, chunk by chunk."""

from __future__ import annotations

from collections import abc
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError, warn
from ...model.mapping import RigMapping
from ...model.motion import Marker, Motion
from ...model.rig import BoneFrames, Rig
from ...model.robot.limits import Limits
from ...model.robot.model import Robot
from .bones import scene_metres
from .found_mapping import OTHER_SIZE
from .rig_extras import marker_times
from .root import moves_like_joint, root_moves
from .solution import Solution as Solution
from .solution import csv_layout
from .solver import Solved, Solver, join_parts

_BLOCK_MATRICES = 6000  # what the processor's cache holds
_MIN_BLOCK_FRAMES = 200
_LOOKAHEAD_NUMBERS = 4_000_000  # how much of a clip is read before the rig is matched
_SAMPLE_FRAMES = 256


def solve_clip(
    rig: Rig,
    chunks: Iterable[BoneFrames],
    robot: Robot | None = None,
    *,
    mapping: RigMapping | None = None,
    rest: abc.Mapping[str, float] | None = None,
    limits: Limits | None = None,
    root: bool | None = None,
    pin: Sequence[str] = (),
    force: bool = False,
    lossy: bool = False,
) -> Solution:
    """Solve all the frames of a rig for the robot's joint positions.

    Raises InputError if the rig cannot be matched, or if its motion contradicts the match.

    Args:
        mapping, rest, limits, force: As for `Solver`.
        pin: Links that must go where their bones do.
        root: Whether the motion has the root's pose; if None, it has if that is mapped or moves.
        lossy: Accept bones that move in ways that the robot cannot, and take the nearest poses.
    """
    sample, chunks = _look_ahead(rig, iter(chunks))
    solver = Solver(
        rig, robot, mapping=mapping, rest=rest, limits=limits, sample=sample, force=force
    )
    pins = None
    if pin:
        from .pin import PinTargets  # brings in the inverse kinematics, which is slow to import

        pins = PinTargets(solver, pin, rig.source)

    pieces = []
    block = max(_MIN_BLOCK_FRAMES, _BLOCK_MATRICES // len(rig.bone_names))
    for chunk in chunks:
        for start in range(0, len(chunk), block):
            frames = chunk[start : start + block]
            pieces.append(solver.measure(frames))
            if pins:
                pins.add(frames)
    solved = solver.finish(join_parts(pieces))
    if root is not None:  # the user knows that the root moves
        solved = replace(solved, fixed_root=None)
    if solver.matched and not force and np.linalg.det(sample.world[0, :, :3]) < 0:
        raise InputError(
            f"{rig.source}: the armature object is mirrored, so the robot would do the mirror "
            "image of what the scene shows; apply or remove its negative scale in Blender"
        )
    if not (force or lossy or solver.is_reviewed):
        _require_followed(rig, solver, solved)
    for line in solved.warnings:
        warn(f"{rig.source}: {line}")

    numbers = solved.residuals.frames
    motion = Motion(
        solver.joint_names,
        times=(numbers - numbers[0]) / rig.fps,
        positions=solved.positions,
        root=_root_poses(rig, solver, solved.root, root, sample),
        frames=numbers,
        source=rig.source,
        markers=tuple(Marker(name, time) for name, time in marker_times(rig, numbers)),
    )
    if pins:
        motion = pins.apply(motion, limits)
    layout = csv_layout(solver.mapping, solver.joint_names, solver.robot)
    left_out = solver.matched.left_out if solver.matched else ""
    summary = tuple(solver.summary)
    return Solution(motion, solver.mapping, solved.residuals, layout, summary, left_out)


def _require_followed(rig: Rig, solver: Solver, solved: Solved) -> None:
    """Raise InputError if the robot would do something other than what the scene shows."""
    if solver.matched is None:
        return
    if solved.residuals.is_gross(solver.matched.skeleton.tolerance):
        raise InputError(
            f"{rig.source}: {solved.residuals.lines()[0]}. Either the match is wrong, so review it "
            "with `pose2robo map`; or the animation is, so correct it, or take the robot's nearest "
            "poses with `lossy=True`"
        )
    firsts = solver.matched.pairing.first_groups()
    if solved.root is not None and solved.lost_travel() and len(firsts) == 1:
        first = firsts[0].axes[0]
        if moves_like_joint(solved.root, solver.matched.skeleton, first):
            raise InputError(
                f'{rig.source}: the whole rig moves just as joint "{first.name}" would move it; if '
                "that joint is meant, key the motion on its bone, or give it that bone in a "
                "`mapping=`; if the robot's base is meant to move, accept that with `lossy=True`"
            )


def _look_ahead(rig: Rig, chunks: Iterator[BoneFrames]) -> tuple[BoneFrames, Iterator[BoneFrames]]:
    """Return frames from across the clip's opening, and all the chunks again."""
    seen = []
    size = 0
    for chunk in chunks:
        seen.append(chunk)
        size += chunk.pose.size
        if size > _LOOKAHEAD_NUMBERS:
            break
    if not size:
        raise InputError(f"{rig.source}: there are no frames; export at least one")
    step = max(1, sum(map(len, seen)) // _SAMPLE_FRAMES)
    return BoneFrames.join([chunk[::step] for chunk in seen]), chain(seen, chunks)


def _root_poses(
    rig: Rig, solver: Solver, poses: Array | None, wanted: bool | None, sample: BoneFrames
) -> Array | None:
    entry = solver.mapping.root
    if poses is None or entry is None:
        if wanted:
            raise InputError(f"{solver.mapping.source}: `root=True` needs a `root` bone here")
        return None
    if wanted is False or (wanted is None and entry.link and not root_moves(poses)):
        return None
    if solver.matched and entry.link:
        size = solver.matched.placement.scale * scene_metres(rig, sample)
        if entry.travel_scale == 1 and abs(size - 1) > OTHER_SIZE:
            warn(
                f"{rig.source}: the rig is {size:.3g} times the robot's size, and so is the root's "
                f"travel; to scale it, set `travel_scale: {1 / size:.4g}` in the mapping's root"
            )
    return poses
