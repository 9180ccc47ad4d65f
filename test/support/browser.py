"""Headless Chromium for the viewer's tests. It can reach loopback and nothing else."""

import io
import shutil
import time
from contextlib import contextmanager

import numpy as np
import pytest

PATIENCE_SECONDS = 90
_FLAGS = (
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# Drawn in software as fast as it can go, the page would starve every other process.
_FEWER_FRAMES = """
    window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 250);
    window.cancelAnimationFrame = clearTimeout;
"""


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    found = [shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome")]
    if not any(found):
        pytest.skip("Chromium is not on PATH")
    playwright.expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=next(filter(None, found)), args=_FLAGS)


@contextmanager
def visit(browser, url, sharpness=0.5, width=800, height=640):
    """Yield the page. Fails if its scripts do, or if it asks anyone else for anything."""
    page, faults = browser.new_page(viewport={"width": width, "height": height}), []
    page.set_default_timeout(PATIENCE_SECONDS * 1000)
    page.add_init_script(_FEWER_FRAMES)
    page.on("pageerror", lambda error: faults.append(error))
    local = ("http://127.0.0.1:", "blob:", "data:")
    page.on("request", lambda asked: asked.url.startswith(local) or faults.append(asked.url))
    try:
        page.goto(f"{url}?fixedDpr={sharpness}")
        page.get_by_text("■").first.wait_for()  # the key to the colours
        for notice in page.locator(".mantine-Notification-closeButton").all():
            notice.dispatch_event("click")  # it says that there is no graphics card
        yield page
        assert faults == []
    finally:
        page.close()


def picture(page):
    """The 3D view, without the panel, as (rows, columns, 3)."""
    from PIL import Image

    area = page.locator("canvas[data-engine]").bounding_box()
    return np.array(Image.open(io.BytesIO(page.screenshot(clip=area))).convert("RGB"), dtype=int)


def eventually(look, holds=bool):
    """Look until what is seen holds, and return that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds(seen := look()):
        assert time.monotonic() < deadline, f"gave up; last seen: {seen}"
        time.sleep(0.05)
    return seen
