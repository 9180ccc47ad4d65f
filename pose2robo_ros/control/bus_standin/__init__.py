"""Emulated serial servos behind a pseudo-terminal, to try `bus` on.

They follow the makers' protocol manuals. They share no code with `control.bus` or the makers' SDKs
on purpose: they must be able to disagree.
"""

from .dynamixel import EmulatedDynamixel
from .feetech import EmulatedFeetech
from .servo import EmulatedServo
from .wire import EmulatedBus

__all__ = ["EmulatedBus", "EmulatedDynamixel", "EmulatedFeetech", "EmulatedServo"]
