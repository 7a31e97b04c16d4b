"""Runs YAMNet on one microphone, 15,600 samples at a time with no overlap, as in Frigate."""

import numpy as np

from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats
from domact_edge.models.runtimes.tflite import TfliteSession

FRAME = 15_600


class Yamnet:
    def __init__(self, content: bytes, name: str) -> None:
        cure = f"give the yamnet.tflite that takes {FRAME} samples"
        try:
            self._session = TfliteSession(content)
        except (ValueError, RuntimeError, ImportError) as error:
            raise DomactError(f"cannot run {name}: {error}; {cure}") from error
        if self._session.input_shape not in ([FRAME], [1, FRAME]):
            raise DomactError(f"{name} is another model; {cure}")
        self.ran_on = self._session.ran_on

    def frames(self, samples: Floats) -> Floats:
        frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, *self._session.input_shape)
        return np.array([self._session.run(frame)[0].ravel() for frame in frames])
