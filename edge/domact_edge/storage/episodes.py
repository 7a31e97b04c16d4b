"""Stores the episodes that were published, and the user's corrections of them.

A correction is a row of its own, which belongs to a lesson and hides what lies under it. So
deleting the lesson brings back what was heard.
"""

import heapq
import math
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from domact_edge.audio.format import WINDOW_S
from domact_edge.core.episodes import ACTIVITY, SOUND, Episode, Kind
from domact_edge.storage.database import Database

ROWS_A_READ = 10_000
UNDAMAGED = "start_s >= 0 AND end_s BETWEEN start_s AND 1e11 AND typeof(name) = 'text'"
ADJACENT_S = 0.25  # times are stored to a tenth of a second, so neighbours can miss by that
JITTER_S = 2  # between the journal's windows, whose times are whole seconds


class Row(NamedTuple):
    start_s: float
    end_s: float
    name: str
    lesson: int
    """That of a correction, and else 0."""
    id: int


class Episodes:
    def __init__(self, db: Database) -> None:
        self._db = db

    def between(
        self,
        kind: Kind = ACTIVITY,
        since_s: float = -math.inf,
        until_s: float = math.inf,
        unsaved: Iterable[Episode] = (),
    ) -> Iterator[Episode]:
        """Yield the episodes of a range in order of their starts, corrected and cut to the range.

        Activities never overlap, and the time between them was not heard. `unsaved` are further
        episodes, which are not yet in the database.
        """
        newest = sorted(
            Row(each.start_s, each.end_s, each.name, 0, 2**62 + number)
            for number, each in enumerate(unsaved)
            if each.end_s > since_s and each.start_s < until_s
        )
        rows = heapq.merge(self._rows(kind, since_s, until_s), newest)
        for each in _flattened(rows) if kind == ACTIVITY else _joined_by_name(rows):
            if each.start_s < since_s or each.end_s > until_s:
                each = each._replace(
                    start_s=max(each.start_s, since_s), end_s=min(each.end_s, until_s)
                )
            if each.end_s > each.start_s:
                yield each

    def extent(self) -> tuple[float, float] | None:
        """Return the Unix times of the first start and the last end, if there is any history."""
        query = f"SELECT min(start_s), max(end_s) FROM episodes WHERE {UNDAMAGED}"
        ((first_s, last_s),) = self._db.rows(query)
        return None if first_s is None else (first_s, last_s)

    def last_times(self, kind: Kind, until_s: float) -> dict[str, float]:
        """Return when each activity or sound last went on, up to some time."""
        if kind == ACTIVITY:  # a correction may hide an activity's last row
            return {each.name: each.end_s for each in self.between(kind, until_s=until_s)}
        query = "SELECT name, min(max(end_s), ?2) FROM episodes WHERE kind = ?1 AND start_s < ?2"
        return dict(self._db.rows(f"{query} AND {UNDAMAGED} GROUP BY name", SOUND, until_s))

    def save(
        self,
        kind: Kind,
        episode: Episode,
        age_s: float,
        id_: int | None = None,
        lesson: int | None = None,
    ) -> int:
        """Add an episode, or replace the one with that id. `age_s` is the home's at its end."""
        times = round(episode.start_s, 1), round(episode.end_s, 1), age_s
        insert = "INSERT OR REPLACE INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?)"
        return self._db.run(insert, id_, kind, episode.name, *times, lesson).lastrowid or 0

    def correct(self, since_s: float, until_s: float, activity: str, lesson: int) -> float:
        """Record that all that was heard in a range was one activity, and return its seconds.

        That includes the journal's windows from before a run's first activity was published.
        """
        rows = self._db.rows(
            "SELECT start_s, end_s, age_s FROM episodes "
            "WHERE kind = 'activity' AND lesson IS NULL AND end_s > ?1 AND start_s < ?2 UNION ALL "
            "SELECT epoch_s - ?3, epoch_s, age_s FROM journal "
            "WHERE epoch_s > ?1 AND epoch_s < ?2 + ?3 ORDER BY 1",
            *(since_s, until_s, WINDOW_S),
        )
        ages = {end_s: age_s for _, end_s, age_s in rows}
        heard = (Row(start_s, end_s, activity, lesson, 0) for start_s, end_s, _ in rows)
        for unbroken in _overlapping(heard, JITTER_S):
            end_s = max(row.end_s for row in unbroken)
            part = Episode(activity, max(unbroken[0].start_s, since_s), min(end_s, until_s))
            self.save(ACTIVITY, part, ages[end_s] - (end_s - part.end_s), lesson=lesson)
        return sum(each.duration_s for each in self.between(ACTIVITY, since_s, until_s))

    def prune(self, oldest_age_s: float) -> None:
        """Delete what lies before that age of the home, also the first part of a long episode."""
        self._db.run("DELETE FROM episodes WHERE age_s <= ?", oldest_age_s)
        first_kept = "round(end_s - (age_s - ?1), 1)"
        too_long = f"age_s - (end_s - start_s) < ?1 - {ADJACENT_S}"
        self._db.run(f"UPDATE episodes SET start_s = {first_kept} WHERE {too_long}", oldest_age_s)

    def erase_span(self, since_s: float, until_s: float) -> None:
        """Cut a range of time out of every episode."""
        for statement in (
            "INSERT INTO episodes SELECT NULL, kind, name, ?2, end_s, age_s, lesson "
            "FROM episodes WHERE start_s < ?2 AND end_s > ?2",
            "DELETE FROM episodes WHERE start_s >= ?1 AND start_s < ?2",
            "UPDATE episodes SET age_s = age_s - (end_s - ?1), end_s = ?1 "
            "WHERE end_s > ?1 AND start_s < ?2",
        ):
            self._db.run(statement, since_s, until_s)

    def _rows(self, kind: Kind, since_s: float, until_s: float) -> Iterator[Row]:
        """Yield rows by their starts, in short reads so that the daemon never waits to write."""
        query = (
            "SELECT start_s, end_s, name, ifnull(lesson, 0), id FROM episodes "
            "WHERE kind = ? AND end_s > ? AND start_s < ? AND (start_s, id) > (?, ?) "
            f"AND {UNDAMAGED} ORDER BY start_s, id LIMIT {ROWS_A_READ}"
        )
        after = -math.inf, 0
        while rows := self._db.rows(query, kind, since_s, until_s, *after):
            yield from map(Row._make, rows)
            if len(rows) < ROWS_A_READ:
                return
            after = rows[-1][0], rows[-1][-1]


