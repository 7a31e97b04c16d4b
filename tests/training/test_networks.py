import numpy as np
import pytest
import torch
from torch import tensor

from domact_edge.features.cepstra import image_shape
from domact_edge.features.config import MfccConfig
from domact_training import metrics
from domact_training.checkpoints import Checkpoint
from domact_training.data.augmentation import shuffle_and_mix
from domact_training.models import autoencoder, ccan
from domact_training.models.classifier import Classifier
from domact_training.models.four_branch import ResidualBlock
from domact_training.models.hgtr import gradient_histograms
from domact_training.recipes import read_recipe
from domact_training.scores import ClassifierScores, ClusterScores


def test_squash():
    squashed = ccan.squash(tensor([[3.0, 4.0], [0.0, 0.0]]))
    assert torch.allclose(squashed, tensor([[0.6, 0.8], [0, 0]]) * 25 / 26)


@pytest.mark.parametrize("iterations", [1, 2, 3])
def test_routing_follows_the_papers_table(iterations):
    torch.manual_seed(iterations)
    predictions = torch.randn(3, 5, 4)  # outputs, inputs, dimensions
    logits = torch.zeros(3, 5)
    for _ in range(iterations):
        capsules = ccan.squash(torch.einsum("lk,lkd->ld", logits.softmax(dim=0), predictions))
        logits += torch.einsum("lkd,ld->lk", predictions, capsules)
    assert torch.allclose(ccan.route(predictions[None], iterations)[0], capsules, atol=1e-6)


def test_routing_on_a_worked_case():
    # Two inputs agree on output 0 and cancel on output 1. At first each gives each output a half,
    # so s0 = 1 and v0 = 1/2. The logits are then (1/2, 0), and s0 = 2 sigmoid(1/2) = 1.24492.
    predictions = tensor([[[[1.0], [1.0]], [[1.0], [-1.0]]]])
    assert ccan.route(predictions, 1).flatten().tolist() == pytest.approx([0.5, 0], abs=1e-5)
    assert ccan.route(predictions, 2).flatten().tolist() == pytest.approx([0.60782, 0], abs=1e-5)


def test_equations_7_to_9():
    q = autoencoder.soft_assignments(tensor([[0.0], [2.0]]), tensor([[0.0], [1.0]]))
    assert torch.allclose(q, tensor([[2 / 3, 1 / 3], [2 / 7, 5 / 7]]))
    p = autoencoder.target_distribution(q)
    assert torch.allclose(p, tensor([[22 / 27, 5 / 27], [22 / 147, 125 / 147]]))
    assert autoencoder.clustering_loss(p, q) == pytest.approx(float((p * (p / q).log()).sum() / 2))


def test_the_papers_ccan_has_its_sizes():
    model = ccan.Ccan(ccan.CcanConfig(), image_shape(MfccConfig()))
    capsules = model.encode(torch.randn(2, 1, 28, 28))
    assert model.votes.shape == (6 * 6 * 16, 9, 9 * 16)
    assert capsules.shape == (2, 9, 16)
    assert model.decoder[0].out_features == 1152
    assert model.reconstruct(capsules).shape == (2, 1, 28, 28)


@pytest.mark.parametrize("preset", ["paper-1d", "paper-2d"])
def test_each_resnet_of_the_paper_has_32_residual_convolutions(preset):
    recipe = read_recipe("classifier", preset)
    model = Classifier(recipe.network, recipe.features.scattering, 9)
    for branch in model.backbones[0].resnets:
        layers = [
            layer for b in branch.modules() if isinstance(b, ResidualBlock) for layer in b.body
        ]
        assert sum(isinstance(layer, torch.nn.Conv2d) for layer in layers) == 32
    assert model(torch.randn(2, 7, 55, 40))[0].shape == (2, 9)


def test_metrics_against_known_answers():
    assert metrics.macro_f1(list("aabb"), list("abbb")) == pytest.approx(100 * (2 / 3 + 4 / 5) / 2)
    assert metrics.clustering_accuracy(list("aaabbb"), [7, 7, 1, 2, 2, 2]) == pytest.approx(500 / 6)
    assert metrics.nmi(list("aabb"), [0, 1, 0, 1]) == pytest.approx(0)
    assert metrics.calibration_error([0.9, 0.9, 0.5, 0.5], [1, 0, 1, 0]) == pytest.approx(0.2)


def test_scores_by_class():
    scores = ClassifierScores.of(list("aabb"), list("acbb"))
    assert scores.f1 == pytest.approx({"a": 200 / 3, "b": 100})
    assert scores.confusion == [[1, 0, 1], [0, 2, 0], [0, 0, 0]]
    clusters = ClusterScores.of(list("aaaabbc"), [5, 5, 5, 8, 8, 8, 8])
    assert clusters.recall == {"a": 75, "b": 100, "c": 0}
    assert (clusters.clusters, round(clusters.largest)) == (2, 57)


@pytest.mark.parametrize(
    "preset", ["paper", "stacked", "convolutional", "lstm", "stacked-capsules"]
)
def test_every_weight_of_an_autoencoder_learns(preset):
    recipe = read_recipe("clusters", preset).changed(width=0.1)
    model = Checkpoint("clusters", recipe.features, recipe.network, {}).new_model()
    images = torch.randn(4, 1, 28, 28)
    code = model.encode(images)
    assignments, rebuilt = model.assign(model.embed(code)), model.reconstruct(code)
    assert rebuilt.shape == images.shape
    (rebuilt.square().mean() + assignments[:, 0].sum()).backward()
    assert all(each.grad.isfinite().all() for each in model.parameters())


def test_the_dcase_baseline_has_its_sizes():
    recipe = read_recipe("classifier", "dcase-baseline")
    model = Classifier(recipe.network, recipe.features.scattering, 9)
    shapes = [tuple(each.shape) for each in model.parameters() if each.dim() > 1]
    assert shapes == [(32, 40, 5), (64, 32, 3), (64, 64), (9, 64)]


def test_gradient_histograms_tell_a_sweep_over_time_from_a_tilt_over_bands():
    bands, frames = np.indices((40, 499), np.float32)
    histograms = gradient_histograms(np.stack([frames, bands, -frames])).reshape(3, 10, 8)
    assert histograms.argmax(axis=2).tolist() == [[0] * 10, [2] * 10, [4] * 10]


@pytest.mark.parametrize("seed", range(5))
def test_shuffle_and_mix_uses_each_place_in_time_once(seed):
    first = np.arange(79.0)[None]
    mixed = shuffle_and_mix(np.random.default_rng(seed), first, first + 100)
    assert sorted(mixed[0] % 100) == list(range(79))
    assert 1 <= np.count_nonzero(np.diff(mixed[0]) != 1) <= 4
