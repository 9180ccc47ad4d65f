"""`pose2robo` as a whole process, from file to CSV. The longest dump needs 3 GB of disk."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from clips import g1_clip, write_repeated
from harness import best_times, g1_urdf, report

COMMAND = Path(sys.executable).with_name("pose2robo")


def run(*words):
    """Returns the process's peak memory in bytes."""
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return usage.ru_maxrss * 1024


def main():
    _, rig, frames = g1_clip()
    with tempfile.TemporaryDirectory() as folder:
        dumps = {count: Path(folder, f"{count}.jsonl") for count in (90, 60_000, 600_000)}
        for count, path in dumps.items():
            write_repeated(path, rig, frames, count)
        peaks = {}

        def solve(count):
            output = Path(folder, "out.csv")
            peaks[count] = run(COMMAND, "solve", dumps[count], "--urdf", g1_urdf(), "-o", output)

        numpy, overview, small = best_times(
            lambda: run(sys.executable, "-c", "import numpy"),
            lambda: run(COMMAND, "--help"),
            lambda: solve(90),
            rounds=9,
        )
        report("--help, time over importing NumPy", overview / numpy, at_most=3)
        detail = f"{small:.2f} s"
        report("90-frame solve, time over importing NumPy", small / numpy, at_most=3, detail=detail)

        def parse_only():
            with open(dumps[60_000], "rb") as file:
                for line in file:
                    json.loads(line)

        parse, medium, large = best_times(
            parse_only, lambda: solve(60_000), lambda: solve(600_000), rounds=2
        )
        detail = f"{medium:.2f} s"
        report(
            "60,000-frame solve, speed over json.loads", parse / medium, at_least=2.5, detail=detail
        )
        report(
            "600,000 frames, time over 60,000", large / medium, at_most=11, detail=f"{large:.1f} s"
        )
        report("600,000 frames, peak memory in GB", peaks[600_000] / 1e9, at_most=1)


if __name__ == "__main__":
    main()
