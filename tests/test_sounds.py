"""Sounds: teaching them, hearing them in a stream, and the setting that chooses them."""

import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from domact_edge.core.clock import ReplayClock
from domact_edge.core.errors import DomactError
from domact_edge.features.spectrogram import Spectrogram
from domact_edge.models.sound_model import SoundModel
from domact_edge.pipeline.from_files import sound_lesson_from
from domact_edge.pipeline.sound_listener import SoundListener
from domact_edge.sounds.bands import BAND_HZ, KEPT_S, STEPS_PER_S, Bands, RecentSound
from domact_edge.sounds.choices import apply_choices, parse_choices
from domact_edge.sounds.class_table import CLASS_SOUNDS
from domact_edge.sounds.lessons import TaughtSound, learn_sound, unpack
from domact_training.data.datasets import read_clips
from rig import json_lines, succeed, write

RATE = 16_000


def hiss(seconds, level=1e-3, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE))


def bell(pitches=(660, 523)):
    time = np.arange(2 * RATE) / RATE
    notes = [
        np.sin(2 * np.pi * hz * partial * time) * np.exp(-3 * (time - at)) * (time >= at) / partial
        for hz, at in zip(pitches, (0, 0.5), strict=True)
        for partial in (1, 2.76)
    ]
    return 0.1 * sum(notes)


def washer(seconds, seed=1):
    spectrum = np.fft.rfft(hiss(seconds, 0.05, seed))
    hz = np.linspace(0, RATE / 2, len(spectrum))
    return np.fft.irfft(spectrum * (1.2 + np.sin(hz / 47) * np.cos(hz / 310)) / (1 + hz / 900))


def with_sounds(track, *placed):
    track = track.copy()
    for at_s, sound in placed:
        track[round(at_s * RATE) :][: len(sound)] += sound
    return track


def play(samples, taught=(), block_s=1.0, **settings):
    """Return the listener, and each event's time, type and sound."""
    clock, spectrogram, events = ReplayClock(0), Spectrogram(), []
    listener, size = SoundListener(clock, taught=taught, **settings), round(block_s * RATE)
    for start in range(0, len(samples), size):
        block = samples[start : start + size].astype(np.float32)
        clock.elapsed_s = (start + len(block)) / RATE
        for event in listener.hear(block, spectrogram.push(block)):
            events.append((clock.elapsed_s, event.event_type, event.details["sound"]))
    return listener, events


def taught_live(name, samples, seconds=60, occupied=False):
    lesson = learn_sound([play(samples)[0].recent.last(seconds)])
    return TaughtSound(name, occupied, (lesson.content,))


def test_a_bell_taught_from_three_files_starts_and_ends_once_a_ring(tmp_path):
    for seed in range(3):
        example = with_sounds(hiss(4, seed=seed), (0.5 + seed / 7, bell()))
        soundfile.write(tmp_path / f"{seed}.wav", example, RATE)
    lesson = sound_lesson_from(tmp_path)
    assert lesson.summary == "a short sound, heard 3 times"
    track = with_sounds(hiss(60), (10.3, bell()), (25, bell((880, 740))), (40.8, bell()))
    _, events = play(track, [TaughtSound("bell", False, (lesson.content,))])
    assert [kind for _, kind, _ in events] == ["sound_started", "sound_ended"] * 2
    assert 10.3 < events[0][0] <= 12.3 and 40.8 < events[2][0] <= 42.8


def test_a_washer_taught_live_is_on_while_it_runs():
    taught = taught_live("washer", washer(60) + hiss(60))
    _, events = play(with_sounds(hiss(140), (20, washer(80, seed=2))), [taught])
    (started_s, *_), (ended_s, *_) = events
    assert 20 < started_s <= 25 and 100 < ended_s <= 130


def babble(seconds, level=0.05, seed=3):
    """Return voiced syllables of no fixed pitch, with short pauses, as in talk."""
    rng, parts = np.random.default_rng(seed), []
    while sum(map(len, parts)) < seconds * RATE:
        time = np.arange(round(rng.uniform(0.1, 0.3) * RATE)) / RATE
        phase = 2 * np.pi * rng.uniform(100, 240) * (time + rng.uniform(-0.5, 0.5) * time**2)
        voice = sum(np.sin(k * phase) * rng.uniform(0.1, 1) / k for k in range(1, 25))
        parts += [voice * np.hanning(len(time)), np.zeros(int(rng.exponential(0.08) * RATE))]
    talk = np.concatenate(parts)[: seconds * RATE]
    return talk * level / talk.std()


def rings(*times_s, seconds=60):
    return with_sounds(hiss(seconds), *((at_s, bell()) for at_s in times_s))


def starts(events, name):
    return [at_s for at_s, kind, sound in events if (kind, sound) == ("sound_started", name)]


@pytest.fixture(scope="module")
def taught():
    """A bell that was taught while someone talked, and a washer that began late in its lesson."""
    late = with_sounds(hiss(60), (15, washer(45)))
    return [
        taught_live("bell", rings(10, 25.4, 41.7) + babble(60, 0.01)),
        taught_live("washer", late),
    ]


