"""Frame lines to arrays: with simdjson where it is installed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...model.rig import BoneFrames, Rig
from .wire import IDENTITY, LARGEST_NUMBER, frame_from_line, parse_object

_NO_WORLD = IDENTITY.tobytes()


class FrameParser:
    """Parses a dump's frame lines in batches.

    The standard library parses each batch that is not plainly right, and gives every error.
    """

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._lengths = [12] * len(rig.bone_names)
        self._property_count = len(rig.properties)
        self._simd: Any = None
        try:
            import simdjson
        except ImportError:
            return
        self._simd = simdjson.Parser()

    def parse(self, lines: Sequence[tuple[int, bytes]]) -> BoneFrames:
        """Parse numbered lines into frames. Raises InputError."""
        frames = None if self._simd is None else self._quickly(lines)
        return self._carefully(lines) if frames is None else frames

    def _quickly(self, lines: Sequence[tuple[int, bytes]]) -> BoneFrames | None:
        """Parse plain lines fast. Return None if any has hints or unknown keys, or may be wrong."""
        numbers = []
        buffers: list[Any] = []
        for _, line in lines:
            number = self._add_line(line, buffers)
            if number is None:
                return None
            numbers.append(number)
        table = np.frombuffer(b"".join(buffers))
        matrix_width = 12 * (1 + len(self._lengths))
        # simdjson flattens lists inside a matrix, which only the count shows.
        if table.size != len(lines) * (matrix_width + self._property_count):
            return None
        if not -LARGEST_NUMBER < table.min() <= table.max() < LARGEST_NUMBER:
            return None
        table = table.reshape(len(lines), -1)
        matrices = table[:, :matrix_width].reshape(len(lines), -1, 3, 4)
        values = table[:, matrix_width:] if self._property_count else None
        return BoneFrames(np.array(numbers, dtype=float), matrices[:, 0], matrices[:, 1:], values)

    def _add_line(self, line: bytes, buffers: list[Any]) -> float | None:
        """Append the line's world matrix, pose and values, and return its frame number."""
        try:
            data = self._simd.parse(line)
            number = data["frame"]
            pose = data["pose"]
            world = data.get("world")
            key_count = 2 + (world is not None) + (self._property_count > 0)
            plain = (
                len(data) == key_count  # so no key is there twice
                and type(number) in (int, float)
                and abs(number) < LARGEST_NUMBER
                and list(map(len, pose)) == self._lengths
                and (world is None or len(world) == 12)
            )
            buffers.append(_NO_WORLD if world is None else world.as_buffer(of_type="d"))
            buffers.append(pose.as_buffer(of_type="d"))
            if self._property_count:
                plain = plain and len(data["values"]) == self._property_count
                buffers.append(data["values"].as_buffer(of_type="d"))
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError):
            return None
        return float(number) if plain else None

    def _carefully(self, lines: Sequence[tuple[int, bytes]]) -> BoneFrames:
        frames = []
        for number, line in lines:
            place = f"{self._rig.source}:{number}"
            frames.append(frame_from_line(parse_object(line, place), self._rig, place))
        return BoneFrames.join(frames)