def _overlapping(rows: Iterable[Row], within_s: float = 0) -> Iterator[list[Row]]:
    """Yield the rows in groups, such that no two groups overlap or come that close."""
    group: list[Row] = []
    reach_s = -math.inf
    for row in rows:
        if group and row.start_s >= reach_s + within_s:
            yield group
            group = []
        group.append(row)
        reach_s = max(reach_s, row.end_s)
    if group:
        yield group


def _visible(group: list[Row]) -> Iterator[Episode]:
    """Yield the parts of some rows that no later correction, or else no later row, hides."""
    edges = sorted({edge for row in group for edge in (row.start_s, row.end_s)})
    waiting, covering = group[::-1], list[Row]()
    for start_s, end_s in pairwise(edges):
        while waiting and waiting[-1].start_s <= start_s:
            covering.append(waiting.pop())
        if covering := [row for row in covering if row.end_s > start_s]:
            top = max(covering, key=attrgetter("lesson", "id"))
            yield Episode(top.name, start_s, end_s, bool(top.lesson))


def _flattened(rows: Iterable[Row]) -> Iterator[Episode]:
    """Yield one episode at a time from rows that may overlap. Neighbours of one name are joined."""
    held = None
    for group in _overlapping(rows):
        for each in _visible(group):
            if held and each.name == held.name and each.start_s - held.end_s < ADJACENT_S:
                held = held._replace(end_s=each.end_s, corrected=held.corrected or each.corrected)
                continue
            if held:
                yield held
            held = each
    if held:
        yield held


def _joined_by_name(rows: Iterable[Row]) -> Iterator[Episode]:
    """Yield sounds in order of their starts. Rows of one name that touch are joined."""
    for group in _overlapping(rows, ADJACENT_S):
        joined = [
            Episode(name, same[0].start_s, max(row.end_s for row in same))
            for name, some in groupby(sorted(group, key=attrgetter("name")), attrgetter("name"))
            for same in _overlapping(some, ADJACENT_S)
        ]
        yield from sorted(joined, key=attrgetter("start_s"))
