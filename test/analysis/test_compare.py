import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_robots import JOINTS, URDF, positions_at, small_motion

from pose2robo_ros import InputError, Motion
from pose2robo_ros.analysis.compare.motions import compare_motions
from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.formats.tables.joint_csv_writer import write_csv, write_table

CLIP = small_motion(6)


def run_of(offset, seconds, rate=100.0, speed=1.0, noise=0.0, seed=0):
    """The robot drives to the clip's first pose, plays it from `offset`, then stands."""
    random = np.random.default_rng(seed)
    times = np.arange(0, seconds, 1 / rate)
    times[1:] += random.uniform(-0.3, 0.3, len(times) - 1) / rate
    positions = positions_at(np.clip((times - offset) * speed, 0, 6))
    if offset > 1:
        positions *= np.clip(times / (offset - 0.5), 0, 1)[:, None]
    return times, positions + random.normal(0, noise, positions.shape)


@settings(max_examples=25)
@given(offset=st.floats(0, 20), rate=st.sampled_from([20, 100, 500]), seed=st.integers(0, 9))
def test_the_offset_is_found_through_noise_and_sag(offset, rate, seed):
    times, positions = run_of(offset, offset + 9, rate, noise=1e-3, seed=seed)
    positions[:, 1] -= 0.05
    result = compare_motions(CLIP, Motion(JOINTS, times + 77, positions))
    assert result.offset == pytest.approx(offset, abs=3e-4)
    assert result.covered == 1
    assert result.joints[0].joint == "elbow"
    assert result.joints[0].mean == pytest.approx(-0.05, abs=5e-4)
    assert [error.rms for error in result.joints[1:]] == pytest.approx([1e-3] * 3, rel=0.3)


def test_a_bump_is_found_at_its_time_in_the_clip():
    times, positions = run_of(2, 16, speed=0.5)
    positions[:, 3] += 0.004 * np.exp(-(((times - 10) / 0.1) ** 2))
    run = Motion(JOINTS, times, positions)
    result = compare_motions(CLIP, run, speed=0.5, tolerance=0.003)
    worst = result.joints[0]
    assert worst.joint == "grip"
    assert (worst.max, worst.time) == pytest.approx((0.004, 4), rel=0.01)
    assert not result.ok
    assert compare_motions(CLIP, run, speed=0.5, tolerance=0.005).ok
    assert compare_motions(CLIP, run, speed=0.5, offset=2.1).joints[0].max > 0.1


@pytest.mark.parametrize(("offset", "seconds", "covered"), [(2, 5, 0.5), (-1.5, 8, 0.75)])
def test_part_of_a_run_is_placed_and_does_not_pass(offset, seconds, covered):
    result = compare_motions(CLIP, Motion(JOINTS, *run_of(offset, seconds)), tolerance=0.01)
    assert result.offset == pytest.approx(offset, abs=1e-4)
    assert result.covered == pytest.approx(covered, abs=0.01)
    assert result.joints[0].max < 1e-3
    assert not result.ok


@pytest.mark.parametrize("followed", [1.0, 2.0, 3.0, 5.0])
def test_a_run_that_stops_half_way_is_placed_by_what_it_followed(followed):
    times, positions = run_of(2, 12, noise=1e-4)
    positions[times > 2 + followed] = positions[times <= 2 + followed][-1]
    result = compare_motions(CLIP, Motion(JOINTS, times, positions), tolerance=0.1)
    assert result.offset == pytest.approx(2, abs=2e-3)
    assert result.joints[0].time > followed
    assert not result.ok


@pytest.mark.parametrize("frames", [1, 2, 900])
def test_a_robot_that_never_moved_does_not_pass(frames):
    still = Motion(JOINTS, np.arange(frames) / 100, np.tile(CLIP.positions[0], (frames, 1)))
    assert not compare_motions(CLIP, still, tolerance=0.1).ok
    assert compare_motions(still, still, tolerance=1e-9).ok


def test_whole_turns_of_a_wheel_do_not_count_but_missing_joints_do():
    times, positions = run_of(2, 9)
    positions[:, 2] %= 2 * np.pi
    run, robot = Motion(JOINTS, times, positions), parse_urdf(URDF)
    assert compare_motions(CLIP, run, robot, tolerance=1e-3).ok
    partial = compare_motions(CLIP, run.select(JOINTS[:2]), robot, tolerance=1e-3)
    assert (partial.ok, partial.missing) == (False, JOINTS[2:])
    with pytest.raises(InputError, match="is it a run of this clip"):
        compare_motions(CLIP.select(JOINTS[:2]), run.select(JOINTS[2:]))
    with pytest.raises(InputError, match="correct `offset=`"):
        compare_motions(CLIP, run, offset=99)


