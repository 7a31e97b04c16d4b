"""Says how today differs from a home's last weeks, in words.

Days are compared by the local clock, in slots of ten minutes. Time that was not heard may have
held anything, so a muted, faulty or stopped microphone never makes a day unusual.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from domact_edge.core.episodes import Episode
from domact_edge.core.names import name_key

DAYS = 28  # that today is compared with
LEAST_DAYS = 14  # of history
LEAST_COMPARABLE_DAYS = 10  # that were heard at the hours in question
EXCEPTIONS = 0.1  # the share of days that "usually" leaves out; a weekly habit is more

SLOT_S = 600
HOUR = 3600 // SLOT_S
DAY = 24 * HOUR
LEAST_S = 120  # of a slot; less of an activity is as likely the classifier's mistake
MARGIN = 2 * HOUR  # by which a habit may come early or late
NIGHT = 5 * HOUR
NIGHT_STARTS = sorted(range(-3 * HOUR, 3 * HOUR + 1), key=abs)  # from midnight, which wins a tie
NIGHT_MARGIN_S = 3600
MEALS = "cooking", "eating"

Kind = Literal["nobody", "no_meal", "night_awake"]
Seconds = NDArray[np.float64]
"""So many in each slot."""


class Finding(NamedTuple):
    kind: Kind
    text: str


def unusual(
    episodes: Sequence[Episode], now_s: float, occupied: Mapping[str, bool]
) -> list[Finding] | None:
    """Return what is unusual now, or None if the home has too little history to tell.

    `episodes` are the activities of the last `DAYS` + 1 days, in order and up to now. `occupied`
    says of each activity whether it means that someone is in.
    """
    if not episodes or now_s - episodes[0].start_s < LEAST_DAYS * DAY * SLOT_S:
        return None
    slots, names = _Slots(episodes, now_s), {each.name for each in episodes}
    someone = slots.seconds({name for name in names if occupied.get(name, False)})
    meals = slots.seconds({name for name in names if name_key(name) in MEALS})
    unheard = slots.lengths_s - slots.seconds(names)
    night = _night_start(someone)
    # A day when nobody was at home says nothing of anyone's habits.
    lived_in, day_start = np.zeros(len(someone), bool), night % DAY + NIGHT // 2
    for first in range(day_start - 2 * DAY, len(someone), DAY):
        day = slice(max(first, 0), max(first + DAY, 0))
        lived_in[day] = (someone[day] >= LEAST_S).any()
    deaf = unheard >= LEAST_S
    if (lived_in & ~deaf).sum() < LEAST_COMPARABLE_DAYS * DAY / 2:
        return None
    findings = []
    gaps: list[tuple[Kind, Seconds, str]] = [
        ("nobody", someone, "Nobody has been heard since {}; someone is usually heard by {}."),
        ("no_meal", meals, "No meal has been heard since {}; there is usually one by {}."),
    ]
    for kind, seconds, text in gaps:
        if gap := _unusual_gap(seconds >= LEAST_S, deaf, lived_in, day_start):
            findings.append(Finding(kind, text.format(slots.moment(gap[0]), _clock(gap[1]))))
    return findings + _night_awake(someone, deaf | ~lived_in, night)


class _Slots:
    """Adds episodes up in whole slots of the local clock, from a midnight until now.

    The hour that daylight saving skips is empty, and the one that it repeats holds both.
    """

    def __init__(self, episodes: Sequence[Episode], now_s: float) -> None:
        self._names = [each.name for each in episodes]
        self._times_s = np.array([(each.start_s, each.end_s) for each in episodes])
        last = int(now_s // SLOT_S)
        self._edges_s = SLOT_S * np.arange(last - (DAYS + 2) * DAY, last + 1)
        local = np.array([at + time.localtime(at).tm_gmtoff for at in self._edges_s.tolist()])
        self._first = (int(local[0]) // SLOT_S // DAY + 1) * DAY
        self._slots, self._count = local[:-1] // SLOT_S, int(local[-1]) // SLOT_S - self._first
        self.lengths_s = self._by_slot(np.diff(self._edges_s).astype(float))

    def seconds(self, names: set[str]) -> Seconds:
        times_s = self._times_s[np.array([name in names for name in self._names])]
        if not len(times_s):
            return np.zeros(self._count)
        so_far_s = np.cumsum(np.diff(times_s)).repeat(2)
        at_edges_s = np.interp(self._edges_s, times_s.ravel(), np.append(0, so_far_s[:-1]))
        return self._by_slot(np.diff(at_edges_s))

    def moment(self, slot: int) -> str:
        days = self._count // DAY - slot // DAY
        date = time.gmtime((self._first + slot) * SLOT_S)  # the slot's number is local already
        day = {0: "", 1: " yesterday"}.get(days, time.strftime(" on %Y-%m-%d", date))
        return _clock(slot) + day

    def _by_slot(self, seconds: Seconds) -> Seconds:
        kept = self._slots >= self._first
        sums = np.bincount(self._slots[kept] - self._first, seconds[kept], self._count)
        return sums[: self._count].astype(float)


def _night_start(someone: Seconds) -> int:
    """Return the slot, counted from midnight, at which the home's quietest hours begin."""
    days = someone[: len(someone) // DAY * DAY].reshape(-1, DAY) >= LEAST_S
    busy = days.sum(axis=0)
    return min(NIGHT_STARTS, key=lambda at: int(busy[np.arange(at, at + NIGHT)].sum()))


def _unusual_gap(
    heard: NDArray[np.bool_], deaf: NDArray[np.bool_], lived_in: NDArray[np.bool_], day_start: int
) -> tuple[int, int] | None:
    """Return since when something has been missing and by when it usually comes, if it is late."""
    now, doubtful = len(heard), deaf | ~lived_in
    since = int(np.flatnonzero(heard | deaf).max(initial=-1)) + 1

    def usually_by(first: int, last: int) -> int | None:
        """Return by when earlier days had it between those hours, if they usually did."""
        waits = []
        for start in range(first - DAY, -1, -DAY) if first < last else ():
            hours = slice(start, start + last - first)
            if hours.stop <= since and not doubtful[hours].any():
                waits.append(int(heard[hours].argmax()) if heard[hours].any() else np.inf)
        if len(waits) < LEAST_COMPARABLE_DAYS or np.isinf(wait := _usual_most(waits)):
            return None
        return first + int(wait) + 1

    # People come and go by day, so on its own day a gap must also be longer than the usual ones.
    next_day = since + (day_start - since) % DAY
    evening = min(now, next_day - NIGHT // 2)
    days = (heard[start : start + DAY] for start in range(next_day - 2 * DAY, -1, -DAY))
    longest = [np.diff(np.flatnonzero(day)).max(initial=0) for day in days if day.any()]
    is_long = longest and evening - since >= _usual_most(longest) + MARGIN
    by = usually_by(since + MARGIN, evening - MARGIN) if is_long else None
    by = by or usually_by(max(since + MARGIN, next_day), min(now - MARGIN, next_day + DAY))
    return (since, by) if by else None


def _night_awake(someone: Seconds, doubtful: NDArray[np.bool_], night: int) -> list[Finding]:
    """Return a finding if the latest night, which may still go on, was far busier than usual."""
    start = len(someone) - 1 - (len(someone) - 1 - night) % DAY
    nights = (slice(first, first + NIGHT) for first in range(start - DAY, -1, -DAY))
    before_s = [someone[each].sum() for each in nights if not doubtful[each].any()]
    awake_s = someone[start : start + NIGHT].sum()
    if len(before_s) < LEAST_COMPARABLE_DAYS or awake_s < _usual_most(before_s) + NIGHT_MARGIN_S:
        return []
    text = (
        f"Someone was heard for {awake_s / 60:.0f} minutes between {_clock(night)} and "
        f"{_clock(night + NIGHT)}, when it is usually quiet."
    )
    return [Finding("night_awake", text)]


def _usual_most(values: Sequence[float]) -> float:
    """Return the largest value but for the exceptions."""
    return sorted(values)[-1 - int(EXCEPTIONS * len(values))]


def _clock(slot: int) -> str:
    return f"{slot % DAY // HOUR:02}:{slot % HOUR * SLOT_S // 60:02}"
