"""Takes a stream's windows and blocks through the models and the trackers."""

import time
from dataclasses import dataclass

from domact_edge.audio.blocks import Block
from domact_edge.audio.channels import working_channels
from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_S
from domact_edge.audio.gate import GateDetector
from domact_edge.audio.sources import Heard
from domact_edge.core.activities import ABSENCE
from domact_edge.core.clock import Clock
from domact_edge.core.ndarrays import Floats
from domact_edge.features.spectrogram import Spectrogram
from domact_edge.pipeline.listener import Listener, Look
from domact_edge.pipeline.onsets import Onsets
from domact_edge.pipeline.sound_listener import MADE_BY_PEOPLE, SoundListener
from domact_edge.tracking.tracker import Answer, Event, Tracker, nobody

HINTED_ABOVE = 0.25  # a sound with such a score is worth another look
EMPTY_AFTER_S = 2.5  # the first second of a door can sound like the fridge


@dataclass(frozen=True)
class HeardWindow:
    answer: Answer | None
    """It is None if no microphone gives a signal."""
    events: list[Event]
    took_ms: float


class Hearing:
    """Holds all that one stream believes. It publishes and stores nothing."""

    def __init__(
        self, listener: Listener, sounds: SoundListener, clock: Clock, hop_s: float, hold_s: float
    ) -> None:
        self.listener, self.sounds, self.tracker = listener, sounds, Tracker(clock, hop_s, hold_s)
        self._gate, self._spectrogram, self._onsets = GateDetector(hop_s), Spectrogram(), Onsets()
        self._channel: int | None = None
        """The working microphone that sounds and onsets are heard through."""

    def window(self, heard: Heard) -> HeardWindow:
        started, activities = time.perf_counter(), self.listener.adaptation.activities
        reading = self.listener.read(heard)
        took_ms = round(1000 * (time.perf_counter() - started), 1)
        # The first sound after digital silence is as likely a click as an activity.
        after_silence = self._gate.update(heard.samples)
        answer: Answer | None = reading
        if reading is None and self._gate.is_gated and ABSENCE in activities:
            answer = nobody(activities)
        if answer is None:
            return HeardWindow(None, [], took_ms)
        if reading and self._channel not in reading.channels:
            self._channel = reading.channels[0]
        events = self.tracker.update(answer, activities, doubtful=after_silence)
        events += self._note_people(self.sounds.take(reading.sounds if reading else {}, WINDOW_S))
        return HeardWindow(answer, events, took_ms)

    def block(self, block: Block) -> list[Event] | None:
        """Take the latest second. Return None if no state can have changed."""
        if self._channel is None or self._channel >= len(block.samples):
            self._channel = next(iter(working_channels(block.samples)), None)
        if self._channel is None:
            return None
        power = self._spectrogram.push(samples := block.samples[self._channel])
        events = self.sounds.hear(samples, power)
        since_onset = self._onsets.push(block, power)
        if since_onset is not None:
            events += self._look(since_onset)
        if events or (since_onset is not None and self.tracker.activity):
            return self._note_people(events)
        return None

    def interrupt(self, reason: str) -> list[Event]:
        """End whatever is going on."""
        self._spectrogram, self._onsets, self._channel = Spectrogram(), Onsets(), None
        return self.tracker.interrupt(reason) + self.sounds.interrupt(reason)

    def _look(self, samples: Floats) -> list[Event]:
        heard_s = samples.shape[1] / SAMPLE_RATE_HZ
        if (look := self.listener.look(samples, self.tracker.is_empty)) is None:
            self._onsets.settle()
            return []
        events = self.tracker.look(look, self.listener.adaptation.activities, heard_s)
        # A short look can take a cat for talk, which would end an empty room.
        doubted = MADE_BY_PEOPLE if self.tracker.is_empty else set()
        sounds = {name: score for name, score in look.sounds.items() if name not in doubted}
        events += self.sounds.take(sounds, heard_s)
        if self._leaves_no_doubt(look, heard_s):
            self._onsets.settle()
        return events

    def _leaves_no_doubt(self, look: Look, heard_s: float) -> bool:
        on = self.sounds.state()
        if any(on.get(name) is False and s > HINTED_ABOVE for name, s in look.sounds.items()):
            return False
        agrees = self.tracker.activity in (None, look.activity)
        return agrees and (heard_s > EMPTY_AFTER_S or not self.tracker.is_empty)

    def _note_people(self, events: list[Event]) -> list[Event]:
        """Keep the room occupied while a sound is on that a person makes. Return the events."""
        if self.sounds.means_occupied:
            self.tracker.occupancy.hear_someone(unnamed=True)
        return events
