"""The one type that carries a clip from the solver onwards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array, frozen
from .errors import InputError, suggest


@dataclass(frozen=True, eq=False)
class Motion:
    """Joint positions over time. Immutable, finite, in SI units.

    times: (frames,), seconds, rising strictly.
    positions: (frames, joints), rad or m.
    root: (frames, 7) or None: the root link in the world as x, y, z, qx, qy, qz, qw.
    frames: (frames,) Blender's frame numbers, or None where the source has only times.
    source: what messages call this motion.
    """

    joint_names: tuple[str, ...]
    times: Array
    positions: Array
    root: Array | None = None
    frames: Array | None = None
    source: str = "motion"

    def __post_init__(self) -> None:
        object.__setattr__(self, "joint_names", tuple(self.joint_names))
        count = np.size(self.times)
        if count == 0:
            raise InputError(f"{self.source}: there are no frames; a motion needs at least one")
        shapes = {
            "times": (count,),
            "positions": (count, len(self.joint_names)),
            "root": (count, 7),
            "frames": (count,),
        }
        for name, shape in shapes.items():
            if getattr(self, name) is not None:
                object.__setattr__(self, name, self._checked(name, shape))
        if np.any(np.diff(self.times) <= 0):
            row = int(np.argmax(np.diff(self.times) <= 0)) + 1
            raise InputError(f"{self.source}: times must rise, and row {row}'s does not")
        for name in self.joint_names:
            if self.joint_names.count(name) > 1:
                raise InputError(f'{self.source}: joint "{name}" appears twice; remove one')

    def _checked(self, name: str, shape: tuple[int, ...]) -> Array:
        values = frozen(getattr(self, name))
        if values.shape != shape:
            raise InputError(f"{self.source}: {name} has shape {values.shape}, not {shape}")
        if not np.isfinite(values).all():
            row = np.argwhere(~np.isfinite(values))[0][0]
            raise InputError(f"{self.source}: row {row} of {name} is not a finite number")
        return values

    def __len__(self) -> int:
        return len(self.times)

    @property
    def duration(self) -> float:
        return float(self.times[-1] - self.times[0])

    @property
    def frame_numbers(self) -> Array:
        """Blender's frame numbers; a timed motion counts its rows from 1."""
        return np.arange(1.0, len(self) + 1) if self.frames is None else self.frames

    def select(self, joint_names: Sequence[str]) -> Motion:
        """The same motion with these joints only, in this order."""
        for name in joint_names:
            if name not in self.joint_names:
                hint = suggest(name, self.joint_names)
                raise InputError(f'{self.source}: no joint "{name}"; {hint}')
        columns = [self.joint_names.index(name) for name in joint_names]
        return replace(self, joint_names=tuple(joint_names), positions=self.positions[:, columns])
