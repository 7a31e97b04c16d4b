"""Gives the loop its time. Timers and durations use `now_s`; the calendar only labels things."""

import time
from datetime import datetime, timezone
from typing import Protocol


class Clock(Protocol):
    def now_s(self) -> float:
        """Return the seconds since some start. They never jump."""

    def epoch_s(self, at_s: float) -> float:
        """Return the Unix time of a moment."""


class LiveClock:
    def now_s(self) -> float:
        return time.monotonic()

    def epoch_s(self, at_s: float) -> float:
        return time.time() - (time.monotonic() - at_s)


class ReplayClock:
    def __init__(self, start_epoch_s: float) -> None:
        self._start_epoch_s = start_epoch_s
        self.elapsed_s = 0.0

    def now_s(self) -> float:
        return self.elapsed_s

    def epoch_s(self, at_s: float) -> float:
        return self._start_epoch_s + at_s


def iso_time(epoch_s: float) -> str:
    return datetime.fromtimestamp(epoch_s, timezone.utc).isoformat(timespec="seconds")
