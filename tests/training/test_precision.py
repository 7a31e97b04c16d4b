"""Mixed precision as a GPU gets it, tried in bfloat16 on the CPU."""

import torch
from lightning.fabric import Fabric

from domact_training.data.datasets import read_clips
from domact_training.fitting.fit import fit_clusters
from domact_training.fitting.hardware import Autocast
from domact_training.fitting.loop import Run
from domact_training.models.four_branch import FourBranchConfig, LstmBranch
from domact_training.recipes import read_recipe


def mixed():
    return Fabric(accelerator="cpu", plugins=Autocast("bf16-mixed", "cpu"))


def test_clusters_learn_exactly_as_in_32_bits(scenes, tmp_path):
    recipe = read_recipe("clusters", "paper").changed(0.1, pretraining_epochs=1, epochs=1)
    for name, fabric in {"full": Fabric(accelerator="cpu"), "mixed": mixed()}.items():
        fit_clusters(read_clips(scenes), recipe, Run(fabric, tmp_path / name, workers=1))
    assert len({file.read_bytes() for file in tmp_path.glob("*/weights.safetensors")}) == 1


def test_an_lstm_stays_in_32_bits_while_a_dense_layer_does_not():
    torch.manual_seed(0)
    matrix = torch.randn(2, 5, 7)
    lstm, dense = LstmBranch(5, FourBranchConfig(lstm=4)), torch.nn.Linear(7, 4)
    assert torch.equal(mixed().setup(lstm)(matrix), lstm(matrix))
    assert not torch.equal(mixed().setup(dense)(matrix), dense(matrix))
