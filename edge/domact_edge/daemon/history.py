"""Keeps what the daemon hears: the last hour in memory, and the rest in few, large writes."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace

from domact_edge.adaptation.clusters import MOST_EXEMPLARS
from domact_edge.adaptation.places import ChannelOrder
from domact_edge.audio.format import WINDOW_S
from domact_edge.control.requests import LONGEST_MINUTES
from domact_edge.core.clock import Clock
from domact_edge.core.episodes import ACTIVITY, Kind
from domact_edge.daemon.episode_log import EpisodeLog
from domact_edge.daemon.example_choice import ExampleChoice
from domact_edge.features.stored import StoredFeatures
from domact_edge.pipeline.listener import Listener, Reading
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.home import Home
from domact_edge.storage.journal import DAY_S, Entry
from domact_edge.storage.layout import StorageError

WRITE_EVERY_S = 300  # an SD card lasts longer with few, large writes
WAITING_ROWS = 400  # while the disk refuses them
# Between exemplars. A named cluster needs its own soon; the others' would only wear the card.
NAMED_EVERY_S, UNNAMED_EVERY_S = 60, 600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recent:
    """A window that can still be taught."""

    entry: Entry
    features: StoredFeatures
    channel_order: ChannelOrder
    vote: int | None
    confidence: float
    decided_by: str

    def packed(self) -> bytes:
        return self.features.pack(self.channel_order.rotation)


class History:
    def __init__(self, home: Home, clock: Clock, keep_days: float, hop_s: float) -> None:
        self._home, self._clock, self._keep_days = home, clock, keep_days
        self._every = math.ceil(WINDOW_S / hop_s - 1e-6)  # windows that overlap are thinned
        self.step_s = self._every * hop_s
        """The time from one kept window to the next."""
        self._age_offset_s = home.state.age_s - clock.now_s()
        self.recent: deque[Recent] = deque(maxlen=math.ceil(LONGEST_MINUTES * 60 / self.step_s))
        self._waiting: deque[tuple[Entry, Recent | None]] = deque(maxlen=WAITING_ROWS)
        self.episodes = EpisodeLog(clock)
        self._choice, self._bundle, self._windows = ExampleChoice(), "", -1
        self._exemplar_s, self._written_s = -math.inf, clock.now_s()
        self.disk_problem: str | None = None

    def age_s(self) -> float:
        return self._age_offset_s + self._clock.now_s()

    def epoch_s(self) -> float:
        return self._clock.epoch_s(self._clock.now_s())

    def keeps_next(self) -> bool:
        """Count a window, and return whether it is one of those that are kept."""
        self._windows += 1
        return self._windows % self._every == 0

    def add_silence(self, activity: str) -> None:
        self._waiting.append((Entry(self.age_s(), self.epoch_s(), self.step_s, activity), None))

    def add(self, reading: Reading, listener: Listener) -> Recent:
        heard = reading.activity, reading.direction_deg, listener.analyser.bundle.id
        entry = Entry(self.age_s(), self.epoch_s(), self.step_s, *heard, reading.outputs)
        recent = Recent(
            entry,
            reading.features.compact(),
            listener.channel_order,
            reading.vote,
            reading.scores[reading.activity],
            reading.decided_by,
        )
        self.recent.append(recent)
        if entry.bundle != self._bundle:
            self._bundle = entry.bundle
            self._choice.forget()
        is_example = self._choice.keeps(reading.outputs, entry.age_s)
        self._waiting.append((entry, recent if is_example else None))
        return recent

    def within(self, since_s: float, until_s: float) -> list[Recent]:
        """Return the windows in memory that lie mostly within a range of Unix time."""
        # They are found by their age, since the calendar may have been put right after them.
        to_middle_s = self.epoch_s() - self.age_s() - WINDOW_S / 2
        return [each for each in self.recent if since_s <= each.entry.age_s + to_middle_s < until_s]

    def offer_exemplar(self, recent: Recent, reading: Reading) -> bool:
        """Store a typical window for its cluster now and then. Return whether it is a lesson's."""
        cluster, entry, examples = reading.own_cluster, recent.entry, self._home.examples
        if (
            not (cluster and reading.typical and self._keep_days)
            or cluster.exemplars >= MOST_EXEMPLARS
        ):
            return False
        if entry.age_s - self._exemplar_s < (NAMED_EVERY_S if cluster.name else UNNAMED_EVERY_S):
            return False
        with self.despite_the_disk():
            if len(examples.of_cluster(cluster.id)) < MOST_EXEMPLARS:
                self._exemplar_s, when = entry.age_s, (entry.age_s, entry.epoch_s)
                examples.add_heard(recent.packed(), entry.activity, *when, cluster.id)
                return cluster.name is not None
        return False

    @property
    def write_is_due(self) -> bool:
        return self._clock.now_s() - self._written_s >= WRITE_EVERY_S

    def write(self, occupied_epoch_s: float, write_more: Callable[[], None]) -> None:
        """Write the rows that wait and the running time, and delete what is too old.

        `write_more` joins the same transaction, which spares the card one.
        """
        home, keeping, self._written_s = self._home, self._keep_days > 0, self._clock.now_s()
        with self.despite_the_disk():
            with self.episodes.writing() if keeping else nullcontext(), home.db.transaction():
                for entry, example in self._waiting if keeping else ():
                    home.journal.add(entry)
                    if example:
                        when = entry.age_s, entry.epoch_s
                        home.examples.add_heard(example.packed(), entry.activity, *when)
                write_more()
                home.state.age_s = self.age_s()
                home.state.occupied_epoch_s = keeping * occupied_epoch_s
                if keeping:
                    self.episodes.write(home.episodes, self._age_offset_s)
                oldest_s = self.age_s() - self._keep_days * DAY_S if keeping else math.inf
                home.journal.prune(oldest_s)
                home.episodes.prune(oldest_s)
            self._waiting.clear()
            self.disk_problem = None

    def forget(self, erasure: Erasure) -> None:
        def stays(entry: Entry) -> bool:
            return not erasure.covers(entry.activity, entry.epoch_s)

        self.recent = deque((each for each in self.recent if stays(each.entry)), self.recent.maxlen)
        self._waiting = deque((each for each in self._waiting if stays(each[0])), WAITING_ROWS)
        self.episodes.forget(erasure)
        self._choice.forget()

    def rename(self, kind: Kind, old: str, new: str) -> None:
        self.episodes.rename(kind, old, new)
        for index, each in enumerate(list(self.recent)):
            if kind == ACTIVITY and each.entry.activity == old:
                self.recent[index] = replace(each, entry=replace(each.entry, activity=new))

    def drop_features(self) -> None:
        """Let go of the features in memory, which a new bundle cannot read."""
        self.recent.clear()
        self._waiting = deque(((entry, None) for entry, _ in self._waiting), WAITING_ROWS)

    @contextmanager
    def despite_the_disk(self) -> Iterator[None]:
        """Note a failed write for `health`, and go on listening."""
        try:
            yield
        except (StorageError, OSError) as error:
            problem = (
                f"cannot write the home: {error}" if isinstance(error, OSError) else str(error)
            )
            if not self.disk_problem:
                log.warning("%s", problem)
            self.disk_problem = problem
