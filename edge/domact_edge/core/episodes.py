"""Defines an episode, and adds episodes up by local day."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

Kind = Literal["activity", "sound"]
ACTIVITY: Kind = "activity"
SOUND: Kind = "sound"


class Episode(NamedTuple):
    """An activity or a sound, from its start to its end in Unix time."""

    name: str
    start_s: float
    end_s: float
    corrected: bool = False
    """Whether the user has said what it was, or what a part of it was."""

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


@dataclass
class DailyTotal:
    day: date
    name: str
    duration_s: float
    episodes: int
    """One that goes on over midnight counts on both days."""
    first_s: float
    last_s: float


def local_day(epoch_s: float) -> date:
    return date.fromtimestamp(epoch_s)


def day_bounds(day: date) -> tuple[float, float]:
    """Return the Unix times at which a local day starts and ends, 23 to 25 hours apart."""
    start, end = (datetime.combine(day + timedelta(days), time()) for days in (0, 1))
    return start.timestamp(), end.timestamp()


def split_by_day(episodes: Iterable[Episode]) -> Iterator[tuple[date, Episode]]:
    """Yield each episode with its local day. One that crosses midnight is cut there."""
    day, first_s, last_s = date.min, 0.0, 0.0
    for each in episodes:
        while True:
            if not first_s <= each.start_s < last_s:
                first_s, last_s = day_bounds(day := local_day(each.start_s))
            if each.end_s <= last_s or each.start_s >= last_s:
                yield day, each
                break
            yield day, each._replace(end_s=last_s)
            each = each._replace(start_s=last_s)


def daily_totals(episodes: Iterable[Episode]) -> list[DailyTotal]:
    """Return the time of each name on each local day, by day and then the longest first."""
    totals: dict[tuple[date, str], DailyTotal] = {}
    for day, each in split_by_day(episodes):
        if (total := totals.get((day, each.name))) is None:
            total = totals[day, each.name] = DailyTotal(day, each.name, 0, 0, each.start_s, 0)
        total.duration_s += each.duration_s
        total.episodes += 1
        total.last_s = max(total.last_s, each.end_s)
    return sorted(totals.values(), key=lambda total: (total.day, -total.duration_s))
