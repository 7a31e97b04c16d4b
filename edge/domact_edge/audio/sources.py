"""Defines the events that every source of sound gives the daemon, and replays recordings."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from domact_edge.audio.blocks import Block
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


SourceEvent = Heard | Block | Opened | Dropped | Fault | None
"""None is a tick. A source is never silent for much longer than TICK_S."""


Segments = Callable[[Callable[[], None]], Iterator[Block | Window]]
"""Starts reading a recording, and calls its argument whenever sound arrives."""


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
    """Gives blocks and windows at full speed, on a clock that counts their samples."""

    def __init__(
        self,
        read: Segments,
        profile: ArrayProfile | None,
        clock: ReplayClock,
    ) -> None:
        self._segments, self._profile = read(self._note_arrival), profile
        self._arrived_s = math.inf
        self.clock, self.live, self.muted = clock, False, False
        self._read: queue.SimpleQueue[Block | Window | Exception | None] = queue.SimpleQueue()
        self._room = threading.Semaphore()

    def __iter__(self) -> Iterator[SourceEvent]:
        # Reading a pipe can block for ever, so a thread does it and the loop keeps ticking.
        self._note_arrival()
        threading.Thread(target=self._keep_reading, daemon=True).start()
        while True:
            try:
                segment = self._read.get(timeout=TICK_S)
            except queue.Empty:
                segment = None
            if (
                segment is None
                and self._read.empty()
                and time.monotonic() - self._arrived_s > STALL_LIMIT_S
                and not self.muted
            ):
                self._arrived_s = math.inf
                yield Fault("no sound arrives from the pipe; check the program that writes it")
            if isinstance(segment, StopIteration):
                return
            if isinstance(segment, Exception):
                raise segment
            if segment is not None:
                self._note_arrival()  # the time that the loop took over the last one is no stall
                self._room.release()
                self.clock.elapsed_s = segment.end_s
            yield None if segment is None or self.muted else event_of(segment, self._profile)

    def wake(self) -> None:
        self._read.put(None)

    def _note_arrival(self) -> None:
        self._arrived_s = time.monotonic()

    def _keep_reading(self) -> None:
        try:
            while self._room.acquire():
                self._read.put(next(self._segments))
        except Exception as error:
            self._read.put(error)


def event_of(segment: Block | Window, profile: ArrayProfile | None) -> Block | Heard:
    """Return the event for a recording's block or window."""
    heard = heard_in(segment, profile)
    return (
        Block(heard.samples, segment.end_s, heard.profile) if isinstance(segment, Block) else heard
    )


def heard_in(segment: Block | Window, profile: ArrayProfile | None) -> Heard:
    """Return the channels of a recording that are microphones."""
    if profile and len(segment.samples) == profile.channels:
        return Heard(segment.samples[profile.microphones], profile)
    if profile and len(segment.samples) == len(profile.microphones):  # as `record` saves them
        return Heard(segment.samples, profile)
    return Heard(segment.samples)
