"""Reading a long joint CSV and exporting it, against the plain ways to do the same."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import best_times, g1_urdf, report

from pose2robo_ros import Motion, load_motion, load_urdf
from pose2robo_ros.analysis.export.formats import export_motion
from pose2robo_ros.formats.tables.joint_csv_writer import write_csv
from pose2robo_ros.model.robot.limits import robot_limits

FRAMES = 60_000


def gentle_motion(robot):
    limits = robot_limits(robot).select(robot.joint_names)
    times = np.arange(FRAMES) / 50
    waves = np.sin(np.outer(times, np.linspace(0.5, 2, len(robot.joint_names))))
    positions = limits.lower + (limits.upper - limits.lower) * (0.5 + 0.3 * waves)
    root = np.tile([0, 0, 0.8, 0, 0, 0, 1], (FRAMES, 1)) + np.outer(times, np.eye(7)[0])
    return Motion(robot.joint_names, times, positions, root)


def main():
    robot = load_urdf(g1_urdf())
    motion = gentle_motion(robot)
    with TemporaryDirectory() as folder:
        clean, european = Path(folder, "clean.csv"), Path(folder, "european.csv")
        write_csv(motion, clean)
        european.write_text(clean.read_text().replace(",", ";").replace(".", ","))
        plain, ours, messy, exporting = best_times(
            lambda: np.loadtxt(clean, delimiter=",", skiprows=1),
            lambda: load_motion(clean, robot),
            lambda: load_motion(european, robot),
            lambda: export_motion(motion, robot, "mjlab", Path(folder, "out.npz")),
            rounds=3,
        )
    for what, seconds in (
        ("read a clean joint CSV", ours),
        ("read one with decimal commas", messy),
        ("check and export it for mjlab", exporting),
    ):
        detail = f"{FRAMES / seconds:,.0f} G1 frames/s"
        report(f"{what}, time over numpy.loadtxt's", seconds / plain, detail=detail)


if __name__ == "__main__":
    main()
