"""glTF files, against poses worked out by hand."""

import base64
import json
import struct

import numpy as np
import pytest

from pose2robo_ros import InputError
from pose2robo_ros.formats.bones.gltf import open_gltf

HALF = np.sqrt(0.5)


def document(
    times=(0, 1), values=((0, 0, 0, 1), (0, 0, HALF, HALF)), path="rotation", how="LINEAR"
):
    """An armature object with two bones. The tip's node is posed; its bind pose is 2 up."""
    bind = np.tile(np.eye(4), (2, 1, 1))
    bind[1, 3, 1] = -2
    arrays = [np.array(each, "<f4") for each in (times, values, bind)]
    starts = np.cumsum([0, *(array.nbytes for array in arrays)]).tolist()
    kinds = ("SCALAR", f"VEC{len(values[0])}", "MAT4")
    content = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [
            {"name": "Armature", "children": [1, 3], "translation": [0, 0, 7]},
            {"name": "base", "children": [2]},
            {"name": "tip", "translation": [0, 1, 0]},
            {"name": "mesh"},
        ],
        "skins": [{"joints": [1, 2], "inverseBindMatrices": 2}],
        "animations": [
            {
                "name": "bend",
                "channels": [{"sampler": 0, "target": {"node": 1, "path": path}}],
                "samplers": [{"input": 0, "output": 1, "interpolation": how}],
            }
        ],
        "accessors": [
            {
                "bufferView": 0,
                "byteOffset": start,
                "count": len(a),
                "type": kind,
                "componentType": 5126,
            }
            for a, start, kind in zip(arrays, starts, kinds, strict=False)
        ],
        "bufferViews": [{"buffer": 0, "byteLength": starts[-1]}],
        "buffers": [{}],
    }
    return content, b"".join(array.tobytes() for array in arrays)


def read(tmp_path, content, data, container="glb", **options):
    if container == "beside":
        (tmp_path / "my keys.bin").write_bytes(data)
        content["buffers"][0]["uri"] = "my%20keys.bin"
    if container == "inline":
        content["buffers"][0]["uri"] = "data:;base64," + base64.b64encode(data).decode()
    whole = json.dumps(content).encode()
    if container == "glb":
        chunks = [struct.pack("<I", len(whole)), b"JSON", whole, struct.pack("<I", len(data))]
        whole = b"".join([b"glTF", bytes(8), *chunks, b"BIN\0", data])
    (tmp_path / "clip").write_bytes(whole)
    with open_gltf(tmp_path / "clip", **options) as (rig, chunks):
        return rig, next(chunks)


@pytest.mark.parametrize("container", ["glb", "beside", "inline"])
def test_bones_bind_pose_and_slerp_with_z_up(tmp_path, container):
    rig, frames = read(tmp_path, *document(), container)
    assert (rig.bone_names, rig.parents, rig.fps) == (("base", "tip"), (-1, 0), 30)
    np.testing.assert_allclose(rig.rest[1, :, 3], [0, 0, 2], atol=1e-6)
    np.testing.assert_allclose(frames.world[0], np.column_stack([np.eye(3), [0, -7, 0]]))
    angles = np.linspace(0, np.pi / 2, 31)
    tips = np.column_stack([-np.sin(angles), 0 * angles, np.cos(angles)])
    np.testing.assert_allclose(frames.pose[:, 1, :, 3], tips, atol=1e-6)


def test_steps_and_cubic_splines(tmp_path):
    _, frames = read(tmp_path, *document((0, 0.7), [(1, 0, 0), (2, 0, 0)], "translation", "STEP"))
    assert frames.pose[:, 0, 0, 3].tolist() == [1] * 21 + [2]
    cube = [(x, 0, 0) for x in (9, 0, 0, 12, 8, 9)]  # t^3, with its slopes, from 0 to 2
    _, frames = read(tmp_path, *document((0, 2), cube, "translation", "CUBICSPLINE"))
    np.testing.assert_allclose(frames.pose[:, 0, 0, 3], (np.arange(61) / 30) ** 3, atol=1e-9)


@pytest.mark.parametrize("fps", [24, 60, 30000 / 1001])
def test_baked_keys_give_the_frame_rate_and_numbers(tmp_path, fps):
    numbers = np.delete(np.arange(1, 301), [5, 6, 7])
    rig, frames = read(
        tmp_path, *document(numbers / fps, numbers[:, None] * [1, 0, 0], "translation")
    )
    assert rig.fps == pytest.approx(fps)
    assert frames.numbers.tolist() == list(range(1, 301))
    np.testing.assert_allclose(frames.pose[:, 0, 0, 3], frames.numbers, atol=1e-3)


def test_action_chooses_and_vrm_names_bones(tmp_path):
    content, data = document()
    other = {"name": "nod", "channels": [{"sampler": 0, "target": {"node": 2, "path": "rotation"}}]}
    content["animations"].append(content["animations"][0] | other)
    content["extensions"] = {"VRMC_vrm": {"humanoid": {"humanBones": {"head": {"node": 2}}}}}
    with pytest.raises(InputError, match='"bend", "nod"; choose one with `action=`'):
        read(tmp_path, content, data)
    rig, frames = read(tmp_path, content, data, action="nod")
    assert (rig.action, rig.bone_names[1]) == ("nod", "head")
    np.testing.assert_allclose(frames.pose[-1, 1, :, 3], [0, 0, 1])
    with pytest.raises(InputError, match='did you mean "nod"'):
        read(tmp_path, content, data, action="node")


@pytest.mark.parametrize(
    ("where", "key", "value", "message"),
    [
        ("accessors", "count", 1000, "past the end"),
        ("accessors", "count", 10**10, "key values"),
        ("accessors", "bufferView", -1, "outside a list"),
        ("nodes", "children", [0], "two parents"),
        ("nodes", "translation", "far", "not valid glTF"),
        ("nodes", "rotation", [0, 0, 0, 0], "not valid glTF"),
        ("animations", "channels", [], "no animation moves a bone"),
        ("bufferViews", "extensions", {"EXT_meshopt_compression": {}}, "uncompressed"),
    ],
)
def test_damage_is_named(tmp_path, where, key, value, message):
    content, data = document()
    content[where][0][key] = value
    with pytest.raises(InputError, match=message):
        read(tmp_path, content, data)


def test_a_buffer_is_never_fetched_and_length_is_bounded(tmp_path):
    content, data = document()
    content["buffers"][0]["uri"] = "https://example.invalid/keys.bin"
    with pytest.raises(InputError, match="nothing is fetched"):
        read(tmp_path, content, data, "text")
    with pytest.raises(InputError, match="frames; split"):
        read(tmp_path, *document(times=(0, 1e9)))
