"""Runs what lasts for some minutes: a live lesson of an activity or a sound, and a recording."""

import math
from collections import deque
from dataclasses import dataclass

from domact_edge.audio.format import WINDOW_S
from domact_edge.control.requests import Reply, StartLesson, StartRecording, StartSoundLesson, Timed
from domact_edge.control.teaching import counts_as, learned
from domact_edge.core.clock import Clock
from domact_edge.core.errors import DomactError
from domact_edge.core.names import activity_name, counted
from domact_edge.core.ndarrays import Floats
from domact_edge.daemon.history import History, Recent
from domact_edge.pipeline.learner import Learner
from domact_edge.sounds.bands import Excerpt, RecentSound
from domact_edge.sounds.choices import BUILT_IN
from domact_edge.storage.layout import StorageError

JITTER_S = 1.0  # live windows do not arrive exactly a hop apart


@dataclass
class Session:
    activity: str
    from_s: float
    until_s: float
    lesson: int = 0
    windows: int = 0

    def covers(self, end_s: float) -> bool:
        """Return whether the window that ends then began within the session."""
        return end_s - WINDOW_S >= self.from_s - JITTER_S

    def is_over(self, now_s: float) -> bool:
        """Return whether its time is up. One with no window yet waits for that under way."""
        return now_s >= self.until_s + (0 if self.windows else WINDOW_S + JITTER_S)


@dataclass
class SoundSession(Session):
    """A lesson whose `activity` is the name of a sound."""

    heard_s: float = 0
    """How much sound the stream had given when it began."""

    def covers(self, end_s: float) -> bool:
        return False

    def is_over(self, now_s: float) -> bool:
        return now_s >= self.until_s


class Sessions:
    def __init__(
        self, learner: Learner, history: History, recent: RecentSound, clock: Clock
    ) -> None:
        self._recent = recent
        self._learner = learner
        self._home = learner.home
        self._history = history
        self._clock = clock
        self.lesson: Session | None = None
        self.recording: Session | None = None
        self.finished: list[Reply] = []
        """How sessions ended by themselves, for the daemon to publish."""
        self.sounds_to_learn: deque[tuple[int, Excerpt]] = deque()
        """The lessons of sounds that are over, each with what it heard, for the worker."""

    def start_lesson(self, request: StartLesson) -> Reply:
        lessons = self._home.lessons
        session = self._session(
            lessons.checked_name(request.activity, self._learner.labels), request
        )
        session.lesson = lessons.add(
            session.activity, "live", self._history.epoch_s(), request.occupied
        )
        self.finish_lesson()
        self.lesson = session
        message = f"learning {session.activity} for the next {request.minutes:g} min"
        occupied = request.occupied
        if occupied is None:
            occupied = lessons.activities(self._learner.labels).get(session.activity, True)
        details = {"lesson": session.lesson, "activity": session.activity, "occupied": occupied}
        return Reply(f"{message}; {counts_as(occupied)}", details)

    def start_sound_lesson(self, request: StartSoundLesson) -> Reply:
        name = self._home.sound_lessons.checked_name(request.sound, BUILT_IN)
        lesson = self._home.lessons.add(
            name, "live", self._history.epoch_s(), request.occupied, is_sound=True
        )
        self.finish_lesson()
        now_s, heard_s = self._clock.now_s(), self._recent.heard_s
        self.lesson = SoundSession(name, now_s, now_s + 60 * request.minutes, lesson, 0, heard_s)
        message = f"learning the sound {name} for the next {request.minutes:g} min"
        advice = "make it three times, or let it go on"
        return Reply(f"{message}; {advice}", {"lesson": lesson, "sound": name})

    def stop_lesson(self) -> Reply | None:
        """End the lesson. That of a sound has no reply yet, and waits in `sounds_to_learn`."""
        session, self.lesson = self.lesson, None
        if session is None:
            raise DomactError("no lesson is under way")
        if isinstance(session, SoundSession):
            excerpt = self._recent.last(self._recent.heard_s - session.heard_s)
            self.sounds_to_learn.append((session.lesson, excerpt))
            return None
        if session.windows:
            return learned(self._learner, session.lesson, session.activity, session.windows)
        return Reply(f"heard no whole window of {session.activity}, so learned nothing")

    def finish_lesson(self) -> None:
        if self.lesson and (reply := self.stop_lesson()):
            self.finished.append(reply)

    def teach(self, recent: Recent) -> bool:
        """Store a window in the lesson under way, and return whether there was one to take it."""
        if self.lesson and self.lesson.covers(self._clock.now_s()):
            with self._history.despite_the_disk():
                self._home.examples.add_to_lesson(recent.packed(), self.lesson.lesson)
                self.lesson.windows += 1
                return True
        return False

    def start_recording(self, request: StartRecording) -> Reply:
        recordings = self._home.recordings
        known = self._home.lessons.activities(self._learner.labels)
        assert recordings is not None  # only the socket in a home's folder carries this request
        recordings.require_room()
        self.recording = self._session(activity_name(request.activity, known), request)
        folder = f"{recordings.folder_of(self.recording.activity)}".encode(errors="surrogateescape")
        return Reply(
            f"recording the next {request.minutes:g} min into {folder.decode(errors='replace')}"
        )

    def stop_recording(self) -> Reply:
        session, self.recording = self.recording, None
        if session is None:
            raise DomactError("no recording is under way")
        return Reply(f"recorded {counted(session.windows, 'clip')} of {session.activity}")

    def record(self, samples: Floats) -> None:
        session, recordings = self.recording, self._home.recordings
        if session and recordings and session.covers(self._clock.now_s()):
            try:
                recordings.save(session.activity, self._history.epoch_s(), samples)
                session.windows += 1
            except StorageError as error:
                self.finished.append(Reply(f"{self.stop_recording().message}; {error}", ok=False))

    def tick(self) -> None:
        now_s = self._clock.now_s()
        if self.lesson and self.lesson.is_over(now_s):
            self.finish_lesson()
        if self.recording and self.recording.is_over(now_s):
            self.finished.append(self.stop_recording())

    def _session(self, activity: str, request: Timed) -> Session:
        if 60 * request.minutes < (step_s := self._history.step_s) and step_s > 2 * WINDOW_S:
            raise DomactError(
                f"domact hears one window every {step_s:g} s, and might hear none in that time; "
                f"give at least {counted(math.ceil(step_s / 60), 'minute')}, or lower `hop`"
            )
        now_s = self._clock.now_s()
        return Session(activity, now_s, now_s + max(60 * request.minutes, step_s))
