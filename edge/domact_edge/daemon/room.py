"""Follows one room: takes each window to the tracker, the history and the broker."""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from domact_edge.adaptation.loudspeakers import Loudspeakers
from domact_edge.adaptation.places import Arrangement, ChannelOrder
from domact_edge.audio.blocks import Block
from domact_edge.audio.channels import no_signal
from domact_edge.audio.sources import Heard
from domact_edge.core.clock import Clock, iso_time
from domact_edge.core.episodes import ACTIVITY, SOUND, Kind
from domact_edge.core.names import Names
from domact_edge.daemon.hearing import Hearing
from domact_edge.daemon.history import History
from domact_edge.daemon.pending_events import PendingEnds
from domact_edge.daemon.sessions import Sessions
from domact_edge.daemon.today import Today
from domact_edge.mqtt.publisher import Publisher
from domact_edge.pipeline.learner import Learner
from domact_edge.pipeline.listener import Listener, Reading
from domact_edge.sounds.choices import Choices
from domact_edge.sounds.lessons import TaughtSound
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.renaming import Renaming
from domact_edge.tracking.tracker import Answer, Event

MOVED = "sounds no longer come from where they were taught; going by sound alone until they do"

log = logging.getLogger(__name__)


@dataclass
class Health:
    model: str = ""
    runtime: str = ""
    sound_model: bool = False
    microphone: str = "ok"
    reason: str | None = None
    channels: int = 0
    """How many microphones work."""
    dropped_s: float = 0.0
    window_ms: float | None = None
    array_moved: bool = False
    recording: bool = False
    notice: str | None = None


@dataclass(frozen=True)
class RoomSettings:
    hop_s: float
    hold_s: float
    journal_days: float
    sounds: Choices | None = None


