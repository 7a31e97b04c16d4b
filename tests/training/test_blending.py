"""Averaging the weights of a classifier and of one that went on from it."""

import torch

from domact_training.checkpoints import STARTER, load_checkpoint, save_checkpoint
from rig import assert_one_line_error, command, succeed


def test_a_blend_lies_between_its_two_classifiers(tmp_path):
    start, later, out = STARTER / "classifier", tmp_path / "later", tmp_path / "out"
    checkpoint, model = load_checkpoint(start)
    before = model.heads[0].bias.detach().clone()
    model.heads[0].bias.data += 1
    save_checkpoint(later, checkpoint, model)
    succeed("domact-train", "merge", start, later, "--blend", 0.7, "--out", out)
    blended = load_checkpoint(out)[1]
    assert len(blended.heads) == 2 and torch.allclose(blended.heads[0].bias, before + 0.7)
    alone = command("domact-train", "merge", start, "--blend", 0.7, "--out", out)
    assert_one_line_error(alone, "two classifiers")
