"""XML with line numbers. Entities are refused, so that a small file cannot fill memory."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from xml.parsers import expat

from ..errors import InputError

MOST_NESTING = 64


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    place: str
    text: str = ""
    children: list[Element] = field(default_factory=list)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}")

    def all(self, tag: str) -> list[Element]:
        return [child for child in self.children if child.tag == tag]

    def first(self, tag: str) -> Element:
        """The first such child, or an empty one that is false, so that defaults apply."""
        return next(iter(self.all(tag)), Element(tag, {}, self.place))

    def __bool__(self) -> bool:
        return bool(self.attributes or self.children or self.text.strip())

    def required(self, name: str) -> str:
        if not self.attributes.get(name, "").strip():
            raise self.error(f'<{self.tag}> needs {name}="..."; add it')
        return self.attributes[name].strip()

    def numbers(self, name: str, default: tuple[float, ...]) -> tuple[float, ...]:
        """As many numbers as the default has."""
        text = self.attributes.get(name, "")
        if not text.strip():
            return default
        try:
            values = tuple(float(word) for word in text.split())
        except ValueError:
            values = ()
        if len(values) != len(default) or any(math.isnan(value) for value in values):
            raise self.error(
                f'<{self.tag} {name}="{text[:80]}"> must be {len(default)} number(s) '
                "with decimal points and spaces between them"
            )
        return values

    def number(self, name: str, default: float) -> float:
        return self.numbers(name, (default,))[0]


def parse_xml(text: str, source: str) -> Element:
    parser = expat.ParserCreate()
    stack = [Element("", {}, source)]

    def place() -> str:
        return f"{source}:{parser.CurrentLineNumber}"

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(stack) > MOST_NESTING:
            raise InputError(f"{place()}: nested deeper than {MOST_NESTING} levels; flatten it")
        stack[-1].children.append(Element(tag, attributes, place()))
        stack.append(stack[-1].children[-1])

    def characters(data: str) -> None:
        stack[-1].text += data.strip()

    def entity(*_: object) -> None:
        raise InputError(f"{place()}: XML entities are not accepted; write their values out")

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = characters
    parser.EntityDeclHandler = entity
    try:
        parser.Parse(without_declaration(text), True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        raise InputError(
            f"{source}:{error.lineno}: not valid XML ({problem}); repair it"
        ) from error
    return stack[0].children[0]


def without_declaration(text: str) -> str:
    """Decoded text has no use for one, and editors leave it after blank lines or untrue."""
    return re.sub(r"\A(\s*)<\?xml\s[^>]*\?>", r"\1", text)
