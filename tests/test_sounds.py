"""Sounds: teaching them, hearing them in a stream, and the setting that chooses them."""

import numpy as np
import soundfile

from domact_edge.core.clock import ReplayClock
from domact_edge.features.spectrogram import Spectrogram
from domact_edge.pipeline.from_files import sound_lesson_from
from domact_edge.pipeline.sound_listener import SoundListener
from domact_edge.sounds.lessons import TaughtSound, learn_sound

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
