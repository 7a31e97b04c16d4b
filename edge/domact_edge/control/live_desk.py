"""The requests that need a running daemon, and what it keeps of each window."""

import logging
import os
import sqlite3
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import soundfile

from domact_edge.audio.format import SAMPLE_RATE_HZ, WINDOW_S
from domact_edge.audio.sources import Heard
from domact_edge.control.desk import Desk, Reply, counted, learned
from domact_edge.core.clock import Clock
from domact_edge.core.errors import DomactError
from domact_edge.core.names import activity_name, folder_name
from domact_edge.home.clusters import MOST_EXEMPLARS
from domact_edge.home.folder import RECORDINGS, UNREADABLE
from domact_edge.home.home import Home
from domact_edge.home.journal import WRITE_EVERY_S, Entry
from domact_edge.listener import Reading
from domact_edge.models.bundle import Bundle

SHORTEST_MINUTES, LONGEST_MINUTES = 0.25, 60  # of a lesson, a recording, and the recent past
# Between exemplars. A named cluster needs its own soon; the others' would only wear the card.
NAMED_EVERY_S, UNNAMED_EVERY_S = 60, 600
JITTER_S = 1.0  # live windows do not arrive exactly a hop apart
MUTE_LOST = "muted, since its saved mute switch is unreadable; run `domact-edge mute --off`"

log = logging.getLogger(__name__)


@dataclass
class Session:
    """A lesson or a recording under way."""

    activity: str
    from_s: float
    until_s: float
    lesson: int = 0
    windows: int = 0

    def covers(self, end_s: float) -> bool:
        return end_s - WINDOW_S >= self.from_s - JITTER_S


