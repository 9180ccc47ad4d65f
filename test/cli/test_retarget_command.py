"""`pose2robo retarget`, its map and its datasets."""

import csv
import os
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest
from people import DEMO_CLIP, DEMO_LIMITS, DEMO_URDF, demo_robot
from reference import PROJECT, read_table

from pose2robo_ros import InputError, load_motion, retarget_folder
from pose2robo_ros.api.batch import run_batch
from pose2robo_ros.api.output_names import output_names
from pose2robo_ros.authoring.retarget.score_table import ScoreTable
from pose2robo_ros.cli.main import main


def run(*words):
    return main([*map(str, words), "--urdf", str(DEMO_URDF)])


def short_clip(path, frames=20):
    head, rows = DEMO_CLIP.read_text().split("Frames: 181\n")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{head}Frames: {frames}\n" + "\n".join(rows.splitlines()[: frames + 1]))
    return path


def scores(folder):
    with open(folder / "scores.csv", newline="") as file:
        return {row["output"]: row for row in csv.DictReader(file)}


def test_the_demo_clip_is_what_its_script_writes():
    script = runpy.run_path(str(PROJECT / "scripts" / "make_demo_human.py"))
    made, stored = (
        text.split("Frame Time:") for text in (script["bvh_text"](), DEMO_CLIP.read_text())
    )
    assert made[0] == stored[0]
    np.testing.assert_allclose(*(np.array(t[1].split(), float) for t in (made, stored)), atol=0.011)


def test_one_clip_gives_a_timed_csv_that_passes_check(tmp_path, capsys):
    output = tmp_path / "out.csv"
    assert run("retarget", DEMO_CLIP, "--limits", DEMO_LIMITS, "-o", output) == 0
    assert "mean error in degrees: legs 0." in capsys.readouterr().out
    header, table = read_table(output)
    assert header[:2] == ["time", "root pos x"] and tuple(header[8:]) == demo_robot().joint_names
    np.testing.assert_allclose(table[:, 0], np.arange(181) / 30, atol=1e-6)
    assert run("check", output, "--limits", DEMO_LIMITS, "--skip", "balance") == 0


def test_a_limit_scale_slows_a_clip_and_does_not_change_its_path(tmp_path):
    clip = short_clip(tmp_path / "a.bvh", 15)
    ends = []
    for scale in (1, 0.02):
        options = ("--limits", DEMO_LIMITS, "--limit-scale", scale, "--skip", "balance,collisions")
        assert run("fit", clip, *options, "-o", tmp_path / "out.csv") == 0
        ends.append(read_table(tmp_path / "out.csv")[1][-1])
    assert ends[1][0] > 2 * ends[0][0]
    np.testing.assert_allclose(ends[1][1:], ends[0][1:], atol=1e-4)


def test_the_output_may_not_be_the_clip(tmp_path):
    clip = short_clip(tmp_path / "a.bvh")
    before = clip.read_text()
    assert run("retarget", clip, "-o", clip) == 2
    assert clip.read_text() == before


@pytest.mark.long
def test_a_map_is_written_and_its_changes_count(tmp_path, capsys):
    clip, body_map = short_clip(tmp_path / "a.bvh", 40), tmp_path / "map.yaml"
    assert run("map", clip, "-o", body_map) == 0
    text = body_map.read_text()
    assert "left_knee: LeftLeg" in text and "left_foot: left_foot" in text
    plain = load_motion(clip, demo_robot())
    same = load_motion(clip, demo_robot(), mapping=body_map)
    np.testing.assert_array_equal(same.positions, plain.positions)

    body_map.write_text("human: {head: LeftHand}\nhold: {waist: 0.25}")
    changed = load_motion(clip, demo_robot(), mapping=body_map)
    assert (changed.select(["waist"]).positions == 0.25).all()
    neck = ["neck_yaw", "neck_pitch", "neck_roll"]
    assert np.abs(changed.select(neck).positions - plain.select(neck).positions).max() > 0.4

    for wrong, message in [
        ("human: {left_knee: LeftLag}", 'did you mean "LeftLeg"'),
        ("human: {left_knee: LeftFoot}", "lie together"),
        ("robot: {left_knee: right_knee}", "does not lead to"),
        ("robot: {left_nee: left_knee}", 'did you mean "left_knee"'),
        ("hold: {waist: 9}", "outside its range"),
        ("joints: []", "for an exact solve"),
    ]:
        body_map.write_text(wrong)
        assert run("retarget", clip, "--mapping", body_map, "-o", tmp_path / "out.csv") == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.long
def test_a_dataset_survives_a_bad_clip_and_skips_what_is_done(jobs, tmp_path, capsys):
    if jobs > 1:
        pytest.importorskip("joblib")
    clips, out = tmp_path / "clips", tmp_path / "out"
    short_clip(clips / "a.bvh")
    short_clip(clips / "sub" / "a.bvh")
    (clips / "bad.bvh").write_text("HIERARCHY")
    assert run("retarget", clips, "-o", out, "--jobs", jobs) == 2
    assert "2 retargeted, 0 skipped as done, 1 failed" in capsys.readouterr().out
    rows = scores(out)
    assert list(rows) == ["a.csv", "bad.csv", "sub/a.csv"]
    assert "MOTION" in rows["bad.csv"]["error"] and not (out / "bad.csv").exists()
    assert rows["a.csv"]["frames"] == "20" and float(rows["a.csv"]["leg_deg"]) < 2

    def again(*more):
        assert run("retarget", clips, "-o", out, "--jobs", 1, *more) == 0
        return capsys.readouterr().out

    short_clip(clips / "bad.bvh")
    assert "1 retargeted, 2 skipped" in again()
    assert scores(out)["a.csv"] == rows["a.csv"] and not scores(out)["bad.csv"]["error"]
    short_clip(clips / "a.bvh", 10)
    (out / "bad.csv").unlink()
    assert "2 retargeted, 1 skipped" in again()
    assert "3 retargeted" in again("--redo")
    assert "3 retargeted" in again("--limit-scale", 0.5)


