"""A list of joint or body names, as people paste it from another tool."""

from __future__ import annotations

import os
import re

from .text import read_text

MOST_BYTES = 1 << 20


def read_name_list(names_or_path: str) -> list[str]:
    """From a file, or the text itself: a printed Python list, a YAML list, or names with commas
    or line ends between them."""
    is_file = os.path.isfile(names_or_path)
    text = read_text(names_or_path, MOST_BYTES) if is_file else names_or_path
    text = re.sub(r"(?m)(^|[ \t])#.*", "", text)
    if quoted := re.findall(r"""(["'])(.+?)\1""", text[text.find("[") + 1 :]):
        return [name for _, name in quoted]
    parts = re.split(r"[,\r\n]", text[text.find("[") + 1 :].strip().removesuffix("]"))
    return [name for part in parts if (name := part.strip().removeprefix("- ").strip())]