class LiveDesk(Desk):
    def __init__(
        self, home: Home, clock: Clock, journal_days: float, hop_s: float = WINDOW_S
    ) -> None:
        super().__init__(home)
        self._overlapping = hop_s < WINDOW_S
        self._clock, self._journal_days = clock, journal_days
        self._age_offset_s = home.store.note("age_s", 0) - clock.now_s()
        self._recent: deque[Entry] = deque(maxlen=int(LONGEST_MINUTES * 60 / (WINDOW_S - JITTER_S)))
        self._kept_s = self._exemplar_s = float("-inf")
        self._written_s = clock.now_s()
        self.muted = home.store.note("mute") is not None
        self.mute_reason = MUTE_LOST if home.store.note("mute") == UNREADABLE else None
        self.occupied_epoch_s: float = home.store.note("occupied_epoch_s", 0)
        self.teaching: Session | None = None
        self.recording: Session | None = None
        self.disk_problem: str | None = None
        self.announcements: list[Reply] = []
        """How sessions ended, for the daemon to publish."""

    def epoch_s(self) -> float:
        return self._clock.epoch_s(self._clock.now_s())

    def age_s(self) -> float:
        return float(self._age_offset_s + self._clock.now_s())

    def keep(self, heard: Heard, reading: Reading) -> None:
        """Of windows that overlap, only every so many are kept."""
        now_s = self._clock.now_s()
        if self._overlapping and now_s - self._kept_s < WINDOW_S - JITTER_S:
            return
        self._kept_s = now_s
        when = self.age_s(), self.epoch_s()
        entry = Entry(
            *when, reading.activity, reading.direction_deg, reading.trace, reading.example.compact()
        )
        self._recent.append(entry)
        self.home.journal.add(entry)
        self._despite_the_disk(lambda: self._learn_from(entry, reading))
        if self.recording and self.recording.covers(now_s):
            self._despite_the_disk(lambda: self._save(heard))

    def tick(self) -> None:
        now_s = self._clock.now_s()
        if self.teaching and now_s >= self.teaching.until_s:
            self._despite_the_disk(lambda: self.announcements.append(self.do_stop_teaching()))
        if self.recording and now_s >= self.recording.until_s:
            self.announcements.append(self.do_stop_recording())
        if now_s - self._written_s >= WRITE_EVERY_S:
            self._despite_the_disk(self.do_sync)

    def close(self) -> None:
        if self.teaching:
            self._despite_the_disk(self.do_stop_teaching)
        self.recording = None
        self._despite_the_disk(self.do_sync)

    def _despite_the_disk(self, write: Callable[[], object]) -> None:
        try:
            write()
        except (sqlite3.Error, OSError, soundfile.SoundFileError) as error:
            if not self.disk_problem:
                log.warning("cannot write the home, and going on without: %s", error)
            self.disk_problem = f"cannot write the home: {error}"

    def _learn_from(self, entry: Entry, reading: Reading) -> None:
        home, now_s = self.home, self._clock.now_s()
        if self.teaching and self.teaching.covers(now_s):
            with self._store.db:
                home.examples.add(entry.example.pack(), lesson=self.teaching.lesson)
            self.teaching.windows += 1
            home.relearn()
        elif reading.typical and self._journal_days:
            cluster = next(each for each in home.clusters.active if each.id == reading.cluster)
            apart_s = UNNAMED_EVERY_S if cluster.lesson is None else NAMED_EVERY_S
            if cluster.exemplars < MOST_EXEMPLARS and now_s - self._exemplar_s >= apart_s:
                self._exemplar_s = now_s
                with self._store.db:
                    home.examples.add(
                        entry.example.pack(), cluster=cluster.id, epoch_s=int(entry.epoch_s)
                    )
                    home.clusters.load()
                if cluster.lesson is not None:
                    home.relearn()

    def _save(self, heard: Heard) -> None:
        assert self.recording is not None
        folder = self._recordings_of(self.recording.activity)
        for each in (folder.parent, folder):
            each.mkdir(0o770, exist_ok=True)
        path = folder / f"{datetime.fromtimestamp(self.epoch_s()):%Y%m%d-%H%M%S}.wav"
        soundfile.write(os.fsencode(path), heard.samples.T.clip(-1, 1), SAMPLE_RATE_HZ, "PCM_24")
        self.recording.windows += 1

    def _recordings_of(self, activity: str) -> Path:
        assert self._store.folder is not None
        return self._store.folder / RECORDINGS / folder_name(activity)

    def _session(self, activity: str, minutes: float) -> Session:
        if self.muted:
            raise DomactError("domact is muted; unmute it first")
        name, now_s = activity_name(activity, self.home.activities), self._clock.now_s()
        return Session(name, now_s, now_s + _seconds(minutes))

    def do_sync(self) -> Reply:
        self._written_s = self._clock.now_s()
        occupied = self.occupied_epoch_s if self._journal_days else 0
        self.home.journal.write(self.age_s(), self._journal_days, occupied_epoch_s=occupied)
        self.disk_problem = None
        if self._store.folder and not self._store.writable:  # the disk has recovered
            self._store.writable, self.home.notice = True, None
        return super().do_sync()

    def do_teach(self, activity: str, minutes: float, occupied: bool | None = None) -> Reply:
        session = self._session(activity, minutes)
        if self.teaching:
            self.announcements.append(self.do_stop_teaching())
        with self._store.db:
            session.lesson, _ = self.home.lessons.begin(activity, "live", self.epoch_s(), occupied)
        self.teaching = session
        self.home.relearn()
        message = f"learning {session.activity} for the next {minutes:g} min"
        return {"message": message, "lesson": session.lesson, "activity": session.activity}

    def do_stop_teaching(self) -> Reply:
        session, self.teaching = self.teaching, None
        if session is None:
            raise DomactError("no lesson is under way")
        if session.windows:
            return learned(session.lesson, session.activity, session.windows)
        self.erase_lessons([session.lesson])
        return {"message": f"heard no whole window of {session.activity}, so learned nothing"}

    def do_teach_recent(self, activity: str, minutes: float, occupied: bool | None = None) -> Reply:
        first_s = self.age_s() - _seconds(minutes) + WINDOW_S / 2
        examples = [entry.example.pack() for entry in self._recent if entry.age_s >= first_s]
        if not examples:
            raise DomactError(f"domact heard nothing in the last {minutes:g} min; teach it live")
        return self.learn(activity, "recent", examples, occupied)

    def do_record(self, activity: str, minutes: float) -> Reply:
        self.recording = session = self._session(activity, minutes)
        folder = self._recordings_of(session.activity)
        return {"message": f"recording the next {minutes:g} min into {folder}"}

    def do_stop_recording(self) -> Reply:
        session, self.recording = self.recording, None
        if session is None:
            raise DomactError("no recording is under way")
        return {"message": f"recorded {counted(session.windows, 'clip')} of {session.activity}"}

    def do_mute(self, muted: bool, lock: bool = False, remote: bool = False) -> Reply:
        if muted:  # even if the disk then refuses to remember it
            self.muted, self.recording = True, None
        reply = super().do_mute(muted, lock, remote)
        self.muted, self.mute_reason = muted, None
        return reply

    def switch_bundle(self, bundle: Bundle, chosen: bool) -> Reply:
        features = self.home.analyser.bundle.manifest.features
        reply = super().switch_bundle(bundle, chosen)
        if bundle.manifest.features != features:
            self._recent.clear()
        return reply

    def erase_lessons(self, lessons: list[int]) -> None:
        if self.teaching and self.teaching.lesson in lessons:
            self.teaching = None
        super().erase_lessons(lessons)

    def do_forget_history(self, first_epoch_s: float, last_epoch_s: float) -> Reply:
        kept = [each for each in self._recent if not first_epoch_s <= each.epoch_s <= last_epoch_s]
        self._recent = deque(kept, self._recent.maxlen)
        return super().do_forget_history(first_epoch_s, last_epoch_s)

    def do_forget_everything(self) -> Reply:
        self._recent.clear()
        self.recording, self.occupied_epoch_s = None, 0
        return super().do_forget_everything()


def _seconds(minutes: Any) -> float:
    if (
        isinstance(minutes, bool)
        or not isinstance(minutes, int | float)
        or not SHORTEST_MINUTES <= minutes <= LONGEST_MINUTES
    ):
        raise DomactError(f"give a time from 15 seconds to {LONGEST_MINUTES} minutes")
    return 60.0 * minutes
