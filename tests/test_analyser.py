"""The classifier's sounds, and its early answer to less than a window."""

from pathlib import Path

import numpy as np
import pytest

from domact_edge.audio.demo import SCENES
from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.models.analyser import Analyser
from domact_edge.models.bundle import Bundle
from rig import demo_sound

(RELEASED_BUNDLE,) = Path(__file__).parent.glob("homes/1/bundle-*")


@pytest.fixture(scope="module")
def analyser():
    return Analyser(Bundle())


@pytest.mark.parametrize("scene", SCENES)
def test_both_runtimes_score_the_four_sounds_alike(analyser, scene):
    samples = demo_sound(scene).T
    sounds = analyser(samples).sounds
    assert list(sounds) == ["talk", "tv", "water", "machine"]
    assert Analyser(Bundle(), "onnx")(samples).sounds == pytest.approx(sounds, abs=0.06)


def test_a_bundle_without_that_head_has_no_sounds():
    analyser, samples = Analyser(Bundle(RELEASED_BUNDLE)), demo_sound(next(iter(SCENES))).T
    assert analyser.bundle.manifest.sounds == ()
    assert analyser(samples).sounds == analyser.early(samples[:, :SAMPLE_RATE_HZ]).sounds == {}


@pytest.mark.parametrize("seconds", [1, 2.5, 4, 7, 10])
def test_part_of_a_steady_sound_gets_the_answer_of_the_whole(analyser, seconds):
    samples = demo_sound("vacuum_cleaner").T
    whole, early = analyser(samples), analyser.early(samples[:, -int(seconds * SAMPLE_RATE_HZ) :])
    assert early.outputs.scores.argmax() == whole.outputs.scores.argmax()
    assert early.outputs.embedding @ whole.outputs.embedding > 0.9
    assert early.sounds["machine"] > 0.5


def test_silence_gets_no_early_answer(analyser):
    assert analyser.early(np.zeros((4, SAMPLE_RATE_HZ), np.float32)) is None
