"""Defines the frames that a capture process writes to the daemon. It imports no NumPy.

A frame is a HEADER (kind, length) and that many bytes. Audio is interleaved 32-bit floats.

A pipe copies slowly. So the process's stdin is a piece of shared memory with two slots, and while
the daemon keeps up, a block goes into one of them in turn, and a SHARED frame says where.
"""

import fcntl
import json
import mmap
import os
import queue
import signal
import struct
import termios
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from domact_edge.core.errors import DomactError

STDIN, STDOUT = 0, 1
HEADER = struct.Struct("<cI")
OPENED, AUDIO, SHARED, GAP, BUSY, REFUSED, FAILED = b"O", b"A", b"S", b"G", b"B", b"R", b"F"
SPAN = struct.Struct("<II")  # where a shared block starts and stops
SLOT_BYTES = 2 << 20  # a larger block goes through the pipe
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

    While the daemon keeps up, that thread hands a block over itself, which saves waking another.
    """

    def __init__(self) -> None:
        self._waiting: queue.Queue[bytes | DomactError] = queue.Queue(BACKLOG_BLOCKS)
        self._opened = self._heard = False
        self._shared, self._slot = mmap.mmap(STDIN, 2 * SLOT_BYTES), 0
        self.lost_frames = 0

    def add(self, block: bytes, frames: int) -> None:
        self._heard, lost = True, self.lost_frames
        gap, self.lost_frames = _frame(GAP, b"%d" % lost) if lost else b"", 0
        if len(block) <= SLOT_BYTES and self._is_all_read():
            start, self._slot = self._slot * SLOT_BYTES, 1 - self._slot
            self._shared[start : start + len(block)] = block
            with suppress(OSError):  # the other thread will find that the daemon has gone
                os.write(STDOUT, gap + _frame(SHARED, SPAN.pack(start, start + len(block))))
                return
        try:
            self._waiting.put_nowait(gap + _frame(AUDIO, block))
        except queue.Full:
            self.lost_frames = lost + frames

    def _is_all_read(self) -> bool:
        """Return whether the daemon has read the last frame, and so is done with those before."""
        if not self._opened or self._waiting.unfinished_tasks:
            return False
        return not any(fcntl.ioctl(STDOUT, termios.FIONREAD, bytes(4)))

    def fail(self, error: DomactError) -> None:
        self._waiting.put(error)

    def send_all(self, device: str, card_id: str, rate_hz: int, channels: int) -> NoReturn:
        send(OPENED, json.dumps([device, card_id, rate_hz, channels]).encode())
        self._opened = True
        while True:
            self._heard = False
            try:
                frames = self._waiting.get(timeout=SILENT_LIMIT_S)
            except queue.Empty:
                if self._heard:
                    continue
                raise
            if isinstance(frames, DomactError):
                raise frames
            _write(frames)
            self._waiting.task_done()


def send(kind: bytes, content: bytes) -> None:
    _write(_frame(kind, content))


def _frame(kind: bytes, content: bytes) -> bytes:
    return HEADER.pack(kind, len(content)) + content


def _write(content: bytes) -> None:
    rest = memoryview(content)
    while rest:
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
