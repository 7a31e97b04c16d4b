"""The requests that a home answers, with or without a daemon around it."""

import base64
import shutil
import sqlite3
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from domact_edge.core.errors import DomactError
from domact_edge.core.names import fold_name
from domact_edge.home import bundles, rescue
from domact_edge.home.bundles import CURRENT, PREVIOUS
from domact_edge.home.clusters import MOST_EXEMPLARS, Found, Profile
from domact_edge.home.folder import OFFERED, RECORDINGS, UNREADABLE
from domact_edge.home.home import Home
from domact_edge.models.bundle import Bundle

Reply = dict[str, Any]
"""Has a `message` for people, and whatever else a program may want."""


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


class Desk:
    """A request is `{"op": NAME, ...}`, and `do_NAME` takes the rest as its arguments."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._store = home.store

    def handle(self, request: dict[str, Any]) -> Reply:
        arguments = dict(request)
        handler: Callable[..., Reply] | None = getattr(self, f"do_{arguments.pop('op')}", None)
        if handler is None:
            raise DomactError("the daemon does not know that request; restart it after an upgrade")
        try:
            reply = handler(**arguments)
            if request["op"].startswith("forget"):  # the backup would still hold it
                rescue.erase_copies(self._store.folder, rescue.BACKUPS)
            return reply
        except (sqlite3.Error, OSError) as error:
            raise DomactError(f"cannot write the home: {error}; check its disk") from error

    def epoch_s(self) -> float:
        return time.time()

    def do_sync(self) -> Reply:
        """After this, the file holds everything, and a reader may open it."""
        return {"message": "", "bundle": self.home.analyser.bundle.id}

    def do_model(self) -> Reply:
        analyser, folder = self.home.analyser, self._store.folder
        current, previous = (bundles.noted_copy(self._store, note) for note in (CURRENT, PREVIOUS))
        return {
            "message": f"{analyser.bundle.id} on {analyser.ran_on}",
            "bundle": analyser.bundle.id,
            "runtime": analyser.runtime,
            "labels": self.home.lessons.labels,
            "copy": current and current.folder,
            "can_revert": bool(folder and previous),
        }

    def do_use_bundle(self) -> Reply:
        """The client has put it in the home, since a sandboxed daemon can read nowhere else."""
        assert self._store.folder is not None
        offered = self._store.folder / OFFERED
        try:
            bundle, starter = Bundle(offered), Bundle()
            is_starter = bundle.manifest == starter.manifest
            return self.switch_bundle(starter if is_starter else bundle, chosen=not is_starter)
        finally:
            shutil.rmtree(offered, ignore_errors=True)

    def do_revert_bundle(self) -> Reply:
        previous = bundles.noted_copy(self._store, PREVIOUS)
        if previous is None or self._store.folder is None:
            raise DomactError(
                "there is no earlier bundle; `model use starter` takes the shipped one"
            )
        bundle = Bundle(self._store.folder / previous.folder) if previous.chosen else Bundle()
        return self.switch_bundle(bundle, previous.chosen)

    def switch_bundle(self, bundle: Bundle, chosen: bool) -> Reply:
        self.do_sync()  # what waits was made by the bundle that now goes
        self.home.switch(bundle, chosen)
        reply = self.do_model()
        return {**reply, "message": f"now running {reply['message']}"}

    def do_lessons(self) -> Reply:
        lessons = [
            {**asdict(lesson), "occupied": self.home.activities[lesson.activity]}
            for lesson in self.home.lessons.all()
        ]
        return {"message": counted(len(lessons), "lesson"), "lessons": lessons}

    def do_learn(self, activity: str, examples: list[str], occupied: bool | None) -> Reply:
        return self.learn(
            activity, "folder", [base64.b64decode(each) for each in examples], occupied
        )

    def learn(self, text: str, kind: str, examples: list[bytes], occupied: bool | None) -> Reply:
        with self._store.db:
            lesson, activity = self.home.lessons.begin(text, kind, self.epoch_s(), occupied)
            for example in examples:
                self.home.examples.add(example, lesson=lesson)
        self.home.relearn()
        return learned(lesson, activity, len(examples))

    def do_adopt(
        self, bundle: str, found: list[dict[str, Any]], exemplars: list[str], count: int | None
    ) -> Reply:
        """`count` is the number of clusters that was asked for, which the nights then keep to."""
        home = self.home
        if bundle != home.examples.bundle:
            raise DomactError("the bundle changed during discovery; run it again")
        with self._store.db:
            self._store.set_note("cluster_count", count)
            for each in exemplars:
                home.examples.add(base64.b64decode(each), age_s=self._store.note("age_s", 0))
            home.clusters.adopt(
                [Found(f["centre"], f["radius"], Profile(**f["profile"])) for f in found]
            )
        home.relearn()
        return {**self.do_clusters(), "message": f"found {counted(len(found), 'cluster')}"}

    def do_clusters(self) -> Reply:
        clusters = [cluster.describe() for cluster in self.home.clusters.active]
        return {"message": counted(len(clusters), "cluster"), "clusters": clusters}

    def do_name(self, cluster: int, name: str, occupied: bool | None = None) -> Reply:
        """An empty name takes the name away."""
        home, db = self.home, self._store.db
        named = next((each for each in home.clusters.active if each.id == cluster), None)
        if named is None:
            ids = ", ".join(str(each.id) for each in home.clusters.active)
            cure = f"it has {ids}" if ids else "discover them first"
            raise DomactError(f"{cluster} is not one of this home's own clusters; {cure}")
        with db:
            lesson, activity = None, None
            if name.strip():
                lesson, activity = home.lessons.begin(name, "cluster", self.epoch_s(), occupied)
            db.execute("UPDATE clusters SET lesson = ? WHERE id = ?", [lesson, cluster])
            if named.lesson is not None:
                home.lessons.erase(named.lesson)
        home.relearn()
        message = f"cluster {cluster} is now {activity or 'unnamed'}"
        if activity and named.exemplars < MOST_EXEMPLARS:
            message += f"; it has {counted(named.exemplars, 'example')} and learns as it hears more"
        return {"message": message, "cluster": cluster, "activity": activity, "lesson": lesson}

    def do_forget_lesson(self, lesson: int | None = None) -> Reply:
        """With no number, the latest."""
        found = [each for each in self.home.lessons.all() if lesson in (None, each.id)]
        if not found:
            raise DomactError("there is no such lesson; see `domact-edge teach --list`")
        self.erase_lessons([found[-1].id])
        return {"message": f"forgot lesson {found[-1].id} ({found[-1].activity})"}

    def do_forget_activity(self, activity: str) -> Reply:
        found = [
            each
            for each in self.home.lessons.all()
            if fold_name(each.activity) == fold_name(activity)
        ]
        if not found:
            raise DomactError(f"{activity} was never taught; see `domact-edge teach --list`")
        name = found[0].activity
        self.do_sync()
        with self._store.db as db:
            if name not in self.home.lessons.labels:
                db.execute("DELETE FROM journal WHERE activity = ?", [name])
                profiled = "json_extract(profile, '$.likeliest_activity') = ?1"
                named = "lesson IN (SELECT id FROM lessons WHERE activity = ?1)"
                db.execute(
                    f"DELETE FROM clusters WHERE {named} OR (lesson IS NULL AND {profiled})", [name]
                )
        self.erase_lessons([each.id for each in found])
        return {"message": f"forgot {name} ({counted(len(found), 'lesson')})"}

    def erase_lessons(self, lessons: list[int]) -> None:
        with self._store.db:
            for lesson in lessons:
                self.home.lessons.erase(lesson)
        self.home.relearn()

    def do_forget_history(self, first_epoch_s: float, last_epoch_s: float) -> Reply:
        self.do_sync()
        with self._store.db:
            windows = self.home.journal.erase(first_epoch_s, last_epoch_s)
        self.home.relearn()
        return {"message": f"forgot {counted(windows, 'window')} of history"}

    def do_forget_everything(self) -> Reply:
        """All but the node's id, its mute switch, and the counters that keep ids from reuse."""
        self.do_sync()
        self.erase_lessons([lesson.id for lesson in self.home.lessons.all()])
        with self._store.db as db:
            for table in ("examples", "journal", "clusters"):
                db.execute(f"DELETE FROM {table}")
            self._store.set_note("occupied_epoch_s", 0)
        db.execute("VACUUM")
        rescue.erase_copies(self._store.folder, rescue.DAMAGED)
        if self._store.folder and (self._store.folder / RECORDINGS).exists():
            shutil.rmtree(self._store.folder / RECORDINGS)
        self.home.relearn()
        return {"message": "forgot all lessons, clusters, history and recordings"}

    def do_mute(self, muted: bool, lock: bool = False, remote: bool = False) -> Reply:
        locked = self._store.note("mute") in ("locked", UNREADABLE)  # which may have been a lock
        if locked and remote and not muted:
            raise DomactError("the mute is locked; on the box itself, run `domact-edge mute --off`")
        state = ("locked" if lock or locked else "muted") if muted else None
        with self._store.db:
            self._store.set_note("mute", state)
        return {
            "message": {"locked": "muted and locked", "muted": "muted", None: "listening"}[state]
        }


def learned(lesson: int, activity: str, windows: int) -> Reply:
    message = f"lesson {lesson}: learned {activity} from {counted(windows, 'window')}"
    return {"message": message, "lesson": lesson, "activity": activity, "windows": windows}
