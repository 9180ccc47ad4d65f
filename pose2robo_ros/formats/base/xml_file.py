"""XML with line numbers. Entities are refused, so that a small file cannot fill memory."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from itertools import count
from xml.parsers import expat

from ...model.errors import InputError

MAX_NESTING = 64
MAX_ELEMENTS = 500_000
_MAX_TEXT = 4096  # kept of one element: a URDF's data is in its attributes
_COMMENT = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--(?:(.*?)-->|.*)", re.DOTALL)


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
        """Return the first such child, or an empty one that is false, so that defaults apply."""
        return next(iter(self.all(tag)), Element(tag, {}, self.place))

    def __bool__(self) -> bool:
        return bool(self.attributes or self.children or self.text.strip())

    def required(self, name: str) -> str:
        if not self.attributes.get(name, "").strip():
            raise self.error(f'<{self.tag}> needs {name}="..."; add it')
        return self.attributes[name].strip()

    def numbers(self, name: str, default: tuple[float, ...]) -> tuple[float, ...]:
        """Read an attribute as a list of as many numbers as the default has."""
        text = self.attributes.get(name, "")
        if not text.strip():
            return default
        try:
            values = tuple(float(word) for word in text.split())
        except ValueError:
            values = ()
        if len(values) != len(default) or any(math.isnan(value) for value in values):
            cure = "; name the file .xacro to have it expanded" if "$" in text else ""
            raise self.error(
                f'<{self.tag} {name}="{text[:80]}"> must be {len(default)} number(s) '
                f"with decimal points and spaces between them{cure}"
            )
        return values

    def number(self, name: str, default: float) -> float:
        return self.numbers(name, (default,))[0]


def parse_xml(text: str, source: str) -> Element:
    parser = expat.ParserCreate()
    stack, counter = [Element("", {}, source)], count(1)

    def place() -> str:
        return f"{source}:{parser.CurrentLineNumber}"

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(stack) > MAX_NESTING:
            raise InputError(f"{place()}: nested deeper than {MAX_NESTING} levels; flatten it")
        if next(counter) > MAX_ELEMENTS:
            raise InputError(f"{place()}: over {MAX_ELEMENTS:,} elements; is it the right file?")
        stack[-1].children.append(Element(tag, attributes, place()))
        stack.append(stack[-1].children[-1])

    def characters(data: str) -> None:
        if len(stack[-1].text) < _MAX_TEXT:
            stack[-1].text += data.strip()

    def doctype(_name: str, system: str | None, _public: str | None, inner: bool) -> None:
        # Declarations can multiply text, and with an outside DTD an unknown entity reads as empty.
        if system or inner:
            raise InputError(
                f"{place()}: XML entities are not accepted; remove the DOCTYPE, "
                "and write their values out"
            )

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = characters
    parser.StartDoctypeDeclHandler = doctype
    try:
        parser.Parse(tidied(text), True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        raise InputError(
            f"{source}:{error.lineno}: not valid XML ({problem}); repair it"
        ) from error
    return stack[0].children[0]


def tidied(text: str) -> str:
    """Remove the comments and the XML declaration, and keep the line numbers.

    ROS allows `--` in a comment, and XML does not.
    """
    bare = _COMMENT.sub(lambda m: m[0] if m[1] is None else re.sub(r"[^\r\n]+", "", m[1]), text)
    return without_declaration(bare)


def without_declaration(text: str) -> str:
    """Remove the XML declaration.

    Decoded text needs none, and editors leave it after blank lines or with a wrong encoding.
    """
    return re.sub(r"\A(\s*)<\?xml\s[^>]*\?>", r"\1", text)
