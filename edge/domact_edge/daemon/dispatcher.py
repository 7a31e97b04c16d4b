"""Takes requests from other threads, and answers them in order, on the loop or on a worker."""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial

from domact_edge.control.requests import Reply, Request
from domact_edge.control.socket import Respond
from domact_edge.core.errors import DomactError
from domact_edge.daemon.worker import in_background

WAITING_COMMANDS = 100
CLOSING_LIMIT_S = 5
URGENT = "mute", "stop_recording", "snapshot"  # these never wait for the worker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Command:
    """A message on `set/NAME`. It is parsed in its turn, since those before it can matter."""

    name: str
    payload: bytes


Asked = Request | Command | str
"""A string names something that the daemon does by itself."""


@dataclass(frozen=True)
class SlowJob:
    run: Callable[[], Callable[[], Reply | None]]
    """It runs on the worker, and returns what the loop must then do to finish."""
    exclusive: bool = False
    """Whether windows must wait for it, because they could bring back what it erases."""


@dataclass(frozen=True)
class Outcome:
    source: Asked
    reply: Reply
    respond: Respond | None = None


class Dispatcher:
    def __init__(
        self,
        answer: Callable[[Request | Command], Reply | SlowJob | None],
        wake: Callable[[], None],
    ) -> None:
        self._answer, self._wake = answer, wake
        self._waiting: deque[tuple[Request | Command, Respond | None]] = deque()
        self._running: Future[Callable[[], Reply | None]] | None = None
        self._asked: tuple[Asked, Respond | None] = "", None
        self.exclusive = False

    @property
    def busy(self) -> bool:
        return self._running is not None

    def submit(self, request: Request | Command, respond: Respond | None = None) -> None:
        """Queue a request. It is safe on any thread."""
        if respond or len(self._waiting) < WAITING_COMMANDS:
            self._waiting.append((request, respond))
            self._wake()

    def work(self) -> list[Outcome]:
        """Answer what can be answered now, on the loop's thread."""
        outcomes = self._finish() if self._running and self._running.done() else []
        deferred = []
        for _ in range(len(self._waiting)):  # other threads only append
            asked, respond = self._waiting.popleft()
            name = asked.name if isinstance(asked, Command) else asked.op
            if self.busy and name not in URGENT:
                deferred.append((asked, respond))
            else:
                outcomes += self._attempt(asked, respond, partial(self._answer, asked))
        self._waiting.extendleft(reversed(deferred))
        return outcomes

    def start(self, job: SlowJob, asked: Asked, respond: Respond | None = None) -> None:
        self._asked, self.exclusive = (asked, respond), job.exclusive
        self._running = in_background(job.run, self._wake)

    def close(self) -> list[Outcome]:
        """Give the job under way a moment to finish. An erasure gets all the time it needs."""
        if (
            self._running
            and wait([self._running], None if self.exclusive else CLOSING_LIMIT_S).done
        ):
            return self._finish()
        return []

    def _finish(self) -> list[Outcome]:
        done, self._running, self.exclusive = self._running, None, False
        assert done is not None
        return self._attempt(*self._asked, lambda: done.result()())

    def _attempt(
        self,
        asked: Asked,
        respond: Respond | None,
        step: Callable[[], Reply | SlowJob | None],
    ) -> list[Outcome]:
        try:
            result = step()
        except DomactError as error:
            result = Reply(str(error), ok=False)
        except OSError as error:
            result = Reply(f"cannot write the home: {error.strerror}; check its disk", ok=False)
        except Exception as error:  # no request may stop the listening
            log.exception("a request failed")
            result = Reply(f"that failed: {error}", ok=False)
        if isinstance(result, SlowJob):
            self.start(result, asked, respond)
        return [Outcome(asked, result, respond)] if isinstance(result, Reply) else []
