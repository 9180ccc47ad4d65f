"""Clips posed in Blender, against Pose2RoboAction's output and against known joint values."""

import numpy as np
import pytest
from reference import CASES, read_table, reference_path, robot_path

from pose2robo_ros import InputError, load_urdf, solve_dump
from pose2robo_ros.authoring.solve.solver import Solver
from pose2robo_ros.formats.bones.dump import open_dump
from pose2robo_ros.formats.bones.mapping import read_rest
from pose2robo_ros.model.rig import BoneFrames


def cases(kind):
    return sorted(path.name for path in (CASES / kind).iterdir())


def assert_same_table(path, expected_path, tolerance, has_root=None):
    header, found = read_table(path)
    expected_header, expected = read_table(expected_path)
    assert header == expected_header
    if "root rot w" in header if has_root is None else has_root:
        assert ((found[1:, 4:8] * found[:-1, 4:8]).sum(axis=1) > 0).all()
        expected[:, 4:8] *= np.sign((found[:, 4:8] * expected[:, 4:8]).sum(axis=1))[:, None]
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def truth(name):
    case = reference_path("cases", "truth", name)
    rest = ["--rest", case / "rest.yaml"] if (case / "rest.yaml").exists() else []
    words = [case / "clip.jsonl.gz", "--urdf", robot_path(name.split("_")[0])]
    return case, words, rest, 1e-3 if "gimbal" in name else 1e-4


@pytest.mark.parametrize("name", cases("parity"))
def test_projection_gives_the_add_ons_numbers(name, cli, tmp_path):
    case, out = reference_path("cases", "parity", name), tmp_path / "out.csv"
    result = cli("solve", case / "clip.jsonl.gz", "--mapping", case / "mapping.yaml", "-o", out)
    assert result.status == 0, result.err
    mapping = (case / "mapping.yaml").read_text(encoding="utf-8")
    tolerance = np.degrees(1e-5) if "unit: degree" in mapping else 1e-5
    assert_same_table(out, case / "expected.csv", tolerance, "root:" in mapping)


@pytest.mark.parametrize("name", cases("truth"))
def test_the_urdf_alone_gives_the_true_values(name, cli, tmp_path):
    case, words, rest, tolerance = truth(name)
    result = cli("solve", *words, *rest, "-o", tmp_path / "out.csv")
    assert (result.status, result.err) == (0, "")
    assert_same_table(tmp_path / "out.csv", case / "expected.csv", tolerance)


@pytest.mark.parametrize("name", cases("truth"))
def test_a_written_mapping_gives_them_again(name, cli, tmp_path):
    case, words, rest, tolerance = truth(name)
    assert cli("map", *words, *rest, "-o", tmp_path / "map.yaml").status == 0
    result = cli("solve", *words, "--mapping", tmp_path / "map.yaml", "-o", tmp_path / "out.csv")
    assert (result.status, result.err) == (0, "")
    assert_same_table(tmp_path / "out.csv", case / "expected.csv", tolerance)


@pytest.mark.parametrize("name", cases("truth"))
def test_frame_by_frame_gives_them_too(name):
    case, words, rest, tolerance = truth(name)
    with open_dump(words[0]) as (rig, chunks):
        frames = BoneFrames.join(list(chunks))
    solver = Solver(rig, load_urdf(words[2]), rest=read_rest(rest[1]) if rest else None)
    found = np.concatenate([solver.step(frames[i : i + 1]).positions for i in range(len(frames))])
    _, expected = read_table(case / "expected.csv")
    np.testing.assert_allclose(found, expected[:, -found.shape[1] :], rtol=0, atol=tolerance)


def test_a_bent_rest_pose_without_its_file_is_an_error(cli, tmp_path):
    _, words, _, _ = truth("panda_bent_rest")
    result = cli("solve", *words, "-o", tmp_path / "out.csv")
    assert result.status == 2
    assert '"panda_joint2"' in result.err and "--rest" in result.err
    assert not list(tmp_path.iterdir())


@pytest.mark.long
def test_motion_capture_on_the_g1_is_refused_and_pointed_to_retarget():
    with pytest.raises(InputError, match="`pose2robo retarget`"):
        solve_dump(reference_path("cases", "human", "jumps_01_01.bvh"), load_urdf(robot_path("g1")))
