"""Recall, delay and false starts of taught sounds, through `teach --sound` and `run`.

A short sound is taught from three quiet examples in a measured room, and then played there 6 dB
over cooking, talk and the TV. The chimes and beeps are synthetic. A washer is taught for a minute.
It then runs through ten minutes of talk 6 dB louder than itself, and stops while the talk goes on.
One home holds all the sounds at once.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

import sound_scenes as scenes
from commands import EDGE, HELD_OUT, output_of
from sound_scenes import RATE, add, at_level, floor, pick, through

SLOT_S, LEAD_S, TRIALS, OVER_DB = 20, 6, 30, 6
QUIET_S, ALONE_S, TALK_S, AFTER_S = 30, 30, 600, 90
WASHER_DBFS = -40


@dataclass
class Sound:
    name: str
    examples: list
    trial: np.ndarray
    house: list


def short_sounds(rng, clips, houses):
    def of(label):
        return [scenes.from_its_onset(each.samples) for each in clips if each.sound == label]

    sets = {f"chime {n}": scenes.chime(rng) for n in range(3)}
    sets |= {f"beeps {n}": scenes.beeps(rng) for n in range(3)}
    sets |= {f"alarm clock {n}": each for n, each in enumerate(of("clock_alarm")[::2])}
    sets |= {f"doorbell {n}": each for n, each in enumerate(of("doorbell")[:3])}
    for name, sound in sets.items():
        response = pick(rng, house := pick(rng, houses))
        heard = through(sound, response)
        examples = [floor(rng, 8) for _ in range(3)]
        for example in examples:
            add(example, 1 + rng.random(), at_level(heard, rng.uniform(-36, -28)))
        yield Sound(name, examples, heard, house)


def washers(rng, clips, houses):
    """Yield washers made from one recording each, and one of 25 that changes every 10 s."""
    length_s = ALONE_S + TALK_S
    found = [each for each in clips if each.sound == "washing_machine"]
    for number, clip in enumerate(found[:4] + [e for e in found if e.dataset == "ucsd-pi"][::13]):
        response = pick(rng, house := pick(rng, houses))
        sound = through(scenes.running(rng, clip.samples, 60 + length_s), response)
        lesson, rest = np.split(at_level(sound, WASHER_DBFS), [60 * RATE])
        yield Sound(f"washer {number}", [lesson + floor(rng, 60)], rest[: length_s * RATE], house)
    real = np.concatenate([e.samples - e.samples.mean() for e in found if e.dataset == "ucsd-pi"])
    lesson, rest = np.split(at_level(real, WASHER_DBFS), [60 * RATE])
    trial = np.resize(rest, length_s * RATE)
    yield Sound("washer of many phases", [lesson + floor(rng, 60)], trial, pick(rng, houses))


def teach(sounds, folder):
    for sound in sounds:
        (examples := folder / sound.name).mkdir()
        for number, samples in enumerate(sound.examples):
            soundfile.write(examples / f"{number}.wav", samples, RATE)
        home = ["--state-dir", folder / "home", "--model", HELD_OUT]
        print(output_of(EDGE, "teach", examples, "--sound", sound.name, *home), end="")
    return ["--state-dir", folder / "home"]


def find_short(rng, sounds, clips, loudspeakers, home):
    trials = [(each, n, LEAD_S + rng.random()) for each in sounds for n in range(TRIALS)]

    def slots():
        for sound, number, at_s in trials:
            kind, dbfs = scenes.BACKGROUNDS[number % 3], rng.uniform(-45, -25)
            track = scenes.background(rng, kind, clips, sound.house, loudspeakers, SLOT_S, dbfs)
            add(track, at_s, at_level(sound.trial, dbfs + OVER_DB))
            yield track + floor(rng, SLOT_S)

    episodes = scenes.sound_events(slots(), *home)
    delays = [
        scenes.delay_s(episodes[sound.name], slot * SLOT_S + at_s, 7)
        for slot, (sound, _, at_s) in enumerate(trials)
    ]
    print(f"short sounds: {np.mean([d is not None for d in delays]):.1%}; {scenes.summary(delays)}")
    for number, kind in enumerate(scenes.BACKGROUNDS):
        print(f"  over {kind:16} {scenes.summary(delays[number::3])}")
    for number, sound in enumerate(sounds):
        own = range(number * TRIALS, (number + 1) * TRIALS)
        strays = sum(int(at_s // SLOT_S) not in own for at_s, _ in episodes[sound.name])
        found = scenes.summary(delays[own.start : own.stop])
        print(f"  {sound.name:21} {found}; {strays} starts during the other sounds' trials")


def follow_washers(rng, sounds, clips, loudspeakers, home):
    stop_s = QUIET_S + ALONE_S + TALK_S
    scene_s = stop_s + AFTER_S

    def cycles():
        for sound in sounds:
            track, rooms = floor(rng, scene_s), (sound.house, loudspeakers)
            talk = scenes.background(rng, "talk", clips, *rooms, TALK_S + 60, WASHER_DBFS + OVER_DB)
            add(track, QUIET_S, sound.trial)
            add(track, QUIET_S + ALONE_S, talk)
            yield track

    episodes = scenes.sound_events(cycles(), *home)
    for number, sound in enumerate(sounds):
        start_s = number * scene_s
        own = [each for each in episodes[sound.name] if 0 < each[0] - start_s <= scene_s]
        spans = [
            f"start{on - start_s - QUIET_S:+.0f} s to stop{off - start_s - stop_s:+.0f} s"
            for on, off in own
        ]
        strays = len(episodes[sound.name]) - len(own)
        print(f"{sound.name}: {'; '.join(spans) or 'never on'}; {strays} other starts")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    scenes.add_arguments(parser)
    args = parser.parse_args()
    clips, houses, loudspeakers = scenes.material(args.data)
    rng = np.random.default_rng(args.seed)
    short, steady = [*short_sounds(rng, clips, houses)], [*washers(rng, clips, houses)]
    taught = ("clock_alarm", "doorbell", "washing_machine")
    others = [each for each in clips if each.sound not in taught]
    with TemporaryDirectory() as folder:
        home = teach(short + steady, Path(folder))
        find_short(rng, short, others, loudspeakers, home)
        follow_washers(rng, steady, others, loudspeakers, home)
        busy = scenes.other_sound(rng, others, houses, loudspeakers, args.hours)
        episodes = scenes.sound_events((scene for _, scene in busy), *home)
    false = Counter({each.name: len(episodes[each.name]) for each in short + steady})
    print(f"false starts in {args.hours:g} hours of other sound: {dict(false)}")


if __name__ == "__main__":
    main()