class Room:
    def __init__(
        self,
        learner: Learner,
        listener: Listener,
        clock: Clock,
        settings: RoomSettings,
        publisher: Publisher,
    ) -> None:
        self._clock, self._hop_s, self.publisher = clock, settings.hop_s, publisher
        self.listener, self.notice = listener, learner.notice()
        self.history = History(learner.home, clock, settings.journal_days, settings.hop_s)
        self.today = Today(learner.home.episodes, self.history.episodes, clock)
        self.sounds = learner.sound_listener(clock, settings.sounds)
        self.taught_sounds = learner.taught_sounds()
        self.sessions = Sessions(learner, self.history, self.sounds.recent, clock)
        self.hearing = Hearing(listener, self.sounds, clock, settings.hop_s, settings.hold_s)
        self.tracker = self.hearing.tracker
        self.tracker.occupancy.resume(learner.home.state.occupied_epoch_s)
        self.pending_ends = PendingEnds(learner.home.state)
        self.health = Health()
        self.last_block: Block | None = None
        self.firmware: str | None = None
        self.needs_fitting = False
        """Whether a lesson has gained a window since the adaptation was fitted."""

    def go_online(self) -> None:
        self.publisher.announce(self.names())
        self.publisher.publish("status", "online")
        for kind, end in self.pending_ends.left_over():
            self._publish_event(f"{kind}_ended", end)

    def opened(self, microphones: int, firmware: str | None) -> None:
        self.firmware = firmware
        self.listener.channel_order = ChannelOrder()
        self.set_microphone("ok", None, microphones)

    def hear_block(self, block: Block) -> bool:
        """Take the latest second, and return whether a state may have changed."""
        self.last_block = block
        if (events := self.hearing.block(block)) is not None:
            self._publish_events(events)
        return events is not None

    def hear(self, heard: Heard) -> None:
        window = self.hearing.window(heard)
        answer, shown_ms = window.answer, self.health.window_ms
        if not (shown_ms and shown_ms / 2 < window.took_ms < 2 * shown_ms):
            self.health.window_ms = window.took_ms  # or `health` would be sent with every window
        message = self.listener.window_message(answer, self._now())
        self.publisher.publish("window", message | {"sounds": self.sounds.pop_heard()})
        if answer is None:
            self.lose_hearing("fault", no_signal(heard.profile))
            return
        channels = range(len(heard.samples))
        working = answer.channels if isinstance(answer, Reading) else channels
        broken = sorted(set(channels) - set(working))
        reason = f"left out microphones {broken}: dead, or far from the others' level"
        self.set_microphone("ok", reason if broken else None, len(working))
        self._publish_events(window.events)
        if self.history.keeps_next():
            self._keep(heard, answer)

    def settle_channel_order(self) -> None:
        """Take the channels as they are now for the order of the lesson that is being stored."""
        self.listener.arrangement = Arrangement(self.listener.channel_order.settle())

    def lose_hearing(self, condition: str, reason: str | None) -> None:
        self.set_microphone(condition, reason, 0)
        self.last_block = None
        self.interrupt(condition)

    def interrupt(self, reason: str) -> None:
        self._publish_events(self.hearing.interrupt(reason))

    def take_sounds(self, network_sounds: Sequence[str], taught: list[TaughtSound]) -> None:
        """Listen for these sounds from now on, and end those that are gone."""
        self.taught_sounds = taught
        self._publish_events(self.sounds.replace(network_sounds, taught))

    def set_microphone(self, condition: str, reason: str | None, channels: int) -> None:
        health = self.health
        if reason != health.reason and (reason or condition == "ok"):
            log.warning("%s", reason or "listening again")
        health.microphone, health.reason, health.channels = condition, reason, channels

    def write_history(self) -> None:
        self.history.write(self.tracker.occupancy.epoch_s or 0, self.pending_ends.write)

    def forget(self, erasure: Erasure) -> None:
        """Drop from memory what has been erased from the home."""
        tracker, recording = self.tracker, self.sessions.recording
        since_epoch_s = self._clock.epoch_s(max(tracker.since_s, 0))
        if erasure.covers(tracker.activity, since_epoch_s):
            self._end_activity()
        if erasure.covers(epoch_s=tracker.occupancy.epoch_s):
            tracker.occupancy.epoch_s = None
        if recording and erasure.covers(recording.activity):
            self.sessions.recording = None
        if erasure.span or erasure.everything:
            self.listener.loudspeakers = Loudspeakers()
            self.sounds.recent.clear()
            self.sessions.sounds_to_learn.clear()
        for holder in (self.history, self.pending_ends, self.publisher):
            holder.forget(erasure)

    def rename(self, renaming: Renaming) -> None:
        """Change in memory a name that has been changed in the home."""
        kind, old, new = renaming
        names = self.names()
        if old in (names.taught_sounds if kind == SOUND else names.activities):
            return  # a merge was undone, and what has been heard since keeps its name
        if kind == ACTIVITY and self.tracker.activity == old:
            self._end_activity()
        self.history.rename(kind, old, new)
        for session in filter(None, (self.sessions.lesson, self.sessions.recording)):
            if session.activity == old:
                session.activity = new

    def publish_changes(self, teaching: dict[str, Any]) -> None:
        listener, health, publisher = self.listener, self.health, self.publisher
        names = self.names()
        if self.tracker.activity not in (None, *names.activities):  # it was just forgotten
            self._end_activity()
        if listener.array_moved and not health.array_moved:
            log.warning(MOVED)
        health.array_moved, health.recording = listener.array_moved, bool(self.sessions.recording)
        health.model, health.runtime = listener.analyser.bundle.id, listener.analyser.ran_on
        health.sound_model = listener.analyser.sound_model is not None
        health.notice = self.history.disk_problem or self.notice
        # Home Assistant rejects a state that is not among its options, so a new activity is
        # announced before the state, and a forgotten one is withdrawn after it.
        if names != publisher.announced:
            publisher.announce(publisher.announced.together_with(names))
            self.today.refresh()
        cluster_name = listener.adaptation.cluster_names.get(self.tracker.cluster or -1)
        publisher.publish("state", {**self.tracker.state(), "cluster_name": cluster_name})
        publisher.publish("sounds", self.sounds.state())
        publisher.publish("health", vars(health).copy())
        publisher.publish("teaching", teaching)
        publisher.announce(names)

    def publish_today_if_due(self) -> None:
        if self.today.is_due:
            self.publish_today()

    def publish_today(self) -> None:
        with self.history.despite_the_disk():
            for each in self.today.messages(self.listener.adaptation.activities, self.sounds.names):
                self.publisher.publish("today", each)

    def names(self) -> Names:
        taught = tuple(each.name for each in self.taught_sounds)
        return Names(tuple(self.listener.adaptation.activities), tuple(self.sounds.names), taught)

    def _end_activity(self) -> None:
        self._publish_events(self.tracker.interrupt("changed"))

    def _keep(self, heard: Heard, answer: Answer) -> None:
        if not isinstance(answer, Reading):
            self.history.add_silence(answer.activity)
            return
        recent = self.history.add(answer, self.listener)
        if self.sessions.lesson:
            self.settle_channel_order()
        self.needs_fitting |= self.sessions.teach(recent) or self.history.offer_exemplar(
            recent, answer
        )
        self.sessions.record(heard.samples)

    def _publish_events(self, events: list[Event]) -> None:
        for event in events:
            details = event.details
            kind = SOUND if SOUND in details else ACTIVITY
            if event.event_type == f"{kind}_started":
                self._note_start(kind, details[kind])
            elif event.event_type == f"{kind}_ended":
                self.history.episodes.end(kind, details[kind], details["duration_s"])
                details = {**details, "id": self.pending_ends.end(kind, details[kind], details)}
            self._publish_event(event.event_type, details)

    def _note_start(self, kind: Kind, name: str) -> None:
        now_s = self._clock.now_s()
        began_s = self.sounds.since_s().get(name, now_s) if kind == SOUND else self.tracker.since_s
        self.history.episodes.start(kind, name, began_s)
        self.pending_ends.start(kind, name, self.history.age_s() - (now_s - began_s))
        self.today.note_start(kind, name)

    def _publish_event(self, event_type: str, details: dict[str, Any]) -> None:
        head = {"event_type": event_type, "id": secrets.token_hex(16), "time": self._now()}
        self.publisher.publish("event", {**head, "age_s": 0.0, **details})

    def _now(self) -> str:
        return iso_time(self.history.epoch_s())
