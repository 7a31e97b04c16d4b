"""Defines the frames that a capture process writes to the daemon. It imports no NumPy.

A frame is a HEADER (kind, length) and that many bytes. Audio is interleaved 32-bit floats.
"""

import json
import os
import queue
import signal
import struct
import sys
from collections.abc import Callable
from typing import NoReturn

from domact_edge.core.errors import DomactError

HEADER = struct.Struct("<cI")
OPENED, AUDIO, GAP, BUSY, REFUSED, FAILED = b"O", b"A", b"G", b"B", b"R", b"F"
BLOCK_S = 1.0  # each block wakes three threads, which costs more than moving its samples
BACKLOG_BLOCKS = 30  # if the daemon falls further behind, sound is dropped
SILENT_LIMIT_S = 10  # an orphan on a stalled device must not hold it for ever


class DeviceBusy(DomactError):
    """The device is worth waiting for, even at the start."""


class LoginRefused(DomactError):
    """The login must not be tried again soon, or a camera may lock its user out."""


ERRORS: dict[bytes, type[DomactError]] = {
    BUSY: DeviceBusy,
    REFUSED: LoginRefused,
    FAILED: DomactError,
}


class Backlog:
    """Takes blocks from a thread that must never wait, and writes them as the daemon reads."""

    def __init__(self) -> None:
        self._blocks: queue.Queue[tuple[bytes | DomactError, int]] = queue.Queue(BACKLOG_BLOCKS)
        self.lost_frames = 0

    def add(self, block: bytes, frames: int) -> None:
        try:
            self._blocks.put_nowait((block, self.lost_frames))
            self.lost_frames = 0
        except queue.Full:
            self.lost_frames += frames

    def fail(self, error: DomactError) -> None:
        self._blocks.put((error, 0))

    def send_all(self, device: str, card_id: str, rate_hz: int, channels: int) -> NoReturn:
        send(OPENED, json.dumps([device, card_id, rate_hz, channels]).encode())
        while True:
            block, lost = self._blocks.get(timeout=SILENT_LIMIT_S)
            if isinstance(block, DomactError):
                raise block
            if lost:
                send(GAP, str(lost).encode())
            send(AUDIO, block)


def send(kind: bytes, content: bytes) -> None:
    sys.stdout.buffer.write(HEADER.pack(kind, len(content)) + content)
    sys.stdout.buffer.flush()


def run_child(capture: Callable[[], None]) -> NoReturn:
    """Run a capture process, and tell the daemon why it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the daemon, which ends us
    try:
        capture()
    except (DomactError, ImportError, OSError) as error:
        kind = next((kind for kind, each in ERRORS.items() if isinstance(error, each)), FAILED)
        send(kind, str(error).encode(errors="replace"))
    finally:
        os._exit(1)  # closing a stalled stream would hang
