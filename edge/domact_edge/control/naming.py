"""Renames and merges what a home was taught, and changes whether it counts as occupied."""

from collections.abc import Callable

from domact_edge.control.requests import Mark, Rename, Reply
from domact_edge.control.teaching import counts_as
from domact_edge.core.episodes import ACTIVITY, SOUND, Kind
from domact_edge.core.errors import DomactError
from domact_edge.core.names import activity_name, find_name
from domact_edge.pipeline.learner import Learner
from domact_edge.sounds.choices import BUILT_IN
from domact_edge.storage import renaming
from domact_edge.storage.renaming import Renaming


class Naming:
    def __init__(self, learner: Learner, epoch_s: Callable[[], float]) -> None:
        self._learner, self._home, self._epoch_s = learner, learner.home, epoch_s

    def list_names(self) -> Reply:
        sounds = dict.fromkeys([*BUILT_IN, *self._home.state.untaught_sounds, *self._known(SOUND)])
        return Reply("", {ACTIVITY: list(self._known(ACTIVITY)), SOUND: list(sounds)})

    def mark(self, request: Mark) -> Reply:
        kind, name = self._find(request.name)
        self._home.lessons.add(
            name, "mark", self._epoch_s(), request.occupied, is_sound=kind == SOUND
        )
        details = {kind: name, "occupied": request.occupied}
        return Reply(f"marked {name}; {counts_as(request.occupied)}", details)

    def rename(self, request: Rename) -> Reply:
        """Rename or merge. The message leaves out the old name, since the broker retains it."""
        kind, old = self._find(request.old)
        known, labels = self._known(kind), self._learner.labels_or_standard
        if kind == ACTIVITY and find_name(old, labels):
            raise DomactError(
                f"{old} is one of the bundle's own activities, and keeps its name; teach another "
                "activity in its place"
            )
        taken = [name for name in known if name != old]
        new = activity_name(request.new, [*taken, *(BUILT_IN if kind == SOUND else ())], "it")
        if request.merge and new not in taken:
            raise DomactError(f"there is no other {kind} {new} to merge it into; use --rename")
        if not request.merge and new in taken:
            raise DomactError(f"there is already the {kind} {new}; to join the two, use --merge")
        if new == old:
            raise DomactError(f"it is called {old} already; give another name")
        change, occupied = Renaming(kind, old, new), known.get(new) if request.merge else None
        renaming.rename(self._home, change, self._epoch_s(), occupied)
        done = "merged it into" if request.merge else "renamed it to"
        message = f"{done} {new}, with its lessons and history; {counts_as(self._known(kind)[new])}"
        return Reply(message, {"renamed": change._asdict()})

    def _known(self, kind: Kind) -> dict[str, bool]:
        """Return the activities or the taught sounds, with whether each counts as occupied."""
        if kind == SOUND:
            return self._home.sound_lessons.sounds()
        return self._home.lessons.activities(self._learner.labels_or_standard)

    def _find(self, text: str) -> tuple[Kind, str]:
        for kind in (ACTIVITY, SOUND):
            if name := find_name(text, self._known(kind)):
                return kind, name
        raise DomactError(
            f"there is no activity or taught sound {text[:64]}; see `domact-edge teach --list`"
        )
