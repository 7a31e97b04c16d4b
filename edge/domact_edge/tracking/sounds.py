"""Turns detections into sounds with starts and ends."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from domact_edge.core.clock import Clock
from domact_edge.sounds.detection import Detection
from domact_edge.tracking.tracker import Event


@dataclass
class Episode:
    began_s: float
    heard_s: float
    held_until_s: float


class SoundTracker:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.on: dict[str, Episode] = {}
        self._ended_s: dict[str, float] = {}
        self._resumed_s = clock.now_s()

    def update(self, detections: Iterable[Detection], looked_for: Container[str]) -> list[Event]:
        """Start the detected sounds. End those that were looked for, and whose hold is over."""
        now_s, events = self._clock.now_s(), []
        for each in detections:
            if each.sound not in self.on:
                earliest_s = max(self._ended_s.get(each.sound, self._resumed_s), self._resumed_s)
                began_s = max(now_s - each.began_ago_s, earliest_s)
                self.on[each.sound] = Episode(began_s, now_s, now_s)
                details = {"sound": each.sound, "confidence": round(each.confidence, 3)}
                events.append(Event("sound_started", details))
            episode = self.on[each.sound]
            episode.heard_s = now_s
            episode.held_until_s = max(episode.held_until_s, now_s + each.hold_s)
        over = [name for name, each in self.on.items() if each.held_until_s <= now_s]
        return events + self.end([name for name in over if name in looked_for], "changed")

    def end(self, names: Iterable[str], reason: str) -> list[Event]:
        """End some sounds. Each lasted until it was last heard."""
        events = []
        for name in names:
            episode = self.on.pop(name)
            self._ended_s[name] = episode.heard_s
            duration_s = round(episode.heard_s - episode.began_s, 1)
            details = {"sound": name, "duration_s": duration_s, "reason": reason}
            events.append(Event("sound_ended", details))
        return events

    def interrupt(self, reason: str) -> list[Event]:
        """End every sound, and date nothing back to before now."""
        self._resumed_s = self._clock.now_s()
        return self.end(list(self.on), reason)
