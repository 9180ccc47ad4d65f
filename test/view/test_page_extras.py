"""What stands beside the robot of `view`: the person, the support, obstacles and linkages."""

import re
from pathlib import Path

import numpy as np
import pytest
from browser import eventually, visit
from viewer_page import (
    choose,
    click_on,
    frame_box,
    metronome,
    open_tab,
    patch,
    press,
    see,
    see_none,
    text_colour,
    view_command,
    write_table,
)

from pose2robo_ros.model.resources import demo_urdf, share_folder
from pose2robo_ros.view.markup import GREEN, RED

expect = pytest.importorskip("playwright.sync_api").expect
CASES = Path(__file__).parents[1] / "cases"
HUMAN = share_folder() / "config" / "demo_human.bvh"


def with_a_glitch(folder):
    """The demo's person, whose every joint jumps for one frame, a second into the clip."""
    head, _, rows = HUMAN.read_text().partition("Frame Time:")
    step, *frames = rows.strip().splitlines()
    row = round(1 / float(step))
    values = np.array(frames[row].split(), float)
    values[6:] += 70
    frames[row] = " ".join(map(str, values))
    (folder / "person.bvh").write_text(f"{head}Frame Time: {step}\n" + "\n".join(frames) + "\n")
    return folder / "person.bvh"


@pytest.mark.long
def test_a_poor_fit_shows_the_person_from_the_source_and_from_the_csv(browser, cli, tmp_path):
    stiff = re.sub(
        r'(<joint name="\w+_(?:shoulder_roll|elbow)".*?)lower="[^"]+" upper="[^"]+"',
        r'\1lower="-0.01" upper="0.01"',
        demo_urdf("humanoid").read_text(),
        flags=re.DOTALL,
    )
    (tmp_path / "stiff.urdf").write_text(stiff)
    robot = ("--urdf", tmp_path / "stiff.urdf")
    source = with_a_glitch(tmp_path)
    said = cli("retarget", source, *robot, "-o", tmp_path / "fit.csv")
    degrees, limb, frame = re.search(
        r"worst (\d+), (.*?) at frame (\d+)", said.out + said.err
    ).groups()
    for clip in (source, tmp_path / "fit.csv"):
        with view_command(clip, *robot) as (_, _, url), visit(browser, url, height=900) as page:
            worst = f"Up to {degrees}° from the person, at {limb}, frame {frame}"
            expect(page.get_by_text(worst)).to_be_in_viewport()
            assert text_colour(page.get_by_text("Poor fit:")) == f"rgb{RED}"
            expect(page.get_by_role("img", name="error over time")).to_be_attached()
            press(page, "Go to the worst frame")
            expect(frame_box(page)).to_have_value(frame)
            expect(page.get_by_text(f"{limb} {degrees}°", exact=True)).to_be_attached()
            press(page, "Next")
            expect(page.get_by_text("a glitch is bridged here")).to_be_attached()
            expect(frame_box(page)).to_have_value("31")
            beside = patch(page, "white")
            choose(page, "Beside", "Overlaid")
            eventually(lambda: patch(page, "white")[1] > beside[1] + 0.1)  # noqa: B023


def test_the_support_and_the_frames_that_tip(browser, tmp_path):
    seconds = np.arange(91) / 30
    lift = np.interp(seconds, [1, 2], [0, 1]) ** 3
    leg = {"left_hip_pitch": -0.4 * lift, "left_knee": 0.8 * lift, "left_ankle_pitch": -0.4 * lift}
    clip = write_table(tmp_path / "lift.csv", {"time": seconds, **leg})
    command = view_command(clip, "--urdf", demo_urdf("humanoid"))
    with command as (_, verdict, url), visit(browser, url, sharpness=0.2, height=900) as page:
        assert "1 balance" in verdict
        open_tab(page, "Balance")
        plan = page.get_by_role("img", name="the support from above")
        click_on(page, "balance over time", 0.1)
        expect(page.get_by_text("mm inside the support")).to_be_visible()
        expect(plan.locator("polygon")).to_have_attribute("stroke", f"rgb{GREEN}")
        click_on(page, "balance over time", 0.95)
        expect(page.get_by_text("mm outside the support")).to_be_visible()
        expect(plan.locator("polygon")).to_have_attribute("stroke", f"rgb{RED}")
        corners = plan.locator("polygon").get_attribute("points").split()
        assert min(float(corner.split(",")[0]) for corner in corners) > 0  # the right foot alone


def test_an_obstacle_is_drawn_and_turns_red_when_it_is_hit(browser, tmp_path):
    (tmp_path / "robot.urdf").write_text(metronome())
    (tmp_path / "wall.urdf").write_text(
        """<robot name="room"><link name="wall"><collision><origin xyz="0 0.32 0.35"/>
        <geometry><box size="0.2 0.2 0.2"/></geometry></collision></link></robot>"""
    )
    clip = write_table(tmp_path / "clip.csv", {"time": [0, 2, 4], "swing": [0.5, -0.55, 0.5]})
    words = (clip, "--urdf", tmp_path / "robot.urdf", "--obstacles", tmp_path / "wall.urdf")
    with view_command(*words) as (_, verdict, url), visit(browser, url) as page:
        assert "1 collision" in verdict
        frame_box(page).fill("1")
        see(page, "amber", lambda column: column < 0)
        see_none(page, "pink")
        see_none(page, "violet")
        press(page, "wall: collision")
        see(page, "pink", lambda column: column > 0.3)
