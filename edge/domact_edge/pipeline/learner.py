"""Joins a home to a bundle: loads the models when first needed, and fits the adaptation."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from domact_edge.adaptation.clusters import MOST_EXEMPLARS, Cluster, NearestCluster, match
from domact_edge.adaptation.fitted import Adaptation
from domact_edge.adaptation.profiles import Found
from domact_edge.adaptation.second_opinion import SecondOpinion, without_sound_model
from domact_edge.core.activities import ACTIVITIES
from domact_edge.core.clock import Clock
from domact_edge.core.errors import DomactError
from domact_edge.core.sampling import spread
from domact_edge.models.analyser import Analyser
from domact_edge.models.bundle import Bundle, named_bundle
from domact_edge.models.outputs import ModelOutputs
from domact_edge.models.runtimes.interface import AUTO
from domact_edge.models.sound_model import CLASSES, SoundModel
from domact_edge.pipeline.from_journal import outputs_under
from domact_edge.pipeline.listener import Listener
from domact_edge.pipeline.sound_listener import SoundListener
from domact_edge.sounds.choices import Choices
from domact_edge.sounds.lessons import TaughtSound
from domact_edge.storage.bundles import Selection
from domact_edge.storage.home import Home
from domact_edge.storage.layout import ENGINES, StorageError
from domact_edge.storage.lessons import Lesson
from domact_edge.storage.sound_model import find_sound_model

USED_AN_ACTIVITY, USED_IN_ALL = 120, 1_200  # fitting takes the cube of the number used

log = logging.getLogger(__name__)


class Learner:
    def __init__(
        self,
        home: Home,
        model: Path | None = None,
        runtime: str = AUTO,
        sound_model: str | None = None,
    ) -> None:
        """Take the settings that choose the bundle, the runtime and the sound model."""
        self.home, self._model, self._runtime = home, model, runtime
        self._sound_model_file = find_sound_model(sound_model, home.folder)
        self._sound_model_is_named = sound_model is not None
        self._sound_model_problem: str | None = None

    @cached_property
    def selection(self) -> Selection:
        named = Bundle(named_bundle(self._model)).verify() if self._model else None
        return self.home.bundles.select(named)

    @property
    def bundle(self) -> Bundle:
        return self.selection.bundle

    @property
    def labels(self) -> list[str]:
        return self.bundle.manifest.labels

    @property
    def labels_or_standard(self) -> list[str]:
        """The labels for listing and forgetting, which must work even if the bundle is broken."""
        with suppress(DomactError):
            return self.labels
        return list(ACTIVITIES)

    @cached_property
    def analyser(self) -> Analyser:
        return self._load(self.bundle)

    @cached_property
    def sound_model(self) -> SoundModel | None:
        """The sound model, if there is one. A fetched one that is damaged stops nothing."""
        try:
            return SoundModel.read(self._sound_model_file) if self._sound_model_file else None
        except DomactError as error:
            if self._sound_model_is_named:
                raise
            log.warning("going on without the sound model: %s", error)
            self._sound_model_problem = str(error)
            return None

    @property
    def sound_model_setting(self) -> str:
        """The setting that gives another learner the same sound model."""
        file = self._sound_model_file
        return str(file.absolute()) if file and self.sound_model else "off"

    def notice(self) -> str | None:
        """Return what the user should know about how the home and its bundle were opened."""
        if not self.selection.blocked:
            return self.selection.problem or self.home.notice or self._sound_model_problem
        taught = dict.fromkeys(lesson.activity for lesson in self.home.lessons.all())
        return f"{self.selection.problem}: {', '.join(taught) or 'nothing'}"

    def switch(self, bundle: Bundle) -> None:
        """Make a bundle the home's lasting choice. Nothing changes unless it loads."""
        if self._model:
            raise DomactError(
                f"the settings name the bundle {self._model}; remove `model` from them, and restart"
            )
        if objection := self.home.bundles.objection_to(bundle.verify()):
            raise DomactError(objection)
        analyser = self._load(bundle)
        self.home.bundles.adopt(bundle, choose=True)
        self.selection, self.analyser = Selection(bundle), analyser

    def listener(self) -> Listener:
        return Listener(self.analyser, self.fit())

    def taught_sounds(self) -> list[TaughtSound]:
        lessons = self.home.sound_lessons.all()
        return [
            TaughtSound(name, occupied, tuple(e.content for e in lessons if e.sound == name))
            for name, occupied in self.home.sound_lessons.sounds().items()
        ]

    def sound_listener(self, clock: Clock, choices: Choices | None = None) -> SoundListener:
        network_sounds = self.bundle.manifest.sounds
        return SoundListener(clock, network_sounds, self.sound_model, self.taught_sounds(), choices)

    def fit(self) -> Adaptation:
        activities = self.home.lessons.activities(self.labels)
        lessons: dict[str, list[ModelOutputs]] = {}
        for lesson, outputs in self.lesson_outputs():
            # The daemon's loop may have stored a new activity's first window since that was read.
            if lesson.activity in activities:
                lessons.setdefault(lesson.activity, []).extend(outputs)
        return Adaptation(
            activities,
            lessons,
            [each for each in self._placed() if each.active],
            self._second_opinion(),
        )

    def lesson_outputs(self) -> list[tuple[Lesson, list[ModelOutputs]]]:
        """Return the lessons to fit on, each with its share of the windows, in order of time."""
        by_activity: dict[str, list[Lesson]] = {}
        for lesson in self.home.lessons.all():
            if lesson.examples:
                by_activity.setdefault(lesson.activity, []).append(lesson)
        most = min(USED_AN_ACTIVITY, USED_IN_ALL // max(len(by_activity), 1))
        chosen = [
            (lesson, spread(lesson.examples, max(most // len(some), 1)))
            for some in by_activity.values()
            for lesson in some[-most:]
        ]
        outputs = self._outputs(id_ for _, ids in chosen for id_ in ids)
        return [(each, [outputs[id_] for id_ in ids if id_ in outputs]) for each, ids in chosen]

    def count_usable(self, lesson: int) -> int:
        """Return how many of a lesson's windows this bundle can learn from, and cache them."""
        return len(self._outputs(self.home.examples.of_lesson(lesson)))

    def fill_cache(self) -> None:
        """Store this bundle's outputs for the lessons and clusters, which a reader cannot do."""
        self.lesson_outputs()
        self._placed()

    def replace_clusters(self, found: Sequence[Found]) -> None:
        """Save what discovery found. A cluster that is found again keeps its id."""
        self.home.clusters.replace_all(self.bundle.id, found, match(self._placed(), found))

    def gather_exemplars(self) -> None:
        """Give the journal's examples to their clusters, newest first, while there is room."""
        home, clusters = self.home, [each for each in self._placed() if each.active]
        room = {each.id: MOST_EXEMPLARS - each.exemplars for each in clusters}
        nearest, candidates = NearestCluster(clusters), home.examples.of_cluster(None)[::-1]
        outputs = self._outputs(candidates)
        with home.db.transaction():
            for id_, each in outputs.items():
                if (cluster := nearest(each)[0]) and room[cluster.id] > 0:
                    room[cluster.id] -= 1
                    home.examples.give_to_cluster(id_, cluster.id)

    def _load(self, bundle: Bundle) -> Analyser:
        folder = self.home.folder if self.home.writable else None
        return Analyser(bundle, self._runtime, folder and folder / ENGINES, self.sound_model)

    def _second_opinion(self) -> Callable[[ModelOutputs], ModelOutputs]:
        model = self.sound_model
        return SecondOpinion(self.labels, model.class_names) if model else without_sound_model

    def _placed(self) -> list[Cluster]:
        """Return the clusters that have a centre under this bundle, or exemplars to find one by."""
        placed, bundle = [], self.bundle.id
        for cluster in self.home.clusters.all():
            if cluster.bundle != bundle:
                if not (exemplars := self._outputs(self.home.examples.of_cluster(cluster.id))):
                    continue  # its row stays as it is, in case the old bundle returns
                cluster = cluster.placed_by([*exemplars.values()], bundle)
                with suppress(StorageError):  # a reader works it out each time
                    found = Found(cluster.centre.tolist(), cluster.radius, cluster.profile)
                    self.home.clusters.save(cluster.id, bundle, found)
            placed.append(cluster)
        return placed

    def _outputs(self, ids: Iterable[int]) -> dict[int, ModelOutputs]:
        """Return this bundle's outputs for some examples, from the cache or else the models."""
        examples, bundle, second_opinion = (
            self.home.examples,
            self.bundle.id,
            self._second_opinion(),
        )
        outputs, made, from_journal = dict[int, ModelOutputs](), {}, {}
        for id_ in (ids := list(ids)):
            if window := self.home.anchors.window(id_):
                from_journal[id_] = window
            if cached := examples.cached_outputs(id_, bundle):
                outputs[id_] = cached
            elif not window and (features := examples.features(id_)):
                made[id_] = self.analyser.outputs(features)[0].pack()
        carried = outputs_under(
            bundle,
            lambda features: second_opinion(self.analyser.outputs(features)[0]),
            {id_: window for id_, window in from_journal.items() if id_ not in outputs},
            self.home.anchors,
        )
        if made := made | {id_: each.pack() for id_, each in carried.items()}:
            outputs |= {id_: ModelOutputs.unpack(packed) for id_, packed in made.items()}
            with suppress(StorageError):
                examples.cache_outputs(made, bundle)
        return {
            id_: (self._with_fitting_classes if id_ in from_journal else second_opinion)(
                outputs[id_]
            )
            for id_ in ids
            if id_ in outputs
        }

    def _with_fitting_classes(self, outputs: ModelOutputs) -> ModelOutputs:
        """Return outputs that have classes, if only zeros, exactly if there is a sound model."""
        if self.sound_model is None:
            return without_sound_model(outputs)
        zeros = np.zeros(CLASSES, np.float32)
        return outputs if len(outputs.sound_classes) else replace(outputs, sound_classes=zeros)