@pytest.fixture(scope="module")
def yamnet(data):
    return SoundModel.read(data / "yamnet/yamnet.tflite")


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    gain=st.sampled_from([1e-3, 1, 2**31]),
    offset=st.floats(-0.1, 0.1),
    block_s=st.floats(0.25, 2),
    at_s=st.floats(20, 22),
)
def test_taught_sounds_are_heard_at_any_gain_offset_and_pace(taught, gain, offset, block_s, at_s):
    track = with_sounds(hiss(30), (5, washer(25, seed=4)), (at_s, bell()))
    listener, events = play((track + offset) * gain, taught, block_s)
    (ring_s,), (washer_s,) = starts(events, "bell"), starts(events, "washer")
    assert 0 < ring_s - at_s < 1.2 + block_s and 0 < washer_s - 5 < 2.5 + block_s
    assert listener.state() == {"bell": False, "washer": True}


def test_a_washer_stays_on_under_louder_talk_and_ends_while_the_talk_goes_on(taught):
    track = with_sounds(hiss(200), (10, washer(120, seed=5)), (30, babble(170)), (70, 2 * bell()))
    _, events = play(track, taught)
    on_s, off_s = (at_s for at_s, _, sound in events if sound == "washer")
    assert 10 < on_s <= 13 and 130 < off_s <= 160
    assert len(starts(events, "bell")) == 1


def test_a_washer_is_heard_if_it_ran_before_the_stream_began(taught):
    assert starts(play(washer(15, seed=6) + hiss(15), taught)[1], "washer")[0] <= 3


@pytest.mark.parametrize("other", [hiss(60, 0.05), babble(60, seed=7), np.zeros(60 * RATE)])
def test_other_sound_starts_nothing(taught, other):
    assert play(with_sounds(np.zeros(70 * RATE), (5, other)), taught)[1] == []


@pytest.mark.parametrize(
    ("lesson", "why"),
    [
        (rings(20), "three examples"),
        (babble(60) + hiss(60), "three examples"),
        (washer(8), "a minute"),
        (np.zeros(60 * RATE), "heard nothing"),
        (hiss(0.1), "heard nothing"),
    ],
)
def test_a_lesson_without_a_sound_says_why(lesson, why):
    with pytest.raises(DomactError, match=why):
        taught_live("any", lesson)


def test_the_usual_noise_is_not_learned_once_the_room_is_known():
    recent, minute = RecentSound(), Bands().push(Spectrogram().push(np.float32(hiss(60))))
    for second in np.array_split(minute, 60) * 62:
        recent.add(second)
    with pytest.raises(DomactError, match="usual noise"):
        learn_sound([recent.last(60)])
    # The washer has run for longer than the memory reaches, but the quietest spectrum is kept.
    for second in np.array_split(Bands().push(Spectrogram().push(np.float32(washer(60)))), 60) * 6:
        recent.add(second)
    assert learn_sound([recent.last(60)]).summary == "a steady sound, heard for 60 s"
    assert len(recent.last(9_999).power) <= (KEPT_S + 1) * STEPS_PER_S
    recent.clear()
    assert not len(recent.last(60).power) and not len(recent.last(60).before)


def test_a_lesson_keeps_nothing_that_came_with_one_example_only():
    whistle = 0.05 * np.sin(2 * np.pi * 2_500 * np.arange(RATE) / RATE)
    (content,) = taught_live("bell", with_sounds(rings(10, 25, 40), (25, whistle))).lessons
    assert len(content) < 5_000
    assert unpack(content).templates[..., np.abs(BAND_HZ - 2_500) < 100].max() < 1e-3


@settings(max_examples=40, deadline=None, derandomize=True)
@given(cut=st.integers(0, 2_000), junk=st.binary(max_size=20))
def test_a_damaged_lesson_is_left_out(taught, cut, junk):
    for sound in taught:
        damaged = replace(sound, lessons=(sound.lessons[0][:cut] + junk,))
        assert SoundListener(ReplayClock(0), taught=[damaged]).names == []


def test_files_of_any_rate_and_channels_teach_the_same(tmp_path):
    for number, rate_hz in enumerate([8_000, 44_100, 48_000]):
        trimmed = soxr.resample(bell()[: RATE + 1_000 * number] + 0.05, RATE, rate_hz)
        channels = np.stack([0 * trimmed, trimmed * 10.0**-number], axis=1)
        soundfile.write(tmp_path / f"{number}.wav", channels, rate_hz, "FLOAT")
    lesson = TaughtSound("bell", False, (sound_lesson_from(tmp_path).content,))
    assert len(starts(play(rings(5, 20.5, seconds=30), [lesson])[1], "bell")) == 2
    (tmp_path / "3.wav").write_text("not audio")
    with pytest.raises(DomactError, match=r"3\.wav is not audio"):
        sound_lesson_from(tmp_path)


