"""The whole pose that a player publishes, of which the robot may be sent only a part."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...model.arrays import Array
from .clip import Pose
from .glide import glide, glide_root
from .library import ClipLibrary
from .segments import Segment


class ShownPose:
    """Completes the command for the `driven` joints to a pose of all that the clips have.

    The root, and joints that nothing drives, show the clip, and glide from one clip to the next.
    Every pose has the same joints, and a root if any clip has one, as the log needs.
    """

    def __init__(self, library: ClipLibrary, driven: Sequence[str]) -> None:
        firsts = [prepared.clip.pose(0.0) for prepared in library.all_clips]
        values: dict[str, float] = {}
        for pose in firsts:
            for name, value in zip(pose.joint_names, pose.positions, strict=True):
                values.setdefault(name, float(value))
        for name in driven:
            values.setdefault(name, 0.0)
        names = tuple(values)
        root = next((pose.root for pose in firsts if pose.root is not None), None)
        self._columns = {
            prepared: [names.index(name) for name in pose.joint_names]
            for prepared, pose in zip(library.all_clips, firsts, strict=True)
        }
        self._driven = [names.index(name) for name in driven]
        self._last = Pose(names, np.array(list(values.values())), root, firsts[0].frame)
        self._glide_from = self._last
        self._gliding_to: float | None = None

    def at(self, segment: Segment | None, path_time: float, commanded: Array) -> Pose:
        """Return the pose at this time of the path. Without a segment, the last pose holds."""
        pose = self._last if segment is None else self._in_segment(segment, path_time)
        positions = pose.positions.copy()
        positions[self._driven] = commanded
        self._last = Pose(pose.joint_names, positions, pose.root, pose.frame)
        return self._last

    def _in_segment(self, segment: Segment, path_time: float) -> Pose:
        last = self._last
        own = segment.prepared.clip.pose(segment.clip_time(path_time))
        positions = last.positions.copy()
        positions[self._columns[segment.prepared]] = own.positions
        root = last.root if own.root is None else own.root
        if path_time >= segment.start or segment.start == segment.begin:
            self._gliding_to = None
            return Pose(last.joint_names, positions, root, own.frame)
        if self._gliding_to != segment.start:
            self._gliding_to = segment.start
            self._glide_from = last
        before = self._glide_from
        part = max(path_time - segment.begin, 0.0) / (segment.start - segment.begin)
        positions = glide(before.positions, positions, part)
        if root is not None and before.root is not None:
            root = glide_root(before.root, root, part)
        return Pose(last.joint_names, positions, root, own.frame)
