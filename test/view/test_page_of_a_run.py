"""The page of a run as it happens, in a real browser."""

import re
import signal
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from browser import eventually, visit
from viewer_page import choose, metronome, patch, see

from pose2robo_ros.formats.description.urdf import parse_urdf
from pose2robo_ros.model.errors import Pose2RoboWarning, SafetyError
from pose2robo_ros.view.viewer import Viewer

expect = pytest.importorskip("playwright.sync_api").expect
ROBOT = parse_urdf(metronome())


def test_a_run_shows_its_state_both_robots_and_its_fault(browser):
    viewer = Viewer(ROBOT, port=0)
    with viewer, visit(browser, viewer.url) as page:
        state = page.get_by_role("status")
        viewer.show_status("playing", progress=0.25, frame=76, tracking_error=0.0002)
        viewer.show(["swing"], [-0.8], root=[3, 0, 0.03, 0, 0, 0, 1])
        expect(state).to_have_text("Playing")
        expect(page.get_by_text("25% of the clip, frame 76")).to_be_in_viewport()
        see(page, "red", lambda column: column > 0.1)

        # The measurement is old, and so is the command that it is compared with.
        viewer.show(["swing"], [0.0], root=[0, 0, 0, 0, 0, 0, 0])
        viewer.show_measured(["someone_elses", "swing"], [9.0, -0.25], [np.nan, -0.252])
        expect(page.get_by_text("Now: 0.002 rad off, at swing")).to_be_visible()
        see(page, "green", lambda column: column < -0.2)
        see(page, "blue", lambda column: column > 0.2)
        viewer.show_measured(["swing"], [np.nan])
        viewer.show_measured(["someone_elses"], [])
        expect(page.get_by_text("Now: 0.250 rad off, at swing")).to_be_visible()
        choose(page, "Beside", "Hidden")
        see(page, "red", lambda column: abs(column) < 0.1)
        eventually(lambda: patch(page, "blue")[0] == 0)
        assert page.get_by_role("button", name=re.compile("share|play", re.I)).count() == 0

        with pytest.raises(SafetyError), viewer:
            raise SafetyError('"swing" is blocked')
        expect(state).to_have_text("Failed")
        expect(page.get_by_text('"swing" is blocked')).to_be_in_viewport()
        expect(page.get_by_text("Largest difference of the run: 0.0002 rad")).to_be_visible()


def test_each_way_to_end_looks_different(browser):
    """One tab stays open, and each run takes over the port of the one before."""
    first = Viewer(ROBOT, port=0)
    port = int(first.url.rpartition(":")[2])
    with first, visit(browser, first.url) as page:
        state = page.get_by_role("status")
        alarm = page.get_by_text("Out of touch")
        first.show_status("done", progress=1.0)
        first.close()
        expect(state).to_have_text("Finished")
        assert alarm.count() == 0

        with pytest.raises(KeyboardInterrupt), Viewer(ROBOT, port=port) as viewer:
            expect(state).to_have_text("Starting")
            viewer.wait_for_page(lambda is_open, _: eventually(is_open), print)
            raise KeyboardInterrupt
        expect(state).to_have_text("Stopped")
        expect(page.get_by_text(re.compile("Ctrl-C|SIGINT"))).to_be_visible()

        script = (
            "import sys; from pose2robo_ros.formats.description.urdf import parse_urdf;"
            "from pose2robo_ros.view.viewer import Viewer;"
            f"viewer = Viewer(parse_urdf(sys.argv[1]), port={port});"
            "viewer.show_status('playing'); viewer.wait()"
        )
        with subprocess.Popen([sys.executable, "-c", script, metronome()]) as command:
            try:
                expect(state).to_have_text("Playing")
            finally:
                command.kill()
        expect(state).to_have_text("The command died")


def test_the_page_and_the_terminal_both_say_when_the_pages_process_dies(browser):
    with Viewer(ROBOT, port=0) as viewer, visit(browser, viewer.url) as page:
        alarm = page.get_by_text("Out of touch")
        expect(alarm).to_be_attached()
        expect(alarm).to_be_hidden()
        with pytest.warns(Pose2RoboWarning, match="has died; the run goes on") as warned:
            viewer._process.send_signal(signal.SIGKILL)
            eventually(lambda: len(warned))
        expect(alarm).to_be_visible()


def test_a_page_that_is_still_loading_when_the_run_ends_gets_the_ending(browser):
    with Viewer(ROBOT, port=0) as viewer, closing(browser.new_page()) as page:
        viewer.show_status("done", progress=1.0)
        page.goto(f"{viewer.url}?fixedDpr=0.2", wait_until="commit")
        eventually(lambda: viewer._was_visited)
        assert not viewer._browser_came.is_set()
        viewer.close()
        expect(page.get_by_role("status")).to_have_text("Finished")
        assert page.get_by_text("Out of touch").count() == 0
