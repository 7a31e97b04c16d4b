"""The real daemon in this process, fed unbroken sound as blocks and windows."""

from domact_edge.audio.blocks import Segmenter
from domact_edge.audio.sources import event_of
from stepped import Stepped


class Streamed(Stepped):
    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self._segmenter = Segmenter(16_000, 1, self.hop_s)

    def stream(self, sound):
        """`sound` is one microphone's samples. While it is muted, only the time passes."""
        for segment in self._segmenter.segments(sound.astype("f4").reshape(-1, 1)):
            self.clock.elapsed_s = segment.end_s
            self.step(None if self.handlers.mute else event_of(segment, None))
        return self

    def events(self, sound):
        return [each for each in self.on("event") if each.get("sound") == sound]
