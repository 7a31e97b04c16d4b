"""The stored examples, each with its trace under the bundle in use."""

from collections.abc import Iterable

from domact_edge.home.store import Store
from domact_edge.models.analyser import Analyser
from domact_edge.models.traces import Example, Trace

JOURNALS_OWN = "lesson IS NULL AND cluster IS NULL"


class Examples:
    """Writes are part of the caller's transaction."""

    def __init__(self, store: Store, analyser: Analyser) -> None:
        self._store, self._analyser = store, analyser
        self.bundle = analyser.bundle.id

    def add(
        self,
        packed: bytes,
        lesson: int | None = None,
        cluster: int | None = None,
        age_s: float | None = None,
        epoch_s: float | None = None,
    ) -> None:
        row = lesson, cluster, age_s, epoch_s, self.bundle, self._trace(packed), packed
        self._store.db.execute("INSERT INTO examples VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)

    def ids(self, where: str, *values: object) -> list[int]:
        rows = self._store.db.execute(f"SELECT id FROM examples WHERE {where} ORDER BY id", values)
        return [id_ for (id_,) in rows]

    def packed(self, id_: int) -> bytes:
        query = "SELECT features FROM examples WHERE id = ?"
        return bytes(self._store.db.execute(query, [id_]).fetchone()[0])

    def traces(self, ids: Iterable[int]) -> list[Trace]:
        """Those that another bundle made are made again from their features."""
        db, traces = self._store.db, []
        query = "SELECT trace, CASE WHEN bundle != ? THEN features END FROM examples WHERE id = ?"
        for id_ in ids:
            trace, stale = db.execute(query, [self.bundle, id_]).fetchone()
            if stale:
                trace = self._trace(stale)
                if self._store.writable:
                    update = "UPDATE examples SET bundle = ?, trace = ? WHERE id = ?"
                    db.execute(update, [self.bundle, trace, id_])
            traces.append(Trace.unpack(trace))
        return traces

    def _trace(self, packed: bytes) -> bytes:
        example = Example.unpack(packed)
        return self._analyser.trace(example)[0].pack()
