"""Convert an MJCF file to a URDF. MuJoCo compiles it, so that we parse none of it ourselves."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...model.errors import InputError, needs
from ..base.protected import note_input
from ..base.xml_file import Element
from .mjcf_links import Links
from .mjcf_mechanics import Mechanism
from .xml_text import element

_MAX_PROBLEM = 400  # characters of MuJoCo's message
_MAX_INCLUDE_DEPTH = 16


def is_mjcf(top: Element) -> bool:
    """Tell whether an XML file's top element is that of MJCF."""
    return top.tag == "mujoco"


@contextmanager
def silenced_mujoco() -> Iterator[None]:
    """Silence MuJoCo, which would print its warnings and leave a log in the working folder."""
    import mujoco

    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)


def mjcf_to_urdf(path: Path, top: Element) -> str:
    """Compile an MJCF file and describe its robot as a URDF, with our <pose2robo> element.

    Raises InputError with MuJoCo's message, or MissingDependencyError.
    """
    with needs("physics", f"{path}: reading MJCF"):
        import mujoco

    try:
        with silenced_mujoco():
            # MuJoCo goes by the suffix, so it gets robot.mjcf from memory, as robot.xml.
            as_xml = str(path.resolve().with_suffix(".xml"))
            spec = mujoco.MjSpec.from_file(as_xml, include={as_xml: path.read_bytes()})
            # These options would drop links and shapes that a user may want to name or to see.
            spec.compiler.fusestatic = False
            spec.compiler.discardvisual = False
            model = spec.compile()
            data = mujoco.MjData(model)
            mujoco.mj_kinematics(model, data)
    except (ValueError, MemoryError, mujoco.FatalError) as error:
        problem = " ".join(str(error).split())[:_MAX_PROBLEM]
        raise InputError(
            f"{path}: MuJoCo cannot compile it ({problem}); correct it, and keep its includes "
            "and meshes where it names them"
        ) from error
    _note_includes(top, path.resolve().parent, _MAX_INCLUDE_DEPTH)

    links = Links(model, _mesh_files(spec, path.resolve().parent), str(path))
    mechanism = Mechanism(model, data, links)
    parts = [*links.elements(mechanism.joint_extras), mechanism.element()]
    return element("robot", parts, name=spec.modelname or path.stem)


def _note_includes(top: Element, folder: Path, depth: int) -> None:
    """Protect the included files from being overwritten by an output."""
    for child in top.children:
        if child.tag == "include":
            note_input(folder / child.attributes.get("file", ""))
        elif depth:
            _note_includes(child, folder, depth - 1)


def _mesh_files(spec: Any, folder: Path) -> list[tuple[Path | None, Any]]:
    """Find each mesh's file, if it has one, and its scale."""
    meshes: list[tuple[Path | None, Any]] = []
    for mesh in spec.meshes:
        name = Path(mesh.file.replace("\\", "/"))
        own_folder = getattr(mesh, "compiler", spec).meshdir  # an attached model has its own
        places = [folder / inner / last for inner in (own_folder, "") for last in (name, name.name)]
        found = next((place.resolve() for place in places if os.path.isfile(place)), None)
        meshes.append((found, np.array(mesh.scale)))
    return meshes
