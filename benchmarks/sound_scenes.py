"""Builds continuous audio for the benchmarks of sounds, from recordings and measured rooms."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import oaconvolve

from commands import HELD_OUT
from domact_edge.audio.windows import loop
from reaction import replay

RATE = 16_000
FLOOR_DBFS = -62
SCENE_S = 120
BACKGROUNDS = ["cooking", "talk", "tv"]


@cache
def read(file):
    return soundfile.read(file, dtype="float32")[0]


@dataclass(frozen=True)
class Recording:
    file: Path
    sound: str
    activity: str
    group: str
    dataset: str

    @property
    def samples(self):
        return read(self.file)


def recordings(folder, folds=None):
    with (folder / "manifest.csv").open() as manifest:
        return [
            Recording(
                folder / row["file"], *map(row.get, ("sound", "activity", "group", "dataset"))
            )
            for row in csv.DictReader(manifest)
            if folds is None or row["fold"] in folds
        ]


def responses(folder, kind, tuning):
    """Return impulse responses by house. Every other house is kept for choosing settings."""
    houses = {}
    with (folder / "manifest.csv").open() as manifest:
        for row in csv.DictReader(manifest):
            if row["kind"] == kind:
                houses.setdefault(row["group"], []).append(read(folder / row["file"]))
    return [houses[name] for name in sorted(houses)[int(tuning) :: 2]]


def pick(rng, items):
    return items[rng.integers(len(items))]


def through(sound, response):
    return oaconvolve(sound - sound.mean(), response / np.linalg.norm(response))


def active_rms(sound):
    """Return the level while it sounds: of the tenths of a second within 20 dB of the loudest."""
    powers = sound[: len(sound) // 1600 * 1600].reshape(-1, 1600).var(axis=1)
    return np.sqrt(powers[powers >= powers.max() / 100].mean()) + 1e-12


def at_level(sound, dbfs):
    return sound * np.float32(10 ** (dbfs / 20) / active_rms(sound))


def from_its_onset(sound):
    return sound[np.argmax(np.abs(sound) > np.abs(sound).max() / 10) :]


def floor(rng, seconds):
    """Return a room's noise, between white and pink."""
    spectrum = np.fft.rfft(rng.standard_normal(20 * RATE))
    slope = (1 + np.arange(len(spectrum)) / 1000) ** -rng.uniform(0, 0.6)
    noise = at_level(np.fft.irfft(spectrum * slope).astype(np.float32), FLOOR_DBFS)
    return np.resize(noise, round(seconds * RATE))


def add(track, at_s, sound):
    part = track[round(at_s * RATE) :][: len(sound)]
    part += sound[: len(part)]


def one_after_another(rng, some, seconds):
    """Return recordings end to end, each within 3 dB of one level."""
    parts, length = [], round(seconds * RATE)
    while sum(map(len, parts)) < length:
        parts.append(at_level(pick(rng, some).samples[: 30 * RATE], rng.uniform(-3, 3)))
    return np.concatenate(parts)[:length]


def background(rng, kind, clips, house, loudspeakers, seconds, dbfs):
    """Return `cooking`, `talk` or `tv` across a room. The TV has speech, often over music."""
    activity = "cooking" if kind == "cooking" else "social_activity"
    sound = one_after_another(rng, [each for each in clips if each.activity == activity], seconds)
    if kind == "tv":
        music = one_after_another(rng, [each for each in clips if each.sound == "music"], seconds)
        sound += music * 10 ** (rng.uniform(-20, 3) / 20)
        sound = through(sound, pick(rng, pick(rng, loudspeakers)))
    sound = through(sound, pick(rng, house))[: round(seconds * RATE)]
    return sound * np.float32(10 ** (dbfs / 20) / sound.std())


def running(rng, sound, seconds):
    """Return a steady sound for so long, from pieces of a recording in no fixed order."""
    track, piece = np.zeros(round(seconds * RATE), np.float32), 3 * RATE
    sound, fade = loop(sound, len(sound) + piece), np.sqrt(np.hanning(piece)).astype(np.float32)
    for at_s in np.arange(0, seconds, piece / 2 / RATE):
        add(track, at_s, sound[rng.integers(len(sound) - piece) :][:piece] * fade)
    return track


