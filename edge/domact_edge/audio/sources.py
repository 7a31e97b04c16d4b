"""Defines the events that every source of sound gives the daemon, and replays recordings."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from domact_edge.audio.format import WINDOW_S
from domact_edge.audio.profiles import ArrayProfile
from domact_edge.audio.windows import Window
from domact_edge.core.clock import Clock, ReplayClock
from domact_edge.core.ndarrays import Floats

TICK_S = 1.25  # over a block of live sound, so that no tick falls between two
STALL_LIMIT_S = 10.0  # of a pipe, which is read two seconds at a time


@dataclass(frozen=True)
class Heard:
    samples: Floats
    """The window that has just ended: (microphones, WINDOW_SAMPLES)."""
    profile: ArrayProfile | None = None


@dataclass(frozen=True)
class Opened:
    microphones: int
    firmware: str | None = None
    """What is lost, if the array gives only processed channels, and the cure."""


@dataclass(frozen=True)
class Dropped:
    seconds: float


@dataclass(frozen=True)
class Fault:
    reason: str


@dataclass(frozen=True)
class Level:
    block: Floats
    """The last second: (frames, microphones). It is measured only if someone asks."""

    def by_channel_dbfs(self) -> list[float]:
        return [round(10 * math.log10(each + 1e-14), 1) for each in self.block.var(axis=0).tolist()]


SourceEvent = Heard | Level | Opened | Dropped | Fault | None
"""None is a tick. A source is never silent for much longer than TICK_S."""


class Source(Protocol):
    live: bool
    muted: bool
    """Set it, and nothing is heard from the next event on."""

    @property
    def clock(self) -> Clock: ...

    def __iter__(self) -> Iterator[SourceEvent]: ...

    def wake(self) -> None:
        """Have the next tick come now. Safe on any thread, and in a signal handler."""


class Replay:
    """Gives windows at full speed, on a clock that counts their samples."""

    def __init__(
        self,
        read: Callable[[Callable[[], None]], Iterator[Window]],
        profile: ArrayProfile | None,
        clock: ReplayClock,
    ) -> None:
        """Take `read`, which starts the reading and calls its argument as sound arrives."""
        self._windows, self._profile = read(self._note_arrival), profile
        self._arrived_s = math.inf
        self.clock, self.live, self.muted = clock, False, False
        self._read: queue.SimpleQueue[Window | Exception | None] = queue.SimpleQueue()
        self._room = threading.Semaphore()

    def __iter__(self) -> Iterator[SourceEvent]:
        # Reading a pipe can block for ever, so a thread does it and the loop keeps ticking.
        self._note_arrival()
        threading.Thread(target=self._keep_reading, daemon=True).start()
        while True:
            try:
                window = self._read.get(timeout=TICK_S)
            except queue.Empty:
                window = None
            if (
                window is None
                and self._read.empty()
                and time.monotonic() - self._arrived_s > STALL_LIMIT_S
                and not self.muted
            ):
                self._arrived_s = math.inf
                yield Fault("no sound arrives from the pipe; check the program that writes it")
            if isinstance(window, StopIteration):
                return
            if isinstance(window, Exception):
                raise window
            if window is not None:
                self._note_arrival()  # the time that the loop took over the last one is no stall
                self._room.release()
                self.clock.elapsed_s = window.start_s + WINDOW_S
            yield None if window is None or self.muted else heard_in(window, self._profile)

    def wake(self) -> None:
        self._read.put(None)

    def _note_arrival(self) -> None:
        self._arrived_s = time.monotonic()

    def _keep_reading(self) -> None:
        try:
            while self._room.acquire():
                self._read.put(next(self._windows))
        except Exception as error:
            self._read.put(error)


def heard_in(window: Window, profile: ArrayProfile | None) -> Heard:
    """Return the channels of a recording's window that are microphones."""
    if profile and len(window.samples) == profile.channels:
        return Heard(window.samples[profile.microphones], profile)
    if profile and len(window.samples) == len(profile.microphones):  # as `record` saves them
        return Heard(window.samples, profile)
    return Heard(window.samples)
