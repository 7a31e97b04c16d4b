"""Stores whole lessons, and says what was learned."""

from collections.abc import Callable, Sequence

from domact_edge.audio.format import WINDOW_S
from domact_edge.control.requests import Reply, TeachRecent, TeachSpan
from domact_edge.core.errors import DomactError
from domact_edge.core.names import counted
from domact_edge.pipeline.from_journal import add_to_lesson
from domact_edge.pipeline.learner import Learner
from domact_edge.pipeline.sound_listener import NEVER_REPLACED
from domact_edge.sounds.choices import BUILT_IN
from domact_edge.sounds.lessons import SoundLesson
from domact_edge.storage.lessons import Kind

MOST_WINDOWS_A_SPAN = 360


class Teaching:
    def __init__(self, learner: Learner, epoch_s: Callable[[], float]) -> None:
        self._learner, self._home, self._epoch_s = learner, learner.home, epoch_s

    def learn(
        self,
        text: str,
        kind: Kind,
        examples: list[bytes],
        occupied: bool | None,
        step: int | None = None,
    ) -> Reply:
        """Store a lesson of an activity from its windows' features."""
        home, activity = self._home, self._home.lessons.checked_name(text, self._learner.labels)
        with home.db.transaction():
            lesson = home.lessons.add(activity, kind, self._epoch_s(), occupied, step=step)
            for features in examples:
                home.examples.add_to_lesson(features, lesson)
        self._learner.fill_cache()
        return learned(self._learner, lesson, activity, len(examples))

    def learn_span(
        self,
        request: TeachRecent | TeachSpan,
        remembered: Sequence[tuple[float, bytes]] = (),
    ) -> Reply:
        """Store a lesson from a span of the past, and correct its history.

        `remembered` are its latest windows, which a daemon holds: their ends and their features.
        """
        home, learner, now_s = self._home, self._learner, self._epoch_s()
        activity = home.lessons.checked_name(request.activity, learner.labels)
        since_s, until_s = span_of(request, now_s)
        stored_until_s = min(until_s, remembered[0][0] - WINDOW_S) if remembered else until_s
        entries = home.journal.windows(since_s, stored_until_s, MOST_WINDOWS_A_SPAN)
        if not (entries or remembered):
            raise DomactError(
                "domact heard nothing then, or no longer holds it; see `domact-edge history`"
            )
        kind: Kind = "span" if isinstance(request, TeachSpan) else "recent"
        with home.db.transaction():
            lesson = home.lessons.add(activity, kind, now_s, request.occupied)
            add_to_lesson(home.anchors, lesson, entries)
            for _, features in remembered:
                home.examples.add_to_lesson(features, lesson)
            corrected_s = home.episodes.correct(since_s, until_s, activity, lesson)
        usable = learner.count_usable(lesson)
        reply = learned(learner, lesson, activity, usable)
        message = f"{reply.message}; corrected {corrected_s / 60:.1f} min of history"
        if lost := len(entries) + len(remembered) - usable:
            message += f"; {counted(lost, 'window')} from an earlier bundle could not be used"
        return Reply(message, reply.details | {"corrected_s": round(corrected_s, 1)})

    def learn_sound(
        self, text: str, kind: Kind, sound: SoundLesson, occupied: bool | None
    ) -> Reply:
        home = self._home
        name = home.sound_lessons.checked_name(text, BUILT_IN)
        with home.db.transaction():
            lesson = home.lessons.add(name, kind, self._epoch_s(), occupied, is_sound=True)
            return self.fill_sound_lesson(lesson, sound)

    def fill_sound_lesson(self, lesson: int, sound: SoundLesson) -> Reply:
        """Store what was learned in a lesson that has its step already."""
        lessons = self._home.sound_lessons
        lessons.fill(lesson, sound.content)
        if not (name := next((each.sound for each in lessons.all() if each.id == lesson), None)):
            raise DomactError(f"lesson {lesson} was taken back before it was learned")
        occupied = lessons.sounds()[name]
        message = f"lesson {lesson}: learned {name} as {sound.summary}; {counts_as(occupied)}"
        if name in BUILT_IN:
            role = "is heard beside" if name in NEVER_REPLACED else "takes the place of"
            message += f", and {role} the built-in sound"
        return Reply(message, {"lesson": lesson, "sound": name, "occupied": occupied})


def span_of(request: TeachRecent | TeachSpan, now_s: float) -> tuple[float, float]:
    """Return the range of Unix time that a request is about."""
    if isinstance(request, TeachSpan):
        return request.since_s, request.until_s
    return now_s - 60 * request.minutes, now_s


def counts_as(occupied: bool) -> str:
    return "it counts as occupied" if occupied else "it does not count as occupied"


def learned(learner: Learner, lesson: int, activity: str, windows: int) -> Reply:
    occupied = learner.home.lessons.activities(learner.labels).get(activity, True)
    message = f"lesson {lesson}: learned {activity} from {counted(windows, 'window')}"
    details = {"lesson": lesson, "activity": activity, "windows": windows, "occupied": occupied}
    return Reply(f"{message}; {counts_as(occupied)}", details)
