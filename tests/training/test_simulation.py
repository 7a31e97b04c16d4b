"""The simulator: what its scenes hold, and what must not tell one label from another."""

from collections import Counter

import numpy as np
import pytest

from domact_edge.core.errors import DomactError
from domact_training.data.clips import Clip
from domact_training.data.datasets import read_clips
from domact_training.simulation import codecs, scenes, spectra
from domact_training.simulation.electrical import interference
from domact_training.simulation.library import Library
from domact_training.simulation.priors import TALK, TV
from domact_training.simulation.recorder import noise_floor, record
from domact_training.simulation.responses import MeasuredResponses
from domact_training.simulation.tracks import perform
from rig import assert_one_line_error, command, succeed, write

SECONDS = np.arange(12 * 16_000) / 16_000
SOUNDS = {
    "speech": (TALK, 500),
    "conversation": (TALK, 900),
    "music": (TV, 1_500),
    "water_flowing": ("dishwashing", 2_500),
    "washing_machine": ("absence", 200),
}
"""Each is a tone of its own pitch, so that a spectrum says which were played."""


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("sounds"), ["file,activity,sound"]
    for sound, (activity, hertz) in SOUNDS.items():
        write(folder / f"{sound}.wav", 0.5 * np.sin(2 * np.pi * hertz * SECONDS))
        rows.append(f"{sound}.wav,{activity},{sound}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder


def decaying_noise(seed):
    return np.random.default_rng(seed).normal(0, 0.1, 8_000) * np.exp(-SECONDS[:8_000] / 0.05)


def band_power(sound, low_hz, high_hz):
    hertz = np.fft.rfftfreq(len(sound), 1 / 16_000)
    return (np.abs(np.fft.rfft(sound)[(hertz >= low_hz) & (hertz < high_hz)]) ** 2).sum()


def test_the_tv_has_the_voices_of_live_talk_and_pauses_too(sounds):
    rng, library = np.random.default_rng(0), Library(read_clips(sounds))
    shares, paused = {}, {}
    for activity in (TALK, TV):
        tracks = [np.sum(perform(rng, library, activity, True).tracks, 0) for _ in range(120)]
        read, spoken = (
            np.array([band_power(track, hertz * 0.8, hertz * 1.2) for track in tracks])
            for hertz in (500, 900)
        )
        shares[activity] = read.sum() / (read + spoken).sum()
        paused[activity] = np.mean([np.mean(track == 0) > 0.1 for track in tracks])
    assert shares[TV] == pytest.approx(shares[TALK], abs=0.12)
    assert paused[TV] > 0.03 and paused[TALK] < 0.4


def test_an_activity_can_start_in_the_last_seconds(sounds, monkeypatch):
    for name, share in (("ONSET", 1), ("AS_RECORDED", 0), ("LOOPED", 0)):
        monkeypatch.setattr(scenes, f"{name}_SHARE", share)
    library = Library([Clip(str(sounds / "water_flowing.wav"), "dishwashing")])
    room = np.ones((1, 1, 1), np.float32)
    stage = scenes.Stage(np.random.default_rng(0), library, room, MeasuredResponses(), False)
    starts = []
    for _ in range(30):
        seconds = stage.render("dishwashing").samples.reshape(10, -1)
        tone = np.array([band_power(second, 1_600, 3_600) for second in seconds])
        starts.append(np.argmax(tone > tone.max() / 3))
    assert sum(start >= 5 for start in starts) >= 6 and sum(start <= 2 for start in starts) >= 4


def test_scenes_in_measured_rooms_list_what_can_be_heard(sounds, tmp_path):
    simulate = "domact-train", "simulate", sounds, "--microphones", 1, "--workers", 1
    measured = "--responses", tmp_path / "responses"
    assert_one_line_error(command(*simulate, "--out", tmp_path / "a", *measured), "no impulse")
    for seed, kind in enumerate(("room", "loudspeaker")):
        write(tmp_path / "responses" / kind / "one.wav", decaying_noise(seed))
    succeed(*simulate, "--out", tmp_path / "a", "--scenes", 180, *measured)
    tags = Counter((clip.activity, clip.tags) for clip in read_clips(tmp_path / "a"))
    assert all("water" in tag for activity, tag in tags if activity == "dishwashing")
    assert any("tv" in tag for activity, tag in tags if activity == "dishwashing")
    assert {tag for activity, tag in tags if activity == "absence"} == {"none", "machine"}


def test_a_measured_room_loses_the_colouring_of_what_measured_it(tmp_path):
    thin = np.diff(decaying_noise(0))
    write(tmp_path / "room/thin.wav", thin)
    room = MeasuredResponses.read(tmp_path).room(np.random.default_rng(0))[0, 0]

    def bass_db(sound):
        return 10 * np.log10(band_power(sound, 100, 600) / band_power(sound, 4_000, 4_500))

    assert bass_db(thin) < -17 and bass_db(room) > -9
    assert np.linalg.norm(room) == pytest.approx(1, abs=1e-3)
    write(tmp_path / "room/silent.wav", np.zeros(100))
    with pytest.raises(DomactError, match=r"silent\.wav is silent"):
        MeasuredResponses.read(tmp_path)


def test_interference_has_unit_power_and_is_often_mains_hum():
    rng = np.random.default_rng(0)
    artefacts = [np.fft.irfft(interference(rng)) for _ in range(40)]
    assert np.allclose([np.mean(each**2) for each in artefacts], 1, atol=0.02)
    peaks_hz = [spectra.HERTZ[np.abs(np.fft.rfft(each)).argmax()] for each in artefacts]
    assert sum(round(hertz) in (50, 60, 100, 120) for hertz in peaks_hz) >= 10


def test_a_faulty_recorder_gates_and_records_faintly():
    rng = np.random.default_rng(0)
    windows = [record(rng, noise_floor(rng, 1), False, faults=8) for _ in range(30)]
    assert all(each.shape == (1, 160_000) and np.isfinite(each).all() for each in windows)
    assert any(np.mean(each == 0) > 0.1 for each in windows)
    assert any(np.abs(each).max() < 1e-3 for each in windows)


@pytest.mark.parametrize("codec", codecs.CODECS)
def test_a_codec_keeps_the_length_and_the_pitch(codec, monkeypatch):
    monkeypatch.setattr(codecs, "CODECS", {codec: 1})
    tones = sum(0.2 * np.sin(2 * np.pi * hertz * SECONDS[:160_000]) for hertz in (500, 4_500))
    decoded = codecs.through_codec(np.random.default_rng(0), tones.astype(np.float32))
    assert decoded.shape == tones.shape
    assert band_power(decoded, 490, 510) == pytest.approx(band_power(tones, 490, 510), rel=0.35)
    if codec[2] == 8_000:
        assert band_power(decoded, 4_400, 4_600) < 1e-3 * band_power(tones, 4_400, 4_600)


def test_chosen_activities_are_played_with_the_tv_on(sounds, tmp_path):
    simulate = "domact-train", "simulate", sounds, "--microphones", 1, "--plain", "--with-tv"
    turns = "--activities", "Dish washing,dishwashing,absence", "--scenes", 12, "--workers", 1
    succeed(*simulate, *turns, "--out", tmp_path / "a")
    heard = Counter((clip.activity, "tv" in clip.tags) for clip in read_clips(tmp_path / "a"))
    assert heard == {("dishwashing", True): 8, ("absence", False): 4}
    lacking = command(*simulate, "--activities", "cooking", "--out", tmp_path / "b")
    assert_one_line_error(lacking, "labelled cooking")
