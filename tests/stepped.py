"""The real daemon in this process, fed one window at a time on a replay's clock."""

import time

from domact_edge.adaptation import discovery
from domact_edge.audio.sources import Heard, Opened
from domact_edge.control import requests
from domact_edge.core.clock import ReplayClock
from domact_edge.daemon.room import RoomSettings
from domact_edge.daemon.sd_notify import Notifier
from domact_edge.daemon.service import ServiceSettings, assemble
from domact_edge.mqtt.broker import parse_broker
from domact_edge.mqtt.identity import names_from
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home
from rig import wait_until

MIDNIGHT_S = time.mktime((2026, 5, 4, 0, 0, 0, 0, 0, -1))


class Source:
    muted = False

    def __init__(self, start_epoch_s, live):
        self.clock, self.live = ReplayClock(start_epoch_s), live

    def wake(self):
        pass


class Stepped:
    def __init__(
        self, folder, url="off", hop_s=10, keep_days=30, start_epoch_s=MIDNIGHT_S, live=False
    ):
        self.home, self.hop_s = Home(folder, writable=True), hop_s
        self.learner, source = Learner(self.home), Source(start_epoch_s, live)
        names = names_from("a", None, "homeassistant")
        settings = ServiceSettings(RoomSettings(hop_s, 600, keep_days), parse_broker(url), names)
        self.daemon, self.handlers = assemble(source, self.learner, settings, Notifier())
        self.clock, self.room, self.messages = source.clock, self.daemon._room, []
        self.room.publisher._console = self.messages.append
        self.step(Opened(4))

    def step(self, event=None):
        self.daemon.step(event)
        while self.daemon.dispatcher.busy:
            time.sleep(0.001)
            self.daemon.step(None)

    def play(self, sound, profile=None):
        """`sound` is (frames, microphones), a whole number of windows."""
        for window in sound.astype("f4").reshape(-1, 160_000, sound.shape[1]):
            self.clock.elapsed_s += self.hop_s
            self.step(Heard(window.T.copy(), profile))
        return self

    def ask(self, request, ok=True):
        replies = []
        self.daemon.dispatcher.submit(request, replies.append)
        self.step()
        assert ok in (None, replies[0].ok), replies[0].message
        return replies[0]

    def on(self, kind):
        return [message.payload for message in self.messages if message.kind == kind]

    def lessons(self):
        return self.ask(requests.ListLessons()).details["lessons"]

    def close(self):
        self.daemon.close()
        self.home.close()

    def crash(self):
        """Stop as a power cut would: nothing more is written or published."""
        if outlet := self.room.publisher.outlet:
            wait_until(lambda: outlet.delivered)
            outlet.close()
        self.home.close()


def discovered(learner, count):
    """The request with which `discover` would hand in the clusters of the journal."""
    bundle, erasures = learner.bundle.id, learner.home.state.erasures
    found = discovery.discover(learner.home.journal.sample(bundle), count)
    return requests.AdoptClusters(bundle, erasures, found, [], count)


def stored_bytes(folder):
    """Every file's path and content."""
    files = [file for file in folder.rglob("*") if file.is_file()]
    return b"".join(bytes(file.relative_to(folder)) + file.read_bytes() for file in files)
