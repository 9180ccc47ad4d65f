"""Parse a column's name: its unit, whether it is a clock, and which joint it is about."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from math import pi

SECONDS = {"": 1.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}  # by `split_unit`'s unit
METRES = {"": 1.0, "m": 1.0, "cm": 1e-2, "mm": 1e-3}
RADIANS = {"": 1.0, "rad": 1.0, "deg": pi / 180}
_UNIT_SPELLINGS = {
    "s": "s sec secs seconds",
    "ms": "ms",
    "us": "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s",
    "ns": "ns",
    "m": "m",
    "cm": "cm",
    "mm": "mm",
    "rad": "rad radian radians",
    "deg": "deg degree degrees °",
}
_UNITS = {word: unit for unit, words in _UNIT_SPELLINGS.items() for word in words.split()}
_UNIT_IN_BRACKETS = re.compile(r"(.*[^ ]) ?[(\[]([^()\[\]]{1,8})[)\]]")

# Other tools' names for the two clocks, folded. They count only without "time" and "frame".
OTHER_TIMES = ("timestamp", "stamp", "timefromstart", "%time", "seconds", "sec", "t")
OTHER_FRAMES = ("frameindex", "framenumber")

# Words that stand beside a joint's name in a column's name.
_POSITION = {"pos", "position", "positions", "angle", "angles", "q", "qpos", "dof", "joint"}
_COMMANDED = {"action", "cmd", "command", "commanded", "desired", "goal", "reference", "target"}
_MEASURED = {"actual", "feedback", "measured", "observation", "present", "state"}
_KNOWN_WORDS = {*_POSITION, *_COMMANDED, *_MEASURED, "rad", "deg", "cm", "mm", "value"}
_OTHER_QUANTITY = re.compile(
    r"v|vel\w*|qvel|dq|qd|speed|rate|acc\w*|ddq|qdd|jerk|eff|effort\w*|tau|torque\w*|force|load"
    r"|cur|current|volt\w*|temp\w*|err|error|kp|kd|min|max|limit|time|stamp|[xyzw]"
    r"|amps?|ma|pwm|rpm|ticks?|counts?|steps?|raw|pct|percent"
)
# In a lower-case name: a body whose pose a table may hold, and which is not the robot's root.
OTHER_BODY = re.compile(
    r"(?<![a-z])(ee|eef|tcp|tool|hand|obj|object|cam|camera|target|goal)(?![a-z])"
)


def folded(name: str) -> str:
    """Return a name without its letter case, spaces, hyphens and underscores, for comparing."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def split_unit(name: str) -> tuple[str, str]:
    """Split `elbow (deg)` into `elbow` and `deg`. The unit is "", or in `_UNIT_SPELLINGS`."""
    match = _UNIT_IN_BRACKETS.fullmatch(name)
    if match and match[2].lower() in _UNITS:
        return match[1], _UNITS[match[2].lower()]
    return name, ""


def clock_word(name: str) -> tuple[str, str]:
    """Return a clock's folded name and its unit, from `time (ms)` or `time_ms`."""
    bare, unit = split_unit(name.strip())
    head, _, tail = bare.rpartition("_")
    if head and not unit and _UNITS.get(tail.lower(), "m") in SECONDS:
        bare, unit = head, _UNITS[tail.lower()]
    return folded(bare), unit


@dataclass(frozen=True)
class Affix:
    """What stands around a joint's name: `action.` and `.pos` in `action.elbow.pos`."""

    prefix: str
    suffix: str

    def __str__(self) -> str:
        return f"{self.prefix}NAME{self.suffix}"

    @property
    def _words(self) -> set[str]:
        return set(re.findall(r"[a-z]+", f"{self.prefix} {self.suffix}".lower()))

    @property
    def says_position(self) -> bool:
        """Whether the columns are positions. An unknown suffix, which may be a unit, says no."""
        behind = re.findall(r"[^\W\d_]+|%", self.suffix.lower())
        if any(_UNITS.get(word, word) not in _KNOWN_WORDS for word in behind):
            return False
        return bool((self._words - {"joint"}) & _POSITION or self.unit or behind == ["joint"])

    @property
    def says_other_quantity(self) -> bool:
        return any(_OTHER_QUANTITY.fullmatch(word) for word in self._words)

    @property
    def says_commanded(self) -> bool:
        return bool(self._words & _COMMANDED)

    @property
    def says_measured(self) -> bool:
        return bool(self._words & _MEASURED) and not self.says_commanded

    @property
    def unit(self) -> str:
        units = {_UNITS.get(word, "") for word in self._words} & {"rad", "deg", "cm", "mm"}
        return min(units, default="")


def joint_inside(name: str, joints: Collection[str]) -> tuple[str, Affix] | None:
    """Return the longest joint name that is whole words of this name, and the text around it."""
    plain = folded(name)
    inside = [joint for joint in joints if folded(joint) in plain]
    for joint in sorted(inside, key=len, reverse=True):
        words = "[ _-]".join(map(re.escape, re.split("[ _-]", joint)))
        whole_words = rf"(?<![^\W_]){words}(?![^\W_])"
        if match := re.search(whole_words, name, re.IGNORECASE):
            return joint, Affix(name[: match.start()], name[match.end() :])
    return None
