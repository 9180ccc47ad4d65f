"""A recorded run beside its clip: the numbers, and the page in a real browser."""

import re
from dataclasses import replace

import numpy as np
import pytest
from browser import visit
from viewer_page import (
    click_on,
    frame_box,
    metronome,
    open_tab,
    patch,
    press,
    see,
    see_none,
    view_command,
    write_table,
)

from pose2robo_ros import compare_motions
from pose2robo_ros.formats.description.urdf import load_urdf
from pose2robo_ros.model.motion import Motion
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.model.robot.limits import robot_limits
from pose2robo_ros.trajectory.safety.finding import Finding
from pose2robo_ros.view.recording import align_run
from pose2robo_ros.view.review import Review
from pose2robo_ros.view.subjects import ClipSubject

ARM = load_urdf(demo_urdf("arm"))
FRAMES = np.arange(1.0, 182)
SECONDS = (FRAMES - 1) / 30


def sway(seconds):
    return 0.3 * np.sin(np.clip(seconds, 0, 6) ** 2 / 4)


CLIP = Motion(("elbow", "wrist_roll"), SECONDS, np.c_[sway(SECONDS), SECONDS / 9], frames=FRAMES)


def run_of(times, error=0.0):
    """Of the elbow alone. The clip starts 2 s into it, at half speed."""
    return Motion(("elbow",), times, (sway((times - 2) / 2) + error)[:, None])


def subject_of(recording):
    return ClipSubject(ARM, robot_limits(ARM), Review(recording.clip).with_recording(recording))


def test_an_error_of_one_sample_is_found_where_compare_finds_it_and_shown_in_full():
    times = np.arange(1500) / 100
    run = run_of(times, error=0.4 * (times == 7.03))
    recording = align_run(CLIP, run, ARM, speed=0.5)
    (found,) = recording.findings()
    (compared,) = compare_motions(CLIP, run, ARM, speed=0.5).joints
    assert (found.joint, found.frame) == ("elbow", 76)
    assert (found.value, found.time) == pytest.approx((compared.max, compared.time))
    subject = subject_of(recording)
    subject.playhead.jump_to(found)
    moment = subject.moment()
    elbow = ARM.joint_names.index("elbow")
    assert moment.measured[elbow] - moment.commanded[elbow] == pytest.approx(0.4, abs=0.002)
    assert moment.differences[elbow] == pytest.approx(0.4, abs=0.002)
    assert [flag.links for flag in moment.flags] == [("elbow_link",)]


def test_nothing_is_measured_in_a_gap_after_the_end_or_of_a_joint_that_the_run_lacks():
    times = np.r_[0:4:0.01, 6:10:0.01]
    recording = align_run(CLIP, run_of(times), ARM, offset=2.0, speed=0.5)
    frames, joints = recording.missing()
    assert "frames 34 to 57, 124 to 181" in frames
    assert '"wrist_roll"' in joints
    subject = subject_of(recording)
    for frame, measured in ((20, ["elbow"]), (45, []), (100, ["elbow"]), (150, [])):
        subject.playhead.seek(frame)
        known = np.isfinite(subject.moment().measured)
        assert [*np.array(ARM.joint_names)[known]] == measured


@pytest.mark.parametrize("error", [0.01, 0.4])
def test_the_largest_difference_is_named_on_its_own_joint(error):
    """Another joint breaks a limit at that frame, and the difference may be no finding at all."""
    times = np.arange(1500) / 100
    recording = align_run(CLIP, run_of(times, error * (times == 7.03)), ARM, speed=0.5)
    other = Finding("wrist_roll", "velocity", 76, 2.5, 9.0, 1.0, 1, 181)
    review = Review(CLIP, (other,)).with_recording(recording)
    subject = ClipSubject(ARM, robot_limits(ARM), review)
    subject.playhead.jump_to(recording.worst())
    assert subject.moment().pointer.title == "elbow: difference"
    assert len(subject.moment().flags) == len(review.findings)
    subject.playhead.jump_along(1)
    assert subject.playhead.chosen == other


def test_an_angle_that_wraps_does_not_swing_through_zero():
    angles = (2.0 + SECONDS + np.pi) % (2 * np.pi) - np.pi
    clip = replace(CLIP, positions=np.c_[0 * SECONDS, angles])
    subject = ClipSubject(ARM, robot_limits(ARM), Review(clip))
    subject.playhead.seek(FRAMES[np.diff(angles).argmin()] + 0.5)
    assert np.cos(subject.moment().commanded[ARM.joint_names.index("wrist_roll")]) < -0.99


@pytest.fixture
def clip_options(tmp_path):
    clip = write_table(tmp_path / "clip.csv", {"time": SECONDS, "swing": sway(SECONDS)})
    (tmp_path / "robot.urdf").write_text(metronome())
    return clip, "--urdf", tmp_path / "robot.urdf"


def test_the_page_shows_the_error_of_a_slow_run_that_was_stopped(browser, clip_options, tmp_path):
    expect = pytest.importorskip("playwright.sync_api").expect
    times = np.arange(1000) / 100
    told = sway((times - 2) / 2)
    did = told - 0.4 * np.exp(-(((times - 6) / 0.2) ** 2))
    log = write_table(tmp_path / "log.csv", {"time": times, "swing": told, "swing measured": did})
    command = view_command(*clip_options, "--measured", log, "--speed", 0.5, "--offset", 2)
    with command as (_, verdict, url), visit(browser, url) as page:
        assert "1 difference" in verdict
        worst = page.get_by_text("Largest difference 0.4 rad, at swing, frame 61")
        expect(worst).to_be_in_viewport()
        expect(page.get_by_text("nothing was measured in frames 124 to 181")).to_be_in_viewport()
        graph = page.get_by_role("img", name="difference over time")
        expect(graph).to_be_in_viewport()
        bars = graph.locator("path[fill='rgb(250, 60, 60)']").get_attribute("d")
        columns = [int(column) for column in re.findall(r"M(\d+)", bars)]
        spike = (min(columns) + max(columns) + 1) / 2 / 200
        assert spike == pytest.approx(2 / 6, abs=0.01)

        press(page, "Go to the largest difference")
        expect(frame_box(page)).to_have_value("61")
        expect(page.get_by_text("Now: 0.400 rad off, at swing")).to_be_visible()
        see(page, "red")
        click_on(page, "difference over time", 0.55)
        see_none(page, "red")
        see(page, "blue", lambda column: column > 0.2)
        frame_box(page).fill("150")
        expect(page.get_by_text("Now: not measured")).to_be_visible()
        see_none(page, "blue")
        open_tab(page, "Violations")
        expect(page.get_by_role("button", name="swing: difference, frame 61")).to_be_attached()


def test_the_log_of_a_preview_shows_no_measured_robot(browser, clip_options, tmp_path):
    expect = pytest.importorskip("playwright.sync_api").expect
    times = np.arange(601) / 100
    shown = np.interp(times, SECONDS, sway(SECONDS))
    log = write_table(tmp_path / "log.csv", {"time": times, "swing": shown})
    with view_command(*clip_options, "--measured", log) as (process, _, url):
        assert "holds no measurements" in process.stderr.readline()
        with visit(browser, url) as page:
            expect(page.get_by_text("holds no measurements")).to_be_in_viewport()
            see(page, "green")
            assert patch(page, "blue")[0] == 0
