"""Supervises the process that holds a card or a stream, and judges it by the frames that arrive."""

import json
import logging
import mmap
import os
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np

from domact_edge.audio import capture_child, protocol, stream_child
from domact_edge.audio.blocks import Block, Segmenter
from domact_edge.audio.profiles import ArrayProfile, profile_for_card
from domact_edge.audio.sources import TICK_S, Dropped, Fault, Heard, Opened, SourceEvent
from domact_edge.audio.stream_address import is_stream, parse_stream
from domact_edge.core.clock import LiveClock
from domact_edge.core.errors import DomactError

OPENING_LIMIT_S = 15.0  # listing ALSA's devices is slow on a small board
STALL_LIMIT_S, STREAM_STALL_LIMIT_S = 3.0, 9.0  # Wi-Fi stutters
REFUSED_RETRY_S = 120.0
RETRY_S = (1.0, 2.0, 4.0, 8.0)
READ_BYTES = 1 << 16  # all that a pipe holds

log = logging.getLogger(__name__)


class Microphone:
    """A device that is missing at the start is an error, unless `patient`. One that is busy, or
    lost later, is a fault to wait out.
    """

    def __init__(
        self,
        device: str,
        profile: ArrayProfile | None,
        hop_s: float,
        patient: bool = False,
        stream_ca: Path | None = None,
    ) -> None:
        self.clock, self.live, self.muted = LiveClock(), True, False
        self._stream, self._stream_ca = (
            parse_stream(device) if is_stream(device) else None,
            stream_ca,
        )
        self.device, self._profile, self._hop_s = str(self._stream or device), profile, hop_s
        self.rate_hz = self.channels = 0
        self.card_id = self._described = ""
        self._patient = patient
        self._alarm = os.eventfd(0)

    def wake(self) -> None:
        os.eventfd_write(self._alarm, 1)

    def __iter__(self) -> Iterator[SourceEvent]:
        failures = 0
        while True:
            while self.muted:
                self._patient = True
                self._wait()
                yield None
            try:
                with self._capture() as (pipe, shared):
                    for event in self._listen(pipe, shared, doubting=failures > 0):
                        if isinstance(event, Heard):
                            failures = 0
                        yield event
                        if self.muted:
                            break
                continue
            except DomactError as error:
                self._patient |= isinstance(error, protocol.DeviceBusy)
                if not self._described and not self._patient:
                    raise
                refused = isinstance(error, protocol.LoginRefused)
                pause_s = REFUSED_RETRY_S if refused else RETRY_S[min(failures, len(RETRY_S) - 1)]
                yield Fault(str(error))
            retry_at, failures = self.clock.now_s() + pause_s, failures + 1
            while self.clock.now_s() < retry_at:
                self._wait()
                yield None

    def _capture(self) -> AbstractContextManager[tuple[int, mmap.mmap]]:
        if self._stream is None:
            channels = self._profile.channels if self._profile else 0
            return _capture_process(capture_child.__name__, self.device, str(channels))
        authority = str(self._stream_ca.absolute()) if self._stream_ca else ""
        return _capture_process(
            stream_child.__name__, authority, **{stream_child.VARIABLE: self._stream.url}
        )

    def _wait(self, *pipes: int) -> list[int]:
        """Wait for a pipe or a wake-up, for a tick at most."""
        ready = select.select([self._alarm, *pipes], [], [], TICK_S)[0]
        if self._alarm in ready:
            os.eventfd_read(self._alarm)
        return ready

    def _listen(self, pipe: int, shared: mmap.mmap, doubting: bool) -> Iterator[SourceEvent]:
        for frame in self._frames(pipe):
            if frame is None:
                yield None
                continue
            kind, content = frame
            if kind in protocol.ERRORS:
                raise protocol.ERRORS[kind](str(content, "utf-8"))
            if kind == protocol.OPENED:
                self.device, self.card_id, rate_hz, channels = json.loads(bytes(content))
                profile, firmware = self._adopt(rate_hz, channels)
                microphones = profile.microphones if profile else list(range(channels))
                columns = _as_index(microphones)
                segmenter = Segmenter(rate_hz, len(microphones), self._hop_s, profile)
                if not doubting:
                    yield Opened(len(microphones), firmware)
            elif kind == protocol.GAP:
                segmenter = Segmenter(rate_hz, len(microphones), self._hop_s, profile)
                yield Dropped(int(content) / rate_hz)
            else:
                if doubting:  # a stalled device opens, too
                    doubting = False
                    yield Opened(len(microphones), firmware)
                if kind == protocol.SHARED:
                    content = memoryview(shared)[slice(*protocol.SPAN.unpack(content))]
                block = np.frombuffer(content, np.float32).reshape(-1, channels)
                for segment in segmenter.segments(block[:, columns]):
                    yield segment if isinstance(segment, Block) else Heard(segment.samples, profile)

    def _frames(self, pipe: int) -> Iterator[tuple[bytes, memoryview] | None]:
        link, library, tool = (
            ("network", "FFmpeg", "ffplay") if self._stream else ("cable", "PortAudio", "arecord")
        )
        pending = b""
        deadline = self.clock.now_s() + OPENING_LIMIT_S
        while True:
            ready = self._wait(pipe)
            if pipe not in ready and self.clock.now_s() > deadline:
                raise DomactError(f"no sound arrives from {self.device}; check its {link}")
            if ready != [pipe]:
                yield None
            if pipe not in ready:
                continue
            if not (read := os.read(pipe, READ_BYTES)):
                raise DomactError(f"{library} gave up on {self.device}; try it with {tool}")
            pending += read
            while len(pending) >= protocol.HEADER.size:
                kind, length = protocol.HEADER.unpack_from(pending)
                if len(pending) < (end := protocol.HEADER.size + length):
                    break
                yield kind, memoryview(pending)[protocol.HEADER.size : end]
                pending = pending[end:]
            deadline = self.clock.now_s() + (
                STREAM_STALL_LIMIT_S if self._stream else STALL_LIMIT_S
            )

    def _adopt(self, rate_hz: int, channels: int) -> tuple[ArrayProfile | None, str | None]:
        """Return the profile of the device that has opened, or else what its firmware lacks."""
        self.rate_hz, self.channels = rate_hz, channels
        profile, firmware = self._profile or profile_for_card(self.card_id), None
        used = f"all {channels} channels" if channels > 1 else "its one channel"
        if profile and profile.channels == channels:
            used = f"channels {profile.microphones} of {channels} ({profile.description})"
        elif profile:
            firmware, profile = profile.firmware_advice, None
            used += f"; {firmware}"
        if (
            described := f"listening to {self.device} at {rate_hz} Hz, using {used}"
        ) != self._described:
            log.info("%s", described)
        self._described = described
        return profile, firmware


