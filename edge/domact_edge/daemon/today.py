"""Adds up the day so far for the `today` topic, seldom enough for Home Assistant's recorder."""

import math
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from typing import Any

from domact_edge.core.clock import Clock, iso_time
from domact_edge.core.episodes import (
    ACTIVITY,
    SOUND,
    Episode,
    Kind,
    daily_totals,
    day_bounds,
    local_day,
)
from domact_edge.daemon.episode_log import EpisodeLog
from domact_edge.storage.episodes import Episodes
from domact_edge.storage.journal import DAY_S
from domact_edge.tracking.unusual import DAYS, unusual

EVERY_S = 300  # the period of Home Assistant's statistics
SOONEST_S = 60  # after the last message, for something that has not been heard for a while


class Today:
    def __init__(self, episodes: Episodes, log: EpisodeLog, clock: Clock) -> None:
        self._episodes, self._log, self._clock = episodes, log, clock
        self._day, self._bounds = date.min, (0.0, 0.0)
        self._earlier: dict[Kind, dict[str, float]] = {}
        """When each name was last heard before this day."""
        self._past_weeks: list[Episode] | None = None
        self._shown: dict[Kind, dict[str, float]] = {ACTIVITY: {}, SOUND: {}}
        self._sent_s = self._due_s = -math.inf

    @property
    def is_due(self) -> bool:
        now_s, (first_s, last_s) = self._clock.now_s(), self._bounds
        return now_s >= self._due_s or not first_s <= self._clock.epoch_s(now_s) < last_s

    def note_start(self, kind: Kind, name: str) -> None:
        """Bring the next message forward if the last time that it shows for this name is old."""
        if self._epoch_s() - self._shown[kind].get(name, 0) > 2 * EVERY_S:
            self._due_s = min(self._due_s, self._sent_s + SOONEST_S)

    def refresh(self) -> None:
        """Have the next message come now, from history that may have been changed."""
        self._earlier, self._past_weeks, self._due_s = {}, None, -math.inf

    def messages(
        self, activities: Mapping[str, bool], sounds: Collection[str]
    ) -> list[dict[str, Any]]:
        """Return today's payload. After midnight, that which closes yesterday comes first."""
        now_s, payloads = self._epoch_s(), []
        self._sent_s = self._clock.now_s()
        self._due_s = self._sent_s + EVERY_S
        if (day := local_day(now_s)) != self._day:
            if (day - self._day).days == 1:
                payloads.append(self._payload(self._bounds[1], activities, sounds))
            self._day, self._bounds, self._past_weeks = day, day_bounds(day), None
            self._earlier = {kind: dict(self._shown[kind]) for kind in self._shown if payloads}
        return [*payloads, self._payload(now_s, activities, sounds)]

    def _payload(
        self, until_s: float, activities: Mapping[str, bool], sounds: Collection[str]
    ) -> dict[str, Any]:
        return {
            "date": self._day.isoformat(),
            "since": iso_time(self._bounds[0]),
            "activities": self._totals(ACTIVITY, activities, until_s),
            "sounds": self._totals(SOUND, sounds, until_s),
            "unusual": self._unusual(activities, until_s),
        }

    def _unusual(self, activities: Mapping[str, bool], until_s: float) -> list[Any] | None:
        midnight_s = self._bounds[0]
        if self._past_weeks is None:
            self._past_weeks = [
                *self._between(ACTIVITY, midnight_s - (DAYS + 1) * DAY_S, midnight_s)
            ]
        episodes = [*self._past_weeks, *self._between(ACTIVITY, midnight_s, until_s)]
        findings = unusual(episodes, until_s, activities)
        return findings and [{"kind": each.kind, "text": each.text} for each in findings]

    def _totals(self, kind: Kind, names: Collection[str], until_s: float) -> dict[str, Any]:
        if kind not in self._earlier:
            self._earlier[kind] = self._episodes.last_times(kind, self._bounds[0])
        totals = daily_totals(self._between(kind, self._bounds[0], until_s))
        minutes = {each.name: round(each.duration_s / 60, 1) for each in totals}
        last = self._shown[kind] = self._earlier[kind] | {each.name: each.last_s for each in totals}
        return {
            name: {
                "minutes": minutes.get(name, 0.0),
                "last": iso_time(last[name]) if name in last else None,
            }
            for name in names
        }

    def _between(self, kind: Kind, since_s: float, until_s: float) -> Iterator[Episode]:
        return self._episodes.between(kind, since_s, until_s, self._log.unsaved(kind))

    def _epoch_s(self) -> float:
        return self._clock.epoch_s(self._clock.now_s())
