"""Renders a range of days as one HTML page that needs nothing else."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from domact_edge.core.activities import ABSENCE, ACTIVITIES
from domact_edge.core.episodes import ACTIVITY, SOUND, Episode, Kind, daily_totals, split_by_day
from domact_edge.core.names import counted
from domact_edge.storage.home import Home
from domact_edge.views.check import mistakes

COLOURS = 12  # in the style sheet
# The page stays small enough for a phone: only the newest days are open and list their episodes.
DETAILED_DAYS, LISTED_EPISODES = 14, 400
NARROWEST_MARK = {ACTIVITY: 0, SOUND: 4}  # minutes; a doorbell must still be seen


@dataclass
class Day:
    """One local day of activities, or of sounds."""

    seconds: dict[str, float] = field(default_factory=dict)
    times: dict[str, int] = field(default_factory=dict)
    outlines: dict[str, str] = field(default_factory=dict)
    """For each name, an SVG path of its episodes in which x is the minute of the day."""
    episodes: list[Episode] = field(default_factory=list)


@dataclass
class Summary:
    """The activities, or the sounds, of all the days."""

    days: dict[date, Day] = field(default_factory=lambda: defaultdict(Day))
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    times: Counter[str] = field(default_factory=Counter)
    last_s: dict[str, float] = field(default_factory=dict)
    starts_by_hour: dict[str, list[int]] = field(
        default_factory=lambda: defaultdict(lambda: [0] * 24)
    )

    @property
    def names(self) -> list[str]:
        """The longest comes first."""
        return sorted(self.seconds, key=lambda name: -self.seconds[name])


def render_report(
    home: Home,
    since_s: float = -math.inf,
    until_s: float = math.inf,
    check: dict[str, Any] | str = "",
) -> str:
    """Return the page. `check` is from `views.check.describe`, or else says why there is none."""
    activities, sounds = (_summary(home, kind, since_s, until_s) for kind in (ACTIVITY, SOUND))
    # An activity keeps its colour from one report to the next.
    names = {**home.lessons.activities(list(ACTIVITIES)), **activities.seconds}
    coloured = (name for name in names if name != ABSENCE)
    colours = {name: f"c{index % COLOURS}" for index, name in enumerate(coloured)}
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        moment=datetime.fromtimestamp, duration=_duration, counted=counted, mistakes=mistakes
    )
    return environment.get_template("report.html").render(
        days=sorted({*activities.days, *sounds.days}, reverse=True),
        activities=activities,
        sounds=sounds,
        colours={**colours, ABSENCE: "absence"},
        clusters=home.clusters.active(),
        check=check,
        DETAILED_DAYS=DETAILED_DAYS,
        LISTED_EPISODES=LISTED_EPISODES,
    )


def _summary(home: Home, kind: Kind, since_s: float, until_s: float) -> Summary:
    summary = Summary()
    by_day: dict[date, list[Episode]] = defaultdict(list)
    for each in home.episodes.between(kind, since_s, until_s):
        summary.seconds[each.name] += each.duration_s
        summary.times[each.name] += 1
        summary.last_s[each.name] = each.end_s
        summary.starts_by_hour[each.name][time.localtime(each.start_s).tm_hour] += 1
        for day, part in split_by_day([each]):
            by_day[day].append(part)
    for day, episodes in by_day.items():
        totals = daily_totals(episodes)
        summary.days[day] = Day(
            {each.name: each.duration_s for each in totals},
            {each.name: each.episodes for each in totals},
            _outlines(episodes, NARROWEST_MARK[kind]),
            episodes,
        )
    return summary


def _outlines(episodes: Iterable[Episode], narrowest: int) -> dict[str, str]:
    """Draw a day's episodes by the wall clock, to the minute. Those that touch become one mark."""
    marks: dict[str, list[list[int]]] = defaultdict(list)
    for each in episodes:
        # The end is read just before it, since midnight would be the next day's minute 0.
        start, end = (_minute_of_day(at_s) for at_s in (each.start_s, each.end_s - 0.01))
        if (end := max(end, start + narrowest)) == start:
            continue
        if (own := marks[each.name]) and own[-1][0] <= start <= own[-1][1]:
            own[-1][1] = max(own[-1][1], end)
        else:
            own.append([start, end])
    return {name: "".join(f"M{a} 1H{b}" for a, b in own) for name, own in marks.items()}


def _minute_of_day(epoch_s: float) -> int:
    clock = time.localtime(epoch_s)
    return 60 * clock.tm_hour + clock.tm_min + (clock.tm_sec >= 30)


def _duration(seconds: float) -> str:
    if round(seconds) < 60:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02d} min" if hours else f"{minutes} min"
