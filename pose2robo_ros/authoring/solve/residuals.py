"""What the animation does that the robot cannot."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike

import numpy as np

from ...formats.tables.joint_csv_writer import write_table
from ...model.arrays import Array

MAX_ROTATION = float(np.radians(1.0))
MAX_SHIFT = 0.005  # m
_MAX_STRETCH = 0.02
BOUNDS = np.array([MAX_ROTATION, MAX_SHIFT, _MAX_STRETCH])
_COLUMNS = ("off axis rad", "head moved m", "stretch")
_MAX_LINES = 8
_GROSS_ROTATION = float(np.radians(10.0))  # more than a carelessly rolled bone explains


@dataclass(frozen=True, eq=False)
class Residuals:
    """The motion of each bone that its joints cannot follow.

    Attributes:
        labels: For each bone, the names of its joints.
        frames: (frames,), the frame numbers.
        misses: (3, labels, frames): the rotation off the joints' axes in rad, the displacement of
            the bone's head in m, and its stretch as a fraction.
    """

    labels: tuple[str, ...]
    frames: Array
    misses: Array

    def lines(self) -> list[str]:
        """Return a message for each label and kind that is above its bound, worst first."""
        excess = self.misses.max(axis=2, initial=0.0) / BOUNDS[:, None]
        if excess.max(initial=0.0) <= 1:
            return []
        found = sorted(np.argwhere(excess > 1).tolist(), key=lambda at: -excess[at[0], at[1]])
        lines = [self._line(kind, row) for kind, row in found[:_MAX_LINES]]
        if len(found) > _MAX_LINES:
            lines.append(f"{len(found) - _MAX_LINES} more like these; `solve --residuals` has all")
        return lines

    def is_gross(self, by_eye: float) -> bool:
        """Return whether a bone strays by more than a head `by_eye` metres off would explain."""
        rotation, shift, _ = self.misses.max(axis=(1, 2), initial=0.0)
        return bool(rotation > _GROSS_ROTATION or shift > max(by_eye, MAX_SHIFT))

    def _line(self, kind: int, row: int) -> str:
        misses = self.misses[kind, row]
        worst = float(misses.max())
        over = self.frames[misses > BOUNDS[kind]]
        what = (
            f"turns {np.degrees(worst):.1f} degrees in a way",
            f"moves {1000 * worst:.1f} mm in a way",
            f"is stretched by {100 * worst:.0f}%, something",
        )[kind]
        span = ""
        if len(over) > 1:
            span = f" (over the bound on {len(over)} frames, {over[0]:g} to {over[-1]:g})"
        return (
            f'joint "{self.labels[row]}", frame {self.frames[misses.argmax()]:g}: its bone {what} '
            f"that the robot cannot follow{span}"
        )

    def write_csv(self, path: str | PathLike[str]) -> None:
        """Write the residuals as a table, with a row for each frame.

        Args:
            path: The file to write.
        """
        names = [f"{label} {column}" for column in _COLUMNS for label in self.labels]
        write_table(path, ["frame", *names], [self.frames, *(part.T for part in self.misses)])