def test_clips_with_one_name_are_told_apart(tmp_path):
    clips = [short_clip(tmp_path / name, 3) for name in ("x/a.bvh", "y/a.bvh", "y/scores.bvh")]
    assert run("retarget", *clips, "-o", tmp_path / "out", "--jobs", 1) == 0
    assert list(scores(tmp_path / "out")) == ["x_a.csv", "y_a.csv", "y_scores.csv"]


def test_each_clip_gets_a_name_of_its_own():
    clips = ["x/a.bvh", "x/A.fbx", "old/x/a.bvh", "x/b.jsonl.gz", "x/c.bvh"]
    names = output_names({clip: Path(Path(clip).name) for clip in clips}, taken=["c.csv"])
    expected = ["x_a.bvh.csv", "x_A.fbx.csv", "x_a.bvh_2.csv", "b.csv", "x_c.csv"]
    assert list(names.values()) == expected


def into_out(clips, **options):
    return retarget_folder(clips, demo_robot(), "out", jobs=1, **options)


def test_a_second_folder_replaces_nothing_of_the_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    short_clip(tmp_path / "day1/walk.bvh", 3)
    short_clip(tmp_path / "day2/walk.bvh", 4)
    into_out("day1")
    first = Path("out/walk.csv").read_bytes()
    assert into_out("day2").outputs == {"day2/walk.bvh": Path("out/day2_walk.csv")}
    assert Path("out/walk.csv").read_bytes() == first
    frames = {output: row["frames"] for output, row in scores(Path("out")).items()}
    assert frames == {"walk.csv": "3", "day2_walk.csv": "4"}

    Path("day1").rename("moved")
    assert len(into_out([tmp_path / "day2", "moved"]).skipped) == 2
    assert list(scores(Path("out"))) == ["day2_walk.csv", "walk.csv"]


@pytest.mark.parametrize("content", ["", "time,pan\n0.000000,1.000000\n"])
def test_an_output_that_has_changed_is_not_done(tmp_path, monkeypatch, content):
    monkeypatch.chdir(tmp_path)
    clip = short_clip(tmp_path / "walk.bvh", 3)
    into_out(clip)
    first = Path("out/walk.csv").read_bytes()
    Path("out/walk.csv").write_text(content)
    assert not into_out(clip).skipped
    assert Path("out/walk.csv").read_bytes() == first


def test_a_dataset_keeps_a_users_own_table_and_notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip = short_clip(tmp_path / "-walk.bvh", 3)
    into_out(clip)
    header, row = Path("out/scores.csv").read_text().splitlines()
    Path("out/scores.csv").write_text(f"{header},note\r\n{row},limps\r\n", "utf-8-sig")
    Path("out/run.csv").write_text("time,pan\n0,1\n")
    done = into_out([clip, short_clip(tmp_path / "run.bvh", 3)], redo=True)
    assert done.scores[str(clip)]["note"] == "limps"
    assert list(scores(Path("out"))) == ["'-walk.csv", "run.csv"]
    assert "not replaced" in done.failed[str(tmp_path / "run.bvh")]
    assert Path("out/run.csv").read_text() == "time,pan\n0,1\n"
    with pytest.raises(InputError, match="no clips"):
        into_out([])


def test_a_run_that_starts_during_another_loses_no_row_and_no_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frames in [("day1/a", 3), ("day1/walk", 4), ("day2/walk", 5)]:
        short_clip(tmp_path / f"{name}.bvh", frames)
    into_out("day1", on_clip=lambda *_: into_out("day2"))
    for output, frames in {"a.csv": 3, "walk.csv": 4, "day2_walk.csv": 5}.items():
        assert scores(Path("out"))[output]["frames"] == str(frames)
        assert len(load_motion(Path("out", output))) == frames


def test_runs_that_write_the_table_at_once_lose_no_row(tmp_path):
    def write_rows(run):
        table = ScoreTable(tmp_path)
        for number in range(15):
            table.tidy()
            table.add("clip.bvh", f"{run}_{number}.csv", {"frames": number})

    threads = [threading.Thread(target=write_rows, args=(run,)) for run in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(scores(tmp_path)) == 60


def test_a_joblib_before_1_3_does_the_work_too(monkeypatch):
    joblib = pytest.importorskip("joblib")
    parallel = joblib.Parallel

    def without_return_as(n_jobs, batch_size):
        return parallel(n_jobs=n_jobs, batch_size=batch_size)

    monkeypatch.setattr(joblib, "Parallel", without_return_as)
    outcomes = run_batch(abs, [(-number,) for number in range(11)], 2)
    assert [outcome.result for outcome in outcomes] == list(range(11))


def test_a_worker_that_dies_loses_no_other_clip():
    pytest.importorskip("joblib")
    outcomes = run_batch(lambda n: os._exit(1) if n == 2 else 6 // n, [(n,) for n in range(4)], 2)
    assert [(each.result, each.exit_status) for each in outcomes] == [
        (None, 2),
        (6, 0),
        (None, 2),
        (2, 0),
    ]
