"""Frame lines to arrays: with simdjson where it is installed and the lines are all alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..rig import BoneFrames, Rig
from .wire import IDENTITY, LARGEST_NUMBER, frame_from_line, parse_object

_NUMERALS = b"0123456789.-+eE"
_NO_WORLD = IDENTITY.tobytes()


class FrameParser:
    """The standard library judges each new shape of line, and words every error."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._outline: bytes | None = None  # a valid line without its numbers
        self._has_world = False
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
        values = np.frombuffer(b"".join(parts)).reshape(len(lines), -1, 3, 4)
        if not -LARGEST_NUMBER < values.min() <= values.max() < LARGEST_NUMBER:
            return self._carefully(lines)
        return BoneFrames(np.array(numbers, dtype=float), values[:, 0], values[:, 1:])

    def _quickly(self, line: bytes, parts: list[Any]) -> float | None:
        # simdjson flattens the matrices, so only the outline shows that each has its 12 numbers.
        if line.translate(None, _NUMERALS) != self._outline:
            return None
        try:
            data = self._simd.parse(line)
            number: float = data["frame"]
            world = data["world"].as_buffer(of_type="d") if self._has_world else _NO_WORLD
            pose = data["pose"].as_buffer(of_type="d")
        except (KeyError, RuntimeError, TypeError, ValueError):
            return None
        if not abs(number) < LARGEST_NUMBER:
            return None
        parts += (world, pose)
        return number

    def _carefully(self, lines: Sequence[tuple[int, bytes]]) -> BoneFrames:
        frames = []
        for number, line in lines:
            place = f"{self._rig.source}:{number}"
            data = parse_object(line, place)
            frames.append(frame_from_line(data, self._rig, place))
        plain = data.keys() <= {"frame", "world", "pose"} and line.count(b":") == len(data)
        self._outline = line.translate(None, _NUMERALS) if plain else None
        self._has_world = data.get("world") is not None
        return BoneFrames.join(frames)
