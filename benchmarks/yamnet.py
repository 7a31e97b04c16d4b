"""YAMNet as a rival classifier: its labels mapped to ours, and its embedding."""

import numpy as np
from ai_edge_litert.schema_py_generated import Model

from domact_edge.models.sound_model import SoundModel

EMBEDDING_TENSOR = 115

# Model-labelled. An activity scores as its best class does.
CLASSES = {
    "absence": "Silence|Mechanical fan|Air conditioning|Hum|Mains hum|Tick|Tick-tock|Clock|Rain|"
    "Raindrop|Rain on surface|Bird|Chirp, tweet|Vehicle|Traffic noise, roadway noise|Wind|"
    "White noise|Pink noise|Environmental noise|Engine",
    "cooking": "Frying (food)|Sizzle|Boiling|Chopping (food)|Chop|Microwave oven|Blender|Steam",
    "dishwashing": "Dishes, pots, and pans|Sink (filling or washing)|Water tap, faucet|Water",
    "eating": "Chewing, mastication|Biting|Crunch|Cutlery, silverware|Gargling|Burping, eructation",
    "other": "Walk, footsteps|Door|Sliding door|Slam|Knock|Squeak|Creak|Cupboard open or close|"
    "Drawer open or close|Keys jangling|Scrape|Rub",
    "social_activity": "Speech|Conversation|Narration, monologue|Laughter|Giggle|Chatter",
    "vacuum_cleaner": "Vacuum cleaner|Hair dryer",
    "watching_tv": "Television|Radio|Music",
    "working": "Typing|Computer keyboard|Typewriter|Clicking|Writing|Rustle|Crumpling, crinkling",
}


class Yamnet(SoundModel):
    def __init__(self, folder, embeddings=False):
        """`folder` holds yamnet.tflite. It gives scores, or else embeddings."""
        content = bytearray((folder / "yamnet.tflite").read_bytes())
        if embeddings:  # inner tensors cannot be read, so make this one the graph's output
            Model.GetRootAs(content).Subgraphs(0).OutputsAsNumpy()[0] = EMBEDDING_TENSOR
        super().__init__(bytes(content), str(folder))
        self._columns = {
            activity: [self.class_names.index(name) for name in classes.split("|")]
            for activity, classes in CLASSES.items()
        }

    def mapped_activity(self, samples):
        scores = self.frames(samples).mean(axis=0)
        return max(self._columns, key=lambda activity: scores[self._columns[activity]].max())

    def embedding(self, samples):
        """Of the sound as it is, and of the same at a fixed level."""
        levelled = samples * np.float32(0.05 / (samples.std() + 1e-9))
        both = [self.frames(each).mean(axis=0) for each in (samples, levelled)]
        return np.concatenate(both)
