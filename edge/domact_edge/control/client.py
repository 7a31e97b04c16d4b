"""Reaches a home from the command line: through its daemon if one runs, or else directly."""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from domact_edge.control.requests import Reply, Request, Sync
from domact_edge.control.socket import ask_daemon
from domact_edge.core.errors import DomactError
from domact_edge.storage.layout import DATABASE, HomeInUse, holds_a_home
from domact_edge.storage.rooms import home_folder

if TYPE_CHECKING:  # these are slow to import, and not needed beside a daemon
    from domact_edge.pipeline.learner import Learner
    from domact_edge.storage.home import Home

LOCK_LIMIT_S = 30  # another command holds the lock only briefly
# A reader leaves the check of a larger home to the daemon, since it takes seconds.
LARGEST_CHECKED_BYTES = 200_000_000


class Client:
    def __init__(
        self,
        folder: Path | None,
        model: Path | None = None,
        runtime: str = "auto",
        sound_model: str | None = None,
    ) -> None:
        self.folder, self._model, self._runtime = home_folder(folder), model, runtime
        self._sound_model = sound_model
        self.writer: Learner | None = None
        """The home, once this process has taken its lock because no daemon runs."""

    def require_home(self) -> "Client":
        """Refuse a folder with no home, which a mistyped --state-dir would otherwise become."""
        if not holds_a_home(self.folder):
            raise DomactError(f"there is no home in {self.folder} yet; check --state-dir")
        return self

    def ask(self, request: Request) -> Reply:
        deadline = time.monotonic() + LOCK_LIMIT_S
        while (reply := ask_daemon(self.folder, request)) is None:
            if request.needs_daemon:
                raise DomactError(
                    f"no daemon is using the home in {self.folder}; start `domact-edge run`, or "
                    "give the --state-dir that it has"
                )
            from domact_edge.control.handlers import Handlers

            try:
                return Handlers(self._open(not request.reads_only)).handle(request)
            except HomeInUse:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
        return reply

    def read(self) -> "Learner":
        """Open the home to read, up to date and under the bundle that its daemon uses."""
        if (daemon := ask_daemon(self.folder, Sync())) is None:
            return self._open(writable=False)
        from domact_edge.pipeline.learner import Learner
        from domact_edge.storage.home import Home

        bundle = self.folder / daemon.details["bundle"]
        return Learner(
            Home(self.folder),
            bundle,
            daemon.details["runtime"],
            self._sound_model or daemon.details["sound_model"],
        )

    def read_home(self) -> "Home":
        """Open the home to read, up to date, for a command that needs no model."""
        ask_daemon(self.folder, Sync())
        return self._home(writable=False)

    def _open(self, writable: bool) -> "Learner":
        from domact_edge.pipeline.learner import Learner

        learner = self.writer or Learner(
            self._home(writable), self._model, self._runtime, self._sound_model
        )
        if writable:
            self.writer = learner
        return learner

    def _home(self, writable: bool) -> "Home":
        from domact_edge.storage.home import Home
        from domact_edge.storage.rescue import is_damaged

        if (
            not writable
            and holds_a_home(self.folder)
            and (self.folder / DATABASE).stat().st_size < LARGEST_CHECKED_BYTES
        ):
            with suppress(DomactError):  # opening it says why
                if is_damaged(self.folder):
                    Home(self.folder, writable=True).close()  # a writer rescues it
        return Home(self.folder, writable)
