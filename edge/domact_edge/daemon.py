"""The loop: news from a source and requests in, messages out."""

import logging
import secrets
import time
from dataclasses import dataclass
from typing import Any

from domact_edge.audio.sources import Dropped, Fault, Heard, Level, News, Opened, Source
from domact_edge.control.switchboard import Switchboard
from domact_edge.core.clock import iso_time
from domact_edge.events.loose_ends import LooseEnds
from domact_edge.events.publisher import Publisher
from domact_edge.events.tracker import Event, Tracker
from domact_edge.listener import Listener
from domact_edge.supervisor import Supervisor

BUSY_PAUSE_S = 0.05
NO_SIGNAL = "every channel is silent; check the array's firmware, mute switch and capture volume"
MOVED = "sounds no longer come from where they were taught; going by sound alone until they do"

log = logging.getLogger(__name__)


@dataclass
class Health:
    model: str = ""
    runtime: str = ""
    microphone: str = "ok"
    reason: str | None = None
    channels: int = 0
    """How many microphones work."""
    dropped_s: float = 0.0
    window_ms: float | None = None
    array_moved: bool = False
    recording: bool = False
    notice: str | None = None


class Daemon:
    def __init__(
        self,
        source: Source,
        switchboard: Switchboard,
        tracker: Tracker,
        publisher: Publisher,
        supervisor: Supervisor,
    ) -> None:
        self._source, self._clock = source, source.clock
        self._switchboard, self._desk = switchboard, switchboard.desk
        self._tracker, self._publisher = tracker, publisher
        self._home = self._desk.home
        self._listener = Listener(self._home)
        self._health, self._supervisor = Health(), supervisor
        self._loose_ends = LooseEnds(self._home.store)
        self._online = False
        self._stopping = False

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True
        self._source.wake()

    def run(self) -> None:
        self._source.muted = self._desk.muted
        self._tracker.resume_hold(self._desk.occupied_epoch_s)
        try:
            for news in self._source:
                self._step(news)
                # A replay does not outrun discovery, so that it goes as a live day would.
                while self._switchboard.busy and not self._source.live and not self._stopping:
                    time.sleep(BUSY_PAUSE_S)
                    self._step(None)
                if self._stopping:
                    break
        finally:
            self._supervisor.stopping()
            self._switchboard.close()
            if self._online:
                self._publish_events(self._tracker.interrupt("shutdown"))
                self._publish_changes()
                self._publisher.publish("status", "offline")
            self._publisher.close()
            if self._online and self._publisher.delivered:
                self._loose_ends.all_delivered()

    def _step(self, news: News) -> None:
        self._supervisor.feed(self._status())
        if not self._online:
            if news is None and not self._desk.muted:
                return  # a device that never opens should leave no trace at the broker
            self._online, analyser = True, self._home.analyser
            if self._source.live:
                log.info("running %s on %s", analyser.bundle.id, analyser.ran_on)
            self._publisher.announce(list(self._home.activities))
            self._publisher.publish("status", "online")
            for end in self._loose_ends.left_over():
                self._publish_event("activity_ended", end)
        match news:
            case Heard():
                self._hear(news)
            case Level():
                self._publisher.level = news
            case Opened(microphones):
                self._set_microphone("ok", None, microphones)
            case Dropped(seconds):
                self._health.dropped_s = round(self._health.dropped_s + seconds, 2)
            case Fault(reason):
                self._lose_hearing("fault", reason)
        results = self._switchboard.work(self._tracker.cluster)
        if results or not isinstance(news, Level):  # the commonest news changes nothing
            self._follow_the_desk()
            self._publish_changes()
        for result in results:
            self._publisher.publish("result", result)
        if self._publisher.delivered:
            self._loose_ends.all_delivered()

    def _status(self) -> str:
        health = self._health
        hearing = {
            "ok": "listening" if health.channels else "opening the microphone",
            "muted": "muted",
        }
        parts = (
            hearing.get(health.microphone),
            health.reason,
            self._publisher.problem,
            health.notice,
        )
        return "; ".join(filter(None, parts))

    def _hear(self, heard: Heard) -> None:
        started = time.perf_counter()
        reading = self._listener.read(heard)
        self._health.window_ms = round(1000 * (time.perf_counter() - started), 1)
        message = self._listener.window_message(reading, self._time(self._clock.now_s()))
        self._publisher.publish("window", message)
        if reading is None:
            self._lose_hearing("fault", NO_SIGNAL)
            return
        broken = sorted(set(range(len(heard.samples))) - set(reading.channels))
        reason = f"left out microphones {broken}: dead, or far from the others' level"
        self._set_microphone("ok", reason if broken else None, len(reading.channels))
        self._publish_events(self._tracker.update(reading, self._home.activities))
        if self._tracker.occupied_s is not None:
            self._desk.occupied_epoch_s = self._clock.epoch_s(self._tracker.occupied_s)
        self._desk.keep(heard, reading)

    def _follow_the_desk(self) -> None:
        desk, health = self._desk, self._health
        self._source.muted = desk.muted
        if desk.muted and health.microphone != "muted":
            self._lose_hearing("muted", desk.mute_reason)
        elif not desk.muted and health.microphone == "muted":
            self._set_microphone("ok", None, 0)
        if self._tracker.activity not in (None, *self._home.activities):  # it was just forgotten
            self._publish_events(self._tracker.interrupt("changed"))
        if self._home.taught.places.moved and not health.array_moved:
            log.warning(MOVED)
        health.array_moved = self._home.taught.places.moved
        health.model, health.runtime = self._home.analyser.bundle.id, self._home.analyser.ran_on
        health.notice = desk.disk_problem or self._home.notice

    def _lose_hearing(self, condition: str, reason: str | None) -> None:
        self._set_microphone(condition, reason, 0)
        self._publisher.level = None
        self._publish_events(self._tracker.interrupt(condition))

    def _set_microphone(self, condition: str, reason: str | None, channels: int) -> None:
        health = self._health
        if (condition, reason) != (health.microphone, health.reason):
            log.warning("%s", reason or ("muted" if condition == "muted" else "listening again"))
        health.microphone, health.reason, health.channels = condition, reason, channels

    def _publish_events(self, events: list[Event]) -> None:
        for event in events:
            details = event.details
            if event.event_type == "activity_started":
                begun_s = self._desk.age_s() - (self._clock.now_s() - self._tracker.since_s)
                self._loose_ends.start(details["activity"], begun_s)
            elif event.event_type == "activity_ended":
                details = {**details, "id": self._loose_ends.end(details)}
            self._publish_event(event.event_type, details)

    def _publish_event(self, event_type: str, details: dict[str, Any]) -> None:
        head = {"event_type": event_type, "id": secrets.token_hex(16)}
        when = {"time": self._time(self._clock.now_s()), "age_s": 0.0}
        self._publisher.publish("event", {**head, **when, **details})

    def _publish_changes(self) -> None:
        # Home Assistant rejects a state that is not among its options, so a new activity is
        # announced before the state, and a forgotten one is withdrawn after it.
        activities = list(self._home.activities)
        self._publisher.announce(list(dict.fromkeys(self._publisher.announced + activities)))
        names = {cluster.id: cluster.name for cluster in self._home.clusters.active}
        state = {**self._tracker.state(), "cluster_name": names.get(self._tracker.cluster or -1)}
        self._health.recording = self._desk.recording is not None
        self._publisher.publish("state", state)
        self._publisher.publish("health", vars(self._health).copy())
        self._publisher.publish("teaching", self._switchboard.teaching_message())
        self._publisher.announce(activities)

    def _time(self, at_s: float) -> str:
        return iso_time(self._clock.epoch_s(at_s))
