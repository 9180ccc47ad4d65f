"""The person beside a retargeted motion, frame by frame, and its form in a CSV's side file."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from itertools import pairwise
from typing import Any

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.motion import Motion
from .anatomy import ARM, LEG, SIDES
from .score import Score

_MAX_STORED_ROWS = 80_000  # about 11 MB, which is within a side file's limit
_STORED_TYPE = "<f2"  # good to a millimetre, within two metres of the robot


@dataclass(frozen=True, eq=False)
class FitReport:
    """The person whom a motion follows, and how closely. Arrays have a row for each of its frames.

    Attributes:
        points: Each joint of the person, such as `left_knee`, as (frames, 3) in m. The person is
            at the robot's size, and is seen from the point of the floor under the robot's root.
        errors: For each limb, such as "left arm", and for "trunk": the larger of its segments'
            angles to the person's, as (frames,) in degrees.
        glitches: (frames,), true where part of the capture was bridged.
    """

    score: Score
    points: dict[str, Array]
    errors: dict[str, Array]
    glitches: Array

    def skeleton(self, motion: Motion) -> dict[str, Array]:
        """Return the person as lines (frames, n, 2, 3) in the world of the retargeted `motion`.

        The keys are the four limbs and "trunk". The person is where the robot is, so shift the
        lines to draw them beside it.
        """
        origin = np.zeros((len(motion), 3))
        if motion.root is not None:
            origin[:, :2] = motion.root[:, :2]
        points = {part: path + origin for part, path in self.points.items()}
        points["neck"] = (points["left_shoulder"] + points["right_shoulder"]) / 2
        chains = {}
        for side in SIDES:
            chains[f"{side} leg"] = [f"{side}_{part}" for part in (*LEG, "toe")]
            chains[f"{side} arm"] = [f"{side}_{part}" for part in ARM]
        outline = ["left_shoulder", "left_hip", "right_hip", "right_shoulder"]
        chains["trunk"] = ["neck", *outline, "neck", "head"]
        lines = {}
        for limb, chain in chains.items():
            ends = list(pairwise(points[part] for part in chain if part in points))
            lines[limb] = np.array(ends).transpose(2, 0, 1, 3)
        return lines

    def to_json(self) -> dict[str, Any]:
        """Return the report as plain data. Of a very long clip, only every nth row is kept."""
        table = np.column_stack([*self.points.values(), *self.errors.values(), self.glitches])
        stride = 1 + len(table) // _MAX_STORED_ROWS
        return {
            "score": asdict(self.score),
            "points": list(self.points),
            "errors": list(self.errors),
            "stride": stride,
            "table": base64.b64encode(table[::stride].astype(_STORED_TYPE).tobytes()).decode(),
        }

    @staticmethod
    def from_json(data: Mapping[str, Any], frames: int, source: str) -> FitReport:
        """Read what `to_json` gave for a motion of this many frames. Raises InputError."""
        try:
            parts, limbs = data["points"], data["errors"]
            table = np.frombuffer(base64.b64decode(data["table"]), _STORED_TYPE)
            table = table.reshape(-1, 3 * len(parts) + len(limbs) + 1).astype(float)
            columns = table[np.arange(frames) // data["stride"]].T
            score = Score(**{field.name: data["score"][field.name] for field in fields(Score)})
            points = {part: columns[3 * row : 3 * row + 3].T for row, part in enumerate(parts)}
            errors = dict(zip(limbs, columns[3 * len(parts) : -1], strict=True))
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{source}: its record of the person is damaged ({error!r}); remove this file, or "
                "retarget the clip again"
            ) from error
        return FitReport(score, points, errors, columns[-1] > 0)
