"""Recall, delay and false starts of the built-in sounds, beside YAMNet at 0.8.

Each recording is played twice as it is and twice through a measured room, at a random level and
moment, over a quiet floor. The other sound has no siren, and none of the sound model's six. The
network's four are in it, so their false starts are counted in the trials of the other sounds. The
rival runs YAMNet on every 0.975 s as Frigate does, and fires when a fitting class scores 0.8.
"""

import argparse
from collections import Counter, defaultdict
from itertools import chain

import numpy as np

import sound_scenes as scenes
from domact_edge.models.sound_model import FRAME_SAMPLES, SoundModel
from domact_edge.sounds.class_table import CLASS_SOUNDS
from domact_edge.sounds.network import HOLD_S
from domact_training.simulation.priors import SOUNDS_OF_TAG
from sound_scenes import RATE

SLOT_S, LEAD_S, FRIGATE_THRESHOLD = 40, 10, 0.8
SOUND_OF = {name: name for name in CLASS_SOUNDS} | {
    "clock_alarm": "alarm",
    "crying_baby": "baby_crying",
    "door_wood_knock": "knock",
}
WIDER = {"dog": ["Dog"], "glass_breaking": ["Glass"]}  # the rival would seldom fire without these
NETWORK_CLASSES = {
    "talk": ["Speech", "Conversation"],
    "tv": ["Television", "Radio", "Music"],
    "water": ["Water", "Water tap, faucet", "Sink (filling or washing)", "Pour", "Toilet flush"],
    "machine": ["Vacuum cleaner", "Blender", "Microwave oven", "Mechanical fan", "Engine"],
}
RIVALS = {
    name: ([*sound.classes, *WIDER.get(name, ())], sound.hold_s)
    for name, sound in CLASS_SOUNDS.items()
} | {name: (classes, HOLD_S) for name, classes in NETWORK_CLASSES.items()}
RECORDINGS_A_SOUND, LONGEST_S = 24, 10  # of the network's
STRICT = ["alarm", "baby_crying", "dog"]


class Rival:
    """Notes the episodes of plain YAMNet in the scenes that pass through it."""

    def __init__(self, file):
        self._model, self._heard_s = SoundModel.read(file), 0
        self.episodes = defaultdict(list)

    def hear(self, scene):
        scores, names = self._model.frames(scene), self._model.class_names
        for name, (classes, hold_s) in RIVALS.items():
            columns = [names.index(each) for each in classes]
            episodes = self.episodes[name]
            for frame in np.flatnonzero(scores[:, columns].max(axis=1) >= FRIGATE_THRESHOLD):
                at_s = self._heard_s + (frame + 1) * FRAME_SAMPLES / RATE
                if not episodes or episodes[-1][1] < at_s:
                    episodes.append([at_s, None])
                episodes[-1][1] = at_s + hold_s
        self._heard_s += len(scene) / RATE
        return scene


def both(some_scenes, file):
    rival = Rival(file)
    ours = scenes.sound_events(map(rival.hear, some_scenes), "--sound-model", file)
    return {"domact": ours, "YAMNet": rival.episodes}


def sound_models_sounds(rng, clips):
    sounds = [(SOUND_OF[each.sound], each.samples) for each in clips if each.sound in SOUND_OF]
    sounds += [("doorbell (synthetic)", scenes.chime(rng)) for _ in range(10)]
    return sounds + [("alarm (synthetic)", scenes.beeps(rng, smoke_alarm=True)) for _ in range(5)]


