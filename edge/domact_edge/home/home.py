"""A home: what it has been taught and has found, ready to interpret a window."""

import logging
import secrets
import sqlite3
from pathlib import Path

from domact_edge.core.errors import DomactError
from domact_edge.home import bundles
from domact_edge.home.clusters import Clusters
from domact_edge.home.examples import Examples
from domact_edge.home.folder import ENGINES
from domact_edge.home.journal import Journal
from domact_edge.home.lessons import Lessons
from domact_edge.home.store import Store
from domact_edge.home.taught import Taught
from domact_edge.models.analyser import Analyser
from domact_edge.models.bundle import Bundle, named_bundle
from domact_edge.models.runtimes import race
from domact_edge.models.runtimes.interface import AUTO, usable_runtimes

log = logging.getLogger(__name__)


class Home:
    def __init__(
        self, folder: Path | None, model: Path | None, writable: bool, runtime: str = AUTO
    ) -> None:
        """With no folder it is a blank home that is never saved."""
        self._named = Bundle(named_bundle(model)).verify() if model else None
        self._runtime = runtime
        self.store = store = Store(folder, writable)
        self.node_id: str = store.note("node_id") or secrets.token_hex(4)
        try:
            self._open()
        except (OSError, sqlite3.OperationalError) as error:
            if not store.writable:
                raise
            store.give_up_writing(error)
            self._open()

    def _open(self) -> None:
        if self.store.writable and not self.store.note("node_id"):
            with self.store.db:
                self.store.set_note("node_id", self.node_id)
        bundle, notice = bundles.choose_bundle(self.store, self._named)
        if notice:
            log.warning("%s", notice)
        self.notice = notice or self.store.notice
        self._run_on(self._analyser_of(bundle))

    def switch(self, bundle: Bundle, chosen: bool) -> None:
        """What was taught is embedded anew. Nothing changes unless the bundle loads."""
        if self._named:
            raise DomactError(
                f"the settings name the bundle {self._named.folder}; remove `model` from them, and "
                "restart"
            )
        own = self.analyser.bundle
        if objection := bundles.objection_to(self.store, own, bundle.verify()):
            raise DomactError(objection)
        analyser = self._analyser_of(bundle)
        bundles.keep_copy(self.store, own, bundle, chosen)
        self.notice = None
        self._run_on(analyser)

    def _analyser_of(self, bundle: Bundle) -> Analyser:
        folder = self.store.folder if self.store.writable else None
        return Analyser(bundle, self._runtime_for(bundle), folder and folder / ENGINES)

    def _runtime_for(self, bundle: Bundle) -> str:
        """A home races the runtimes once, and remembers the winner."""
        store, runtimes = self.store, usable_runtimes(bundle, self._runtime)
        if len(runtimes) == 1:
            return runtimes[0]
        entrants = race.entrants(bundle, runtimes)
        if entrants not in store.note("fastest", {}) and store.folder and store.writable:
            winner = race.race(bundle, runtimes)
            with store.db:
                store.set_note("fastest", {entrants: winner})
        return str(store.note("fastest", {}).get(entrants, runtimes[0]))

    def _run_on(self, analyser: Analyser) -> None:
        self.analyser, store = analyser, self.store
        self.examples = Examples(store, analyser)
        self.lessons = Lessons(store, self.examples, analyser.bundle.manifest.labels)
        self.clusters = Clusters(store, self.examples)
        self.journal = Journal(store, self.examples)
        self.taught = Taught(self.lessons.labels)
        self.relearn()

    def relearn(self) -> None:
        """Call after any change to lessons or clusters."""
        with self.store.db:
            self.activities = self.lessons.activities()
            self.clusters.load()
            self.taught.fit(list(self.activities), self.lessons.traces())
