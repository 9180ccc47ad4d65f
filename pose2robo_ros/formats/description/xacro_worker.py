"""The process in which xacro runs: a JSON request on standard input, a JSON answer on output.

A xacro file is a program, and a few lines of it can run for hours or fill the memory. Only a
process of its own can be held to limits. It imports no NumPy, so it starts at once.
"""

from __future__ import annotations

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ...model.robot.packages import package_folders

# Stands for the folder of a package that is not there. Many files name packages that they never
# open, such as a simulator's, so only opening a file in one is an error.
MISSING_PACKAGE = "package://"


class _Arguments(dict[str, str]):
    """Notes which arguments the files declare or read. xacro adds each default to this."""

    def __init__(self, given: dict[str, str]) -> None:
        super().__init__(given)
        self.known: dict[str, None] = {}

    def __contains__(self, name: object) -> bool:
        self.known[str(name)] = None
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.known[name] = None
        return super().__getitem__(name)


def expand(text: str, path: Path, given: dict[str, str]) -> dict[str, Any]:
    import xacro
    from xacro import substitution_args

    def find(package: str) -> str:
        found = next(package_folders(package, path.parent), None)
        return str(found) if found else MISSING_PACKAGE + package

    # xacro has no public hook for `$(find package)`, and knows only installed packages.
    substitution_args._eval_find = find
    arguments = _Arguments(given)
    answer: dict[str, Any] = {}
    try:
        xacro.init_stacks(str(path))
        document = xacro.parse(text)
        xacro.process_doc(document, mappings=arguments)
        expanded = document.toprettyxml(indent="  ")
        answer["text"] = expanded.replace(f"file://{MISSING_PACKAGE}", MISSING_PACKAGE)
    except Exception as error:  # xacro evaluates expressions, so it may raise anything
        cause: Any = error
        while getattr(cause, "exc", None):  # xacro wraps an error once for each level
            cause = cause.exc
        answer["problem"] = " ".join(str(error).split())
        answer["unbounded"] = isinstance(cause, MemoryError | RecursionError)
        answer["missing_file"] = getattr(cause, "filename", None)
        answer["inside"] = xacro.filestack[-1]
        if xacro.macrostack:
            macro = xacro.macrostack[-1]
            answer["macro"] = macro.body.getAttribute("name")
            answer["macro_file"] = macro.history[-1][-1]
    answer["arguments"] = {name: arguments.get(name) for name in arguments.known}
    answer["included"] = xacro.all_includes
    return answer


def main() -> None:
    request = json.load(sys.stdin)
    if sys.platform == "linux":  # elsewhere only the time is bounded
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (request["memory"], request["memory"]))
    with redirect_stdout(sys.stderr):
        answer = expand(request["text"], Path(request["path"]), request["arguments"])
    json.dump(answer, sys.stdout)