def networks_sounds(rng, clips, loudspeakers):
    """Return random recordings of each. Half of the TV is from real devices' loudspeakers."""

    def some(sounds, count=RECORDINGS_A_SOUND):
        fitting = [each for each in clips if each.sound in sounds]
        return [
            fitting[at].samples[: LONGEST_S * RATE] for at in rng.permutation(len(fitting))[:count]
        ]

    half = RECORDINGS_A_SOUND // 2
    played = [
        scenes.through(each, scenes.pick(rng, scenes.pick(rng, loudspeakers)))
        for each in some({"speech", "music"}, half)
    ]
    by_name = {
        "talk": some({"speech", "conversation"}),
        "tv": some({"loudspeaker"}, half) + played,
        "water": some({"water", *SOUNDS_OF_TAG["water"]}),
        "machine": some(SOUNDS_OF_TAG["machine"]),
    }
    return [(name, each) for name, sounds in by_name.items() for each in sounds]


def delays_of(episodes, played):
    """Return each sound's delays in its own trials, and the network's sounds' in the others'."""
    own, false = defaultdict(list), defaultdict(list)
    for name, onset_s in played:
        sound = name.split()[0]
        own[name].append(scenes.delay_s(episodes[sound], onset_s, 15))
        for other in NETWORK_CLASSES.keys() - {sound}:
            false[other].append(scenes.delay_s(episodes[other], onset_s, 15))
    return own, false


def recall(rng, sounds, houses, file):
    """Print each sound's figures. Return its recall, by system and by where it was played."""
    trials = [(*each, room, LEAD_S + rng.random()) for each in sounds for room in (0, 0, 1, 1)]

    def slots():
        for _, sound, room, at_s in trials:
            sound, track = scenes.from_its_onset(sound), scenes.floor(rng, SLOT_S)
            if room:
                sound = scenes.through(sound, scenes.pick(rng, scenes.pick(rng, houses)))
            scenes.add(track, at_s, scenes.at_level(sound, rng.uniform(-40, -20)))
            yield track

    recalls = {}
    for system, episodes in both(slots(), file).items():
        for room, where in enumerate(["as recorded", "through a room"]):
            played = [
                (name, slot * SLOT_S + at_s)
                for slot, (name, _, in_room, at_s) in enumerate(trials)
                if in_room == room
            ]
            delays, false = delays_of(episodes, played)
            real = {name: each for name, each in delays.items() if name in RIVALS}
            recalls[system, where] = [np.not_equal(each, None).mean() for each in real.values()]
            mean = np.mean(recalls[system, where])
            summary = scenes.summary([*chain(*real.values())])
            print(f"{system}, {where}: mean recall {mean:.1%}; {summary}")
            for name in sorted(delays):
                others = f"; by the others {scenes.summary(false[name])}" if false[name] else ""
                print(f"  {name:22} {scenes.summary(delays[name])}{others}")
    return recalls


def false_starts(rng, clips, houses, loudspeakers, hours, file):
    others = [each for each in clips if each.sound not in (*SOUND_OF, "siren")]
    kinds = []

    def named():
        for kind, scene in scenes.other_sound(rng, others, houses, loudspeakers, hours):
            kinds.append(kind)
            yield scene

    for system, episodes in both(named(), file).items():
        strict = sum(len(episodes[name]) for name in STRICT)
        print(f"{system}: {strict} false starts of {', '.join(STRICT)} in {hours:g} hours")
        for name in CLASS_SOUNDS:
            where = Counter(kinds[int(at_s - 1) // scenes.SCENE_S] for at_s, _ in episodes[name])
            print(f"  {name:22} {len(episodes[name])} {dict(where)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    scenes.add_arguments(parser)
    args = parser.parse_args()
    clips, houses, loudspeakers = scenes.material(args.data)
    file, rng = args.data / "yamnet/yamnet.tflite", np.random.default_rng(args.seed)
    six = recall(rng, sound_models_sounds(rng, clips), houses, file)
    false_starts(rng, clips, houses, loudspeakers, args.hours, file)
    four = recall(rng, networks_sounds(rng, clips, loudspeakers), houses, file)
    for (system, where), recalls in six.items():
        print(f"{system}, {where}: {np.mean(recalls + four[system, where]):.1%} over all ten")


if __name__ == "__main__":
    main()
