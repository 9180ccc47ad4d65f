"""Build the extension's zip from the package's own files, so that there is one solver."""

from __future__ import annotations

import ast
import zipfile
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from .. import __version__
from ..formats.base.atomic import replacing
from ..model.resources import share_folder

_HERE = Path(__file__).resolve().parent
_ENTRY = "from .pose2robo_ros.blender.addon import register, unregister\n"


def build_extension(path: str | PathLike[str]) -> None:
    """Write the zip for Blender's Install from Disk. The same release gives the same bytes."""
    manifest = (_HERE / "manifest.toml").read_text(encoding="utf-8").format(version=__version__)
    contents = {
        "__init__.py": _ENTRY.encode(),
        "blender_manifest.toml": manifest.encode(),
        "LICENSE": (share_folder() / "LICENSE").read_bytes(),
    }
    for module in sorted(_needed_by(_HERE / "addon.py")):
        name = module.relative_to(_HERE.parent).as_posix()
        contents[f"pose2robo_ros/{name}"] = module.read_bytes()
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, data in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def _needed_by(entry: Path) -> set[Path]:
    found = set()
    waiting = [entry, _HERE.parent / "__init__.py"]
    while waiting:
        module = waiting.pop()
        if module not in found and module.is_file():
            found.add(module)
            waiting += [*_enclosing_packages(module), *_relative_imports(module)]
    return found


def _enclosing_packages(module: Path) -> list[Path]:
    """The `__init__.py` of each package that holds the module."""
    folders = [folder for folder in module.parents if folder.is_relative_to(_HERE.parent)]
    return [folder / "__init__.py" for folder in folders]


def _relative_imports(module: Path) -> Iterator[Path]:
    """The files that they may mean, those inside functions included."""
    for node in _running_nodes(ast.parse(module.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            home = module.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            yield from (home.with_suffix(".py"), home / "__init__.py")
            yield from (home / f"{alias.name}.py" for alias in node.names)


def _running_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All but those under `if TYPE_CHECKING`."""
    yield node
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        children = [*node.orelse]
    for child in children:
        yield from _running_nodes(child)
