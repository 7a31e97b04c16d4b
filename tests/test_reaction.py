from itertools import pairwise

import numpy as np
import pytest

from domact_edge.audio.blocks import Block, Segmenter
from domact_edge.audio.demo import synthesize
from domact_edge.audio.windows import Window, Windower
from domact_edge.features.novelty import Novelty
from domact_edge.features.spectrogram import Spectrogram
from domact_edge.pipeline.onsets import LOOKS_A_BLOCK, MOST_SAVED, Onsets
from rig import demo_sound, json_lines, payloads, write

RATE = 16_000


def pieces_of(sound, rng, longest):
    cuts = np.cumsum(rng.integers(1, longest, len(sound) // longest * 4 + 4))
    return [piece for piece in np.split(sound, cuts) if len(piece)]


@pytest.mark.parametrize("seed", range(8))
def test_blocks_tile_the_stream_and_leave_the_windows_as_they_are(seed):
    rng = np.random.default_rng(seed)
    sound, hop_s = rng.standard_normal((33 * RATE, 2), "f4"), rng.choice([0.7, 2.5, 10, 13])
    segmenter = Segmenter(RATE, 2, hop_s)
    found = [each for piece in pieces_of(sound, rng, 40_000) for each in segmenter.segments(piece)]
    blocks = [each for each in found if isinstance(each, Block)]
    tiled = np.hstack([each.samples for each in blocks]).T
    assert np.array_equal(tiled, sound[: len(tiled)]) and len(tiled) > 32 * RATE
    assert all(later.follows(earlier) for earlier, later in pairwise(blocks))
    assert all(0.75 <= each.samples.shape[1] / RATE <= 1.25 for each in blocks)
    assert [each.end_s for each in found] == sorted(each.end_s for each in found)
    windows = [each.samples for each in found if isinstance(each, Window)]
    assert np.array_equal(windows, [each.samples for each in Windower(RATE, 2, hop_s).push(sound)])


@pytest.mark.parametrize("rate", [8_000, 44_100, 48_000])
def test_each_second_of_a_card_gives_its_block_at_once(rate):
    segmenter, second = Segmenter(rate, 1), np.random.default_rng(0).random((rate, 1), "f4")
    counts = [sum(isinstance(e, Block) for e in segmenter.segments(second)) for _ in range(40)]
    assert counts == [1] * 40


def test_the_spectrogram_does_not_depend_on_how_the_stream_is_cut():
    rng = np.random.default_rng(0)
    sound, spectrogram = rng.standard_normal(RATE, "f4"), Spectrogram()
    pieced = np.vstack([spectrogram.push(piece) for piece in pieces_of(sound, rng, 900)])
    assert pieced == pytest.approx(Spectrogram().push(sound), rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("gain", [0.1, 1, 30])
def test_a_second_is_novel_when_the_sound_changes_and_not_when_it_returns(gain):
    rng, spectrogram, novelty = np.random.default_rng(0), Spectrogram(), Novelty()
    scenes = "absence", "absence", "absence", "cooking", "absence", "cooking"
    sound = gain * np.concatenate([synthesize(scene, rng, 1) for scene in scenes])
    novel = [novelty.is_novel(spectrogram.push(second)) for second in sound.reshape(-1, RATE)]
    assert {*np.flatnonzero(novel)} - {40} == {0, 30}  # 40 has the last frame of the cooking


def test_sound_that_never_stops_changing_gets_a_limited_number_of_looks():
    rng, onsets, looks = np.random.default_rng(0), Onsets(), 0
    for second in range(1, 301):
        power = rng.random((1, 257), "f4") ** (20 * (second % 9 == 0))
        block = Block(np.zeros((1, RATE), "f4"), second)
        looks += onsets.push(block, power) is not None
    assert MOST_SAVED < looks <= MOST_SAVED + 300 * LOOKS_A_BLOCK


def test_run_knows_of_someone_within_seconds_and_of_the_activity_within_a_window(tmp_path):
    quiet, frying = demo_sound(*["absence"] * 3)[: round(21.4 * RATE)], demo_sound("cooking")
    recording = write(tmp_path / "a.wav", np.vstack([quiet, frying]))
    lines = json_lines("run", "--input", recording, "--start", "2026-05-01T08:00:00+00:00")
    entered = next(each for each in payloads(lines, "state") if each["occupied"])
    started = [
        each for each in payloads(lines, "event") if each["event_type"] == "activity_started"
    ]
    assert "2026-05-01T08:00:22" < entered["last_occupied"] < "2026-05-01T08:00:26"
    assert [each["activity"] for each in started] == ["absence", "cooking"]
    assert started[1]["time"] < "2026-05-01T08:00:31"
