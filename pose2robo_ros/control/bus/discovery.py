"""Find out which maker's servos are on a port, and at which baud rate."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from .dynamixel import Dynamixel
from .feetech import Feetech
from .port import SerialPort
from .protocol import Protocol

ALL_IDS = range(253)
CHECK_POWER = "check the servos' power supply and their cables"
_PASSES = 2  # since a reply may be lost


def find_protocol(port: SerialPort, ids: Sequence[int], baud: int | None = None) -> Protocol | None:
    """Ask for these IDs' model numbers, in each protocol and at each rate. This only reads.

    Args:
        port: It is left at the rate that was found.
        ids: The servos to ask. One answer is enough.
        baud: Try only this rate.

    Returns:
        The protocol in which a servo answered, or None.
    """
    protocols = (Feetech(port), Dynamixel(port))
    trials = [[(each, rate) for rate in ((baud,) if baud else each.bauds)] for each in protocols]
    usual_first = [trial for rank in zip_longest(*trials) for trial in rank if trial]
    for protocol, rate in usual_first * _PASSES:
        if port.set_baud(rate) and protocol.read(ids, protocol.model, attempts=1):
            return protocol
    return None
