"""The triangles and colours of a COLLADA file, with NumPy alone, since Blender's zip reads it too.

As in RViz, the file's unit applies and its `up_axis` does not.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from ...model.arrays import Array
from ...model.errors import InputError
from ...model.geometry.rotations import rotvec_to_matrix, unit
from ...model.geometry.transforms import transform
from ..base.text import encoding_of, read_bytes
from ..base.xml_file import MAX_NESTING, without_declaration
from .mesh_part import MAX_BYTES, MeshPart, joined, triangulated

MAX_NODES = 20_000
MAX_TRIANGLES = 10_000_000
_FACE_TAGS = ("triangles", "polylist", "polygons", "trifans", "tristrips")


@dataclass(frozen=True)
class _Paint:
    """A material's diffuse colour, or else its texture's path; neither, if the URDF's applies."""

    rgba: tuple[float, ...] | None = None
    texture: str = ""


def read_collada(path: str | PathLike[str]) -> list[MeshPart]:
    """Read a COLLADA file as one part for each colour or texture. Raises InputError."""
    data = read_bytes(path, MAX_BYTES)
    # CAD programs write names in any encoding. We only need to tell one name from another.
    text = data.decode(encoding_of(data), errors="backslashreplace")
    if "<!ENTITY" in text:
        raise InputError(f"{path}: XML entities are not accepted; write their values out")
    try:
        return _Document(fromstring(without_declaration(text))).parts()
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{path}: not a readable COLLADA mesh ({error}); export it again"
        ) from error


class _Document:
    """A COLLADA scene: a tree of nodes, each with a transform and geometry or other nodes."""

    def __init__(self, top: Element) -> None:
        self._top = top
        self._nodes_visited = 0
        for element in top.iter():
            element.tag = element.tag.rpartition("}")[2]  # without the namespace
        self._by_url = {(element.tag, f"#{element.get('id')}"): element for element in top.iter()}

    def parts(self) -> list[MeshPart]:
        scene = self._linked("visual_scene", self._top.find("scene/instance_visual_scene"))
        metres = self._metres_per_unit()
        by_paint: dict[_Paint, list[MeshPart]] = {}
        triangle_count = 0
        for part in self._parts_below(scene, np.diag([metres, metres, metres, 1.0]), depth=0):
            by_paint.setdefault(_Paint(part.rgba, part.texture), []).append(part)
            triangle_count += len(part.faces)
            if triangle_count > MAX_TRIANGLES:
                raise ValueError(f"over {MAX_TRIANGLES:,} triangles")
        return [joined(parts) for parts in by_paint.values()]

    def _linked(self, tag: str, link: Element | None, attribute: str = "url") -> Element:
        """Find the element with this tag that an attribute of `link` points to."""
        url = "" if link is None else link.get(attribute, "").strip()
        if (tag, url) not in self._by_url:
            raise LookupError(f"a <{tag}> is missing")
        return self._by_url[tag, url]

    def _metres_per_unit(self) -> float:
        declared = self._top.find("asset/unit")
        if declared is None:
            return 1.0
        metres = float(declared.get("meter", "1").replace(",", "."))
        if not 0 < metres < np.inf:
            raise ValueError("its unit is not a number above 0")
        return metres

    def _parts_below(
        self, node: Element, file_from_parent: Array, depth: int
    ) -> Iterator[MeshPart]:
        self._nodes_visited += 1
        if depth > MAX_NESTING or self._nodes_visited > MAX_NODES:
            raise ValueError("its nodes are too many, or contain themselves")
        file_from_node = file_from_parent
        for child in node:
            file_from_node = file_from_node @ _transform_of(child)
        for child in node:
            if child.tag == "node":
                yield from self._parts_below(child, file_from_node, depth + 1)
            elif child.tag == "instance_node":
                yield from self._parts_below(self._linked("node", child), file_from_node, depth + 1)
            elif child.tag == "instance_geometry":
                for part in self._geometry(child):
                    yield part.transformed(file_from_node)

    def _geometry(self, instance: Element) -> Iterator[MeshPart]:
        bindings = {bound.get("symbol"): bound for bound in instance.iter("instance_material")}
        for faces in self._linked("geometry", instance).iterfind("mesh/*"):
            if faces.tag not in _FACE_TAGS:
                continue
            triangles = _triangles(faces)
            if len(triangles) == 0:
                continue
            vertices = self._linked("vertices", faces.find("input[@semantic='VERTEX']"), "source")
            source = self._linked("source", vertices.find("input[@semantic='POSITION']"), "source")
            points = _numbers(source.find("float_array")).reshape(-1, 3)
            used, renumbered = np.unique(triangles, return_inverse=True)
            paint = self._paint(bindings.get(faces.get("material")))
            yield MeshPart(points[used], renumbered.reshape(-1, 3), paint.rgba, paint.texture)

    def _paint(self, binding: Element | None) -> _Paint:
        """Read a material's colour or texture. A broken material gives neither."""
        try:
            material = self._linked("material", binding, "target")
            effect = self._linked("effect", material.find("instance_effect"))
            texture = effect.find(".//diffuse/texture")
            if texture is not None:
                return _Paint(texture=self._image_path(effect, texture.get("texture", "")))
            red, green, blue = _numbers(effect.find(".//diffuse/color"))[:3].tolist()
        except (LookupError, ValueError):
            return _Paint()
        return _Paint((red, green, blue, 1.0))

    def _image_path(self, effect: Element, name: str) -> str:
        """Follow a texture by its sampler and surface to its image. Exporters skip steps."""
        parameters = {parameter.get("sid"): parameter for parameter in effect.iter("newparam")}
        for step in ("sampler2D/source", "surface/init_from"):
            if name in parameters:
                name = parameters[name].findtext(step, name).strip()
        return unquote(self._by_url["image", f"#{name}"].findtext("init_from", "").strip())


