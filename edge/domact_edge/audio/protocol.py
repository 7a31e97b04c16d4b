"""Defines the frames that a capture process writes to the daemon. It imports no NumPy.

A frame is a HEADER (kind, length) and that many bytes. Audio is interleaved 32-bit floats.
"""

import json
import os
import queue
import select
import signal
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from domact_edge.core.errors import DomactError

STDOUT = 1
HEADER = struct.Struct("<cI")
OPENED, AUDIO, GAP, BUSY, REFUSED, FAILED = b"O", b"A", b"G", b"B", b"R", b"F"
BLOCK_S = 1.0  # each block wakes two processes, which costs more than moving its samples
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
    """Takes blocks from a thread that must never wait, and writes them as the daemon reads.

    That thread writes what the pipe has room for itself, since waking another costs more.
    """

    def __init__(self) -> None:
        self._waiting: queue.Queue[bytes | DomactError] = queue.Queue(BACKLOG_BLOCKS)
        self._opened = self._heard = False
        self.lost_frames = 0

    def add(self, block: bytes, frames: int) -> None:
        self._heard, lost = True, self.lost_frames
        head = (_frame(GAP, b"%d" % lost) if lost else b"") + HEADER.pack(AUDIO, len(block))
        written = 0
        if self._opened and not self._waiting.unfinished_tasks:
            with suppress(OSError):  # the other thread waits for room, or finds the daemon gone
                written = os.writev(STDOUT, (head, block))
        self.lost_frames = 0
        if written < len(head) + len(block):
            try:
                self._waiting.put_nowait((head + block)[written:])
            except queue.Full:
                self.lost_frames = lost + frames

    def fail(self, error: DomactError) -> None:
        self._waiting.put(error)

    def send_all(self, device: str, card_id: str, rate_hz: int, channels: int) -> NoReturn:
        send(OPENED, json.dumps([device, card_id, rate_hz, channels]).encode())
        os.set_blocking(STDOUT, False)
        self._opened = True
        while True:
            self._heard = False
            try:
                rest = self._waiting.get(timeout=SILENT_LIMIT_S)
            except queue.Empty:
                if self._heard:
                    continue
                raise
            if isinstance(rest, DomactError):
                raise rest
            _write(rest)
            self._waiting.task_done()


def send(kind: bytes, content: bytes) -> None:
    _write(_frame(kind, content))


def _frame(kind: bytes, content: bytes) -> bytes:
    return HEADER.pack(kind, len(content)) + content


def _write(content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        select.select([], [STDOUT], [])
        rest = rest[os.write(STDOUT, rest) :]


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
