"""Build the extension's zip from the package's own files, so that there is one solver."""

from __future__ import annotations

import ast
import io
import zipfile
from collections.abc import Iterator
from importlib import metadata
from os import PathLike
from pathlib import Path

import yaml

from .. import __version__
from ..formats.base.atomic import replacing
from ..model.resources import share_folder

_HERE = Path(__file__).resolve().parent
_ENTRY = "from .pose2robo_ros.blender.addon import register, unregister\n"


def build_extension(path: str | PathLike[str]) -> None:
    """Write the Blender extension as a zip file, for Blender's Install from Disk.

    The same installation always gives the same bytes.

    Args:
        path: The file to write.

    Raises:
        InputError: If it cannot be written.
    """
    wheel_name, wheel = _yaml_wheel()
    manifest = (_HERE / "manifest.toml").read_text(encoding="utf-8")
    contents = {
        "__init__.py": _ENTRY.encode(),
        "blender_manifest.toml": manifest.format(version=__version__, wheel=wheel_name).encode(),
        "LICENSE": (share_folder() / "LICENSE").read_bytes(),
        wheel_name: wheel,
    }
    for module in sorted(_needed_by(_HERE / "addon.py")):
        name = module.relative_to(_HERE.parent).as_posix()
        contents[f"pose2robo_ros/{name}"] = module.read_bytes()
    with replacing(path) as draft:
        draft.write_bytes(_zipped(contents))


def _zipped(contents: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _yaml_wheel() -> tuple[str, bytes]:
    """Pack the installed PyYAML, less its compiled parser, as a wheel for any Blender.

    Blender has no YAML reader, and the panel must read a limit file just as the command does.
    """
    name = f"pyyaml-{yaml.__version__}"
    modules = sorted(Path(yaml.__file__).parent.glob("*.py"))
    contents = {f"yaml/{module.name}": module.read_bytes() for module in modules}
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: PyYAML\nVersion: {yaml.__version__}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    for file in metadata.files("PyYAML") or ():
        if file.name == "LICENSE":
            about["LICENSE"] = file.read_text()
    contents |= {f"{name}.dist-info/{key}": text.encode() for key, text in about.items()}
    record = f"{name}.dist-info/RECORD"
    contents[record] = "".join(f"{each},,\n" for each in [*contents, record]).encode()
    return f"wheels/{name}-py3-none-any.whl", _zipped(contents)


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
    """List the `__init__.py` of each package that holds the module."""
    folders = [folder for folder in module.parents if folder.is_relative_to(_HERE.parent)]
    return [folder / "__init__.py" for folder in folders]


def _relative_imports(module: Path) -> Iterator[Path]:
    """List the files that a module's relative imports may mean, in functions too."""
    for node in _running_nodes(ast.parse(module.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            home = module.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            yield from (home.with_suffix(".py"), home / "__init__.py")
            yield from (home / f"{alias.name}.py" for alias in node.names)


def _running_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a syntax tree, but for what is under `if TYPE_CHECKING`."""
    yield node
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        children = [*node.orelse]
    for child in children:
        yield from _running_nodes(child)
