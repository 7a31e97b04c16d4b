import pytest
import torch
from torch import tensor

from domact_edge.features.cepstra import image_shape
from domact_edge.features.config import MfccConfig
from domact_training import metrics
from domact_training.models import ccan
from domact_training.models.classifier import Classifier
from domact_training.models.four_branch import ResidualBlock
from domact_training.recipes import read_recipe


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


def test_equations_7_to_9():
    q = ccan.soft_assignments(tensor([[0.0], [2.0]]), tensor([[0.0], [1.0]]))
    assert torch.allclose(q, tensor([[2 / 3, 1 / 3], [2 / 7, 5 / 7]]))
    p = ccan.target_distribution(q)
    assert torch.allclose(p, tensor([[22 / 27, 5 / 27], [22 / 147, 125 / 147]]))
    assert ccan.clustering_loss(p, q) == pytest.approx(float((p * (p / q).log()).sum() / 2))


def test_the_papers_ccan_has_its_sizes():
    model = ccan.Ccan(ccan.CcanConfig(), image_shape(MfccConfig()))
    capsules = model.capsules(torch.randn(2, 1, 28, 28))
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
