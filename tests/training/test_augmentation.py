"""Training on short pieces repeated, and on sound with no treble."""

import numpy as np
import soxr

from domact_edge.features.config import ScatteringConfig
from domact_edge.features.planes import Planes
from domact_edge.features.scattering import Scattering
from domact_training.data.augmentation import (
    REPEATED_FRAMES,
    Augmentation,
    Augmenter,
    repeat_a_piece,
)


def test_a_repeated_piece_has_the_planes_that_the_board_computes_for_it():
    rng, planes = np.random.default_rng(0), Planes(ScatteringConfig())
    frames = np.arange(planes.shape[-1])
    loud = 1 + 9 * (abs(frames - 40) < 15)
    s1 = np.float32(rng.uniform(1, 2, planes.shape[1:]) * loud)
    s2 = np.float32(rng.uniform(0.1, 0.2, (sum(planes.parents), len(frames))) * loud)
    whole, heard = planes(s1, s2), []
    for _ in range(30):
        repeated = repeat_a_piece(rng, whole)
        taken = [np.abs(whole[2].T - frame).sum(axis=1).argmin() for frame in repeated[2].T]
        assert len(set(taken)) in REPEATED_FRAMES
        assert np.abs(repeated - planes(s1[:, taken], s2[:, taken])).max() < 0.05
        heard.append(loud[taken].max() > 1)
    assert np.mean(heard) > 0.85


def test_a_narrowband_example_is_like_the_same_sound_sampled_at_8_khz():
    rng, config = np.random.default_rng(0), ScatteringConfig()
    scatter, planes = Scattering(config), Planes(config)
    sound = np.float32(rng.standard_normal(160_000) * np.repeat(rng.uniform(0.1, 1, 40), 4_000))
    narrow = planes(*scatter(soxr.resample(soxr.resample(sound, 2, 1), 1, 2)[None]))

    def error(share):
        s1, s2 = (each[None].repeat(16, axis=0) for each in scatter(sound[None]))
        varied = Augmenter(Augmentation(narrowband=share), config)(rng, s1, s2)
        return np.abs(varied - narrow)[:, 0].mean()

    assert error(1) < error(0) / 4
