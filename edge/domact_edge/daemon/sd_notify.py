"""Tells systemd that the daemon is ready, that its loop still turns, and how it is."""

import os
import socket
import time
from contextlib import suppress

FEEDS_A_PERIOD = 4


class Notifier:
    """Without systemd it does nothing."""

    def __init__(self) -> None:
        # Taken out of the environment, or a child could keep the watchdog quiet.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self.every_s = int(os.environ.get("WATCHDOG_USEC", 60e6)) / 1e6 / FEEDS_A_PERIOD
        self._fed_s, self._status = float("-inf"), ""

    @property
    def present(self) -> bool:
        return bool(self._address)

    def feed(self, status: str) -> None:
        """Feed the watchdog. Call it from the main loop, at every turn."""
        if status != self._status or time.monotonic() - self._fed_s >= self.every_s:
            self._fed_s, self._status = time.monotonic(), status
            self._send(f"READY=1\nWATCHDOG=1\nSTATUS={' '.join(status.split())}")

    def starting(self) -> None:
        """Ask for more time to start."""
        self._send(f"EXTEND_TIMEOUT_USEC={FEEDS_A_PERIOD * self.every_s * 1e6:.0f}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, text: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(text.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
