"""Distillation, the tag heads and the optimizer that the starter trains with."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from domact_edge.core.errors import DomactError
from domact_training.checkpoints import STARTER, load_checkpoint
from domact_training.data.clips import TAGS
from domact_training.data.datasets import read_clips
from domact_training.data.feature_set import FeatureSet
from domact_training.data.teacher import TeacherKind, load_teacher
from domact_training.evaluation import evaluate
from domact_training.fitting.distillation import TeacherTargets
from domact_training.fitting.fit import Teacher, fit_classifier
from domact_training.fitting.hardware import launch
from domact_training.fitting.loop import Run
from domact_training.fitting.muon import orthogonalised
from domact_training.recipes import read_recipe
from rig import assert_one_line_error, command, demo_sound, succeed

SMALLEST = "openai/whisper-tiny"
LABELS = ["desk_work", "hoover"]


def fit(clips, folder, epochs, teacher=None, **settings):
    recipe = read_recipe("classifier", "starter").changed(0.15, epochs=epochs, **settings)
    return fit_classifier(clips, recipe, Run(launch(), folder, workers=1), teacher=teacher)


def test_a_student_learns_the_labels_from_its_teachers_scores_alone(scenes, tmp_path):
    """The student's own labels alternate in pairs, so that only the teacher knows the truth."""
    clips = read_clips(scenes, ["1"])
    wrong = [replace(clip, activity=LABELS[n // 2 % 2]) for n, clip in enumerate(clips)]
    settings = {"distillation": {"score_share": 1.0}, "sound_weight": 0.0, "batch": 16}
    fit(wrong, tmp_path, 15, Teacher(SMALLEST, clips), **settings)
    assert evaluate(tmp_path, read_clips(scenes, ["2"]), "auto", 1)["classifier"].macro_f1 > 85


def test_targets_follow_their_windows_and_unheard_rows_have_none(scenes):
    clips = read_clips(scenes, ["1"])
    heard = FeatureSet(clips, TeacherKind(SMALLEST, (2, 3)), 1)
    rows = [clips[3], replace(clips[0], file="another.wav"), clips[0]]
    known, windows, steps, scores = TeacherTargets.of(heard, rows, LABELS, 8).take([0, 1, 2])
    assert known.flatten().tolist() == [1, 0, 1]
    assert windows.shape == (3, 8) and steps.shape == (3, 10, 8)
    assert not windows[1].any() and not steps[1].any() and not scores[1].any()
    assert [LABELS[each] for each in scores[[0, 2]].argmax(dim=1)] == ["hoover", "desk_work"]


def test_a_teacher_in_a_folder_hears_what_the_hubs_does_at_any_gain(tmp_path):
    from huggingface_hub import snapshot_download

    wanted = "config.json", "preprocessor_config.json", "model.safetensors"
    folder = snapshot_download(SMALLEST, allow_patterns=wanted)
    window = demo_sound("working", microphones=1).T
    steps = TeacherKind(SMALLEST, (2,)).extractor()(window)[0]
    assert np.allclose(TeacherKind(folder, (2,)).extractor()(window / 8)[0], steps, atol=0.02)
    with pytest.raises(DomactError, match="layers 1 to 4"):
        load_teacher(TeacherKind(folder, (5,)))
    with pytest.raises(DomactError, match="cannot load the teacher"):
        load_teacher(TeacherKind(str(tmp_path), (2,)))


def test_the_command_distils_and_records_its_teacher(scenes, tmp_path):
    train = "domact-train", "classifier", scenes, "--out", tmp_path, "--folds", 1, "--workers", 1
    assert_one_line_error(command(*train, "--teacher-hears", scenes), "goes with --teacher")
    succeed(*train, "--teacher", SMALLEST, "--teacher-hears", scenes, "--epochs", 1, "--width", 0.1)
    checkpoint, model = load_checkpoint(tmp_path)
    assert checkpoint.fit["teacher"] == SMALLEST
    assert not model.tags  # DCASE's layout lists none


def test_tags_are_learned_from_the_clips_that_list_them_and_kept(scenes, tmp_path):
    tags = {"desk_work": "none", "hoover": "machine+water"}
    clips = [
        replace(clip, tags=tags[clip.activity] if number % 3 else "")
        for number, clip in enumerate(read_clips(scenes, ["1"]))
    ]
    fit(clips, tmp_path, 20, batch=16)
    checkpoint, model = load_checkpoint(tmp_path)
    feed = checkpoint.feed(read_clips(scenes, ["2"]), 1)
    found = model.tag_logits(model.summarise(torch.from_numpy(feed(range(len(feed)))))) > 0
    expected = [[tag in tags[clip.activity] for tag in TAGS] for clip in feed.data.clips]
    assert model.tags == list(TAGS) and (found == torch.tensor(expected)).float().mean() > 0.9


def test_a_checkpoint_with_the_rehearsal_set_under_its_first_name_loads(tmp_path):
    weights = load_file(STARTER / "classifier/weights.safetensors")
    weights["keepsakes"] = weights.pop("rehearsal_set")
    save_file(weights, tmp_path / "weights.safetensors")
    (tmp_path / "config.json").write_bytes((STARTER / "classifier/config.json").read_bytes())
    assert torch.equal(load_checkpoint(tmp_path)[1].rehearsal_set, weights["keepsakes"].float())


@pytest.mark.parametrize("shape", [(16, 90), (90, 16)])
def test_orthogonalising_evens_out_the_singular_values_and_keeps_the_directions(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    evened = left.T @ orthogonalised(left * torch.logspace(0, -2, 16) @ right) @ right.T
    assert torch.allclose(evened, torch.eye(16), atol=0.35)
