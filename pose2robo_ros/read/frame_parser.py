"""Frame lines to arrays: with simdjson where it is installed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..rig import BoneFrames, Rig
from .wire import IDENTITY, LARGEST_NUMBER, frame_from_line, parse_object

_NO_WORLD = IDENTITY.tobytes()


class FrameParser:
    """The standard library judges each line that is not plainly right, and words every error."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._lengths = [12] * len(rig.bone_names)
        self._simd: Any = None
        try:
            import simdjson
        except ImportError:
            return
        self._simd = simdjson.Parser()

    def parse(self, lines: Sequence[tuple[int, bytes]]) -> BoneFrames:
        """`lines` carry their line numbers. Raises InputError."""
        if self._simd is None:
            return self._carefully(lines)
        numbers = []
        parts: list[Any] = []
        for entry in lines:
            number = self._quickly(entry[1], parts)
            if number is None:
                frame = self._carefully([entry])
                number = frame.numbers[0]
                parts += [frame.world.tobytes(), frame.pose.tobytes()]
            numbers.append(number)
        values, shape = np.frombuffer(b"".join(parts)), (len(lines), 1 + len(self._lengths), 3, 4)
        # simdjson flattens lists inside a matrix, which only the count shows.
        if values.size != math.prod(shape) or not (
            -LARGEST_NUMBER < values.min() <= values.max() < LARGEST_NUMBER
        ):
            return self._carefully(lines)
        values = values.reshape(shape)
        return BoneFrames(np.array(numbers, dtype=float), values[:, 0], values[:, 1:])

    def _quickly(self, line: bytes, parts: list[Any]) -> float | None:
        try:
            data = self._simd.parse(line)
            number, pose, world = data["frame"], data["pose"], data.get("world")
            plain = (
                len(data) == (2 if world is None else 3)  # so no key is there twice
                and type(number) in (int, float)
                and abs(number) < LARGEST_NUMBER
                and list(map(len, pose)) == self._lengths
                and (world is None or len(world) == 12)
            )
            pose = pose.as_buffer(of_type="d")
            world = _NO_WORLD if world is None else world.as_buffer(of_type="d")
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError):
            return None
        if not plain:
            return None
        parts += (world, pose)
        return float(number)

    def _carefully(self, lines: Sequence[tuple[int, bytes]]) -> BoneFrames:
        frames = []
        for number, line in lines:
            place = f"{self._rig.source}:{number}"
            frames.append(frame_from_line(parse_object(line, place), self._rig, place))
        return BoneFrames.join(frames)
