from dataclasses import asdict, replace
from itertools import permutations

import librosa
import numpy as np
import pytest
import soundfile
from kymatio.scattering1d.frontend.numpy_frontend import ScatteringNumPy1D

from domact_edge.audio.format import WINDOW_SAMPLES
from domact_edge.audio.windows import loop
from domact_edge.features import filter_bank
from domact_edge.features.cepstra import cepstral_image
from domact_edge.features.config import FeatureConfig, MfccConfig, ScatteringConfig
from domact_edge.features.extractor import JOIN, SHORT_PERIODS, FeatureExtractor
from domact_edge.features.fft import LongRfft
from domact_edge.features.levels import Levelled
from domact_edge.features.mfcc import Mfcc, pool
from domact_edge.features.planes import Planes
from domact_edge.features.scattering import Scattering, denoise
from reference_scattering import reference_scattering
from rig import demo_sound

SHIPPED = ScatteringConfig()
ONE_MICROPHONE = FeatureConfig(ScatteringConfig(microphones="one"))
PAPER = ScatteringConfig(highest_modulation_hz=128, averaging_samples=4096, hop_samples=4096)


def error(found, expected):
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def window_of(file):
    channels = soundfile.read(file, dtype="float32", always_2d=True)[0].T
    return np.stack([loop(channel, 160_000) for channel in channels])


def assert_matches_reference(samples, config):
    for found, expected in zip(
        Scattering(config)(samples), reference_scattering(samples, config), strict=True
    ):
        assert found.dtype == np.float32
        assert error(found, expected) < 0.02


@pytest.mark.parametrize("config", [SHIPPED, PAPER])
def test_scattering_matches_the_equations(config):
    assert_matches_reference(demo_sound("working", microphones=2).T, config)


@pytest.mark.parametrize(
    "folder",
    [
        "respeaker-usb",
        *(
            f"sounds/{s}"
            for s in ("speech", "frying_pan", "keyboard_typing", "vacuum_cleaner", "fridge")
        ),
    ],
)
def test_scattering_matches_the_equations_on_real_recordings(data, folder):
    file = min(file for file in (data / folder).iterdir() if file.suffix)
    assert_matches_reference(window_of(file), SHIPPED)


def test_scattering_matches_kymatio(optional_data):
    if optional_data:
        samples = window_of(optional_data / "respeaker-usb" / "one-talker-150cm.flac")[:1]
    else:
        samples = demo_sound("working", microphones=1).T
    # Kymatio 0.3 halves a path's values each time it subsamples, so it is told never to. At this
    # length its padding is whole hops, so its frames fall on ours.
    kymatio = ScatteringNumPy1D(J=12, shape=163_840, Q=8, oversampling=12, out_type="list")
    kymatio.psi2_f = [psi for psi in kymatio.psi2_f if 4 < psi["xi"] * 16_000 < 128]  # saves memory
    found = kymatio(np.pad(samples[0], (0, 3_840), "reflect"))
    theirs = np.array([path["coef"][::4096] for path in found])
    orders = kymatio.psi1_f, kymatio.psi2_f
    centres = [
        [bank[n]["xi"] for bank, n in zip(orders, path["n"], strict=False)] for path in found
    ]
    centres_hz = 16_000 * np.array([[*each, 0, 0][:2] for each in centres])
    bands, modulations = filter_bank.first_order(PAPER), filter_bank.second_order(PAPER)
    first = [(band.centre_hz, 0) for band in bands]
    second = [
        (band.centre_hz, modulation.centre_hz)
        for modulation, count in zip(modulations, filter_bank.parent_counts(PAPER), strict=True)
        for band in bands[:count]
    ]
    inside = slice(6, -6)  # the two pad differently
    for ours, paths, least in zip(
        Scattering(PAPER)(samples), (first, second), (55, 100), strict=True
    ):
        rows, their_rows = np.isclose(np.array(paths)[:, None], centres_hz).all(axis=2).nonzero()
        assert len(rows) >= least
        assert error(ours[rows, inside], theirs[their_rows, inside]) < 0.02


def test_microphones_are_averaged_after_the_transform():
    samples = np.random.default_rng(0).standard_normal((3, 160_000), np.float32)
    scatter = Scattering(SHIPPED)
    alone = [scatter(channel[None]) for channel in samples]
    for order, together in enumerate(scatter(samples)):
        assert error(together, np.mean([each[order] for each in alone], axis=0)) < 1e-5


@pytest.mark.parametrize(("energy", "rank"), [(0.5, 1), (0.8, 2), (0.9, 3), (0.99, 4)])
def test_denoising_keeps_the_fewest_singular_values_that_hold_the_energy(energy, rank):
    values = np.array([4, 3, 2, 1], np.float32)  # 53%, 83%, 97% and 100% of the energy
    assert np.allclose(denoise(np.diag(values), energy), np.diag(values * (np.arange(4) < rank)))


