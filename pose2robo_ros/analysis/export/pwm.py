"""Write pulse widths for the Blender Servo Animation library for Arduino.

That library checks nothing, and has no feedback. It plays one line of commands in each frame. A
command is `<`, the servo's ID, its pulse width as two bytes with the high one first, and `>`.
"""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from ...formats.base.atomic import replacing
from ...model.arrays import Array
from ...model.calibration import ServoCalibration
from ...model.errors import InputError, SafetyError, listing, warn
from ...model.motion import Motion
from ...trajectory.preparation.preparation import Preparation
from ...trajectory.safety.ease import from_rest
from .sampled import sample

_START, _END, _LINE_BREAK = b"<>\n"
# The library's parser takes these for a new command and a new frame, wherever they stand.
_RESERVED = (_START, _LINE_BREAK)
# It keeps the rate in a byte, and on an Uno a frame's microseconds in 16 bits.
_RATES = range(16, 256)
_MAX_AVR_COUNT = 32767  # of frames, and of an array's bytes
_MAX_FRAMES = 1_000_000
_BYTES_A_LINE = 16


def checked_pulses(
    motion: Motion, preparation: Preparation, servos: Sequence[ServoCalibration], rate: float
) -> Array:
    """Check a motion, make it begin and end at rest, and sample each servo's pulse width.

    Returns:
        (frames, servos), not yet rounded. The last frame is the motion's last pose.

    Raises:
        InputError: If the library cannot play this rate, or a moving joint has no servo.
        SafetyError: If the motion fails the check, or leaves a calibrated range.
    """
    robot = preparation.robot
    if rate not in _RATES:
        raise InputError(f"`rate=` must be a whole number from {_RATES[0]} to {_RATES[-1]}")
    joints = [servo.joint for servo in servos]
    moves = np.ptp(motion.positions, axis=0) > 0
    moving = robot.leaders(name for name, it in zip(motion.joint_names, moves, strict=True) if it)
    if without := [name for name in moving if name not in robot.leaders(joints)]:
        raise InputError(
            f"{motion.source}: moves {listing(without)}, for which the calibration has no servo; "
            "add one, or take the joint out of the clip"
        )
    given = robot.leaders(motion.joint_names)
    if held := [name for name in joints if robot.leader_of(name) not in given]:
        warn(f"{motion.source}: lacks {listing(held)}, which stay at 0 or at the nearest limit")

    report = preparation.check(motion)
    report.require()
    curve = from_rest(report.trajectory, preparation.limits).trajectory
    frames = int(np.ceil(curve.duration * rate - 1e-6)) + 1
    if frames > _MAX_FRAMES:
        raise InputError(f"{motion.source}: {frames:,} frames are too many; split the clip")
    times = np.minimum(np.arange(frames) / rate, curve.duration)
    joints_only = Motion(motion.joint_names, motion.times, motion.positions)
    positions = sample(curve, joints_only, robot, times).joints(joints)[0]
    pulses = np.column_stack(list(map(ServoCalibration.count_at, servos, positions.T)))
    for servo, own in zip(servos, pulses.T, strict=True):
        _require_in_range(servo, own, times, motion.source)
    return pulses


def write_pulses(
    pulses: Array,
    servos: Sequence[ServoCalibration],
    rate: float,
    path: str | PathLike[str],
    namespace: str | None = None,
) -> None:
    """Write a C++ header if `path` ends in .h, or a file for an SD card if it ends in .bin.

    Args:
        pulses: (frames, servos), as from `checked_pulses`.
        servos: Their calibration.
        rate: Frames a second.
        path: The file.
        namespace: Put the header's constants into this one, for a sketch with several scenes.

    Raises:
        InputError: If the name has another ending, or the library cannot read an ID or a pulse.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".h", ".bin"):
        raise InputError(f"{path}: name it .h for a sketch's header, or .bin for an SD card")
    if namespace is not None and (suffix == ".bin" or not namespace.isidentifier()):
        raise InputError("`name=` is a header's C++ namespace; begin it with a letter, or drop it")
    data = _commands(np.column_stack(list(map(_readable, servos, pulses.T))), servos)
    if (len(data) if suffix == ".h" else len(pulses)) > _MAX_AVR_COUNT:
        warn(f"{path}: is too long for an Uno or a Mega; use a 32-bit board, or split the clip")
    if suffix == ".h":
        data = _header(data, len(pulses), int(rate), namespace).encode()
    with replacing(path) as draft:
        draft.write_bytes(data)


def _require_in_range(servo: ServoCalibration, pulses: Array, times: Array, source: str) -> None:
    low, high = servo.counts
    outside = np.maximum(low - pulses, pulses - high)
    frame = int(outside.argmax())
    if outside[frame] > 0.5:
        raise SafetyError(
            f"{source}: at {times[frame]:.2f} s, {servo.label} needs a pulse of "
            f"{pulses[frame]:.0f}, outside its calibrated {low} to {high}; change the clip, and "
            "narrow the joint's <limit> to what the servo can reach"
        )


def _readable(servo: ServoCalibration, pulses: Array) -> Array:
    """Round pulse widths, each to the nearest that is in range and has no reserved byte."""
    if servo.id in _RESERVED:
        raise InputError(f"{servo.label}: the library cannot read this ID; give it another")
    low, high = servo.counts
    allowed = np.arange(low, high + 1)
    allowed = allowed[~np.isin(allowed >> 8, _RESERVED) & ~np.isin(allowed & 0xFF, _RESERVED)]
    if len(allowed):
        nearest = allowed[np.searchsorted((allowed[:-1] + allowed[1:]) / 2, pulses)]
        if np.abs(nearest - pulses).max() <= 1.5:
            return np.asarray(nearest)
    raise InputError(
        f"{servo.label}: the library cannot read pulses from 2560 to 2815, or from 15360 to 15615; "
        "keep the clip out of that part of its range"
    )


def _commands(pulses: Array, servos: Sequence[ServoCalibration]) -> bytes:
    """Encode whole pulse widths. After the first frame, only those that change are sent."""
    data = bytearray()
    changed = np.diff(pulses, axis=0, prepend=-1) != 0
    for frame, changes in zip(pulses.tolist(), changed.tolist(), strict=True):
        for servo, pulse, is_new in zip(servos, frame, changes, strict=True):
            if is_new:
                data += bytes([_START, servo.id, pulse >> 8, pulse & 0xFF, _END])
        data.append(_LINE_BREAK)
    return bytes(data)


def _header(data: bytes, frames: int, rate: int, namespace: str | None) -> str:
    rows = (data[start : start + _BYTES_A_LINE] for start in range(0, len(data), _BYTES_A_LINE))
    lines = [
        f"const byte FPS = {rate};",
        f"const int FRAMES = {frames};",
        f"const int LENGTH = {len(data)};",
        "const byte PROGMEM ANIMATION_DATA[LENGTH] = {",
        *("    " + " ".join(f"{byte:#04x}," for byte in row) for row in rows),
        "};",
    ]
    if namespace:
        lines = [f"namespace {namespace} {{", *lines, "}"]
    heading = "// Exported by pose2robo, for the Blender Servo Animation library."
    return "\n".join([heading, "#include <Arduino.h>", "", *lines, ""])
