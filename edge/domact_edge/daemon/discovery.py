"""Runs discovery for the daemon in a short-lived child, every night and on request."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from datetime import datetime

from domact_edge.core.errors import DomactError
from domact_edge.daemon.history import History
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.journal import DAY_S

NIGHT_HOUR = 3
LEAST_APART_S = 20 * 3600
LIMIT_S = 1_800
NICENESS = 10


class Discoverer:
    """The child is `domact-edge discover`, and hands in its clusters over the socket."""

    def __init__(self, learner: Learner, history: History) -> None:
        self._learner, self._home, self._history = learner, learner.home, history
        self._child: subprocess.Popen[bytes] | None = None
        self._hour = -1
        self._last_night_s, self._deadline_s = float("-inf"), 0.0

    @property
    def running(self) -> bool:
        return self._child is not None

    def start(self, clusters: int | None) -> None:
        if self._home.folder is None:
            raise DomactError("a replay has no home to discover in; give it a --state-dir")
        if self._child is not None:
            raise DomactError("discovery is already under way; wait for its result")
        command = [sys.executable, "-m", "domact_edge", "discover", "--config", os.devnull]
        command += ["--state-dir", str(self._home.folder.absolute())]
        command += ["--clusters", str(clusters)] if clusters else []
        quiet, self._deadline_s = subprocess.DEVNULL, time.monotonic() + LIMIT_S
        try:
            self._child = subprocess.Popen(
                command, cwd="/", stdin=quiet, stdout=quiet, stderr=subprocess.PIPE
            )
        except OSError as error:
            cure = "check the box's free memory"
            raise DomactError(f"cannot start discovery: {error.strerror}; {cure}") from error
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, self._child.pid, NICENESS)

    def tick(self) -> None:
        """Start discovery when it is due, and raise an error when it has failed."""
        if (child := self._child) is None:
            if self._is_due():
                self._last_night_s = self._history.age_s()
                self.start(self._home.state.cluster_count)
        elif child.poll() is not None:
            self._child, errors = None, child.communicate()[1].decode(errors="replace")
            if child.returncode:
                last_line = errors.strip().rpartition("\n")[2]
                raise DomactError(last_line.partition("error: ")[2] or "discovery failed")
        elif time.monotonic() > self._deadline_s:
            self.stop()
            raise DomactError(f"discovery took over {LIMIT_S // 60} minutes; check the box's load")

    def stop(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child.communicate()
            self._child = None

    def _is_due(self) -> bool:
        """Return true each night, and within an hour of the journal's first full day."""
        before, self._hour = self._hour, datetime.fromtimestamp(self._history.epoch_s()).hour
        return (
            self._hour != before
            and self._home.folder is not None
            and self._history.age_s() - self._last_night_s >= LEAST_APART_S
            and (self._hour == NIGHT_HOUR or not self._home.clusters.active())
            and self._home.journal.covers(0.95 * DAY_S, self._learner.bundle.id)
        )
