"""The loop: news from a source in, messages out."""

import logging
import time
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from domact_edge.audio.sources import Dropped, Fault, Heard, Opened, Source
from domact_edge.clock import iso_time
from domact_edge.events.messages import Message, Outlet
from domact_edge.events.tracker import Event, Tracker
from domact_edge.listener import Listener, window_message

NO_SIGNAL = "every channel is silent; check the array's firmware, mute switch and capture volume"

log = logging.getLogger(__name__)


@dataclass
class Health:
    model: str
    microphone: str = "ok"
    reason: str | None = None
    channels: int = 0
    """How many microphones work."""
    dropped_s: float = 0.0
    window_ms: float | None = None


class Daemon:
    def __init__(
        self, source: Source, listener: Listener, tracker: Tracker, outlets: Sequence[Outlet]
    ) -> None:
        self._source, self._clock = source, source.clock
        self._listener, self._tracker, self._outlets = listener, tracker, outlets
        self._health = Health(listener.analyser.bundle.id)
        self._retained: dict[str, dict[str, Any]] = {}
        self._online = False
        self._stopping = False

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def run(self) -> None:
        try:
            for news in self._source:
                if news is not None:
                    self._take(news)
                if self._stopping:
                    break
        finally:
            if self._online:
                self._publish_events(self._tracker.interrupt("shutdown"))
                self._publish_changes()
                self._publish("status", "offline")
            for outlet in self._outlets:
                outlet.close()

    def _take(self, news: Heard | Opened | Dropped | Fault) -> None:
        if not self._online:
            self._online = True
            self._publish("status", "online")
        match news:
            case Heard():
                self._hear(news)
            case Opened(microphones):
                self._set_microphone("ok", None, microphones)
            case Dropped(seconds):
                self._health.dropped_s = round(self._health.dropped_s + seconds, 2)
            case Fault(reason):
                self._lose_hearing(reason)
        self._publish_changes()

    def _hear(self, heard: Heard) -> None:
        started = time.perf_counter()
        reading = self._listener.read(heard)
        self._health.window_ms = round(1000 * (time.perf_counter() - started), 1)
        self._publish("window", window_message(reading, self._time(self._clock.now_s())))
        if reading is None:
            self._lose_hearing(NO_SIGNAL)
            return
        broken = sorted(set(range(len(heard.samples))) - set(reading.channels))
        reason = f"left out microphones {broken}: dead, or far from the others' level"
        self._set_microphone("ok", reason if broken else None, len(reading.channels))
        self._publish_events(self._tracker.update(reading))

    def _lose_hearing(self, reason: str) -> None:
        self._set_microphone("fault", reason, 0)
        self._publish_events(self._tracker.interrupt("fault"))

    def _set_microphone(self, condition: str, reason: str | None, channels: int) -> None:
        health = self._health
        if (condition, reason) != (health.microphone, health.reason):
            log.warning("%s", reason or "the microphones work again")
        health.microphone, health.reason, health.channels = condition, reason, channels

    def _publish_events(self, events: list[Event]) -> None:
        for event in events:
            head = {"event_type": event.event_type, "id": uuid.uuid4().hex}
            age_s = round(self._clock.now_s() - event.at_s, 1)
            self._publish(
                "event", {**head, "time": self._time(event.at_s), "age_s": age_s, **event.details}
            )

    def _publish_changes(self) -> None:
        for topic, payload in (("state", self._tracker.state()), ("health", asdict(self._health))):
            if payload != self._retained.get(topic):
                self._retained[topic] = payload
                self._publish(topic, payload)

    def _publish(self, topic: str, payload: dict[str, Any] | str) -> None:
        for outlet in self._outlets:
            outlet.publish(Message(topic, payload))

    def _time(self, at_s: float) -> str:
        return iso_time(self._clock.epoch_s(at_s))