def test_the_command_takes_a_logs_measured_columns(cli, tmp_path):
    times, told = run_of(2, 9)
    done = positions_at(np.clip(times - 2.08, 0, 6)) + np.array([0.01, 0, 0, 0])
    header = ["time", *JOINTS, *(f"{joint} measured" for joint in JOINTS)]
    write_table(tmp_path / "log.csv", header, [times, told, done])
    write_csv(CLIP, tmp_path / "clip.csv")
    words = ("compare", tmp_path / "clip.csv", tmp_path / "log.csv")
    result = json.loads(cli(*words, "--json").out)
    assert result["offset"] == pytest.approx(2.08, abs=1e-4)
    assert result["joints"][0]["max"] == pytest.approx(0.01, abs=1e-4)
    assert cli(*words).status == 0
    failed = cli(*words, "--tolerance", 0.005)
    assert failed.status == 1
    assert "2.080 s into the run" in failed.out
    assert "did not follow" in failed.out


def test_a_log_against_itself_gives_the_tracking_error_of_a_slowed_run(cli, tmp_path):
    times, log = np.arange(1500) / 100, tmp_path / "log.csv"
    told, done = (positions_at(np.clip(0.5 * (times - at), 0, 6)) for at in (1, 1.08))
    header = ["time", *JOINTS, *(f"{joint} measured" for joint in JOINTS)]
    write_table(log, header, [times, told, done + np.array([0.01, 0, 0, 0])])
    result = json.loads(cli("compare", log, log, "--json").out)
    assert result["offset"] == pytest.approx(0.08, abs=1e-3)
    assert result["joints"][0]["max"] == pytest.approx(0.01, abs=1e-3)
    assert json.loads(cli("compare", log, "--json").out) == result
    assert json.loads(cli("compare", log, "--json", log).out) == result
    write_csv(CLIP, tmp_path / "clip.csv")
    assert cli("compare", tmp_path / "clip.csv", "--tolerance", 1).status == 2


def compared_with_log(cli, folder, knots, places, *options, lag=0.04, blocked=None, shift=0.0):
    """Compare CLIP with a log whose place in it goes through `places` at the seconds `knots`.

    The log begins with a second's lead-in. The joint in the column `blocked` never leaves it.
    """
    times = np.arange(round(100 * knots[-1])) / 100

    def told(at):
        lead_in = np.clip(at, 0, 1)[:, None]
        return (positions_at(np.interp(at, knots, places) % 6.0001) + shift) * lead_in

    done = told(times - lag)
    if blocked is not None:
        done[times > 1, blocked] = done[100, blocked]
    clip_times = np.where(times < 1, np.nan, np.interp(times, knots, places) % 6.0001)
    rows = np.column_stack([times, told(times), done, clip_times])
    header = ",".join(["time", *JOINTS, *(f"{joint} measured" for joint in JOINTS), "clip time"])
    np.savetxt(folder / "log.csv", rows, "%.6f", ",", header=header, comments="")
    (folder / "log.csv").write_text((folder / "log.csv").read_text().replace("nan", ""))
    write_csv(CLIP, folder / "clip.csv")
    outcome = cli("compare", folder / "clip.csv", folder / "log.csv", "--json", *options)
    return json.loads(outcome.out) if outcome.out else outcome.err


@pytest.mark.parametrize(
    ("knots", "places", "covered"),
    [
        pytest.param([1, 3, 9, 11, 12], [0, 2, 4, 6, 6], 1, id="fitted"),
        pytest.param([1, 3, 8, 12, 13], [0, 2, 2, 6, 6], 1, id="paused"),
        pytest.param([1, 3.4, 5], [0, 2.4, 2.4], 0.4, id="stopped"),
        pytest.param([1, 16], [0, 15], 1, id="looped"),
    ],
)
def test_a_healthy_robot_has_no_error_however_its_clip_was_timed(
    cli, tmp_path, knots, places, covered
):
    result = compared_with_log(cli, tmp_path, knots, places, "--tolerance", 0.001)
    assert result["joints"][0]["max"] < 0.001
    assert (result["lag"], result["offset"]) == pytest.approx((0.04, 1.04), abs=1e-3)
    assert result["covered"] == pytest.approx(covered)
    assert (result["ok"], result["notes"]) == (covered == 1, [])


def test_a_blocked_joint_is_as_far_off_as_the_clip_got_before_the_stop(cli, tmp_path):
    result = compared_with_log(cli, tmp_path, [1, 1.5, 4], [0, 0.5, 0.5], blocked=1, lag=0)
    worst, second, *_ = result["joints"]
    start, stop = positions_at(np.array([0, 0.5]))[:, 1]
    assert worst["joint"] == "elbow"
    assert (worst["max"], worst["time"]) == pytest.approx((abs(stop - start), 0.5), abs=1e-3)
    assert second["max"] < 0.001


def test_a_log_of_another_clip_fails_and_one_that_ended_in_its_lead_in_is_refused(cli, tmp_path):
    other = compared_with_log(cli, tmp_path, [1, 7, 8], [0, 6, 6], "--tolerance", 0.1, shift=0.3)
    assert not other["ok"]
    assert "was not sent this clip" in other["notes"][0]
    assert "ended before it reached the clip" in compared_with_log(cli, tmp_path, [0, 0.9], [0, 0])
