"""`live --view` on the stand-in, in a real browser."""

import re
import signal

import pytest
from browser import chromium, visit
from live_process import animating, start

from pose2robo_ros.model.resources import demo_urdf

pytest_plugins = ["ros_harness"]
pytest.importorskip("ruckig")
pytest.importorskip("viser")
expect = pytest.importorskip("playwright.sync_api").expect


def test_the_page_follows_the_nodes_state(ros):
    with chromium() as browser:
        ros.standin(demo_urdf())
        robot = ("--urdf", demo_urdf(), "--controller", "arm", "--stale-after", 90)
        node = start(ros, *robot, "--view", "--silence", 90)
        with visit(browser, re.search(r"watch at (\S+)", node.out)[1]) as page:
            state = page.get_by_role("status")
            expect(page.get_by_text("call ~/play to arm the robot")).to_be_visible()
            with animating(node, lambda _: 0.0):
                assert ros.call("pose2robo/play").success
                expect(state).to_have_text("Following")
                expect(page.get_by_text("Largest difference of the run")).to_be_visible()
            expect(page.get_by_text("disconnected")).to_be_visible()
            node.signal(signal.SIGINT)
            expect(state).to_have_text("Stopped")
            expect(page.get_by_text("Stopped by SIGINT")).to_be_visible()
        assert node.wait() == 0