def _as_index(channels: list[int]) -> slice | list[int]:
    """Return an index for these channels, which copies nothing if they are neighbours."""
    run = range(channels[0], channels[-1] + 1)
    return slice(run.start, run.stop) if list(run) == channels else channels


def input_devices() -> list[str]:
    """Return PortAudio's names for the input devices that are not busy."""
    with (
        _capture_process(capture_child.__name__) as (pipe, _),
        open(pipe, "rb", closefd=False) as file,
    ):
        frame = file.read() if select.select([pipe], [], [], OPENING_LIMIT_S)[0] else b""
    return (
        list(json.loads(frame[protocol.HEADER.size :])) if frame.startswith(protocol.OPENED) else []
    )


@contextmanager
def _capture_process(
    module: str, *arguments: str, **variables: str
) -> Iterator[tuple[int, mmap.mmap]]:
    """Start one, and yield its pipe and the memory that it shares."""
    with os.fdopen(os.memfd_create("domact-capture"), "r+b") as memory:
        memory.truncate(2 * protocol.SLOT_BYTES)
        shared = mmap.mmap(memory.fileno(), 0)
        process = subprocess.Popen(
            [sys.executable, "-m", module, *arguments],
            cwd="/",  # -m would import from the working directory
            stdin=memory,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # ALSA chatters, and floods after an unplug
            env={**os.environ, "JACK_NO_START_SERVER": "1", **variables},
        )
    with process:
        assert process.stdout is not None
        try:
            yield process.stdout.fileno(), shared
        finally:
            process.kill()
            shared.madvise(mmap.MADV_REMOVE)  # no sound stays behind a mute
