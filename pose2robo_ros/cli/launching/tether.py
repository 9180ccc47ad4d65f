"""`python tether.py PID PROGRAM...`: become a program that gets SIGINT when launch, PID, dies.

`ros2 launch` passes SIGTERM to no child, and cannot pass on SIGKILL, so a robot would play on
with nobody in charge. Linux can send the signal instead, and the request outlasts `exec`.
This file is run by its path, and imports only the standard library.
"""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1


def become(parent: int, words: list[str]) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_PDEATHSIG, int(signal.SIGINT), 0, 0, 0):
        sys.exit(f"cannot be tied to the launch: {os.strerror(ctypes.get_errno())}")
    if os.getppid() != parent:
        sys.exit("the launch has already ended")
    # Python ignores SIGPIPE, and the program inherits that: it outlives the pipes to launch.
    os.execvp(words[0], words)


if __name__ == "__main__":
    become(int(sys.argv[1]), sys.argv[2:])