def _numbers(element: Element | None, kind: type = float) -> Array:
    text = "" if element is None else element.text or ""
    values = np.array(text.replace(",", ".").split(), float)  # some exporters follow the locale
    if not np.isfinite(values).all():
        raise ValueError("a number is not finite")
    return values.astype(kind)


def _transform_of(element: Element) -> Array:
    """Read what one child of a node adds to its transform, as a (4, 4) matrix."""
    if element.tag == "matrix":
        return _numbers(element).reshape(4, 4)
    if element.tag == "translate":
        return transform(np.eye(3), _numbers(element))
    if element.tag == "scale":
        return np.diag([*_numbers(element), 1.0])
    if element.tag == "rotate":
        *axis, degrees = _numbers(element)
        if any(axis):
            rotation = rotvec_to_matrix(unit(np.array(axis)) * np.radians(degrees))
            return transform(rotation, np.zeros(3))
    return np.eye(4)


def _triangles(faces: Element) -> Array:
    """Read a primitive's triangles as indices (triangles, 3) of vertices.

    For each corner, a <p> has one index for each offset of the inputs: the vertex's, the normal's
    and so on.
    """
    inputs = [(each.get("semantic"), int(each.get("offset", 0))) for each in faces.iter("input")]
    stride = 1 + max(offset for _, offset in inputs)
    vertex_offset = dict(inputs)["VERTEX"]
    lists = [_numbers(each, int)[vertex_offset::stride] for each in faces.iter("p")]
    corners = np.concatenate([np.zeros(0, int), *lists])
    if (corners < 0).any():
        raise ValueError("an index is negative")
    if faces.tag == "triangles":
        return np.reshape(corners, (-1, 3))
    if faces.tag == "polylist":
        corner_counts = _numbers(faces.find("vcount"), int)
    else:
        corner_counts = np.array([len(each) for each in lists], int)
    if corner_counts.sum() != len(corners) or (corner_counts < 0).any():
        raise ValueError("<vcount> does not add up")
    return np.asarray(corners[triangulated(corner_counts, as_strips=faces.tag == "tristrips")])
