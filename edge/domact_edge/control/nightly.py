"""Discovery for the daemon: in a short-lived child, every night and on request."""

import subprocess
import sys
from datetime import datetime

from domact_edge.audio.format import WINDOW_S
from domact_edge.control.live_desk import LiveDesk
from domact_edge.core.errors import DomactError
from domact_edge.home.journal import DAY_S

NIGHT_HOUR = 3
LEAST_APART_S = 20 * 3600
A_DAY_OF_WINDOWS = 0.95 * DAY_S / WINDOW_S


class Discoverer:
    """The child is `domact-edge discover`, and hands in its clusters over the socket."""

    def __init__(self, desk: LiveDesk) -> None:
        self._desk, self._store = desk, desk.home.store
        self._child: subprocess.Popen[str] | None = None
        self._hour = -1
        self._last_night_s = float("-inf")

    @property
    def running(self) -> bool:
        return self._child is not None

    def start(self, clusters: int | None) -> None:
        if self._store.folder is None:
            raise DomactError("a replay has no home to discover in; give it a --state-dir")
        if self._child is not None:
            raise DomactError("discovery is already under way; wait for its result")
        command = ["nice", sys.executable, "-m", "domact_edge", "discover", "--config", "/dev/null"]
        command += ["--state-dir", str(self._store.folder.absolute())]
        command += ["--clusters", str(clusters)] if clusters else []
        self._child = subprocess.Popen(
            command,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def tick(self) -> str | None:
        """Why discovery failed, if it just has."""
        if self._child is None:
            if self._is_due():
                self._last_night_s = self._desk.age_s()
                self.start(self._store.note("cluster_count"))
            return None
        if self._child.poll() is None:
            return None
        child, self._child = self._child, None
        last_line = child.communicate()[1].strip().rpartition("\n")[2]
        return (
            (last_line.partition("error: ")[2] or "discovery failed") if child.returncode else None
        )

    def _is_due(self) -> bool:
        """Each night; and for the first time, within an hour of the journal's first full day."""
        before, self._hour = self._hour, datetime.fromtimestamp(self._desk.epoch_s()).hour
        home = self._desk.home
        return (
            self._hour != before
            and self._store.folder is not None
            and (self._hour == NIGHT_HOUR or not home.clusters.active)
            and self._desk.age_s() - self._last_night_s >= LEAST_APART_S
            and home.journal.windows() >= A_DAY_OF_WINDOWS
        )

    def stop(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child.communicate()
