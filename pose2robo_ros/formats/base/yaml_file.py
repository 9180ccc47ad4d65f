"""YAML with line numbers, and with scalars left as written: a joint named `on` stays `on`."""

from __future__ import annotations

from math import radians
from os import PathLike
from typing import Any

from ...model.errors import InputError, needs
from .fields import MAX_NESTING, Field
from .text import read_text

MAX_BYTES = 16 << 20
MAX_VALUES = 1_000_000  # with aliases expanded
_NULLS = ("", "~", "null", "Null", "NULL")


def read_yaml(path: str | PathLike[str]) -> Field:
    return parse_yaml(read_text(path, MAX_BYTES), str(path))


def parse_yaml(text: str, source: str) -> Field:
    with needs("standalone", "reading YAML"):
        import yaml

    try:
        nodes = list(yaml.compose_all(text, _loader(yaml, source)))
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the last two: wild \U escapes
        raise _syntax_error(error, text, source) from error
    documents = [_field(node, "the top level", _place(source, node), source) for node in nodes]
    filled = [document for document in documents if document.value is not None]
    if len(filled) > 1:
        raise filled[1].error("a second YAML document begins here; keep one")
    return filled[0] if filled else Field(None, source)


def _loader(yaml: Any, source: str) -> Any:
    """Return a `BaseLoader` with bounds on depth and size, on libyaml's parser if there is one.

    The composer is always the one in Python: libyaml's would overflow the stack on deep nesting.
    """
    parser = getattr(yaml, "CBaseLoader", None)
    bases = (yaml.composer.Composer, parser) if parser else (yaml.BaseLoader,)

    class BoundedLoader(*bases):  # type: ignore[misc]
        def __init__(self, text: str) -> None:
            bases[-1].__init__(self, text)
            self.anchors: dict[str, Any] = {}
            self._sizes: dict[str, int] = {}  # of each finished anchor's value
            self._values = 0
            self._depth = 0

        def compose_node(self, parent: Any, index: Any) -> Any:
            event = self.peek_event()
            is_alias = isinstance(event, yaml.AliasEvent)
            if is_alias and event.anchor not in self._sizes:
                problem = f"*{event.anchor} has no anchor above it; define it"
                raise InputError(f"{_place(source, event)}: {problem}")
            before = self._values
            self._values += self._sizes[event.anchor] if is_alias else 1
            _require_room(self._depth, self._values, source, event)
            if not is_alias:  # YAML lets an anchor be defined again, and PyYAML does not
                self.anchors.pop(event.anchor, None)
                self._sizes.pop(event.anchor, None)
            self._depth += 1
            node = super().compose_node(parent, index)
            self._depth -= 1
            if event.anchor:
                self._sizes[event.anchor] = self._values - before
            return node

    return BoundedLoader


def _require_room(depth: int, values: int, source: str, event: Any) -> None:
    if depth > MAX_NESTING:
        raise InputError(
            f"{_place(source, event)}: nested deeper than {MAX_NESTING} levels; flatten it"
        )
    if values > MAX_VALUES:
        raise InputError(
            f"{_place(source, event)}: more than {MAX_VALUES:,} values, aliases included; split it"
        )


def _place(source: str, node: Any) -> str:
    return f"{source}:{node.start_mark.line + 1}"


def _syntax_error(error: Exception, text: str, source: str) -> InputError:
    mark = getattr(error, "problem_mark", None)
    place = f"{source}:{mark.line + 1}" if mark else source
    problem = getattr(error, "problem", None) or str(error).splitlines()[0]
    cure = "check brackets, and indent with spaces, not tabs"
    if (pasted := text.find("\N{NO-BREAK SPACE}")) >= 0:
        line = text.count("\n", 0, pasted) + 1
        cure = f"retype the no-break space on line {line}, and {cure}"
    return InputError(f"{place}: not valid YAML ({problem}); {cure}")


def _field(node: Any, key: str, place: str, source: str, depth: int = 0) -> Field:
    if depth > 2 * MAX_NESTING:  # aliases can nest deeper than the text does
        raise InputError(f"{place}: nested deeper than {MAX_NESTING} levels; flatten it")
    if node.id == "mapping":
        return Field(_entries(node, source, depth), place, key)
    if node.id == "sequence":
        items = [_field(item, key, _place(source, item), source, depth + 1) for item in node.value]
        return Field(items, place, key)
    if node.tag == "!degrees":  # robot vendors' limit files use it
        return Field(radians(Field(node.value, place, key).number()), place, key)
    is_null = not node.style and node.value in _NULLS
    return Field(None if is_null else node.value, place, key)


def _entries(node: Any, source: str, depth: int) -> dict[str, Field]:
    entries: dict[str, Field] = {}
    merged: dict[str, Field] = {}
    for key_node, value_node in node.value:
        label = _field(key_node, "a key", _place(source, key_node), source, depth + 1)
        name = label.text()
        field = _field(value_node, name, label.place, source, depth + 1)
        if name == "<<":
            for base in reversed(field.value if isinstance(field.value, list) else [field]):
                merged.update(base.entries())
        elif name in entries:
            raise label.error(f'duplicate key "{name}", first at {entries[name].place}; keep one')
        else:
            entries[name] = field
    return merged | entries
