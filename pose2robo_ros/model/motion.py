"""`Motion`: joint positions over time, as every reader returns them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, frozen
from .errors import InputError, suggest
from .geometry.turns import TURN


@dataclass(frozen=True)
class Marker:
    """A named moment, such as one of Blender's timeline markers.

    Attributes:
        name: Its name.
        time: In seconds, on the same clock as `Motion.times`.
    """

    name: str
    time: float


@dataclass(frozen=True, eq=False)
class RunLog:
    """The commands that a log recorded, and their times in the clip.

    Attributes:
        commands: The log's commanded columns.
        clip_times: For each of their rows, the seconds from the first frame of the clip that was
            played, or NaN outside the clip. None if the log does not say.
    """

    commands: Motion
    clip_times: Array | None


@dataclass(frozen=True, eq=False)
class Motion:
    """Joint positions over time. It is immutable, and its values are finite and in SI units.

    Attributes:
        joint_names: The joints, in the order of the columns of `positions`.
        times: (frames,), in seconds, strictly increasing.
        positions: (frames, joints), in rad or m.
        root: (frames, 7), the root link's pose in the world as x, y, z, qx, qy, qz, qw. Or None.
        frames: (frames,), Blender's frame numbers. None if the source has only times.
        source: The motion's name in messages.
        markers: Its `Marker`s, in the order of their times.
        rate_is_known: False if the file has frames and no frame rate. `times` is then only nominal,
            and whatever depends on timing refuses the motion.
        measured: If the motion is the commands in a log, the positions that the robot reported, as
            a `Motion`. Otherwise None.
        log: If the motion was read from a log, its commands and their times in the clip.

    Raises:
        InputError: If a shape is wrong, a number is not finite, the times do not increase, or a
            joint appears twice.
    """

    joint_names: tuple[str, ...]
    times: Array
    positions: Array
    root: Array | None = None
    frames: Array | None = None
    source: str = "motion"
    markers: tuple[Marker, ...] = ()
    rate_is_known: bool = True
    measured: Motion | None = None
    log: RunLog | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "joint_names", tuple(self.joint_names))
        in_order = sorted(self.markers, key=lambda marker: marker.time)
        object.__setattr__(self, "markers", tuple(in_order))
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

    def require_rate(self) -> None:
        """Raise InputError if `times` is only nominal. Call it wherever timing matters."""
        if not self.rate_is_known and len(self) > 1:
            raise InputError(
                f"{self.source}: its frame rate is not stored with it; give it with `fps=` "
                "(Blender's default is 24, and Unitree's clips have 30). Its angles are read as "
                "radians, unless it says otherwise or you give `degrees=True`"
            )

    @property
    def duration(self) -> float:
        """The time from the first frame to the last, in seconds."""
        return float(self.times[-1] - self.times[0])

    @property
    def frame_numbers(self) -> Array:
        """Blender's frame numbers; a timed motion counts its rows from 1."""
        return np.arange(1.0, len(self) + 1) if self.frames is None else self.frames

    def positions_at(self, times: ArrayLike, wraps: Array | None = None) -> Array:
        """Interpolate the positions (..., joints) linearly, and hold them beyond both ends.

        A straight line never overshoots a stepped key, so this is what previews show. A robot
        follows the smooth curve of `curve.through_frames` instead.

        Args:
            times: In seconds, of any shape.
            wraps: (frames - 1, joints), the whole turns between frames that are not motion, as
                `curve.jumps.wraps` finds them. With them, an angle that wraps goes the short way.
        """
        if isinstance(times, float):
            return self._positions_at_instant(times, wraps)
        wanted = np.asarray(times, dtype=float)
        before = np.maximum(self.times.searchsorted(wanted, "right") - 1, 0)
        if len(self) == 1:
            return np.asarray(self.positions[before])
        # From the last frame on, `before` is that frame and the fraction is 0.
        span = np.minimum(before, len(self) - 2)
        elapsed = np.minimum(np.maximum(wanted, self.times[0]), self.times[-1]) - self.times[before]
        fraction = elapsed / (self.times[span + 1] - self.times[span])
        step = self.positions[span + 1] - self.positions[span]
        if wraps is not None:
            step -= TURN * wraps[span]
        return np.asarray(self.positions[before] + fraction[..., None] * step)

    def _positions_at_instant(self, time: float, wraps: Array | None) -> Array:
        """Interpolate at one time with few NumPy calls, since every control cycle does so."""
        before = max(int(self.times.searchsorted(time, "right")) - 1, 0)
        elapsed = time - self.times[before]
        if elapsed <= 0 or before == len(self) - 1:
            return np.array(self.positions[before])
        fraction = elapsed / (self.times[before + 1] - self.times[before])
        step = self.positions[before + 1] - self.positions[before]
        if wraps is not None:
            step -= TURN * wraps[before]
        return np.asarray(self.positions[before] + fraction * step)

    def select(self, joint_names: Sequence[str]) -> Motion:
        """Return the same motion with only some of its joints.

        Args:
            joint_names: The joints to keep, in their new order.

        Raises:
            InputError: If the motion lacks one of them.
        """
        for name in joint_names:
            if name not in self.joint_names:
                hint = suggest(name, self.joint_names)
                raise InputError(f'{self.source}: no joint "{name}"; {hint}')
        columns = [self.joint_names.index(name) for name in joint_names]
        return replace(self, joint_names=tuple(joint_names), positions=self.positions[:, columns])
