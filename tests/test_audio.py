import numpy as np
import pytest
import soxr

from domact_edge.audio import devices
from domact_edge.audio.channels import working_channels
from domact_edge.audio.files import read_windows
from domact_edge.audio.profiles import PROFILES, load_profile, profile_for_card
from domact_edge.audio.windows import Windower
from domact_edge.core.errors import DomactError
from rig import demo_sound, write

LISTED = [
    "bcm2835: - (hw:0,0)",
    "ReSpeaker 4 Mic Array: USB Audio (hw:1,0)",
    "X: - (hw:11,0)",
    "default",
]


@pytest.mark.parametrize("seed", range(12))
def test_windows_do_not_depend_on_how_the_stream_is_cut(seed):
    rng = np.random.default_rng(seed)
    hop_s = rng.choice([0.5, 2, 7.5, 10, 13])
    stream = rng.standard_normal((rng.integers(160_000, 700_000), 2), np.float32)
    windower = Windower(16_000, 2, hop_s)
    blocks = np.split(stream, np.sort(rng.integers(len(stream), size=rng.integers(1, 30))))
    windows = [window for block in blocks for window in windower.push(block)]
    starts = range(0, len(stream) - 159_999, int(hop_s * 16_000))
    assert [window.start_s * 16_000 for window in windows] == list(starts)
    for window, start in zip(windows, starts, strict=True):
        assert np.array_equal(window.samples, stream[start : start + 160_000].T)
    assert not list(windower.finish())


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100, 192_000])
def test_any_rate_gives_every_window(tmp_path, rate):
    tone = np.sin(2 * np.pi * 440 * np.arange(320_000) / 16_000) / 2
    windows = list(
        read_windows(write(tmp_path / "a.wav", soxr.resample(tone, 16_000, rate) + 0.05, rate))
    )
    assert len(windows) == 2
    assert np.abs(windows[1].samples[0] - tone[160_000:])[:-200].max() < 0.01


def test_a_short_recording_is_looped_without_a_click(tmp_path):
    tone = np.sin(2 * np.pi * 100.3 * np.arange(33_333) / 16_000) / 2
    (window,) = read_windows(write(tmp_path / "a.wav", tone))
    assert window.samples[0, -16_000:].std() > 0.3
    assert np.abs(np.diff(window.samples)).max() < 0.03


def test_broken_channels_are_left_out():
    samples = demo_sound("working", microphones=5).T.copy()
    samples[1] = 0.03
    samples[3] = np.random.default_rng(0).uniform(-1, 1, 160_000)
    assert working_channels(samples) == [0, 2, 4]
    assert working_channels(samples[1:2]) == []


@pytest.fixture
def cards(tmp_path, monkeypatch):
    for number, card_id in enumerate(["Headphones", "ArrayUAC10"]):
        (tmp_path / f"card{number}").mkdir()
        (tmp_path / f"card{number}" / "id").write_text(card_id + "\n")
    monkeypatch.setattr(devices, "CARDS", tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "hw:1",
        "hw:1,0",
        "HW:1",
        "1",
        "plughw:1",
        "hw:ArrayUAC10",
        "hw:CARD=ArrayUAC10,DEV=0",
        "ArrayUAC10",
        "respeaker",
    ],
)
def test_spellings_of_one_card(cards, name):
    assert devices.find_device(name, LISTED) == LISTED[1]


@pytest.mark.parametrize("name", ["hw:2", "hw:1,1", "hw:CARD=other", "(hw"])
def test_no_other_card_stands_in(cards, name):
    assert devices.find_device(name, LISTED) is None


def test_a_card_is_remembered_by_id_and_picks_its_profile(cards):
    hardware = devices.hardware_of(LISTED[1])
    assert str(hardware) == "hw:CARD=ArrayUAC10,DEV=0"
    assert profile_for_card(hardware.card).microphones == [1, 2, 3, 4]
    assert profile_for_card("Headphones") is None


def test_profiles(tmp_path):
    assert all(len(load_profile(path.stem).microphones) >= 4 for path in PROFILES.iterdir())
    (own := tmp_path / "own.toml").write_text("channels = 2\nmicrophones = [0, 2]")
    with pytest.raises(DomactError, match="from 0 to 1"):
        load_profile(str(own))


@pytest.mark.parametrize("scene", ["absence", "working", "cooking", "vacuum_cleaner"])
@pytest.mark.parametrize("channels", [2, 4])
def test_half_of_the_channels_can_be_static_or_nearly_dead(scene, channels):
    rng, good = np.random.default_rng(0), list(range(channels // 2, channels))
    for level in (0.9, 3e-5):
        samples = demo_sound(scene, microphones=channels).T.copy()
        samples[: channels // 2] = rng.uniform(-level, level, (channels // 2, 160_000))
        assert working_channels(samples) == good


def test_two_channels_that_differ_only_in_gain_both_work():
    assert working_channels(demo_sound("working", microphones=2).T * np.float32([[1], [0.05]])) == [
        0,
        1,
    ]
