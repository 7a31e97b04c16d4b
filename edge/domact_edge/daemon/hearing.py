"""Takes a stream's windows and blocks through the models and the trackers."""

import time
from dataclasses import dataclass

from domact_edge.audio.blocks import Block
from domact_edge.audio.gate import GateDetector
from domact_edge.audio.sources import Heard
from domact_edge.core.activities import ABSENCE
from domact_edge.core.clock import Clock
from domact_edge.pipeline.listener import Listener
from domact_edge.tracking.tracker import Answer, Event, Tracker


@dataclass(frozen=True)
class HeardWindow:
    answer: Answer | None
    """It is None if no microphone gives a signal."""
    events: list[Event]
    took_ms: float


class Hearing:
    """Holds all that one stream believes. It publishes and stores nothing."""

    def __init__(self, listener: Listener, clock: Clock, hop_s: float, hold_s: float) -> None:
        self.listener, self.tracker = listener, Tracker(clock, hop_s, hold_s)
        self._gate = GateDetector(hop_s)

    def window(self, heard: Heard) -> HeardWindow:
        started, activities = time.perf_counter(), self.listener.adaptation.activities
        answer: Answer | None = self.listener.read(heard)
        took_ms = round(1000 * (time.perf_counter() - started), 1)
        # The first sound after digital silence is as likely a click as an activity.
        after_silence = self._gate.update(heard.samples)
        if answer is None and self._gate.is_gated and ABSENCE in activities:
            answer = Answer({name: float(name == ABSENCE) for name in activities}, None)
        events = self.tracker.update(answer, activities, doubtful=after_silence) if answer else []
        return HeardWindow(answer, events, took_ms)

    def block(self, block: Block) -> list[Event] | None:
        """Take the latest second. Return None if no state can have changed."""
        return None

    def interrupt(self, reason: str) -> list[Event]:
        """End whatever is going on."""
        return self.tracker.interrupt(reason)
