"""Random rooms, as impulse responses from places in them to a small array."""

import numpy as np
import pyroomacoustics

from domact_edge.audio.format import SAMPLE_RATE_HZ
from domact_edge.core.ndarrays import Doubles, Floats

RESPONSE_SAMPLES = 12_000
IMAGE_ORDER = 7  # complete for the first EARLY_SAMPLES; noise stands in for the dense tail
EARLY_SAMPLES = 720
PLACES = 4


def random_room(rng: np.random.Generator, microphones: int) -> Floats:
    """(PLACES, microphones, RESPONSE_SAMPLES), each place with unit energy."""
    size = rng.uniform([2.5, 2.5, 2.2], [9, 7, 3.3])
    rt60_s = float(np.exp(rng.uniform(np.log(0.22), np.log(0.85))))
    absorption, _ = pyroomacoustics.inverse_sabine(rt60_s, size)
    room = pyroomacoustics.ShoeBox(
        size, SAMPLE_RATE_HZ, materials=pyroomacoustics.Material(absorption), max_order=IMAGE_ORDER
    )
    centre = rng.uniform(0.2, size - 0.2)
    spread = rng.uniform(0.02, 0.08)
    room.add_microphone_array((centre + rng.uniform(-spread, spread, (microphones, 3))).T)
    for _ in range(PLACES):
        room.add_source(rng.uniform(0.3, np.minimum(size - 0.3, [9, 9, 1.7])))
    room.compute_rir()
    responses = np.zeros((PLACES, microphones, RESPONSE_SAMPLES))
    for microphone, from_places in enumerate(room.rir):
        for place, response in enumerate(from_places):
            responses[place, microphone, : len(response)] = response[:RESPONSE_SAMPLES]
    treble_decay = rng.uniform(0.9, 2.2)
    for heard in responses:
        _replace_tail(rng, heard, rt60_s, treble_decay)
        heard /= np.sqrt((heard**2).sum() / microphones)
    return responses.astype(np.float32)


def _replace_tail(
    rng: np.random.Generator, heard: Doubles, rt60_s: float, treble_decay: float
) -> None:
    """Go on from the early reflections with noise that dies sooner in the treble."""
    join = int(np.abs(heard[0]).argmax()) + EARLY_SAMPLES
    level = heard[:, join - EARLY_SAMPLES // 2 : join].std()
    length = RESPONSE_SAMPLES - join
    nepers = 6.9 * (np.arange(length) + EARLY_SAMPLES // 4) / (rt60_s * SAMPLE_RATE_HZ)
    noise = rng.standard_normal((len(heard), length + 2))
    bass = (noise[:, :-2] + 2 * noise[:, 1:-1] + noise[:, 2:]) / 4
    treble = noise[:, 1:-1] - bass
    heard[:, join:] = level * (bass * np.exp(-nepers) + treble * np.exp(-nepers * treble_decay))
