import numpy as np
import pytest

from pose2robo_ros.formats.description.collada import read_collada
from pose2robo_ros.model.errors import InputError

POLYLIST = """<polylist material="m"><input semantic="NORMAL" offset="0"/>
<input semantic="VERTEX" source="#v" offset="1"/>
<vcount>4</vcount><p>9 0 9 1 9 2 9 3</p></polylist>"""
DOCUMENT = f"""<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema">
<asset><unit meter="0.01"/><up_axis>Y_UP</up_axis></asset>
<library_effects>
<effect id="e"><diffuse><color>1 0.5 0 1</color></diffuse></effect></library_effects>
<library_materials><material id="red"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
<source id="s"><float_array>0 0 0 2 0 0 2 1 0 0 1 0</float_array></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices>{POLYLIST}
</mesh></geometry></library_geometries>
<library_nodes><node id="n"><rotate>0 0 1 90</rotate><scale>3 3 3</scale>
<instance_geometry url="#g"><instance_material symbol="m" target="#red"/></instance_geometry>
</node></library_nodes>
<library_visual_scenes><visual_scene id="top">
<node><translate>0 0 100</translate><instance_node url="#n"/></node>
</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#top"/></scene></COLLADA>"""


def read(tmp_path, text):
    (tmp_path / "mesh.dae").write_text(text)
    return read_collada(tmp_path / "mesh.dae")


@pytest.mark.parametrize(
    ("tag", "corners"),
    [("", ""), ("triangles", "0 1 2 0 2 3"), ("polygons", "0 1 2 3"), ("tristrips", "0 1 3 2")],
)
def test_faces_nodes_units_and_colour(tmp_path, tag, corners):
    faces = f'<{tag} material="m"><input semantic="VERTEX" source="#v"/><p>{corners}</p></{tag}>'
    (surface,) = read(tmp_path, DOCUMENT.replace(POLYLIST, faces) if tag else DOCUMENT)
    expected = [[0, 0, 1], [0, 0.06, 1], [-0.03, 0.06, 1], [-0.03, 0, 1]]
    np.testing.assert_allclose(surface.vertices, expected, atol=1e-12)
    a, b, c = surface.vertices[surface.faces.T]
    np.testing.assert_allclose(np.cross(b - a, c - a), [[0, 0, 0.0018]] * 2, atol=1e-12)
    assert surface.rgba == (1, 0.5, 0, 1)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("</COLLADA>", ""),
        ("9 3</p>", "9 4</p>"),
        ("9 3</p>", "9 -1</p>"),
        ("<vcount>4", "<vcount>4000000000"),
        ("2 1 0 0", "2 nan 0 0"),
        ('meter="0.01"', 'meter="nan"'),
        ('url="#g"', 'url="#h"'),
        ("<scale>3 3 3</scale>", '<instance_node url="#n"/>'),
        ("<COLLADA", '<!DOCTYPE x [<!ENTITY a "b">]><COLLADA'),
    ],
)
def test_a_broken_file_is_named(tmp_path, right, wrong):
    with pytest.raises(InputError, match=r"mesh\.dae"):
        read(tmp_path, DOCUMENT.replace(right, wrong))
