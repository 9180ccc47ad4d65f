"""The checks that every preparation makes, beyond the limits."""

from __future__ import annotations

from ..balance.check import BalanceCheck
from .collisions import CollisionCheck
from .loops import LoopCheck
from .motion_check import MotionCheck

CHECKS: tuple[type[MotionCheck], ...] = (CollisionCheck, LoopCheck, BalanceCheck)
