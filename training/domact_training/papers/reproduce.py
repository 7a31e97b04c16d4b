"""Runs every experiment that is not done yet, and writes the page."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from domact_edge.core.errors import DomactError
from domact_training.data.clips import Clip
from domact_training.data.datasets import hold_out, read_clips, with_folds
from domact_training.fitting.loop import Run
from domact_training.papers import plots, tables
from domact_training.papers.experiments import Budget, Experiments
from domact_training.papers.published import CLASSIFIERS, CLUSTERINGS

PAGE = "tables.md"
PLAN = "plan.json"


def reproduce(
    source: Path, folds: Sequence[str], seed_count: int, budget: Budget, run: Run
) -> None:
    """Write both papers' tables and plots. With no `folds`, each is held out in turn."""
    clips = with_folds(read_clips(source))
    folds = _checked_folds(source, clips, folds)
    if run.fabric.is_global_zero:
        plan = {"data": str(source.resolve()), "clips": len(clips), "seed": run.seed}
        _keep_to(run.folder / PLAN, plan | asdict(budget))
    experiments = Experiments(source, clips, budget, run)
    seeds = [(run.seed + each) % 2**32 for each in range(seed_count)]
    for seed in seeds:
        for clustering in CLUSTERINGS:
            experiments.cluster(clustering.preset, seed)
    for fold in folds:
        for classifier in CLASSIFIERS:
            experiments.classify(classifier, fold)
    if run.fabric.is_global_zero:
        about = (
            f"{len(clips):,} clips, at {budget.width:g} times the papers' width, with "
            f"{budget.classifier_epochs or 'the default'} epochs for each classifier and "
            f"{budget.cluster_epochs or 'the default'} epochs of pretraining for each autoencoder. "
            "The DCASE baseline keeps its width, and gets those epochs for each of four channels."
        )
        (run.folder / PAGE).write_text(tables.page(run.folder, folds, seeds, about), "utf-8")
        plots.draw_all(run.folder, folds, seeds[0])


def _checked_folds(source: Path, clips: Sequence[Clip], asked: Sequence[str]) -> Sequence[str]:
    labelled = [clip for clip in clips if clip.activity]
    if len({clip.activity for clip in labelled}) < 2:
        raise DomactError(f"{source} has under two labels; the tables need labelled clips")
    present = sorted({clip.fold for clip in labelled} - {""})
    for fold in asked or present:
        if fold not in present:
            raise DomactError(f"{source} has no fold {fold}; it has: {', '.join(present)}")
        if not hold_out(source, labelled, fold)[0]:
            raise DomactError(f"all of {source} is in fold {fold}; spread it over several")
    return list(dict.fromkeys(asked or present))


def _keep_to(path: Path, plan: dict[str, object]) -> None:
    """Results of different budgets must not meet in one table."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (unfinished := path.with_suffix(".unfinished")).write_text(json.dumps(plan, indent=2))
        unfinished.replace(path)
    for key, before in json.loads(path.read_bytes()).items():
        if plan.get(key) != before:
            raise DomactError(
                f"{path.parent} holds results with {key} = {before}; repeat that, or give another "
                "--out"
            )
