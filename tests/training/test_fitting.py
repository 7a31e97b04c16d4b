"""The training loop: killed, shared among processes, and kept from the labels."""

import csv
import pickle
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from domact_edge.core.errors import DomactError
from domact_training.checkpoints import load_checkpoint
from domact_training.data.datasets import read_clips
from domact_training.evaluation import evaluate
from domact_training.fitting.classifier import ClassifierFit, ClassifierTask
from domact_training.fitting.fit import fit_classifier, fit_clusters
from domact_training.fitting.hardware import launch
from domact_training.fitting.inference import answers
from domact_training.fitting.loop import Run
from domact_training.merging import merge
from domact_training.recipes import read_recipe
from rig import BIN, assert_one_line_error, command, succeed, wait_until

NARROW = "--width", "0.15", "--workers", "1"


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """As the commands have here, so that sums round alike."""
    torch.set_num_threads(1)


def curves(folder):
    with (folder / "curves.csv").open() as file:
        return list(csv.DictReader(file))


def fit_here(kind, clips, folder, epochs):
    recipe = read_recipe(kind, "starter").changed(0.15, epochs=epochs)
    if kind == "clusters":
        recipe = recipe.changed(pretraining_epochs=epochs)
    fit = fit_classifier if kind == "classifier" else fit_clusters
    return fit(clips, recipe, Run(launch(), folder, workers=1))


@pytest.mark.parametrize("kind", ["classifier", "clusters"])
def test_a_killed_run_ends_as_one_that_was_left_alone(scenes, tmp_path, kind):
    killed, whole, clips = tmp_path / "killed", tmp_path / "whole", read_clips(scenes)
    arguments = [BIN / "domact-train", kind, scenes, "--out", killed, "--epochs", "12", *NARROW]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: (killed / "curves.csv").exists() and len(curves(killed)) >= 2, 180)
        process.kill()
    assert not (killed / "weights.safetensors").exists()
    first_epoch = torch.load(killed / "progress.pt", weights_only=True)["curves"][0]

    with pytest.raises(DomactError, match="other data or settings"):
        fit_here(kind, clips, killed, epochs=13)
    for folder in (killed, whole):
        fit_here(kind, clips, folder, epochs=12)
    assert float(curves(killed)[0]["seconds"]) == first_epoch["seconds"]
    assert (killed / "weights.safetensors").read_bytes() == (
        whole / "weights.safetensors"
    ).read_bytes()
    assert not (killed / "progress.pt").exists()


def test_two_processes_train_the_classifier(scenes, tmp_path):
    options = "--folds", 1, "--epochs", 40, "--devices", 2, "--shuffle-and-mix", "--balance"
    result = succeed("domact-train", "classifier", scenes, "--out", tmp_path, *options, *NARROW)
    assert result.stdout.count("wrote") == 1
    assert evaluate(tmp_path, read_clips(scenes, ["2"]), "auto", 1)["classifier"].macro_f1 > 85


def test_two_processes_cluster_over_the_whole_set(scenes, tmp_path):
    options = "--out", tmp_path, "--epochs", 6, "--devices", 2, "--preset", "paper"
    succeed("domact-train", "clusters", scenes, *options, *NARROW)
    checkpoint, model = load_checkpoint(tmp_path)
    sizes = np.bincount(answers(model, checkpoint.feed(read_clips(scenes), 1)))
    last = curves(tmp_path)[-1]
    # Each process has its own batch statistics, which may move a window or two.
    assert float(last["largest"]) == pytest.approx(sizes.max() / 96, abs=0.05)
    assert float(last["loss"]) < float(curves(tmp_path)[0]["loss"]) + 0.1


def test_labels_never_reach_the_clusters(scenes, tmp_path):
    clips = read_clips(scenes)
    fit_here("clusters", clips, tmp_path / "a", 2)
    fit_here("clusters", [replace(clip, activity="") for clip in clips], tmp_path / "b", 2)
    assert len({(tmp_path / each / "weights.safetensors").read_bytes() for each in "ab"}) == 1


def test_a_collapse_is_reported(scenes, tmp_path, caplog):
    clips = read_clips(scenes)
    fit_here("clusters", clips[:12] + [clips[0]] * 80, tmp_path, 1)
    assert "collapsed" in caplog.text


def test_balancing_draws_a_rare_label_as_often(scenes):
    clips = read_clips(scenes)
    checkpoint, model = load_checkpoint(Path("starter"), "classifier")
    feed = checkpoint.feed(clips[::2] + clips[1:8:2], 1)
    task = ClassifierTask(model, feed, ["desk_work", "hoover"], ClassifierFit(balance=True))
    drawn = [feed.data.clips[row].activity for row in task.epoch_rows(np.random.default_rng(0))]
    assert drawn.count("hoover") == drawn.count("desk_work") == 26


def test_merged_classifiers_average_their_logits(scenes, tmp_path):
    models = [fit_here("classifier", read_clips(scenes, [f]), tmp_path / f, 1)[1] for f in "12"]
    checkpoint, merged = merge([tmp_path / "1", tmp_path / "2"])
    planes = torch.randn(3, 6, 55, 79)
    assert torch.allclose(merged(planes)[0], sum(m(planes)[0] for m in models) / 2, atol=1e-5)
    assert checkpoint.folds == ["1", "2"] and len(merged.rehearsal_set) == len(merged.heads)


def test_pickled_code_is_never_run(scenes, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "progress.pt").write_bytes(pickle.dumps(Trap(), protocol=2))
    with pytest.raises(DomactError, match="damaged"):
        fit_here("classifier", read_clips(scenes), tmp_path, 1)
    assert not (tmp_path / "ran").exists()


def test_mistakes_get_one_line(scenes, tmp_path):
    for arguments, cause in [
        (("simulate", scenes, "--out", scenes), "not empty"),
        (("classifier", scenes, "--out", tmp_path, "--folds", 7), "it has: 1, 2"),
        (("classifier", scenes, "--out", tmp_path, "--preset", "big"), "paper-1d"),
        (("clusters", tmp_path / "nowhere", "--out", tmp_path), "does not exist"),
    ]:
        assert_one_line_error(command("domact-train", *arguments), cause)
