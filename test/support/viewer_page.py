"""A small robot for the viewer's tests, and ways to look at its page and to use it."""

import re
import subprocess
import sys
from contextlib import contextmanager
from xml.sax.saxutils import quoteattr

import numpy as np
from browser import eventually, picture

ENOUGH_PIXELS = 300


def metronome(joint="swing", base='<box size="0.1 0.5 0.05"/>', velocity=50):
    """Seen from +X, its green arm leans left for a positive angle."""
    return f"""<robot name={quoteattr(joint)}>
      <link name="base"><visual><geometry>{base}</geometry></visual></link>
      <link name="arm"><visual>
        <origin xyz="0 0 0.3"/><geometry><box size="0.08 0.08 0.4"/></geometry>
        <material name="green"><color rgba="0 0.7 0 1"/></material>
      </visual></link>
      <joint name={quoteattr(joint)} type="revolute">
        <parent link="base"/><child link="arm"/><axis xyz="1 0 0"/>
        <limit lower="-0.6" upper="0.6" velocity="{velocity}" effort="1"/>
      </joint></robot>"""


def write_table(path, columns):
    header = ",".join(columns)
    np.savetxt(path, np.column_stack([*columns.values()]), "%.6f", ",", header=header, comments="")
    return path


@contextmanager
def view_command(*words):
    """Yields the process, its verdict and its page's address."""
    command = [sys.executable, "-m", "pose2robo_ros", "view", *map(str, words), "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            verdict, address = process.stdout.readline(), process.stdout.readline()
            assert address, process.stderr.read()
            yield process, verdict, re.search(r"http://\S+", address)[0]
        finally:
            process.kill()


def pixels(page, colour):
    """(rows, columns) of the 3D view: True where it has this colour."""
    red, green, blue = picture(page).transpose(2, 0, 1)
    return {
        "green": (green > red + 50) & (green > blue + 50),
        "red": (red > green + 90) & (red > blue + 90),
        "amber": (red > blue + 70) & (abs(red - green) < 45),
        "blue": (blue > red + 45) & (blue > 130) & (green > red),
        "violet": (blue > green + 35) & (red > green + 15),
        "pink": (red > green + 25) & (red < green + 90) & (abs(green - blue) < 25),
        "white": (red > 150) & (green > 150) & (blue > 150),
    }[colour]


def patch(page, colour):
    """How many pixels of the 3D view have this colour, and their mean column from -1 to 1."""
    found = pixels(page, colour)
    _, columns = np.nonzero(found)
    return len(columns), 2 * columns.mean() / found.shape[1] - 1 if len(columns) else 0.0


def see(page, colour, where=lambda column: True):
    eventually(lambda: patch(page, colour), lambda seen: seen[0] > ENOUGH_PIXELS and where(seen[1]))


def see_none(page, colour):
    eventually(lambda: patch(page, colour), lambda seen: seen[0] == 0)


def click(control):
    """Of the inputs within 50 ms, viser's page sends only the last. So wait, on its own clock."""
    control.page.evaluate("new Promise((done) => setTimeout(done, 120))")
    control.dispatch_event("click")


def press(page, name):
    click(page.get_by_role("button", name=name))


def choose(page, now, then):
    page.locator(f"input[value='{now}']:not([type=hidden])").dispatch_event("click")
    click(page.get_by_role("option", name=then, exact=True))


def open_tab(page, name):
    page.get_by_text(name, exact=True).click(force=True)


def frame_box(page):
    return page.locator(".mantine-TextInput-input:visible")


def click_on(page, picture_name, place):
    """Click a timeline with the mouse, at this part of its width."""
    timeline = page.get_by_role("img", name=picture_name)
    timeline.evaluate("(element) => element.scrollIntoView({block: 'nearest'})")
    box = timeline.bounding_box()
    page.mouse.click(box["x"] + place * box["width"], box["y"] + box["height"] / 2)


def text_colour(text):
    return text.evaluate("(element) => getComputedStyle(element).color")


def is_whole(text):
    """Whether all of an element's text lies inside each box around it that would cut it off."""
    return text.evaluate(
        """(element) => {
          const range = document.createRange();
          range.selectNodeContents(element);
          const text = range.getBoundingClientRect();
          for (let box = element; box && box.clientHeight < 300; box = box.parentElement) {
            const edge = box.getBoundingClientRect();
            const beyond = text.right > edge.right + 1 || text.bottom > edge.bottom + 1;
            if (beyond && getComputedStyle(box).overflow !== "visible") return false;
          }
          return true;
        }"""
    )
