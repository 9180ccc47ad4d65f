"""A list of joint or body names, as people paste it from another tool."""

from __future__ import annotations

import os
import re

from .text import read_text

MAX_BYTES = 1 << 20


def read_name_list(names_or_path: str) -> list[str]:
    """From a file, or from the text itself.

    It may be a printed Python list, a YAML list, or names with commas or line ends between them.
    """
    text = names_or_path
    if os.path.isfile(names_or_path):
        text = read_text(names_or_path, MAX_BYTES)
    without_comments = re.sub(r"(?m)(^|[ \t])#.*", "", text)
    items = without_comments.split("[", 1)[-1].strip().removesuffix("]")  # a label may precede "["
    if quoted := re.findall(r"""(["'])(.+?)\1""", items):
        return [name for _, name in quoted]
    names = (part.strip().removeprefix("- ").strip() for part in re.split(r"[,\r\n]", items))
    return [name for name in names if name]
