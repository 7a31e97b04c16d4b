"""Answers the requests that need only a home. The daemon and the command line both call it."""

import time
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path
from typing import Any

from domact_edge.adaptation.clusters import MOST_EXEMPLARS
from domact_edge.control import requests
from domact_edge.control.naming import Naming
from domact_edge.control.requests import Reply, Request
from domact_edge.control.teaching import Teaching, counts_as
from domact_edge.core.errors import DomactError
from domact_edge.core.names import counted
from domact_edge.models.bundle import Bundle
from domact_edge.pipeline.learner import Learner
from domact_edge.sounds.lessons import SoundLesson
from domact_edge.storage import erasing, renaming, state
from domact_edge.storage.erasure import Erasure

NO_SUCH_LESSON = "there is no such lesson; see `domact-edge teach --list`"
MUTE_MESSAGES = {"locked": "muted and locked", "muted": "muted", None: "listening"}


class Handlers:
    def __init__(self, learner: Learner, epoch_s: Callable[[], float] = time.time) -> None:
        self._learner, self._home, self._epoch_s = learner, learner.home, epoch_s
        self.teaching = Teaching(learner, epoch_s)
        self._naming = Naming(learner, epoch_s)

    def handle(self, request: Request) -> Reply:
        home = self._home
        match request:
            case requests.ShowModel():
                return self._show_model()
            case requests.UseBundle(folder) if home.folder:
                return self._switch(Bundle(home.folder / Path(folder)))
            case requests.RevertBundle():
                return self._revert()
            case requests.ListLessons():
                return self._list_lessons()
            case requests.Learn(activity, bundle, examples, occupied, step):
                self._require_bundle(bundle)
                return self.teaching.learn(activity, "folder", examples, occupied, step)
            case requests.LearnSound(sound, content, summary, occupied):
                lesson_of_it = SoundLesson(content, summary)
                return self.teaching.learn_sound(sound, "folder", lesson_of_it, occupied)
            case requests.TeachRecent() | requests.TeachSpan():
                home.bundles.adopt(self._learner.bundle)
                return self.teaching.learn_span(request)
            case requests.ListNames():
                return self._naming.list_names()
            case requests.Rename():
                return self._naming.rename(request)
            case requests.Mark():
                return self._naming.mark(request)
            case requests.ListClusters():
                return self._list_clusters("")
            case requests.AdoptClusters():
                return self._adopt(request)
            case requests.NameCluster(cluster, name, occupied):
                return self._name(cluster, name, occupied)
            case requests.Undo():
                return self._undo()
            case requests.ForgetLesson(lesson):
                return self._forget_lessons(home.lessons.with_earlier_names(lesson))
            case requests.Forget(erasure):
                return self._forget(erasure)
            case requests.Mute():
                return self.save_mute(next_mute(home.state.mute, request))
        raise DomactError("only a running daemon can do that; start `domact-edge run`")

    def save_mute(self, mute: state.Mute) -> Reply:
        def save() -> None:
            self._home.state.mute = mute

        self._home.db.even_if_full(save)
        return Reply(MUTE_MESSAGES[mute])

    def _require_bundle(self, bundle: str) -> None:
        """Check that a client's features are of the bundle in use, and record that bundle."""
        if bundle != self._learner.bundle.id:
            raise DomactError("the home's bundle has just changed; run the command again")
        self._home.bundles.adopt(self._learner.bundle)

    def _show_model(self, prefix: str = "") -> Reply:
        analyser, labels, home = self._learner.analyser, self._learner.labels, self._home
        details = {
            "bundle": analyser.bundle.id,
            "runtime": analyser.runtime,
            "labels": list(home.lessons.activities(labels))[: len(labels)],
            "copy": home.state.bundles.current,
            "sound_model": analyser.sound_model is not None,
            "can_revert": home.state.bundles.previous is not None,
        }
        beside = ", with the sound model" if analyser.sound_model else ""
        return Reply(f"{prefix}{analyser.bundle.id} on {analyser.ran_on}{beside}", details)

    def _switch(self, bundle: Bundle) -> Reply:
        self._learner.switch(bundle)
        self._learner.fill_cache()
        return self._show_model("now running ")

    def _revert(self) -> Reply:
        if (previous := self._home.state.bundles.previous) is None:
            raise DomactError(
                "there is no earlier bundle; `model use starter` takes the shipped one"
            )
        return self._switch(self._home.bundles.chosen(previous))

    def _list_lessons(self) -> Reply:
        occupied = self._home.lessons.activities(self._learner.labels_or_standard)
        lessons: list[dict[str, Any]] = [
            {"id": each.id, "activity": each.activity, "kind": each.kind, "epoch_s": each.epoch_s}
            | {"windows": len(each.examples), "occupied": occupied.get(each.activity, True)}
            for each in self._home.lessons.all()
        ]
        sounds = self._home.sound_lessons.sounds()
        lessons += [
            {"id": each.id, "activity": None, "sound": each.sound, "kind": each.kind}
            | {"epoch_s": each.epoch_s, "windows": None, "occupied": sounds[each.sound]}
            for each in self._home.sound_lessons.all()
        ]
        lessons.sort(key=itemgetter("id"))
        return Reply(counted(len(lessons), "lesson"), {"lessons": lessons})

    def _list_clusters(self, message: str) -> Reply:
        clusters = [cluster.describe() for cluster in self._home.clusters.active()]
        return Reply(message or counted(len(clusters), "cluster"), {"clusters": clusters})

    def _adopt(self, request: requests.AdoptClusters) -> Reply:
        home = self._home
        if request.erasures != home.state.erasures:
            raise DomactError("history was erased during discovery; run it again")
        self._require_bundle(request.bundle)
        self._learner.fill_cache()  # so that no model runs within the transaction
        with home.db.transaction():
            home.state.cluster_count = request.count
            for activity, features in request.examples:
                home.examples.add_heard(features, activity, home.state.age_s)
            self._learner.replace_clusters(request.found)
        self._learner.gather_exemplars()
        return self._list_clusters(f"found {counted(len(request.found), 'cluster')}")

    def _name(self, cluster: int, text: str, occupied: bool | None) -> Reply:
        home, clusters = self._home, {each.id: each for each in self._home.clusters.active()}
        if cluster not in clusters:
            cure = f"it has {', '.join(map(str, clusters))}" if clusters else "discover them first"
            raise DomactError(f"{cluster} is not one of this home's own clusters; {cure}")
        labels = self._learner.labels_or_standard
        name = text.strip() and home.lessons.checked_name(text, labels)
        with home.db.transaction():
            lesson = home.lessons.add(name, "cluster", self._epoch_s(), occupied, cluster)
            erasing.delete_expired(home)
        message = f"cluster {cluster} is now {name or 'unnamed'}"
        if name:
            message += f"; {counts_as(home.lessons.activities(labels)[name])}"
        if name and (exemplars := clusters[cluster].exemplars) < MOST_EXEMPLARS:
            message += f"; it has {counted(exemplars, 'example')} and learns as it hears more"
        details = {"cluster": cluster, "activity": name or None, "lesson": lesson if name else None}
        return Reply(message, details)

    def _undo(self) -> Reply:
        home, ids = self._home, self._home.lessons.last_step()
        kind = home.lessons.kind_of(ids[0]) if ids else None
        if kind not in ("mark", "rename"):
            return self._forget_lessons(ids)
        reverse = renaming.take_back(home, ids[0])
        erasing.erase_lessons(home, ids)
        if reverse is None:
            return Reply("took back the last change of what counts as occupied")
        return Reply(f"gave {reverse.new} its name back", {"renamed": reverse._asdict()})

    def _forget_lessons(self, ids: list[int]) -> Reply:
        """Erase lessons. The message names no activity, since the broker retains it."""
        if not ids:
            raise DomactError(NO_SUCH_LESSON)
        gone = {each.id: each.activity for each in self._home.lessons.all() if each.id in ids}
        sounds = {each.id: each.sound for each in self._home.sound_lessons.all() if each.id in ids}
        erasing.erase_lessons(self._home, ids)
        message = f"forgot lesson {', '.join(map(str, gone | sounds))}"
        nothing = f"took back step {ids[-1]}, which had taught nothing; the lessons before it stay"
        details = {"activities": list(gone.values()), "sounds": list(sounds.values())}
        return Reply(message if gone or sounds else nothing, details)

    def _forget(self, erasure: Erasure) -> Reply:
        erased = erasing.erase(self._home, erasure, self._learner.labels_or_standard)
        history = f"{counted(erased.windows, 'window')} of history"
        if erasure.activity is not None:
            parts = counted(erased.lessons, "lesson"), history, counted(erased.clips, "clip")
            return Reply(f"forgot {erasure.activity} ({', '.join(parts)})")
        if erasure.sound is not None:
            return Reply(
                f"forgot {erasure.sound} ({counted(erased.lessons, 'lesson')}, its history)"
            )
        if erasure.span:
            return Reply(f"forgot {history}")
        message = "forgot all lessons, clusters, history and recordings"
        recordings = self._home.recordings
        if recordings and recordings.folder.exists():
            message += f"; {recordings.folder} stays, with files that domact did not make"
        return Reply(message)


def next_mute(now: state.Mute, request: requests.Mute) -> state.Mute:
    """Return the state of the switch after a request."""
    locked = now in ("locked", "unreadable")  # which may have been a lock
    if locked and request.remote and not request.muted:
        raise DomactError("the mute is locked; on the box itself, run `domact-edge mute --off`")
    return ("locked" if request.lock or locked else "muted") if request.muted else None
