"""`pose2robo view`, in a real browser."""

import re
import signal
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
from browser import PATIENCE_SECONDS, eventually, visit
from reference import example_urdf
from viewer_page import (
    choose,
    click,
    click_on,
    frame_box,
    is_whole,
    metronome,
    open_tab,
    patch,
    pixels,
    press,
    see,
    see_none,
    text_colour,
    view_command,
    write_table,
)

from pose2robo_ros.formats.description.urdf import load_urdf, parse_urdf
from pose2robo_ros.model.resources import demo_urdf
from pose2robo_ros.view.markup import AMBER, GREEN
from pose2robo_ros.view.viewer import Viewer

expect = pytest.importorskip("playwright.sync_api").expect


def command_for(folder, angles, joint="swing", **robot):
    clip = write_table(folder / "clip.csv", {"frame": np.arange(len(angles)) + 1, joint: angles})
    (folder / "robot.urdf").write_text(metronome(joint, **robot))
    return view_command(clip, "--fps", 30, "--urdf", folder / "robot.urdf")


def test_a_clip_plays_scrubs_and_jumps_to_each_violation(browser, tmp_path):
    angles = np.interp(range(1, 302), [1, 101, 151, 201, 301], [0, 0.7, 0, -0.9, 0])
    with command_for(tmp_path, angles) as (process, verdict, url), visit(browser, url) as page:
        assert "2 violations" in verdict
        expect(page.get_by_text("no jerk limit is known")).to_be_attached()
        expect(page.get_by_text("2 times, at worst 0.3 rad beyond the limit")).to_be_attached()
        frame = frame_box(page)

        expect(page.get_by_role("button", name="Pause")).to_be_visible()
        frame.press_sequentially("123", delay=300)
        expect(page.get_by_text("Frame 123, 4.07 s")).to_be_visible()
        expect(frame).to_have_value("123")
        click_on(page, "violations over time", 0.345)
        expect(frame).to_have_value("101")
        click_on(page, "violations over time", 0.9)
        expect(page.get_by_text(re.compile(r"Frame 27\d,"))).to_be_visible()

        press(page, "swing: position, frame 201")
        expect(frame).to_have_value("201")
        expect(page.get_by_text("position -0.9 rad at frame 201")).to_be_visible()
        see(page, "red", lambda column: column > 0.1)
        press(page, "Next")
        expect(frame).to_have_value("101")
        see(page, "red", lambda column: column < -0.2)

        frame.fill("151")
        expect(page.get_by_text("5.00 s of 10.00 s")).to_be_visible()
        see(page, "amber", lambda column: abs(column) < 0.2)
        assert patch(page, "red")[0] == 0
        press(page, "Forward")
        open_tab(page, "Joints")
        expect(page.get_by_text("-0.018 rad")).to_be_in_viewport()

        # A click on the slider while frames are still on their way to the browser.
        track = page.locator(".mantine-Slider-track").first.bounding_box()
        for place in (0.8, 0.2, 0.6):
            press(page, "Play")
            expect(page.get_by_role("button", name="Pause")).to_be_visible()
            page.mouse.click(track["x"] + place * track["width"], track["y"] + 1)
            expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
            seconds = float(page.get_by_text("s of 10.00 s").inner_text().split()[2])
            assert seconds == pytest.approx(10 * place, abs=0.3)
            expect(frame).to_have_value(str(round(1 + 30 * seconds)))

        choose(page, "1x", "4x")
        click(page.get_by_role("checkbox").first)
        press(page, "Play")
        expect(frame).to_have_value("301")
        expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()

        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=PATIENCE_SECONDS) == ("", "")
        assert process.returncode == 0
        expect(page.get_by_text("The viewer has ended")).to_be_visible()


def test_no_kind_hides_another_and_no_text_is_cut(browser, tmp_path):
    joint = "left_shoulder_pitch_joint_of_the_second_prototype_arm"
    angles = 0.5 - 0.2 * np.cos(np.arange(2400) * np.pi / 30)
    angles[1979] -= 1.0
    angles[:60] = 0.3
    command = command_for(tmp_path, angles, joint, velocity=5)
    with command as (_, _, url), visit(browser, url) as page:
        expect(
            page.get_by_text("42 violations (40 position, 1 acceleration, 1 velocity)")
        ).to_be_in_viewport()
        for meaning in ("wrong now", "at other frames"):
            expect(page.get_by_text(meaning)).to_be_in_viewport()
        label = f"{joint}: velocity, frame 1980"
        press(page, label)
        cure = page.get_by_text("comes straight back; correct that frame").first
        expect(cure).to_be_visible()
        assert is_whole(cure)
        assert is_whole(page.get_by_text(label))


def test_a_rehearsal_hides_no_violation(browser, tmp_path):
    pytest.importorskip("mujoco")
    frames = np.arange(61)
    lift = np.interp(frames, [0, 30, 60], [0, 1.5, 0])
    columns = {"frame": frames + 1, "shoulder_lift": lift, "elbow": 1.3 + 0 * lift}
    clip = write_table(tmp_path / "clip.csv", columns)
    weak = demo_urdf("arm").read_text().replace('effort="45"', 'effort="1"')
    (tmp_path / "weak.urdf").write_text(weak)
    command = view_command(clip, "--fps", 30, "--urdf", tmp_path / "weak.urdf", "--rehearse")
    with command as (_, _, url), visit(browser, url) as page:
        expect(page.get_by_role("button", name="elbow: position")).to_be_attached()
        press(page, "elbow: torque")
        expect(page.get_by_text(re.compile('"elbow" needs .* N m and has 1 '))).to_be_visible()


