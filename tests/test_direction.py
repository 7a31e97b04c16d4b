import numpy as np
import pytest
import soundfile

from domact_edge.audio.profiles import load_profile
from domact_edge.features.signature import Compass, rotate, spatial_signature
from rig import SQUARE_MM, from_direction, json_lines, write

ALL = [0, 1, 2, 3]


def signature(degrees, positions_mm=SQUARE_MM, channels=ALL, working=ALL):
    samples = from_direction("working", degrees, 1, positions_mm=positions_mm).T.astype("f4")
    return spatial_signature(samples[channels], working)


@pytest.mark.parametrize("degrees", np.random.default_rng(0).integers(5, 355, 5))
@pytest.mark.parametrize("working", [ALL, [0, 1, 3]])
def test_a_square_hears_all_around(degrees, working):
    assert Compass(SQUARE_MM)(signature(degrees, working=working)) == pytest.approx(degrees, abs=3)


@pytest.mark.parametrize("degrees", [60, 300])
def test_a_line_cannot_tell_front_from_back(degrees):
    line = load_profile("ps3-eye").positions_mm
    assert Compass(line)(signature(degrees, line)) == pytest.approx(60, abs=3)


def test_noise_from_nowhere_has_no_direction():
    noise = np.random.default_rng(0).standard_normal((4, 160_000), np.float32)
    assert Compass(SQUARE_MM)(spatial_signature(noise, ALL)) is None


def test_rotating_a_signature_is_rotating_the_channels():
    rotated = signature(40, channels=[3, 0, 1, 2])
    assert np.abs(rotate(signature(40), 1) - rotated).max() < 0.1


def test_real_talkers_at_a_respeaker(data, tmp_path):
    for file in (data / "respeaker-usb").glob("one-talker-*.flac"):
        write(tmp_path / "six" / file.name, np.pad(soundfile.read(file)[0], [(0, 0), (1, 1)]))
    for recordings in (tmp_path / "six", data / "respeaker-usb"):
        windows = json_lines("classify", recordings, "--array", "respeaker-usb")[:3]
        assert [window["direction_deg"] for window in windows] == pytest.approx([180] * 3, abs=5)
