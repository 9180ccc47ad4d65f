"""Our Fast DDS profile, which has it find peers and resend lost messages promptly."""

from __future__ import annotations

import os
from importlib.metadata import PackageNotFoundError, version

from ..model.resources import share_folder

# By the major version of Fast DDS: the variable that names a profile, and our file for it.
_PROFILES = {
    2: ("FASTRTPS_DEFAULT_PROFILES_FILE", "fastdds.xml"),
    3: ("FASTDDS_DEFAULT_PROFILES_FILE", "fastdds3.xml"),
}
_USERS_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_KILTED_RCLPY = 9  # the first release on Fast DDS 3


def use_prompt_profile() -> None:
    """Select our Fast DDS profile, unless the user has one. Call it before ROS starts."""
    if any(os.environ.get(variable) for variable, _ in _PROFILES.values()):
        return
    if any(map(os.path.exists, _USERS_FILES)):
        return
    variable, name = _PROFILES[_fast_dds_version()]
    profile = share_folder() / "config" / name
    if profile.is_file():
        os.environ[variable] = str(profile)


def _fast_dds_version() -> int:
    """Infer Fast DDS's major version from rclpy's, since ROS from wheels sets no ROS_DISTRO."""
    try:
        return 3 if int(version("rclpy").partition(".")[0]) >= _KILTED_RCLPY else 2
    except PackageNotFoundError:
        return 2 if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") else 3