def test_the_networks_sounds_wait_for_evidence_and_ride_out_a_pause():
    clock = ReplayClock(0)
    listener = SoundListener(clock, ["talk", "tv"])
    assert listener.state() == {"talk": None, "tv": None}

    def take(at_s, heard_s, **scores):
        clock.elapsed_s = at_s
        return [(each.event_type, each.details) for each in listener.take(scores, heard_s)]

    assert take(11, 1, talk=0.45, tv=0.99) == [
        ("sound_started", {"sound": "tv", "confidence": 0.99})
    ]
    assert not listener.means_occupied
    assert take(20, 10, talk=0.9, tv=0.9) and listener.means_occupied
    assert listener.pop_heard() == ["talk", "tv"]
    assert take(30, 10, talk=0.1, tv=0.9) == [] and listener.pop_heard() == ["tv"]
    assert take(39.5, 1, talk=0, tv=0) == []
    ended = {"sound": "talk", "duration_s": 10, "reason": "changed"}
    assert take(40, 10, talk=0, tv=0.9) == [("sound_ended", ended)]
    (muted,) = listener.interrupt("muted")
    assert muted.details == {"sound": "tv", "duration_s": 30, "reason": "muted"}
    assert listener.state() == {"talk": None, "tv": None}


def test_only_a_sound_taught_as_occupied_means_someone_and_forgetting_ends_it(taught):
    listener, _ = play(with_sounds(hiss(20), (5, washer(15))), taught)
    assert listener.state()["washer"] and not listener.means_occupied
    assert listener.replace(taught=[replace(taught[1], occupied=True)]) == []
    assert listener.means_occupied
    (ended,) = listener.replace(taught=[])
    assert ended.details["sound"] == "washer" and listener.names == []


def test_the_sound_model_runs_only_when_something_rises(yamnet, data, monkeypatch):
    runs, frames = [], yamnet.frames
    monkeypatch.setattr(yamnet, "frames", lambda samples: runs.append(1) or frames(samples))
    listener, events = play(hiss(120, 0.05), sound_model=yamnet)
    assert len(runs) <= 10 and events == [] and listener.names == list(CLASS_SOUNDS)
    barks = [
        soundfile.read(each.file)[0] for each in read_clips(data / "sounds") if each.sound == "dog"
    ]
    track = with_sounds(hiss(200), *((10 + 25 * n, each / 4) for n, each in enumerate(barks[:8])))
    loud, quiet = (play(track * gain, sound_model=yamnet)[1] for gain in (1, 0.01))
    assert len(starts(loud, "dog")) >= 5 and starts(loud, "dog") == starts(quiet, "dog")
    assert not starts(play(track, sound_model=yamnet, choices={"dog": 1})[1], "dog")
    added = play(track, sound_model=yamnet, choices=parse_choices(["ANIMAL", "Dog = off"]))
    assert starts(added[1], "animal") and "dog" not in added[0].names


def test_every_class_can_be_added_under_a_name_that_means_it(yamnet):
    names = set()
    for class_name in yamnet.class_names[::4]:
        sounds = apply_choices({class_name.upper(): None}, yamnet.class_names)[1]
        for name in sounds.keys() - CLASS_SOUNDS.keys():
            assert name not in names and re.fullmatch("[a-z0-9_]+", name)
            assert apply_choices({name: None}, yamnet.class_names)[1][name].classes == (class_name,)
            names.add(name)
    assert len(names) > 125
    with pytest.raises(DomactError, match="the nearest is 'Toilet flush'"):
        apply_choices({"toilet flsh": None}, yamnet.class_names)


@pytest.mark.parametrize("entry", ["", "=0.5", "dog=", "dog=0", "dog=80", "dog=nan", "dog=loud"])
def test_a_bad_entry_of_the_setting_is_refused(entry):
    with pytest.raises(DomactError, match="NAME=THRESHOLD"):
        parse_choices([entry])


def test_without_the_sound_model_its_sounds_are_not_announced(caplog):
    choices = parse_choices(["Cat", "dog=0,3", "TV=off"])
    assert SoundListener(ReplayClock(0), ["talk", "tv"], choices=choices).names == ["talk"]
    assert "model fetch" in caplog.text and "Cat" in caplog.text


def test_classify_names_the_sounds_of_each_window(home, tmp_path):
    succeed("domact-edge", "teach", write(tmp_path / "a.wav", rings(5, 15, 25)), "--sound", "bell")
    files = [write(tmp_path / f"{n}.wav", rings(13, seconds=30)) for n in range(6)]
    lines = json_lines("classify", *files)
    assert ["bell" in each["sounds"] for each in lines] == [False, True, False] * 6
    lines = json_lines("classify", files[0], "--hop", "5")
    assert [each["start"] for each in lines if "bell" in each["sounds"]] == [5, 10]


def test_a_hum_that_is_a_little_like_an_alarm_does_not_hold_one_on(yamnet, monkeypatch):
    scores = np.zeros((1, len(yamnet.class_names)), np.float32)
    scores[0, yamnet.class_names.index("Buzzer")] = 0.22
    monkeypatch.setattr(yamnet, "frames", lambda samples: scores)
    _, events = play(hiss(60), sound_model=yamnet)
    assert [kind for _, kind, _ in events] == ["sound_started", "sound_ended"]
