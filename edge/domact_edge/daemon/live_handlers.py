"""Answers requests in a running daemon, and keeps what it holds in memory in step with the home."""

from collections.abc import Callable
from typing import Any

from domact_edge.audio.channels import working_channels
from domact_edge.control import requests
from domact_edge.control.handlers import Handlers, next_mute
from domact_edge.control.requests import Reply, Request
from domact_edge.control.teaching import span_of
from domact_edge.core.episodes import SOUND
from domact_edge.core.errors import DomactError
from domact_edge.core.names import name_key
from domact_edge.daemon.discovery import Discoverer
from domact_edge.daemon.dispatcher import Command, SlowJob
from domact_edge.daemon.room import Room
from domact_edge.mqtt.commands import TeachingForm, to_request
from domact_edge.pipeline.learner import Learner
from domact_edge.sounds.lessons import learn_sound
from domact_edge.storage.bundles import copy_name
from domact_edge.storage.erasure import Erasure
from domact_edge.storage.layout import StorageError
from domact_edge.storage.renaming import Renaming

SHOWN_S = 600  # `watch` shows so much of the past


class LiveHandlers:
    def __init__(self, learner: Learner, room: Room) -> None:
        self._learner, self._home, self._room = learner, learner.home, room
        self._handlers = Handlers(learner, room.history.epoch_s)
        self.discoverer = Discoverer(learner, room.history)
        self.mute, self._mute_is_saved = self._home.state.mute, True
        self._form = TeachingForm()
        self.last_result = ""
        self._history_may_change = False

    def answer(self, asked: Request | Command) -> Reply | SlowJob | None:
        """Answer on the loop's thread, or return the job that will."""
        room, sessions = self._room, self._room.sessions
        match asked:
            case Command(name, payload):
                request = to_request(name, payload, self._form, room.names(), room.tracker.cluster)
                return self.answer(request) if request else Reply("")
            case requests.Snapshot():
                return Reply("", self.snapshot())
            case requests.Sync():
                return self._sync()
            case requests.Mute():
                return self._set_mute(asked)
            case (
                requests.StartLesson() | requests.StartSoundLesson() | requests.StartRecording()
            ) if self.mute:
                raise DomactError("domact is muted; unmute it first")
            case requests.StartLesson():
                reply = sessions.start_lesson(asked)
                room.settle_channel_order()
                return reply
            case requests.StopLesson():
                return sessions.stop_lesson() or self.learning_a_sound(latest=True)
            case requests.StartSoundLesson():
                return sessions.start_sound_lesson(asked)
            case requests.TeachRecentSound():
                return self._teach_recent_sound(asked)
            case requests.TeachRecent() | requests.TeachSpan():
                return self._teach_span(asked)
            case requests.StartRecording():
                return sessions.start_recording(asked)
            case requests.StopRecording():
                return sessions.stop_recording()
            case requests.Discover(clusters):
                self.discoverer.start(clusters)
                return Reply("discovering")
            case _ if asked.reads_only:
                return self._handlers.handle(asked)
        if isinstance(asked, requests.UseBundle | requests.RevertBundle):
            sessions.finish_lesson()  # its next window might have other features
        self._before_changing_history()
        erasure = asked.erasure if isinstance(asked, requests.Forget) else None
        return self.fitting(lambda: self._handlers.handle(asked), asked.erases, erasure)

    def fitting(
        self,
        change: Callable[[], Reply | None] = lambda: None,
        exclusive: bool = False,
        erasure: Erasure | None = None,
    ) -> SlowJob:
        """Return a job that changes the home and fits it anew, even if the change fails."""
        learner, room = self._learner, self._room
        room.needs_fitting = False

        def run() -> Callable[[], Reply | None]:
            try:
                reply = change()
            except DomactError as error:
                reply = Reply(str(error), ok=False)
            analyser, adaptation, notice = learner.analyser, learner.fit(), learner.notice()
            taught_sounds = learner.taught_sounds()

            def finish() -> Reply | None:
                if not analyser.extract.config.reads_features_of(
                    room.listener.analyser.extract.config
                ):
                    room.history.drop_features()
                room.listener.analyser, room.listener.adaptation = analyser, adaptation
                room.notice, lesson = notice, room.sessions.lesson
                if lesson and not self._home.lessons.exists(lesson.lesson):
                    room.sessions.lesson = None
                room.take_sounds(analyser.bundle.manifest.sounds, taught_sounds)
                self._follow_the_history(reply, erasure)
                return reply

            return finish

        return SlowJob(run, exclusive)

    def learning_a_sound(self, latest: bool = False) -> SlowJob:
        """Return the job that learns a live lesson of a sound, once that is over."""
        waiting = self._room.sessions.sounds_to_learn
        lesson, excerpt = waiting.pop() if latest else waiting.popleft()
        teaching = self._handlers.teaching
        return self.fitting(lambda: teaching.fill_sound_lesson(lesson, learn_sound([excerpt])))

    def save_what_is_due(self) -> None:
        if self._room.history.write_is_due:
            self._room.write_history()
            self.save_mute()

    def save_mute(self) -> None:
        """Try again to save a mute that the disk refused."""
        if not self._mute_is_saved:
            with self._room.history.despite_the_disk():
                self._mute_is_saved = bool(self._handlers.save_mute(self.mute))

    def snapshot(self) -> dict[str, Any]:
        """Return what `watch` and `doctor` show."""
        level, publisher = self._room.last_block, self._room.publisher
        levels = level.by_channel_dbfs() if level else []
        history = self._room.history
        return {
            "level_dbfs": max(levels, default=None),
            "channels_dbfs": levels,
            "working_channels": working_channels(level.samples) if level else [],
            "firmware": self._room.firmware,
            "has_broker": publisher.outlet is not None,
            "prefix": publisher.identity.prefix,
            "broker_problem": publisher.problem,
            "recent": [
                {"epoch_s": each.entry.epoch_s, "activity": each.entry.activity}
                | {"confidence": round(each.confidence, 3), "decided_by": each.decided_by}
                for each in list(history.recent)  # the live view asks from another thread
                if each.entry.age_s > history.age_s() - SHOWN_S
            ],
            **publisher.latest,
        }

    def teaching_message(self) -> dict[str, Any]:
        form, lesson = self._form, self._room.sessions.lesson
        activities = self._room.listener.adaptation.activities
        usual = activities.get(form.activity or "", True)
        if form.sound:
            usual = any(
                each.occupied for each in self._room.taught_sounds if each.name == form.sound
            )
        return {
            **{key: value for key, value in vars(form).items() if key != "doubted"},
            "occupied": usual if form.occupied is None else form.occupied,
            "known": form.activity in activities,
            "learning": lesson and lesson.activity,
            "windows": lesson and lesson.windows,
            "result": self.last_result,
        }

    def _sync(self) -> Reply:
        self._room.write_history()
        analyser = self._room.listener.analyser
        copy = copy_name(analyser.bundle)  # others may not be allowed to read the original
        is_kept = copy == self._home.state.bundles.current
        bundle = copy if is_kept else str(analyser.bundle.folder.absolute())
        sound_model = self._learner.sound_model_setting
        return Reply(
            "", {"bundle": bundle, "runtime": analyser.runtime, "sound_model": sound_model}
        )

    def _set_mute(self, request: requests.Mute) -> Reply:
        mute = next_mute(self.mute, request)
        if mute:  # even if the disk then refuses to remember it
            self.mute, self._mute_is_saved, self._room.sessions.recording = mute, False, None
        try:
            reply = self._handlers.save_mute(mute)
        except StorageError as error:
            raise StorageError(f"muted only until a restart: {error}" if mute else error) from error
        self.mute, self._mute_is_saved = mute, True
        return reply

    def _teach_span(self, request: requests.TeachRecent | requests.TeachSpan) -> SlowJob:
        """Teach from the windows in memory, and from the journal for the time before them."""
        history = self._room.history
        windows = history.within(*span_of(request, history.epoch_s()))
        for each in windows:
            if name_key(each.entry.activity) != name_key(request.activity):
                each.channel_order.votes[each.vote] -= 1  # it was taken for something else
        for each in windows:
            each.channel_order.settle()
        if windows:
            self._room.settle_channel_order()
        self._before_changing_history()
        return self.fitting(
            lambda: self._handlers.teaching.learn_span(
                request, [(each.entry.epoch_s, each.packed()) for each in windows]
            )
        )

    def _follow_the_history(self, reply: Reply | None, erasure: Erasure | None) -> None:
        """Bring what is in memory into line with what a job has corrected, renamed or erased."""
        room, form = self._room, self._form
        if self._history_may_change:
            self._history_may_change = False
            room.today.refresh()
        if reply and (renamed := reply.details.get("renamed")):
            room.rename(Renaming(**renamed))
            self._form = TeachingForm(minutes=form.minutes)
        if erasure:
            room.forget(erasure)
            form.doubted = None
            if erasure.covers(form.activity) or erasure.covers(form.sound, kind=SOUND):
                self._form = TeachingForm()

    def _before_changing_history(self) -> None:
        self._room.write_history()
        self._history_may_change = True

    def _teach_recent_sound(self, request: requests.TeachRecentSound) -> SlowJob:
        teaching = self._handlers.teaching
        excerpt = self._room.sounds.recent.last(60 * request.minutes)
        return self.fitting(
            lambda: teaching.learn_sound(
                request.sound, "recent", learn_sound([excerpt]), request.occupied
            )
        )
