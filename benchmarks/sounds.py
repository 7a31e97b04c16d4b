"""Recall, delay and false starts of the sound model's six sounds, beside YAMNet at 0.8.

Each recording is played twice as it is and twice through a measured room, at a random level and
moment, over a quiet floor. The other sound has no siren, and none of the six. The rival runs YAMNet
on every 0.975 s as Frigate does, and fires when one of the same classes scores 0.8.
"""

import argparse
from collections import Counter, defaultdict

import numpy as np

import sound_scenes as scenes
from domact_edge.models.sound_model import FRAME_SAMPLES, SoundModel
from domact_edge.sounds.class_table import CLASS_SOUNDS
from sound_scenes import RATE

SLOT_S, LEAD_S, FRIGATE_THRESHOLD = 40, 10, 0.8
SOUND_OF = {name: name for name in CLASS_SOUNDS} | {
    "clock_alarm": "alarm",
    "crying_baby": "baby_crying",
    "door_wood_knock": "knock",
}
WIDER = {"dog": ["Dog"], "glass_breaking": ["Glass"]}  # the rival would seldom fire without these
STRICT = ["alarm", "baby_crying", "dog"]


class Rival:
    """Notes the episodes of plain YAMNet in the scenes that pass through it."""

    def __init__(self, file):
        self._model, self._heard_s = SoundModel.read(file), 0
        self.episodes = defaultdict(list)

    def hear(self, scene):
        scores, names = self._model.frames(scene), self._model.class_names
        for name, sound in CLASS_SOUNDS.items():
            columns = [names.index(each) for each in (*sound.classes, *WIDER.get(name, ()))]
            episodes = self.episodes[name]
            for frame in np.flatnonzero(scores[:, columns].max(axis=1) >= FRIGATE_THRESHOLD):
                at_s = self._heard_s + (frame + 1) * FRAME_SAMPLES / RATE
                if not episodes or episodes[-1][1] < at_s:
                    episodes.append([at_s, None])
                episodes[-1][1] = at_s + sound.hold_s
        self._heard_s += len(scene) / RATE
        return scene


def both(some_scenes, file):
    rival = Rival(file)
    ours = scenes.sound_events(map(rival.hear, some_scenes), "--sound-model", file)
    return {"domact": ours, "YAMNet": rival.episodes}


def recall(rng, clips, houses, file):
    sounds = [(SOUND_OF[each.sound], each.samples) for each in clips if each.sound in SOUND_OF]
    sounds += [("doorbell (synthetic)", scenes.chime(rng)) for _ in range(10)]
    sounds += [("alarm (synthetic)", scenes.beeps(rng, smoke_alarm=True)) for _ in range(5)]
    trials = [(*each, room, LEAD_S + rng.random()) for each in sounds for room in (0, 0, 1, 1)]

    def slots():
        for _, sound, room, at_s in trials:
            sound, track = scenes.from_its_onset(sound), scenes.floor(rng, SLOT_S)
            if room:
                sound = scenes.through(sound, scenes.pick(rng, scenes.pick(rng, houses)))
            scenes.add(track, at_s, scenes.at_level(sound, rng.uniform(-40, -20)))
            yield track

    for system, episodes in both(slots(), file).items():
        for room, where in enumerate(["as recorded", "through a room"]):
            delays = defaultdict(list)
            for slot, (name, _, _, at_s) in enumerate(trials):
                if trials[slot][2] == room:
                    found = episodes[name.split()[0]]
                    delays[name].append(scenes.delay_s(found, slot * SLOT_S + at_s, 15))
            mean = np.mean([np.not_equal(delays[name], None).mean() for name in CLASS_SOUNDS])
            real = [each for name in CLASS_SOUNDS for each in delays[name]]
            print(f"{system}, {where}: mean recall {mean:.1%}; {scenes.summary(real)}")
            for name in sorted(delays):
                print(f"  {name:22} {scenes.summary(delays[name])}")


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
    recall(rng, clips, houses, file)
    false_starts(rng, clips, houses, loudspeakers, args.hours, file)


if __name__ == "__main__":
    main()
