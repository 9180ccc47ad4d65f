"""Files as each release stored them open whole, and mean what they meant then."""

import csv
import json
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
from releases import FOLDER, LAMP, RELEASES, SECOND

from pose2robo_ros import load_motion, load_urdf, retarget_motion
from pose2robo_ros.model.resources import demo_urdf

MOTIONS = {
    f"{release}-{case}": (FOLDER / release, motion)
    for release in RELEASES
    for case, motion in json.loads((FOLDER / release / "motions.json").read_text()).items()
}
needs_blender = pytest.mark.skipif(not find_spec("bpy"), reason="bpy is not installed")


@pytest.mark.every_case
@pytest.mark.parametrize("case", MOTIONS)
def test_a_stored_file_gives_the_same_motion(case):
    folder, then = MOTIONS[case]
    if then["file"].endswith(".blend") and not find_spec("bpy"):
        pytest.skip("bpy is not installed")
    mapping = then["mapping"] and folder / then["mapping"]
    motion = load_motion(folder / then["file"], load_urdf(LAMP), mapping=mapping)
    assert list(motion.joint_names) == then["joint_names"]
    for name in ("times", "positions", "frames", "root"):
        if then[name] is None:
            assert getattr(motion, name) is None
        else:
            np.testing.assert_allclose(getattr(motion, name), then[name], atol=1e-5, err_msg=name)
    markers = {marker.name: marker.time for marker in motion.markers}
    assert markers == pytest.approx(then.get("markers", {}), abs=1e-5)


@pytest.mark.parametrize("release", RELEASES)
def test_a_stored_log_still_holds_what_the_robot_did(cli, tmp_path, release):
    """One measured column is made to stray, which a reader of the commands alone would miss."""
    header, *rows = read_rows(FOLDER / release / "log.csv")
    column = header.index("roll measured")
    for row in rows:
        row[column] = row[column] and f"{float(row[column]) + 0.3:.6f}"
    with open(tmp_path / "log.csv", "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    words = ["compare", FOLDER / release / "keys.yaml", tmp_path / "log.csv", "--urdf", LAMP]
    comparison = json.loads(cli(*words, "--json").out)
    assert comparison["covered"] == pytest.approx(1, abs=0.05)
    assert comparison["missing"] == []
    errors = {joint["joint"]: joint["max"] for joint in comparison["joints"]}
    assert errors == pytest.approx({"pan": 0, "lift": 0, "roll": 0.3}, abs=0.1)


@needs_blender
@pytest.mark.long
def test_a_stored_show_has_all_its_clips(cli):
    checked = json.loads(cli("check", SECOND / "show.yaml", "--urdf", LAMP, "--json").out)
    assert checked["ok"]
    assert checked["clips"] == pytest.approx({"idle": 2.0, "Peer": 1.08, "Scene": 1.08}, abs=0.1)


def test_a_stored_body_map_still_holds_its_joint():
    robot = load_urdf(demo_urdf("humanoid"))
    clip = SECOND / "captures" / "step.bvh"
    motion = retarget_motion(clip, robot, mapping=SECOND / "body_map.yaml").motion
    np.testing.assert_allclose(motion.select(["left_elbow"]).positions, -0.5)


def test_a_stored_score_table_keeps_its_rows_when_a_clip_is_added(cli, tmp_path):
    fitted = shutil.copytree(SECOND / "fitted", tmp_path / "fitted")
    (tmp_path / "more").mkdir()
    shutil.copy(SECOND / "captures" / "step.bvh", tmp_path / "more" / "other.bvh")
    done = cli("retarget", tmp_path / "more", "--urdf", demo_urdf("humanoid"), "-o", fitted)
    assert done.status == 0, done.err
    then = scores_by_output(SECOND / "fitted")
    now = scores_by_output(fitted)
    assert set(now) == {"step.csv", "other.csv"}
    assert then["step.csv"].items() <= now["step.csv"].items()
    assert (fitted / "step.csv").read_bytes() == (SECOND / "fitted" / "step.csv").read_bytes()


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def scores_by_output(folder):
    header, *rows = read_rows(folder / "scores.csv")
    return {row[header.index("output")]: dict(zip(header, row, strict=True)) for row in rows}
