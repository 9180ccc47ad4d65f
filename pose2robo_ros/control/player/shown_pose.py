"""The whole pose that a show publishes, of which the robot may be sent only a part."""

from __future__ import annotations

import numpy as np

from ...model.arrays import Array
from .clip import Pose
from .glide import glide, glide_root
from .planner import Planner, Segment


class ShownPose:
    """The root, and joints that nothing drives, show the clip, and glide from one to the next.

    Every pose has the same joints, and a root if any clip has one, as the log needs.
    """

    def __init__(self, planner: Planner) -> None:
        pieces = [piece for piece in (planner.idle, *planner.clips.values()) if piece]
        firsts = [piece.clip.pose(0.0) for piece in pieces]
        values: dict[str, float] = {}
        for pose in firsts:
            for name, value in zip(pose.joint_names, pose.positions, strict=True):
                values.setdefault(name, float(value))
        for name in planner.limits.joint_names:
            values.setdefault(name, 0.0)
        names = tuple(values)
        root = next((pose.root for pose in firsts if pose.root is not None), None)
        self._columns = {
            piece: [names.index(name) for name in pose.joint_names]
            for piece, pose in zip(pieces, firsts, strict=True)
        }
        self._driven = [names.index(name) for name in planner.limits.joint_names]
        self._last = Pose(names, np.array(list(values.values())), root, firsts[0].frame)
        self._glide_from = self._last
        self._gliding_to: float | None = None

    def at(self, segment: Segment | None, place: float, commanded: Array) -> Pose:
        pose = self._last if segment is None else self._in_segment(segment, place)
        positions = pose.positions.copy()
        positions[self._driven] = commanded
        self._last = Pose(pose.joint_names, positions, pose.root, pose.frame)
        return self._last

    def _in_segment(self, segment: Segment, place: float) -> Pose:
        last = self._last
        own = segment.piece.clip.pose(segment.clip_time(place))
        positions = last.positions.copy()
        positions[self._columns[segment.piece]] = own.positions
        root = last.root if own.root is None else own.root
        if place >= segment.start or segment.start == segment.begin:
            self._gliding_to = None
            return Pose(last.joint_names, positions, root, own.frame)
        if self._gliding_to != segment.start:
            self._gliding_to = segment.start
            self._glide_from = last
        before = self._glide_from
        part = max(place - segment.begin, 0.0) / (segment.start - segment.begin)
        positions = glide(before.positions, positions, part)
        if root is not None and before.root is not None:
            root = glide_root(before.root, root, part)
        return Pose(last.joint_names, positions, root, own.frame)
