"""Run `pose2robo` for a launch file. Launch ends its children by SIGINT, so that is no failure."""

import signal
import sys

from ..main import main

_INTERRUPTED = 128 + signal.SIGINT

if __name__ == "__main__":
    status = main()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # one that comes now would hide the status
    sys.exit(0 if status == _INTERRUPTED else status)
