"""A show's YAML: its clips, their sounds and keys, and what each does while another plays."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum
from os import PathLike
from pathlib import Path

from ...formats.base.fields import Field
from ...formats.base.yaml_file import read_yaml
from ...model.errors import InputError

VERSION = 1
IDLE = "idle"
MAX_CLIPS = 500
_SECTIONS = ("idle", "clips", "actions")
_IDLE_KEYS = ("motion", "action", "sound")
_KEYS = string.digits[1:] + "0" + string.ascii_lowercase


class WhenBusy(Enum):
    """What a cue does while another cued clip plays. The idle always gives way."""

    INTERRUPT = "interrupt"
    WAIT = "wait"
    REFUSE = "refuse"


@dataclass(frozen=True)
class Entry:
    """One clip, as the file names it. `action` chooses within a .blend or glTF file."""

    name: str
    motion: Path
    place: Field
    action: str | None = None
    sound: Path | None = None
    when_busy: WhenBusy = WhenBusy.INTERRUPT
    key: str = ""
    uses_code_points: bool = False

    @property
    def service(self) -> str:
        """The name in `~/cue/NAME`. ROS allows only letters, digits and single underscores."""
        name = self.name
        if self.uses_code_points:
            name = "".join(sign if sign.isascii() else f"_u{ord(sign):04x}_" for sign in name)
        name = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
        return name if name[:1].isalpha() else f"clip_{name}".rstrip("_")


@dataclass(frozen=True)
class ShowFile:
    """A show's file as it was read. Each action of the .blend file `actions` is a clip too."""

    top: Field
    idle: Entry | None
    clips: tuple[Entry, ...]
    actions: Path | None

    @property
    def entries(self) -> list[Entry]:
        """The idle, if there is one, and then the clips."""
        return [self.idle, *self.clips] if self.idle else list(self.clips)

    def complete(self, actions: Iterable[str]) -> ShowFile:
        """Add a clip for each of these actions that has none, and a key for each clip."""
        clips = list(self.clips)
        if self.actions is not None:
            named = {entry.action for entry in self.entries if entry.motion == self.actions}
            unnamed = [action for action in actions if action not in named]
            clips += [Entry(action, self.actions, self.top, action) for action in unnamed]
        if not clips and self.idle is None:
            raise self.top.error("the show has no clips; add some under `clips`")
        if len(clips) > MAX_CLIPS:
            raise self.top.error(f"the show has over {MAX_CLIPS} clips; split it")
        taken = {entry.key for entry in clips}
        free = (key for key in _KEYS if key not in taken)
        clips = [replace(entry, key=entry.key or next(free, "")) for entry in clips]
        # Names in another script differ only in letters that a service's name cannot have.
        services = Counter(entry.service for entry in clips)
        clips = [replace(entry, uses_code_points=services[entry.service] > 1) for entry in clips]
        _require_distinct(clips)
        return replace(self, clips=tuple(clips))


def is_show_file(path: str | PathLike[str]) -> bool:
    """Tell a show from a key file, which is YAML too but has none of a show's sections."""
    if Path(path).suffix.lower() not in (".yaml", ".yml"):
        return False
    try:
        top = read_yaml(path)
    except InputError:  # whichever reader gets it says what is wrong, or knows its dialect
        return False
    return isinstance(top.value, dict) and any(section in top.value for section in _SECTIONS)


def read_show_file(path: str | PathLike[str]) -> ShowFile:
    """Read a show's YAML, without loading its clips. Raises InputError."""
    top = read_yaml(path)
    if not isinstance(top.value, dict) or not top.value.keys() & {*_SECTIONS, "clip"}:
        raise top.error("a show has `clips`, an `idle` or `actions`; `play` takes a single motion")
    given = top.entries(("version", *_SECTIONS))
    if "version" in given and given["version"].number() != VERSION:
        raise given["version"].error(
            f"show version {given['version'].value}, but this release reads {VERSION}; "
            "upgrade pose2robo_ros"
        )
    folder = Path(path).parent
    actions = _existing(folder, given["actions"]) if "actions" in given else None
    if actions is not None and actions.suffix.lower() != ".blend":
        raise given["actions"].error("`actions` takes a .blend file; list other clips in `clips`")
    idle = None
    if "idle" in given and given["idle"].value is not None:
        idle = _entry(IDLE, given["idle"], folder, actions, _IDLE_KEYS)
    listed = given["clips"].entries() if "clips" in given else {}
    keys = (*_IDLE_KEYS, "when_busy", "key")
    clips = [_entry(name, field, folder, actions, keys) for name, field in listed.items()]
    return ShowFile(top, idle, tuple(clips), actions)


def _entry(
    name: str, field: Field, folder: Path, actions: Path | None, allowed: tuple[str, ...]
) -> Entry:
    is_only_a_path = isinstance(field.value, str)
    keys = {"motion": field} if is_only_a_path else field.entries(allowed)
    action = keys["action"].text() if "action" in keys else None
    if "motion" in keys:
        entry = Entry(name, _existing(folder, keys["motion"]), field, action)
    elif actions is not None:
        entry = Entry(name, actions, field, action or name)
    else:
        raise field.error(f'"{name}" has no `motion`; give its file, or `actions` at the top')
    if "sound" in keys:
        entry = replace(entry, sound=_existing(folder, keys["sound"]))
    if "when_busy" in keys:
        word = keys["when_busy"].choice([choice.value for choice in WhenBusy])
        entry = replace(entry, when_busy=WhenBusy(word))
    if "key" in keys:
        key = keys["key"].text()
        if len(key) != 1 or not "!" <= key <= "~":
            raise keys["key"].error("key must be one letter, digit or sign; the space bar pauses")
        entry = replace(entry, key=key)
    return entry


def _existing(folder: Path, field: Field) -> Path:
    path = folder / Path(field.text().replace("\\", "/")).expanduser()
    if not path.exists():
        raise field.error(f"there is no {path}; paths are relative to the show's file")
    return path


def _require_distinct(clips: list[Entry]) -> None:
    owners: dict[str, Entry] = {}
    for entry in clips:
        claims = [f"the service ~/cue/{entry.service}"]
        if entry.key:
            claims.append(f"the key {entry.key}")
        for claim in claims:
            other = owners.setdefault(claim, entry)
            if other is not entry:
                raise entry.place.error(
                    f'"{entry.name}" and "{other.name}" would share {claim}; change one'
                )
