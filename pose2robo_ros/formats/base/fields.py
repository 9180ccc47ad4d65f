"""Read values from YAML or JSON as the expected type, with errors that name their line."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ...model.errors import InputError, suggest

MAX_NESTING = 32
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Field:
    """A value from a YAML or JSON file, with its place for error messages.

    `value` is a dict or list of fields, a scalar, or None. `place` is like `file.yaml:7`.
    """

    value: Any
    place: str
    key: str = "the top level"

    @staticmethod
    def wrap(data: object, place: str, key: str = "the top level", depth: int = 0) -> Field:
        """Make a field from plain data, which has no line numbers."""
        if depth > MAX_NESTING:
            raise InputError(f"{place}: nested deeper than {MAX_NESTING} levels; flatten it")
        if isinstance(data, dict):
            data = {str(k): Field.wrap(v, place, str(k), depth + 1) for k, v in data.items()}
        elif isinstance(data, list | tuple):
            data = [Field.wrap(item, place, key, depth + 1) for item in data]
        return Field(data, place, key)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")

    def _expected(self, what: str) -> InputError:
        kinds = {dict: "a mapping", list: "a list", type(None): "empty"}
        found = kinds.get(type(self.value)) or f'"{str(self.value)[:60]}"'
        return self.error(f"{self.key} must be {what}, but is {found}")

    def entries(
        self, allowed: Collection[str] | None = None, required: Collection[str] = ()
    ) -> dict[str, Field]:
        """Return the value as a mapping. An empty value counts as one with no keys."""
        entries = {} if self.value is None else self.value
        if not isinstance(entries, dict):
            raise self._expected("a mapping of `key: value`")
        for key, field in entries.items():
            if allowed is not None and key not in allowed:
                raise field.error(f'unknown key "{key}"; {suggest(key, allowed)}')
        for key in required:
            if key not in entries:
                raise self.error(f'{self.key} lacks the key "{key}"; add it')
        return entries

    def items(self) -> list[Field]:
        if self.value is not None and not isinstance(self.value, list):
            raise self._expected("a list")
        return self.value or []

    def text(self) -> str:
        if self.value in (None, "") or isinstance(self.value, dict | list):
            raise self._expected("a name")
        return str(self.value)

    def number(self) -> float:
        try:
            number = math.nan if isinstance(self.value, bool) else float(self.value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise self._expected("a finite number, such as 1.5")
        return number

    def numbers(self, count: int) -> tuple[float, ...]:
        if not isinstance(self.value, list):
            raise self._expected(f"a list of {count} numbers")
        if len(self.value) != count:
            raise self.error(f"{self.key} must have {count} numbers, but has {len(self.value)}")
        return tuple(item.number() for item in self.value)

    def flag(self) -> bool:
        if isinstance(self.value, dict | list) or str(self.value).lower() not in _FLAGS:
            raise self._expected("true or false")
        return _FLAGS[str(self.value).lower()]

    def choice(self, choices: Sequence[str]) -> str:
        """Return which of these words the value is, in any letter case."""
        for choice in choices:
            if isinstance(self.value, str) and self.value.strip().lower() == choice.lower():
                return choice
        raise self._expected(f"one of {', '.join(choices)}")
