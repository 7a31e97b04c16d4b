"""Live sound. Supervises the capture process, and judges it only by the frames that arrive."""

import json
import logging
import math
import os
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from domact_edge.audio import capture_child as child
from domact_edge.audio.profiles import ArrayProfile, profile_for_card
from domact_edge.audio.sources import TICK_S, Dropped, Fault, Heard, Level, News, Opened
from domact_edge.audio.windows import Windower
from domact_edge.clock import LiveClock
from domact_edge.errors import DomactError

OPENING_LIMIT_S = 15.0  # listing ALSA's devices is slow on a small board
STALL_LIMIT_S = 3.0
RETRY_S = (1.0, 2.0, 4.0, 8.0)
READ_BYTES = 1 << 20

log = logging.getLogger(__name__)


class Microphone:
    """A device that has never opened is an error. One that is lost later is a fault to wait out."""

    def __init__(self, device: str, profile: ArrayProfile | None, hop_s: float) -> None:
        self.clock, self.live, self.muted = LiveClock(), True, False
        self._device, self._profile, self._hop_s = device, profile, hop_s
        self._described = ""
        self._was_muted = False

    def __iter__(self) -> Iterator[News]:
        failures = 0
        while True:
            while self.muted:
                self._was_muted = True
                time.sleep(TICK_S)
                yield None
            try:
                with self._capture_process() as pipe:
                    for news in self._listen(pipe):
                        if isinstance(news, Heard):
                            failures = 0
                        yield news
                        if self.muted:
                            break
                continue
            except DomactError as error:
                if not self._described and not self._was_muted:
                    raise
                yield Fault(str(error))
            retry_at = self.clock.now_s() + RETRY_S[min(failures, len(RETRY_S) - 1)]
            failures += 1
            while self.clock.now_s() < retry_at:
                time.sleep(TICK_S)
                yield None

    @contextmanager
    def _capture_process(self) -> Iterator[int]:
        channels = self._profile.channels if self._profile else 0
        process = subprocess.Popen(
            [sys.executable, "-m", child.__name__, self._device, str(channels)],
            cwd="/",  # -m would import from the working directory
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # ALSA chatters, and floods after an unplug
            env={**os.environ, "JACK_NO_START_SERVER": "1"},
        )
        with process:
            assert process.stdout is not None
            try:
                yield process.stdout.fileno()
            finally:
                process.kill()

    def _listen(self, pipe: int) -> Iterator[News]:
        for frame in self._frames(pipe):
            if frame is None:
                yield None
                continue
            kind, content = frame
            if kind == child.FAILED:
                raise DomactError(content.decode())
            if kind == child.OPENED:
                opened = json.loads(content)
                rate_hz, channels = opened["rate_hz"], opened["channels"]
                profile = self._adopt(**opened)
                microphones = profile.microphones if profile else list(range(channels))
                windower = Windower(rate_hz, len(microphones), self._hop_s)
                announced = False
            elif kind == child.GAP:
                windower = Windower(rate_hz, len(microphones), self._hop_s)
                yield Dropped(int(content) / rate_hz)
            else:
                if not announced:  # a stalled device opens, too
                    announced = True
                    yield Opened(len(microphones))
                block = np.frombuffer(content, np.float32).reshape(-1, channels)[:, microphones]
                yield from (Heard(window.samples, profile) for window in windower.push(block))
                yield Level(10 * math.log10(float(block[::8].var(axis=0).max()) + 1e-12))

    def _frames(self, pipe: int) -> Iterator[tuple[bytes, bytes] | None]:
        pending = bytearray()
        deadline = self.clock.now_s() + OPENING_LIMIT_S
        while True:
            if not select.select([pipe], [], [], TICK_S)[0]:
                if self.clock.now_s() > deadline:
                    raise DomactError(f"no sound arrives from {self._device}; check its cable")
                yield None
                continue
            if not (read := os.read(pipe, READ_BYTES)):
                raise DomactError(f"PortAudio gave up on {self._device}; try it with arecord")
            pending += read
            while len(pending) >= child.HEADER.size:
                kind, length = child.HEADER.unpack_from(pending)
                if len(pending) < (end := child.HEADER.size + length):
                    break
                yield kind, bytes(pending[child.HEADER.size : end])
                del pending[:end]
            deadline = self.clock.now_s() + STALL_LIMIT_S

    def _adopt(self, device: str, card_id: str, rate_hz: int, channels: int) -> ArrayProfile | None:
        """From now on reopen this very card, whatever its number becomes. Return its profile."""
        self._device = device
        profile = self._profile or profile_for_card(card_id)
        used = f"all {channels} channels" if channels > 1 else "its one channel"
        if profile and profile.channels == channels:
            used = f"channels {profile.microphones} of {channels} ({profile.description})"
        elif profile:
            used += (
                f"; {profile.description} needs its {profile.channels}-channel firmware to give "
                "raw microphones, and without them there is no direction"
            )
            profile = None
        if (described := f"listening to {device} at {rate_hz} Hz, using {used}") != self._described:
            log.info("%s", described)
        self._described = described
        return profile
