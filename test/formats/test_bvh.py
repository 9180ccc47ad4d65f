"""BVH files, against poses worked out by hand."""

import numpy as np
import pytest

from pose2robo_ros import InputError
from pose2robo_ros.formats.bones import bvh

TEXT = """HIERARCHY
ROOT Hips
{
  OFFSET 0 5 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Left Arm
  {
    OFFSET 0 10 0
    CHANNELS 1 Yrotation
    End Site
    {
      OFFSET 2 0 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.008333
1 2 3 0 0 0 90
0 0 0 90 90 0 0
"""


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "clip.bvh"
    path.write_bytes(text.encode(encoding))
    with bvh.open_bvh(path) as (rig, chunks):
        return rig, next(chunks)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TEXT, "utf-8"),
        (TEXT.replace("\n", " \r\n\r\n"), "utf-8-sig"),
        (TEXT.replace("Hips\n{", "Hips {").replace("  ", "\t"), "utf-16"),
        (TEXT.replace("Zposition", "ZPOSITION").replace("End Site", "End site"), "utf-8"),
    ],
)
def test_channels_apply_in_their_order_and_z_is_up(tmp_path, text, encoding):
    rig, frames = read(tmp_path, text, encoding)
    assert (rig.bone_names, rig.parents) == (("Hips", "Left Arm", "Left Arm_end"), (-1, 0, 1))
    assert (rig.fps, frames.numbers.tolist()) == (120, [1, 2])
    np.testing.assert_allclose(rig.rest[:, :, 3], [[0, 0, 5], [0, 0, 15], [2, 0, 15]])
    heads = [[[1, -3, 2], [1, -3, 12], [1, -1, 12]], [[0, 0, 0], [0, -10, 0], [0, -10, 2]]]
    np.testing.assert_allclose(frames.pose[..., 3], heads, atol=1e-12)


def test_blenders_own_z_up_files_are_not_turned(tmp_path):
    rig, _ = read(tmp_path, TEXT.replace("OFFSET 0 10 0", "OFFSET 0 0 10"))
    np.testing.assert_allclose(rig.rest[1, :, 3], [0, 5, 10])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0 0 0 90 90 0 0", "0 0 0 90", ":20: 4 values, but the hierarchy has 7"),
        ("1 2 3", "1,5 2 3", ':19: "1,5" is not a usable number'),
        ("1 2 3", "nan 2 3", ':19: "nan"'),
        ("CHANNELS 1 Yrotation", "CHANNELS 1 Yscale", ':9: "Yscale"'),
        ("    OFFSET 0 10 0\n", "", "where OFFSET"),
        ("  }\n}", "  }", 'where "}" belongs'),
        ("0.008333", "33.3", "give it in seconds"),
        ("Frames: 2\n", "", '"Frames:" and "Frame Time:"'),
        ("MOTION", "", "no MOTION line"),
        ("    End Site", "JOINT a {\n" * 5000, "over 4096 joints"),
    ],
    ids=lambda value: value[:20],
)
def test_damage_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, TEXT.replace(old, new))


def test_missing_frames_and_huge_files(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="declares 9 frames but holds 2"):
        read(tmp_path, TEXT.replace("Frames: 2", "Frames: 9"))
    monkeypatch.setattr(bvh, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="larger than"):
        read(tmp_path, TEXT)
