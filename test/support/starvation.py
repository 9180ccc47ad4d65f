"""Tell a test that failed from a machine that stood still.

A shared machine can hold every process up for longer than a robot may be silent, and the product
then rightly brakes. A probe in a process of its own sleeps in short steps while a test runs, and
reports its latest awakening. Only a failure beside such a stall is tried again.
"""

import subprocess
import sys

STARVED_SECONDS = 0.1  # about the latency that the drive allows a message

_PROBE = """
import select, sys, time
step, longest, woke = 0.01, 0.0, time.monotonic()
while True:
    is_over = select.select([sys.stdin], [], [], step)[0]
    before, woke = woke, time.monotonic()
    longest = max(longest, woke - before - step)
    if is_over:
        break
print(longest)
"""


class StarvedMachine(Exception):
    def __init__(self, stall):
        super().__init__(f"the test failed while an idle process was held up for {stall:.2f} s")


class StallProbe:
    """A context manager. Afterwards, `longest_stall` is in seconds."""

    longest_stall = 0.0

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([sys.executable, "-S", "-c", _PROBE], **pipes)
        return self

    def __exit__(self, *_):
        self.longest_stall = float(self.process.communicate()[0] or 0)

    @property
    def is_starved(self):
        return self.longest_stall > STARVED_SECONDS
