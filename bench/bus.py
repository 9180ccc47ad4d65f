"""The CPU time of `pose2robo bus` with 18 moving servos at 100 Hz, as a share of one core."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from harness import report

from pose2robo_ros import load_urdf
from pose2robo_ros.control.bus_standin import EmulatedBus
from pose2robo_ros.control.bus_standin.made_up import MAKERS, emulated_servos, made_up_calibration
from pose2robo_ros.formats.description.calibration import write_calibration

SERVOS = 18
SECONDS = 10
COMMAND = [sys.executable, "-m", "pose2robo_ros"]
JOINT = """<link name="l{0}"/><joint name="j{0}" type="revolute"><parent link="base"/>
<child link="l{0}"/><limit lower="-1.5" upper="1.5" velocity="4" effort="0"/></joint>"""


def write_robot_and_clip(folder):
    joints = "".join(map(JOINT.format, range(SERVOS)))
    (folder / "robot.urdf").write_text(f'<robot name="r"><link name="base"/>{joints}</robot>')
    times = np.arange(0, SECONDS + 5, 1 / 30)
    table = np.column_stack([times, *[0.5 * np.sin(3 * times)] * SERVOS])
    header = ",".join(["time", *(f"j{number}" for number in range(SERVOS))])
    np.savetxt(folder / "clip.csv", table, "%.6f", ",", header=header, comments="")


def cpu_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(folder, maker):
    robot = load_urdf(folder / "robot.urdf")
    calibration = made_up_calibration(robot)
    write_calibration(calibration, robot, folder / "servos.yaml")
    servos = emulated_servos(calibration, maker)
    quiet = {"cwd": folder, "stdout": subprocess.DEVNULL}
    with closing(EmulatedBus(servos)) as wire:
        files = ["--urdf", "robot.urdf", "--calibration", "servos.yaml", "--port", wire.device]
        bus = subprocess.Popen([*COMMAND, "bus", *files, "--rate", "100"], **quiet)
        play = subprocess.Popen([*COMMAND, "play", "clip.csv", "--controller", "auto"], **quiet)
        try:
            while len(servos[0].goals) < 50 and play.poll() is None:
                time.sleep(0.05)
            began, cpu, goals = time.monotonic(), cpu_seconds(bus), len(servos[0].goals)
            time.sleep(SECONDS)
            elapsed = time.monotonic() - began
            share = (cpu_seconds(bus) - cpu) / elapsed
            rate = (len(servos[0].goals) - goals) / elapsed
            if play.wait():
                sys.exit("the clip was not played to its end")
        finally:
            for process in (play, bus):
                process.terminate()
                process.wait()
    # A busy machine drops cycles, which must not flatter the figure.
    what = f"{SERVOS} {maker} servos, share of a core for 100 goals a second"
    report(what, share * 100 / rate, at_most=0.25, detail=f"{rate:.1f} were sent")


def main():
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_LOCALHOST_ONLY="1")
    os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 70)
    with tempfile.TemporaryDirectory() as folder:
        write_robot_and_clip(Path(folder))
        for maker in MAKERS:
            measure(Path(folder), maker)


if __name__ == "__main__":
    main()
