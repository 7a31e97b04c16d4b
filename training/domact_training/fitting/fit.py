"""From clips and a recipe to a checkpoint on disk."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import torch

from domact_edge.core.errors import DomactError
from domact_edge.models.bundle import CLASSIFIER, CLUSTERS
from domact_training.checkpoints import Checkpoint, Model, save_checkpoint
from domact_training.data.clips import Clip
from domact_training.data.feature_set import FeatureSet
from domact_training.data.feeds import Feed
from domact_training.data.teacher import TeacherKind, load_teacher
from domact_training.fitting.classifier import ClassifierFit, ClassifierTask
from domact_training.fitting.clusters import ClustersFit, ClustersTask
from domact_training.fitting.distillation import Distillation, TeacherTargets
from domact_training.fitting.fine_tuning import FineTuningTask, with_new_labels
from domact_training.fitting.hardware import once_a_machine
from domact_training.fitting.loop import PROGRESS, Run, Task, train
from domact_training.models.autoencoder import Autoencoder
from domact_training.models.classifier import Classifier
from domact_training.recipes import Recipe, build

Trained = tuple[Checkpoint, Model]


@dataclass(frozen=True)
class Teacher:
    """Names the model to distil from, and the training clips that it is run on."""

    model: str
    clips: Sequence[Clip]


def fit_classifier(
    clips: Sequence[Clip],
    recipe: Recipe,
    run: Run,
    start: Trained | None = None,
    all_layers: bool = False,
    teacher: Teacher | None = None,
) -> Trained:
    """From a `start`, only the last layers learn unless `all_layers`, and no label is lost."""
    fit = build(ClassifierFit, recipe.fit)
    planned = _plan(CLASSIFIER, recipe, asdict(fit), start)
    if not (start or len({clip.activity for clip in clips} - {""}) >= 2):
        raise DomactError("the data has under two labels; give a folder for each, or a manifest")
    if not (start or any(clip.tags for clip in clips)):
        untagged = {key: value for key, value in planned.network.items() if key != "tags"}
        planned = replace(planned, network=untagged)
    settings = build(Distillation, fit.distillation)
    if teacher:
        if planned.network.get("kind") != "plane_net" or (start and not all_layers):
            raise DomactError(
                "only all the layers of a plane_net can learn from a teacher; leave out --teacher"
            )
        load_teacher(TeacherKind(teacher.model, settings.layers))  # fail before the work
        planned = replace(planned, fit={**planned.fit, "teacher": teacher.model})
    feed, planned = _prepare(planned, clips, run)
    heard = sorted({clip.activity for clip in feed.data.clips} - {""})
    if unread := sorted({clip.activity for clip in clips} - {"", *heard}):
        raise DomactError(f"no recording of {unread[0]} can be read; see above")
    if not heard:
        raise DomactError("no recording has a label; put each in a folder named after its activity")
    if all_layers and (unheard := [label for label in planned.labels if label not in heard]):
        raise DomactError(
            f"training all layers would forget {', '.join(unheard)}; add recordings of them, or "
            "leave out --all-layers"
        )
    checkpoint = replace(planned, labels=list(dict.fromkeys(planned.labels + heard)))
    model = checkpoint.new_model()
    assert isinstance(model, Classifier)
    targets = _targets(teacher, settings, feed, checkpoint.labels, run) if teacher else None
    task = ClassifierTask(model, feed, checkpoint.labels, fit, targets)
    if start:
        assert isinstance(start[1], Classifier)
        with_new_labels(start[1], model)
        for weights in task.sound_heads.parameters():
            weights.data.zero_()  # no checkpoint keeps them, and random ones would jolt the rest
        if not all_layers:
            task = FineTuningTask(model, start[1], feed, checkpoint.labels, fit)
    labels = [clip.activity for clip in feed.data.clips]
    _train(task, checkpoint, feed, run, [labels, targets and targets.places.tolist()])
    task.conclude()
    return _save(checkpoint, model, run)


def fit_clusters(
    clips: Sequence[Clip], recipe: Recipe, run: Run, start: Trained | None = None
) -> Trained:
    """It never sees a label."""
    fit = build(ClustersFit, recipe.fit)
    feed, checkpoint = _prepare(_plan(CLUSTERS, recipe, asdict(fit), start), clips, run)
    model = start[1] if start else checkpoint.new_model()
    assert isinstance(model, Autoencoder)
    if len(feed) < len(model.centres):
        raise DomactError(
            f"{len(feed)} windows are too few for {len(model.centres)} clusters; record more"
        )
    task = ClustersTask(model, feed, fit, run.seed)
    if not start:
        task.standardise()
    _train(task, checkpoint, feed, run, [])
    task.conclude()
    return _save(checkpoint, model, run)


def _plan(kind: str, recipe: Recipe, fit: dict[str, object], start: Trained | None) -> Checkpoint:
    if start:
        return replace(start[0], fit=fit)
    return Checkpoint(kind, recipe.features, recipe.network, fit)


def _prepare(planned: Checkpoint, clips: Sequence[Clip], run: Run) -> tuple[Feed, Checkpoint]:
    run.folder.mkdir(parents=True, exist_ok=True)  # fail before the work, not after it
    replace(planned, labels=["a"]).new_model()  # and likewise for a mistake in the preset
    feed = once_a_machine(run.fabric, lambda: planned.feed(clips, run.workers))
    torch.manual_seed(run.seed)
    return feed, replace(planned, folds=sorted({*planned.folds, *feed.data.folds}))


def _targets(
    teacher: Teacher, settings: Distillation, feed: Feed, labels: list[str], run: Run
) -> TeacherTargets:
    kind = TeacherKind(teacher.model, settings.layers)
    # One process fills a GPU, and several would each need their own copy of the teacher on it.
    workers = 1 if torch.cuda.is_available() else run.workers
    heard = once_a_machine(run.fabric, lambda: FeatureSet(teacher.clips, kind, workers))
    return TeacherTargets.of(heard, feed.data.clips, labels, settings.components)


def _train(task: Task, checkpoint: Checkpoint, feed: Feed, run: Run, targets: object) -> None:
    identity = repr((type(task), checkpoint, feed.data.key, run.seed, targets))
    # Each machine has its own copy of the data, so the first one's word goes.
    train(task, run, run.fabric.broadcast(hashlib.sha256(identity.encode()).hexdigest()))


def _save(checkpoint: Checkpoint, model: Model, run: Run) -> Trained:
    if run.fabric.is_global_zero:
        save_checkpoint(run.folder, checkpoint, model)
        (run.folder / PROGRESS).unlink(missing_ok=True)
    run.fabric.barrier()
    return checkpoint, model
