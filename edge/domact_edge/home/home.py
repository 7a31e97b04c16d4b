"""A home: what it has been taught and has found, ready to interpret a window."""

import logging
import secrets
from pathlib import Path

from domact_edge.home.bundles import choose_bundle
from domact_edge.home.clusters import Clusters
from domact_edge.home.examples import Examples
from domact_edge.home.journal import Journal
from domact_edge.home.lessons import Lessons
from domact_edge.home.store import Store
from domact_edge.home.taught import Taught
from domact_edge.models.analyser import Analyser
from domact_edge.models.bundle import STARTER, Bundle

log = logging.getLogger(__name__)


class Home:
    def __init__(self, folder: Path | None, model: Path | None, writable: bool) -> None:
        """With no folder it is a blank home that is never saved."""
        offered = Bundle(model or STARTER)
        self.store = store = Store(folder, writable)
        bundle, self.notice = choose_bundle(store, offered)
        if self.notice:
            log.warning("%s", self.notice)
        self.analyser = Analyser(bundle)
        self.examples = Examples(store, self.analyser)
        self.lessons = Lessons(store, self.examples, bundle.manifest.labels)
        self.clusters = Clusters(store, self.examples)
        self.journal = Journal(store, self.examples)
        self.node_id: str = store.note("node_id") or secrets.token_hex(4)
        if writable and not store.note("node_id"):
            with store.db:
                store.set_note("node_id", self.node_id)
        self.taught = Taught(bundle.manifest.labels)
        self.relearn()

    def relearn(self) -> None:
        """Call after any change to lessons or clusters."""
        with self.store.db:
            self.activities = self.lessons.activities()
            self.clusters.load()
            self.taught.fit(list(self.activities), self.lessons.traces())