def chime(rng):
    """Return a synthetic doorbell: two or three falling notes of struck bars."""
    time = np.arange(3 * RATE) / RATE
    pitch, gap, decay = rng.uniform(550, 950), rng.uniform(0.35, 0.8), rng.uniform(1.5, 4)
    partials = pick(rng, [(1, 2.76, 5.4), (1, 3, 5), (1, 2, 3)])
    loudness = [1, *rng.uniform(0.03, 0.5, 2)]
    notes = [
        level
        * np.sin(2 * np.pi * pitch * step * partial * time)
        * np.exp(-decay * partial**0.5 * age)
        for number, step in enumerate(pick(rng, [(1, 0.8), (1, 0.84), (1, 0.8, 0.67)]))
        for partial, level in zip(partials, loudness, strict=True)
        for age in [np.where(time < number * gap, np.inf, time - number * gap)]
    ]
    return sum(notes).astype(np.float32)


def beeps(rng, smoke_alarm=False):
    """Return the synthetic beeps of an appliance, or a smoke alarm's two rounds of three."""
    pitch, period, count = rng.uniform(1800, 4200), rng.uniform(0.25, 1), rng.integers(1, 6)
    if smoke_alarm:
        pitch, period, count = rng.uniform(2900, 3400), 1, 8
    time = np.arange(round(count * period * RATE)) / RATE
    is_on = (time % period < period / 2) & (time // period % 4 < 3 if smoke_alarm else True)
    tone = np.sin(2 * np.pi * pitch * time) + 0.1 * (pitch < 3900) * np.sin(
        4 * np.pi * pitch * time
    )
    return (tone * np.convolve(is_on, np.ones(32) / 32, "same")).astype(np.float32)


def other_sound(rng, clips, houses, loudspeakers, hours):
    """Yield the names and samples of two-minute scenes, in which something always goes on.

    Half are cooking, talk or the TV. The others have one kind of recording, or all kinds, with
    pauses between, and half of those are played as they were recorded, with no room added.
    """
    kinds = sorted({each.activity for each in clips})
    for number in range(round(hours * 3600 / SCENE_S)):
        track, house, dbfs = floor(rng, SCENE_S), pick(rng, houses), rng.uniform(-45, -25)
        if number % 2:
            kind = pick(rng, BACKGROUNDS)
            yield kind, track + background(rng, kind, clips, house, loudspeakers, SCENE_S, dbfs)
            continue
        kind, at_s, is_dry = pick(rng, [*kinds, "", ""]), 0, rng.random() < 0.5
        while at_s < SCENE_S:
            clip = pick(rng, [each for each in clips if each.activity == kind])
            sound = clip.samples[: 30 * RATE]
            heard = sound if is_dry else through(sound, pick(rng, house))
            add(track, at_s, at_level(heard, dbfs + rng.uniform(-5, 5)))
            at_s += len(sound) / RATE + rng.exponential(3)
        yield kind or "animals, weather and the rest", track


def sound_events(scenes, *options):
    """Play scenes through `run`. Return each sound's episodes: the seconds of its two events."""
    audio = ((each.clip(-1, 0.999) * 2**15).round().astype("<i2")[:, None] for each in scenes)
    episodes = defaultdict(list)
    for kind, payload in replay(audio, 1, [["--model", HELD_OUT, *options]])[0]:
        if kind == "event" and "sound" in payload:
            at_s = datetime.fromisoformat(payload["time"]).timestamp()
            if payload["event_type"] == "sound_started":
                episodes[payload["sound"]].append([at_s, None])
            else:
                episodes[payload["sound"]][-1][1] = at_s
    return episodes


def delay_s(episodes, onset_s, within_s):
    """Return how long after an onset a sound started, or None."""
    return next((at - onset_s for at, _ in episodes if 0 < at - onset_s <= within_s), None)


def summary(delays):
    found = [each for each in delays if each is not None]
    return f"{len(found)} of {len(delays)}" + (f" in {np.median(found):.1f} s" if found else "")


def add_arguments(parser):
    parser.add_argument("data", type=Path, help="the folder with sounds/, sites/ and responses/")
    parser.add_argument("--hours", type=float, default=8, help="of other sound")
    parser.add_argument("--seed", type=int, default=0)


def material(data):
    """Return the recordings, houses and loudspeakers that no setting was chosen on."""
    clips = recordings(data / "sounds", ["4"]) + recordings(data / "sites")
    rooms = (responses(data / "responses", kind, tuning=False) for kind in ("room", "loudspeaker"))
    return clips, *rooms
