"""Times, angles, lengths and orientations as a key file writes them."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from math import hypot, inf, pi, radians

import numpy as np

from ...formats.base.fields import Field
from ...model.arrays import Array
from ...model.errors import suggest
from ...model.geometry.rotations import (
    matrix_to_quat_xyzw,
    rotvec_to_matrix,
    rotvec_to_quat_xyzw,
    to_xyzw,
    unit,
)
from ...model.geometry.turns import TURN
from .curves import INTERPOLATIONS

LARGEST_NUMBER = 1e9
ORIENTATION_KEYS = ("rpy", "euler", "order", "axis", "angle", "quat_xyzw", "quat_wxyz")
_QUATERNION_ROUNDING = 0.02  # of its length, as when 0.7071 is typed as 0.7
_LIMIT_SLACK = 1.0  # rad: a key this little past its joint's limit is a slip, and not in degrees
_MAX_LIKELY_ANGLE = 2 * TURN  # for a joint with no limits; more is probably in degrees
_MAX_QUOTED_LETTERS = 60
_TIME_DECIMALS = 9  # times that agree this far are one key's
_FORMS = ("rpy", "euler", "axis", "quat_xyzw", "quat_wxyz")
_ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")
_ANGLES = {"rad": 1.0, "deg": pi / 180, "\N{DEGREE SIGN}": pi / 180}
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_SUFFIX = re.compile(r"(?:rad|deg|\N{DEGREE SIGN}|mm|cm|m)$")
_LABEL = re.compile(r"([-+]?[\d.]+(?:e[-+]?\d+)?)(?: ?s\b)?\s*(.*)")


def read_interpolation(field: Field) -> str:
    """Read the name of an interpolation. Raises InputError."""
    word = re.sub(r"[\s-]+", "_", field.text().strip().lower())
    if word not in INTERPOLATIONS:
        hint = suggest(word, INTERPOLATIONS)
        raise field.error(f'no interpolation "{word[:_MAX_QUOTED_LETTERS]}"; {hint}')
    return word


def timed_entries(field: Field, default: str) -> list[tuple[float, str, Field]]:
    """Read entries such as `1.5: ...` and `2 linear: ...` as time, interpolation and value."""
    entries = dict(field.entries())
    if "interpolation" in entries:
        default = read_interpolation(entries.pop("interpolation"))
    found: dict[float, tuple[float, str, Field]] = {}
    for label, value in entries.items():
        parts = _LABEL.fullmatch(label.strip().lower())
        if not parts or value.value is None or parts[2].startswith((",", ":")):
            raise value.error(
                f'"{label[:_MAX_QUOTED_LETTERS]}" is not a key; write seconds with a decimal '
                "point, a colon, a space and the value, as in `1.5: 30` or `1.5 linear: 30`"
            )
        time = round(Field(parts[1], value.place, "the time").number(), _TIME_DECIMALS)
        if time < 0:
            raise value.error(f"the time {time:g} is before the start; times begin at 0")
        if time in found:
            raise value.error(f"a second key at {time:g} s, after {found[time][2].place}; keep one")
        interpolation = read_interpolation(Field(parts[2], value.place)) if parts[2] else default
        found[time] = (time, interpolation, replace(value, key=f"{field.key} at {time:g} s"))
    if not found:
        raise field.error(f"{field.key} has no keys; add one, as in `0: ...`")
    return [found[time] for time in sorted(found)]


@dataclass(frozen=True)
class Values:
    """Reads numbers to SI. unit: the file's word for its angles, or None if it has none."""

    unit: str | None

    def _number(self, field: Field, units: dict[str, float]) -> tuple[float, bool]:
        """Read a value, and whether it was written with a unit of its own."""
        has_digits = isinstance(field.value, str) and any(map(str.isdigit, field.value))
        suffix = _SUFFIX.search(field.value.lower()) if has_digits else None
        if suffix:
            if suffix[0] not in units:
                raise field.error(f"{field.key} cannot be in {suffix[0]}; use {' or '.join(units)}")
            field = replace(field, value=field.value[: suffix.start()])
        number = field.number()
        if abs(number) > LARGEST_NUMBER:
            raise field.error(f"{field.key} is {number:g}, which is too large; correct it")
        return (number * units[suffix[0]], True) if suffix else (number, False)

    def length(self, field: Field) -> float:
        """Read a length, in m."""
        return self._number(field, _LENGTHS)[0]

    def angle(self, field: Field, lower: float = -TURN, upper: float = TURN) -> float:
        """Read an angle, in rad. The bounds serve to notice degrees in a file with no unit."""
        value, has_unit = self._number(field, _ANGLES)
        if has_unit or self.unit == "radian":
            return value
        if self.unit == "degree":
            return radians(value)
        doubt = (
            f"{field.key} is {value:g}, which looks like degrees; add `unit: degree` to the file, "
            "or `unit: radian` if it is meant"
        )
        if abs(value) > TURN and not lower - _LIMIT_SLACK <= value <= upper + _LIMIT_SLACK:
            raise field.error(doubt)
        # A large whole number is probably in degrees, since many turns in radians are not one.
        if abs(value) > _MAX_LIKELY_ANGLE and upper - lower == inf and float(value).is_integer():
            raise field.error(doubt)
        return value

    def angle_or_length(self, field: Field) -> float:
        """Read the position of an unknown joint: an angle, unless it is written as a length."""
        value, has_unit = self._number(field, _ANGLES | _LENGTHS)
        return value if has_unit else self.angle(field, -inf, inf)

    def position(self, field: Field) -> Array:
        """Read three lengths, in m."""
        return np.array([self.length(item) for item in sized(field, 3)])

    def orientation(self, field: Field) -> Array | None:
        """Read a mapping's orientation as x, y, z, w, or None if it has none."""
        keys = field.entries()
        forms = [form for form in _FORMS if form in keys]
        if len(forms) > 1:
            raise field.error(f"{field.key} has both {forms[0]} and {forms[1]}; keep one")
        for key, other in (("order", "euler"), ("angle", "axis"), ("axis", "angle")):
            if key in keys and other not in keys:
                raise field.error(f"{field.key} has `{key}` without `{other}`; add it")
        if not forms:
            return None
        written = keys[forms[0]]
        if forms[0] == "axis":
            return rotvec_to_quat_xyzw(direction(written) * self.angle(keys["angle"]))
        if forms[0].startswith("quat"):
            quat = np.array(written.numbers(4))
            if abs(hypot(*quat) - 1) > _QUATERNION_ROUNDING:
                raise written.error(f"{written.key} must have length 1; correct its numbers")
            return unit(quat if forms[0] == "quat_xyzw" else to_xyzw(quat))
        about_axes = rotvec_to_matrix(np.diag([self.angle(item) for item in sized(written, 3)]))
        order = keys["order"].choice(_ORDERS) if "order" in keys else "XYZ"
        first, second, third = (about_axes["XYZ".index(letter)] for letter in order)
        return matrix_to_quat_xyzw(third @ second @ first)


def sized(field: Field, count: int) -> list[Field]:
    """Read a list that must have `count` items."""
    if not isinstance(field.value, list) or len(field.value) != count:
        field.numbers(count)  # raises, in the usual words
    return field.items()


def direction(field: Field) -> Array:
    """Read a direction: three numbers, or a letter such as `z` or `-x`."""
    if not isinstance(field.value, list):
        word = field.choice(("x", "y", "z", "-x", "-y", "-z", "+x", "+y", "+z"))
        return np.asarray(np.eye(3)["xyz".index(word[-1])] * (-1 if word[0] == "-" else 1))
    vector = np.array(field.numbers(3))
    if not vector.any():
        raise field.error(f"{field.key} is zero; give a direction")
    return unit(vector / np.abs(vector).max())
