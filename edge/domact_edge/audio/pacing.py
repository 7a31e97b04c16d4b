"""Waits for a card's sound by the clock. It imports no NumPy.

PortAudio's own wait first takes whatever has arrived, and then asks for a whole period more. It can
so miss the card's next interrupt by a few frames, and the sound then comes a period late.
"""

import select
from collections.abc import Callable

POLLS = 50  # in a piece, while it is overdue
HASTE = 0.9995  # of the pause, after a piece was found waiting
FAR_BEHIND = 1.25  # pieces; the pause is then halved


def _sleep(seconds: float) -> None:
    select.select([], [], [], seconds)  # `time.sleep` fails under libfaketime


class Pacer:
    """Sleeps until a piece of `frames` has arrived, and learns how long that takes."""

    def __init__(self, frames: int, rate_hz: int, sleep: Callable[[float], None] = _sleep) -> None:
        self._frames, self._piece_s, self._sleep = frames, frames / rate_hz, sleep
        self._pause_s = 0.0

    def wait(self, available: Callable[[], int]) -> None:
        """Return once `available` gives enough frames."""
        self._sleep(self._pause_s)
        if (arrived := available()) >= self._frames:
            self._pause_s *= HASTE if arrived < FAR_BEHIND * self._frames else 0.5
        while arrived < self._frames:
            self._sleep(poll_s := self._piece_s / POLLS)
            self._pause_s, arrived = min(self._pause_s + poll_s, self._piece_s), available()
