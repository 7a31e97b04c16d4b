"""Holds the episodes that the daemon has published, until they are written with the journal."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from domact_edge.core.clock import Clock
from domact_edge.core.episodes import Episode, Kind
from domact_edge.storage.episodes import Episodes
from domact_edge.storage.erasure import Erasure

WAITING_EPISODES = 5_000  # a busy day's, for `today` in a home that cannot or may not store them


@dataclass
class Logged:
    """An episode on the loop's clock. It gets its date late, in case the calendar is put right."""

    kind: Kind
    name: str
    began_s: float
    kept_from_s: float
    """Its start, unless its first part was erased."""
    ended_s: float | None = None
    row: int | None = None


class EpisodeLog:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._written_s = clock, clock.now_s()
        self._open: dict[tuple[Kind, str], Logged] = {}
        self._closed: deque[Logged] = deque(maxlen=WAITING_EPISODES)

    def start(self, kind: Kind, name: str, began_s: float) -> None:
        self._open[kind, name] = Logged(kind, name, began_s, began_s)

    def end(self, kind: Kind, name: str, duration_s: float) -> None:
        logged = self._open.pop((kind, name))
        logged.ended_s = logged.began_s + duration_s
        self._closed.append(logged)

    def unsaved(self, kind: Kind) -> list[Episode]:
        """Return what the home lacks, or holds only in part. What goes on ends now."""
        return [self._dated(each) for each in self._all() if each.kind == kind]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wrap the transaction that calls `write`, so that a failed one is tried again."""
        rows = [(each, each.row) for each in self._all()]
        try:
            yield
        except BaseException:
            for each, row in rows:
                each.row = row
            raise
        self._closed.clear()
        self._written_s = self._clock.now_s()

    def write(self, episodes: Episodes, age_offset_s: float) -> None:
        """Save every episode. `age_offset_s` leads from the clock to the home's age."""
        for each in self._all():
            age_s = age_offset_s + self._end_of(each)
            each.row = episodes.save(each.kind, self._dated(each), age_s, each.row)

    def forget(self, erasure: Erasure) -> None:
        """Drop what an erasure covers. An episode that goes on is kept from here on."""
        now_s = self._clock.now_s()
        kept = [each for each in self._closed if not self._is_touched(each, erasure)]
        self._closed = deque(kept, WAITING_EPISODES)
        for each in self._open.values():
            if self._is_touched(each, erasure):
                left_s = erasure.span[1] - self._clock.epoch_s(now_s) if erasure.span else 0
                each.kept_from_s, each.row = max(self._written_s, now_s + min(left_s, 0)), None

    def rename(self, kind: Kind, old: str, new: str) -> None:
        for each in self._closed:
            if (each.kind, each.name) == (kind, old):
                each.name = new

    def _all(self) -> list[Logged]:
        return [*self._closed, *self._open.values()]

    def _end_of(self, logged: Logged) -> float:
        ended_s = self._clock.now_s() if logged.ended_s is None else logged.ended_s
        return max(ended_s, logged.kept_from_s)

    def _dated(self, logged: Logged) -> Episode:
        epoch_s = self._clock.epoch_s
        return Episode(logged.name, epoch_s(logged.kept_from_s), epoch_s(self._end_of(logged)))

    def _is_touched(self, logged: Logged, erasure: Erasure) -> bool:
        if erasure.span is None:
            return erasure.covers(logged.name, kind=logged.kind)
        dated = self._dated(logged)
        return dated.start_s <= erasure.span[1] and dated.end_s >= erasure.span[0]
