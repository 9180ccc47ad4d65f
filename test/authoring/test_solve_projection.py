"""Where Pose2RoboAction is silent, we speak; and many clips are solved at once."""

import numpy as np
import pytest
from reference import read_table
from rigs import matrix
from scipy.spatial.transform import Rotation

from pose2robo_ros import load_motion
from pose2robo_ros.formats.bones.dump_writer import write_dump
from pose2robo_ros.model.rig import BoneFrames, Rig

ELBOW = "name: elbow, base_bone: upper, target_bone: fore, reference_i: Y, active_j: Y, normal_k: X"
TWO_TURNS = np.linspace(0, 4 * np.pi, 50)


def write_clip(path, rotvecs, mapping=None):
    rest = np.tile(np.eye(3, 4), (2, 1, 1))
    pose = np.tile(rest, (len(rotvecs), 1, 1, 1))
    pose[:, 1] = matrix(Rotation.from_rotvec(rotvecs).as_matrix())[:, :3]
    frames = BoneFrames(np.arange(1.0, len(pose) + 1), pose[:, 0], pose)
    write_dump(Rig(("upper", "fore"), (-1, 0), rest, mapping=mapping), [frames], path)
    return path


@pytest.fixture
def solve(cli, tmp_path):
    def run(*entries, rotvecs=TWO_TURNS[:, None] * [1, 0, 0]):
        (tmp_path / "map.yaml").write_text("joints:\n" + "".join(f"- {{{e}}}\n" for e in entries))
        clip = write_clip(tmp_path / "clip.jsonl", rotvecs)
        return cli("solve", clip, "--mapping", tmp_path / "map.yaml", "-o", tmp_path / "out.csv")

    return run


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        ([ELBOW.replace("fore", "four")], 'map.yaml:2: joint "elbow": no bone "four"'),
        ([ELBOW, ELBOW], 'map.yaml:3: duplicate joint "elbow"'),
        ([ELBOW.replace("k: X", "k: Y")], 'joint "elbow": reference_i and normal_k'),
        ([ELBOW.replace("j: Y", "j: X")], 'joint "elbow" has no angle at rest'),
    ],
)
def test_settings_that_give_no_angle_are_errors(solve, entries, said, tmp_path):
    (tmp_path / "out.csv").write_text("kept")
    result = solve(*entries)
    assert result.status == 2 and said in result.err and result.err.count("\n") == 1
    assert (tmp_path / "out.csv").read_text() == "kept"


def test_a_frame_with_no_angle_is_an_error(solve):
    result = solve(ELBOW, rotvecs=np.linspace(0, np.pi, 5)[:, None] * [0, 0, 1])
    assert result.status == 2 and '"elbow" has no angle at frame 3' in result.err


def test_a_jump_is_a_warning_in_the_csv_and_absent_from_the_motion(solve, tmp_path):
    result = solve(ELBOW)
    assert (
        result.status == 0
        and '"elbow" jumps by a full turn in the CSV at frame 14, 38' in result.err
    )
    assert np.abs(read_table(tmp_path / "out.csv")[1][:, 1]).max() <= np.pi
    motion = load_motion(tmp_path / "clip.jsonl", mapping=tmp_path / "map.yaml")
    np.testing.assert_allclose(motion.positions[:, 0], TWO_TURNS, atol=1e-7)


def test_a_dump_plays_by_its_own_mapping_unless_one_is_given(solve, tmp_path):
    solve(ELBOW)
    entry = dict(pair.split(": ") for pair in ELBOW.split(", "))
    clip = write_clip(
        tmp_path / "own.jsonl.gz", [[0.5, 0, 0]], {"joints": [{**entry, "reverse": True}]}
    )
    assert load_motion(clip).positions[0, 0] == pytest.approx(-0.5)
    assert load_motion(clip, mapping=tmp_path / "map.yaml").positions[0, 0] == pytest.approx(0.5)


def test_one_bad_clip_does_not_lose_the_others(solve, cli, tmp_path):
    solve(ELBOW)
    clips = [write_clip(tmp_path / f"{name}.jsonl", [[0.5, 0, 0]]) for name in "abc"]
    clips[1].write_bytes(clips[1].read_bytes()[:-9])
    result = cli("solve", *clips, "--mapping", tmp_path / "map.yaml", "-o", tmp_path / "all")
    assert result.status == 2 and "b.jsonl:2" in result.err
    assert sorted(path.name for path in (tmp_path / "all").iterdir()) == ["a.csv", "c.csv"]


def test_an_unwritable_output_is_one_clear_line(solve, cli, tmp_path):
    solve(ELBOW)
    clip, out = write_clip(tmp_path / "a.jsonl", [[0.5, 0, 0]]), tmp_path / "absent" / "out.csv"
    result = cli("solve", clip, "--mapping", tmp_path / "map.yaml", "-o", out)
    assert result.status == 2 and result.err.startswith(f"error: {out}: cannot be written")
