"""`domact-train simulate --one-house`."""

from collections import Counter

import numpy as np
import pytest
import soundfile
from scipy.signal import correlate, periodogram

from domact_edge.core.activities import ABSENCE, ACTIVITIES
from domact_edge.core.errors import DomactError
from domact_training.data.clips import Clip
from domact_training.data.datasets import hold_out, read_clips
from domact_training.simulation import house
from domact_training.simulation.one_house import plan_sessions, simulate_one_house
from domact_training.simulation.sessions import render_session
from rig import assert_one_line_error, command, succeed

RATE = 16_000
TONE_HZ = {"1": 1_000, "2": 2_700}


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    """Every recording of a fold is that fold's tone, so a scene shows what it was made of."""
    folder, rows = tmp_path_factory.mktemp("tones"), ["file,activity,fold"]
    for fold, hertz in TONE_HZ.items():
        tone = 0.5 * np.sin(2 * np.pi * hertz * np.arange(3 * RATE) / RATE)
        for activity in ACTIVITIES:
            soundfile.write(folder / f"{activity}{fold}.wav", tone, RATE)
            rows.append(f"{activity}{fold}.wav,{activity},{fold}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder


def test_a_set_of_the_real_size_has_the_real_number_of_each_class():
    scenes = Counter()
    for session in plan_sessions(72_984, "1234"):
        scenes[session.activity] += 4 * session.moments
    table_3 = [18_860, 5_124, 1_424, 2_308, 2_060, 4_944, 972, 18_648, 18_644]
    assert [scenes[activity] for activity in ACTIVITIES] == table_3


def test_a_scene_holds_only_its_own_folds_recordings(sounds, tmp_path):
    options = "--one-house", "--scenes", 1, "--workers", 1
    succeed("domact-train", "simulate", sounds, "--out", tmp_path / "house", *options)
    clips = read_clips(tmp_path / "house")
    assert Counter((clip.activity, clip.fold) for clip in clips) == {
        (activity, fold): 4 for activity in ACTIVITIES for fold in TONE_HZ
    }
    train, test = hold_out(tmp_path / "house", clips, "2")  # which refuses a split session
    assert len(train) == len(test) == 36
    for clip in clips:
        samples = soundfile.read(clip.file)[0]
        assert samples.shape == (10 * RATE, 4)
        hertz, power = periodogram(samples.T, RATE, "hann")
        for fold, tone_hz in TONE_HZ.items():
            at, beside = (power[:, abs(hertz - tone_hz - off) < 2].mean() for off in (0, 300))
            if fold != clip.fold:
                assert at < 3 * beside
            elif clip.activity != ABSENCE:
                assert at > 100 * beside


def test_the_arrays_hear_the_same_moment_each_from_its_own_place(tmp_path):
    hiss = np.random.default_rng(0).normal(0, 0.1, 8 * RATE)
    soundfile.write(file := tmp_path / "hiss.wav", hiss, RATE)
    recordings = {each: [[Clip(str(file), each)]] for each in ("watching_tv", "social_activity")}
    (arrays,) = render_session(np.random.default_rng(0), recordings, "watching_tv", 1)
    spot = np.add(house.PLACES["tv"], (house.SPOT_RADIUS_M, 0, 0))
    metres = np.linalg.norm(house.microphone_positions() - spot, axis=-1)
    # The direct sound reaches each array's first microphone as late as its distance says.
    for array in (0, 1, 3):
        likeness = correlate(arrays[array, 0], arrays[2, 0])
        lag = 10 * RATE - 1 + round((metres[array, 0] - metres[2, 0]) / 343 * RATE)
        assert likeness[lag - 1 : lag + 2].max() > 10 * likeness.std()
    assert arrays[2].std() > 1.1 * arrays[0].std()  # the nearest and the farthest


def test_mistakes_get_one_line(sounds, tmp_path):
    clips = [c for c in read_clips(sounds) if (c.activity, c.fold) != ("eating", "2")]
    with pytest.raises(DomactError, match="fold 2 has no sound labelled eating"):
        simulate_one_house(clips, tmp_path, 100, 0, 1)
    with pytest.raises(DomactError, match="no sound labelled cooking"):
        simulate_one_house([Clip("a.wav", "bathing")], tmp_path, 100, 0, 1)
    simulate = "domact-train", "simulate", sounds, "--one-house", "--out"
    assert_one_line_error(command(*simulate, sounds), "not empty")
    assert_one_line_error(command(*simulate, tmp_path, "--microphones", 2), "--microphones")
