"""Follow limp servos while a person moves them, through the encoder's wrap too."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from ...model.calibration import TICKS_PER_TURN
from ...model.errors import SafetyError
from .discovery import CHECK_POWER
from .protocol import Protocol

_INTERVAL = 0.02  # s: far less than a hand needs for half a turn


class HandTracker:
    """Keeps each servo's position by ID in `ticks`, which counts on past a whole turn."""

    def __init__(self, protocol: Protocol, ids: Sequence[int]) -> None:
        self._protocol = protocol
        self._ids = ids
        self.ticks: dict[int, int] = {}

    def during(self, wait: Callable[[], str]) -> str:
        """Call `wait`, and follow the servos until it returns. Returns its result.

        Raises:
            SafetyError: If a servo stops answering.
        """
        done = threading.Event()

        def follow() -> None:
            while not done.wait(_INTERVAL):
                self._read()
            self._read()

        self._read()
        with ThreadPoolExecutor(1) as pool:
            following = pool.submit(follow)
            try:
                answer = wait()
            finally:
                done.set()
            following.result()
        return answer

    def _read(self) -> None:
        replies = self._protocol.read(self._ids, self._protocol.state_block)
        for servo_id in self._ids:
            if servo_id not in replies:
                raise SafetyError(f"servo {servo_id} stopped answering; {CHECK_POWER}")
            position = self._protocol.state(replies[servo_id]).position
            turns = round((self.ticks.get(servo_id, position) - position) / TICKS_PER_TURN)
            self.ticks[servo_id] = position + turns * TICKS_PER_TURN