def test_denoising_is_an_option_of_the_transform():
    samples = demo_sound("working", microphones=1).T
    plain, denoised = (
        Scattering(replace(PAPER, svd_energy=each))(samples)[0] for each in (None, 0.9)
    )
    assert 1e-3 < error(denoised, plain) < 0.1**0.5


@pytest.mark.parametrize("scene", ["working", "vacuum_cleaner", "absence"])
def test_mfcc_matches_librosa(scene):
    samples = demo_sound(scene, microphones=1)[:, 0] * 100
    expected = librosa.feature.mfcc(
        y=samples, sr=16_000, n_mfcc=28, n_mels=40, n_fft=640, hop_length=320, center=False
    )
    np.testing.assert_allclose(Mfcc(MfccConfig())(samples), expected, atol=0.01)


def test_pooling():
    assert pool(np.array([[1, 3, 5, 5]], np.float32), 2).tolist() == [[[2, 5]], [[1, 0]], [[2, 1]]]


@pytest.mark.parametrize("seed", range(4))
def test_gain_offset_and_channel_order_change_no_input_of_the_models(seed):
    rng = np.random.default_rng(seed)
    samples = demo_sound("working", seed=seed).T
    gain_db = rng.uniform(-30, 10)
    changed = samples[rng.permutation(4)] * 10 ** (gain_db / 20) + rng.uniform(-0.07, 0.07, (4, 1))
    extract, planes = FeatureExtractor(FeatureConfig()), Planes(SHIPPED)
    before, after = extract(samples), extract(changed.astype(np.float32))
    assert error(planes(after.s1, after.s2), planes(before.s1, before.s2)) < 1e-3
    assert error(cepstral_image(after.mfcc), cepstral_image(before.mfcc)) < 1e-3
    assert after.level_dbfs - before.level_dbfs == pytest.approx(gain_db, abs=0.01)


def test_steady_noise_has_no_modulation():
    noise = np.random.default_rng(0).standard_normal((4, 160_000), np.float32)
    planes = Planes(SHIPPED)(*Scattering(SHIPPED)(noise))
    assert np.abs(planes[2:].mean(axis=2)).max() < 0.25


def test_one_healthy_microphone_is_scattered_in_any_channel_order():
    samples = np.random.default_rng(0).standard_normal((4, 160_000), np.float32)
    samples[0] *= 0.3  # covered
    samples[1] += 3 * np.sin(np.arange(160_000) * (2 * np.pi * 120 / 16_000))  # humming
    samples[3] *= 1.1
    extract = FeatureExtractor(ONE_MICROPHONE)
    expected = extract.scattering(Levelled(samples).all()[3:])[0]
    for order in permutations(range(4)):
        assert error(extract(samples[list(order)]).s1, expected) < 1e-4
    assert error(FeatureExtractor(FeatureConfig())(samples).s1, expected) > 0.1


def test_features_stored_before_the_choice_of_microphones_averaged_all_and_can_be_read():
    fields = asdict(ONE_MICROPHONE)
    del fields["scattering"]["microphones"]
    released = FeatureConfig.from_dict(fields)
    assert released.scattering.microphones == "all"
    assert ONE_MICROPHONE.reads_features_of(released) and released.reads_features_of(ONE_MICROPHONE)
    assert not ONE_MICROPHONE.reads_features_of(FeatureConfig(PAPER))
    assert not ONE_MICROPHONE.reads_features_of(FeatureConfig(mfcc=MfccConfig(steps=14)))


@pytest.mark.parametrize("length", [32, 14_336, 163_840])
def test_the_long_transform_is_numpys(length):
    row = np.random.default_rng(0).standard_normal(length).astype(np.float32)
    assert np.allclose(LongRfft(length)(row), np.fft.rfft(row, norm="ortho"), atol=1e-5)


@pytest.mark.parametrize("period", SHORT_PERIODS)
def test_scattering_one_period_gives_that_of_the_sound_repeated(period):
    extract = FeatureExtractor(FeatureConfig())
    piece = Levelled(demo_sound("working").T).one()[: period + JOIN]
    whole = extract.scattering(loop(piece, WINDOW_SAMPLES + JOIN)[None, JOIN:])
    for short, long in zip(extract.scatter_repeated(piece), whole, strict=True):
        inner = np.s_[:, 3:-3]  # the window's own ends are mirrored
        assert np.linalg.norm((short - long)[inner]) < 0.03 * np.linalg.norm(long[inner])
