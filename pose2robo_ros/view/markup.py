"""The pieces of the panel's HTML. Text goes through `escape` on its way into any of them."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

Colour = tuple[int, int, int]

RED: Colour = (250, 60, 60)
AMBER: Colour = (255, 176, 46)
BLUE: Colour = (84, 160, 255)
VIOLET: Colour = (200, 90, 255)
GREEN: Colour = (105, 219, 124)
TEAL: Colour = (21, 170, 191)
WHITE: Colour = (255, 255, 255)
TEXT: Colour = (214, 217, 224)
DIM: Colour = (150, 156, 168)
SLATE: Colour = (66, 71, 82)

GRAPH_HEIGHT = 48  # pixels

SPACER = '<div style="height:.5rem"></div>'
ONE_LINE = "overflow:hidden;text-overflow:ellipsis;white-space:nowrap"

STYLE_SHEET = """<style>
/* viser cuts a long label off at the end of its button. */
.mantine-Button-root {height:auto !important; min-height:2em}
.mantine-Button-label {white-space:normal; overflow-wrap:anywhere; line-height:1.2; padding:3px 0}
/* A slider's own box is overwritten at every frame, also while a person types in it. */
.mantine-Slider-root ~ .mantine-NumberInput-root {display:none}

/* The slider that follows a timeline lies over it and takes its clicks. Its thumb is the cursor. */
.timeline {margin:0 .75rem .5rem; background:#1a1c20}
.timeline svg {display:block; width:100%; height:var(--height)}
.timeline, div:has(> .timeline) + div {--height:16px}
.timeline:has(.graph), div:has(> .timeline .graph) + div {--height:48px}
div:has(> .timeline) + div {
  margin-top:calc(-.5rem - var(--height)); padding:0 .75rem .5rem !important;
  & > div > :has(label) {display:none}
  & :is(.mantine-Slider-root, .mantine-Slider-trackContainer) {
    height:var(--height); padding:0 !important}
  & .mantine-Slider-track {visibility:hidden}
  & .mantine-Slider-thumb {
    visibility:visible; width:2px !important; height:var(--height) !important; border:0;
    border-radius:0; background:white !important}
}

/* On a phone, viser's panel floats over the robot. Put it below. */
@media (max-width:36em) {
  div:has(> .mantine-Paper-root .panel) {flex-direction:column}
  div:has(> .mantine-Paper-root .panel) > :has(canvas) {height:0 !important}
  .mantine-Paper-root:has(.panel) {
    position:static !important; width:100% !important; max-height:58% !important}
  .mantine-Paper-root:has(.panel) div[style*="width: 20em"] {width:100vw !important}
}

.steady {display:grid}
.steady > *, .steady::after {grid-area:1/1}
.steady::after {content:attr(data-longest); white-space:pre-line; visibility:hidden}
@keyframes reveal {to {visibility:visible}}
</style><span class="panel"></span>"""


def block(inside: str, style: str = "") -> str:
    """Wrap HTML as a paragraph of the panel."""
    return (
        f'<div style="padding:0 .75rem .5rem;font-size:12px;line-height:1.45;color:rgb{TEXT};'
        f'font-variant-numeric:tabular-nums;overflow-wrap:anywhere;{style}">{inside}</div>'
    )


def coloured(text: str, colour: Colour, tag: str = "span") -> str:
    """Wrap plain text in a coloured element."""
    return f'<{tag} style="color:rgb{colour}">{escape(text)}</{tag}>'


def sentences(lines: Iterable[str], colour: Colour = DIM) -> str:
    """Return a paragraph with each text on a line of its own, or nothing if there are none."""
    inside = "".join(coloured(line, colour, "div") for line in lines)
    return block(inside) if inside else ""


def steady(inside: str, longest: str) -> str:
    """Pad HTML to the height of the `longest` text, so that what lies below it holds still."""
    return f'<div class="steady" data-longest="{escape(longest)}"><div>{inside}</div></div>'


def track(marks: str) -> str:
    """Draw a thin bar that holds `mark`s."""
    style = "position:relative;height:6px;border-radius:3px;background:#3a3e47"
    return f'<div style="{style}">{marks}</div>'


def mark(start: float, end: float, colour: Colour, min_pixels: int = 3) -> str:
    """Colour a part of a track. Its ends are from 0 to 1."""
    left = min(max(start, 0.0), 1.0)
    right = min(max(end, 0.0), 1.0)
    return (
        f'<i style="position:absolute;top:0;bottom:0;left:{left:.1%};width:{right - left:.1%};'
        f"min-width:{min_pixels}px;margin-left:-{min_pixels // 2}px;border-radius:3px;"
        f'background:rgb{colour}"></i>'
    )


def colour_key(meanings: Iterable[tuple[Colour, str]]) -> str:
    """Return a line that says what each colour means."""
    items = [
        f'<span style="white-space:nowrap">{coloured("■", colour)} {escape(meaning)}</span>'
        for colour, meaning in meanings
    ]
    return block("".join(items), f"color:rgb{DIM};display:flex;flex-wrap:wrap;gap:0 1em")
