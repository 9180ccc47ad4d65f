"""YAML with line numbers, and with scalars left as written: a joint named `on` stays `on`."""

from __future__ import annotations

from math import radians
from os import PathLike
from typing import Any

from ..errors import InputError, needs
from .fields import MOST_NESTING, Field
from .text import read_text

MOST_BYTES = 16 << 20
MOST_VALUES = 1_000_000  # with aliases expanded


def read_yaml(path: str | PathLike[str]) -> Field:
    text = read_text(path, MOST_BYTES)
    with needs("standalone", "reading YAML"):
        import yaml

    try:
        return _Builder(str(path), yaml).document(text)
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the last two: wild \U escapes
        mark = getattr(error, "problem_mark", None)
        place = f"{path}:{mark.line + 1}" if mark else str(path)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        cure = "check brackets, and indent with spaces, not tabs"
        if (pasted := text.find("\N{NO-BREAK SPACE}")) >= 0:
            line = text.count("\n", 0, pasted) + 1
            cure = f"retype the no-break space on line {line}, and {cure}"
        raise InputError(f"{place}: not valid YAML ({problem}); {cure}") from error


class _Builder:
    """Works from the parser's events, so that depth and size are bounded before memory is spent."""

    def __init__(self, source: str, yaml: Any) -> None:
        self._source, self._yaml = source, yaml
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0

    def document(self, text: str) -> Field:
        yaml = self._yaml
        self._events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        documents = [
            self._field(next(self._events), "the top level", 0)
            for event in self._events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        filled = [document for document in documents if document.value is not None]
        if len(filled) > 1:
            raise filled[1].error("a second YAML document begins here; keep one")
        return filled[0] if filled else Field(None, self._source)

    def _field(self, event: Any, key: str, depth: int, place: str = "") -> Field:
        place = place or f"{self._source}:{event.start_mark.line + 1}"
        if depth > MOST_NESTING:
            raise InputError(f"{place}: nested deeper than {MOST_NESTING} levels; flatten it")
        before = self._values
        if isinstance(event, self._yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise InputError(f"{place}: *{event.anchor} has no anchor above it; define it")
            value, size = self._anchors[event.anchor]
            self._values += size
        else:
            self._values += 1
            value = self._value(event, key, depth, place)
            if event.anchor:
                self._anchors[event.anchor] = (value, self._values - before)
        if self._values > MOST_VALUES:
            raise InputError(
                f"{place}: more than {MOST_VALUES:,} values, aliases included; split it"
            )
        return Field(value, place, key)

    def _value(self, event: Any, key: str, depth: int, place: str) -> Any:
        yaml = self._yaml
        if isinstance(event, yaml.ScalarEvent):
            if event.tag == "!degrees":  # robot vendors' limit files use it
                return radians(Field(event.value, place, key).number())
            empty = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            return None if empty else event.value
        if isinstance(event, yaml.SequenceStartEvent):
            items = []
            while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
                items.append(self._field(event, key, depth + 1))
            return items
        entries: dict[str, Field] = {}
        merged: dict[str, Field] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            label = self._field(event, "a key", depth + 1)
            name = label.text()
            field = self._field(next(self._events), name, depth + 1, label.place)
            if name == "<<":
                for base in reversed(field.value if isinstance(field.value, list) else [field]):
                    merged.update(base.entries())
            elif name in entries:
                raise label.error(
                    f'duplicate key "{name}", first at {entries[name].place}; keep one'
                )
            else:
                entries[name] = field
        return {**merged, **entries}
