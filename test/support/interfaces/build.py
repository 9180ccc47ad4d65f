"""Give an environment of ROS wheels the interfaces of other packages that the tests need.

PyPI has rclpy and rosidl's generators, but no control_msgs or play_motion2_msgs. The few interfaces
beside this file have the fields of the real ones, so they are the same on the wire. Run this with
the environment's Python, once requirements/interfaces.txt is installed. It needs a C and a C++
compiler.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
PACKAGES = {
    "control_msgs": "builtin_interfaces;std_msgs;sensor_msgs;trajectory_msgs",
    "controller_manager_msgs": "builtin_interfaces",
    "play_motion2_msgs": "builtin_interfaces",
}
MANIFEST = """<package format="3">
  <name>{name}</name>
  <version>0.0.0</version>
  <description>The part of {name} that the tests of pose2robo_ros need</description>
  <maintainer email="maintainers@example.invalid">pose2robo_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""


def install(name, folder):
    source = shutil.copytree(HERE / name, folder / name)
    shutil.copy(HERE / "CMakeLists.txt", source)
    (source / "package.xml").write_text(MANIFEST.format(name=name))
    settings = {
        "PACKAGE": name,
        "NEEDS": PACKAGES[name],
        "CMAKE_INSTALL_PREFIX": sys.prefix,
        "CMAKE_PREFIX_PATH": sys.prefix,
        "Python3_EXECUTABLE": sys.executable,
        "BUILD_TESTING": "OFF",
    }
    build = source / "build"
    run("cmake", "-GNinja", "-S", source, "-B", build, *(f"-D{k}={v}" for k, v in settings.items()))
    run("cmake", "--build", build, "--parallel", "2", "--target", "install")


def run(*words):
    """Quiet unless it fails."""
    environment = {
        **os.environ,
        "AMENT_PREFIX_PATH": sys.prefix,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for package in PACKAGES:
            install(package, Path(scratch))
