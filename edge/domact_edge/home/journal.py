"""A compact record of every window, for discovery and the report."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import Any

from domact_edge.home.examples import JOURNALS_OWN, Examples
from domact_edge.home.store import Store
from domact_edge.models.traces import CompactExample, Trace

DAY_S = 86_400
WRITE_EVERY_S = 300  # an SD card lasts longer with few, large writes
ROWS_A_READ = 10_000
WAITING_ROWS = 400  # while the disk refuses them

# These windows of each activity, each day, keep their features too. They become the exemplars
# that a cluster teaches with, and is carried to a new bundle by.
SPECIMEN_TURNS = {2, 6, 20, 60, 200, 600}


@dataclass(frozen=True)
class Entry:
    age_s: float
    epoch_s: float
    activity: str
    direction_deg: int | None
    trace: Trace
    example: CompactExample


class Journal:
    def __init__(self, store: Store, examples: Examples) -> None:
        self._store, self._db, self._examples = store, store.db, examples
        self._waiting: deque[Entry] = deque(maxlen=WAITING_ROWS)
        self._turns: Counter[str] = Counter()
        self._day = -1

    def add(self, entry: Entry) -> None:
        self._waiting.append(entry)

    def write(self, age_s: float, keep_days: float, **notes: float) -> None:
        """Write what waits and the notes, and erase what is too old."""
        with self._db:
            for entry in self._waiting if keep_days else ():
                self._insert(entry)
            for key, value in {"age_s": age_s, **notes}.items():
                self._store.set_note(key, value)
            oldest_s = age_s - keep_days * DAY_S if keep_days else float("inf")
            # Rows are in order of age, so this finds the first to keep without an index.
            first_kept = "SELECT id FROM journal WHERE age_s >= ? ORDER BY id LIMIT 1"
            self._db.execute(
                f"DELETE FROM journal WHERE id < ifnull(({first_kept}), 9e18)", [oldest_s]
            )
            self._db.execute(f"DELETE FROM examples WHERE {JOURNALS_OWN} AND age_s < ?", [oldest_s])
        self._waiting.clear()

    def erase(self, first_epoch_s: float, last_epoch_s: float) -> int:
        """The windows of a span, and the exemplars taken from them. Lessons stay."""
        span = first_epoch_s, last_epoch_s
        self._db.execute("DELETE FROM examples WHERE epoch_s BETWEEN ? AND ?", span)
        return self._db.execute("DELETE FROM journal WHERE epoch_s BETWEEN ? AND ?", span).rowcount

    def windows(self) -> int:
        """How many the bundle in use has written."""
        query = "SELECT count(*) FROM journal WHERE bundle = ?"
        return int(self._db.execute(query, [self._examples.bundle]).fetchone()[0])

    def rows(self, columns: str) -> Iterator[Any]:
        """In short reads, so that the daemon never waits to write."""
        last = -1
        query = f"SELECT id, {columns} FROM journal WHERE id > ? ORDER BY id LIMIT {ROWS_A_READ}"
        while rows := self._db.execute(query, [last]).fetchall():
            yield from rows
            last = rows[-1][0]

    def by_minute(self) -> Iterator[tuple[int, Counter[str]]]:
        """Minutes since 1970, and the activities of their windows."""
        for minute, rows in groupby(self.rows("epoch_s / 60, activity"), itemgetter(1)):
            yield minute, Counter(activity for *_, activity in rows)

    def _insert(self, entry: Entry) -> None:
        when = int(entry.age_s), int(entry.epoch_s)
        trace = replace(entry.trace, ripple=entry.trace.ripple[:0])  # only lessons need it
        row = *when, entry.activity, entry.direction_deg, self._examples.bundle, trace.pack()
        self._db.execute("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
        if (day := int(entry.age_s // DAY_S)) != self._day:
            self._day, self._turns = day, Counter()
        self._turns[kind := str(entry.trace.scores.argmax())] += 1
        if self._turns[kind] in SPECIMEN_TURNS:
            self._examples.add(entry.example.pack(), age_s=when[0], epoch_s=when[1])
