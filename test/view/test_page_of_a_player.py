"""The page of `play`, `show` and the demo: real commands, the stand-in, and a real browser."""

import re
import signal
import sys
import time

import pytest
from browser import eventually, visit
from viewer_page import frame_box, patch, press, view_command

from pose2robo_ros.model.resources import demo_urdf, share_folder

pytest_plugins = ["ros_harness"]
expect = pytest.importorskip("playwright.sync_api").expect
msgspec = pytest.importorskip("msgspec")
CONFIG = share_folder() / "config"
WAVE = CONFIG / "arm_wave.keys.yaml"
ARM = ("--urdf", demo_urdf("arm"))
ON_THE_STANDIN = (*ARM, "--controller", "arm", "--stale-after", 5, "--log", "run.csv")


def start_with_page(ros, *words):
    """Returns the process, the watchers' address and the operator's, once it waits for them."""
    return with_addresses(ros.start(*words, "--view"))


def with_addresses(process):
    process.says("starting when the page is open")
    assert "playing" not in process.out
    watch, operate = (re.search(f"{verb} at (\\S+)", process.out)[1] for verb in ("watch", "it"))
    return process, watch, operate


def click_without_the_page(url, button):
    """Send what a click on this button sends, as another program of this machine could."""
    import viser
    from websockets.sync.client import connect

    click = {"type": "GuiUpdateMessage", "uuid": button, "updates": {"value": True}}
    camera = {"type": "ViewerCameraMessage", "wxyz": [1.0, 0, 0, 0], "position": [1.0, 1, 1]}
    camera |= {"look_at": [0.0, 0, 0], "up_direction": [0.0, 0, 1], "fov": 1.0}
    camera |= {"near": 0.1, "far": 10.0, "image_height": 100, "image_width": 100}
    options = {"subprotocols": [f"viser-v{viser.__version__}"], "proxy": None, "close_timeout": 0.2}
    with connect(url.replace("http", "ws"), **options) as connection:
        connection.recv()
        for message in (camera, click):  # viser heeds only a client that has a camera
            connection.send(msgspec.msgpack.encode(message))
            time.sleep(0.3)


@pytest.mark.long
def test_only_its_operator_runs_a_show_from_the_page(ros, browser):
    process, watch, operate = start_with_page(ros, "show", CONFIG / "demo_arm_show.yaml", *ARM)
    with visit(browser, operate, sharpness=0.2) as page:
        state = page.get_by_role("status")
        expect(state).to_have_text("Idling")
        expect(page.get_by_text('% of "idle"')).to_be_visible()
        stop = page.get_by_role("button", name="Stop").get_attribute("id")
        for address in (watch, operate + "x"):
            click_without_the_page(address, stop)

        press(page, "wave [w]")
        expect(state).to_have_text('Playing "wave"')
        press(page, "Pause")
        expect(state).to_have_text("Paused")
        press(page, "nod [n]")
        expect(page.get_by_text('"nod" is refused, as the show is not playing')).to_be_in_viewport()
        assert (
            page.get_by_role("button", name="Stop").bounding_box()["y"] < state.bounding_box()["y"]
        )
        press(page, "Resume")
        expect(state).to_have_text('Playing "wave"')
        press(page, "wave [w]")
        expect(page.get_by_text("Waiting: wave")).to_be_in_viewport()
        expect(page.get_by_text("is refused")).to_have_count(0)

        with visit(browser, operate[:-1], sharpness=0.2) as watcher:
            expect(watcher.get_by_text("Cues: nod [n], wave [w]")).to_be_visible()
            expect(watcher.get_by_text("only watches")).to_be_visible()
            assert watcher.get_by_role("button", name=re.compile("Stop|Pause|wave")).count() == 0
        process.says("back to the idle")
        press(page, "Stop")
        expect(state).to_have_text("Stopped")
        expect(page.get_by_text("Stopped from the page.")).to_be_visible()
    assert process.wait() == 0
    key = operate.rpartition("/")[2]
    logs = [path.read_text() for path in ros.folder.glob("*.log")]
    assert any(watch in log for log in logs) and not any(key in log for log in logs)


@pytest.mark.long
def test_a_blocked_elbow_is_as_far_off_on_the_page_as_in_the_log(ros, browser):
    ros.standin(demo_urdf("arm"), "--controller", "arm", "--blocked", "elbow")
    process, watch, _ = start_with_page(ros, "play", WAVE, *ON_THE_STANDIN)
    with visit(browser, watch) as page:
        expect(page.get_by_role("status")).to_have_text("Failed")
        peak = float(page.get_by_text("elbow was up to").inner_text().split()[-3])
        largest = float(page.get_by_text("of the run:").inner_text().split()[-2])
        frame = float(page.get_by_text("At the fault:").inner_text().split()[-1])
        eventually(lambda: patch(page, "red")[0] > 100)
    assert process.wait() == 1
    assert frame == pytest.approx(float(re.search(r"at frame (\d+)", process.err)[1]), abs=15)

    header, *rows = (line.split(",") for line in (ros.folder / "run.csv").read_text().splitlines())
    told, did = header.index("elbow"), header.index("elbow measured")
    truth = max(abs(float(row[told]) - float(row[did])) for row in rows)
    assert truth > 0.3
    assert (peak, largest) == pytest.approx((truth, truth), abs=0.02)
    command = view_command(WAVE, *ARM, "--measured", ros.folder / "run.csv")
    with command as (_, verdict, url), visit(browser, url, sharpness=0.2) as page:
        assert "1 violation (1 difference)" in verdict
        headline = page.get_by_text("at elbow, frame").inner_text().split()
        assert float(headline[2]) == pytest.approx(truth, abs=0.005)
        press(page, "Go to the largest difference")
        expect(frame_box(page)).to_have_value(headline[-1])


@pytest.mark.long
def test_a_healthy_robot_that_was_fitted_and_stopped_has_no_difference(ros, browser):
    ros.standin(demo_urdf("arm"))
    options = ("--fit", "--speed", 2, "--limit-scale", 0.2)
    process, watch, _ = start_with_page(ros, "play", WAVE, *ON_THE_STANDIN, *options)
    with visit(browser, watch, sharpness=0.2) as page:
        progress = page.get_by_text("% of the clip")
        eventually(lambda: int(progress.inner_text().partition("%")[0]) > 20)
        process.signal(signal.SIGINT)
        expect(page.get_by_role("status")).to_have_text("Stopped")
        expect(page.get_by_text("Stopped by SIGINT")).to_be_visible()
    process.wait()
    command = view_command(WAVE, *ARM, "--measured", ros.folder / "run.csv")
    with command as (_, verdict, url), visit(browser, url, sharpness=0.2) as page:
        assert "no violations, but the run does not show all of the clip" in verdict
        assert float(page.get_by_text("Largest difference 0.").inner_text().split()[2]) < 0.02
        expect(page.get_by_text(re.compile("nothing was measured in .* to 601"))).to_be_visible()


@pytest.mark.long
def test_the_demo_waits_for_its_page_and_plays_there_to_the_end(ros, browser):
    process, watch, _ = with_addresses(
        ros.run(sys.executable, "-m", "pose2robo_ros", "demo", "--view")
    )
    with visit(browser, watch, sharpness=0.2) as page:
        expect(page.get_by_role("status")).to_have_text("Finished")
    assert process.wait() == 0, process.err
    assert "arrived at the last pose" in process.out
