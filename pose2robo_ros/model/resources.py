"""Where the bundled robots, clips and configuration are."""

from __future__ import annotations

import sys
from pathlib import Path

from .errors import Pose2RoboError

DEMO_ROBOTS = ("arm", "humanoid")


def share_folder() -> Path:
    """Find the folder with `urdf/`, `config/` and `launch/`, in a checkout or any install."""
    package = Path(__file__).resolve().parents[1]
    prefixes = [*package.parents, Path(sys.prefix)]
    for folder in [package.parent, *(prefix / "share" / "pose2robo_ros" for prefix in prefixes)]:
        if (folder / "package.xml").is_file() and (folder / "urdf").is_dir():
            return folder
    raise Pose2RoboError("the bundled robots and clips are missing; install pose2robo_ros again")


def demo_urdf(robot: str = "arm") -> Path:
    return share_folder() / "urdf" / f"demo_{robot}.urdf"


def demo_clip(robot: str = "arm") -> Path:
    return share_folder() / "config" / f"demo_{robot}.jsonl.gz"


def demo_show(robot: str = "arm") -> Path:
    return share_folder() / "config" / f"demo_{robot}_show.yaml"