def test_names_stay_text_and_an_unreadable_mesh_is_reported(browser, tmp_path):
    name = "<u id=ours>a/b</u> **{1+1}** &amp;"
    meshes = [f"<mesh filename={quoteattr(f'{name}{tail}.stl')}/>" for tail in ["", *range(18)]]
    urdf = metronome(name, "</geometry></visual><visual><geometry>".join(meshes))
    (tmp_path / "robot.urdf").write_text(urdf)
    clip = tmp_path / "<u id=ours>.csv"
    clip.write_text(f"frame,{name}\n1,0.9\n")
    command = view_command(clip, "--fps", 30, "--urdf", tmp_path / "robot.urdf")
    with command as (process, _, url), visit(browser, url) as page:
        assert re.match("warning: .* was not found", process.stderr.readline())
        for text in (f"{name}: position", f"{name}: position, frame 1", clip.name):
            expect(page.get_by_text(text, exact=True)).to_be_attached()
        expect(page.get_by_text(f'mesh "{name}.stl" was not found')).to_be_attached()
        expect(page.get_by_text("could not be read: 19. For each, put it")).to_have_count(1)
        assert page.locator("body").text_content().count("put it beside") <= 2  # and the check's
        expect(page.get_by_text(f'known for "{name}"').first).to_be_attached()
        assert page.locator("#ours").count() == 0
        open_tab(page, "Joints")
        expect(page.get_by_text(name, exact=True)).to_be_attached()
        see(page, "red")


def test_green_means_that_all_was_checked_and_nothing_is_under_the_floor(browser, tmp_path):
    arm = ("--urdf", demo_urdf("arm"))
    level = np.zeros(61)
    still = {"time": np.arange(61) / 30, "elbow": level}
    root = {f"root pos {axis}": level for axis in "xyz"}
    root |= {f"root rot {axis}": level + (axis == "w") for axis in "xyzw"}
    root["root pos z"] = np.interp(range(61), [20, 30, 40], [0, -0.2, 0])
    good = write_table(tmp_path / "good.csv", still)
    sunk = write_table(tmp_path / "sunk.csv", still | root)
    with view_command(good, *arm) as (_, _, url), visit(browser, url, sharpness=0.2) as page:
        assert text_colour(page.get_by_text("No violations", exact=True)) == f"rgb{GREEN}"
        with view_command(good, *arm, "--skip", "torque") as (_, _, url):
            page.goto(url + "/?fixedDpr=0.2")
            headline = page.get_by_text("No violations, but not everything was checked")
            assert text_colour(headline) == f"rgb{AMBER}"
            expect(page.get_by_text("skipped: torque")).to_be_attached()
    with view_command(sunk, *arm) as (_, verdict, url), visit(browser, url, sharpness=0.2) as page:
        assert "1 violation (1 sink)" in verdict
        press(page, "sink, frame 31")
        expect(page.get_by_text("is 200 mm under the floor (frames 23 to 39")).to_be_visible()


def is_framed(page):
    """Whether the green arm is there, and clear of every edge of the picture."""
    green = pixels(page, "green")
    return green.sum() > 100 and green.sum() == green[2:-2, 2:-2].sum()


def test_the_camera_fits_the_window_and_the_next_robot(browser):
    giant = metronome(base='<box size="10 50 5"/>').replace("0.08 0.08 0.4", "8 8 40")
    with Viewer(parse_urdf(giant), port=0) as first, visit(browser, first.url) as page:
        eventually(lambda: is_framed(page))
        first.close()
        port = int(first.url.rpartition(":")[2])
        with Viewer(parse_urdf(metronome()), port=port) as second:
            assert second.url == first.url
            second.show(["swing"], [0.59])
            second.wait_for_page(lambda is_open, _: eventually(is_open), print)
            see(page, "green", lambda column: column < -0.1)
            eventually(lambda: is_framed(page))
            page.set_viewport_size({"width": 620, "height": 900})
            eventually(lambda: pixels(page, "green").shape, lambda shape: shape[0] > 3 * shape[1])
            eventually(lambda: is_framed(page))

            page.set_viewport_size({"width": 390, "height": 800})  # a phone
            eventually(lambda: pixels(page, "green").shape, lambda shape: shape[1] == 390)
            eventually(lambda: is_framed(page))
            view = page.locator("canvas[data-engine]").bounding_box()
            panel = page.locator(".mantine-Paper-root:has(.panel)").bounding_box()
            assert 300 < view["y"] + view["height"] <= panel["y"] + 1

            page.set_viewport_size({"width": 800, "height": 640})
            second.show(["swing"], [0.0], root=[0, 0, -0.2, 0, 0, 0, 1])
            see(page, "violet")
            expect(page.get_by_text("under the floor")).to_be_visible()
            second.show(["swing"], [0.0], root=[0, 0, 0.03, 0, 0, 0, 1])
            see_none(page, "violet")


@pytest.mark.filterwarnings("error::pose2robo_ros.Pose2RoboWarning")  # as for an unreadable mesh
def test_a_real_robot_appears_with_its_meshes(browser):
    panda = load_urdf(example_urdf("panda.urdf"))
    with Viewer(panda, port=0) as viewer, visit(browser, viewer.url) as page:
        eventually(lambda: patch(page, "white")[0], lambda count: count > 2000)
