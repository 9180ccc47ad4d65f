"""Film the demo humanoid in the viewer, as docs/images/demo.gif. Needs Chromium and playwright."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from pose2robo_ros import load_motion, load_urdf
from pose2robo_ros.model.resources import demo_clip, demo_urdf
from pose2robo_ros.view.review import Review
from pose2robo_ros.view.viewer import Viewer

OUTPUT = Path(__file__).parents[1] / "docs" / "images" / "demo.gif"
FRAMES = range(10, 160, 2)
FRAME_MILLISECONDS = 70
WINDOW = {"width": 1028, "height": 400}  # the panel takes 388 pixels
COLOURS = 96
# Drawn in software at full rate, the scene would leave no time for anything else.
FEWER_FRAMES = """
    window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 300);
    window.cancelAnimationFrame = clearTimeout;
"""


def film(page) -> list[Image.Image]:
    frame_box = page.locator(".mantine-TextInput-input:visible")
    page.add_style_tag(content=".mantine-Notification-root {display:none}")
    pictures = []
    for frame in (1, 2, 3, *FRAMES):  # in the first three, the camera settles
        frame_box.fill(str(frame))
        page.get_by_text(f"Frame {frame},").wait_for()
        page.evaluate("new Promise(requestAnimationFrame)")
        area = page.locator("canvas[data-engine]").bounding_box()
        pictures.append(Image.open(io.BytesIO(page.screenshot(clip=area))).convert("RGB"))
    return pictures[3:]


def main() -> None:
    robot = load_urdf(demo_urdf("humanoid"))
    review = Review(load_motion(demo_clip("humanoid"), robot))
    with Viewer(robot, port=0, review=review) as viewer, sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--enable-unsafe-swiftshader"],
        )
        page = browser.new_page(viewport=WINDOW)
        page.set_default_timeout(120_000)
        page.add_init_script(FEWER_FRAMES)
        page.goto(f"{viewer.url}?fixedDpr=1")
        pictures = film(page)
    # One palette and no dithering keep the background the same, so only the robot is stored anew.
    palette = pictures[0].quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *others = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures)
    first.save(OUTPUT, save_all=True, append_images=others, duration=FRAME_MILLISECONDS, loop=0)


if __name__ == "__main__":
    main()
