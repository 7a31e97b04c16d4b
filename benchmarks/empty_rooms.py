"""False occupancy over hours of empty rooms, through `domact-edge run`.

A scene lasts five minutes. Half are what a microphone and its wiring make of a silent room. The
others add recordings of weather, traffic, pets or machines to a quiet floor, from a fold that the
model did not train on. The hold is off, so every false start after an empty room counts.
"""

import argparse
import json
import subprocess
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import soundfile
from scipy.signal import oaconvolve

from commands import EDGE, HELD_OUT, apart_from_the_users_own
from domact_edge.audio.windows import loop
from domact_training.data.datasets import read_clips
from real_parts import wav_header

RATE, SCENE_S = 16_000, 300
LENGTH = RATE * SCENE_S
SECONDS = np.arange(LENGTH) / RATE
STEADY = {
    "weather": ["rain", "wind", "thunderstorm"],
    "traffic": ["engine", "airplane", "helicopter", "train"],
    "machines": ["washing_machine", "dishwasher", "fridge", "stove_fan", "clock_tick"],
}
NOW_AND_THEN = {
    "traffic": ["car_horn", "siren", "church_bells"],
    "pets": ["dog", "cat", "chirping_birds", "crow"],
}


def at_level(sound, dbfs):
    return sound * 10 ** (dbfs / 20) / (sound.std() + 1e-12)


def hiss(rng, dbfs):
    """White, pink or brown."""
    spectrum = np.fft.rfft(rng.standard_normal(LENGTH))
    slope = (1 + np.arange(len(spectrum)) / SCENE_S / 20) ** -rng.choice([0, 0.5, 1])
    return at_level(np.fft.irfft(spectrum * slope), dbfs)


def hum(rng):
    mains, count = rng.choice([50, 60]), rng.choice([5, 5, 12, 40])
    phases = rng.uniform(0, 2 * np.pi, count)
    second = sum(
        np.sin(2 * np.pi * mains * k * SECONDS[:RATE] + phases[k - 1]) / k
        for k in range(1, count + 1)
    )
    return at_level(np.tile(second, SCENE_S), rng.uniform(-48, -33)) + hiss(rng, -60)


def tone(rng):
    hertz = np.exp(rng.uniform(np.log(200), np.log(7_000)))
    return at_level(np.sin(2 * np.pi * hertz * SECONDS), rng.uniform(-55, -35)) + hiss(rng, -60)


def gated(rng):
    """The gate opens on the noise for a moment, every few seconds or every minute."""
    opens = rng.random(5 * SCENE_S) < rng.choice([0.005, 0.02, 0.1])
    return hiss(rng, rng.uniform(-60, -45)) * np.repeat(opens | np.roll(opens, 1), RATE // 5)


ARTEFACTS = {
    "hum": hum,
    "hiss": lambda rng: hiss(rng, rng.uniform(-70, -30)),
    "tone": tone,
    "very low gain": lambda rng: hiss(rng, rng.uniform(-95, -85)),
    "gate": gated,
}


def recorded(rng, clips, rooms):
    """Return a scene's name, and a sound across a measured room over a quiet floor."""
    kinds = [(kind, table is STEADY) for table in (STEADY, NOW_AND_THEN) for kind in table]
    kind, steady = kinds[rng.integers(len(kinds))]
    name = rng.choice((STEADY if steady else NOW_AND_THEN)[kind])
    sound = soundfile.read(rng.choice([c.file for c in clips if c.sound == name]), dtype="float32")[
        0
    ]
    sound = at_level(sound, rng.uniform(-50, -30))
    track = loop(sound, LENGTH) if steady else np.zeros(LENGTH)
    for start in () if steady else rng.integers(LENGTH - len(sound), size=rng.integers(2, 12)):
        track[start : start + len(sound)] += sound
    room = soundfile.read(rng.choice(rooms))[0]
    return f"{kind}: {name}", oaconvolve(track, room / np.linalg.norm(room))[:LENGTH] + hiss(
        rng, -60
    )


def scenes(rng, count, clips, rooms):
    for number in range(count):
        name = list(ARTEFACTS)[number // 2 % len(ARTEFACTS)]
        yield recorded(rng, clips, rooms) if number % 2 else (name, ARTEFACTS[name](rng))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sounds", type=Path, help="the folder with manifest.csv")
    parser.add_argument("rooms", type=Path, help="a folder of measured impulse responses")
    parser.add_argument("--model", type=Path, default=HELD_OUT)
    parser.add_argument("--folds", nargs="+", default=["4"])
    parser.add_argument("--hours", type=float, default=16)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    clips, rooms = read_clips(args.sounds, args.folds), sorted(args.rooms.glob("*.flac"))
    count, names = round(args.hours * 3600 / SCENE_S), []
    run = [EDGE, "run", "--input", "-", "--json", "--hold-minutes", "0", "--model", args.model]
    with TemporaryFile() as output, apart_from_the_users_own() as environment:
        start = ["--start", datetime.fromtimestamp(0, timezone.utc).isoformat()]
        with subprocess.Popen(run + start, stdin=-1, stdout=output, env=environment) as process:
            process.stdin.write(wav_header(1))
            for name, sound in scenes(np.random.default_rng(args.seed), count, clips, rooms):
                names.append(name)
                process.stdin.write((sound.clip(-1, 0.999) * 2**15).round().astype("<i2").tobytes())
        output.seek(0)
        messages = [
            (line["topic"].rpartition("/")[2], line["payload"]) for line in map(json.loads, output)
        ]
    false, occupied, windows, wrong = Counter(), False, 0, 0
    for topic, payload in messages:
        if topic == "window":
            windows, wrong = windows + 1, wrong + (payload["activity"] not in ("absence", None))
        elif topic == "state":
            if payload["occupied"] and not occupied:
                since_s = datetime.fromisoformat(payload["last_occupied"]).timestamp()
                scene = names[int(since_s - 1) // SCENE_S]
                false[f"{scene} as {payload['activity']}"] += 1
            occupied = payload["occupied"]
    print(f"{false.total()} false occupancies in {args.hours:g} hours: {dict(false)}")
    print(f"{wrong / windows:.1%} of {windows} windows were taken for an activity")


if __name__ == "__main__":
    main()
