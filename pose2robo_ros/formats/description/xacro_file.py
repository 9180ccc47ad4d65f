"""Read a description that may be xacro, with or without a ROS installation."""

from __future__ import annotations

import glob
import json
import re
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from ...model.errors import InputError, listing, needs
from ..base.protected import note_input
from ..base.text import read_text
from ..base.xml_file import Element, parse_xml, tidied
from .xacro_worker import MISSING_PACKAGE

MAX_BYTES = 32 << 20  # of a file, and of what it expands to
MAX_SECONDS = 60  # makers' descriptions take about one
MAX_MEMORY = 1 << 30
_DEFINITIONS = ("xacro:property", "xacro:macro", "xacro:arg")
_SUBSTITUTION = re.compile(r"\$[{(]")
_LONGEST_PROBLEM = 400
_CALL_MISMATCHES = ("Invalid parameter", "Undefined parameters")  # as xacro words them
# The child finds this package and xacro where we found them.
_START_WORKER = (
    "import sys; sys.path[:0] = sys.argv[1:]; "
    "from pose2robo_ros.formats.description.xacro_worker import main; main()"
)


@dataclass(frozen=True)
class Description:
    """A URDF or SRDF as plain XML. `arguments` has the value of each that its xacro knows."""

    top: Element
    text: str
    arguments: Mapping[str, str] = field(default_factory=dict)


def read_description(path: str | PathLike[str], arguments: Mapping[str, str]) -> Description:
    """Read the file, and expand it if it is xacro. Raises InputError."""
    text = read_text(path, MAX_BYTES)
    top = parse_xml(text, str(path))
    if not needs_expansion(path, top):
        return Description(top, text)
    answer = _run_xacro(text, Path(path), {**_early_defaults(top), **arguments})
    for included in answer["included"]:
        note_input(included)
    if "problem" in answer:
        raise _failure(Path(path), answer)
    if len(answer["text"]) > MAX_BYTES:
        raise _unbounded(Path(path))
    top = parse_xml(answer["text"], f"{path} (expanded)")
    return Description(top, answer["text"], answer["arguments"])


def needs_expansion(path: str | PathLike[str], top: Element) -> bool:
    """Tell whether reading the file runs xacro. Unused definitions alone do not."""
    if Path(path).suffix.lower() == ".xacro":
        return True
    return _has_xacro_element(top) and _changes_by_expansion(top)


def _has_xacro_element(element: Element) -> bool:
    return element.tag.startswith("xacro:") or any(map(_has_xacro_element, element.children))


def _changes_by_expansion(element: Element) -> bool:
    if element.tag in _DEFINITIONS:
        return False
    texts = [element.text, *element.attributes.values()]
    if element.tag.startswith("xacro:") or any(map(_SUBSTITUTION.search, texts)):
        return True
    return any(map(_changes_by_expansion, element.children))


def _early_defaults(top: Element) -> dict[str, str]:
    """Find the defaults of the arguments that the top element uses.

    xacro evaluates `<robot name="$(arg name)">` before the <xacro:arg> that gives a default.
    """
    written = " ".join(top.attributes.values())
    defaults = {}
    for declaration in top.all("xacro:arg"):
        name = declaration.attributes.get("name")
        default = declaration.attributes.get("default")
        if name and default is not None and f"$(arg {name})" in written and "$" not in default:
            defaults[name] = default
    return defaults


def _run_xacro(text: str, path: Path, arguments: Mapping[str, str]) -> dict[str, Any]:
    with needs("xacro", f"{path}: expanding xacro"):
        import xacro

    search_path = [Path(__file__).resolve().parents[3], Path(xacro.__file__).parents[1]]
    request = {
        "text": tidied(text),
        "path": str(path.resolve()),
        "arguments": {name: str(value) for name, value in arguments.items()},
        "memory": MAX_MEMORY,
    }
    try:
        worker = subprocess.run(
            [sys.executable, "-c", _START_WORKER, *search_path],
            input=json.dumps(request).encode(),
            capture_output=True,
            timeout=MAX_SECONDS,
            cwd=path.resolve().parent,
        )
    except subprocess.TimeoutExpired:
        raise _unbounded(path) from None
    if worker.returncode != 0:
        last_words = worker.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if "MemoryError" in last_words:
            raise _unbounded(path)
        raise InputError(f"{path}: xacro failed ({last_words}); expand it yourself with `xacro`")
    return dict(json.loads(worker.stdout))


def _unbounded(path: Path) -> InputError:
    return InputError(
        f"{path}: expanding it takes over {MAX_SECONDS} s, {MAX_MEMORY >> 20} MiB of memory or "
        f"{MAX_BYTES >> 20} MiB of text; look for a macro that calls itself without end"
    )


def _failure(path: Path, answer: dict[str, Any]) -> InputError:
    if answer["unbounded"]:
        return _unbounded(path)
    missing_file = answer["missing_file"] or ""
    if MISSING_PACKAGE in missing_file:
        package = missing_file.partition(MISSING_PACKAGE)[2].partition("/")[0]
        return InputError(
            f'{path}: xacro failed: no package "{package}", which {answer["inside"]} needs; '
            "clone it beside this one, or source its workspace"
        )
    problem = answer["problem"][:_LONGEST_PROBLEM]
    if "macro" in answer and problem.startswith(_CALL_MISMATCHES):
        return InputError(
            f'{path}: xacro failed ({problem}); the macro "{answer["macro"]}" of '
            f"{answer['macro_file']} is called with other parameters than it has; correct one of "
            "the two, or take a release of the description in which they agree"
        )
    if missing_file:
        problem = f"there is no {missing_file}"
    cure = _argument_to_choose(missing_file, answer["arguments"])
    return InputError(f"{path}: xacro failed ({problem}); {cure or _general_cure(answer)}")


def _argument_to_choose(missing_file: str, arguments: Mapping[str, str | None]) -> str | None:
    """Work out which argument names a missing file, and its possible values.

    Makers put the model's name into a path, so the files that exist show what it may be.
    """
    for name, value in arguments.items():
        if not value or "/" in value or value not in missing_file:
            continue
        pieces = missing_file.split(value)
        path_pattern = re.compile("([^/]+)".join(map(re.escape, pieces)))
        existing = glob.glob("*".join(map(glob.escape, pieces)))
        matches = filter(None, map(path_pattern.fullmatch, existing))
        choices = sorted({match[1] for match in matches if len(set(match.groups())) == 1})
        if choices:
            return f"give {_as_argument(name)}, with one of {listing(choices, most=20)}"
    return None


def _general_cure(answer: dict[str, Any]) -> str:
    arguments = answer["arguments"]
    undefined = [name for name, value in arguments.items() if value is None]
    if undefined:
        return f"give {_as_argument(undefined[-1])}"
    empty = [name for name, value in arguments.items() if value == ""]
    if empty:
        return f"give what it needs as {_as_argument()} (still empty: {listing(empty)})"
    if arguments:
        return f"correct the file, or give {_as_argument()} for one of {listing(arguments)}"
    return "correct the file"


def _as_argument(name: str = "NAME") -> str:
    return f'`xacro={{"{name}": "VALUE"}}`'
